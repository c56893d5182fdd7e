import cv2
import numpy as np
import pytest

from appliance.decision.life import is_living
from appliance.iris.registration import IrisView, register
from appliance.iris.stretch import measure_stages, measure_stretch
from appliance.model.life_spec import LifeSpec
from appliance.simulation.motion import as_map, resample
from appliance.wire.geometry import Boundaries, Circle
from tests.support import eye, fresh

NEAR = eye().close_up()
PUPIL, IRIS = NEAR.boundaries.pupil, NEAR.boundaries.iris
CENTRE = complex(PUPIL.x, PUPIL.y)
_Y, _X = np.indices(NEAR.image.shape)
Z = (_X + 1j * _Y - CENTRE) / IRIS.r
# The move of each place when the pupil narrows by one iris radius, if the iris is a rubber sheet.
NARROWING = (
    -Z / np.abs(Z) * np.clip((1 - NEAR.radius) / np.maximum(1 - NEAR.radius + NEAR.past_pupil, 0.1), 0, 1)
)


def moved(by):
    sources = CENTRE + IRIS.r * Z
    for _ in range(4):  # `by` is given where a place was, and resampling asks where it has come to
        step = resample(as_map(by), as_map(sources)).view(np.complex64)[..., 0]
        sources = CENTRE + IRIS.r * (Z - step)
    return fresh(resample(NEAR.image, as_map(sources)), 1)


def stretch(image, narrower=0.0, misplaced=0.0):
    """The outlines are as a locator would give them, or `misplaced` by so many iris radii."""
    pupil = Circle(PUPIL.x + 50 * misplaced, PUPIL.y, PUPIL.r - narrower * IRIS.r)
    located = Boundaries(pupil, Circle(IRIS.x, IRIS.y, IRIS.r * (1 + misplaced)))
    return measure_stretch(IrisView(NEAR.image, NEAR.boundaries), IrisView(image, located))


@pytest.mark.parametrize("size", [0.02, 0.04, 0.07])
@pytest.mark.parametrize("misplaced", [0, 0.03])
def test_a_known_stretch_is_measured_in_every_ring_though_the_outlines_are_off(size, misplaced):
    found = stretch(moved(size * NARROWING), size, misplaced)
    assert found.edge == pytest.approx(size, abs=0.002)
    assert np.all(np.abs(found.rings.sizes - size) < 2 * found.rings.errors)
    assert is_living(found, LifeSpec())


@pytest.mark.parametrize(
    "by",
    [0.02 * Z, 0.1j * Z, 0.02 * Z.conj(), 0.015 * Z * Z.real],
    ids=["nearer", "turned", "tilted", "keystone"],
)
def test_a_flat_picture_has_none(by):
    found = stretch(moved(by))
    assert (found.edge, *found.whole.sizes) == pytest.approx((0, 0), abs=0.003)


def test_defocus_moves_the_edge_and_not_the_texture():
    found = stretch(np.sqrt(cv2.GaussianBlur(NEAR.image.astype(np.float32) ** 2, (0, 0), 2)).astype(np.uint8))
    assert found.edge > 0.008
    assert abs(found.whole.sizes) < found.whole.errors


@pytest.mark.parametrize(
    "living",
    [NEAR.past_pupil < 0.04, NEAR.past_pupil < 0.3, (NEAR.past_pupil < 0.04) | (Z.real > 0)],
    ids=["a pupil in a hole", "a wide hole", "a print over one side"],
)
def test_texture_that_stays_still_is_found_wherever_it_lies(living):
    found = stretch(np.where(living, moved(0.05 * NARROWING), fresh(NEAR.image, 2)), 0.05)
    assert found.edge == pytest.approx(0.05, abs=0.005)
    assert not is_living(found, LifeSpec())


def test_the_outer_ring_lies_beyond_a_hole_that_fitted_the_pupil_when_it_was_wider():
    image = np.where(NEAR.radius < 0.8, moved(0.07 * NARROWING), fresh(NEAR.image, 2))
    narrow = Boundaries(Circle(PUPIL.x, PUPIL.y, PUPIL.r - 0.07 * IRIS.r), IRIS)
    views = IrisView(NEAR.image, NEAR.boundaries), IrisView(image, narrow)
    forgetting, remembering = (measure_stretch(*views, widest).rings.sizes[-1] for widest in (0, 0.47))
    assert remembering < 0.25 * 0.07 < forgetting


@pytest.mark.parametrize("part", [np.real, lambda z: 1j * np.imag(z)], ids=["along rows", "along columns"])
def test_a_stretch_in_one_direction_is_not_life(part):
    found = stretch(moved(0.06 * part(NARROWING)), 0.03)
    assert found.whole.sizes > 3 * found.whole.errors
    assert not is_living(found, LifeSpec())


def test_a_magnifier_moves_the_texture_farther_than_the_edge():
    found = stretch(moved(-0.15 * Z * (1 - np.abs(Z) ** 2)), 0.05)
    assert found.rings.sizes[1] > 1.5 * found.edge > 0.06
    assert not is_living(found, LifeSpec())


@pytest.mark.parametrize("is_fade", [False, True])
def test_a_cross_fade_is_told_from_a_move(is_fade):
    wide, half, narrow = (moved(size * NARROWING) for size in (0, 0.02, 0.04))
    images = wide, cv2.addWeighted(wide, 0.5, narrow, 0.5, 0) if is_fade else half, narrow
    found = measure_stages([IrisView(image, NEAR.boundaries) for image in images], measure_stretch)
    assert found.faded / found.edge == pytest.approx(1 if is_fade else 0, abs=0.3)
    assert is_living(found, LifeSpec()) != is_fade


def test_the_pupil_is_measured_though_a_glint_lies_on_its_edge():
    glinting = cv2.circle(NEAR.image.copy(), (round(PUPIL.x + PUPIL.r), round(PUPIL.y)), 8, 255, cv2.FILLED)
    clear, lit = (IrisView(image, NEAR.boundaries).pupil_radius for image in (NEAR.image, glinting))
    assert lit == pytest.approx(clear, abs=0.1)


def test_other_irises_do_not_register():
    first, *others = (IrisView(eye(seed).image, eye(seed).boundaries) for seed in range(5))
    assert not any(register(first, other).same_iris or measure_stretch(first, other) for other in others)


@pytest.mark.parametrize("grey", [0, 128, 255])
@pytest.mark.parametrize("shift", [0, -120])
def test_a_blank_or_cut_off_iris_registers_to_nothing(grey, shift):
    blank = IrisView(np.full_like(NEAR.image, grey), NEAR.boundaries.mapped(1, shift, shift))
    assert not register(blank, blank).same_iris
