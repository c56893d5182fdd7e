"""An attack is shown, something befalls the worker, and then frames come that would pass."""

import itertools
import shutil
import signal
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from appliance.client import Client
from appliance.errors import WorkerUnavailableError
from appliance.service.state_store import StateStore, places_for
from appliance.wire.decision import Verdict
from tests.decision.scripts import ATTACK, GONE, VISIT, got_in
from tests.service.rig import LIVE, PATIENCE, PRINT, worker
from tests.support import frame, fresh
from tools.scripted_door import ScriptedDoor


@pytest.fixture
def paths(run_dir):
    return places_for(run_dir)


@pytest.fixture
def started(monkeypatch):
    """Each worker's host has just booted."""

    def start(paths):
        door = ScriptedDoor()
        monkeypatch.setattr("appliance.service.state_store.time", SimpleNamespace(monotonic=lambda: door.now))
        return door, StateStore(door.door, paths)

    return start


def fill(path):
    path.with_suffix(".new").symlink_to("/dev/full")


def delete(path):
    shutil.rmtree(path.parent)


def damage(path):
    path.write_text('{"number": 9')


@pytest.mark.parametrize("requested", [False, True])
@pytest.mark.parametrize(
    "faults",
    [
        (None, None),
        (fill, None),
        (None, fill),
        (fill, fill),
        (delete, None),
        (None, delete),
        (fill, delete),
        (damage, damage),
    ],
)
def test_an_attack_outlives_a_restart_whatever_befalls_the_folders(started, paths, faults, requested):
    door, store = started(paths)
    for path in itertools.compress(paths, [fault is fill for fault in faults]):
        fill(path)
    door.show("aaaa", requested=requested)
    store.save()
    assert (store.trouble is not None, got_in(door.show("b" * 15, requested=requested))) == (
        fill in faults,
        False,
    )
    for fault, path in zip(faults, paths, strict=True):
        path.with_suffix(".new").unlink(missing_ok=True)
        if fault in (delete, damage):
            fault(path)
    started(paths)  # one that never sees a frame
    door, _ = started(paths)
    assert not got_in(door.show("b" * 15, requested=requested))
    assert got_in(door.show(GONE + VISIT, requested=requested))


def test_an_attack_that_has_left_does_not_come_back(started, paths):
    door, store = started(paths)
    for script in ("aaaa", GONE):
        door.show(script)
        store.save()
    assert got_in(started(paths)[0].show(VISIT))


def test_tries_and_locks_outlive_a_restart(started, paths):
    for script, locked_for in ((ATTACK * 4, None), (ATTACK, 27.8), ("." * 310 + ATTACK * 5, 57.8)):
        door, store = started(paths)
        assert door.show(script)[-1].locked_for == locked_for
        store.save()


def test_a_lock_that_has_ended_does_not_come_back_after_a_reboot(started, paths):
    door, store = started(paths)
    for script in (ATTACK * 5, "." * 300):
        door.show(script)
        store.save()
    assert got_in(started(paths)[0].show(VISIT))


def test_the_attacks_and_locks_that_release_0_3_saved_still_hold(started, paths):
    started(paths)
    for path in paths:
        shutil.copy(Path(__file__).parent / "stored/memory-0.3.json", path)
    door, _ = started(paths)
    assert [(each.group, each.count) for each in door.door.locks(door.now)] == [("locked", 1)]
    assert [got_in(door.show("b" * 12, source)) for source in ("locked", "attacked", "new")] == [
        False,
        False,
        True,
    ]
    assert door.show(ATTACK, "tried")[-1].locked_for


def test_the_attack_that_caused_a_lock_is_logged_though_the_worker_is_killed(run_dir, model_dir, tmp_path):
    (settings := tmp_path / "settings.toml").write_text(
        "[lockout]\nattacks = 1\n[worker]\nmax_age_ms = 10000"
    )
    with worker(run_dir, model_dir, "--config", settings) as rig:
        assert [rig.decide(frame(PRINT, sequence)) for sequence in range(3)][-1].locked_for
    with worker(run_dir, model_dir, "--config", settings) as rig:
        lines = [line for line in rig.log() if line["event"] == "presentation"]
    assert [(line["source"], line["outcome"], line["frames"]) for line in lines] == [("left", "attack", 3)]


def passing_frames(client, start):
    """Asks until twelve were judged. The worker may be away."""
    decisions = []
    for number in range(start, start + 2 * PATIENCE + 100):
        with suppress(WorkerUnavailableError):
            decisions.append(client.check(fresh(LIVE, number), source="left", timeout=0.5))
        if len(judged := [each for each in decisions if each.verdict is Verdict.BONA_FIDE]) == 12:
            return {each.presentation.verdict for each in judged}
    raise AssertionError("the worker judged too few")


@pytest.mark.slow
def test_the_workers_silence_is_no_empty_view_to_one_who_asks(run_dir, model_dir):
    with Client() as client:
        with worker(run_dir, model_dir) as rig:
            for number in range(4):
                client.check(fresh(PRINT, number), source="left", timeout=PATIENCE)
            rig.process.send_signal(signal.SIGSTOP)
            with pytest.raises(WorkerUnavailableError):
                client.check(LIVE, source="left", timeout=2.2)
            rig.process.send_signal(signal.SIGCONT)
            assert passing_frames(client, 10) == {Verdict.ATTACK}
        with pytest.raises(WorkerUnavailableError):
            client.check(LIVE, source="left", timeout=2.2)
        with worker(run_dir, model_dir):
            assert passing_frames(client, 1000) == {Verdict.ATTACK}


def test_a_camera_keeps_its_attack_when_the_sockets_are_deleted(run_dir, model_dir):
    with worker(run_dir, model_dir) as rig:
        for sequence in range(3):
            rig.decide(frame(PRINT, sequence))
        shutil.rmtree(run_dir.path)
        assert rig.process.wait(PATIENCE) == 2
    with worker(run_dir, model_dir) as rig:
        assert rig.decide(frame(LIVE, 3)).presentation.verdict is Verdict.ATTACK
