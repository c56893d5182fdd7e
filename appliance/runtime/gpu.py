"""TensorRT, pycuda and the device. Neither library is imported until a GPU is asked for."""

import importlib
import sys
import threading
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import structlog

from appliance.errors import BackendError
from appliance.runtime import board

_OLDEST = (10, 3)
_SETUP = "See docs/jetson.md"


class _SharedPush(threading.local):
    users = 0
    undo: ExitStack


_shared = _SharedPush()


@dataclass(frozen=True)
class Gpu:
    trt: Any  # the tensorrt module
    cuda: Any  # the pycuda.driver module
    device: Any
    name: str  # engines are not shared between GPUs whose names differ

    @classmethod
    def find(cls) -> "Gpu":
        trt = _load("tensorrt")
        if tuple(int(part) for part in trt.__version__.split(".")[:2]) < _OLDEST:
            raise BackendError(f"TensorRT {trt.__version__} is too old", "Install JetPack 6.1 or later")
        cuda = _load("pycuda.driver")
        try:
            cuda.init()
            device = cuda.Device(0)
            major, minor = device.compute_capability()
            # A Jetson's power mode may switch some multiprocessors off.
            multiprocessors = device.get_attribute(cuda.device_attribute.MULTIPROCESSOR_COUNT)
            name = (device.name(), board.module(), f"sm{major}{minor}", f"{multiprocessors}mp")
            return cls(trt, cuda, device, " ".join(filter(None, name)))
        except cuda.Error as error:
            raise BackendError(
                f"CUDA finds no GPU ({error})", "Join the `video` and `render` groups"
            ) from error

    @contextmanager
    def current(self) -> Iterator[None]:
        """Makes the primary context, the one that TensorRT uses, current on this thread.

        Every TensorRT object must be gone before the block ends. A context left pushed aborts the process.
        Contexts form a stack, so blocks that overlap share one push, and may end in any order.
        """
        with self.guarded():
            if not _shared.users:
                self._push()
            _shared.users += 1
            try:
                with self.guarded():
                    yield
            finally:
                _shared.users -= 1
                if not _shared.users:
                    _shared.undo.close()

    def _push(self) -> None:
        with ExitStack() as stack:
            context = self.device.retain_primary_context()
            stack.callback(context.detach)
            context.push()
            stack.callback(context.pop)
            _shared.undo = stack.pop_all()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Turns CUDA's errors into ours, without a traceback that would keep GPU objects alive."""
        try:
            yield
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)
            if isinstance(error, self.cuda.Error):
                raise BackendError(f"CUDA failed: {error}") from error
            raise


def _load(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        fix = "Run `sudo apt install nvidia-l4t-dla-compiler`" if "nvdla_compiler" in str(error) else _SETUP
        raise BackendError(f"{module} cannot be imported ({error})", fix) from error


def _log() -> Any:
    """Our logger. In a user's program structlog may be unconfigured, and would then write to stdout."""
    return (
        structlog.get_logger()
        if structlog.is_configured()
        else structlog.wrap_logger(structlog.PrintLogger(sys.stderr))
    )


@cache
def logger_of(trt: Any) -> Any:
    """TensorRT keeps the first logger that it is given for the life of the process, so there is only one."""

    class Logger(trt.ILogger):  # type: ignore[misc]
        def __init__(self) -> None:
            trt.ILogger.__init__(self)
            self.errors: deque[str] = deque(maxlen=3)

        def log(self, severity: Any, msg: str) -> None:
            if severity in (trt.ILogger.Severity.INTERNAL_ERROR, trt.ILogger.Severity.ERROR):
                self.errors.append(msg)
            elif severity == trt.ILogger.Severity.WARNING:  # for example, a plan from another device
                _log().warning("tensorrt", detail=msg)

    return Logger()


def checked(trt: Any, result: Any, action: str) -> Any:
    """Returns `result`, or raises if it is False or None. The cause comes from TensorRT's logger."""
    errors = logger_of(trt).errors
    reasons = "; ".join(errors)
    errors.clear()
    if result is None or result is False:
        raise BackendError(f"TensorRT could not {action}" + (f": {reasons}" if reasons else ""))
    return result
