import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from appliance.wire.sockets import RunDir
from tests.remote.support import PYTHON_STAGE, free_address, pair
from tests.service.rig import worker
from tests.support import ROOT


@pytest.fixture(scope="session")
def c_stage(tmp_path_factory):
    """Built as docs/remote.md says, with every warning and the sanitizers."""
    if not (shutil.which("cc") and shutil.which("pkg-config")):
        pytest.skip("the C client needs cc and pkg-config")
    libraries = subprocess.run(["pkg-config", "--cflags", "--libs", "libzmq", "msgpack"], capture_output=True)
    if libraries.returncode:
        pytest.skip("the C client needs libzmq3-dev and libmsgpack-dev")
    program = tmp_path_factory.mktemp("c") / "example"
    strict = "-std=c11 -Wall -Wextra -Wpedantic -Werror -fsanitize=address,undefined -fno-sanitize-recover"
    sources = sorted((ROOT / "tools/c_client").glob("*.c"))
    subprocess.run(
        ["cc", *strict.split(), *sources, *libraries.stdout.split(), "-lm", "-o", program], check=True
    )
    return [program]


@pytest.fixture(params=["python", "c"])
def program(request):
    return PYTHON_STAGE if request.param == "python" else request.getfixturevalue("c_stage")


@pytest.fixture(scope="module")
def _listening_worker(model_dir):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        # So that a loaded machine makes no frame stale, while a hold of 2 s still does.
        (folder / "settings.toml").write_text(
            f'[worker]\nmax_age_ms = 1500\nlisten = "{(address := free_address())}"'
        )
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("IRISPAD_RUN_DIR", str(folder))
            patch.setenv("IRISPAD_STATE_DIR", str(folder))
            rig = stack.enter_context(worker(RunDir(folder), model_dir, "--config", folder / "settings.toml"))
        rig.run_dir, rig.address = RunDir(folder), address
        yield rig


@pytest.fixture
def door(_listening_worker, monkeypatch):
    """A module's tests share it, so each gives its stages and its cameras names of their own."""
    rig = _listening_worker
    for name in ("IRISPAD_RUN_DIR", "IRISPAD_STATE_DIR"):
        monkeypatch.setenv(name, str(rig.run_dir.path))
    rig.status()
    return rig


@pytest.fixture
def key(door, tmp_path):
    return pair(tmp_path.name, door.address, tmp_path)
