"""Sets a camera up as the settings say, and streams from it."""

import mmap
import select
import time
from contextlib import ExitStack
from ctypes import addressof, c_int32
from pathlib import Path
from typing import Any

import numpy as np

from appliance.core.arrays import Array
from appliance.errors import IrispadError
from appliance.sources.camera_settings import CameraSettings
from appliance.sources.v4l2 import kernel, tegra
from appliance.sources.v4l2.controls import Controls
from appliance.sources.v4l2.device import Device
from appliance.sources.v4l2.formats import FORMATS
from appliance.sources.v4l2.modes import SAME_FPS, USUAL_FPS, Mode, best_mode, on_offer

_BUFFERS = 4


class V4l2Reader:
    def __init__(self, path: Path, settings: CameraSettings) -> None:
        self._device = device = Device(path)
        self._maps: list[Array] = []
        self._planes = (kernel.Plane * kernel.MAX_PLANES)()
        self._held: Any = None
        with ExitStack() as stack, device.explaining():
            stack.callback(self.close)
            self.fps = _set_up(device, settings)
            self._layout = device.layout()
            self.product, self.bits = device.product, FORMATS[self._layout.format].bits
            self._start()
            stack.pop_all()

    def grab(self, timeout: float) -> float | None:
        end, poller = time.monotonic() + timeout, select.poll()
        poller.register(self._device.handle, select.POLLIN)
        with self._device.explaining():
            if self._held:
                self._device.call(kernel.QBUF, self._held)
                self._held = None
            while True:
                try:
                    self._held = self._device.call(kernel.DQBUF, self._buffer())
                    return self._held.timestamp.tv_sec + self._held.timestamp.tv_usec / 1e6
                except BlockingIOError:
                    if (left := end - time.monotonic()) <= 0:
                        return None
                    poller.poll(1000 * left)

    def retrieve(self) -> Array | None:
        if self._held.flags & kernel.BUF_FLAG_ERROR:
            return None
        plane = self._planes[0]
        used = (
            slice(plane.data_offset, plane.bytesused)
            if self._device.many_planes
            else slice(self._held.bytesused)
        )
        return self._layout.decode(self._maps[self._held.index][used])

    def close(self) -> None:
        self._maps.clear()  # the camera stays busy for as long as a buffer is mapped
        self._device.close()

    def _start(self) -> None:
        device = self._device
        granted = device.call(kernel.REQBUFS, kernel.BufferRequest(_BUFFERS, device.type, kernel.MEMORY_MMAP))
        for index in range(granted.count):
            buffer, plane = device.call(kernel.QUERYBUF, self._buffer(index)), self._planes[0]
            length, offset = (
                (plane.length, plane.m.mem_offset) if device.many_planes else (buffer.length, buffer.m.offset)
            )
            self._maps.append(np.frombuffer(mmap.mmap(device.handle, length, offset=offset), np.uint8))
            device.call(kernel.QBUF, buffer)
        device.call(kernel.STREAMON, c_int32(device.type))

    def _buffer(self, index: int = 0) -> Any:
        buffer = kernel.Buffer(index=index, type=self._device.type, memory=kernel.MEMORY_MMAP)
        if self._device.many_planes:
            buffer.m.planes, buffer.length = addressof(self._planes), len(self._planes)
        return buffer


def _set_up(device: Device, settings: CameraSettings) -> float | None:
    """Returns the rate that the driver promises, if it names one."""
    sensor_mode = settings.controls.get("sensor_mode")
    modes = device.modes(sensor_mode)

    def refusal(cause: str) -> IrispadError:
        return IrispadError(f"{device.path} {cause}", f"It offers {on_offer(modes, settings) or 'nothing'}")

    if not (mode := best_mode(modes, settings)):
        keys = ("format", "width", "height", "fps")
        asked = ", ".join(f"{key} = {value}" for key in keys if (value := getattr(settings, key)))
        raise refusal(f"has no mode with {asked}" if asked else "has no mode that we can read")
    device.set_mode(mode)  # first, since it fails if the camera is another program's
    tegra.select_mode(device, mode, sensor_mode)
    layout = device.layout()
    given = Mode(layout.format, layout.width, layout.height)
    if (given.format, given.width, given.height) != (mode.format, mode.width, mode.height):
        raise refusal(f"gives {given}, not {mode.format} {mode.width}x{mode.height}")
    fps = settings.fps or USUAL_FPS
    rate = device.set_rate(mode.rate_for(fps) or fps)
    if settings.fps and rate and rate < settings.fps - SAME_FPS:
        raise refusal(f"gives {rate:g} fps, not {settings.fps:g}")
    controls = Controls(device)  # their ranges depend on the mode
    wanted = controls.wanted_by(settings)
    controls.set_all(tegra.overrides(controls, wanted, mode, fps) | wanted)
    return tegra.frame_rate(controls, mode) or rate
