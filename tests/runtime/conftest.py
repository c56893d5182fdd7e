import gc
import importlib
import os
import sys
from pathlib import Path

import pytest

from appliance.iris.regions import COMPACT, region_tensors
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
    """Puts an fp16 engine for each network in the cache, and gives that of the model's own."""
    from appliance.runtime.engine_cache import CachedEngine
    from appliance.runtime.gpu import Gpu
    from appliance.runtime.network import Network
    from appliance.runtime.precision import with_precision

    for network in model.networks.values():
        place = CachedEngine.of(network, Gpu.find(), "fp16")
        place.path.parent.mkdir(exist_ok=True)
        place.write(
            [b"plan:" + with_precision(part, "fp16").serialise() for part in Network.read(network).parts()],
            place.path,
        )
    place = CachedEngine.of(model.network, Gpu.find(), "fp16")
    fake.reset()
    return place


@pytest.fixture
def in_parts(monkeypatch):
    """Any network counts as too large to build whole. Ask for it before `engine`."""
    monkeypatch.setattr("appliance.runtime.network.WHOLE_UP_TO", 0)


@pytest.fixture
def orin(monkeypatch, tmp_path):
    """An Orin Nano in its 7 W mode, as Linux shows it."""
    files = {
        "sys/firmware/devicetree/base/model": "NVIDIA Jetson Orin Nano Developer Kit\0",
        "sys/firmware/devicetree/base/compatible": "nvidia,p3768-0000+p3767-0005\0nvidia,p3767-0005\0",
        "sys/devices/system/cpu/online": "0-3\n",
        "sys/devices/system/cpu/present": "0-5\n",
        "etc/nv_tegra_release": "# R36 (release), REVISION: 4.3, GCID: 38968081, BOARD: generic\n",
        "etc/nvpmodel.conf": "# < POWER_MODEL ID=1 NAME=name >\n< POWER_MODEL ID=1 NAME=7W >\n",
        "var/lib/nvpmodel/status": "pmode:0001",
    }
    for name, content in files.items():
        (path := tmp_path / "orin" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    monkeypatch.setattr("appliance.runtime.board.ROOT", tmp_path / "orin")
    return tmp_path / "orin"


@pytest.fixture(scope="session")
def tensors():
    return [region_tensors(eye(seed).image, eye(seed).boundaries, COMPACT) for seed in range(3)]
