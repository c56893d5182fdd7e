"""The real thing, wherever it exists: `pytest -m gpu`."""

import subprocess
import sys

import pytest

from tests.service.rig import LIVE, PRINT
from tests.support import eye, irispad, json_lines, write_image

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def gpu():
    probe = "from appliance.runtime.gpu import Gpu; Gpu.find()"
    result = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True)
    if result.returncode:
        pytest.skip(result.stderr.splitlines()[-1].split(": ", 1)[-1])


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_an_engine_builds_proves_itself_and_judges(gpu, model_dir, tmp_path, monkeypatch, precision):
    monkeypatch.setenv("IRISPAD_ENGINE_DIR", str(tmp_path / "engines"))
    for seed in range(20):
        write_image(tmp_path / "frames" / f"{seed}.png", eye(seed).image)
    built = irispad(
        "build-engine",
        model_dir,
        "--precision",
        precision,
        "--calibration",
        tmp_path / "frames",
        timeout=1800,
    )
    if precision == "int8" and "not installed" in built.stderr:
        pytest.xfail("INT8 drifts too far on this device, and was refused as it should be")
    assert built.returncode == 0, built.stderr

    (tmp_path / "gpu.toml").write_text(f'[runtime]\nbackend = "tensorrt"\nprecision = "{precision}"')
    stills = write_image(tmp_path / "live.png", LIVE), write_image(tmp_path / "print.png", PRINT)
    result = irispad("check", *stills, "--model", model_dir, "--config", tmp_path / "gpu.toml", "--json")
    assert [decision["verdict"] for decision in json_lines(result)] == ["bona_fide", "attack"]
    assert result.returncode == 1  # and not 134, which a context left pushed gives
