import errno
import io
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest

from appliance.client import Client
from appliance.core.progress import silent
from appliance.deployment.activation import activate
from appliance.errors import IrispadError
from appliance.model.folder import STARTER, load_model, save_model
from appliance.model.store import Store
from appliance.runtime.choice import AUTO
from appliance.wire.decision import Verdict
from tests.service.rig import LIVE, PRINT, camera, worker
from tests.support import frame, irispad, json_lines, running


@pytest.fixture
def variant(model, tmp_path):
    def save(name, margins=model.known_margins, **changes):
        fitted_on = msgspec.structs.replace(model.fitted_on, **{"people": 5 + len(name)} | changes)
        return save_model(replace(model, fitted_on=fitted_on, known_margins=margins), tmp_path / name)

    return save


@pytest.mark.slow
def test_a_model_is_swapped_in_and_out_and_outlives_its_folder_and_the_worker(run_dir, model, variant, state):
    second = variant("second")
    with worker(run_dir, None) as rig:
        assert not rig.status().commissioned
        assert "no previous model" in irispad("activate", "--previous").stderr
        for arguments, expected in (
            ([model.folder], model),
            ([second.folder], second),
            (["--previous"], model),
        ):
            assert json_lines(irispad("activate", *arguments, "--json")) == [
                {"model": expected.id, "running": True, "pinned_to": None}
            ]
            assert rig.status().model == expected.id
        shutil.rmtree(second.folder)
        assert activate(None, AUTO, silent).model == second.id
    with worker(run_dir, None) as rig:
        assert rig.decide(frame(LIVE)).model == second.id


def test_without_a_worker_the_link_moves(run_dir, model, state):
    assert not activate(model.folder, AUTO, silent).running
    assert load_model(state / "current").id == model.id


def test_a_model_that_is_not_fit_to_use_needs_force(cli, run_dir, variant, state, tmp_path):
    flawed, thin = variant("flawed", flaws=("real attacks passed",)), variant("thin", thin=True)
    with pytest.raises(IrispadError, match=r"not fit to use: real attacks passed.*force=True"):
        cli("activate", flawed.folder)
    with pytest.raises(IrispadError, match="not fit to use"):
        cli("install", "--root", tmp_path / "image", "--model", flawed.folder)
    assert list(state.iterdir()) == []
    cli("activate", flawed.folder, "--force")
    (line,) = [each for each in cli("doctor", "--json", status=1) if each["check"] == "model"]
    assert (line["ok"], "not fit to use: real attacks passed" in line["finding"]) == (False, True)
    cli("activate", thin.folder)
    with pytest.raises(IrispadError, match="not fit to use"):
        cli("activate", "--previous")
    assert load_model(state / "current").id == thin.id


def test_old_models_are_deleted_and_the_active_one_stays(cli, run_dir, variant, state):
    first, second, third = (variant(name) for name in ("a", "bb", "ccc"))
    for each in (first, second):
        cli("activate", each.folder)
    (done,) = cli("activate", third.folder, "--delete-old", "--json")
    assert (done["model"], done["deleted"]) == (third.id, sorted([first.id, second.id]))
    assert [each.name for each in (state / "models").iterdir()] == [load_model(state / "current").id]
    assert cli("activate", "--delete-old") == "Deleted the old models: none.\n"
    with pytest.raises(IrispadError, match="no previous model"):
        cli("activate", "--previous")


@pytest.mark.slow
def test_an_old_model_that_the_worker_would_start_with_is_not_kept_in_silence(cli, run_dir, variant, state):
    old, new = variant("a"), variant("bb")
    cli("activate", old.folder)
    refusal = f"old model {old.id} was not deleted.*Restart the worker"
    with worker(run_dir, state / "models" / old.id), pytest.raises(IrispadError, match=refusal):
        cli("activate", new.folder, "--delete-old")
    assert cli("activate", "--delete-old") == f"Deleted the old models: {old.id}.\n"


def test_the_old_model_stays_if_the_new_one_is_unfit(rig, model, variant, state):
    unfit = {
        "known-answer": variant("wrong", [margin + 1 for margin in model.known_margins]).folder,
        "fitted on 320x240, and left gives 640x480": variant("small", frame_sizes=((320, 240),)).folder,
        "from Theirs, and left gives 640x480 from Ours": variant("other", cameras=("Theirs",)).folder,
        "not commissioned": STARTER,
        "does not exist": state / "gone",
    }
    for sequence, (cause, folder) in enumerate(unfit.items()):
        rig.decide(frame(LIVE, 2 * sequence, camera="Ours"))
        with pytest.raises(IrispadError, match=cause):
            activate(folder, AUTO, silent)
        with Client() as client, pytest.raises(IrispadError, match=f"keeps its model.*{cause}"):
            client.reload(folder)
        decision = rig.decide(frame(LIVE, 2 * sequence + 1, camera="Ours"))
        assert (decision.model, decision.verdict) == (model.id, Verdict.BONA_FIDE)
    assert list(state.iterdir()) == [state / "doors"]


def test_a_reload_clears_trust_and_keeps_suspicion(rig, model):
    for sequence in range(8):
        trusted = rig.decide(frame(LIVE, sequence))
        rig.decide(frame(PRINT, sequence, source="right"))
    assert (trusted.accepted, model.id in irispad("reload").stdout) == (True, True)
    assert not rig.decide(frame(LIVE, 8)).accepted
    assert rig.decide(frame(LIVE, 8, source="right")).presentation.verdict is Verdict.ATTACK


@pytest.mark.slow
def test_a_worker_that_names_its_model_is_swapped_with_a_warning(rig, model, variant):
    assert f"restart will bring back {model.folder}" in irispad("activate", variant("new").folder).stderr
    assert "a restart would load" in irispad("doctor").stdout
    assert activate(None, AUTO, silent).model == model.id


@pytest.mark.slow
def test_commissioning_from_the_stream_names_the_camera_and_stores_no_picture(run_dir, tmp_path):
    arguments = ("commission", "stream", "--seconds", 0.3, "--allow-thin", "--out", tmp_path / "model")
    with (
        worker(run_dir, None),
        camera(run_dir, camera="Ours"),
        camera(run_dir, PRINT, source="replay", camera="Theirs", live=False),
        running(
            *arguments, stdin=subprocess.PIPE, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL
        ) as process,
    ):
        errors = process.communicate("\n", timeout=120)[1]
    assert (process.returncode, "Person 1 of 1: press Enter" in errors) == (0, True)
    assert load_model(tmp_path / "model").fitted_on.cameras == ("Ours",)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.slow
def test_a_worker_that_does_not_answer_is_not_taken_for_none(rig, variant, state):
    rig.process.send_signal(signal.SIGSTOP)
    with pytest.raises(IrispadError, match="does not answer"):
        activate(variant("small", frame_sizes=((320, 240),)).folder, AUTO, silent)
    assert list(state.iterdir()) == [state / "doors"]


def test_ctrl_c_cannot_part_the_worker_from_the_link(rig, variant, state, monkeypatch):
    new, reload = variant("new"), Client.reload
    monkeypatch.setattr(Client, "reload", lambda *given: (reload(*given), signal.raise_signal(signal.SIGINT)))
    activate(new.folder, AUTO, silent)
    assert load_model(state / "current").id == rig.status().model == new.id


@pytest.mark.parametrize("step", ["symlink_to", "replace"])
def test_a_state_folder_that_cannot_be_written_leaves_the_worker_as_it_was(
    rig, model, variant, state, monkeypatch, step
):
    new, real = variant("new"), getattr(Path, step)

    def read_only(path, *arguments):  # root may write anywhere, and a test may not mount
        if path.parent == state:
            raise OSError(errno.EROFS, os.strerror(errno.EROFS))
        return real(path, *arguments)

    monkeypatch.setattr(Path, step, read_only)
    with pytest.raises(IrispadError, match=f"cannot write {state}: Read-only"):
        activate(new.folder, AUTO, silent)
    with Client() as client:
        assert (client.status().model, sorted(state.iterdir())) == (
            model.id,
            [state / "doors", state / "models"],
        )


KILLED_AT_A_RENAME = """
import os, sys
from pathlib import Path
from appliance.model.folder import load_model
from appliance.model.store import Store

sys.addaudithook(lambda event, paths: event == "os.rename" and paths[1].endswith(sys.argv[1]) and os._exit(9))
store = Store.find()
with store.locked(), store.moving(store.add(load_model(Path(sys.argv[2]))), store.linked("current")):
    pass
"""


@pytest.mark.parametrize("moment", ["copy", "current", "previous"])
def test_a_kill_moves_both_links_or_neither_and_leaves_nothing_behind(run_dir, variant, state, moment):
    first, second, third = (variant(name) for name in ("a", "bb", "ccc"))
    for each in (first, second):
        activate(each.folder, AUTO, silent)
    command = [
        sys.executable,
        "-c",
        KILLED_AT_A_RENAME,
        third.id if moment == "copy" else moment,
        third.folder,
    ]
    assert subprocess.run(command).returncode == 9
    active, before = (third, second) if moment == "previous" else (second, first)
    assert load_model(Store.find().active()).id == active.id
    assert activate(None, AUTO, silent).model == before.id
    assert (load_model(state / "previous").id, list(state.rglob(".*"))) == (active.id, [])


@pytest.mark.slow
def test_going_back_from_a_worker_that_is_ahead_of_the_link_is_one_step(run_dir, variant):
    first, second, third = (variant(name) for name in ("a", "bb", "ccc"))
    for each in (first, second):
        activate(each.folder, AUTO, silent)
    with worker(run_dir, None), Client() as client:
        client.reload(Store.find().add(third))
        assert activate(None, AUTO, silent).model == client.status().model == second.id


def test_several_people_need_someone_to_say_when(cli, rig, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    with pytest.raises(IrispadError, match="no keyboard"):
        cli("commission", "stream", "--people", 5, "--out", tmp_path / "model")


@pytest.mark.slow
def test_a_worker_that_is_given_an_unfit_model_says_so(run_dir, variant):
    with worker(run_dir, variant("flawed", flaws=("real attacks passed",)).folder) as rig:
        assert "It is not fit to use: real attacks passed." in irispad("reload").stderr
        warnings = [line for line in rig.log() if line["event"] == "the model is not fit to use"]
    assert [line["flaws"] for line in warnings] == [["real attacks passed"]] * 2
