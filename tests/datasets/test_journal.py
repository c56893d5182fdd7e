import os
import signal
import subprocess
import time

import pytest

from appliance.datasets.journal import own_journal
from appliance.datasets.lists import Entry
from appliance.evaluation.scoring import _Work
from tests.support import running


@pytest.fixture
def entries(tmp_path):
    for number in range(6):
        (tmp_path / str(number)).write_text(str(number))
    return [Entry(tmp_path / str(number)) for number in range(6)]


def run(entries, dies_at=None, causes="a model"):
    """The results, the files that were read for them, and the progress."""
    read, shown = [], []

    def work(entry):
        if entry.path.name == dies_at:
            raise KeyboardInterrupt
        read.append(entry.path.name)
        return int(entry.path.read_text())

    with own_journal("a run") as journal:
        how = {"kind": int, "causes": causes, "step": "Reading", "progress": lambda *said: shown.append(said)}
        return list(journal.each_file(work, entries, **how)), read, shown


def test_only_what_is_undone_changed_or_cut_is_done_again(entries, state):
    with pytest.raises(KeyboardInterrupt):
        run(entries, dies_at="4")
    (journal,) = state.rglob("*.jsonl")
    journal.write_bytes(journal.read_bytes()[:-3])
    entries[1].path.write_text("11")
    results, read, shown = run(entries)
    assert (results, read) == ([0, 11, 2, 3, 4, 5], [*"1345"])
    assert shown == [("Reading, resuming after 2 files", done, 6) for done in range(2, 7)]
    assert not journal.exists()


def test_another_models_results_are_not_taken(entries):
    with pytest.raises(KeyboardInterrupt):
        run(entries, dies_at="4")
    assert run(entries, causes="another")[1] == [*"012345"]


def test_a_run_works_where_no_journal_can_be_kept(entries, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(entries[0].path))
    assert run(entries)[0] == [*range(6)]


def test_a_comparison_that_stops_in_its_second_model_keeps_the_firsts_scores(
    cli, dataset, model, monkeypatch
):
    from appliance.model.folder import STARTER

    calls, score = [], _Work.__call__

    def counted(self, entry):
        calls.append(entry)
        if len(calls) == 18:
            raise InterruptedError
        return score(self, entry)

    monkeypatch.setattr(_Work, "__call__", counted)
    command = ("evaluate", dataset, "--model", model.folder, "--model", STARTER, "--json")
    with pytest.raises(InterruptedError):
        cli(*command)
    resumed = cli(*command)
    assert (len(calls), resumed) == (2 * 12 + 1, cli(*command))


@pytest.mark.slow
@pytest.mark.parametrize("command", ["evaluate --json --split train", "features --out OUT"])
def test_a_killed_command_goes_on_to_the_same_result(
    cli, dataset, model_dir, state, tmp_path, monkeypatch, command
):
    def arguments(name):
        return [*command.replace("OUT", str(tmp_path / name)).split(), dataset, "--model", model_dir]

    def lines():
        return sum(
            path.read_bytes().count(b"]\n") for top in (state, tmp_path) for path in top.rglob("*.jsonl")
        )

    with running(*arguments("a"), stderr=subprocess.DEVNULL) as process:
        while lines() < 5:
            assert process.poll() is None
            time.sleep(0.005)
        os.kill(process.pid, signal.SIGKILL)
    done, read, contents = lines(), [], Entry.contents
    monkeypatch.setattr(Entry, "contents", lambda entry: read.append(entry) or contents(entry))
    resumed, read_again = cli(*arguments("a")), len(read)
    whole = cli(*arguments("b"))
    assert (read_again, lines()) == (len(read) - read_again - done, 0)
    assert str(resumed).replace("/a\n", "/b\n") == str(whole)
    assert [path.read_bytes() for path in sorted(tmp_path.glob("a/*"))] == [
        path.read_bytes() for path in sorted(tmp_path.glob("b/*"))
    ]
