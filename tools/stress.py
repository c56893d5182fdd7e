#!/usr/bin/env python3
"""Kills, floods and soaks a private worker and its capture processes, on simulated eyes and attacks."""

import appliance.cli  # noqa: F401, I001  (first, so that the libraries load as they do in the command)

import argparse
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

from appliance.learning.commissioning.data import Subject
from appliance.learning.commissioning.fit import commission
from appliance.model.folder import load_model, save_model
from appliance.simulation.clips import volunteer
from tools.trials.bench import bench
from tools.trials.kills import kills
from tools.trials.loads import console, flood, soak


def _commissioned(folder: Path) -> Path:
    """On bare arrays: a model of the simulator's marked files would refuse the trials' live sources."""
    people = [Subject(str(number), volunteer(0, number, 3)) for number in range(5)]
    save_model(commission(people, load_model())[0], folder)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, metavar="TIMES")
    parser.add_argument("--flood", type=float, metavar="SECONDS")
    parser.add_argument("--soak", type=float, metavar="SECONDS")
    parser.add_argument("--console", type=float, metavar="SECONDS")
    options = parser.parse_args()
    for trial in (kills, flood, soak, console):
        if amount := getattr(options, trial.__name__):
            with ExitStack() as stack:
                for folder in ("IRISPAD_RUN_DIR", "IRISPAD_STATE_DIR"):
                    os.environ[folder] = stack.enter_context(tempfile.TemporaryDirectory())
                model = _commissioned(Path(stack.enter_context(tempfile.TemporaryDirectory()), "model"))
                for name, figure in trial(stack.enter_context(bench(model)), amount).items():
                    print(f"{trial.__name__}: {name}: {figure}")


if __name__ == "__main__":
    main()
