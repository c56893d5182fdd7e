import signal
import time
from pathlib import Path

import psutil
import pytest
import zmq

from appliance.client import Client
from appliance.model.folder import STARTER
from appliance.wire.decision import Decision, Reason, Verdict
from appliance.wire.messages import CheckRequest, Reply, decode, encode
from appliance.wire.sockets import DECISION, Subscription, new_socket
from tests.service.rig import EMPTY, LIVE, PATIENCE, PRINT, camera, repeating, worker
from tests.support import frame, fresh, irispad, json_lines, write_video
from tools import measure_presentations as simulation

PICTURES = {"b": LIVE, "a": PRINT, ".": EMPTY}


def request(number=0, **fields):
    now = time.monotonic()
    return encode(CheckRequest.of(LIVE, id=number, **{"sent_at": now, "deadline": now + PATIENCE} | fields))


def test_malformed_frames_are_counted_and_stop_nothing(rig):
    good = encode(frame(LIVE))
    for parts in ([b""], [b"\xc1" * 99], [good[:-5]], [b"\x92\x07\x80"], [b"two", b"parts"]):
        rig.frames.send_multipart(parts)
    assert rig.decide(frame(LIVE)).verdict is Verdict.BONA_FIDE
    status = rig.status()
    assert (status.received, status.decided, status.dropped) == (7, 1, {"malformed": 6})
    rig.process.terminate()
    log = rig.process.stderr.read()
    assert "malformed Frame message" in log
    assert "Traceback" not in log


def test_an_oversized_message_cuts_off_only_its_sender(rig, run_dir):
    with new_socket(zmq.XPUB, 1) as sender:
        sender.connect(run_dir.address("frames"))
        assert sender.poll(1000 * PATIENCE)
        sender.send(bytes(18_000_000))
        assert rig.status().received == 0
    assert rig.decide(frame(LIVE)).verdict is Verdict.BONA_FIDE


@pytest.mark.parametrize("age", [1, -1])
def test_a_frame_from_the_past_or_the_future_is_stale(rig, age):
    decision = rig.decide(frame(LIVE, sent_at=time.monotonic() - age))
    assert (decision.reason, decision.score) == (Reason.STALE, None)


def test_under_a_flood_every_frame_is_decided_or_counted(rig):
    for sequence in range(300):
        rig.frames.send(encode(frame(LIVE, sequence)))
    while rig.next(DECISION, Decision).sequence < 299:
        pass
    status = rig.status()
    assert status.received == 300 == status.decided + status.dropped["superseded"]


def test_streams_and_requests_follow_the_simulated_rule(rig):
    """So that the rates of `measure_presentations.py` are the worker's."""
    with Client() as client:
        for name, script in enumerate(
            ("bbabbbbbbbab", "abbbbbbba.bbbbbb", "aaa...bbbbbbbb", "bbbbbbb.abbbbb")
        ):
            images = [PICTURES[letter] for letter in script]
            streamed = [rig.decide(frame(image, n, source=str(name))) for n, image in enumerate(images)]
            asked = [
                client.check(fresh(image, n), source=str(name), timeout=PATIENCE)
                for n, image in enumerate(images)
            ]
            for requested, decisions in enumerate((streamed, asked)):
                expected = list(simulation.accepted(script, requested))
                assert [n for n, decision in enumerate(decisions) if decision.accepted] == expected


def test_bad_and_late_requests_get_a_reason(rig, run_dir):
    with new_socket(zmq.REQ, 1) as socket:
        socket.rcvtimeo = 1000 * PATIENCE
        socket.connect(run_dir.address("requests"))

        def ask(data):
            socket.send(data)
            return decode(socket.recv(), Reply)

        assert "malformed" in ask(b"hello").error
        assert ask(request(deadline=time.monotonic() - 1)).decision.reason is Reason.STALE
        replies = [ask(request(source=str(number))) for number in range(9)]
        assert [reply.error for reply in replies] == [None] * 8 + ["requests may name at most 8 sources"]
        assert ask(request(source="late", deadline=time.monotonic() - 1)).error == replies[-1].error


@pytest.mark.slow
def test_a_flood_of_requests_and_a_deaf_subscriber_starve_no_camera_and_grow_no_memory(rig, run_dir):
    deaf = Subscription(run_dir, b"", capacity=1)
    with new_socket(zmq.DEALER, 10) as flood, camera(run_dir):
        flood.connect(run_dir.address("requests"))
        with repeating(lambda number: flood.poll(50, zmq.POLLOUT) and flood.send(request(number))):
            sizes, decisions = [], []
            for _ in range(2):
                decisions += [rig.next(DECISION, Decision) for _ in range(90)]
                sizes.append(psutil.Process(rig.process.pid).memory_info().rss)
        assert flood.poll(0), "no request was answered"
    deaf.close()
    assert decisions[-1].sequence - decisions[0].sequence < 1.5 * len(decisions)
    assert sizes[1] - sizes[0] < 10e6  # 90 frames queued twice over would be 55 MB
    assert sizes[1] < 300e6


def test_a_worker_that_nobody_can_reach_ends(rig, run_dir):
    (run_dir.path / "frames").unlink()
    assert (rig.process.wait(PATIENCE), "were deleted" in rig.process.stderr.read()) == (2, True)


@pytest.fixture
def door_rig(run_dir, door_model_dir):
    with worker(run_dir, door_model_dir) as rig:
        yield rig


@pytest.mark.slow
def test_doctor_checks_the_model_that_the_worker_really_runs(door_rig):
    def findings(*arguments):
        return {line["check"]: line for line in json_lines(irispad("doctor", "--json", *arguments))}

    idle = findings()
    assert (idle["model"]["ok"], idle["worker"]["ok"], "no frame" in idle["worker"]["finding"]) == (
        True,
        False,
        True,
    )
    door_rig.decide(frame(LIVE))
    other = findings("--model", STARTER)
    assert (other["model"]["ok"], other["worker"]["ok"], "not model" in other["worker"]["finding"]) == (
        False,
        False,
        True,
    )


def test_a_second_worker_is_refused(rig):
    result = irispad("worker")
    assert (result.returncode, "another worker" in result.stderr) == (2, True)
    assert rig.decide(frame(LIVE)).verdict is Verdict.BONA_FIDE


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_the_worker_leaves_no_core_and_stops_cleanly(rig, number):
    assert psutil.Process(rig.process.pid).rlimit(psutil.RLIMIT_CORE) == (0, 0)
    assert int(Path(f"/proc/{rig.process.pid}/coredump_filter").read_text(), 16) == 0
    rig.process.send_signal(number)
    assert rig.process.wait(PATIENCE) == 0


def test_capture_delivers_a_file_at_its_own_pace(rig, tmp_path):
    clip = write_video(tmp_path / "clip.mkv", (fresh(LIVE, number) for number in range(10)))
    assert irispad("capture", clip, "--name", "porte 1").returncode == 0
    decisions = [rig.next(DECISION, Decision)]
    while decisions[-1].sequence < 9:
        decisions.append(rig.next(DECISION, Decision))
    assert {(decision.source, decision.live) for decision in decisions} == {("porte 1", False)}
    assert decisions[-1].sent_at - decisions[0].sent_at > (9 - decisions[0].sequence) / 30 - 0.05


def test_doctor_notices_a_door_that_is_dead_though_frames_flow(rig, run_dir, cli):
    def finding():
        return next(
            line["finding"] for line in cli("doctor", "--json", status=1) if line["check"] == "frames"
        )

    with camera(run_dir, sent_at=1):
        assert "most frames of left are stale" in finding()
    with camera(run_dir, run="b"), camera(run_dir, run="c"):
        assert "dropped as name_in_use" in finding()
