#!/usr/bin/env python3
"""Every speed figure in the docs, each beside its baseline on the same cores. Run it alone."""

import argparse
import itertools
import logging
from pathlib import Path

import structlog

from appliance.model.folder import STARTER
from appliance.simulation import clips
from appliance.sources.opening import pictures_in
from tools.benchmarks.arrival import arrivals
from tools.benchmarks.commands import commands
from tools.benchmarks.in_process import BASELINE, WHOLE_FRAME, bsif_scales, in_process
from tools.benchmarks.listeners import listeners
from tools.benchmarks.service import round_trips, through_the_worker
from tools.benchmarks.timing import show

MOST_FRAMES = 300
PARTS = ("bsif", "worker", "arrival", "listeners", "commands")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, nargs="?", help="an NIR video of an eye; else a simulated one")
    parser.add_argument(
        "--model", type=Path, default=STARTER, help="commissioned on it, to see eyes accepted"
    )
    parser.add_argument("--also", type=Path, nargs="+", default=[], metavar="MODEL", help="time these too")
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS, help="besides the whole frame")
    options = parser.parse_args()
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))

    shown = (each.image for each in pictures_in(options.clip)) if options.clip else clips.door(seed=0)
    images = list(itertools.islice(shown, MOST_FRAMES))
    print(f"{len(images)} frames of {images[0].shape[1]}x{images[0].shape[0]}")
    times = in_process(images, options.model, options.also)
    beside = {name: times[name] for name in (BASELINE, WHOLE_FRAME)}
    if "bsif" in options.parts:
        bsif_scales(images[0])
    if "worker" in options.parts:
        show("By request", beside | round_trips(images, options.model))
        through_the_worker(images, options.model)
    if "arrival" in options.parts:
        arrivals()
    if "listeners" in options.parts:
        listeners(images, options.model)
    if "commands" in options.parts:
        show("Commands", beside | commands(images, options.model))


if __name__ == "__main__":
    main()
