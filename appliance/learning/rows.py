"""From pictures of one eye to rows of features: as they are, varied, and with attacks rendered on."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from numpy.random import Generator

from appliance.analysis.extractors import Extractor
from appliance.analysis.inspector import Inspector
from appliance.learning.table import Kind
from appliance.model.classifier import Features
from appliance.simulation.attacks import RENDERERS
from appliance.simulation.cut_prints import render_cut_print
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.variation import jitter, vary

Row = tuple[Kind, Features]


@dataclass(frozen=True)
class Rows:
    """Makes the rows of one subject."""

    inspector: Inspector
    extractor: Extractor
    rng: Generator

    def live(self, labelled_images: Sequence[LabelledImage], count: int) -> Iterator[Row]:
        """Each image as it is, then `count` rendered attacks, and a variation of each and of its eye."""
        yield from self._plain(Kind.LIVE, labelled_images)
        renderers = list(RENDERERS.values())
        first = int(self.rng.integers(len(renderers)))
        for index, labelled in enumerate(_cycled(labelled_images, count), start=first):
            attack = renderers[index % len(renderers)](labelled, self.rng)
            yield from self._if_usable(Kind.RENDERED_ATTACK, attack)
            yield from self.pair(labelled, attack)
        # Cut prints are fitted on, but not graded: their faults say little about this camera.
        for labelled in _cycled(labelled_images, count):
            yield from self._if_usable(Kind.RENDERED_ATTACK_VARIED, render_cut_print(labelled, self.rng))

    def attack(self, labelled_images: Sequence[LabelledImage], count: int) -> Iterator[Row]:
        yield from self._plain(Kind.REAL_ATTACK, labelled_images)
        for labelled in _cycled(labelled_images, count):
            yield from self._varied(Kind.REAL_ATTACK_VARIED, labelled)

    def pair(self, live: LabelledImage, attack: LabelledImage) -> Iterator[Row]:
        yield from self._varied(Kind.LIVE_VARIED, live)
        yield from self._varied(Kind.RENDERED_ATTACK_VARIED, attack)

    def _plain(self, kind: Kind, labelled_images: Sequence[LabelledImage]) -> Iterator[Row]:
        return (
            (kind, self.extractor.features(labelled.image, labelled.boundaries))
            for labelled in labelled_images
        )

    def _varied(self, kind: Kind, labelled: LabelledImage) -> Iterator[Row]:
        return self._if_usable(kind, vary(labelled, self.rng))

    def _if_usable(self, kind: Kind, labelled: LabelledImage) -> Iterator[Row]:
        """Nothing where the Analyser would refuse the picture: the classifier never meets those."""
        image, boundaries = labelled.image, jitter(labelled.boundaries, self.rng)
        if not self.inspector.quality(image, boundaries)[1]:
            yield kind, self.extractor.features(image, boundaries)


def _cycled(labelled_images: Sequence[LabelledImage], count: int) -> Iterator[LabelledImage]:
    """Copies, so that the maps that drawing caches on each are freed with it."""
    return map(replace, itertools.islice(itertools.cycle(labelled_images), count))
