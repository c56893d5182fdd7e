"""Reads the running worker's frames, for recording and commissioning."""

import time
from collections.abc import Collection, Generator
from contextlib import ExitStack, closing

from appliance.errors import IrispadError
from appliance.service.process import Stop
from appliance.wire.decision import Judged
from appliance.wire.messages import decode
from appliance.wire.sockets import JUDGED, REQUEST_JUDGED, RunDir, Subscription, capacity_for

_FRAMES_QUEUED = 120
_PATIENCE = 10.0  # seconds


def judged_frames(
    run_dir: RunDir, stop: Stop, seconds: float | None = None, sources: Collection[str] = ()
) -> Generator[Judged, None, None]:
    """Yields frames for `seconds`, counted from the first one. No `sources` means all of them."""
    end = time.monotonic() + _PATIENCE
    others: set[str] = set()
    started = False
    with ExitStack() as stack:

        def subscribe(capacity: int) -> Subscription:
            stack.close()
            return stack.enter_context(
                closing(Subscription(run_dir, JUDGED, REQUEST_JUDGED, capacity=capacity))
            )

        results = subscribe(capacity := _FRAMES_QUEUED)
        while not stop.asked and (time.monotonic() < end or (seconds is None and (started or not others))):
            if not (message := results.receive(0.1)):
                continue
            judged = decode(message[1], Judged)
            if (fewer := capacity_for(judged.frame.area, capacity)) < capacity:
                results = subscribe(capacity := fewer)
            if sources and judged.frame.source not in sources:
                others.add(judged.frame.source)
                continue
            if not started:
                started, end = True, time.monotonic() + (seconds or 0)
            yield judged
    if not (started or stop.asked):
        if others:
            raise IrispadError(
                f"no frame came from {', '.join(sources)}, only from {', '.join(sorted(others))}"
            )
        raise IrispadError(f"no frame came from the worker in {_PATIENCE:g} s", "Run `irispad doctor`")
