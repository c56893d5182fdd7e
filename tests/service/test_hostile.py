"""What a broken or restarted peer may send."""

import itertools
import random
import time

import msgpack
import pytest
import zmq

from appliance.client import Client
from appliance.wire.decision import Decision, Verdict
from appliance.wire.messages import CheckRequest, Reply, decode, encode
from appliance.wire.sockets import DECISION, new_socket
from tests.service.rig import EMPTY, LIVE, PATIENCE, PRINT, camera, worker
from tests.support import frame, fresh
from tools.trials.bench import Bench, bench
from tools.trials.kills import kills

ODD = [None, -1, 2**63, 1e300, float("nan"), "", "x" * 300, b"", [], {}, True, 4097, "fault", "reload"]


def spoiled(message, rng):
    version, body = msgpack.unpackb(message)
    return rng.choice(
        [
            lambda: message,
            lambda: message[: rng.randrange(200)],
            lambda: rng.randbytes(rng.randrange(200)),
            lambda: b"\x92\x01" + b"\x91" * 5000,
            lambda: msgpack.packb([rng.choice(ODD), body]),
            lambda: msgpack.packb([version, body | {"width": 4097, "height": 4097}]),
            lambda: msgpack.packb([version, body | {rng.choice([*body, "kind"]): rng.choice(ODD)}]),
        ]
    )()


def test_ten_thousand_bad_and_replayed_messages_crash_nothing_and_let_nothing_in(rig, run_dir):
    rng, frames, requests = random.Random(0), [], []
    with new_socket(zmq.DEALER, 10) as asker:
        asker.rcvtimeo = 1000 * PATIENCE
        asker.connect(run_dir.address("requests"))

        def ask(message):
            asker.send(message)
            return decode(asker.recv(), Reply).decision

        for sequence in range(40):  # a real visit, to play back
            frames.append(encode(sent := frame(LIVE, sequence)))
            streamed, now = rig.decide(sent), time.monotonic()
            check = CheckRequest.of(
                fresh(LIVE, sequence), id=sequence, source="left", sent_at=now, deadline=now + 600
            )
            requests.append(encode(check))
            asked = ask(requests[-1])
        assert (streamed.accepted, asked.accepted) == (True, True)
        time.sleep(0.3)

        accepted = 0
        for number in range(10_000):
            if number % 10 == 0:
                decision = ask(spoiled(requests[number // 10 % 40], rng))
                accepted += bool(decision and decision.accepted)
            elif number % 2000 == 1:
                with new_socket(zmq.XPUB, 1) as sender:
                    sender.connect(run_dir.address("frames"))
                    assert sender.poll(1000 * PATIENCE)
                    sender.send(bytes(18_000_000))
            else:
                rig.frames.send(spoiled(frames[number % 40 if number < 5000 else rng.randrange(40)], rng))
    time.sleep(0.1)
    rig.frames.send(encode(frame(EMPTY, source="last")))
    while (decision := rig.next(DECISION, Decision)).source != "last":
        accepted += decision.accepted
    status = rig.status()
    assert (accepted, status.received) == (0, status.decided + sum(status.dropped.values()))
    assert 1000 < status.dropped["malformed"] < status.received - 1000


def test_an_old_runs_frames_do_not_displace_the_camera(rig):
    rig.decide(frame(LIVE, run="new"))
    rig.frames.send(encode(frame(LIVE, 7, run="old", sent_at=time.monotonic() - 60)))
    assert rig.decide(frame(LIVE, 1, run="new")).verdict is Verdict.BONA_FIDE


def test_a_restart_of_the_worker_gives_a_print_no_new_try(run_dir, model_dir):
    with worker(run_dir, model_dir) as rig:
        for sequence in range(3):
            rig.decide(frame(PRINT, sequence))
    with worker(run_dir, model_dir) as rig:
        script = [LIVE] * 8 + [EMPTY] * 9 + [LIVE] * 6
        decisions = [rig.decide(frame(image, n, stream_time=n / 4)) for n, image in enumerate(script)]
    assert [each.sequence for each in decisions if each.accepted] == [22]


def test_a_flooding_camera_gets_no_more_turns_than_a_calm_one(rig, run_dir, model_dir, tmp_path):
    with Bench(tmp_path, model_dir, [LIVE]).feeding("flood", 1000), camera(run_dir):
        decisions = Client(source="left", patience=PATIENCE).decisions()
        calm = [each.sequence for each in itertools.islice(decisions, 40)]
    assert len(calm) > 0.5 * (calm[-1] - calm[0]) > 10


def test_the_flood_of_the_stress_tool_is_not_refused_as_repeats(rig, run_dir, model_dir, tmp_path):
    with Bench(tmp_path, model_dir, [LIVE]).feeding("flood", 1000):
        decisions = list(itertools.islice(Client(patience=PATIENCE).decisions(), 40))
    reasons = {each.reason for each in decisions}
    assert None in reasons
    assert "repeated" not in reasons


@pytest.mark.slow
def test_random_kills_let_no_attack_and_nothing_stale_in(run_dir, model_dir):
    with bench(model_dir) as made:
        found = kills(made, 5)
    assert (found["accepted"]["attack"], found["accepted"]["stale"], found["accepted"]["eye"] > 0) == (
        0,
        0,
        True,
    )
    assert min(found["decided"].values()) > 20
    after = found["an attack, a fault, then a live eye"]
    assert (after["camera: accepted"], after["request: accepted"], len(after)) == (0, 0, 4)
