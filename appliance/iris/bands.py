"""Bands from a lamp that flickers while a rolling shutter reads the frame: a periodic gain on each row.

They look like a print's bands, and they hide a print's own. Those are shallower and have no single period.
"""

import cv2
import numpy as np

from appliance.core.arrays import Array, Image
from appliance.iris.patch import surroundings
from appliance.wire.geometry import Ellipse
from appliance.wire.mask import SATURATED

_REACH = 2.0  # iris radii: the skin and the sclera show the bands best
_SHORTEST = 8  # rows: shorter periods are a sensor's stripes
_FEWEST = 3  # periods in view. Wider bands are only uneven light.
_FAINTEST = 0.015  # of the brightness, to either side. A print's bands are about 0.01.
_PROMINENCE = 2.7  # how far the period's peak stands above the spectrum around it
_STEEPEST = 0.06  # from row to row. Steeper steps are mostly lashes and lids.
_BLACK = 12  # darker greys are too coarse to show a band
_HARMONICS = 9  # a lamp that is switched on and off gives square bands
_LOG = np.log(np.arange(256, dtype=np.float32) + 4)  # the offset calms the noise in a black pupil


def without_bands(image: Image, iris: Ellipse) -> Image:
    """Removes flicker bands from the image, but only around the iris."""
    near = surroundings(iris, _REACH)
    if (gains := bands(image[near])) is None:
        return image
    cleaned = image.copy()
    # Bright bands clip the whitest greys. Clip every row at that level, or the bands would remain there.
    cleaned[near] = cv2.convertScaleAbs(np.minimum(image[near] / gains, 255 / gains.max()))
    return cleaned


def bands(image: Image) -> Array | None:
    """The gain of each row, or of each column if the camera lies on its side. None if there are no bands."""
    if min(image.shape) < 2 * _FEWEST * _SHORTEST:
        return None
    if frequency := _frequency(image):
        return _gains(image, frequency)[:, None]
    if frequency := _frequency(image.T):
        return _gains(image.T, frequency)[None]
    return None


def _frequency(image: Image) -> float | None:
    """The bands' frequency, in cycles per row. It runs on every frame, so it reads only a few columns."""
    logs = cv2.LUT(image.T[:: image.shape[1] // 16].copy(), _LOG)
    steps = (logs[:, 1:] - logs[:, :-1]).clip(-_STEEPEST, _STEEPEST).sum(axis=0) / len(logs)
    size = cv2.getOptimalDFTSize(2 * len(steps))
    spectrum = np.abs(np.fft.rfft(steps, size)) * (2 / len(steps))
    bins = np.arange(2 * _FEWEST, size // _SHORTEST + 1)
    depths = spectrum[bins] / (2 * np.pi / size * bins)
    depths *= spectrum[bins] > _PROMINENCE * cv2.blur(spectrum[None], (41, 1))[0, bins]
    return float(bins[depths.argmax()] / size) if depths.max() > _FAINTEST else None


def _gains(image: Image, rough_frequency: float) -> Array:
    """Fits a periodic wave to the steps between rows. Each round trusts the places that fit best."""
    strips = cv2.resize(image.astype(np.float32), (48, len(image)), interpolation=cv2.INTER_AREA)
    steps = np.diff(np.log(strips + 1), axis=0)
    # Black and white areas show no bands, and would seem to fit best of all.
    is_clipped = (image < _BLACK) | (image >= SATURATED)
    clipped = cv2.resize(is_clipped.astype(np.float32), strips.shape[::-1], interpolation=cv2.INTER_AREA)
    unclipped = cv2.dilate(clipped, np.ones((5, 1)))[1:] < 0.1
    wave, size = np.zeros(len(image), np.float32), cv2.getOptimalDFTSize(32 * len(image))
    bins = int(rough_frequency * size) + np.arange(-16, 17)
    for _ in range(3):
        weights = unclipped / (cv2.blur((steps - np.diff(wave)[:, None]) ** 2, (1, 9)) + 1e-5)
        trust = np.sqrt(weights.sum(axis=1) + 1e-3)
        weighted = (weights * steps).sum(axis=1) / trust
        basis = _harmonics(bins[np.abs(np.fft.rfft(weighted, size)[bins]).argmax()] / size, len(image))
        wave = basis @ np.linalg.lstsq(np.diff(basis, axis=0) * trust[:, None], weighted, rcond=1e-2)[0]
    return np.exp(wave)


def _harmonics(frequency: float, rows: int) -> Array:
    """A column for the cosine and a column for the sine of each harmonic."""
    multiples = np.arange(1, min(_HARMONICS, int(0.55 / frequency)) + 1)
    phases = (2 * np.pi * frequency * np.outer(np.arange(rows), multiples)).astype(np.float32)
    return np.hstack([np.cos(phases), np.sin(phases)])
