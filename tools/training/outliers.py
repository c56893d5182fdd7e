"""Eyes with a pattern that no eye has. They copy no real attack: they teach that the unknown is not live.

This is outlier exposure (Hendrycks, Mazeika and Dietterich, arXiv:1812.04606).
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from appliance.core.arrays import Array
from appliance.simulation import sensor
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.overlay import Overlay
from appliance.simulation.prints import render_print
from appliance.simulation.texture import around, log_uniform, noise, ramp

_SIDE = 300  # of a pattern, whose pixels are about a hundredth of the iris's radius


def render_outlier(eye: LabelledImage, rng: Generator) -> LabelledImage:
    if rng.random() < 0.25:
        return replace(eye, image=_in_blocks(render_print(eye, rng) if rng.random() < 0.5 else eye, rng))
    overlay = Overlay(eye)
    layers = [
        _standard((_waves, _blobs, _shapes)[kind](rng)) for kind in rng.integers(3, size=rng.integers(1, 3))
    ]
    pattern = _standard(np.sum(layers, axis=0))
    everywhere = rng.random() < 0.45
    if everywhere or rng.random() < 0.4:
        pattern = cv2.resize(pattern, overlay.x.shape[::-1])
    else:
        pattern = around(np.tile(pattern[:100], 2), overlay.radius / 1.1, np.arctan2(overlay.y, overlay.x))

    if everywhere:
        contrast = log_uniform(rng, 0.012, 0.25) + overlay.contrast
        overlay.shade(np.expm1(contrast * pattern), over_lids=True)
    else:
        start = rng.uniform(0, 0.25) * (1 - eye.boundaries.dilation)
        cover = ramp(overlay.past_pupil - start, 0.04) * ramp(rng.uniform(0.88, 1.06) - overlay.radius, 0.04)
        shade = np.exp((log_uniform(rng, 0.17, 0.5) + overlay.contrast) * pattern + rng.normal(0, 0.2))
        overlay.paint(cover * rng.uniform(0.85, 1), shade)
    return eye.with_close_up(overlay.image(rng))


def _standard(pattern: Array) -> Array:
    return np.clip((pattern - pattern.mean()) / (pattern.std() + 1e-6), -2, 2)


def _waves(rng: Generator) -> Array:
    """Two or three crossed gratings, straight or bent."""
    y, x = np.indices((_SIDE, _SIDE), np.float32)
    bend = rng.integers(2) * rng.uniform(0, 3) * noise(rng, x.shape, 30)
    start, count, period = rng.uniform(0, np.pi), int(rng.integers(2, 4)), log_uniform(rng, 3.5, 22)
    pattern = np.zeros_like(x)
    for turn in np.exp(1j * (start + np.pi * np.arange(count) / count)).tolist():
        pattern += np.cos(2 * np.pi / (period * rng.uniform(1, 1.3)) * (turn.real * x + turn.imag * y) + bend)
    return ramp(pattern - rng.normal(0, 0.5), log_uniform(rng, 0.3, 5))


def _blobs(rng: Generator) -> Array:
    """Two-tone noise, round or drawn out."""
    grain = rng.permutation([log_uniform(rng, 3.5, 9), log_uniform(rng, 4, 50)])
    return ramp(noise(rng, (_SIDE, _SIDE), *grain) - rng.normal(0, 0.5), log_uniform(rng, 0.15, 0.7))


def _shapes(rng: Generator) -> Array:
    """Heaps of lines, triangles or polygons."""
    pattern = np.full((_SIDE, _SIDE), 128, np.uint8)
    size, corners = log_uniform(rng, 3, 14), int(rng.integers(2, 6))
    heaps = rng.uniform(0, _SIDE, (6, int(15_000 / size**2), 1, 2))
    for centres in heaps:
        outlines = list((centres + rng.uniform(-size, size, (len(centres), corners, 2))).astype(np.int32))
        cv2.polylines(pattern, outlines, True, (int(rng.integers(256)),), 2)
    return pattern.astype(np.float32)


def _in_blocks(eye: LabelledImage, rng: Generator) -> Array:
    """Pixelated, or compressed until only the blocks are left."""
    if rng.random() < 0.7:
        return sensor.jpeg(eye.image, int(rng.integers(3, 9)))
    scale = 1 / (rng.uniform(6, 12) * eye.unit)
    small = cv2.resize(eye.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.resize(small, eye.image.shape[::-1], interpolation=cv2.INTER_NEAREST)
