"""Which back end runs the network, and why."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from appliance.errors import BackendError
from appliance.runtime.engine_cache import CachedEngine
from appliance.runtime.gpu import Gpu
from appliance.runtime.onnx_runtime import OnnxRunner
from appliance.runtime.runner import Precision, Runner
from appliance.runtime.tensorrt_runner import TensorRtRunner

_SMALL = 700_000  # bytes of network


class RuntimeSettings(Struct, frozen=True, forbid_unknown_fields=True):
    backend: Literal["auto", "tensorrt", "onnxruntime"] = "auto"
    precision: Precision = "fp16"  # TensorRT's
    profile: str = "orin-nano"  # for an engine that has to be built
    threads: Annotated[int, Meta(ge=1, le=64)] = 2  # that one frame may use


AUTO = RuntimeSettings()
CPU = RuntimeSettings("onnxruntime")


def is_small(network: bytes) -> bool:
    """Whether to run it on one thread. On a small network, more threads help only if they busy-wait."""
    return 0 < len(network) <= _SMALL


def open_runner(network: bytes, settings: RuntimeSettings, rebuild: str) -> tuple[Runner, str]:
    """The runner, and the reason for choosing it. Only `auto` ever falls back to the CPU."""
    why = "the settings choose it"
    if settings.backend != "onnxruntime":
        try:
            runner = _open_engine(network, settings.precision, rebuild)
            return runner, why if settings.backend == "tensorrt" else "there is an engine for this GPU"
        except BackendError as error:
            if settings.backend == "tensorrt":
                raise
            why = str(error)
    return OnnxRunner(network, 1 if is_small(network) else settings.threads), why


def _open_engine(network: bytes, precision: Precision, fix: str) -> Runner:
    gpu = Gpu.find()
    try:
        (place := CachedEngine.of(network, gpu, precision)).check_present()
        return TensorRtRunner(gpu, place.read(), f"tensorrt {precision}")
    except BackendError as error:
        raise BackendError(error.cause, fix) from error
