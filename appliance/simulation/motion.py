"""What moving pictures share: slow random change, and a cheap way to film one drawn picture."""

import cv2
import numpy as np
from numpy.random import Generator

from appliance.core.arrays import Array, Image
from appliance.simulation.texture import blur, from_grey

_WAVES = 6


class Drift:
    """Smooth random values of deviation `size`, as a function of seconds. Slow waves are the larger."""

    def __init__(
        self, rng: Generator, size: float | tuple[float, ...], hertz: tuple[float, float] = (0.1, 1.2)
    ) -> None:
        sizes = np.asarray(size)[..., None]
        shape = (*sizes.shape[:-1], _WAVES)
        # One wave from each part of the band, so that no drift is all slow or all quick.
        rates = hertz[0] * (hertz[1] / hertz[0]) ** ((np.arange(_WAVES) + rng.random(shape)) / _WAVES)
        self._speeds, self._phases = 2 * np.pi * rates, rng.uniform(0, 2 * np.pi, shape)
        self._heights = sizes * np.sqrt(2 / rates / (1 / rates).sum(axis=-1, keepdims=True))

    def __call__(self, seconds: float) -> Array:
        return np.asarray((self._heights * np.sin(self._speeds * seconds + self._phases)).sum(axis=-1))


class Mesh:
    """Warps a picture smoothly, from points `step` pixels apart. Places are complex numbers, x + iy."""

    def __init__(self, shape: tuple[int, ...], step: int = 8) -> None:
        self._step, self._inside = step, np.s_[step : step + shape[0], step : step + shape[1]]
        # One point beyond each edge, because resizing does not extrapolate.
        y, x = ((np.arange(-1, -(-side // step) + 1) + 0.5) * step - 0.5 for side in shape)
        self.points: Array = (x + 1j * y[:, None]).astype(np.complex64)

    def warp(self, picture: Array, sources: Array) -> Array:
        """`sources` says where in the picture each of the points is taken from."""
        return resample(
            picture, cv2.resize(as_map(sources), None, fx=self._step, fy=self._step)[self._inside]
        )


class Film(Mesh):
    """Shows a picture warped, defocused and with fresh noise, far quicker than drawing it again."""

    def __init__(self, shape: tuple[int, ...], rng: Generator, noise: float = 1.4, step: int = 8) -> None:
        super().__init__(shape, step)
        self._rng = rng
        self._grain = noise * rng.standard_normal(2 * shape[0] * shape[1], dtype=np.float32)

    def expose(self, grey: Array, defocus: float = 0.0, gamma: float = 2.0) -> Image:
        """Defocus blurs light and not grey, so it shrinks a dark pupil."""
        if defocus > 0.2:
            grey = cv2.pow(blur(cv2.pow(grey, gamma), defocus), 1 / gamma)
        start = self._rng.integers(grey.size)
        grain = self._grain[start : start + grey.size].reshape(grey.shape)
        return cv2.addWeighted(grey, 255, grain, 1, 0, dtype=cv2.CV_8U)


def denoised(image: Image) -> Array:
    """Greys from 0 to 1, with less of the noise that would otherwise pass for texture."""
    return blur(from_grey(image), 0.6)


def as_map(places: Array) -> Array:
    return places.astype(np.complex64).view(np.float32).reshape(*places.shape, 2)


def resample(picture: Array, places: Array) -> Array:
    return cv2.remap(picture, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
