"""From a simulated eye's first frame to the stage holding it, with a light, through real processes."""

import math
import tempfile
import time
from pathlib import Path

import numpy as np

from appliance import Client, Decision
from appliance.learning.commissioning.data import Subject
from appliance.learning.commissioning.fit import commission
from appliance.model.folder import load_model, save_model
from appliance.service.pipeline import child_process
from appliance.simulation import clips
from tools.benchmarks.service import running_worker

_VISITORS = 6  # after them, the attacks in the script lock the door


def arrivals() -> None:
    script = range(100 * clips.FPS)
    firsts = [n for n in script if clips.truth_at(n) == clips.LIVE and clips.truth_at(n - 1) == clips.NOBODY]
    firsts, held_at = firsts[: _VISITORS + 1], dict[int, float]()
    with tempfile.TemporaryDirectory() as folder:
        volunteers = [Subject(str(number), clips.volunteer(0, number, 8)) for number in range(6)]
        save_model(commission(volunteers, load_model())[0], model := Path(folder, "model"))
        with (
            running_worker(model) as worker,
            Client(worker.run_dir.path, allow_replay=True) as client,
            child_process(worker.run_dir, "capture", "simulator"),
        ):
            for eye in client:
                if eye.decision.sequence >= firsts[-1]:
                    break
                held_at.setdefault(max(n for n in firsts if n <= eye.decision.sequence), time.monotonic())
            sent_at: dict[int, float] = {}
            for message in worker.messages:
                if isinstance(message, Decision) and message.sent_at:
                    if message.sequence >= firsts[-1]:
                        break
                    # Worked back from any frame, since the first may have been dropped.
                    first = max(n for n in firsts if n <= message.sequence)
                    sent_at.setdefault(first, message.sent_at - (message.sequence - first) / clips.FPS)
    waits = [held_at.get(first, math.inf) - sent_at[first] for first in firsts[:-1]]
    print(f"\nFrom the first frame to the stage: median {np.median(waits):.2f} s, longest {max(waits):.2f} s")
