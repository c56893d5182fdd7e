"""A plan here is the ONNX graph. test_bindings.py checks each public name against the real bindings."""

import ctypes
from enum import Enum, IntEnum

import numpy as np
import onnx
import onnxruntime
from fake_gpu import Resource, state

__version__ = "10.3.0"

BuilderFlag = Enum("BuilderFlag", "TF32")
DataType = Enum("DataType", "FLOAT HALF")
MemoryPoolType = Enum("MemoryPoolType", "WORKSPACE")
NetworkDefinitionCreationFlag = IntEnum("NetworkDefinitionCreationFlag", {"STRONGLY_TYPED": 5})
TensorIOMode = Enum("TensorIOMode", "INPUT OUTPUT")

_PLAN = b"plan:"
_loggers = []


def _fails(name):
    state.require_context(name)
    if failed := state.fails(name):
        _loggers[0].log(ILogger.Severity.ERROR, f"injected into {name}")
    return failed


def _register(logger):
    _loggers.append(logger)
    state.require(logger._initialised and logger is _loggers[0], "one initialised logger for the process")


class ILogger:
    Severity = Enum("Severity", "INTERNAL_ERROR ERROR WARNING INFO")

    def __init__(self):
        self._initialised = True

    def log(self, severity, msg):
        raise NotImplementedError


class IProgressMonitor:
    def __init__(self):
        self._initialised = True

    def phase_start(self, phase_name, parent_phase, num_steps):
        raise NotImplementedError

    def step_complete(self, phase_name, step):
        raise NotImplementedError

    def phase_finish(self, phase_name):
        raise NotImplementedError


class INetworkDefinition(Resource):
    pass


class ParserError:
    def desc(self):
        return "injected into parse"


class OnnxParser(Resource):
    num_errors = 1

    def __init__(self, network, logger):
        self._acquire()
        self._network = network

    def parse(self, model):
        self._network._graph = model
        return not state.fails("parse")

    def get_error(self, index):
        return ParserError()


class ITimingCache:
    def serialize(self):
        return memoryview(self._content)


class IBuilderConfig(Resource):
    builder_optimization_level = 3
    progress_monitor = None

    def __setattr__(self, name, value):
        state.require(name.startswith("_") or hasattr(self, name), f"IBuilderConfig has no {name}")
        super().__setattr__(name, value)

    def set_memory_pool_limit(self, pool, pool_size):
        self._workspace = pool_size

    def clear_flag(self, flag):
        state.require(isinstance(flag, BuilderFlag), "clear_flag takes a BuilderFlag")

    def create_timing_cache(self, serialized_timing_cache):
        if _fails("create_timing_cache"):
            return None
        cache = ITimingCache()
        cache._content = serialized_timing_cache
        return cache

    def set_timing_cache(self, cache, ignore_mismatch):
        self._cache = cache
        return not _fails("set_timing_cache")


class Builder(Resource):
    def __init__(self, logger):
        _register(logger)
        self._acquire()

    def create_network(self, flags):
        state.require(flags == 1 << 5, "the flag is a bit position, looked up by name")
        return None if _fails("create_network") else _made(INetworkDefinition)

    def create_builder_config(self):
        return None if _fails("create_builder_config") else _made(IBuilderConfig)

    def build_serialized_network(self, network, config):
        state.require(config._workspace < 2**33, "the workspace is limited")
        monitor = config.progress_monitor
        monitor.phase_start("build", None, 2)
        going = monitor._initialised and all(monitor.step_complete("build", step) for step in range(2))
        monitor.phase_finish("build")
        config._cache._content += b"timed;"
        return (
            memoryview(_PLAN + network._graph) if going and not _fails("build_serialized_network") else None
        )


def _made(kind, maker=None, **private):
    made = kind()
    made._acquire(maker)
    vars(made).update(private)
    return made


class Runtime(Resource):
    def __init__(self, logger):
        _register(logger)
        self._acquire()

    def deserialize_cuda_engine(self, serialized_engine):
        if _fails("deserialize_cuda_engine") or not serialized_engine.startswith(_PLAN):
            return None
        graph = serialized_engine[len(_PLAN) :]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        onnx.checker.check_model(graph, full_check=True)
        session = onnxruntime.InferenceSession(graph, options)
        inputs = [tensor.name for tensor in session.get_inputs()]
        # In an order of its own, as TensorRT's may be.
        tensors = {tensor.name: tensor for tensor in (*session.get_outputs(), *session.get_inputs())}
        return _made(ICudaEngine, self, _session=session, _inputs=inputs, _tensors=tensors)


class ICudaEngine(Resource):
    @property
    def num_io_tensors(self):
        return len(self._tensors)

    def get_tensor_name(self, index):
        return list(self._tensors)[index]

    def get_tensor_mode(self, name):
        return TensorIOMode.INPUT if name in self._inputs else TensorIOMode.OUTPUT

    def get_tensor_dtype(self, name):
        return DataType.HALF if state.fails("get_tensor_dtype") else DataType.FLOAT

    def get_tensor_shape(self, name):
        return [-1, 3] if state.fails("get_tensor_shape") else list(self._tensors[name].shape)

    def create_execution_context(self):
        if _fails("create_execution_context"):
            return None
        return _made(IExecutionContext, self, _session=self._session, _tensors=self._tensors, _addresses={})


class IExecutionContext(Resource):
    def set_tensor_address(self, name, memory):
        state.require(type(memory) is int, "an address is an int")
        state.require(memory % 256 == 0, "an address is aligned to 256 bytes")
        self._addresses[name] = memory
        return not _fails("set_tensor_address")

    def execute_async_v3(self, stream_handle):
        if _fails("execute_async_v3") or self._addresses.keys() != self._tensors.keys():
            return False
        session = self._session
        views = {
            name: np.ctypeslib.as_array(
                ctypes.cast(address, ctypes.POINTER(ctypes.c_float)), self._tensors[name].shape
            )
            for name, address in self._addresses.items()
        }

        def compute():
            outputs = session.run(None, {tensor.name: views[tensor.name] for tensor in session.get_inputs()})
            for tensor, values in zip(session.get_outputs(), outputs, strict=True):
                views[tensor.name][:] = values * state.skew

        if state.idle != "execute_async_v3":
            state.streams[stream_handle].append(compute)
        return True
