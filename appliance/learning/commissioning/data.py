"""What one subject's pictures hold, and which of them to fit on."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from appliance.analysis.inspector import Inspector
from appliance.core.arrays import Image
from appliance.model.fingerprints import image_digest
from appliance.simulation.labelled import LabelledImage
from appliance.wire.decision import Quality, Reason

_MOST_HELD = 400  # usable frames of one subject in memory


@dataclass(frozen=True)
class Subject:
    """One person's live eyes, or one real attack. The images are read once."""

    name: str
    images: Iterable[Image]
    attack: bool = False
    cameras: set[str] = field(default_factory=set)  # known once the images have been read
    identity: str = ""  # its subject's name in a dataset
    sensors: frozenset[str] = frozenset()  # as a dataset names them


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
    subject: Subject, inspector: Inspector, wanted: int, rng: Generator
) -> tuple[Survey, list[LabelledImage]]:
    """Also gives up to `wanted` usable and varied close-ups."""
    result, tracker = Survey(), inspector.locator.tracker()
    held: list[tuple[LabelledImage, Quality]] = []
    for image in subject.images:
        result.fingerprints.add(image_digest(image))
        found = inspector.inspect(image, tracker=tracker)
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
