"""The GPU back end."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from typing import Any

from appliance.core.arrays import Array
from appliance.errors import BackendError
from appliance.runtime.arena import Arena, Shapes
from appliance.runtime.gpu import Gpu, checked, logger_of
from appliance.runtime.runner import check_finite


class TensorRtRunner:
    """A run is one upload, one enqueue for each plan, and one download. Most networks have one plan."""

    on_gpu = True

    def __init__(self, gpu: Gpu, plans: Iterable[bytes], name: str) -> None:
        self.name = name
        self._gpu = gpu
        self._failed = False
        self._arena = Arena(gpu.cuda)
        self._runtime: Any = None
        self._engines: list[Any] = []
        self._contexts: list[Any] = []
        self._stream: Any = None
        with ExitStack() as stack:
            stack.enter_context(gpu.current())
            stack.callback(self._release)
            with gpu.guarded():
                self._load(plans)
            self._stack = stack.pop_all()

    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        if self._failed:
            raise BackendError("the GPU failed on an earlier frame")
        if {name: tensor.shape for name, tensor in inputs.items()} != self._takes:  # copyto would broadcast
            raise ValueError(f"the engine takes {self._takes}")
        self._failed = True  # cleared when this run succeeds
        with self._gpu.guarded():
            outputs = self._execute(inputs)
        check_finite(outputs, "the engine's output", BackendError)
        self._failed = False
        return outputs

    def close(self) -> None:
        self._stack.close()

    def _load(self, plans: Iterable[bytes]) -> None:
        trt = self._gpu.trt
        self._stream = self._gpu.cuda.Stream()
        self._runtime = trt.Runtime(logger_of(trt))
        for plan in plans:
            self._engines.append(checked(trt, self._runtime.deserialize_cuda_engine(plan), "load the engine"))
        self._takes = self._shapes(trt.TensorIOMode.INPUT)
        self._arena.allocate(self._takes, self._shapes(trt.TensorIOMode.OUTPUT))
        for engine in self._engines:
            self._contexts.append(
                checked(trt, engine.create_execution_context(), "create an execution context")
            )
            for name in _tensors_of(engine):
                address = self._arena.address(name)
                checked(trt, self._contexts[-1].set_tensor_address(name, address), f"bind {name}")

    def _shapes(self, mode: Any) -> Shapes:
        """The shapes of all inputs, or of all outputs. Plans may share an input."""
        shapes = {}
        for engine in self._engines:
            for name in _tensors_of(engine):
                if engine.get_tensor_mode(name) == mode:
                    shape = shapes[name] = tuple(engine.get_tensor_shape(name))
                    if engine.get_tensor_dtype(name) != self._gpu.trt.DataType.FLOAT or min(shape) < 1:
                        raise BackendError(f"the engine's {name} is not float32 of a fixed shape")
        return shapes

    def _execute(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        try:
            self._arena.upload(inputs, self._stream)
            for context in self._contexts:
                checked(self._gpu.trt, context.execute_async_v3(self._stream.handle), "run the engine")
            return self._arena.download(self._stream)
        except Exception:
            self._finish_work()  # another runner may be closed before this one
            raise

    def _finish_work(self) -> None:
        if self._stream is not None:
            with suppress(self._gpu.cuda.Error):  # cleanup must go on after a GPU failure
                self._stream.synchronize()

    def _release(self) -> None:
        """Frees the TensorRT objects by dropping their references.

        Each must go before the one that it uses.
        """
        self._failed = True
        self._finish_work()
        self._contexts.clear()
        self._engines.clear()
        self._runtime = None
        self._arena.free()
        self._stream = None


def _tensors_of(engine: Any) -> list[str]:
    return [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
