import cv2
import numpy as np
import pytest

from appliance.iris.quality import measure
from appliance.iris.stripes import without_stripes
from appliance.model.quality_limits import QualityLimits
from appliance.simulation.lenses import FAMILIES, render_lens
from tests.support import discs, eye, striped


@pytest.mark.parametrize("seed", range(20))
def test_drawn_discs_have_no_texture_whatever_their_noise_light_and_glint(seed):
    assert measure(*discs(seed)).texture < QualityLimits().min_texture


@pytest.mark.parametrize("seed", range(4))
def test_an_iris_has_texture_until_it_is_painted_over(seed):
    near = eye(seed).close_up()
    soft = cv2.GaussianBlur(near.image, (0, 0), 1.5)
    assert QualityLimits().refusal(measure(soft, near.boundaries)) is None
    soft[(near.radius < 1) & (near.past_pupil > 0)] = 255 * near.iris_grey(soft / 255)
    assert QualityLimits().refusal(measure(soft, near.boundaries)) == "no_texture"


@pytest.mark.parametrize("family", FAMILIES)
def test_a_lenss_fine_pattern_is_not_taken_for_noise(family):
    lens = render_lens(eye(), np.random.default_rng(0), (family,))
    assert measure(lens.image, lens.boundaries).texture > QualityLimits().min_texture


@pytest.mark.parametrize("period", [2, 6, 11.3])
@pytest.mark.parametrize("axis", [0, 1])
def test_most_of_a_sensors_stripes_are_taken_away(period, axis):
    image = striped(eye().image, period, axis)
    before, after = (
        np.abs(each.astype(int) - eye().image)[eye().radius < 1].mean()
        for each in (image, without_stripes(image, eye().boundaries.ellipses[1]))
    )
    assert after < 0.4 * before


@pytest.mark.parametrize("seed", range(4))
def test_a_picture_without_stripes_is_left_alone(seed):
    assert without_stripes(eye(seed).image, eye(seed).boundaries.ellipses[1]) is eye(seed).image
