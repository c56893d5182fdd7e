"""The state behind the fake `tensorrt` and `pycuda.driver`, which stand in for an absent GPU.

They hold only the names that irispad uses, they compute with ONNX Runtime, and they record every breach of
the real libraries' rules. FAKE_GPU_FAIL=name:n makes the nth call of that name fail, in a child process too.
"""

import atexit
import os
import threading
from collections import Counter


class State:
    def __init__(self):
        self.reset()

    def reset(self):
        name, _, nth = os.environ.get("FAKE_GPU_FAIL", "").partition(":")
        self.failing = (name, int(nth or 0))
        self.calls = Counter()
        self.breaches = []
        self.alive = Counter()
        self.pushed = []  # the thread of each push
        self.contexts = []  # and its context
        self.retained = 0
        self.streams = {}  # queued work, by handle
        self.multiprocessors = 8
        self.skew = 1.0  # of every output
        self.idle = None  # the name of a call that reports success and does nothing

    def fails(self, name):
        self.calls[name] += 1
        return self.failing == (name, self.calls[name])

    def require(self, condition, rule):
        if not condition:
            self.breaches.append(rule)

    def require_context(self, what):
        self.require(self.pushed[-1:] == [threading.get_ident()], f"{what} without a current context")

    def problems(self):
        leaks = +self.alive + Counter(pushed=len(self.pushed), retained=self.retained)
        return self.breaches + [f"left behind: {name}" for name in leaks]


state = State()


class Resource:
    """Made and destroyed inside the context, after all that it has made."""

    def _acquire(self, maker=None):
        self._siblings, self._made = maker._made if maker else [], []
        self._siblings.append(id(self))
        state.require_context(f"making a {type(self).__name__}")
        state.alive[type(self).__name__] += 1
        self._held = True

    def __del__(self):
        if self.__dict__.pop("_held", False):
            name = type(self).__name__
            state.require_context(f"destroying a {name}")
            state.require(not self._made, f"{name} destroyed too early")
            self._siblings.remove(id(self))
            state.require(not any(state.streams.values()), f"{name} destroyed with work in flight")
            state.alive[name] -= 1


@atexit.register
def _abort_like_pycuda():
    if state.problems():
        os.write(2, f"fake GPU: {state.problems()}\n".encode())
        os._exit(134)
