import os
import time
from queue import Queue

import pytest
from msgspec.structs import replace

from appliance.model.manifest import PresentationRule
from appliance.service.attack_recordings import AttackRecordings, EvidenceSettings
from appliance.sources.recordings import read_recording
from appliance.wire.decision import Judged
from appliance.wire.source_id import SourceId
from tests.decision.scripts import FPS
from tests.service.rig import PATIENCE, PRINT
from tests.support import frame
from tools.scripted_door import ScriptedDoor

DAY = 86_400


def record(recordings, script):
    written = Queue()
    for decision in ScriptedDoor().show(script):
        shown = replace(frame(PRINT, decision.sequence), stream_time=decision.sequence / FPS)
        recordings.add(Judged(decision, shown))
    recordings.end(SourceId("left", requested=False, live=True), written.put)
    return written.get(timeout=PATIENCE)


@pytest.fixture
def keep(tmp_path):
    """Returns the recording of one presentation, and any trouble."""

    def keep(script, **settings):
        chosen = EvidenceSettings(**{"seconds": 1, "folder": str(tmp_path)} | settings)
        recordings = AttackRecordings(chosen, PresentationRule)
        path = record(recordings, script)
        recordings.close()
        return path, recordings.trouble

    return keep


@pytest.mark.parametrize(
    ("script", "kept"),
    [
        ("a" * 30, "a" * 11),
        ("b" * 12 + "aaba" + "a" + "b" * 40 + "a" + "b" * 5, "aabaa"),
        ("b" * 12 + "a" + "b" * 5, None),
    ],
)
def test_only_the_attack_is_kept(keep, script, kept):
    path, trouble = keep(script)
    assert trouble is None
    assert (path and "".join(each.decision.verdict[0] for each in read_recording(path))) == kept


def test_the_limits_spare_other_files(keep, tmp_path):
    (other := tmp_path / "attack-mine.mcap").write_bytes(bytes(2_000_000))
    old, _ = keep("aaa")
    for path in (old, other):
        os.utime(path, (time.time() - 8 * DAY,) * 2)
    first, _ = keep("aaa")
    assert set(tmp_path.iterdir()) == {other, first}
    last, _ = keep("a" * 30, max_mb=1)
    assert (set(tmp_path.iterdir()), last.stat().st_size <= 1e6) == ({other, last}, True)


@pytest.mark.parametrize("limit", [{"max_mb": 1}, {"seconds": 0.1}])
def test_a_limit_that_leaves_too_few_frames_is_named(keep, limit):
    path, trouble = keep("aab" * 5, **limit)
    assert (path, f"{next(iter(limit))} under [evidence] is too small" in trouble) == (None, True)


def test_a_recording_from_before_the_clock_was_set_gets_its_days(keep):
    early, _ = keep("aaa")
    os.utime(early, (600, 600))
    keep("")
    assert early.stat().st_mtime == pytest.approx(time.time(), abs=DAY)


def test_a_step_of_the_clock_does_not_age_a_recording(tmp_path, monkeypatch):
    recordings = AttackRecordings(EvidenceSettings(seconds=1, folder=str(tmp_path)), PresentationRule)
    first, later = record(recordings, "aaa"), time.time() + 30 * DAY
    monkeypatch.setattr(time, "time", lambda: later)
    record(recordings, "aaa")
    recordings.close()
    assert first.stat().st_mtime == pytest.approx(later, abs=DAY)


def test_a_folder_that_cannot_be_written_is_a_trouble_and_no_more(keep, tmp_path):
    (tmp_path / "file").touch()
    path, trouble = keep("aaa", folder=str(tmp_path / "file/kept"))
    assert (path, "cannot keep recordings" in trouble) == (None, True)
