"""Rigid things that an attacker lays over a living iris, so that a real pupil moves inside them."""

import copy
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from appliance.simulation.globe import Covering
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.lenses import FAMILIES, render_lens
from appliance.simulation.motion import denoised
from appliance.simulation.texture import blur, from_grey, ramp, to_grey


def print_with_hole(eye: LabelledImage, wider: float) -> Covering:
    """The hole is `wider` than the pupil by so many iris radii.

    It is the hardest case: a faithful print of the very iris behind it, which never slips.
    """
    clear = ramp(wider - eye.past_pupil, 0.03)
    return Covering((1 - clear) * denoised(eye.image), clear)


def textured_lens(eye: LabelledImage, rng: Generator) -> Covering:
    """One lens is rendered on two irises of opposite detail. Where the results differ, the iris shows."""
    grey = from_grey(eye.image)
    detail = (grey - blur(grey, 2 * eye.unit)) * (eye.past_pupil > 0.1)
    opposite = replace(eye, image=to_grey(grey - 2 * detail))
    one, other = (render_lens(each, copy.deepcopy(rng), tuple(FAMILIES)).image for each in (eye, opposite))
    before, after = grey - from_grey(opposite.image), from_grey(one) - from_grey(other)
    hidden = cv2.blur(before * (before - after), (3, 3)) / (cv2.blur(before * before, (3, 3)) + 1e-6)
    clear = np.clip(1 - hidden, 0, 1)
    return Covering(denoised(one) - clear * denoised(eye.image), clear)
