"""What the starter's network is shown. It needs no torch, so the processes that draw start quickly."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from appliance.iris.quality import pupil_edge
from appliance.iris.regions import COMPACT, region_tensors
from appliance.learning.networks.batches import Tensors, stacked
from appliance.model.quality_limits import QualityLimits
from appliance.simulation.attacks import RENDERERS, Renderer
from appliance.simulation.cut_prints import render_cut_print
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.population import anyone, stranger
from appliance.simulation.sensor import analogue
from appliance.simulation.streams import Stream
from appliance.simulation.variation import jitter, vary
from tools.training.outliers import render_outlier

# What the starter learns to stop. The outliers stand for every attack that nobody has thought of.
FAKES: dict[str, Renderer] = {**RENDERERS, "cut_print": render_cut_print, "outlier": render_outlier}
CLASSES = ("bona_fide", *FAKES)
LEVELS = 127  # the planes lie within -1 and 1, and are held as bytes

# People take these in turn. Prints and lenses come most often, since their marks are the faintest.
_ATTACKS = (
    ("print", "textured_lens"),
    ("print", "cut_print"),
    ("cut_print", "artificial_eye"),
    ("textured_lens", "outlier"),
    ("print", "artificial_eye"),
    ("cut_print", "textured_lens"),
)
_VARIATIONS = 3  # of each attack, with as many of the live eye
EXAMPLES_A_PERSON = 2 * _VARIATIONS * len(_ATTACKS[0])


def live_eye(rng: Generator) -> LabelledImage:
    """Some look into an iris camera. The rest are anyone, before any camera."""
    if rng.random() < 0.25:
        return stranger(rng).close_up()
    eye = anyone(rng, away=0.8).close_up()
    return replace(eye, image=analogue(eye.image, rng)) if rng.random() < 0.3 else eye


def _judgeable(eye: LabelledImage, rng: Generator) -> LabelledImage:
    """A variation. One that the quality gate would refuse teaches little, so it is drawn once more."""
    varied, limits = vary(eye, rng), QualityLimits()
    sharpness, contrast = pupil_edge(varied.image, varied.boundaries)
    is_clear = sharpness >= limits.min_sharpness and contrast >= limits.min_pupil_contrast
    return varied if is_clear else vary(eye, rng)


def person_examples(seed: int, index: int) -> tuple[Tensors, list[int]]:
    """An eye and attacks made from it, so that the attack is all that sets them apart; and their classes."""
    rng = Stream.NETWORK.rng(seed, index)
    live = live_eye(rng)
    shown = []
    for species in _ATTACKS[index % len(_ATTACKS)]:
        shown += [(live, 0), (FAKES[species](live, rng), CLASSES.index(species))] * _VARIATIONS
    varied = (_judgeable(eye, rng) for eye, _ in shown)
    tensors = stacked([region_tensors(eye.image, jitter(eye.boundaries, rng), COMPACT) for eye in varied])
    in_bytes = {region: np.rint(tensor * LEVELS).astype(np.int8) for region, tensor in tensors.items()}
    return in_bytes, [label for _, label in shown]
