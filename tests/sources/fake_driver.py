"""A V4L2 driver for an absent camera. Its device is a plain file, so opening and mapping it are real.

Like real drivers it takes the nearest mode and reports success. `tools/guest/run` uses the kernel's own.
"""

import errno
import os
import time
from dataclasses import dataclass, field

import cv2
import numpy as np

from appliance.sources.v4l2 import kernel

BUFFER_BYTES = 8 << 20
REQUESTS = {
    number: name for name, number in vars(kernel).items() if name.isupper() and isinstance(number, int)
}
DRIVERS = {}  # by device


@dataclass
class FakeControl:
    label: str
    least: int
    most: int
    value: int
    type: int = kernel.CTRL_TYPE_INTEGER
    step: int = 1
    menu: dict = field(default_factory=dict)
    flags: int = 0
    default: int = 0


def fail(number):
    raise OSError(number, os.strerror(number))


def nth(entries, index):
    return list(entries)[index] if index < len(entries) else fail(errno.EINVAL)


def code(name):
    return int.from_bytes(name.ljust(4).encode(), "little")


class Driver:
    """`modes` maps a format, a width and a height to rates. `sensor` turns a frame's number into samples."""

    card, name, abilities = b"Fake camera", b"fake", kernel.CAP_VIDEO_CAPTURE | kernel.CAP_STREAMING
    error = None  # that every call fails with
    stalled = busy = paced = False
    row_alignment, colorspace, quantization = 1, 0, 0

    def __init__(self, path, modes, sensor=None, controls=None):
        self.path, self.modes, self.sensor, self.controls = path, modes, sensor, controls or {}
        self.mode, self.fps = next(iter(modes)), 30
        self.queue, self.count, self.streaming = [], 0, False
        self.damage = {}  # by a frame's number: a function of its bytes, or None for the error flag
        with path.open("wb") as file:
            file.truncate(2 * BUFFER_BYTES)
        DRIVERS[str(path)] = self

    def value(self, label):
        return next(control.value for control in self.controls.values() if control.label == label)

    @property
    def row(self):
        name, width, _ = self.mode
        return width * {"GREY": 1, "RGGB": 1, "NV12": 1, "MJPG": 0, "BGR3": 3}.get(name, 2)

    @property
    def stride(self):
        """In memory."""
        return -(-self.row // self.row_alignment) * self.row_alignment

    reported_stride = stride

    def QUERYCAP(self, about):
        about.card, about.driver, about.device_caps = self.card, self.name, self.abilities

    def ENUM_FMT(self, entry):
        entry.pixelformat = code(nth(dict.fromkeys(name for name, *_ in self.modes), entry.index))

    def ENUM_FRAMESIZES(self, entry):
        sizes = [size for name, *size in self.modes if code(name) == entry.pixel_format]
        entry.type = kernel.FRMSIZE_TYPE_DISCRETE
        entry.stepwise.min_width, entry.stepwise.max_width = nth(sizes, entry.index)

    def ENUM_FRAMEINTERVALS(self, entry):
        wanted = (entry.pixel_format, entry.width, entry.height)
        (rates,) = (rates for (name, *size), rates in self.modes.items() if (code(name), *size) == wanted)
        entry.discrete = kernel.Fraction(1, nth(rates, entry.index))

    def S_FMT(self, wanted):
        pix = wanted.fmt.pix if not self.busy else fail(errno.EBUSY)
        self.mode = min(
            self.modes,
            key=lambda mode: (
                code(mode[0]) != pix.pixelformat,
                abs(mode[1] * mode[2] - pix.width * pix.height),
            ),
        )
        self.fps = max(self.modes[self.mode], default=30)

    def G_FMT(self, given):
        pix = given.fmt.pix
        pix.pixelformat, pix.width, pix.height = code(self.mode[0]), *self.mode[1:]
        pix.bytesperline, pix.colorspace, pix.quantization = (
            self.reported_stride,
            self.colorspace,
            self.quantization,
        )

    def S_PARM(self, wanted):
        interval = wanted.parm.capture.timeperframe
        rates = self.modes[self.mode] or fail(errno.ENOTTY)
        self.fps = min(rates, key=lambda rate: abs(rate - interval.denominator / interval.numerator))
        interval.numerator, interval.denominator = 1, self.fps

    def QUERY_EXT_CTRL(self, entry):
        entry.id = nth(sorted(each for each in self.controls if each > entry.id & 0xFFFFFFF), 0)
        control = self.controls[entry.id]
        entry.name, entry.type, entry.flags = control.label.encode(), control.type, control.flags
        entry.minimum, entry.maximum, entry.step = control.least, control.most, control.step
        entry.default_value = control.default

    def QUERYMENU(self, item):
        item.name = (self.controls[item.id].menu.get(item.index) or fail(errno.EINVAL)).encode()

    def G_EXT_CTRLS(self, values):
        one = kernel.ControlValue.from_address(values.controls)
        control = self.controls[one.id]
        one.value64 = control.value if control.type == kernel.CTRL_TYPE_INTEGER64 else control.value % 2**32

    def S_EXT_CTRLS(self, values):
        one = kernel.ControlValue.from_address(values.controls)
        automatic = self.controls.get(kernel.CID_EXPOSURE_AUTO)
        if one.id == kernel.CID_EXPOSURE_ABSOLUTE and automatic.value != kernel.EXPOSURE_MANUAL:
            fail(errno.EACCES)
        control = self.controls[one.id]
        control.value = one.value64 - (one.value64 - control.least) % control.step

    def REQBUFS(self, request):
        request.count, self.queue, self.streaming = 2, [], False

    def QUERYBUF(self, buffer):
        buffer.length, buffer.m.offset = BUFFER_BYTES, buffer.index * BUFFER_BYTES

    def QBUF(self, buffer):
        assert buffer.index not in self.queue
        self.queue.append(buffer.index)

    def STREAMON(self, _):
        self.streaming = True

    def DQBUF(self, buffer):
        assert self.streaming
        if self.paced or self.stalled:
            time.sleep(1 / self.fps)
        if self.stalled or not self.queue:
            fail(errno.EAGAIN)
        content, damage = self.content(), self.damage.get(self.count, bytes)
        buffer.index, buffer.flags = self.queue.pop(0), 0 if damage else kernel.BUF_FLAG_ERROR
        with self.path.open("r+b") as memory:
            memory.seek(buffer.index * BUFFER_BYTES)
            buffer.bytesused = memory.write((damage or bytes)(content))
        self.count += 1

    def content(self):
        samples = self.sensor(self.count)
        if self.mode[0] == "MJPG":
            return cv2.imencode(".jpg", samples, [cv2.IMWRITE_JPEG_QUALITY, 100])[1].tobytes()
        rows = np.ascontiguousarray(samples).reshape(len(samples), -1).view(np.uint8)
        return np.pad(rows, ((0, 0), (0, self.stride - self.row)), constant_values=255).tobytes()


class Tegra(Driver):
    """NVIDIA's, as it is after a boot. `sensor_modes` lists each one's format, width, height and rate.

    It pads its rows unannounced, takes only the size of the present sensor mode, and has controls of its own.
    """

    name, row_alignment = b"tegra-video", 64
    given_to_sensor = None

    def __init__(self, path, sensor_modes, sensor, units_per_hertz=10**6):
        wide, menu = kernel.CTRL_TYPE_INTEGER64, kernel.CTRL_TYPE_INTEGER_MENU
        slowest = 2 * units_per_hertz
        controls = {
            0x9A2008: FakeControl("Sensor Mode", 0, len(sensor_modes), 0, wide),
            0x9A2009: FakeControl("Gain", 16, 170, 16, wide, default=16),
            0x9A200A: FakeControl("Exposure", 13, 683_709, 13, wide, default=2495),
            0x9A200B: FakeControl("Frame Rate", slowest, sensor_modes[0][3] * units_per_hertz, slowest, wide),
            0x9A2064: FakeControl("Bypass Mode", 0, 1, 1, menu),
            0x9A2065: FakeControl("Override Enable", 0, 1, 0, menu),
            0x9A2069: FakeControl("Sensor Signal Properties", 0, 9, 0, 0x102, flags=0x104),
            0x9A206E: FakeControl("Preferred Stride", 0, 65535, 0),
        }
        self.sensor_modes, self.units_per_hertz, self.nominal = (
            sensor_modes,
            units_per_hertz,
            sensor_modes[0][3],
        )
        modes = {}
        for *mode, rate in sensor_modes:
            modes.setdefault(tuple(mode), [rate])
        super().__init__(path, modes, sensor, controls)

    @property
    def reported_stride(self):
        return max(self.row, self.value("Preferred Stride"))

    @property
    def stride(self):
        return max(super().stride, self.value("Preferred Stride"))

    def ENUM_FRAMESIZES(self, entry):
        entry.type = kernel.FRMSIZE_TYPE_DISCRETE
        entry.stepwise.min_width, entry.stepwise.max_width = nth(self.sensor_modes, entry.index)[1:3]

    def S_FMT(self, wanted):
        pix, chosen = wanted.fmt.pix, self.sensor_modes[self.value("Sensor Mode")]
        *mode, self.nominal = chosen if chosen[1:3] == (pix.width, pix.height) else self.sensor_modes[0]
        self.mode, rate = tuple(mode), self.controls[0x9A200B]
        rate.most = rate.default = self.nominal * self.units_per_hertz
        rate.value = min(rate.value, rate.most)

    def S_PARM(self, wanted):
        wanted.parm.capture.timeperframe = kernel.Fraction(1, self.nominal)

    def STREAMON(self, _):
        self.streaming, self.stalled, self.fps = True, bool(self.value("Bypass Mode")), self.nominal
        if self.value("Override Enable"):
            self.fps = self.value("Frame Rate") / self.units_per_hertz
            self.given_to_sensor = {"gain": self.value("Gain"), "exposure": self.value("Exposure")}


def uvc_controls():
    modes = {1: "Manual Mode", 3: "Aperture Priority Mode"}
    return {
        0x980900: FakeControl("Brightness", -64, 64, 0),
        0x980913: FakeControl("Gain", 0, 100, 0, step=2),
        0x98090C: FakeControl("White Balance, Automatic", 0, 1, 1, kernel.CTRL_TYPE_BOOLEAN),
        kernel.CID_EXPOSURE_AUTO: FakeControl("Auto Exposure", 0, 3, 3, kernel.CTRL_TYPE_MENU, menu=modes),
        kernel.CID_EXPOSURE_ABSOLUTE: FakeControl("Exposure Time, Absolute", 1, 5000, 157),
    }


def ioctl(real, handle, request, *arguments):
    if not (isinstance(handle, int) and (driver := DRIVERS.get(os.path.realpath(f"/proc/self/fd/{handle}")))):
        return real(handle, request, *arguments)
    if driver.error:
        fail(driver.error)
    return getattr(driver, REQUESTS[request])(*arguments)
