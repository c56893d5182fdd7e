"""What gets in while processes are killed, or hang."""

import itertools
import math
import random
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress

import cv2
import numpy as np
import zmq

from appliance.client import Client
from appliance.core.arrays import Image
from appliance.errors import WorkerUnavailableError
from appliance.simulation import clips
from appliance.wire.decision import Decision, Verdict
from appliance.wire.frame import Frame
from appliance.wire.messages import decode, encode
from appliance.wire.prompt import PROMPTS, PromptCode
from appliance.wire.sockets import DECISION, RunDir, Subscription, new_socket
from tools.trials.bench import PATIENCE, Bench, decisions

_PASSING = 60  # frames: enough to show life
_LOOK = PROMPTS[PromptCode.LOOK_AT_CAMERA]


def kills(bench: Bench, times: int) -> dict[str, object]:
    """Each process, `times` over, at random moments. Then a fifth as many faults in mid-attack."""
    rng, names = random.Random(0), ["worker", "eye", "attack"]
    for name in names:
        bench.start(name)
    accepted: Counter[str] = Counter()
    decided: Counter[str] = Counter()
    delays: dict[str, list[float]] = {name: [] for name in names}
    oldest = 0.0

    def watch(until: Callable[[Decision], bool]) -> None:
        nonlocal oldest
        for decision in stream:
            decided[decision.source] += 1
            accepted[decision.source] += decision.accepted
            oldest = max(
                oldest, decision.accepted * ((decision.latency_ms or 0) - (decision.timings_ms.total or 0))
            )
            if until(decision):
                return

    with bench.feeding("stale", 10, age=0.3):
        stream = decisions(PATIENCE * (1 + 3 * times))
        watch(lambda decision: decision.accepted)
        for name in rng.sample(names * times, 3 * times):
            moment = time.monotonic() + rng.uniform(0, 0.6)
            watch(lambda _: time.monotonic() > moment)  # noqa: B023
            bench.kill(name)
            killed_at = time.monotonic()
            bench.start(name)
            watch(lambda each: name in ("worker", each.source) and (each.sent_at or 0) > killed_at)  # noqa: B023
            delays[name].append(time.monotonic() - killed_at)
    for name in names[1:]:
        bench.kill(name)
    return {
        "decided": dict(decided),
        "accepted": dict(accepted),
        "longest wait of an accepted frame, ms": round(oldest),
        "median seconds to the next decision": {
            name: round(float(np.median(each)), 2) for name, each in delays.items()
        },
        "most seconds to the next decision": {name: round(max(each), 2) for name, each in delays.items()},
    } | _after_an_attack(bench, math.ceil(times / 5))


def _after_an_attack(bench: Bench, times: int) -> dict[str, object]:
    """A print, then a live eye with no empty view between, while the worker is killed or hangs."""
    rng, found = random.Random(0), Counter[str]()
    client, results = Client(), Subscription(RunDir.find(), DECISION, capacity=10_000)
    with client, closing(results), new_socket(zmq.PUB, 8) as frames:
        frames.connect(RunDir.find().address("frames"))
        sequences, source = itertools.count(), "door"

        def show(image: Image) -> dict[str, Decision]:
            """By both routes. Those that answered in time."""
            sequence, now, answers = next(sequences), time.monotonic(), {}
            image = cv2.add(image, np.random.default_rng(sequence).integers(0, 2, image.shape, np.uint8))
            fields = {"run": "fed", "live": True, "stream_time": now, "sent_at": now}
            frames.send(encode(Frame.of(image, source=source, sequence=sequence, **fields)))
            with suppress(WorkerUnavailableError):
                answers["request"] = client.check(image, source=source, timeout=0.5)
            while message := results.receive(0):
                if (decision := decode(message[1], Decision)).source == source:
                    found["camera: accepted"] += counting and decision.accepted
                    answers["camera"] = decision
            found["request: accepted"] += counting and "request" in answers and answers["request"].accepted
            time.sleep(max(now + 1 / clips.FPS - time.monotonic(), 0))
            return answers

        def until(images: list[Image], done: Callable[[Decision], bool], count: int) -> None:
            left, end = Counter(camera=count, request=count), time.monotonic() + PATIENCE
            for image in itertools.cycle(images + images[-2:0:-1]):
                left.subtract(route for route, each in show(image).items() if done(each))
                if not +left:
                    return
                if time.monotonic() > end:
                    raise TimeoutError(f"{dict(+left)} decisions never came")

        for fault in rng.sample(["kill", "hang"] * times, 2 * times):
            counting = False
            until(bench.prints, _is_attacked, 1)
            counting = True
            if fault == "kill":
                bench.kill("worker")
            else:
                bench.processes["worker"].suspend()
            end = time.monotonic() + rng.uniform(2.2, 3)
            while time.monotonic() < end:
                show(bench.eyes[0])
            if fault == "kill":
                bench.start("worker")
            else:
                bench.processes["worker"].resume()
            until(bench.eyes, lambda each: each.verdict is Verdict.BONA_FIDE, _PASSING)
            found[f"passing frames by each route, after a {fault}"] += _PASSING
            # The same eye must get in once the view has been empty, or its refusal shows nothing.
            counting = False
            until([np.zeros_like(bench.eyes[0])], lambda each: each.prompt == _LOOK, 1)
            client.unlock(timeout=PATIENCE)
            until(bench.eyes, lambda each: each.accepted, 1)
    return {"an attack, a fault, then a live eye": dict(found)}


def _is_attacked(decision: Decision) -> bool:
    return decision.presentation is not None and decision.presentation.verdict is Verdict.ATTACK
