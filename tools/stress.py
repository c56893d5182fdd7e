#!/usr/bin/env python3
"""Kills, floods and soaks a private worker and its capture processes, on simulated eyes and attacks."""

import appliance.cli  # noqa: F401, I001  (first, so that the libraries load as they do in the command)

import argparse
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tools.trials.bench import bench
from tools.trials.kills import kills
from tools.trials.loads import console, flood, soak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="commissioned on `irispad simulate`'s people")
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
                for name, figure in trial(stack.enter_context(bench(options.model)), amount).items():
                    print(f"{trial.__name__}: {name}: {figure}")


if __name__ == "__main__":
    main()
