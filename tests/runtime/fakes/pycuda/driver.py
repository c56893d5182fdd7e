import threading
from functools import partial

import numpy as np
from fake_gpu import Resource, state


class Error(Exception):
    pass


def _call(name):
    if state.fails(name):
        raise Error(f"{name} failed")


def init(flags=0):
    _call("init")


class device_attribute:
    MULTIPROCESSOR_COUNT = 16


class Device:
    def __init__(self, number):
        _call("Device")

    def name(self):
        _call("name")
        return "Fake Orin"

    def compute_capability(self):
        _call("compute_capability")
        return 8, 7

    def get_attribute(self, attr):
        _call("get_attribute")
        return {device_attribute.MULTIPROCESSOR_COUNT: state.multiprocessors}[attr]

    def retain_primary_context(self):
        _call("retain_primary_context")
        state.retained += 1
        return Context()


class Context:
    def push(self):
        _call("push")
        state.pushed.append(threading.get_ident())
        state.contexts.append(self)

    def pop(self):
        state.require_context("pop")
        state.require(len(state.pushed) > 1 or not +state.alive, f"popped with {+state.alive} alive")
        state.require(state.contexts.pop() is self, "popped another context, which was on top")
        state.pushed.pop()

    def detach(self):
        state.require(len(state.pushed) < state.retained, "detached while pushed")
        state.retained -= 1


class Stream(Resource):
    def __init__(self, flags=0):
        _call("Stream")
        self._acquire()
        self.handle = id(self)
        state.streams[self.handle] = []

    def synchronize(self):
        """Queued work happens here, and no sooner."""
        state.require_context("synchronize")
        work, state.streams[self.handle] = state.streams[self.handle], []
        _call("synchronize")
        for action in work:
            action()


class DeviceAllocation(Resource):
    def __init__(self, size):
        self._acquire()
        block = np.zeros(size + 256, np.uint8)
        self._bytes = block[-block.ctypes.data % 256 :][:size]  # aligned as CUDA's are

    def __int__(self):
        return self._bytes.ctypes.data

    def free(self):
        self.__del__()


class PagelockedHostAllocation(Resource, bytearray):
    pass


def mem_alloc(size):
    state.require(type(size) is int, "mem_alloc takes an int")
    _call("mem_alloc")
    return DeviceAllocation(size)


def pagelocked_empty(shape, dtype):
    state.require(type(shape) is tuple, "pagelocked_empty takes a tuple")
    _call("pagelocked_empty")
    memory = PagelockedHostAllocation(int(np.prod(shape)) * np.dtype(dtype).itemsize)
    memory._acquire()
    return np.ndarray(shape, dtype, memory)


def _queue_copy(name, host, device, stream, copy):
    state.require_context(name)
    owner = host.base.base if isinstance(host.base, np.ndarray) else host.base
    state.require(isinstance(owner, PagelockedHostAllocation), f"{name} with memory that is not pinned")
    state.require(host.flags.c_contiguous and host.nbytes <= device._bytes.size, f"{name} of the wrong size")
    _call(name)
    if state.idle != name:  # pycuda takes the length from the host's side
        queued = partial(copy, host.reshape(-1).view(np.uint8), device._bytes[: host.nbytes])
        state.streams[stream.handle].append(queued)


def memcpy_htod_async(dest, src, stream):
    _queue_copy("memcpy_htod_async", src, dest, stream, lambda host, device: np.copyto(device, host))


def memcpy_dtoh_async(dest, src, stream):
    _queue_copy("memcpy_dtoh_async", dest, src, stream, np.copyto)
