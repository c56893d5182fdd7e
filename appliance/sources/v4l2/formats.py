"""The pixel formats that we read, and how a driver's buffer becomes a grey picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from appliance.core.arrays import Array
from appliance.sources.pixels import is_unfinished_jpeg

_FULL_RANGE = np.clip(np.rint((np.arange(256) - 16) * 255 / 219), 0, 255).astype(np.uint8)


@dataclass(frozen=True)
class PixelFormat:
    bits: int = 8  # the fewest that a sample has. More than 8 are stored in 16.
    channels: int = 1
    luma: int | None = None  # which channel, in a YUV format. A planar one starts with its luma.
    to_grey: int | None = None  # OpenCV's conversion
    compressed: bool = False

    @property
    def is_grey(self) -> bool:
        return self.luma is None and self.to_grey is None and not self.compressed


def _bayer(bits: int, names: str) -> dict[str, PixelFormat]:
    """Bayer is interpolated, because its four sites differ in gain and would look like a print's grid."""
    # RGGB, GRBG, GBRG and BGGR. OpenCV 4.5.4 has only the older names,
    # which start at the second row and column.
    conversions = (
        cv2.COLOR_BayerBG2GRAY,
        cv2.COLOR_BayerGB2GRAY,
        cv2.COLOR_BayerGR2GRAY,
        cv2.COLOR_BayerRG2GRAY,
    )
    return {
        name: PixelFormat(bits, to_grey=code) for name, code in zip(names.split(), conversions, strict=True)
    }


# The best come first.
FORMATS = {
    "GREY": PixelFormat(),
    "Y10": PixelFormat(10),
    "Y12": PixelFormat(12),
    "Y16": PixelFormat(10),  # USB cameras send 10 and 12 bits under this name
    **dict.fromkeys(("YUYV", "YVYU"), PixelFormat(channels=2, luma=0)),
    **dict.fromkeys(("UYVY", "VYUY"), PixelFormat(channels=2, luma=1)),
    **dict.fromkeys(("NV12", "NV21", "NV16", "YU12", "YV12"), PixelFormat(luma=0)),
    "BGR3": PixelFormat(channels=3, to_grey=cv2.COLOR_BGR2GRAY),
    "RGB3": PixelFormat(channels=3, to_grey=cv2.COLOR_RGB2GRAY),
    **_bayer(8, "RGGB GRBG GBRG BA81"),
    **_bayer(10, "RG10 BA10 GB10 BG10"),
    **_bayer(12, "RG12 BA12 GB12 BG12"),
    **_bayer(10, "RG16 GR16 GB16 BYR2"),
    **dict.fromkeys(("MJPG", "JPEG"), PixelFormat(compressed=True)),
}


@dataclass(frozen=True)
class Layout:
    """What the driver says that its buffers hold."""

    format: str
    width: int
    height: int
    stride: int  # bytes from one row to the next
    full_range: bool

    def decode(self, content: Array) -> Array | None:
        """A copy in 8 or 16 bits, or None for a buffer that is empty, cut short or damaged."""
        kind = FORMATS[self.format]
        if kind.compressed:
            return self._decompress(content)
        size = 1 if kind.bits == 8 else 2
        row = self.width * kind.channels * size
        stride = max(self.stride, row)
        if len(content) < stride * (self.height - 1) + row:
            return None
        samples: Array = np.ndarray(
            (self.height, self.width, kind.channels),
            f"<u{size}",
            content.data,
            strides=(stride, kind.channels * size, size),
        )
        if kind.to_grey is not None:
            return cv2.cvtColor(samples, kind.to_grey)
        grey = samples[..., kind.luma or 0].copy()
        return grey if kind.luma is None or self.full_range else cv2.LUT(grey, _FULL_RANGE)

    def _decompress(self, content: Array) -> Array | None:
        if not len(content) or is_unfinished_jpeg(content.tobytes()):
            return None
        try:
            grey = cv2.imdecode(content, cv2.IMREAD_GRAYSCALE)
        except cv2.error:  # a damaged header may claim any size
            return None
        return grey if grey is not None and grey.shape == (self.height, self.width) else None
