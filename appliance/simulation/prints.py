"""Turns a bona fide frame into a print of itself, on paper or e-ink, held before the same camera."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from appliance.core.arrays import Array
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.sensor import Imprint
from appliance.simulation.texture import blur, dot_lattice, from_grey, log_uniform, mix, noise, ramp, to_grey


def render_print(eye: LabelledImage, rng: Generator) -> LabelledImage:
    """Every print shows its medium above the camera's noise. One that does not is a faithful picture."""
    source = from_grey(eye.image)
    imprint, grey = Imprint.of(eye.image), eye.iris_grey(source)
    source = source - imprint.stripes
    tone = _levelled(source, eye, rng)
    medium = (_laser, _inkjet, _fine, _e_ink)[rng.choice(4, p=[0.18, 0.15, 0.55, 0.12])]
    # Toner absorbs NIR. Dye hardly does, so its blacks are pale, and most fine prints are of dye.
    is_dye = rng.random() < (0.65 if medium is _fine else 0.25)
    black = rng.uniform(0.55, 0.85) if is_dye else rng.uniform(0.03, 0.55)
    page = mix(black, 1.0, medium(tone, eye, rng))
    hidden = 1.1 * imprint.deviation / grey, 0.7 * eye.iris_contrast(blur(page, eye.unit))
    page *= 1 + min(max(0.008, *hidden), 0.1) * log_uniform(rng, 1, 2.3) * _paper(source.shape, eye.unit, rng)

    scene = page * (min(grey * rng.uniform(0.85, 1.5), 0.7) / eye.iris_grey(page))
    scene = blur(scene, rng.uniform(0.4, 1.2) * eye.unit)
    trick = rng.random()
    if trick < 0.2:
        # A cut-out shows the attacker's own pupil, glints and all.
        scene = mix(source, scene, ramp(eye.past_pupil + rng.uniform(-0.02, 0.05), 0.02))
    elif trick < 0.7 and grey < 0.65:
        # Bare paper, a clear dome or a drop of water gives glints.
        glints = ((source > 0.9) & (eye.radius < 0.8)).astype(np.float32)
        scene = mix(scene, rng.uniform(0.85, 1.2), blur(glints, rng.uniform(0.5, 1.5) * eye.unit))
    return replace(eye, image=to_grey(imprint.on(scene, rng)))


def render_grainy_print(eye: LabelledImage, rng: Generator) -> LabelledImage:
    """A laser print whose dots the camera cannot resolve: the iris is smooth, under an even grain."""
    source, imprint = from_grey(eye.image), Imprint.of(eye.image)
    tone = blur(_levelled(source - imprint.stripes, eye, rng), rng.uniform(0.5, 2.2) * eye.unit)
    page, grey = mix(rng.uniform(0.05, 0.6), 1.0, tone), eye.iris_grey(source)
    grain = noise(rng, page.shape, rng.uniform(1.3, 3.2) * eye.unit)
    grain += 0.4 * noise(rng, page.shape, 5 * eye.unit)
    page *= 1 + min(max(0.015, 0.8 * imprint.deviation / grey), 0.06) * log_uniform(rng, 1, 3) * grain
    scene = page * (min(grey * rng.uniform(0.6, 1.3), 0.7) / eye.iris_grey(page))
    return replace(eye, image=to_grey(imprint.on(blur(scene, rng.uniform(0.3, 0.8) * eye.unit), rng)))


def _levelled(source: Array, eye: LabelledImage, rng: Generator) -> Array:
    """An attacker stretches the eye's greys over most of the printer's range."""
    darkest, lightest = np.quantile(source[eye.surroundings][::3, ::3], [0.01, 0.95]).tolist()
    black, white = darkest * rng.uniform(0.3, 1), lightest * rng.uniform(1, 1.3)
    levelled = np.clip(
        (blur(source, rng.uniform(0.3, 1) * eye.unit) - black) / max(white - black, 0.05), 0, 1
    )
    return levelled ** log_uniform(rng, 0.55, 1.25)


def _laser(tone: Array, eye: LabelledImage, rng: Generator) -> Array:
    """Clustered dots of toner."""
    x, y = eye.xy
    pitch = max(rng.uniform(2.8, 7), 2.3 / eye.unit)
    screen = dot_lattice(100 * x, 100 * y, pitch, rng.choice([0, np.pi / 4]) + rng.normal(0, 0.15))
    return mix(tone, ramp(tone - screen, 0.4), log_uniform(rng, 0.08, 0.8))


def _inkjet(tone: Array, eye: LabelledImage, rng: Generator) -> Array:
    """Scattered droplets."""
    screen = 0.5 + 0.28 * noise(rng, tone.shape, rng.uniform(1.6, 3.2) * eye.unit)
    return mix(tone, ramp(tone - screen, 0.4), log_uniform(rng, 0.06, 0.4))


def _fine(tone: Array, eye: LabelledImage, rng: Generator) -> Array:
    """Dots too small for the camera to resolve, which leaves only the paper and the bands to see."""
    return tone


def _e_ink(tone: Array, eye: LabelledImage, rng: Generator) -> Array:
    """Square pixels with a few greys each, and a dark line between them."""
    pitch, levels = max(rng.uniform(2, 5) * eye.unit, 2.2), int(rng.choice([8, 16]))
    small = cv2.resize(tone, None, fx=1 / pitch, fy=1 / pitch, interpolation=cv2.INTER_AREA)
    dithered = np.round(small * levels + rng.random() * (rng.random(small.shape, np.float32) - 0.5)) / levels
    rows, columns = (
        np.cos(np.linspace(0, 2 * np.pi * cells, length, dtype=np.float32))
        for cells, length in zip(small.shape, tone.shape, strict=True)
    )
    grid = 1 - log_uniform(rng, 0.01, 0.12) * (rows[:, None] + columns)
    return cv2.resize(dithered, tone.shape[::-1], interpolation=cv2.INTER_NEAREST) * grid


def _paper(shape: tuple[int, ...], unit: float, rng: Generator) -> Array:
    """The bands that the print head and the paper feed leave, and fibres. Its deviation is about 1."""

    def bands(down: bool) -> Array:
        lines = np.zeros(shape, np.float32)
        for width, weight in ((rng.uniform(2, 4.5), 0.55), (rng.uniform(5, 16), 0.45)):
            grain = (width * unit, log_uniform(rng, 35, 700) * unit)
            lines += weight * rng.uniform(0.5, 1.4) * noise(rng, shape, *(grain[::-1] if down else grain))
        return lines

    fibres = sum(
        rng.uniform(0.1, 0.6) * noise(rng, shape, rng.uniform(1, 2) * size * unit) for size in (2, 5)
    )
    tilt = rng.normal(0, rng.choice([0.5, 3, 30], p=[0.4, 0.35, 0.25]))
    turn = cv2.getRotationMatrix2D((shape[1] / 2, shape[0] / 2), tilt, 1)
    return cv2.warpAffine(
        bands(True) + bands(False) + fibres, turn, shape[::-1], borderMode=cv2.BORDER_REFLECT
    )
