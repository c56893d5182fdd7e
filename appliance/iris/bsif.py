"""Binarised statistical image features, as McGrath, Bowyer and Czajka compute them (arXiv:1809.10172)."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from appliance.wire.frame import Array, Image

SIZES = tuple(range(3, 18, 2))
SCALES = tuple(
    sorted((*SIZES, *(2 * size for size in SIZES)))
)  # an even one is half its size, on half the image

_THRESHOLD = 0.001
_ROWS = 4  # of output at once: eight filters alone are too narrow a matrix to keep a CPU busy
_BAND = 4 * _ROWS  # so that the shifted copies stay in the cache


def size_of(scale: int) -> int:
    return scale if scale % 2 else scale // 2


def histogram(image: Image, scale: int, bank: Array) -> Array:
    """Counts of each code. `bank` is (bits, size, size), and its filter 0 gives the highest bit."""
    codes = _codes(image if scale % 2 else cv2.pyrDown(image), bank)
    return cv2.calcHist([codes], [0], None, [2 ** len(bank)], [0, 2 ** len(bank)]).ravel()


def z_scored(counts: Array) -> Array:
    return (counts - counts.mean()) / max(float(counts.std()), 1e-6)


def _codes(image: Image, bank: Array) -> Array:
    """The correlation is one matrix product with horizontally shifted copies of a few rows."""
    (height, width), (bits, size, _) = image.shape, bank.shape
    reach, spare = size // 2, -height % _ROWS
    # Centred greys keep float32's rounding far below the threshold.
    padded = np.pad(image, ((reach, reach + spare), (reach, reach)), "wrap").astype(np.float32) - 128
    limits = (_THRESHOLD - 128 * bank.sum(axis=(1, 2))).astype(np.float32)[:, None]
    stacked = np.zeros((bits, _ROWS, size + _ROWS - 1, size), np.float32)
    for row in range(_ROWS):
        stacked[:, row, row : row + size] = bank
    weights = stacked.reshape(bits * _ROWS, -1)

    codes: Array = np.zeros((height + spare, width), np.uint8 if bits <= 8 else np.uint16)
    for top in range(0, height, _BAND):
        shifted = np.ascontiguousarray(
            sliding_window_view(padded[top : top + _BAND + size - 1], width, axis=1)
        )
        band = codes[top : top + _BAND].reshape(-1, _ROWS * width)
        strides = (_ROWS * size * width * 4, width * 4, 4)
        windows = as_strided(shifted, (len(band), weights.shape[1], width), strides, writeable=False)
        set_bits = ((weights @ windows).reshape(len(band), bits, -1) > limits).view(np.uint8)
        for bit in range(bits):
            band += band
            band += set_bits[:, bit]
    return codes[:height]
