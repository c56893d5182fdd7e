"""What hides an iris, for the recognition stage."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from appliance.core.arrays import Array, Image

CELLS = 64  # along each side
SATURATED = 250  # the grey level from which a pixel counts as white


class Mask(Struct, frozen=True):
    """A square round the iris, in cells. A bit is set where a lid or glare covers the cell."""

    left: int
    top: int
    side: Annotated[int, Meta(ge=1)]  # in pixels
    bits: Annotated[bytes, Meta(min_length=CELLS**2 // 8, max_length=CELLS**2 // 8)]

    def __repr__(self) -> str:
        return f"<Mask of {self.side}x{self.side} at {self.left}, {self.top}>"

    @classmethod
    def of(cls, left: int, top: int, side: int, covered: Array) -> "Mask":
        return cls(left, top, side, np.packbits(covered).tobytes())

    def covered(self, image: Image) -> Array:
        """True for each pixel of the picture that is covered, saturated or outside the square."""
        cells = np.unpackbits(np.frombuffer(self.bits, np.uint8)).reshape(CELLS, CELLS).astype(bool)
        rows, columns = (
            np.floor((np.arange(length) - start + 0.5) * CELLS / self.side).clip(-1, CELLS).astype(int) + 1
            for length, start in zip(image.shape, (self.top, self.left), strict=True)
        )
        return np.pad(cells, 1, constant_values=True)[rows][:, columns] | (image >= SATURATED)
