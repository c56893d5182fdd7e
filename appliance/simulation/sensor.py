"""What a sensor and its codec do to a picture, whatever is before the lens."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from appliance.core.arrays import Array, Image
from appliance.iris.bands import bands
from appliance.iris.stripes import stripes
from appliance.simulation.texture import blur, from_grey, log_uniform, noise, to_grey


@dataclass(frozen=True)
class Imprint:
    """The sensor's own marks on a frame. An attack must carry them too, or their absence gives it away."""

    stripes: Array | float  # with a flickering lamp's bands
    deviation: float  # of the noise
    smear: tuple[float, float]  # how far the noise is drawn out, down and across

    @classmethod
    def of(cls, image: Image) -> "Imprint":
        offsets: Array | float = 0.0
        if (gains := bands(image)) is not None:
            offsets, image = from_grey(image) * (1 - 1 / gains), to_grey(from_grey(image) / gains)
        clean = from_grey(image)
        if (found := stripes(image)) is not None:
            offsets, clean = offsets + found / 255, clean - found / 255
        rest = clean - blur(clean, 1.2)
        deviation, down, across = (
            float(np.median(np.abs(each[::3, ::3]))) + 1e-4
            for each in (rest, np.diff(rest, axis=0), np.diff(rest))
        )
        return cls(offsets, 1.8 * deviation, (max(across / down, 1) ** 1.3, max(down / across, 1) ** 1.3))

    def on(self, scene: Array, rng: Generator, share: Array | float = 1.0) -> Array:
        """`share` is how much of the noise the scene lacks."""
        grain = noise(rng, scene.shape, *(rng.uniform(1, 1.7) * np.array(self.smear)))
        return scene + self.stripes + share * self.deviation * rng.uniform(0.85, 1.15) * grain


def noisy(picture: Array, rng: Generator) -> Array:
    return picture + log_uniform(rng, 0.002, 0.022) * noise(rng, picture.shape, *rng.uniform(1, 2, 2))


def analogue(image: Image, rng: Generator) -> Image:
    """Analogue video smears detail and noise along its lines. The camera may lie on its side."""
    lines = from_grey(image.T if (turned := rng.random() < 0.3) else image)
    lines = cv2.GaussianBlur(lines, (9, 1), rng.uniform(0.5, 1.5))
    lines = lines + log_uniform(rng, 0.004, 0.08) * noise(
        rng, lines.shape, rng.uniform(1, 1.8), rng.uniform(1.8, 5)
    )
    return np.ascontiguousarray(to_grey(lines.T if turned else lines))


def smoothed(image: Image, rng: Generator) -> Image:
    """A video camera's denoiser keeps the edges, and wipes out the faint texture between them."""
    for _ in range(2):
        image = cv2.bilateralFilter(image, 7, rng.uniform(4, 16), rng.uniform(1.5, 3))
    return image


def striped(picture: Array, rng: Generator) -> Array:
    """Each column, or row, has an amplifier of its own, and interference adds a regular ripple."""
    axis = int(rng.random() < 0.6)
    place = np.arange(picture.shape[axis])
    period = rng.integers(2, 17) if rng.random() < 0.5 else log_uniform(rng, 2, 16)
    wave = np.cos(2 * np.pi * place / period + rng.uniform(-1, 1))
    pattern = (wave, np.sign(wave), 0.6 * rng.standard_normal(len(place)))[rng.choice(3, p=[0.5, 0.2, 0.3])]
    return picture + np.expand_dims(log_uniform(rng, 0.006, 0.055) * pattern, 1 - axis).astype(np.float32)


def interlaced(picture: Array, rng: Generator) -> Array:
    """The eye moved between the two fields, or one field was doubled. The camera may lie on its side."""
    axis = int(rng.random() < 0.3)
    fields = np.swapaxes(picture, 0, axis).copy()
    if rng.random() < 0.7:
        fields[1::2] = np.roll(fields[1::2], (rng.integers(-1, 2), rng.integers(-6, 7)), (0, 1))
    else:
        fields[1::2] = fields[:-1:2]
    return np.ascontiguousarray(np.swapaxes(fields, 0, axis))


def enhanced(picture: Array, rng: Generator) -> Array:
    """A camera's own sharpening or denoising."""
    if rng.random() < 0.7:
        return picture + rng.uniform(0.3, 1.8) * (picture - blur(picture, rng.uniform(0.8, 2.5)))
    return cv2.medianBlur(picture, int(rng.choice([3, 5])))


def video_still(image: Image, rng: Generator) -> Image:
    """A frame of a compressed video, rescaled as anamorphic video is, and compressed again."""
    scale = rng.uniform(0.8, 1.15, 2) if rng.random() < 0.6 else (1, 1)
    coded = jpeg(cv2.resize(image, None, fx=scale[0], fy=scale[1]), int(rng.integers(25, 90)))
    return jpeg(
        cv2.resize(coded, image.shape[::-1], interpolation=cv2.INTER_CUBIC), int(rng.integers(60, 96))
    )


def jpeg(image: Image, quality: int) -> Image:
    return _coded(image, ".jpg", cv2.IMWRITE_JPEG_QUALITY, quality)


def jpeg_2000(image: Image, ratio: float) -> Image:
    return _coded(image, ".jp2", cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, round(1000 / ratio))


def _coded(image: Image, suffix: str, *setting: int) -> Image:
    return np.asarray(cv2.imdecode(cv2.imencode(suffix, image, setting)[1], cv2.IMREAD_GRAYSCALE))
