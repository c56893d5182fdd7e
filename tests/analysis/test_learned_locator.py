from dataclasses import replace

import cv2
import numpy as np
import pytest

from appliance.analysis.analyser import Analyser
from appliance.analysis.inspector import Inspector
from appliance.analysis.learned_locator import LearnedLocator
from appliance.analysis.locators import open_locator
from appliance.errors import IrispadError
from appliance.model.folder import load_model
from appliance.runtime.onnx_runtime import OnnxRunner
from appliance.simulation.camera import Camera
from appliance.simulation.eye import photograph
from appliance.simulation.person import Person
from appliance.simulation.pose import Pose
from appliance.simulation.scenes import empty_scene
from appliance.sources.images import read_image
from appliance.sources.opening import pictures_in
from appliance.wire.decision import Reason
from appliance.wire.geometry import Boundaries, Circle, Ellipse
from tests.support import OPEN, SHUT, eye, fresh, is_found
from tools.measure_locator import changed, is_in_box, rows, stills

STARTER = load_model()
LOCATOR = open_locator(STARTER.locator)
inspect = Inspector(LOCATOR, STARTER.quality_limits).inspect


def posed(seed=0, flat=1.0, camera=None, **pose):
    rng = np.random.default_rng(seed)
    person = replace(Person.random(rng), glasses=False, upper_lid=1.0, lower_lid=1.0)
    pupil, iris = (Ellipse(160.3, 139.6, r, flat * r, 1.2) for r in (30, 80))
    camera = replace(camera or Camera(), width=320, height=280)
    return photograph(person, camera, rng, Pose(Boundaries.from_ellipses(pupil, iris), **pose))


@pytest.mark.parametrize("flat", [1, 0.8])
def test_the_ellipses_are_found_and_the_pupils_to_a_fraction_of_a_pixel(flat):
    for seed in range(4):
        truth = posed(seed, flat)
        pupil, iris = inspect(truth.image).boundaries.ellipses
        assert pupil.mismatch(truth.boundaries.pupil_ellipse) < 0.9
        assert iris.mismatch(truth.boundaries.iris_ellipse) < 0.08 * 80


def test_the_mask_and_the_usable_area_follow_the_lids():
    truth = posed(openness=0.7)
    found = inspect(truth.image)
    pupil, iris = (np.hypot(*truth.offsets(outline)) for outline in truth.boundaries.ellipses)
    ring = (iris < 1) & (pupil > truth.boundaries.dilation)
    hidden = ((truth.opening < 128) | (truth.glare > 128))[ring]
    covered = found.mask.covered(truth.image)
    assert hidden.mean() > 0.2
    assert (covered[ring] == hidden).mean() > 0.95
    assert found.quality.usable_area == pytest.approx(1 - hidden.mean(), abs=0.05)


@pytest.mark.parametrize(
    ("image", "reason"),
    [
        (posed().image, None),
        (posed(flat=0.6).image, Reason.LOOKING_AWAY),
        (posed(openness=0.3).image, Reason.OCCLUDED),
        (posed(openness=0).image, Reason.NO_IRIS),
        (cv2.circle(posed().image, (205, 150), 30, (255,), cv2.FILLED), Reason.GLARE),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_eye_that_cannot_be_judged_gets_its_true_reason(image, reason):
    assert inspect(image).reason is reason


def test_a_bright_pupil_is_refused_and_mostly_named():
    """A pale ring round the pupil can hide its edge."""
    reasons = [inspect(posed(seed, camera=Camera(pupil_glow=2)).image).reason for seed in range(6)]
    assert None not in reasons
    assert reasons.count(Reason.BRIGHT_PUPIL) >= 5


def test_doubtful_boundaries_get_no_score():
    spec = type(STARTER.locator.spec)(most_error=0)
    with Analyser(replace(STARTER, locator=replace(STARTER.locator, spec=spec))) as analyser:
        analysis = analyser.analyse(eye().image)
    assert (analysis.reason, analysis.score) == (Reason.UNCLEAR_BOUNDARIES, None)


def test_given_boundaries_must_lie_on_an_eye():
    image, truth = eye().image, eye().boundaries
    squashed = Ellipse(truth.iris.x, truth.iris.y, 1.25 * truth.iris.r, 0.75 * truth.iris.r, 0)
    assert inspect(image, truth).reason is None
    for picture, given in (
        (image, truth.mapped(1, -200, -130)),
        (np.full_like(image, 90), truth),
        (image, Boundaries(truth.pupil, truth.iris, None, squashed)),
    ):
        assert inspect(picture, given).reason is Reason.BAD_BOUNDARIES


def test_scenes_without_an_iris_give_none():
    scenes = (empty_scene((180, 240), Circle(120, 90, 45), np.random.default_rng(n)) for n in range(60))
    assert not any(LOCATOR.find(scene.image) for scene in scenes)


@pytest.mark.parametrize(("top", "left", "side"), [(300, 1200, 1920), (3500, 1800, 4096)])
def test_a_small_eye_is_found_in_a_large_picture(top, left, side):
    image = cv2.copyMakeBorder(
        eye().image, top, side - top - 480, left, side - left - 640, cv2.BORDER_REPLICATE
    )
    assert is_found(inspect(image).boundaries, eye().boundaries.mapped(1, left, top))


@pytest.mark.parametrize("shape", [(1, 1), (1, 4096), (4096, 2), (3, 5)])
def test_a_picture_of_any_shape_can_be_searched(shape):
    assert LOCATOR.find(np.random.default_rng(0).integers(0, 256, shape, np.uint8)) == []


class Counted(OnnxRunner):
    runs = 0

    def run(self, inputs):
        Counted.runs += 1
        return super().run(inputs)


def test_a_search_is_bounded_and_tracking_takes_one_pass_when_the_eye_moves():
    locator = LearnedLocator(STARTER.locator.spec, *map(Counted, STARTER.locator.graphs))
    for picture in (
        eye().image,
        empty_scene((480, 640), Circle(320, 240, 90), np.random.default_rng(1)).image,
    ):
        Counted.runs = 0
        locator.find(np.tile(picture, (8, 6)))
        assert Counted.runs <= 20
    tracker = locator.tracker()
    tracker.follow(eye().image)
    Counted.runs = 0
    radii = [tracker.follow(fresh(eye().image, number)).boundaries.iris.r for number in range(10)]
    assert Counted.runs == 1
    assert np.std(radii) < 0.001 * radii[0]
    for number in range(1, 4):
        tracker.follow(np.roll(eye().image, 3 * number, axis=1))
    assert 4 <= Counted.runs <= 5


def test_a_tracker_keeps_up_with_an_eye_that_creeps():
    locator = LearnedLocator(STARTER.locator.spec, *map(OnnxRunner, STARTER.locator.graphs))
    tracker, image = locator.tracker(), eye().image
    for step in range(40):
        shift = np.array([[1, 0, 0.2 * step], [0, 1, 0]])
        found = tracker.follow(cv2.warpAffine(image, shift, image.shape[::-1], borderValue=128)).boundaries
        assert found.pupil.x == pytest.approx(eye().boundaries.pupil.x + 0.2 * step, abs=0.7)


def test_both_eyes_are_found_and_a_stream_stays_with_one():
    both, truths = (
        np.hstack([eye().image, eye(1).image]),
        [eye().boundaries, eye(1).boundaries.mapped(1, 640)],
    )
    found = sorted((each.boundaries for each in LOCATOR.find(both)), key=lambda each: each.iris.x)
    assert list(map(is_found, found, truths)) == [True, True]
    for side, truth in zip((np.s_[:, 640:], np.s_[:, :640]), truths, strict=True):
        tracker, alone = LOCATOR.tracker(), both.copy()
        alone[side] = 120
        tracker.follow(alone)
        assert all(is_found(tracker.follow(both).boundaries, truth) for _ in range(20))
        assert tracker.follow(np.zeros_like(both)) is None
        assert is_found(tracker.follow(both).boundaries, truth)


def test_a_locator_that_gives_other_answers_does_not_start():
    with pytest.raises(IrispadError, match=r"locator of model .* fails its known-answer test"):
        Analyser(replace(STARTER, known_outlines=[each + 0.1 for each in STARTER.known_outlines]))


def test_real_people_are_found(samples):
    boxes = rows(samples / "people/boxes.csv")
    found = [
        is_in_box(inspect(read_image(samples / "people" / row["path"])).boundaries, row) for row in boxes
    ]
    assert np.mean(found) >= 0.9


def test_real_boundaries_are_found_at_any_size_and_mirrored(samples):
    versions = [version for _, image, truth in stills(samples) for version in changed(image, truth)]
    assert [is_found(inspect(image).boundaries, truth) for image, truth in versions] == [True] * 60


def test_a_real_eye_is_usable_while_open_and_never_while_shut(samples):
    tracker = LOCATOR.tracker()
    pictures = pictures_in(samples / "clips/three_blinks.mp4")
    usable = np.array([inspect(picture.image, tracker=tracker).reason is None for picture in pictures])
    assert usable[OPEN].all()
    assert not usable[SHUT].any()
