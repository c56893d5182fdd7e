import re
import shutil
import subprocess
from pathlib import Path

import pytest

from appliance.cli.settings import read_settings
from appliance.errors import IrispadError
from appliance.model.folder import STARTER, load_model
from appliance.model.store import Store
from tests.support import ROOT, irispad

UNITS = ("irispad-worker.service", "irispad-engine.service", "irispad-capture@door.service")
needs_systemd = pytest.mark.skipif(
    not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed"
)


def test_installing_again_renews_the_units_and_keeps_the_settings(tmp_path):
    settings, unit = (
        tmp_path / "etc/irispad/cameras/door.toml",
        tmp_path / "etc/systemd/system/irispad.target",
    )
    assert irispad("install", "--root", tmp_path).returncode == 0
    assert read_settings(settings).camera.device == "/dev/video0"
    assert (tmp_path / "usr/local/bin/irispad").is_file()
    for path in (settings, unit):
        path.write_text("# mine")
    assert irispad("install", "--root", tmp_path).returncode == 0
    assert (settings.read_text(), unit.read_text()) == (
        "# mine",
        (ROOT / "systemd/irispad.target").read_text(),
    )


def test_the_worker_is_given_the_network_only_while_its_settings_ask_for_it(tmp_path, cli):
    drop_in = tmp_path / "etc/systemd/system/irispad-worker.service.d/network.conf"
    given = []
    for settings in ('[worker]\nlisten = "0.0.0.0:5577"', "", ""):
        cli("install", "--root", tmp_path)
        given.append(drop_in.exists())
        (tmp_path / "etc/irispad/irispad.toml").write_text(settings)
    assert given == [False, True, False]


def test_an_image_gets_its_model_and_every_printed_path_is_real(tmp_path, model, cli):
    lines = cli("install", "--root", tmp_path, "--model", model.folder).splitlines()
    paths = [Path(line.split()[1]) for line in lines]
    assert len(paths) > 10
    assert all(path.is_relative_to(tmp_path) and path.exists() for path in paths)
    moved = (tmp_path / "var/lib/irispad").rename(tmp_path / "elsewhere")
    assert load_model(Store(moved).active()).id == model.id


def test_a_model_that_would_pass_no_eye_is_refused_before_anything_is_written(tmp_path, cli):
    with pytest.raises(IrispadError, match="not commissioned"):
        cli("install", "--root", tmp_path, "--model", STARTER)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("unit", UNITS[:2])
def test_the_gpu_is_not_used_before_the_power_mode_is_set(unit):
    after = re.findall(r"^After=(.*)", (ROOT / "systemd" / unit).read_text(), re.MULTILINE)
    assert {"nvpmodel.service", "nvpower.service"} <= set(" ".join(after).split())


@pytest.mark.parametrize("path", sorted((ROOT / "systemd").glob("*.toml")), ids=lambda path: path.name)
def test_the_examples_read_with_their_comments_taken_up(path, tmp_path):
    lines = path.read_text().splitlines()
    (tmp_path / "all.toml").write_text(
        "\n".join(
            line[2:] if line.startswith("# [") or (line.startswith("# ") and " = " in line) else line
            for line in lines
        )
    )
    assert read_settings(path).model is read_settings(tmp_path / "all.toml").model is None


@pytest.fixture
def units(tmp_path):
    """`verify` wants the program to exist."""
    for unit in (ROOT / "systemd").glob("irispad*"):
        (tmp_path / unit.name).write_text(unit.read_text().replace("/usr/local/bin/irispad", "/bin/true"))
    (tmp_path / "irispad-capture@piped.service.d").mkdir()
    shutil.copy(ROOT / "systemd/gstreamer.conf", tmp_path / "irispad-capture@piped.service.d")
    shutil.copy(tmp_path / "irispad-worker.service", tmp_path / "listening.service")
    (tmp_path / "listening.service.d").mkdir()
    shutil.copy(ROOT / "systemd/network.conf", tmp_path / "listening.service.d")
    return tmp_path


@needs_systemd
@pytest.mark.parametrize(
    "unit", [*UNITS, "irispad.target", "irispad-capture@piped.service", "listening.service"]
)
def test_systemd_finds_no_fault(units, unit):
    result = subprocess.run(
        ["systemd-analyze", "verify", "--recursive-errors=no", units / unit], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")


@needs_systemd
@pytest.mark.parametrize(("unit", "threshold"), [*zip(UNITS, (25, 25, 15), strict=True)])
def test_systemd_finds_each_service_hardened(units, unit, threshold):
    command = ["systemd-analyze", "security", "--offline=true", f"--threshold={threshold}", units / unit]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-100:]


def test_without_a_gpu_the_engine_unit_has_nothing_to_do(tmp_path):
    (tmp_path / "cpu.toml").write_text('[runtime]\nbackend = "onnxruntime"')
    result = irispad("prepare-engine", "--config", tmp_path / "cpu.toml")
    assert (result.returncode, "No engine is needed" in result.stdout) == (0, True)
