import re
import shlex
import subprocess

import pytest
import typer

from appliance.cli.main import build_app
from appliance.cli.settings import read_settings
from tests.support import IRISPAD, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_block(page, after, folder):
    block = re.search(rf"{after}\s+```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]
    for line in block.splitlines():
        command = line.replace("irispad", shlex.join(IRISPAD), 1)
        result = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
        assert result.returncode == ("attack/" in line), result.stderr
    return result.stdout


@pytest.mark.slow
def test_the_readmes_commands_that_need_no_camera_work(tmp_path):
    assert "bona_fide" in run_block("README.md", "Without a camera:", tmp_path)
    assert list((tmp_path / "overlays").iterdir())


@pytest.mark.slow
def test_the_training_pages_commands_work(tmp_path):
    assert "AUROC" in run_block("docs/training.md", "on simulated data:", tmp_path)
    assert "Wrote the features" in run_block("docs/training.md", "## Raw features", tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_flags_settings_and_links_exist(page, tmp_path):
    text, commands = page.read_text(), typer.main.get_command(build_app()).commands
    code = "\n".join(re.split("`+", text.replace("\\\n", ""))[1::2])
    for name, rest in re.findall(
        r"^(?:sudo )?(?:\S*bin/)?irispad ([a-z][a-z-]*)([^\n#|]*)", code, re.MULTILINE
    ):
        assert name in commands
        known = {flag for parameter in commands[name].params for flag in parameter.opts}
        assert set(re.findall(r"--[a-z-]+", rest)) <= known | {"--help"}, name
    for settings in re.findall(r"```toml\n(.*?)```", text, re.DOTALL):
        (tmp_path / "settings.toml").write_text(settings)
        assert read_settings(tmp_path / "settings.toml") != read_settings(None)
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_the_map_of_the_papers_names_files_that_exist():
    for path in re.findall(r"`(\w+/[\w/]+\.py)`", (ROOT / "docs/papers.md").read_text()):
        assert (ROOT / ("tests" if "test_" in path else "appliance") / path).exists()
