"""What the starter's network is shown. It needs no torch, so the processes that draw start quickly."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
from numpy.random import Generator

from appliance.analysis.inspector import Inspector
from appliance.analysis.locators import open_locator
from appliance.iris.regions import COMPACT, region_tensors
from appliance.learning.networks.batches import Tensors, stacked
from appliance.model.folder import load_model
from appliance.model.quality_limits import QualityLimits
from appliance.simulation.attacks import RENDERERS, Renderer
from appliance.simulation.cut_prints import render_cut_print
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.population import anyone, stranger
from appliance.simulation.sensor import analogue, smoothed
from appliance.simulation.streams import Stream
from appliance.simulation.variation import jitter, vary
from tools.training.outliers import render_outlier

# What the starter learns to stop. The outliers stand for every attack that nobody has thought of.
FAKES: dict[str, Renderer] = {**RENDERERS, "cut_print": render_cut_print, "outlier": render_outlier}
CLASSES = ("bona_fide", *FAKES)
LEVELS = 127  # the planes lie within -1 and 1, and are held as bytes

LIMITS = QualityLimits(min_pupil_contrast=0.1, min_edge_step=0.1)

# People take these in turn. Prints and lenses come most often, since their marks are the faintest.
_ATTACKS = (
    ("print", "textured_lens", "cut_print"),
    ("print", "cut_print", "artificial_eye"),
    ("cut_print", "textured_lens", "outlier"),
    ("print", "textured_lens", "artificial_eye"),
    ("print", "textured_lens", "cut_print"),
    ("print", "cut_print", "outlier"),
)
SPECIES = tuple(species for some in _ATTACKS for species in some)  # each as often as it is shown
_VARIATIONS = 2  # of each attack, with as many of the live eye
EXAMPLES_A_PERSON = 2 * _VARIATIONS * len(_ATTACKS[0])
_TRIES = 3


@cache
def _inspector() -> Inspector:
    return Inspector(open_locator(load_model().locator), LIMITS)


def _usable(draw: Callable[[], LabelledImage]) -> LabelledImage:
    """A picture that the quality limits refuse is never scored, so it gets up to three draws."""
    for _ in range(_TRIES - 1):
        eye = draw()
        if not _inspector().quality(eye.image, eye.boundaries)[1]:
            return eye
    return draw()


def _anyone(rng: Generator) -> LabelledImage:
    eye = anyone(rng, away=0.8).close_up()
    return replace(eye, image=analogue(eye.image, rng)) if rng.random() < 0.3 else eye


def live_eye(rng: Generator) -> LabelledImage:
    """Some look into an iris camera. The rest are anyone, before any camera."""
    eye = stranger(rng).close_up() if rng.random() < 0.45 else _usable(partial(_anyone, rng))
    return replace(eye, image=smoothed(eye.image, rng)) if rng.random() < 0.12 else eye


def person_examples(seed: int, index: int) -> tuple[Tensors, list[int]]:
    """An eye and attacks made from it, so that the attack is all that sets them apart; and their classes."""
    rng = Stream.NETWORK.rng(seed, index)
    live = live_eye(rng)
    shown = []
    for species in _ATTACKS[index % len(_ATTACKS)]:
        shown += [(live, 0), (FAKES[species](live, rng), CLASSES.index(species))] * _VARIATIONS
    varied = (_usable(partial(vary, eye, rng)) for eye, _ in shown)
    tensors = stacked([region_tensors(eye.image, jitter(eye.boundaries, rng), COMPACT) for eye in varied])
    in_bytes = {region: np.rint(tensor * LEVELS).astype(np.int8) for region, tensor in tensors.items()}
    return in_bytes, [label for _, label in shown]
