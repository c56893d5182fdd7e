"""What one subject's pictures hold, and which of them to fit on."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from appliance.analysis.findings import Analysis
from appliance.analysis.inspector import Inspector
from appliance.analysis.locators import Tracker
from appliance.core.arrays import Image
from appliance.learning.commissioning.trial import DoorTrial
from appliance.model.fingerprints import image_digest
from appliance.simulation.labelled import LabelledImage
from appliance.sources.source import Picture
from appliance.wire.decision import Quality, Reason

_MOST_HELD = 400  # usable frames of one subject in memory


class FilmFrame(NamedTuple):
    picture: Picture
    file: int  # its number among the subject's
    is_sample: bool  # of a long film only some frames are surveyed, but the door's trial needs each


@dataclass(frozen=True)
class Subject:
    """One person's live eyes, or one real attack. The images are read once."""

    name: str
    images: Iterable[Image | FilmFrame]
    attack: bool = False
    cameras: set[str] = field(default_factory=set)  # known once the images have been read
    identity: str = ""  # its subject's name in a dataset
    sensors: frozenset[str] = frozenset()  # as a dataset names them

    def samples(self) -> Iterator[Image]:
        """The images that a survey looks at."""
        for each in self.images:
            if not isinstance(each, FilmFrame):
                yield each
            elif each.is_sample:
                yield each.picture.image


@dataclass
class Survey:
    """What a subject's images held."""

    usable: int = 0
    picked: int = 0
    unusable: int = 0
    refused: Counter[Reason] = field(default_factory=Counter)
    digests: set[int] = field(default_factory=set)  # of the picked close-ups, which show up a copy
    fingerprints: set[int] = field(default_factory=set)  # of every frame, so that no test reuses one
    qualities: list[Quality] = field(default_factory=list)  # of a fair sample of the usable frames
    frame_sizes: set[tuple[int, int]] = field(default_factory=set)


def survey(
    subject: Subject, inspector: Inspector, wanted: int, rng: Generator, trial: DoorTrial | None = None
) -> tuple[Survey, list[LabelledImage]]:
    """Also gives up to `wanted` usable and varied close-ups. The `trial` gets the frames of films."""
    result = Survey()
    held: list[tuple[LabelledImage, Quality]] = []
    for image, found in _inspected(subject, inspector, trial):
        result.fingerprints.add(image_digest(image))
        if found.reason or not (found.boundaries and found.quality):
            result.unusable += 1
            result.refused[found.reason or Reason.NO_IRIS] += 1
            continue
        result.usable += 1
        result.frame_sizes.add((image.shape[1], image.shape[0]))
        # Reservoir sampling: an hour of video takes no more memory than ten seconds.
        slot = len(held) if len(held) < _MOST_HELD else int(rng.integers(result.usable))
        if slot < _MOST_HELD:
            held[slot : slot + 1] = [(LabelledImage(image, found.boundaries).close_up(), found.quality)]
    result.qualities = [quality for _, quality in held]
    labelled_images = [held[index][0] for index in _spread_out(result.qualities, wanted)]
    result.picked = len(labelled_images)
    result.digests = {image_digest(labelled.image) for labelled in labelled_images}
    return result, labelled_images


def _inspected(
    subject: Subject, inspector: Inspector, trial: DoorTrial | None
) -> Iterator[tuple[Image, Analysis]]:
    trackers: dict[str | None, Tracker] = defaultdict(inspector.locator.tracker)  # one for each view
    for each in subject.images:
        if not isinstance(each, FilmFrame):
            yield each, inspector.inspect(each, tracker=trackers[None])
        elif each.is_sample or (trial and trial.wants_frames):
            found = inspector.inspect(each.picture.image, tracker=trackers[each.picture.source])
            if trial:
                trial.add(each.file, each.picture, found)
            if each.is_sample:
                yield each.picture.image, found


def _spread_out(qualities: Sequence[Quality], wanted: int) -> list[int]:
    """Each pick is the frame least like those already picked: neighbouring frames teach nothing new."""
    if len(qualities) <= wanted:
        return list(range(len(qualities)))
    traits = np.array(
        [(q.dilation, q.sharpness, q.usable_area, q.brightness, q.iris_radius) for q in qualities]
    )
    # Ranks, so that the picks follow the bulk of the frames and not just its few outliers.
    ranks = (traits[:, None] > traits).sum(axis=1)
    picks, distance = [0], np.full(len(ranks), np.inf)
    while len(picks) < wanted:
        distance = np.minimum(distance, ((ranks - ranks[picks[-1]]) ** 2).sum(axis=1))
        picks.append(int(distance.argmax()))
    return picks
