"""Single-scale Retinex: log I - log(I * G), which keeps texture and discards illumination."""

from functools import cache

import cv2
import numpy as np

from appliance.core.arrays import Array


def retinex(intensity: Array, sigma: float) -> Array:
    """`intensity` is float32 and positive. Beyond its edge it is mirrored."""
    ratio = _surround(intensity, sigma)
    return cv2.log(np.divide(intensity, ratio, ratio), ratio)


def _surround(intensity: Array, sigma: float) -> Array:
    """A wide Gaussian leaves no fine detail, so it is computed on a quarter of the pixels a side."""
    height, width = intensity.shape
    if sigma < 8 or height % 4 or width % 4:
        return _blur(intensity, sigma)
    small = cv2.resize(intensity, (width // 4, height // 4), interpolation=cv2.INTER_AREA)
    # Shrinking and enlarging blur too, with a variance of about a quarter of a small pixel squared.
    return cv2.resize(_blur(small, ((sigma / 4) ** 2 - 1 / 4) ** 0.5), (width, height))


def _blur(picture: Array, sigma: float) -> Array:
    kernel = _gaussian(sigma)
    return cv2.sepFilter2D(picture, -1, kernel, kernel, borderType=cv2.BORDER_REFLECT)


@cache
def _gaussian(sigma: float) -> Array:
    return cv2.getGaussianKernel(round(8 * sigma + 1) | 1, sigma, cv2.CV_32F)
