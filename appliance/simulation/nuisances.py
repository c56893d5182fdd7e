"""Faults of the lamp, the optics and the camera's firmware, which lay a pattern over any eye."""

import cv2
import numpy as np
from numpy.random import Generator

from appliance.core.arrays import Array
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.texture import blur, log_uniform, mix, noise, ramp


def flickering(picture: Array, rng: Generator) -> Array:
    """A rolling shutter turns a lamp's flicker into bands. The camera may lie on its side."""
    axis = int(rng.random() < 0.15)
    wave = np.sin(2 * np.pi * np.arange(picture.shape[axis]) / log_uniform(rng, 8, 260) + rng.uniform(0, 7))
    if rng.random() < 0.3:  # a lamp that is switched
        wave = np.clip(rng.uniform(1.5, 6) * (wave - rng.uniform(-0.5, 0.5)), -1, 1)
    return picture * np.expand_dims(1 + rng.uniform(0.02, 0.18) * wave, 1 - axis).astype(np.float32)


def dusty(picture: Array, rng: Generator) -> Array:
    """Specks and a hair or two on the optics. Each casts a shadow as wide as it is out of focus."""
    shadows, (height, width) = np.zeros(picture.shape, np.float32), picture.shape
    size, depth = log_uniform(rng, 1.5, 11), rng.uniform(0.12, 0.6)
    for _ in range(min(int(picture.size * log_uniform(rng, 0.005, 0.1) / (np.pi * size**2)) + 1, 150)):
        centre = int(rng.integers(width)), int(rng.integers(height))
        cv2.circle(shadows, centre, round(size * rng.uniform(0.5, 1.4)), (rng.uniform(0.4, 1),), cv2.FILLED)
    for _ in range(rng.choice([0, 0, 0, 1, 2])):
        hair = rng.uniform(0, [width, height]) + np.cumsum(rng.normal(rng.normal(0, 6, 2), 3, (8, 2)), axis=0)
        cv2.polylines(shadows, [hair.astype(np.int32)], False, (1,), int(size / 3) + 1)
    darker = -1 if rng.random() < 0.85 else 1  # a speck that the lamp lights is bright
    return picture * (1 + darker * depth * blur(shadows, 0.5 + size * rng.uniform(0.05, 0.45)))


def streaked(picture: Array, eye: LabelledImage, rng: Generator) -> Array:
    """Short bright arcs: a lit lash, a scratch on glasses, or a ridge in the tear film."""
    arcs, iris = np.zeros(picture.shape, np.uint8), eye.boundaries.iris
    for _ in range(rng.integers(1, 4)):
        radius, middle = log_uniform(rng, 0.3, 1.5) * iris.r, rng.uniform(0, 2 * np.pi)
        angles = middle + np.linspace(-1, 1, 12) * rng.uniform(0.1, 0.4) * iris.r / radius
        place = complex(iris.x, iris.y) + rng.uniform(0.4, 0.95) * iris.r * np.exp(2j * np.pi * rng.random())
        points = place + radius * (np.exp(1j * angles) - np.exp(1j * middle))
        corners = np.column_stack([points.real, points.imag]).round().astype(np.int32)
        cv2.polylines(arcs, [corners], False, (int(rng.uniform(100, 255)),), 1, cv2.LINE_AA)
    shine = blur(arcs.astype(np.float32), rng.uniform(0.6, 1.6) * eye.unit)
    return picture * (1 + log_uniform(rng, 0.15, 0.8) * shine / max(float(shine.max()), 1))


def ghosted(picture: Array, eye: LabelledImage, rng: Generator) -> Array:
    """A temporal filter keeps a part of earlier frames, in which the eye lay elsewhere or was shut."""
    if rng.random() < 0.4:
        picture = mix(picture, _moved(picture, *rng.normal(0, 4 * eye.unit, 2)), rng.uniform(0.2, 0.5))
    (x, y), lid, layers = eye.xy, _shut_lid(picture, eye, rng), int(rng.integers(1, 4))
    opacity = 1 - rng.uniform(0.25, 0.9) ** (1 / layers)
    for reach in (rng.uniform(0.3, 1.5), *rng.uniform(-0.6, 1, layers - 1).tolist()):
        above_edge = reach - y - rng.uniform(-0.15, 0.15) * x**2
        lashes = ramp(rng.uniform(0.1, 0.4) - above_edge, 0.2) * rng.uniform(0.1, 0.6)
        strands = 1 + 0.4 * noise(rng, picture.shape, 25 * eye.unit, rng.uniform(2, 5) * eye.unit)
        cover = opacity * ramp(above_edge, rng.uniform(0.05, 0.4))
        picture = mix(picture, lid * (1 - lashes * strands), cover)
    return picture


def _shut_lid(picture: Array, eye: LabelledImage, rng: Generator) -> Array:
    """Skin, with fine creases and a patch in which it glistens."""
    shape, unit = picture.shape, eye.unit
    creases = noise(rng, shape, rng.uniform(2, 6) * unit, log_uniform(rng, 3, 30) * unit)
    skin = 1 + 0.1 * noise(rng, shape, 70 * unit) + rng.uniform(0.005, 0.05) * creases
    glistening = ramp(noise(rng, shape, 80 * unit) - rng.uniform(-0.3, 1), 1.5)
    highlights = ramp(noise(rng, shape, *(rng.uniform(1.8, 4.5, 2) * unit)) - rng.uniform(0.6, 1.5), 2)
    grey = min(eye.iris_grey(picture) * rng.uniform(1.1, 2.4), 0.9)
    return grey * (skin + rng.uniform(0, 0.8) * glistening * highlights)


def _moved(picture: Array, right: float, down: float) -> Array:
    shift = np.array([[1, 0, right], [0, 1, down]])
    return cv2.warpAffine(picture, shift, picture.shape[::-1], borderMode=cv2.BORDER_REFLECT)
