"""One picture from one source."""

from typing import Annotated, Any, TypeVar

import numpy as np
from msgspec import Meta, Struct

from appliance.core.arrays import Image
from appliance.core.limits import MAX_NAME, MAX_PIXELS, MAX_SECONDS, MAX_SIDE

Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME)]
Count = Annotated[int, Meta(ge=0, le=2**53)]
Seconds = Annotated[float, Meta(ge=0, le=MAX_SECONDS)]

SIMULATOR = "irispad simulator"  # the `camera` of every simulated picture, in a stream or in a file
REQUEST_RUN = "request"  # the `run` of every frame that a program asks about

_P = TypeVar("_P", bound="Pixels")


class Pixels(Struct, frozen=True, kw_only=True):
    width: int
    height: int
    pixels: memoryview  # 8-bit grey, row by row. Decoding a message makes no copy of them.

    def __post_init__(self) -> None:
        if min(self.width, self.height) < 1 or self.area > MAX_PIXELS:
            raise ValueError(f"a frame of {self.width}x{self.height} is outside 1x1 to {MAX_SIDE}x{MAX_SIDE}")
        # `len` gives a wrong count under msgspec before 0.20, which a client's environment may have.
        if (count := np.frombuffer(self.pixels, np.uint8).size) != self.area:
            raise ValueError(f"{count} bytes of pixels for a frame of {self.width}x{self.height}")

    def __repr__(self) -> str:
        # Pixels are personal data: keep them out of logs and tracebacks.
        return f"<{type(self).__name__} of {self.width}x{self.height}>"

    @property
    def area(self) -> int:
        """In pixels, which is also in bytes."""
        return self.width * self.height

    @property
    def image(self) -> Image:
        """A read-only view of the pixels."""
        return np.frombuffer(self.pixels, np.uint8).reshape(self.height, self.width)

    @classmethod
    def of(cls: type[_P], image: Image, **fields: Any) -> _P:
        """It shares the image's memory where it can, so the image must not change while it is in use."""
        image = np.ascontiguousarray(image)
        if image.ndim != 2 or image.dtype != np.uint8:
            raise ValueError(f"an image must be 8-bit grey, not {image.dtype} of shape {image.shape}")
        pixels = image.reshape(-1).data.toreadonly()
        return cls(width=image.shape[1], height=image.shape[0], pixels=pixels, **fields)


class Frame(Pixels, frozen=True, kw_only=True):
    source: Name
    run: Name  # new each time that a capture starts
    sequence: Count
    live: bool  # from a camera, not from a file or the simulator
    stream_time: Seconds  # its place in the source; drives presentations
    sent_at: Seconds  # the host's monotonic clock; drives staleness and latency
    camera: Name | None = None
    group: Name | None = None  # the sources of a group see one person
    requested: bool = False  # it came from `Client.check`, and not from a capture process
    path: Annotated[str, Meta(max_length=16384)] | None = None  # of a still that came from a folder
    light: bool | None = None  # in the replay of a recording: what the door decided about its light
