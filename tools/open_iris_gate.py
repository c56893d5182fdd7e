#!/usr/bin/env python3
"""An example recognition stage: irispad says that an eye is live, and open-iris says whose it is.

It enrols the first eye that irispad accepts, then grants that eye and denies any other. It runs in
open-iris's own environment: see docs/integration.md.
"""

import argparse
import sys
from contextlib import suppress
from functools import partial
from threading import Thread

import iris
import numpy as np

from appliance.client import Client
from appliance.core.arrays import Array, Image
from appliance.errors import IrispadError
from appliance.wire.decision import Verdict
from appliance.wire.geometry import Boundaries
from appliance.wire.mask import SATURATED

SAME_EYE = 0.35  # the largest Hamming distance that is granted
WIDE_OPEN = 0.75  # of usable area: an eye in mid-blink is live, but would not match

normalise, filter_bank, encode = iris.LinearNormalization(), iris.ConvFilterBank(), iris.IrisEncoder()
distance = iris.HammingDistanceMatcher().run


def template(image: Image, boundaries: Boundaries, covered: Array | None = None) -> iris.IrisTemplate:
    pupil_points, iris_points = boundaries.polygons()
    # A model with the paper's locator sends no mask, so the top and the bottom of the iris are left out.
    top, bottom = (-0.55, 0.85) if covered is None else (-2, 2)
    x, y, r = boundaries.iris.x, boundaries.iris.y, boundaries.iris.r
    opening = np.float32([x, y] + r * np.array([[-2, top], [2, top], [2, bottom], [-2, bottom]]))
    normalised = normalise(
        image=iris.IRImage(img_data=image.copy(), eye_side="left"),
        noise_mask=iris.NoiseMask(mask=image >= SATURATED if covered is None else covered),
        extrapolated_contours=iris.GeometryPolygons(
            pupil_array=pupil_points, iris_array=iris_points, eyeball_array=opening
        ),
        eye_orientation=iris.EyeOrientation(angle=0.0),
    )
    return encode(filter_bank(normalised))


def say(outcome: str, source: str, sequence: int, why: str) -> None:
    print(f"{outcome} {source!r} frame {sequence}: {why}\n", end="", flush=True)  # one write, for two threads


def match_eyes(client: Client) -> None:
    enrolled = None
    for eye in client:
        if eye.decision.quality and eye.decision.quality.usable_area < WIDE_OPEN:
            continue
        probe, where = (
            template(eye.image, eye.boundaries, eye.mask),
            (eye.decision.source, eye.decision.sequence),
        )
        if enrolled is None:
            enrolled = probe
            say("enrolled", *where, "the first live eye")
        else:
            apart = distance(probe, enrolled)
            say("granted" if apart <= SAME_EYE else "denied", *where, f"distance {apart:.3f}")


def report_attacks(client: Client) -> None:
    """Only for the log: attacks never reach `match_eyes`."""
    reported: dict[str, int] = {}
    with suppress(IrispadError):  # `match_eyes` meets the same error, and reports it
        for decision in client.decisions():
            presentation = decision.presentation
            if (
                presentation
                and presentation.verdict is Verdict.ATTACK
                and reported.get(decision.source) != presentation.id
            ):
                reported[decision.source] = presentation.id
                say("denied", decision.source, decision.sequence, "presentation attack")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--allow-replay", action="store_true", help="take eyes from files and the simulator too"
    )
    parser.add_argument("--key", metavar="FILE", help="from `irispad pair`, for a worker on another machine")
    parser.add_argument("--group", metavar="NAME", help="the door, where the worker serves several")
    options = parser.parse_args()
    # Each file that is played has a name of its own.
    any_door = options.allow_replay and not options.group
    client = partial(Client, any_door=any_door, **vars(options))
    try:
        Thread(target=report_attacks, args=[client()], daemon=True).start()
        print("waiting for an eye to enrol", flush=True)
        with suppress(KeyboardInterrupt):
            match_eyes(client())
    except IrispadError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
