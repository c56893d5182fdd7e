"""The texture of a living iris, as a strip from the pupil's edge to the limbus."""

import cv2
import numpy as np
from numpy.random import Generator

from appliance.core.arrays import Array
from appliance.simulation.texture import bell, blur, log_uniform, mix, noise, ramp

_STRIP = (72, 720)
_POSITION = np.linspace(0, 1, _STRIP[0], dtype=np.float32)[:, None]


def iris_texture(rng: Generator) -> Array:
    """From a velvety iris, whose pigment hides nearly all, to an open weave of fibres. Its mean is near 1."""
    zigzag = rng.uniform(0.015, 0.06) * noise(rng, (1, _STRIP[1]), 1, rng.uniform(10, 30))
    past_collarette = _POSITION - rng.uniform(0.15, 0.45) - zigzag
    inner = ramp(-past_collarette, 0.15)
    detail = _wavy(_weave(inner, rng) + _marks(past_collarette, rng), rng)
    # No iris is alike all round, and the cornea clouds towards the limbus and hides the detail there.
    detail *= np.exp(rng.uniform(0.1, 0.4) * noise(rng, _STRIP, 50, 70))
    detail *= 1 - rng.uniform(0.15, 0.9) * ramp(_POSITION - 0.9, 0.4)
    strength = log_uniform(rng, 0.018, 0.18) / float(detail.std())
    return np.exp(strength * detail + _pigment(inner, rng)).astype(np.float32)


def with_deep_crypts(iris: Array, rng: Generator) -> Array:
    """A thin stroma has dozens of oval openings, each rimmed by the pale strands that part round it."""
    openings = np.zeros(_STRIP, np.float32)
    size, ring, spread = rng.uniform(3, 9), rng.uniform(0.25, 0.6), rng.uniform(0.08, 0.25)
    radial = log_uniform(rng, 0.5, 1.2)  # an opening's length over its width, on the strip
    for _ in range(int(log_uniform(rng, 12, 100))):
        centre = int(rng.integers(_STRIP[1])), int(_STRIP[0] * rng.normal(ring, spread))
        across = size * log_uniform(rng, 0.5, 1.8)
        axes = round(across), round(across * radial * rng.uniform(0.7, 1.3))
        cv2.ellipse(openings, centre, axes, rng.normal(0, 20), 0, 360, (rng.uniform(0.35, 1),), cv2.FILLED)
    openings = blur(_wavy(openings, rng), rng.uniform(0.6, 1.6))
    rims = np.maximum(blur(openings, rng.uniform(2, 4)) - openings, 0)
    rims *= 1 + 0.6 * noise(rng, _STRIP, 10, 14)
    tufts = rng.uniform(0, 0.22) * ramp(noise(rng, _STRIP, *rng.uniform(5, 16, 2)) - 0.8, 1.5)
    shades = rng.uniform(0.2, 0.7) * (rng.uniform(0.5, 3) * rims - openings) + tufts
    return (iris * np.exp(shades - shades.mean())).astype(np.float32)


def with_folds(iris: Array, rng: Generator) -> Array:
    """The outer iris folds into broken rings as the pupil widens. Each has a lit ridge and a dark furrow."""
    relief = _wavy(noise(rng, _STRIP, rng.uniform(2.5, 6), log_uniform(rng, 12, 70)), rng)
    relief *= ramp(noise(rng, _STRIP, 40, rng.uniform(60, 200)) + rng.uniform(-0.3, 1), 2)
    outer = ramp(_POSITION - rng.uniform(0.5, 0.75), 0.25)
    return (iris * np.exp(log_uniform(rng, 0.03, 0.16) * outer * relief)).astype(np.float32)


def with_raised_collarette(iris: Array, rng: Generator) -> Array:
    """A thin pale ridge zigzags round the pupil, and coarse strands run outwards from it."""
    zigzag = sum(rng.uniform(0.015, 0.05) * noise(rng, (1, _STRIP[1]), 1, width) for width in (14, 70))
    past_ridge = _POSITION - rng.uniform(0.12, 0.4) - zigzag
    ridge = bell(past_ridge, rng.uniform(0.02, 0.05)) * ramp(noise(rng, (1, _STRIP[1]), 1, 30) + 0.7, 2)
    strands = ramp(noise(rng, _STRIP, rng.uniform(20, 50), rng.uniform(4, 10)) - 0.8, 1.5)
    strands *= ramp(past_ridge, 0.05) * bell(past_ridge, rng.uniform(0.2, 0.6)) * rng.uniform(0, 0.9)
    shades = rng.uniform(0.15, 0.55) * _wavy(ridge + strands, rng)
    return (iris * np.exp(shades - shades.mean())).astype(np.float32)


def with_speckles(iris: Array, rng: Generator) -> Array:
    """Pigment in small clumps, which lie in no direction."""
    size = rng.uniform(1.6, 4)
    clumps = noise(rng, _STRIP, size, size * rng.uniform(1.2, 2))
    clumps *= np.exp(rng.uniform(0.1, 0.5) * noise(rng, _STRIP, 40, 120))
    return (iris * np.exp(log_uniform(rng, 0.04, 0.15) * clumps)).astype(np.float32)


def with_thick_pigment(iris: Array, rng: Generator) -> Array:
    """It hides the weave, though often not in a ring round the pupil."""
    hidden = rng.uniform(0.6, 0.92) * ramp(_POSITION - rng.uniform(-0.4, 0.35), 0.3)
    return mix(iris, iris.mean(axis=1, keepdims=True), hidden).astype(np.float32)


def _weave(inner: Array, rng: Generator) -> Array:
    """Radial fibres, the mesh of thicker strands that they form, and mottled pigment."""
    fibres = noise(rng, _STRIP, log_uniform(rng, 8, 50), log_uniform(rng, 2, 9))
    strands = np.exp(-((noise(rng, _STRIP, rng.uniform(18, 60), rng.uniform(9, 22)) / 0.35) ** 2)) - 0.3
    mesh = 0.8 - np.abs(noise(rng, _STRIP, rng.uniform(6, 18), rng.uniform(6, 13)))
    mottle = sum(
        noise(rng, _STRIP, size, 1.4 * size) * log_uniform(rng, 0.1, 1.1) for size in (2.2, 4, 8, 18)
    )
    return (
        fibres * rng.uniform(0.05, 1.8) * (1 + rng.uniform(-0.7, 1.2) * inner)
        + strands * 3.5 * rng.random() ** 3
        + mesh * 2.5 * rng.random() ** 2
        + mottle
    )


def _marks(past_collarette: Array, rng: Generator) -> Array:
    """Crypts, the pits round the pupil, the collarette's ridge, contraction furrows and pale nodules."""

    def spots(down: float, across: float, rarity: float, where: Array, width: float) -> Array:
        return ramp(noise(rng, _STRIP, down, across) - rarity, 0.8) * np.exp(-((where / width) ** 2))

    crypts = spots(rng.uniform(7, 18), rng.uniform(8, 16), rng.uniform(1, 2.6), past_collarette - 0.15, 0.3)
    pits = spots(rng.uniform(3, 8), rng.uniform(5, 10), rng.uniform(0.6, 1.6), past_collarette + 0.1, 0.15)
    furrows = spots(2.5, 90, rng.uniform(0.8, 1.6), _POSITION - 0.78, 0.17)
    nodules = spots(6, 7, 1.2, _POSITION - 0.75, 0.1)
    ridge = np.exp(-((past_collarette / rng.uniform(0.03, 0.1)) ** 2)) * (1 + 0.5 * noise(rng, _STRIP, 9, 12))
    return (
        ridge * 3.5 * rng.random() ** 3
        + nodules * 3 * rng.random() ** 6
        - crypts * rng.uniform(0, 4)
        - pits * 7 * rng.random() ** 2
        - furrows * rng.uniform(-1, 2)
    )


def _wavy(strip: Array, rng: Generator) -> Array:
    """Fibres bend round the crypts, and slacken into waves as the pupil widens."""
    y, x = np.indices(_STRIP, np.float32)
    x += rng.uniform(0.5, 3.5) * noise(rng, _STRIP, rng.uniform(9, 25), 25)
    return cv2.remap(strip.astype(np.float32), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def _pigment(inner: Array, rng: Generator) -> Array:
    """Broad shades: the two zones, patches, freckles, and the dark rims at the limbus and the pupil."""
    size = rng.uniform(6, 18)
    return (
        rng.uniform(-0.25, 0.25) * inner
        + rng.uniform(0.01, 0.07) * noise(rng, _STRIP, 40, 60)
        - rng.uniform(0, 0.5) * ramp(noise(rng, _STRIP, size, size) - rng.uniform(2.3, 3.2), 0.9)
        - rng.uniform(0, 0.4) * ramp(_POSITION - 0.9, rng.uniform(0.3, 0.9))
        - rng.uniform(0, 0.35) * np.exp(-_POSITION / log_uniform(rng, 0.025, 0.15))
    )
