"""Replaces the eye in a bona fide frame with a prosthesis, a doll's eye or a drawing."""

import numpy as np
from numpy.random import Generator

from appliance.core.arrays import Array
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.overlay import Overlay
from appliance.simulation.texture import around, log_uniform, mix, noise, ramp

_STRIP = (64, 720)


def render_artificial_eye(eye: LabelledImage, rng: Generator) -> LabelledImage:
    overlay = Overlay(eye)
    radius, past_pupil = overlay.radius, overlay.past_pupil
    position = np.clip(past_pupil / np.maximum(past_pupil + 1 - radius, 1e-3), 0, 1)
    plain = rng.random() < 0.08
    if plain:  # airbrushed, or one flat grey
        iris = np.exp(rng.normal(0, 0.2) * rng.integers(2) * position)
    else:
        iris = np.exp(_pattern(overlay, position, rng))

    # Paint has no depth: it ends in a flat ring and a hard edge, and its black may reflect NIR.
    if rng.random() < (0.3 if plain else 0.85):
        iris = mix(
            iris, rng.uniform(0.45, 0.9), ramp(position - rng.uniform(0.62, 0.92), rng.uniform(0.05, 0.4))
        )
    iris *= rng.uniform(0.6, 1.2)
    pupil = rng.uniform(0.03, 0.8) * float(np.median(iris[position < 0.3]))
    disc = mix(pupil, iris, ramp(past_pupil, 0.015))
    limbus = ramp(1 - radius, log_uniform(rng, 0.01, 0.04 if plain else 0.15))
    # Between living lids, a plain eye could not be told from an iris with thick pigment.
    if rng.random() < 0.35 or plain:  # held in the hand, so without lids
        white = rng.uniform(1.3, 3) * (
            1 + 0.05 * rng.random() ** 2 * noise(rng, radius.shape, 2 * overlay.unit)
        )
        whole = ramp(rng.uniform(1.35, 2.2) - radius, 0.12)
        overlay.paint(whole, mix(white, disc, limbus), over_lids=True, matt=plain and rng.random() < 0.6)
    else:
        overlay.paint(limbus, disc)
    return eye.with_close_up(overlay.image(rng))


def _pattern(overlay: Overlay, position: Array, rng: Generator) -> Array:
    """Brush strokes, moulded ribs, fine rays or a printed photograph, as log shades."""
    angle = np.arctan2(overlay.y, overlay.x)
    strokes = around(noise(rng, _STRIP, log_uniform(rng, 14, 90), rng.uniform(2.2, 7)), position, angle)
    strength = log_uniform(rng, 0.13, 0.4) + overlay.contrast
    match rng.integers(4):
        case 0:
            ink = strength * (2.2 if rng.random() < 0.67 else -2.2)
            return ink * ramp(strokes - rng.uniform(0, 1.1), rng.uniform(0.6, 2))
        case 1:
            ribs = np.cos(int(rng.integers(30, 100)) * angle + rng.uniform(0, 1.5) * strokes)
            return strength * (ribs + 0.4 * strokes)
        case 2:  # fine pale strokes on a dark ground, which end before the limbus
            fine = around(noise(rng, _STRIP, rng.uniform(25, 90), rng.uniform(2, 4)), position, angle)
            fading = ramp(rng.uniform(0.5, 0.8) - position, rng.uniform(0.2, 0.6))
            rays = ramp(fine + 0.4 * strokes - rng.uniform(0, 0.8), 2)
            return (0.15 + 1.6 * strength) * fading * rays - 0.15
        case _:
            dots = overlay.screen(rng, rng.uniform(3.5, 6), lattice=True)
            return strength * (0.7 * strokes + 3 * (dots - 0.5))
