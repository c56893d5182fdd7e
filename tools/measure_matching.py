"""Compares the open-iris gate's Hamming distances under the two locators, on frames that both can use.

Run it as `python -m tools.measure_matching`, in open-iris's environment with structlog added.
Each clip or still must show another eye.
"""

import argparse
import itertools
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from appliance.analysis.inspector import Inspector
from appliance.analysis.locators import open_locator
from appliance.model.folder import load_model
from appliance.model.model import LocatorModel
from tools.open_iris_gate import SAME_EYE, WIDE_OPEN, distance, template

_LOCATORS = ("circles", "ellipses and mask")

Frame = tuple[bool, list[Any]]  # whether the eye is wide open, and its template under each locator


def frames_of(path: Path, inspectors: list[Inspector], every: int) -> list[Frame]:
    """One in `every` of the wide open ones, and all the others."""
    video, frames = cv2.VideoCapture(str(path)), []
    trackers = [inspector.locator.tracker() for inspector in inspectors]
    for number in itertools.count():
        if (picture := video.read()[1]) is None:
            break
        image = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        old, new = (
            each.inspect(image, None, tracker) for each, tracker in zip(inspectors, trackers, strict=True)
        )
        if old.reason or new.reason or not (old.boundaries and new.boundaries and new.mask and new.quality):
            continue
        if not (wide := new.quality.usable_area >= WIDE_OPEN) or number % every == 0:
            mask = new.mask.covered(image)
            frames.append((wide, [template(image, old.boundaries), template(image, new.boundaries, mask)]))
    return frames


def report(what: str, pairs: list[tuple[Frame, Frame]]) -> None:
    for index, locator in enumerate(_LOCATORS if pairs else ()):
        apart = np.array([distance(one[1][index], other[1][index]) for one, other in pairs])
        least, low, median, most = np.percentile(apart, [0, 5, 50, 100])
        print(
            f"{what:<32}{locator:<19}least {least:.3f}, 5% {low:.3f}, median {median:.3f}, most {most:.3f}; "
            f"{(apart <= SAME_EYE).sum()} of {len(apart)} match"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("eyes", type=Path, nargs="+", help="clips and stills")
    parser.add_argument("--every", type=int, default=10, help="of the frames that are wide open")
    options = parser.parse_args()
    starter = load_model()
    inspectors = [
        Inspector(open_locator(each), starter.quality_limits) for each in (LocatorModel(), starter.locator)
    ]
    eyes = {path.stem: frames_of(path, inspectors, options.every) for path in options.eyes}
    for name, frames in eyes.items():
        enrolled, *others = sorted(frames, key=lambda frame: not frame[0]) or [(True, [])]
        report(f"{name}, wide open", [(enrolled, frame) for frame in others if frame[0]])
        report(f"{name}, partly covered", [(enrolled, frame) for frame in others if not frame[0]])
    some = [frames[:: len(frames) // 6 + 1] for frames in eyes.values()]
    report(
        "other eyes", [pair for both in itertools.combinations(some, 2) for pair in itertools.product(*both)]
    )


if __name__ == "__main__":
    main()
