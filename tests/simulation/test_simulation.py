import itertools

import numpy as np
import pytest

from appliance.detector import Detector
from appliance.simulation import clips
from appliance.simulation.attacks import RENDERERS
from appliance.simulation.cut_prints import render_half_print, render_print_with_hole
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.lenses import FAMILIES, render_lens
from appliance.simulation.population import stranger
from appliance.simulation.variation import vary
from tests.support import eye, frame
from tools.training.outliers import render_outlier


def test_a_seed_fixes_the_picture():
    one, again, other = (stranger(np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert np.array_equal(one.image, again.image)
    assert not np.array_equal(one.image, other.image)


@pytest.mark.parametrize(
    "render", [*RENDERERS.values(), render_print_with_hole, render_half_print, render_outlier, vary]
)
@pytest.mark.parametrize("cut", [0, 1])
def test_renderers_keep_the_size_and_leave_their_input_alone(render, cut):
    iris = eye().boundaries.iris
    top, left = cut * int(iris.y - iris.r / 2), cut * int(iris.x - iris.r / 2)
    labelled = LabelledImage(eye().image[top:, left:].copy(), eye().boundaries.mapped(1, -left, -top))
    labelled.image.flags.writeable = False
    result = render(labelled, np.random.default_rng(0))
    assert (result.image.shape, result.image.dtype) == (labelled.image.shape, np.uint8)
    assert not np.array_equal(result.image, labelled.image)
    assert result.boundaries.iris.mismatch(labelled.boundaries.iris) < 0.2 * iris.r


@pytest.mark.parametrize("family", FAMILIES)
def test_a_lens_covers_the_outer_iris_and_nothing_else(family):
    labelled = eye()
    change = np.abs(
        render_lens(labelled, np.random.default_rng(3), (family,)).image.astype(int) - labelled.image
    )
    radius = np.hypot(*labelled.offsets(labelled.boundaries.iris))
    assert change[(radius > 0.75) & (radius < 0.95)].mean() > 5
    assert change[(radius < 0.15) | (radius > 1.5)].max() <= 1


def test_the_door_shows_what_its_script_says(model):
    with Detector(model) as detector:
        for sequence, image in itertools.islice(enumerate(clips.door(0)), 1, 200, 4):
            empty = clips.truth_at(sequence) in (clips.BLINK, clips.NOBODY)
            assert (detector.judge(frame(image, sequence)).iris is None) == empty


@pytest.mark.parametrize("scene", ["bona_fide", "textured_lens"])
def test_who_comes_next_does_not_depend_on_how_long_the_last_one_stayed(scene):
    def next_visitor(after):
        images = (stage := clips.Stage(0)).images()
        list(itertools.islice(images, after))
        stage.show(scene)
        return next(itertools.islice(images, 100, None))

    assert np.array_equal(next_visitor(after=1), next_visitor(after=40))


def test_visitors_stay_apart_though_the_worker_misses_a_second(model):
    images = (stage := clips.Stage(0)).images()
    with Detector(model) as detector:
        for sequence, image in enumerate(itertools.islice(images, 110)):
            if sequence not in range(30, 60):
                decision = detector.judge(frame(image, sequence))
            if sequence == 9:
                assert (decision.accepted, decision.presentation.id) == (True, 1)
                stage.show("textured_lens")
    assert (decision.presentation.verdict, decision.presentation.id) == ("attack", 2)
