"""Binarised statistical image features, as McGrath, Bowyer and Czajka compute them (arXiv:1809.10172)."""

import itertools

import cv2
import numpy as np

from appliance.core.arrays import Array, Image

SIZES = tuple(range(3, 18, 2))
# An even scale is a filter of half its size, on half the image.
SCALES = tuple(sorted((*SIZES, *(2 * size for size in SIZES))))

_THRESHOLD = 0.001
_TILE = (256, 360)  # quick to transform, fits the cache, and wastes little of VGA or its half


def size_of(scale: int) -> int:
    return scale if scale % 2 else scale // 2


def z_scored(counts: Array) -> Array:
    return (counts - counts.mean()) / max(float(counts.std()), 1e-6)


class Filters:
    """The filters of one scale. They run on tiles in the frequency domain, so their size costs nothing."""

    def __init__(self, scale: int, bank: Array) -> None:
        """`bank` is (bits, size, size), and its filter 0 gives the highest bit."""
        self._halves, self._size = scale % 2 == 0, bank.shape[1]
        padded = np.pad(bank, [(0, 0), *((0, side - self._size) for side in _TILE)]) / np.prod(_TILE)
        self._spectra = [cv2.dft(each).astype(np.float32) for each in padded]
        # Centred greys keep float32's rounding far below the threshold.
        self._limits = (_THRESHOLD - 128 * bank.sum(axis=(1, 2))).astype(np.float32)

    def histogram(self, image: Image) -> Array:
        """Counts of each code. Beyond its edge, the image wraps round."""
        image = cv2.pyrDown(image) if self._halves else image
        (height, width), reach = image.shape, self._size // 2
        down, across = (side - 2 * reach for side in _TILE)
        padded = np.pad(image, ((reach, reach + -height % down), (reach, reach + -width % across)), "wrap")
        counts = np.zeros(bins := 2 ** len(self._spectra), np.float32)
        for top, left in itertools.product(range(0, height, down), range(0, width, across)):
            codes = self._codes(padded[top : top + _TILE[0], left : left + _TILE[1]])
            valid = codes[: min(down, height - top), : min(across, width - left)]
            counts += cv2.calcHist([valid], [0], None, [bins], [0, bins]).ravel()
        return counts

    def _codes(self, tile: Image) -> Array:
        """The code of the window that starts at each pixel. The last rows and columns are not valid."""
        spectrum = cv2.dft(tile.astype(np.float32) - 128)
        codes: Array = np.zeros(_TILE, np.uint8 if len(self._spectra) <= 8 else np.uint16)
        response = np.empty_like(spectrum)
        for each, limit in zip(self._spectra, self._limits, strict=True):
            cv2.mulSpectrums(spectrum, each, 0, response, conjB=True)
            cv2.dft(response, response, cv2.DFT_INVERSE | cv2.DFT_REAL_OUTPUT)
            codes += codes
            codes += (response > limit).view(np.uint8)
        return codes
