"""What a paired stage may do, and what anyone else gets."""

import itertools
import time
from contextlib import ExitStack, suppress

import msgpack
import numpy as np
import psutil
import pytest
import zmq

from appliance.cli import diagnosis
from appliance.client import Client
from appliance.errors import IrispadError, WorkerUnavailableError
from appliance.wire.decision import Decision, Reason, Verdict
from appliance.wire.messages import (
    CheckRequest,
    LightRequest,
    ListenRequest,
    ReloadRequest,
    Reply,
    UnlockRequest,
    decode,
    encode,
)
from appliance.wire.network import KeyFile, parts_of
from appliance.wire.sockets import DECISION, new_socket
from tests.remote.support import Relay, changed, dealer, pair, plain_connection, until
from tests.service.rig import LIVE, PATIENCE, PRINT, camera
from tests.support import ROOT, eye, frame, fresh, is_found

CALM = {"max_age": PATIENCE, "patience": PATIENCE}
LISTEN = encode(ListenRequest(id=0, topics=["accepted", "decision", "status"]))
GREETING = b"\xff" + bytes(8) + b"\x7f\x03\x01" + b"CURVE".ljust(52, b"\0")  # ZeroMQ's


def show(client, image, count, **names):
    return [client.check(fresh(image, n), timeout=PATIENCE, **names) for n in range(count)]


def test_it_does_what_a_local_client_does_and_no_pixel_is_readable_on_the_way(door, key):
    with (
        Relay(door.address) as relay,
        Client(key=changed(key, "relayed", address=relay.address), source="own", **CALM) as client,
    ):
        with camera(door.run_dir, source="own"), camera(door.run_dir, source="other"):
            eyes, decisions = list(itertools.islice(client, 3)), list(itertools.islice(client.decisions(), 3))
        asked, status = show(client, LIVE, 6, source="left", group="door"), client.status()
        large = client.check(np.zeros((2000, 2000), np.uint8), timeout=PATIENCE)
    for each in eyes:
        assert np.array_equal(each.image, fresh(LIVE, each.decision.sequence))
        assert is_found(each.boundaries, eye().boundaries)
    assert {each.source for each in (*decisions, *(each.decision for each in eyes))} == {"own"}
    assert [each.accepted for each in asked] == [False] * 5 + [True]
    assert (asked[-1].source, asked[-1].group, large.verdict) == ("left", "door", Verdict.UNDECIDED)
    assert f"{KeyFile.read(key).stage} was heard from 127.0.0.1" in diagnosis.stages(status)
    for seen in map(b"".join, relay.seen):
        assert len(seen) > 3 * LIVE.size
        assert not any(
            row[300:316].tobytes() in seen for row in (*eyes[0].image[::40], *fresh(LIVE, 0)[::40])
        )
        assert np.frombuffer(seen, np.uint8).std() == pytest.approx(np.arange(256).std(), abs=0.5)


def test_it_cannot_feed_frames_change_the_model_lift_a_lock_or_try_the_light(door, key):
    before, forever = door.status(), {"id": 0, "deadline": 1e12}
    with dealer(key) as end:
        for message in (
            frame(LIVE),
            ReloadRequest(**forever),
            UnlockRequest(**forever),
            LightRequest(**forever),
        ):
            end.send_multipart(parts_of(encode(message)))
            assert "may only" in decode(end.recv(), Reply).error
        for data in (b"", b"\xc1", msgpack.packb([1, {"kind": "listen", "id": 0, "topics": ["judged"]}])):
            end.send(data)
            assert decode(end.recv(), Reply).error
    assert door.status().received == before.received
    with Client(key=key) as client:
        for attempt in (client.reload, client.unlock, client.try_light):
            with pytest.raises(IrispadError, match="on the worker's machine"):
                attempt()


def test_stages_share_no_source_with_each_other_or_with_local_requests(door, key, tmp_path):
    with Client(key=key, **CALM) as one, Client(key=pair("two", door.address, tmp_path), **CALM) as two:
        for number in range(7):
            show(one, PRINT, 1, source=f"spare {number}")
        assert show(one, PRINT, 3, source="left")[-1].presentation.verdict is Verdict.ATTACK
        with pytest.raises(IrispadError, match="at most 8 sources"):
            show(one, LIVE, 1, source="ninth")
        with pytest.raises(IrispadError, match="at most 251 characters"):
            show(two, LIVE, 1, source="x" * 252)
        with Client() as local:
            assert [show(each, LIVE, 6, source="left")[-1].accepted for each in (two, local)] == [True, True]
    assert {"left", "two/left"} <= {each.source for each in door.status().sources}


def test_the_documented_format_is_enough_and_an_old_request_is_stale(door, key):
    def ask(**fields):
        end.send_multipart(parts_of(msgpack.packb([1, {"id": 1} | fields])))
        return msgpack.unpackb(end.recv())[1]

    with dealer(key) as end:
        head = ask(kind="listen", topics=[])
        check = {"kind": "check", "width": 640, "height": 480, "pixels": LIVE.tobytes(), "source": "left"}
        check |= {"deadline": 1e12, "paused": 0}
        old, early = (ask(**check, sent_at=head["sent_at"] + shift) for shift in (-2, 86400))
        reply = ask(**check, sent_at=early["sent_at"])
    assert [each["decision"]["reason"] for each in (old, early, reply)] == [Reason.STALE, Reason.STALE, None]
    documented = (ROOT / "docs/wire-format.md").read_text()
    assert [
        name for name in (*head, *check, *reply, "listen", "topics") if f"`{name}`" not in documented
    ] == []


def test_a_peer_with_no_key_a_wrong_key_or_a_withdrawn_key_gets_nothing(door, key, tmp_path, cli):
    public, secret = (each.decode() for each in zmq.curve_keypair())
    withdrawn = pair("withdrawn", door.address, tmp_path)
    cli("unpair", "withdrawn")
    wrong = [
        changed(key, "stranger", public_key=public, secret_key=secret),
        changed(key, "only the public half", secret_key=secret),
        changed(key, "another worker's", worker_key=public),
    ]
    with ExitStack() as stack:
        plain = stack.enter_context(new_socket(zmq.DEALER, 1))
        plain.connect(f"tcp://{door.address}")
        ends = [plain, *(stack.enter_context(dealer(each)) for each in (*wrong, withdrawn))]
        for end in ends:
            with suppress(zmq.Again):
                end.send(LISTEN, zmq.DONTWAIT)
        for _ in range(2):
            Client(key=key, **CALM).status()
        assert [end.poll(0) for end in ends] == [0] * 5
    with Client(key=withdrawn, patience=0.1) as client:
        for attempt in (client.status, lambda: client.check(LIVE, timeout=0.1)):
            with pytest.raises(WorkerUnavailableError, match="lists the stage withdrawn"):
                attempt()


def test_unpairing_closes_open_connections_at_once_and_disturbs_no_other(door, key, tmp_path, cli):
    with dealer(pair("leaving", door.address, tmp_path)) as leaving, dealer(key) as staying:
        monitors = [end.get_monitor_socket(zmq.EVENT_DISCONNECTED) for end in (leaving, staying)]
        for end in (leaving, staying):
            end.send(LISTEN)
            end.recv_multipart()
        cli("unpair", "leaving")
        for end in (leaving, staying):
            end.send(LISTEN)
        staying.recv_multipart()
        assert monitors[0].poll(1000 * PATIENCE)
        assert (leaving.poll(0), monitors[1].poll(0)) == (0, 0)
        for end, monitor in zip((leaving, staying), monitors, strict=True):
            end.disable_monitor()
            monitor.close()
    assert "leaving" not in {each.stage for each in door.status().stages}


def test_a_stage_whose_machine_slept_accepts_nothing_from_before(door, key, monkeypatch):
    """In a suspend, only the clock that counts from the boot goes on. Here it comes with each message."""
    real, receive, slept = time.clock_gettime, zmq.Socket.recv_multipart, []
    monkeypatch.setattr(time, "clock_gettime", lambda clock: real(clock) + sum(slept))
    decisions = Client(key=key, source="sleepy", max_age=PATIENCE, patience=1e6).decisions()
    with camera(door.run_dir, source="sleepy"):
        next(each for each in decisions if each.accepted)
        monkeypatch.setattr(zmq.Socket, "recv_multipart", lambda end: slept.append(3600) or receive(end))
        after = list(itertools.islice((each for each in decisions if slept), 3))
    assert [(each.verdict, each.accepted) for each in after] == [(Verdict.BONA_FIDE, False)] * 3


@pytest.mark.slow
def test_fifty_stalled_and_fifty_unpaired_connections_leave_the_door_its_memory_and_its_frames(door, key):
    process, (public, secret) = psutil.Process(door.process.pid), zmq.curve_keypair()
    stranger = changed(key, "stranger", public_key=public.decode(), secret_key=secret.decode())
    picture = CheckRequest.of(LIVE, id=0, sent_at=0, deadline=0)
    with camera(door.run_dir, source="busy"), ExitStack() as stack:
        next(iter(Client(key=key, source="busy", **CALM)))
        before = process.memory_info().rss
        for number in range(50):
            stalled = stack.enter_context(dealer(key))
            stalled.send(LISTEN)
            stalled.send_multipart(parts_of(encode(picture)))
            if number % 3 == 0:
                stack.enter_context(dealer(stranger))
            else:  # a handshake that never ends, of the largest size that is allowed or of a picture's
                size = 2**16 if number % 3 == 1 else 2**24
                with suppress(ConnectionError):
                    unpaired = stack.enter_context(plain_connection(door.address))
                    unpaired.sendall(GREETING + b"\x06" + size.to_bytes(8, "big") + bytes(size - 1))
        door.status()
        sizes, sequences = [], []
        for _ in range(120):
            sequences.append(door.next(DECISION, Decision).sequence)
            sizes.append(process.memory_info().rss)
        assert next(iter(Client(key=key, source="busy", **CALM)))
    assert sequences[-1] - sequences[0] < 1.5 * len(sequences)
    assert max(sizes) - before < 50 * 1e6 + 50 * 0.2e6  # as docs/remote.md states
    until(lambda: process.num_fds() < 60)
