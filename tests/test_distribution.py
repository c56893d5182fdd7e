"""Installs into a new environment, as a user would, and runs far from the checkout."""

import subprocess
import sys
from urllib.request import urlopen

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    return folder


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_irispad_has_all_its_parts(environment, samples, tmp_path, origin):
    def run(program, *arguments):
        command = [environment / "venv/bin" / program, *arguments]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    run("pip", "uninstall", "--yes", "irispad")
    if origin == "wheel":
        run("pip", "wheel", "--no-deps", ROOT)
        run("pip", "install", f"{next(tmp_path.glob('*.whl'))}[console,report]")
    else:
        # pip 23 takes no extras with a URL that has no host.
        url = ROOT.as_uri().replace("file://", "git+file://localhost")
        run("pip", "install", f"irispad[console,report] @ {url}")

    assert "ACCEPTED" in run("irispad", "demo", "--seconds", "2")
    assert "284 frames decided" in run("irispad", "run", samples / "clips/three_blinks.mp4")
    assert "irispad-worker.service" in run("irispad", "install", "--root", "image")
    run(
        "irispad",
        "evaluate",
        "--scores",
        samples / "scores/livdet2025_task3_dnetpad.csv",
        "--report",
        "report.html",
    )
    assert "orin-nano" in run(
        "python", "-c", "from appliance.runtime.profiles import *; print(shipped_profiles())"
    )
    command = [environment / "venv/bin/irispad", "demo", "--console", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as console:
        try:
            with urlopen(console.stdout.readline().strip() + "main.js") as response:
                assert b"fetch(" in response.read()
        finally:
            console.terminate()
