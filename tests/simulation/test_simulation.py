import itertools

import numpy as np
import pytest

from appliance.iris.locate import locate
from appliance.simulation import clips
from appliance.simulation.attacks import RENDERERS
from appliance.simulation.camera import vary
from appliance.simulation.lenses import FAMILIES, render_lens
from appliance.simulation.population import stranger
from appliance.simulation.shot import Shot
from tests.support import eye


def test_a_seed_fixes_the_picture():
    one, again, other = (stranger(np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert np.array_equal(one.image, again.image)
    assert not np.array_equal(one.image, other.image)


@pytest.mark.parametrize("render", [*RENDERERS.values(), vary])
@pytest.mark.parametrize("cut", [0, 1])
def test_renderers_keep_the_size_and_leave_their_input_alone(render, cut):
    iris = eye().boundaries.iris
    top, left = cut * int(iris.y - iris.r / 2), cut * int(iris.x - iris.r / 2)
    shot = Shot(eye().image[top:, left:].copy(), eye().boundaries.mapped(1, -left, -top))
    shot.image.flags.writeable = False
    result = render(shot, np.random.default_rng(0))
    assert (result.image.shape, result.image.dtype) == (shot.image.shape, np.uint8)
    assert not np.array_equal(result.image, shot.image)
    assert result.boundaries.iris.mismatch(shot.boundaries.iris) < 0.2 * iris.r


@pytest.mark.parametrize("family", FAMILIES)
def test_a_lens_covers_the_outer_iris_and_nothing_else(family):
    shot = eye()
    change = np.abs(render_lens(shot, np.random.default_rng(3), (family,)).image.astype(int) - shot.image)
    radius = np.hypot(*shot.offsets(shot.boundaries.iris))
    assert change[(radius > 0.75) & (radius < 0.95)].mean() > 5
    assert change[(radius < 0.15) | (radius > 1.5)].max() <= 1


def test_the_door_shows_what_its_script_says():
    for sequence, image in itertools.islice(enumerate(clips.door(0)), 1, 200, 4):
        assert (locate(image) is None) == (clips.truth_at(sequence) in (clips.BLINK, clips.NOBODY))
