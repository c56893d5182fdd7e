"""Changes that say nothing about whether an eye is live."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from appliance.core.arrays import Array
from appliance.simulation import disguises, nuisances, sensor
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.texture import blur, from_grey, log_uniform, mix, noise, ramp, to_grey
from appliance.wire.geometry import Boundaries, Ellipse


def vary(eye: LabelledImage, rng: Generator) -> LabelledImage:
    """The same eye on another day, through another camera, or after an edit.

    Bona fide frames and attacks both pass through here last, so that none of this tells them apart.
    """
    picture = from_grey(eye.image)
    if rng.random() < 0.2:
        picture = nuisances.streaked(picture, eye, rng)
    # A forger may edit the thing that the camera sees, or the picture that it took, and may then blur it.
    thorough = rng.random() < 0.17  # such a forger combines the edits
    edits = [edit for edit, chance in _EDITS if rng.random() < (5 if thorough else 1) * chance]
    before = rng.random() < (0.8 if thorough else 0.45)
    for edit in edits if before else ():
        picture = edit(picture, eye, rng)
    if edits and before and rng.random() < 0.7:
        picture = blur(picture, rng.uniform(1, 3) * eye.unit)
    else:
        picture = _softened(picture, eye.unit, rng)
    picture = _exposed(picture, eye, rng)
    if not edits and rng.random() < 0.13:
        picture = nuisances.ghosted(picture, eye, rng)
    for effect, chance in _CAMERA:
        if rng.random() < chance:
            picture = effect(picture, rng)
    for edit in () if before else edits:
        picture = edit(picture, eye, rng)
    if rng.random() < 0.1:
        picture = disguises.crop(picture, eye, rng)

    image, codec = to_grey(picture), rng.random()
    if codec < 0.22:
        image = sensor.jpeg(image, int(rng.triangular(15, 80, 96)))
    elif codec < 0.39:
        image = sensor.video_still(image, rng)
    elif codec < 0.45:
        image = sensor.jpeg_2000(image, log_uniform(rng, 8, 50))
    return replace(eye, image=image)


_EDITS = ((disguises.repaint_pupil, 0.14), (disguises.repaint_surround, 0.15), (disguises.mask, 0.07))
_CAMERA = (
    (nuisances.flickering, 0.14),
    (nuisances.dusty, 0.12),
    (sensor.interlaced, 0.08),
    (sensor.noisy, 0.3),
    (sensor.striped, 0.1),
    (sensor.enhanced, 0.15),
)


def _softened(picture: Array, unit: float, rng: Generator) -> Array:
    """By focus, motion or distance."""
    cause = rng.random()
    if cause < 0.27:
        return blur(picture, log_uniform(rng, 0.5, 3.8) * unit)
    if cause < 0.33:
        smear = 2 * int(rng.uniform(1, 3) * unit) + 1
        return cv2.blur(picture, (smear, 1) if rng.random() < 0.5 else (1, smear))
    if cause < 0.45:
        scale = min(rng.uniform(0.42, 0.9) / unit, 1)
        small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return cv2.resize(small, picture.shape[::-1])
    return picture


def _exposed(picture: Array, eye: LabelledImage, rng: Generator) -> Array:
    """Uneven light, gamma, gain, and the black level, which sets the contrast."""
    light = np.maximum(picture, 0) ** log_uniform(rng, 0.75, 1.3)
    if rng.random() < 0.4:
        light *= np.exp(rng.uniform(0, 0.15) * noise(rng, picture.shape, rng.uniform(70, 200) * eye.unit))
    if rng.random() < 0.2:  # a lamp to one side
        light *= np.exp(rng.uniform(-0.35, 0.35) * np.tanh(rng.uniform(0.7, 2.5) * eye.xy[0]))
    grey = eye.iris_grey(light)
    if rng.random() < 0.4 and (pupil := light[eye.past_pupil < 0]).size:
        # The step from pupil to iris is drawn afresh, so that a pale pupil does not betray the label.
        step = max(1 - float(np.quantile(pupil[::5], 0.35)) / grey, 0.05)
        light = np.maximum(mix(grey, light, min(max(rng.uniform(0.12, 1.25) / step, 0.35), 2.5)), 0)
    wanted = rng.triangular(0.1, 0.42, 0.75) if rng.random() < 0.5 else grey * log_uniform(rng, 0.8, 1.2)
    if rng.random() < 0.14:  # badly exposed
        wanted = rng.uniform(0.68, 0.88) if rng.random() < 0.5 else rng.uniform(0.08, 0.18)
    light *= min(wanted, 0.88) / grey
    # A glint is far brighter than white, so it mostly stays white when the exposure falls.
    if rng.random() < 0.6 and eye.iris_grey(picture) < 0.6:
        return np.maximum(light, picture * ramp(picture - 0.93, 0.1) * (eye.radius < 0.8))
    return light


def jitter(boundaries: Boundaries, rng: Generator) -> Boundaries:
    """Adds the small errors that locating makes."""

    doubt = 1 if rng.random() < 0.75 else 2.5  # a faint limbus, or one under the lids

    def shaken(outline: Ellipse, error: float) -> Ellipse:
        errors = doubt * error * boundaries.iris.r * rng.normal(0, [1, 1, 1, 0.6, 0.6])
        return Ellipse.from_terms(errors.clip(-outline.b / 4, outline.b / 4) + outline.terms)

    pupil, iris = boundaries.ellipses
    shifted = Boundaries.from_ellipses(shaken(pupil, 0.007), shaken(iris, 0.018))
    return shifted if shifted.plausible else boundaries
