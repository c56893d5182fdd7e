"""One video device: what it is, what it offers, and its format."""

import errno
import fcntl
import itertools
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from appliance.core.limits import MAX_SIDE
from appliance.errors import IrispadError
from appliance.sources.camera_faults import CameraFaultError
from appliance.sources.v4l2 import kernel
from appliance.sources.v4l2.formats import Layout
from appliance.sources.v4l2.modes import Mode
from appliance.wire.messages import Fault

LIST_THEM = "List the cameras with `irispad cameras`"


class NotACameraError(IrispadError):
    """A video device that gives no pictures, such as a USB camera's metadata node."""


class Device:
    """An open device. Opening it does not disturb another program that streams from it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self.explaining(), ExitStack() as stack:
            self.handle = os.open(path, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY)
            stack.callback(self.close)
            about = self.ask(kernel.QUERYCAP, kernel.Capability())
            abilities = about.device_caps if about else 0
            capturing = abilities & (kernel.CAP_VIDEO_CAPTURE | kernel.CAP_VIDEO_CAPTURE_MPLANE)
            if not (capturing and abilities & kernel.CAP_STREAMING):
                raise NotACameraError(f"{path} is not a camera", LIST_THEM)
            stack.pop_all()
        self.many_planes = not abilities & kernel.CAP_VIDEO_CAPTURE
        self.type = (
            kernel.BUF_TYPE_VIDEO_CAPTURE_MPLANE if self.many_planes else kernel.BUF_TYPE_VIDEO_CAPTURE
        )
        self.driver, self.card = text(about.driver), text(about.card)

    def close(self) -> None:
        os.close(self.handle)

    @property
    def product(self) -> str | None:
        """The name that a model remembers its camera by."""
        name = Path("/sys/class/video4linux", self.path.resolve().name, "name")
        return (name.read_text(errors="replace").strip() if name.exists() else self.card) or None

    def call(self, request: int, argument: Any) -> Any:
        fcntl.ioctl(self.handle, request, argument)
        return argument

    def ask(self, request: int, argument: Any) -> Any:
        """None if the driver has no such call, or no such entry."""
        try:
            return self.call(request, argument)
        except OSError as error:
            if error.errno in (errno.EINVAL, errno.ENOTTY, errno.ENODATA):
                return None
            raise

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._explained(error) from error

    def _explained(self, error: OSError) -> IrispadError:
        if error.errno in (errno.ENOENT, errno.ENODEV, errno.ENXIO):
            return CameraFaultError(
                Fault.UNPLUGGED, f"there is no camera at {self.path}", f"Check its cable. {LIST_THEM}"
            )
        if isinstance(error, PermissionError):
            return IrispadError(f"no permission to use {self.path}", "Join the `video` group")
        if error.errno == errno.EBUSY:
            return IrispadError(f"another program is using {self.path}", f"Find it with `fuser {self.path}`")
        if error.errno == errno.ENOSPC:
            return IrispadError(
                f"the USB bus has no room for {self.path}", "Choose a smaller mode, or use another port"
            )
        return IrispadError(f"the driver of {self.path} failed: {error.strerror}", "See `sudo dmesg`")

    def modes(self, index: int | None = None) -> list[Mode]:
        """The distinct modes. If the driver lists a size at `index`, only the modes with that index."""
        formats = self._entries(kernel.ENUM_FMT, kernel.FormatEntry, type=self.type)
        found = [
            Mode(_name(code), width, height, self._rates(code, width, height), ranged, place)
            for code in (entry.pixelformat for entry in formats)
            for width, height, ranged, place in self._sizes(code)
        ]
        chosen = [mode for mode in found if index is not None and mode.index == index]
        return list(dict.fromkeys(chosen or found))

    def layout(self) -> Layout:
        whole = self.call(kernel.G_FMT, kernel.Format(type=self.type)).fmt
        pix = whole.pix_mp if self.many_planes else whole.pix
        stride = (pix.plane_fmt[0] if self.many_planes else pix).bytesperline
        full_range = pix.quantization == kernel.QUANTIZATION_FULL_RANGE or (
            pix.quantization == kernel.QUANTIZATION_DEFAULT and pix.colorspace == kernel.COLORSPACE_JPEG
        )
        return Layout(_name(pix.pixelformat), pix.width, pix.height, stride, full_range)

    def set_mode(self, mode: Mode) -> None:
        """Asks for a mode. A driver may silently take the nearest one instead, so check `layout`."""
        wanted = kernel.Format(type=self.type)
        pix = wanted.fmt.pix  # both kinds of format start with these
        pix.width, pix.height = mode.width, mode.height
        pix.pixelformat = int.from_bytes(mode.format.ljust(4).encode(), "little")
        self.ask(kernel.S_FMT, wanted)

    def set_rate(self, fps: float) -> float | None:
        """Asks for a rate. Returns the rate that the driver chose, if it reports one."""
        wanted = kernel.Parameters(type=self.type)
        wanted.parm.capture.timeperframe = kernel.Fraction(1000, max(round(1000 * fps), 1))
        return _rate(wanted.parm.capture.timeperframe) if self.ask(kernel.S_PARM, wanted) else None

    def _entries(self, request: int, entry: Any, **fields: int) -> Iterator[Any]:
        answers = (self.ask(request, entry(index=index, **fields)) for index in itertools.count())
        return itertools.takewhile(lambda answer: answer is not None, answers)

    def _sizes(self, code: int) -> list[tuple[int, int, bool, int | None]]:
        entries = list(self._entries(kernel.ENUM_FRAMESIZES, kernel.SizeEntry, pixel_format=code))
        if entries and entries[0].type == kernel.FRMSIZE_TYPE_DISCRETE:
            # In this union, a discrete width and height are stored in the range's first two fields.
            return [
                (entry.stepwise.min_width, entry.stepwise.max_width, False, entry.index) for entry in entries
            ]
        # If the driver lists a range or nothing, only the current size is sure to work.
        present = self.layout()
        sizes = entries[0].stepwise if entries else None
        width, height = (sizes.max_width, sizes.max_height) if sizes else (MAX_SIDE, MAX_SIDE)
        return [(present.width, present.height, False, None), (width, height, True, None)]

    def _rates(self, code: int, width: int, height: int) -> tuple[float, ...]:
        entries = self._entries(
            kernel.ENUM_FRAMEINTERVALS, kernel.IntervalEntry, pixel_format=code, width=width, height=height
        )
        return tuple(sorted(filter(None, {_rate(entry.discrete) for entry in entries}), reverse=True))


def text(name: bytes) -> str:
    return name.decode(errors="replace").strip()


def _name(code: int) -> str:
    """The format's four-character code. The top bit marks its big-endian variant."""
    return text((code & 0x7FFFFFFF).to_bytes(4, "little")) + "-BE" * (code >> 31)


def _rate(interval: Any) -> float | None:
    return round(interval.denominator / interval.numerator, 2) or None if interval.numerator else None
