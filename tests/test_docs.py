import json
import re
import select
import shlex
import subprocess
import sys

import pytest
import typer

from appliance.cli.main import build_app
from appliance.cli.settings import read_settings
from appliance.wire.decision import Reason
from appliance.wire.events import Cause, Outcome
from appliance.wire.messages import Fault
from appliance.wire.prompt import PromptCode
from tests.support import IRISPAD, ROOT, running

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def block(page, after, language="sh"):
    """The first block of code that follows these words."""
    return re.search(rf"{after}.*?```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]


def run_lines(lines, folder):
    for line in lines:
        command = [*IRISPAD, *shlex.split(line)[1:]]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
    return result.stdout


def run_block(page, after, folder):
    return run_lines(block(page, after).splitlines(), folder)


@pytest.mark.slow
def test_the_readme_leads_from_a_video_to_a_matched_eye(tmp_path, run_dir):
    run_block("README.md", "## From a video", tmp_path)
    commission, worker, capture = block("README.md", "Fit a model").splitlines()
    report = run_lines([commission], tmp_path)
    assert "Not fit to use" in report
    assert "would get in" in report

    def in_background(line, stderr=subprocess.PIPE):
        return running(*shlex.split(line.removesuffix("&"))[1:], cwd=tmp_path, stderr=stderr)

    stage = [sys.executable, "-u", "-c", block("README.md", "`python stage.py`:", "python")]
    worker, log = worker.removesuffix(" &").split(" 2> ")
    with (
        (tmp_path / log).open("w") as file,
        in_background(worker, file) as judge,
        in_background(capture) as player,
    ):
        assert any("playing" in line for line in player.stderr)
        with subprocess.Popen(stage, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as matcher:
            try:
                assert select.select([matcher.stdout], [], [], 120)[0], "no eye reached the matcher"
                assert matcher.stdout.readline().startswith("A live eye: (480, 640) Circle(")
            finally:
                matcher.kill()
        judge.terminate()
        judge.wait()
    assert json.loads(run_lines([f"irispad report {log} --json"], tmp_path))["by_outcome"]["accepted"] >= 1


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


@pytest.mark.parametrize(
    ("page", "names"),
    [("troubleshooting", [*Outcome, *Cause, *Fault]), ("decisions", [*Reason]), ("door", [*PromptCode])],
)
def test_every_name_that_a_door_reports_is_explained(page, names):
    text = (ROOT / f"docs/{page}.md").read_text()
    assert [name for name in names if f"`{name}`" not in text] == []


def test_the_readme_links_to_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []
