"""Names for array types. OpenCV's stubs give no dtype, so the type checker cannot tell them apart."""

from typing import Any

from numpy.typing import NDArray

Image = NDArray[Any]  # 8-bit grey, (height, width)
Array = NDArray[Any]
