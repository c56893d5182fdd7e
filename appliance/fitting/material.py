"""From one subject's pictures to rows of features."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from appliance.fitting.samples import misplace
from appliance.fitting.table import Kind
from appliance.iris.locate import Tracker
from appliance.iris.quality import measure
from appliance.model.classifier import Features
from appliance.model.extractor import Extractor
from appliance.model.manifest import QualityLimits
from appliance.model.seen import image_digest
from appliance.simulation.attacks import RENDERERS, Renderer
from appliance.simulation.camera import vary
from appliance.simulation.shot import Shot
from appliance.wire.decision import Quality, Reason
from appliance.wire.frame import Image

Row = tuple[Kind, Features]

_MOST_HELD = 400  # usable frames of one subject in memory


@dataclass(frozen=True)
class Subject:
    """One person's live eyes, or one real attack. The images are read once."""

    name: str
    images: Iterable[Image]
    attack: bool = False
    cameras: set[str] = field(default_factory=set)  # known once the images have been read
    identity: str = ""  # its subject's name in a dataset


@dataclass
class Survey:
    """What a subject's images held."""

    usable: int = 0
    picked: int = 0
    refused: Counter[Reason] = field(default_factory=Counter)
    digests: set[int] = field(default_factory=set)  # of the picked frames
    seen: set[int] = field(default_factory=set)  # of all of them
    frame_sizes: set[tuple[int, int]] = field(default_factory=set)


def survey(subject: Subject, limits: QualityLimits, wanted: int, rng: Generator) -> tuple[Survey, list[Shot]]:
    """Also gives up to `wanted` usable and varied close-ups."""
    result, tracker = Survey(), Tracker()
    held: list[tuple[Shot, Quality]] = []
    for image in subject.images:
        result.seen.add(image_digest(image))
        boundaries = tracker.locate(image)
        if boundaries is None:
            result.refused[Reason.NO_IRIS] += 1
            continue
        quality = measure(image, boundaries)
        if refusal := limits.refusal(quality):
            result.refused[refusal] += 1
            continue
        result.usable += 1
        result.frame_sizes.add((image.shape[1], image.shape[0]))
        # Reservoir sampling: an hour of video takes no more memory than ten seconds.
        slot = len(held) if len(held) < _MOST_HELD else int(rng.integers(result.usable))
        if slot < _MOST_HELD:
            held[slot : slot + 1] = [(Shot(image, boundaries).close_up(), quality)]
    shots = [held[index][0] for index in _spread_out([quality for _, quality in held], wanted)]
    result.picked, result.digests = len(shots), {hash(shot.image.tobytes()) for shot in shots}
    return result, shots


def _spread_out(qualities: Sequence[Quality], wanted: int) -> list[int]:
    """Each pick is the frame least like those already picked: neighbouring frames teach nothing new."""
    if len(qualities) <= wanted:
        return list(range(len(qualities)))
    traits = np.array(
        [(q.dilation, q.sharpness, q.usable_area, q.brightness, q.iris_radius) for q in qualities]
    )
    # Ranks, so that the picks follow the crowd of frames and not just its few outliers.
    ranks = (traits[:, None] > traits).sum(axis=1)
    picks, distance = [0], np.full(len(ranks), np.inf)
    while len(picks) < wanted:
        distance = np.minimum(distance, ((ranks - ranks[picks[-1]]) ** 2).sum(axis=1))
        picks.append(int(distance.argmax()))
    return picks


@dataclass(frozen=True)
class Rows:
    """Makes the rows of one subject."""

    extractor: Extractor
    limits: QualityLimits
    rng: Generator

    def live(self, shots: Sequence[Shot], count: int) -> Iterator[Row]:
        """Each shot as it is, then `count` pairs of a variation and a rendered attack."""
        yield from self._plain(Kind.LIVE, shots)
        renderers = list(RENDERERS.values())
        for index, shot in enumerate(_cycled(shots, count), start=int(self.rng.integers(len(renderers)))):
            yield from self.pair(shot, renderers[index % len(renderers)])

    def attack(self, shots: Sequence[Shot], count: int) -> Iterator[Row]:
        yield from self._plain(Kind.REAL_ATTACK, shots)
        for shot in _cycled(shots, count):
            yield from self._varied(Kind.REAL_ATTACK_VARIED, shot)

    def pair(self, shot: Shot, render: Renderer) -> Iterator[Row]:
        yield from self._varied(Kind.LIVE_VARIED, shot)
        yield from self._varied(Kind.RENDERED_ATTACK, render(shot, self.rng))

    def _plain(self, kind: Kind, shots: Sequence[Shot]) -> Iterator[Row]:
        return ((kind, self.extractor.features(shot.image, shot.boundaries)) for shot in shots)

    def _varied(self, kind: Kind, shot: Shot) -> Iterator[Row]:
        """Nothing where the Judge would refuse the variation: the classifier never meets those."""
        image, boundaries = vary(shot, self.rng).image, misplace(shot.boundaries, self.rng)
        if not self.limits.refusal(measure(image, boundaries)):
            yield kind, self.extractor.features(image, boundaries)


def _cycled(shots: Sequence[Shot], count: int) -> Iterator[Shot]:
    return itertools.islice(itertools.cycle(shots), count)
