import itertools
import signal
import time

import numpy as np
import pytest
import zmq
from msgspec.structs import replace

from appliance.client import Client
from appliance.errors import IrispadError, WorkerUnavailableError
from appliance.wire.decision import Decision, Verdict
from appliance.wire.geometry import Boundaries, Circle
from appliance.wire.messages import Fault, FaultReport, encode
from appliance.wire.sockets import DECISION, new_socket
from tests.service.rig import LIVE, PATIENCE, PRINT, camera, repeating, worker
from tests.support import eye, frame, fresh, is_found


def test_only_live_accepted_eyes_arrive_with_the_pixels_that_were_judged(rig, run_dir):
    with camera(run_dir), camera(run_dir, PRINT, source="print"), camera(run_dir, source="file", live=False):
        eyes = list(itertools.islice(Client(any_door=True), 15))
        decisions = list(itertools.islice(Client(any_door=True).decisions(), 30))
        assert next(iter(Client(source="file", allow_replay=True))).decision.source == "file"
    for each in eyes:
        assert (each.decision.source, each.decision.accepted) == ("left", True)
        assert np.array_equal(each.image, fresh(LIVE, each.decision.sequence))
        assert is_found(each.boundaries, eye().boundaries)
    assert {decision.source for decision in decisions} == {"left", "print", "file"}
    assert {decision.source for decision in decisions if decision.accepted} == {"left"}


def test_a_client_keeps_to_one_door(rig, run_dir):
    def sources(**choice):
        client = Client(max_age=PATIENCE, **choice)
        eyes = {each.decision.source for each in itertools.islice(client, 8)}
        return eyes | {each.source for each in itertools.islice(client.decisions(), 8)}

    with camera(run_dir, group="front"), camera(run_dir, source="right", group="front"):
        # None of these is a second door.
        rig.frames.send(encode(FaultReport(source="broken view", fault=Fault.UNPLUGGED, group="front")))
        rig.decide(frame(LIVE, source="file", live=False))
        with Client() as asker:
            asker.check(LIVE, source="asked", timeout=PATIENCE)
        next(running := iter(Client(max_age=PATIENCE)))
        with camera(run_dir, source="back"):
            with pytest.raises(IrispadError, match=r"'back', 'front'.*Client\(group='back'\)"):
                assert all(each.decision.group == "front" for each in itertools.islice(running, 1000))
            assert sources(group="front") == {"left", "right"}
            assert sources(group="back") == {"back"}
            assert sources(source="right") == {"right"}
        for stream in (iter(Client()), Client().decisions()):  # a camera that has stopped is still a door
            with pytest.raises(IrispadError, match="names none"):
                next(stream)


def test_no_old_decision_replay_or_silence_leaves_the_light_on(run_dir):
    def publish(_):
        if results.poll(10) and results.recv() == b"\1" + DECISION:
            for age, live in ((1, True), (0, False), (0, True)):
                sent = replace(lit, sent_at=time.monotonic() - age, live=live)
                results.send_multipart([DECISION, encode(sent)])

    lit = Decision(source="left", sequence=0, verdict=Verdict.BONA_FIDE, model="", live=True, light=True)
    with new_socket(zmq.XPUB, 100) as results:
        results.bind(run_dir.address("results"))
        with repeating(publish):
            given = list(itertools.islice(Client(source="left", max_age=0.4).decisions(), 4))
    assert ([each.light for each in given], given[-1].reason) == ([False, False, True, False], "stale")


def test_a_slow_consumer_gets_nothing_stale(rig, run_dir):
    with camera(run_dir):
        eyes, decisions = iter(Client(max_age=0.25)), Client(max_age=0.25).decisions()
        assert any(decision.accepted for decision in itertools.islice(decisions, 100))
        next(eyes)
        time.sleep(2)
        asked_at = time.monotonic()
        assert next(eyes).decision.sent_at >= asked_at - 0.25
        old = next(decisions)
    assert (old.verdict, old.accepted) == (Verdict.BONA_FIDE, False)


def test_without_a_worker_nothing_hangs(run_dir):
    with Client(patience=0.1) as client:
        for attempt in (
            lambda: next(iter(client)),
            lambda: next(client.decisions()),
            lambda: client.check(LIVE, timeout=0.1),
        ):
            with pytest.raises(WorkerUnavailableError, match="irispad worker"):
                attempt()


def test_a_restart_of_the_worker_heals(run_dir, model_dir):
    with camera(run_dir), Client(patience=PATIENCE) as client:
        eyes = iter(client)
        for _ in range(2):
            with worker(run_dir, model_dir):
                started = time.monotonic()
                assert any(each.decision.sent_at > started for each in itertools.islice(eyes, 30))
                assert client.check(LIVE, timeout=PATIENCE).verdict is Verdict.BONA_FIDE


def test_a_late_answer_is_never_taken_for_the_next_one(rig):
    with Client() as client:
        client.check(LIVE, timeout=PATIENCE)
        rig.process.send_signal(signal.SIGSTOP)
        with pytest.raises(WorkerUnavailableError):
            client.check(LIVE, timeout=0.2)
        rig.process.send_signal(signal.SIGCONT)
        assert client.check(PRINT, timeout=PATIENCE).verdict is Verdict.ATTACK


def test_a_request_with_boundaries_spends_no_time_locating(rig):
    truth = eye().boundaries
    from_numpy = Boundaries(*(Circle(*np.float32([c.x, c.y, c.r])) for c in (truth.pupil, truth.iris)))
    with Client() as client:
        decision = client.check(LIVE, from_numpy, timeout=PATIENCE)
    assert (decision.verdict, decision.timings_ms.locate, decision.accepted) == (
        Verdict.BONA_FIDE,
        None,
        False,
    )
    assert decision.iris.mismatch(truth.iris) < 1e-3


def test_what_cannot_be_judged_is_an_error_that_names_the_cause(rig):
    with Client() as client:
        for image, source, cause in (
            (LIVE / 255, None, "float64"),
            (np.zeros((4097, 4096), np.uint8), None, "4096x4096"),
            (None, None, "is None"),
            (LIVE, "", "source"),
        ):
            with pytest.raises(IrispadError, match=cause):
                client.check(image, source=source, timeout=PATIENCE)
