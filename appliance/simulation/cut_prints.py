"""Prints that leave a part of a live eye in view: through a hole for the pupil, or beside their edge."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from appliance.core.arrays import Array
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.prints import render_grainy_print, render_print
from appliance.simulation.texture import around, bell, blur, from_grey, log_uniform, mix, noise, ramp, to_grey
from appliance.wire.geometry import Boundaries, Ellipse


def render_cut_print(eye: LabelledImage, rng: Generator) -> LabelledImage:
    return (render_print_with_hole if rng.random() < 0.4 else render_half_print)(eye, rng)


def render_print_with_hole(eye: LabelledImage, rng: Generator) -> LabelledImage:
    """The attacker's pupil never fits the hole, so a crescent of live iris shows beside it."""
    paper = from_grey((render_grainy_print if rng.random() < 0.6 else render_print)(eye, rng).image)
    (pupil, iris), dilation = eye.boundaries.ellipses, eye.boundaries.dilation
    wider = rng.uniform(0, 0.14) * (1 - dilation)
    x, y = eye.offsets(pupil)
    ragged = around(noise(rng, (2, 360), 2, rng.uniform(10, 60)), x, np.arctan2(y, x))
    past_edge = eye.past_pupil - wider - rng.uniform(0.002, 0.012) * ragged

    size, direction = (dilation + wider) * rng.uniform(0.6, 0.98), rng.uniform(0, 2 * np.pi)
    off_centre = iris.r * (dilation + wider - size + 0.05) * rng.uniform(0.3, 1.1)
    scale = size / dilation
    right = (1 - scale) * pupil.x + off_centre * np.cos(direction)
    down = (1 - scale) * pupil.y + off_centre * np.sin(direction)
    live = from_grey(eye.image)
    behind: Array = cv2.warpAffine(
        live, np.array([[scale, 0, right], [0, scale, down]]), live.shape[::-1], borderMode=cv2.BORDER_REFLECT
    )
    # A live iris mostly reflects more NIR than toner does.
    behind *= min(eye.iris_grey(paper) * rng.triangular(0.65, 1.35, 1.9), 0.85) / eye.iris_grey(live)
    picture = _laid_over(blur(behind, rng.uniform(0, 1) * eye.unit), paper, past_edge, eye, rng)

    # A locator may outline the hole or the live pupil.
    hole = Ellipse.from_terms([pupil.x, pupil.y, *np.multiply(1 + wider / dilation, pupil.terms[2:])])
    inner = hole if rng.random() < 0.35 else pupil.mapped(scale, right, down)
    outlined = Boundaries.from_ellipses(inner, iris)
    return replace(eye, image=to_grey(picture), boundaries=outlined if outlined.plausible else eye.boundaries)


def render_half_print(eye: LabelledImage, rng: Generator) -> LabelledImage:
    """The paper covers a third to two thirds of the iris. Half of the time it is cut round the pupil."""
    paper, live = from_grey(render_print(eye, rng).image), from_grey(eye.image)
    if rng.random() < 0.5:
        paper *= eye.iris_grey(live) / eye.iris_grey(paper)
    (x, y), direction = eye.xy, rng.choice([0, np.pi]) + rng.normal(0, 0.5)
    past_edge = x * float(np.cos(direction)) + y * float(np.sin(direction)) + rng.uniform(-0.25, 0.25)
    if rng.random() < 0.5:
        past_edge = np.minimum(past_edge, eye.past_pupil - rng.uniform(0, 0.06))
    if rng.random() < 0.5:  # joined in an editor, and so without an edge to see
        picture = mix(live, paper, ramp(past_edge, log_uniform(rng, 0.01, 0.2)))
    else:
        picture = _laid_over(live, paper, past_edge, eye, rng)
    return replace(eye, image=to_grey(picture))


def _laid_over(live: Array, paper: Array, past_edge: Array, eye: LabelledImage, rng: Generator) -> Array:
    """The cut shows the paper's white core as a thin rim, and the paper casts a shadow."""
    lit = np.clip(1 + 0.5 * noise(rng, paper.shape, log_uniform(rng, 8, 50) * eye.unit), 0, 2)
    rim = log_uniform(rng, 0.12, 0.9) * lit * bell(past_edge - 0.012, rng.uniform(0.01, 0.025))
    shadow = 0.5 * rng.random() ** 2 * bell(past_edge, rng.uniform(0.02, 0.07))
    return mix(live * (1 - shadow), paper * (1 + rim), ramp(past_edge, rng.uniform(0.015, 0.035)))
