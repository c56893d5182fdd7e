"""A network's float32 tensors, in one block of pinned memory and a matching block on the GPU."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from appliance.core.arrays import Array

Shapes = dict[str, tuple[int, ...]]

_ALIGNMENT = 256  # bytes: TensorRT demands it of every tensor, and CUDA gives it to every allocation
_FLOAT = 4  # bytes


class Arena:
    """The outputs come first in the block, so that one copy from its start downloads them all."""

    def __init__(self, cuda: Any) -> None:
        self._cuda = cuda
        self._host: Any = None
        self._device: Any = None

    def allocate(self, inputs: Shapes, outputs: Shapes) -> None:
        self._shapes, self._outputs = outputs | inputs, list(outputs)
        self._places: dict[str, slice] = {}  # in floats
        end, step = 0, _ALIGNMENT // _FLOAT
        for name, shape in self._shapes.items():
            start = math.ceil(end / step) * step
            self._places[name] = slice(start, end := start + math.prod(shape))
        self._downloaded = slice(self._places[self._outputs[-1]].stop)
        self._host = self._cuda.pagelocked_empty((end,), np.float32)
        self._device = self._cuda.mem_alloc(self._host.nbytes)

    def address(self, name: str) -> int:
        return int(self._device) + _FLOAT * self._places[name].start

    def upload(self, inputs: Mapping[str, Array], stream: Any) -> None:
        """Uploads the inputs, and sets the outputs to NaN so that a silent failure cannot repeat a result."""
        self._host[self._downloaded] = np.nan
        for name, tensor in inputs.items():
            np.copyto(self._tensor(name), tensor)
        self._cuda.memcpy_htod_async(self._device, self._host, stream)

    def download(self, stream: Any) -> dict[str, Array]:
        """Waits for the stream, and returns copies of the outputs."""
        self._cuda.memcpy_dtoh_async(self._host[self._downloaded], self._device, stream)
        stream.synchronize()
        return {name: self._tensor(name).copy() for name in self._outputs}

    def free(self) -> None:
        device, self._host, self._device = self._device, None, None
        if device is not None:
            device.free()

    def _tensor(self, name: str) -> Array:
        return self._host[self._places[name]].reshape(self._shapes[name])
