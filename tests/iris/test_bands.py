import numpy as np
import pytest

from appliance.iris.bands import without_bands
from appliance.simulation.prints import render_print
from tests.support import eye


def banded(image, period, depth, axis=0, switched=False):
    wave = np.sin(2 * np.pi / period * np.indices(image.shape)[axis])
    wave = np.clip(4 * wave, -1, 1) if switched else wave
    return np.clip(image * (1 + depth * wave) + 0.5, 0, 255).astype(np.uint8)


def cleaned(image, seed=0):
    return without_bands(image, eye(seed).boundaries.ellipses[1])


@pytest.mark.parametrize(("period", "depth"), [(10, 0.03), (10, 0.15), (23.7, 0.08), (50, 0.15)])
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("switched", [False, True])
def test_most_of_a_lamps_bands_are_taken_away(period, depth, axis, switched):
    image = banded(eye().image, period, depth, axis, switched)
    unclipped = (eye().radius < 1) & (eye().image < 200)
    before, after = (
        np.abs(each.astype(int) - eye().image)[unclipped].mean() for each in (image, cleaned(image))
    )
    assert after < 0.25 * before


@pytest.mark.parametrize("period", [10, 17])
def test_black_areas_do_not_hide_the_bands(period):
    lit = eye().image * (eye().xy[0] < 1.1)  # as beside mascara, or in the nose's shadow
    image = banded(lit, period, 0.15)
    iris = (eye().radius < 1) & (lit < 200)
    before, after = (np.abs(each.astype(int) - lit)[iris].mean() for each in (image, cleaned(image)))
    assert after < 0.25 * before


@pytest.mark.parametrize("seed", range(4))
def test_a_live_eye_is_left_alone_and_a_print_keeps_its_own_bands(seed):
    assert cleaned(eye(seed).image, seed) is eye(seed).image
    paper = render_print(eye(seed), np.random.default_rng(seed)).image
    assert cleaned(paper, seed) is paper


@pytest.mark.parametrize("grey", [0, 255])
@pytest.mark.parametrize("shape", [(480, 640), (230, 290), (1, 1)])
def test_a_blank_or_tiny_picture_is_left_alone(grey, shape):
    blank = np.full(shape, grey, np.uint8)
    assert cleaned(blank) is blank
