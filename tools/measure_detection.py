#!/usr/bin/env python3
"""The detection figures on simulated eyes. Each image is judged as `irispad check` would judge it."""

import appliance.cli  # noqa: F401, I001  (first, so that the libraries load as they do in the command)

import argparse
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from joblib import Parallel, delayed

from appliance.analysis.locators import open_locator
from appliance.core.arrays import Image
from appliance.detector import Detector
from appliance.learning.commissioning.data import Subject
from appliance.learning.commissioning.fit import commission
from tools.training.examples import SPECIES
from tools.training.starter import starter_model
from appliance.model.folder import STARTER, load_model
from appliance.model.fitted_on import FittedOn
from appliance.model.model import Model
from appliance.simulation.attacks import RENDERERS, Renderer
from appliance.simulation.camera import Camera
from appliance.simulation.clips import volunteer
from appliance.simulation.cut_prints import render_half_print, render_print_with_hole
from appliance.simulation.eye import photograph
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.lenses import UNSEEN_FAMILIES, render_lens
from appliance.simulation.person import Person
from appliance.simulation.population import stranger
from appliance.simulation.streams import Stream
from appliance.simulation.variation import vary
from appliance.wire.decision import Decision, Verdict
from appliance.wire.frame import Frame

CLASSES: dict[str, Renderer] = {
    "bona_fide": lambda labelled, _: labelled,
    **RENDERERS,
    "unseen_lens": partial(render_lens, families=UNSEEN_FAMILIES),
    "print_with_hole": render_print_with_hole,
    "half_print": render_half_print,
}


def judged(model: Model, images: Iterable[Image]) -> list[Decision]:
    still = partial(Frame.of, source="still", run="still", sequence=0, live=False, stream_time=0, sent_at=0)
    with Detector(model) as detector:
        return [detector.judge_alone(still(image)) for image in images]


def counts(decisions: Iterable[Decision]) -> str:
    verdicts = Counter(decision.verdict for decision in decisions)
    return "".join(f"{verdicts[verdict]:>6} {verdict}" for verdict in Verdict)


def simulated(base: Model, images: int, seed: int) -> None:
    people = [list(volunteer(0, number, poses=10, frames_a_pose=30)) for number in range(10)]
    start = time.perf_counter()
    subjects = [Subject(str(number), frames) for number, frames in enumerate(people)]
    model, _ = commission(subjects, base, seed=seed)
    print(f"\nSimulated. Commissioning on 10 people of 300 frames took {time.perf_counter() - start:.0f} s.")
    print("New people: before the commissioned camera | before any camera, and degraded at random")
    jobs = (delayed(new_people)(model, name, harsh, images) for name in CLASSES for harsh in (False, True))
    results = iter(Parallel(-1)(jobs))
    for name in CLASSES:
        print(f"{name:<18}{counts(next(results))}  |{counts(next(results))}")
    planted(base, people)


def new_people(model: Model, name: str, harsh: bool, count: int) -> list[Decision]:
    camera = replace(Camera(), width=400, height=400)

    def image(index: int) -> Image:
        rng = Stream.TEST.rng(0, list(CLASSES).index(name), index)
        if harsh:
            return vary(CLASSES[name](stranger(rng), rng), rng).image
        return CLASSES[name](photograph(Person.random(rng), camera, rng), rng).image

    cv2.setNumThreads(1)
    return judged(model, map(image, range(count)))


def networks_without_each() -> dict[str, bytes]:
    from tools.training.starter_network import Examples, train_starter_network

    train = partial(train_starter_network, Examples.simulated(2000, 0), epochs=5, seed=0)
    return {name: train(species=all_but(name)) for name in RENDERERS}


def all_but(species: str) -> list[str]:
    """Cut prints are prints too."""
    return [other for other in SPECIES if not other.endswith(species)]


def left_out(networks: dict[str, bytes], images: int) -> None:
    print("\nSimulated. A short training with one species left out of network and classifier alike.")
    print("Before the demo's camera, uncommissioned: live eyes | that species")
    for name, network in networks.items():
        model = starter_model(network, people=1000, seed=0, species=all_but(name))
        # Commissioning would render the species, so the model is only marked as fit to decide.
        marked = replace(
            model, fitted_on=FittedOn(people=0, frames=0, real_attack_frames=0, thin=True, frame_sizes=())
        )
        live, unknown = Parallel(-1)(
            delayed(new_people)(marked, each, False, images) for each in ("bona_fide", name)
        )
        print(f"{name:<18}{counts(live)}  |{counts(unknown)}", flush=True)


def planted(base: Model, people: Sequence[list[Image]], trials: int = 6) -> None:
    print("\nSimulated. One of eleven volunteers wears a lens; then strangers wear the same lens.")
    locator = open_locator(base.locator)
    for trial in range(trials):
        render = CLASSES["unseen_lens" if trial % 2 else "textured_lens"]

        def wearing(images: Iterable[Image], render: Renderer = render, seed: int = trial) -> Iterator[Image]:
            return (
                render(LabelledImage(image, found[0].boundaries), np.random.default_rng(seed)).image
                for image in images
                if (found := locator.find(image))
            )

        subjects = [Subject(str(number), frames[::30]) for number, frames in enumerate(people)]
        model, report = commission([*subjects, Subject("wearer", wearing(volunteer(1, trial, 10)))], base)
        strangers = wearing(next(volunteer(2, number, 1)) for number in range(20))
        named = ", ".join(subject.name for subject in report.subjects if subject.omitted) or "nobody"
        print(f"{f'named: {named}':<22}{counts(judged(model, strangers))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=1000, help="simulated images a class; 0 for none")
    parser.add_argument("--seed", type=int, default=0, help="of the simulated commissioning")
    parser.add_argument("--base", type=Path, default=STARTER, help="an uncommissioned model")
    parser.add_argument(
        "--left-out", type=int, default=0, metavar="IMAGES", help="retrain without each species; needs torch"
    )
    options = parser.parse_args()
    cv2.setNumThreads(1)
    base = load_model(options.base)
    print(f"Base model {base.id}")
    if options.images:
        simulated(base, options.images, options.seed)
    if options.left_out:
        left_out(networks_without_each(), options.left_out)


if __name__ == "__main__":
    main()
