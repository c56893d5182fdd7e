#!/usr/bin/env python3
"""Whether simulated live people are locked out or raise a drift alarm, and how soon real drift is named."""

import appliance.cli  # noqa: F401, I001  (first, so that the libraries load as they do in the command)

import argparse
import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np

from appliance.core.arrays import Image
from appliance.detector import Detector
from appliance.learning.commissioning.data import Subject
from appliance.learning.commissioning.fit import commission
from appliance.model.folder import load_model
from appliance.model.typical import Typical
from appliance.service.drift import WINDOW, changes
from appliance.simulation import clips

PEOPLE, POSES = 5, 8  # at commissioning
FPS, FRAMES, EVERY = 5, 8, 4.0  # a queue at the door: a visit every four seconds
PATIENCE = 20  # presentations
SITES = 200
FAULTS: dict[str, tuple[str, Callable[[Image], Image]]] = {
    "half the light": ("brightness", lambda image: image // 2),
    "a blur of 1.5 pixels": ("sharpness", lambda image: cv2.GaussianBlur(image, (0, 0), 1.5)),
}


def visits(
    detector: Detector, numbers: range, found: Counter[str], seen: Callable[[Image], Image] = np.asarray
) -> Iterator[Typical]:
    for number in numbers:
        images = itertools.islice(clips.visitor(np.random.default_rng([19, number]), fps=FPS), FRAMES)
        decisions = [
            detector.check(seen(image), source="door", at=number * EVERY + index / FPS)
            for index, image in enumerate(images)
        ]
        found["visits"] += 1
        found["locked out"] += any(each.locked_for for each in decisions)
        found["taken for attacks"] += any(
            each.presentation and each.presentation.verdict == "attack" for each in decisions
        )
        measured = [each for each in decisions if each.score is not None] or decisions
        if qualities := [each.quality for each in measured if each.quality]:
            yield Typical.of(qualities, [each.score for each in measured if each.score is not None])


def alarms(site: Sequence[Typical], presentations: Sequence[Typical]) -> Iterator[set[str]]:
    """After each presentation, from the first that fills the window."""
    for end in range(WINDOW, len(presentations) + 1):
        yield {each.measure for each in changes(site, presentations[end - WINDOW : end])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visits", type=int, default=1000)
    count = parser.parse_args().visits
    model, _ = commission(
        [Subject(str(n), clips.volunteer(0, n, POSES)) for n in range(PEOPLE)], load_model()
    )
    site, found = model.fitted_on.typical if model.fitted_on else (), Counter[str]()
    with Detector(model) as detector:
        usual = list(visits(detector, range(count), found))
        later = range(count, count + PATIENCE)
        changed = {name: list(visits(detector, later, Counter(), seen)) for name, (_, seen) in FAULTS.items()}
    print(f"Live people: {dict(found)}")
    print(f"Presentations with an alarm, unchanged: {sum(map(bool, alarms(site, usual)))} of {len(usual)}")

    def named_after(site: Sequence[Typical], fault: str) -> int | None:
        named = alarms(site, usual[-WINDOW:] + changed[fault])
        return next((number for number, each in enumerate(named) if FAULTS[fault][0] in each), None)

    # Five people are a small sample, so other fives stand in for other sites.
    rng = np.random.default_rng(0)
    others = [[usual[n] for n in rng.choice(len(usual), PEOPLE, replace=False)] for _ in range(SITES)]
    print(f"Of {SITES} other sites, with any alarm: {sum(any(alarms(each, usual)) for each in others)}")
    for fault in FAULTS:
        missed = sum(named_after(each, fault) is None for each in others)
        print(
            f"{fault}: named after {named_after(site, fault)} presentations; missed at {missed} other sites"
        )


if __name__ == "__main__":
    main()
