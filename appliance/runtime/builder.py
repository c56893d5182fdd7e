"""Compiles an ONNX graph to a TensorRT plan. Tests pass TensorRT-RTX as the `trt` module."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from appliance.errors import BackendError
from appliance.runtime.gpu import checked, logger_of
from appliance.runtime.profiles import Profile

StepDone = Callable[[int, int], None]  # how many of the build's steps are done, and of how many


def build_plan(
    trt: Any, graph: bytes, profile: Profile, timings: bytes, step_done: StepDone
) -> tuple[bytes, bytes]:
    """Returns the plan and the updated timing cache. `timings` may be empty."""
    logger = logger_of(trt)
    builder = trt.Builder(logger)
    # Strong typing is optional in TensorRT 10 and always on in 11. The flag's bit differs between them.
    flags = 1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
    network = checked(trt, builder.create_network(flags), "create a network")
    parser = trt.OnnxParser(network, logger)
    if not parser.parse(graph):
        reasons = "; ".join(parser.get_error(index).desc() for index in range(parser.num_errors))
        raise BackendError(f"TensorRT could not parse the network: {reasons}")

    config = checked(trt, builder.create_builder_config(), "configure the build")
    # The default is all of the device's memory, which on a Jetson is the system's.
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, profile.workspace_mb << 20)
    config.builder_optimization_level = profile.optimization_level
    config.clear_flag(trt.BuilderFlag.TF32)  # so that FP32 means FP32
    monitor = config.progress_monitor = _monitor(trt, step_done)
    cache = config.create_timing_cache(timings)
    if cache is None or not config.set_timing_cache(cache, False):
        # An empty cache is enough, because a cache only saves time.
        cache = checked(trt, config.create_timing_cache(b""), "create a timing cache")
        checked(trt, config.set_timing_cache(cache, False), "use a timing cache")

    with monitor.cancelling():
        plan = builder.build_serialized_network(network, config)
    return bytes(checked(trt, plan, "build the engine")), bytes(cache.serialize() or b"")


def _monitor(trt: Any, step_done: StepDone) -> Any:
    class Monitor(trt.IProgressMonitor):  # type: ignore[misc]
        """Follows the outermost phase."""

        def __init__(self) -> None:
            trt.IProgressMonitor.__init__(self)
            self._interrupted = False
            self._steps: dict[str, int] = {}

        @contextmanager
        def cancelling(self) -> Iterator[None]:
            """Lets Ctrl-C ask the builder to stop, because an exception cannot pass through TensorRT."""

            def interrupt(*_: object) -> None:
                self._interrupted = True

            before = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
            try:
                yield
            finally:
                for number, handler in before.items():
                    signal.signal(number, handler)
            if self._interrupted:
                raise KeyboardInterrupt

        def phase_start(self, phase_name: str, parent_phase: str | None, num_steps: int) -> None:
            if not parent_phase:
                self._steps[phase_name] = num_steps

        def step_complete(self, phase_name: str, step: int) -> bool:
            if phase_name in self._steps:
                step_done(step + 1, self._steps[phase_name])
            return not self._interrupted

        def phase_finish(self, phase_name: str) -> None:
            self._steps.pop(phase_name, None)

    return Monitor()
