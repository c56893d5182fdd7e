import gc
import importlib
import os
import sys
from pathlib import Path

import pytest

from appliance.iris.regions import Preprocessing, region_tensors
from tests.support import eye

FAKES = Path(__file__).with_name("fakes")
MODULES = ("tensorrt", "pycuda", "pycuda.driver")


@pytest.fixture
def fake(monkeypatch, tmp_path):
    """Puts the fake GPU before any real one, here and in child processes, and holds the test to its rules."""
    monkeypatch.syspath_prepend(FAKES)
    monkeypatch.setenv("PYTHONPATH", str(FAKES), prepend=os.pathsep)
    monkeypatch.setenv("IRISPAD_ENGINE_DIR", str(tmp_path / "engines"))
    for name in MODULES:
        monkeypatch.delitem(sys.modules, name, raising=False)
    state = importlib.import_module("fake_gpu").state
    state.reset()
    yield state
    gc.collect()
    problems = state.problems()
    state.reset()
    for name in MODULES:
        sys.modules.pop(name, None)
    assert problems == []


@pytest.fixture
def engine(fake, model):
    """An fp16 engine in the cache."""
    from appliance.runtime.engine_cache import CachedEngine
    from appliance.runtime.gpu import Gpu
    from appliance.runtime.precision import with_precision

    place = CachedEngine.of(model.network, Gpu.find(), "fp16")
    place.write(b"plan:" + with_precision(model.network, "fp16", {}))
    fake.reset()
    return place


@pytest.fixture(scope="session")
def tensors():
    return [region_tensors(eye(seed).image, eye(seed).boundaries, Preprocessing()) for seed in range(3)]
