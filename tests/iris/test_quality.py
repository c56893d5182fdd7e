import cv2
import numpy as np
import pytest

from appliance.iris.quality import measure
from appliance.model.quality_limits import QualityLimits
from appliance.wire.decision import Reason
from appliance.wire.geometry import Boundaries, Circle
from tests.support import eye

TRUTH = Boundaries(Circle(320, 240, 35), Circle(320, 240, 100))


def plain_eye():
    image = np.full((480, 640), 170, np.uint8)
    cv2.circle(image, (320, 240), 100, 90, cv2.FILLED)
    return cv2.circle(image, (320, 240), 35, 15, cv2.FILLED)


def under_lids(top, bottom=480, grey=170):
    image = plain_eye()
    image[:top] = image[bottom:] = grey
    return image


@pytest.mark.parametrize("grey", [30, 170])
@pytest.mark.parametrize("lid", [0, 170, 200, 225])
def test_usable_area_is_the_share_of_the_iris_below_the_lid(lid, grey):
    expected = (plain_eye()[lid:] == 90).sum() / (plain_eye() == 90).sum()
    assert measure(under_lids(lid, grey=grey), TRUTH).usable_area == pytest.approx(expected, abs=0.06)


def test_sharpness_falls_with_blur_and_ignores_gain():
    labelled = eye()
    blurred = [
        measure(cv2.GaussianBlur(labelled.image, (0, 0), sigma), labelled.boundaries).sharpness
        for sigma in (0.5, 2, 4)
    ]
    assert blurred == sorted(set(blurred), reverse=True)
    halved, whole = (
        measure(image, labelled.boundaries).sharpness for image in (labelled.image // 2, labelled.image)
    )
    assert halved == pytest.approx(whole, abs=0.05)


@pytest.mark.parametrize(
    ("image", "boundaries", "reason"),
    [
        (eye().image, eye().boundaries, None),
        (plain_eye(), TRUTH, Reason.NO_TEXTURE),
        (plain_eye()[::3, ::3].copy(), TRUTH.mapped(1 / 3), Reason.TOO_FAR),
        (plain_eye()[:, :350].copy(), TRUTH, Reason.OFF_CENTRE),
        (plain_eye() // 8, TRUTH, Reason.TOO_DARK),
        (cv2.multiply(plain_eye(), 2.7), TRUTH, Reason.TOO_BRIGHT),
        (under_lids(228, 310), TRUTH, Reason.OCCLUDED),
        (cv2.GaussianBlur(plain_eye(), (0, 0), 6), TRUTH, Reason.OUT_OF_FOCUS),
        (np.full((480, 640), 90, np.uint8), TRUTH, Reason.UNCLEAR_BOUNDARIES),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_fault_gets_its_own_reason(image, boundaries, reason):
    assert QualityLimits().refusal(measure(image, boundaries)) is reason


def test_every_reason_says_what_to_do():
    assert all(reason.advice for reason in Reason)


@pytest.mark.parametrize(
    "limits", [QualityLimits(min_edge_step=0.05), QualityLimits(min_sharpness_if_pale=0.6)]
)
def test_an_eye_may_be_soft_or_pale_but_not_both(limits):
    soft = cv2.GaussianBlur(eye().image, (0, 0), 3)
    pictures = (soft, eye().image // 8 + 110, soft // 8 + 110)
    reasons = [limits.refusal(measure(image, eye().boundaries)) for image in pictures]
    assert reasons == [None, None, Reason.OUT_OF_FOCUS]
