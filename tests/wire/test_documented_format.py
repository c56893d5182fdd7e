"""Speaks to the worker from docs/wire-format.md alone, as a client in another language would."""

import os
import time

import msgpack
import zmq

from tests.support import ROOT, eye, fresh


def connect(kind, name):
    socket = zmq.Context.instance().socket(kind)
    socket.linger, socket.rcvtimeo = 0, 20_000
    socket.connect(f"ipc://{os.environ['IRISPAD_RUN_DIR']}/{name}")
    return socket


def unpack(data):
    version, body = msgpack.unpackb(data)
    assert version == 1
    return body


def keys(value):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from (key, *keys(inner))


def test_plain_pyzmq_and_msgpack_are_enough(rig):
    with (
        connect(zmq.XPUB, "frames") as frames,
        connect(zmq.SUB, "results") as results,
        connect(zmq.DEALER, "requests") as requests,
    ):
        results.subscribe(b"")
        frames.recv()
        seen = dict([results.recv_multipart()])
        for sequence in range(6):
            picture = {"width": 640, "height": 480, "pixels": fresh(eye().image, sequence).tobytes()}
            now = time.clock_gettime(time.CLOCK_MONOTONIC)
            header = {
                "source": "left",
                "run": "1",
                "sequence": sequence,
                "live": True,
                "stream_time": sequence / 30,
            }
            frames.send(msgpack.packb([1, picture | header | {"sent_at": now}]))
            seen.pop(b"judged", None)
            while b"judged" not in seen:
                assert time.clock_gettime(time.CLOCK_MONOTONIC) < now + 20  # the status never stops
                seen.update([results.recv_multipart()])
        accepted = unpack(seen[b"accepted"])
        decision = accepted["decision"]
        assert accepted["frame"]["pixels"] == picture["pixels"]
        assert decision == unpack(seen[b"decision"])
        assert (decision["verdict"], decision["accepted"], decision["sent_at"]) == ("bona_fide", True, now)

        outlines = {key: decision[key] for key in ("pupil", "iris", "pupil_ellipse", "iris_ellipse")}
        check = {"kind": "check", "id": 7, "sent_at": now, "deadline": now + 20, "boundaries": outlines}
        requests.send(msgpack.packb([1, picture | check]))
        reply = unpack(requests.recv())
        assert (reply["id"], reply["error"], reply["decision"]["score"]) == (7, None, decision["score"])

    documented = (ROOT / "docs/wire-format.md").read_text()
    assert [
        key
        for body in (accepted, reply, check, unpack(seen[b"status"]))
        for key in keys(body)
        if f"`{key}`" not in documented
    ] == []
