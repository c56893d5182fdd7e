import shlex
import sys

import pytest

from appliance.errors import IrispadError, needs_extra
from tests.support import ROOT

PIP = [sys.executable, "-m", "pip", "install"]


@pytest.mark.parametrize(
    ("installer", "command"),
    [
        ("pip", [*PIP, "irispad[report]"]),
        ("uv", ["uv", "pip", "install", "--python", sys.executable, "irispad[report]"]),
        (None, [*PIP, "--editable", f"{ROOT}[report]"]),
    ],
)
def test_the_advice_for_a_missing_extra_fits_the_install(tmp_path, monkeypatch, installer, command):
    if installer:
        (record := tmp_path / "irispad-1.dist-info").mkdir()
        (record / "METADATA").write_text("Name: irispad\n")
        (record / "INSTALLER").write_text(installer + "\n")
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    with pytest.raises(IrispadError, match="needs the package absent") as caught, needs_extra("report"):
        raise ModuleNotFoundError(name="absent")
    assert shlex.split(caught.value.fix.split("`")[1]) == command
