import numpy as np
import pytest

from appliance.iris.robust import quantile, separately, weighted_fit
from appliance.iris.sheet import Sheet, scaled
from appliance.wire.geometry import Ellipse

PUPIL, IRIS = Ellipse(100, 90, 30, 20, 0.4), Ellipse(104, 88, 80, 70, 2.0)


def test_a_sheet_runs_straight_from_one_ellipse_to_the_other():
    angles = np.linspace(0, 6, 7)
    inner, outer = (np.array(each.from_unit(np.cos(angles), np.sin(angles))) for each in (PUPIL, IRIS))
    points = Sheet(np.array([0, 0.25, 1]), angles).between(PUPIL.terms, IRIS.terms, IRIS.terms, PUPIL.terms)
    rows = [inner + depth * (outer - inner) for depth in (0, 0.25, 1, 1, 0.75, 0)]
    assert np.array(points) == pytest.approx(np.stack(rows, axis=1), abs=1e-3)


def test_scaling_keeps_the_centre():
    assert Ellipse.from_terms(scaled(PUPIL.terms, 2)).mismatch(Ellipse(100, 90, 60, 40, 0.4)) < 1e-9


def test_separate_fits_are_numpys_own():
    rng = np.random.default_rng(0)
    design, weights, values = rng.normal(size=(3, 20)), rng.random((2, 20)), rng.normal(size=(2, 20))
    expected = [
        np.linalg.lstsq((design * root).T, row * root, rcond=None)[0]
        for root, row in zip(np.sqrt(weights), values, strict=True)
    ]
    fitted = weighted_fit(separately(design, 2), weights.ravel(), values.ravel(), np.zeros((6, 6)))
    assert fitted == pytest.approx(np.ravel(expected), abs=1e-5)


def test_a_quantile_leaves_its_values_alone():
    values = np.array([[4.0, 1], [3, 2]])
    assert (quantile(values, 0.5), quantile(values[:0], 0.5), values[0, 0]) == (3, 0, 4)
