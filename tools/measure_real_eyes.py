#!/usr/bin/env python3
"""The detection figures on real eyes. No real attack goes into any fit."""

import appliance.cli  # noqa: F401, I001  (first, so that the libraries load as they do in the command)

import argparse
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from appliance.analysis.analyser import Analyser
from appliance.core.arrays import Array, Image
from appliance.core.files import files_in
from appliance.datasets.lists import read_entries
from appliance.errors import IrispadError
from appliance.learning.commissioning.data import Subject
from appliance.learning.commissioning.fit import commission
from appliance.learning.commissioning.subjects import read_subjects
from appliance.model.folder import STARTER, load_model
from appliance.model.model import Model
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.sensor import jpeg, jpeg_2000
from appliance.sources.images import read_image
from appliance.sources.video import VIDEO_SUFFIXES
from appliance.wire.decision import Decision, Verdict
from tools.measure_detection import counts, judged

Pictures = dict[tuple[str, str], Image]  # by kind and name

# Each from mild to ruinous.
DEGRADATIONS: dict[str, tuple[Callable[[Image, float], Image], tuple[float, ...]]] = {
    "blur": (lambda image, sigma: cv2.GaussianBlur(image, (0, 0), sigma), (1, 1.5, 2, 3, 4, 6)),
    "gain": (lambda image, gain: cv2.convertScaleAbs(image, alpha=gain), (0.7, 0.5, 0.35, 0.25, 0.15)),
    "scale": (
        lambda image, f: cv2.resize(image, None, fx=f, fy=f, interpolation=cv2.INTER_AREA),
        (0.75, 0.6, 0.5, 0.4, 0.3),
    ),
    "JPEG": (lambda image, quality: jpeg(image, int(quality)), (70, 40, 20, 10, 5)),
    "JPEG 2000": (jpeg_2000, (20, 80)),
}


def grey(picture: Array) -> Image:
    return np.clip(picture, 0, 255).astype(np.uint8)


def striped(image: Image) -> Image:
    return grey(image + 8 * np.sin(np.arange(image.shape[1]) * np.pi / 3))


def dusty(image: Image, size: int, rng: np.random.Generator) -> Image:
    """A shadow of that radius, 35% deep, in every 70 pixels square."""
    shadows = np.zeros(image.shape)
    for y, x in rng.integers(image.shape, size=(image.size // 70**2, 2)).tolist():
        cv2.circle(shadows, (x, y), size, (0.35,), cv2.FILLED)
    return grey(image * (1 - cv2.GaussianBlur(shadows, (0, 0), size / 3)))


def filtered(images: Sequence[Image], kept: float) -> list[Image]:
    """Through a camera's temporal filter, which keeps that share of its last frame."""
    frames = [images[0]]
    for image in images[1:]:
        frames.append(kept * frames[-1] + (1 - kept) * image)
    return [grey(each) for each in frames]


def cut(paper: LabelledImage, live: LabelledImage) -> Iterator[tuple[str, str, Image]]:
    """A real print before a real eye, joined digitally: with a hole for the pupil, and over one side."""
    to, pupil = paper.boundaries.pupil, live.boundaries.pupil
    for shift in (0, 0.04, -0.08):
        right, down = to.x - pupil.x + shift * paper.boundaries.iris.r, to.y - pupil.y
        behind = cv2.warpAffine(
            live.image,
            np.array([[1, 0, right], [0, 1, down]]),
            paper.image.shape[::-1],
            borderMode=cv2.BORDER_REFLECT,
        )
        yield "with a hole", f"shift {shift}", np.where(paper.past_pupil < abs(shift), behind, paper.image)
        for side in () if shift else (-1, 1):
            covered = (side * paper.xy[0] > 0) & (paper.past_pupil > 0)
            yield "over one side", f"side {side}", np.where(covered, paper.image, behind)


def edits(eye: LabelledImage) -> Iterator[tuple[str, str, Image]]:
    """Kind, name and picture. These are not the simulator's disguises, which the model has learned."""
    image, (x, y) = eye.image, eye.xy
    black_pupil = np.where((eye.past_pupil < 0) & (image < 220), 10, image)
    yield "as it is", "", image
    for paint, beyond in ((200, 1.1), (245, 1.0), (40, 1.1)):
        yield "repainted", f"surround {paint}", grey(np.where(eye.radius > beyond, paint, image))
    lids = np.abs(y) > 0.92 * (1 - (x / 1.7) ** 2)
    disguised = {
        "pupil": grey(black_pupil),
        "both": grey(np.where(eye.radius > 1.05, 220, black_pupil)),
        "masked": jpeg_2000(grey(np.where(lids, 128, np.where(eye.radius > 1.03, 200, image))), 12),
    }
    for name, each in disguised.items():
        yield "masked" if name == "masked" else "repainted", name, each
        for sigma in (1.5, 2.5):
            yield f"disguised, blur {sigma}", name, cv2.GaussianBlur(each, (0, 0), sigma)
    rng = np.random.default_rng(0)
    for period, depth in itertools.product((10, 17, 30, 55, 110, 240), (0.03, 0.08, 0.15)):
        wave = np.sin(2 * np.pi * np.arange(len(image)) / period + rng.uniform(0, 7))
        yield "bands", f"{period} rows {depth}", grey(image * (1 + depth * wave[:, None]))
    for size in (2, 3, 4, 6, 8):
        yield "dust", f"size {size}", dusty(image, size, rng)
    for name, (degrade, levels) in DEGRADATIONS.items():
        for level in levels:
            yield (
                "mildly degraded" if level == levels[0] else "degraded",
                f"{name} {level}",
                degrade(image, level),
            )


def discs(rng: np.random.Generator) -> Image:
    radius, shade = rng.uniform(70, 140), rng.uniform(50, 150)
    image = np.full((480, 640), shade + rng.uniform(40, 100))
    cv2.circle(image, (320, 240), int(radius), (shade,), cv2.FILLED)
    cv2.circle(image, (320, 240), int(radius * rng.uniform(0.2, 0.6)), (rng.uniform(0, 30),), cv2.FILLED)
    image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 2))
    return grey(image + rng.normal(0, rng.uniform(0, 5), image.shape))


def stills(folder: Path, base: Model, attack: bool) -> Pictures:
    pictures: Pictures = {}
    with Analyser(base) as analyser:
        for entry in read_entries(folder / "stills/index.csv"):
            if entry.attack == attack:
                boundaries = analyser.inspector.inspect(image := read_image(entry.path)).boundaries
                found = edits(LabelledImage(image, boundaries)) if boundaries else [("as it is", "", image)]
                pictures |= {(kind, f"{entry.path.name} {name}".strip()): each for kind, name, each in found}
    return pictures


def cut_prints(folder: Path, base: Model) -> Pictures:
    """Each print lies before the live still of the same number."""
    pictures: Pictures = {}
    with Analyser(base) as analyser:
        for path in sorted(folder.glob("stills/*_print_*")):
            images = map(read_image, (path, path.with_name(path.name.replace("print", "live"))))
            paper, live = (
                LabelledImage(image, analyser.inspector.locator.find(image)[0].boundaries) for image in images
            )
            pictures |= {(kind, f"{path.name} {name}"): each for kind, name, each in cut(paper, live)}
    return pictures


def report(title: str, model: Model, pictures: Pictures, attack: bool) -> None:
    """Counts by kind, and the names of those that were wrong."""
    kinds: dict[str, dict[str, Decision]] = defaultdict(dict)
    for (kind, name), decision in zip(pictures, judged(model, pictures.values()), strict=True):
        kinds[kind][name] = decision
    for kind, decisions in kinds.items():
        wrong = Verdict.BONA_FIDE if attack else Verdict.ATTACK
        names = ", ".join(
            f"{name} {each.score:.2f}" for name, each in decisions.items() if each.verdict is wrong
        )
        print(f"  {f'{title}, {kind}':<32}{counts(decisions.values())}  {names[:300]}", flush=True)


def people_in(sources: Sequence[Path], most_frames: int = 1000) -> dict[str, list[Image]]:
    def fail(error: IrispadError) -> None:
        raise error

    people = {each.name: list(each.samples()) for each in read_subjects(sources, fail) if not each.attack}
    return {name: images[:: -(-len(images) // most_frames)] for name, images in people.items()}


def frames_of(people: dict[str, list[Image]]) -> Pictures:
    return {
        ("frames", f"{name}:{n}"): each for name, images in people.items() for n, each in enumerate(images)
    }


def commissioned(title: str, people: dict[str, list[Image]], base: Model) -> Model:
    model, result = commission(
        [Subject(name, images) for name, images in people.items()], base, allow_thin=True
    )
    named = ", ".join(each.name for each in result.subjects if each.omitted) or "nobody"
    print(f"\n{title}. Left out: {named}. Threshold {model.classifier.spec.threshold:.2f}. {result.summary}")
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="with stills/index.csv, people/rig_*.csv, clips/ and records/"
    )
    parser.add_argument("--base", type=Path, default=STARTER, help="an uncommissioned model")
    options = parser.parse_args()
    folder, base = options.folder, load_model(options.base)
    print(f"Base model {base.id}")
    attacks = stills(folder, base, attack=True) | cut_prints(folder, base)
    attacks |= {("drawn discs", str(n)): discs(np.random.default_rng(n)) for n in range(100)}
    live = {key: each for key, each in stills(folder, base, attack=False).items() if key[0] != "degraded"}
    live |= {("ISO records", path.name): read_image(path) for path in sorted(folder.glob("records/*.iso"))}

    def try_on_stills(model: Model) -> None:
        report("attacks", model, attacks, attack=True)
        report("live", model, live, attack=False)

    for rig in sorted(folder.glob("people/rig_*.csv")):
        people = list(people_in([rig]).items())
        halves = dict(people[: len(people) // 2]), dict(people[len(people) // 2 :])
        for fitted, tried in (halves, halves[::-1]):
            model = commissioned(f"{rig.stem}, on {' '.join(fitted)}", fitted, base)
            report("the others", model, frames_of(tried), attack=False)
            try_on_stills(model)

    close_up = people_in([folder / "clips/close_up.mp4"])
    report("itself", model := commissioned("close_up.mp4", close_up, base), frames_of(close_up), attack=False)
    try_on_stills(model)

    clips = people_in(files_in(folder / "clips", VIDEO_SUFFIXES), most_frames=40)
    entries = [each for each in read_entries(folder / "stills/index.csv") if not each.attack]
    others: dict[str, list[Image]] = defaultdict(list)
    for entry in entries:
        if entry.sensor != "lg4000":
            others[entry.subject].append(read_image(entry.path))
    try_on_stills(commissioned("The clips, and the stills of all sensors but lg4000", others | clips, base))

    live_stills: dict[str, list[Image]] = defaultdict(list)
    for entry in entries:
        live_stills[entry.subject].append(read_image(entry.path))
    model = commissioned("The live stills", live_stills, base)
    for name, images in people_in(files_in(folder / "clips", VIDEO_SUFFIXES), most_frames=2000).items():
        report(Path(name).name, model, frames_of({"": images}), attack=False)
        for kept in (0.5, 0.7, 0.85) if "three_blinks" in name else ():
            report(f"filtered by {kept}", model, frames_of({"": filtered(images, kept)}), attack=False)

    blinks = people_in([folder / "clips/three_blinks.mp4"], most_frames=100)
    blinks = {name: list(map(striped, images)) for name, images in blinks.items()}
    model = commissioned("three_blinks.mp4, with stripes of 8 grey levels", blinks, base)
    report("itself", model, frames_of(blinks), attack=False)
    for title, pictures in (("attacks", attacks), ("live", live)):
        plain = {
            ("striped", name): striped(each) for (kind, name), each in pictures.items() if kind == "as it is"
        }
        report(title, model, plain, attack=title == "attacks")


if __name__ == "__main__":
    main()
