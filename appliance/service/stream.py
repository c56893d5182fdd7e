"""The running worker's frames, for those who record them or fit on them."""

import time
from collections.abc import Collection, Generator
from contextlib import closing

from appliance.errors import IrispadError
from appliance.service.process import Stop
from appliance.wire.decision import Judged
from appliance.wire.messages import decode
from appliance.wire.sockets import JUDGED, RunDir, Subscription

_FRAMES_QUEUED = 120
_PATIENCE = 10.0  # seconds


def judged_frames(
    run_dir: RunDir, stop: Stop, seconds: float | None = None, sources: Collection[str] = ()
) -> Generator[Judged, None, None]:
    """For `seconds` from the first frame, which then must come soon. No `sources` means all of them."""
    end = time.monotonic() + _PATIENCE
    others: set[str] = set()
    started = False
    with closing(Subscription(run_dir, JUDGED, capacity=_FRAMES_QUEUED)) as results:
        while not stop.asked and (time.monotonic() < end or (seconds is None and (started or not others))):
            if not (message := results.receive(0.1)):
                continue
            judged = decode(message[1], Judged)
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
