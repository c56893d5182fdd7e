import resource
import subprocess
import time
import tracemalloc
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import zstandard
from hypothesis import given
from mcap.data_stream import RecordBuilder
from mcap.reader import make_reader
from mcap.records import Chunk, Header
from mcap.writer import MCAP0_MAGIC, Writer

from appliance.detector import Detector
from appliance.errors import IrispadError
from appliance.model.folder import STARTER
from appliance.sources.recordings import FORMAT, Recorder, open_recording, read_recording
from appliance.wire.decision import Decision, Judged
from tests.core.disk import room_for
from tests.service.rig import EMPTY, LIVE, PATIENCE, PRINT, camera
from tests.sources.damage import damaged
from tests.support import frame, fresh, irispad, json_lines, running

CLOCKS = ("sent_at", "latency_ms", "timings_ms")


@pytest.fixture(scope="module")
def recording(model, tmp_path_factory):
    """Two cameras at 20 frames a second: an eye that blinks, and a print."""
    path = tmp_path_factory.mktemp("recording") / "door.mcap"
    with Detector(model) as detector, Recorder(path) as recorder:
        for number, image in enumerate([LIVE] * 8 + [EMPTY, LIVE]):
            for source, shown in (("left", image), ("right", PRINT)):
                sent = frame(shown, 100 + number, source=source, camera="Ours", sent_at=number / 20)
                recorder.add(Judged(detector.judge(sent), sent))
    return path


def test_a_recording_is_plain_mcap_for_its_owner_alone(recording):
    assert recording.stat().st_mode & 0o777 == 0o600
    with recording.open("rb") as file:
        times = [message.log_time for *_, message in make_reader(file).iter_messages()]
    assert np.diff(times[::2]) == pytest.approx(5e7, abs=1e3)


@pytest.mark.parametrize("force", [False, True])
def test_a_second_recorder_cannot_take_the_firsts_file(recording, tmp_path, force):
    path, judged = tmp_path / "ann.mcap", next(read_recording(recording))
    with Recorder(path, force) as first, Recorder(path, force) as second:
        first.add(judged)
        with pytest.raises(IrispadError, match="another recording"):
            second.add(judged)
        first.add(judged)
    assert (len(list(read_recording(path))), list(tmp_path.iterdir())) == (2, [path])


def test_a_disk_too_full_for_one_frame_keeps_the_old_recording(recording, tmp_path):
    (path := tmp_path / "ann.mcap").write_text("old")
    judged = next(read_recording(recording))
    with (
        room_for(1000),
        Recorder(path, force=True) as recorder,
        pytest.raises(IrispadError, match=r"write.*ann"),
    ):
        recorder.add(judged)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_two_replays_agree_with_each_other_and_with_the_recording(recording, model_dir):
    first, second = (
        [
            {key: value for key, value in decision.items() if key not in CLOCKS}
            for decision in json_lines(irispad("run", recording, "--model", model_dir, "--json"))
        ]
        for _ in range(2)
    )
    assert first == second
    assert [(d["source"], d["sequence"], d["score"], d["accepted"], d["live"]) for d in first] == [
        (d.source, d.sequence, d.score, d.accepted, False)
        for d in (each.decision for each in read_recording(recording))
    ]


def test_a_replay_shows_what_another_model_changes(recording, model_dir):
    assert "changes 0 of 20" in irispad("run", recording, "--model", model_dir, "--changes").stdout
    result = irispad("run", recording, "--model", STARTER, "--changes", "--json")
    reasons = Counter(change["decision"]["reason"] for change in json_lines(result))
    assert reasons == {
        "not_commissioned": 19,
        "unlit": 1,
    }  # with the life cue, that is what the dark frame is
    assert "10  attack to not_commissioned" in result.stderr


@pytest.mark.parametrize(("flags", "seconds"), [((), 0.45), (("--fps", 10), 0.9)])
@pytest.mark.slow
def test_a_loop_plays_at_the_recorded_pace_or_the_given_one(recording, rig, flags, seconds):
    runs = {}
    with running("capture", recording, "--loop", "--name", "again", *flags, stderr=subprocess.DEVNULL):
        while len(runs) < 2:
            decision = rig.next(b"decision", Decision)
            runs.setdefault(decision.run, []).append(decision)
    first = next(iter(runs.values()))
    assert {(each.source, each.live) for each in first} == {("again", False), ("again-right", False)}
    share = (first[-1].sequence - first[0].sequence) / 9
    assert first[-1].sent_at - first[0].sent_at > share * seconds - 0.05


def test_a_cut_anywhere_opens_up_to_the_cut(recording, tmp_path):
    content, whole = recording.read_bytes(), list(read_recording(recording))
    counts = []
    for length in [*range(400_000, len(content), 199_999), len(content) - 300, len(content) - 1]:
        (tmp_path / "cut.mcap").write_bytes(content[:length])
        found = list(read_recording(tmp_path / "cut.mcap"))
        assert found == whole[: len(found)]
        counts.append(len(found))
    assert (counts == sorted(counts), counts[0] > 0, counts[-1]) == (True, True, 20)


def test_the_zeros_that_a_power_cut_leaves_are_a_cut(recording, tmp_path):
    (tmp_path / "cut.mcap").write_bytes(recording.read_bytes()[:900_000] + bytes(400_000))
    assert 2 < len(list(read_recording(tmp_path / "cut.mcap"))) < 8


@pytest.mark.parametrize("where", [9000, 4, 0], ids=["pixels", "length", "kind"])
def test_damage_in_the_middle_is_an_error(recording, tmp_path, where):
    content = bytearray(recording.read_bytes())
    with recording.open("rb") as file:
        chunk = make_reader(file).get_summary().chunk_indexes[10].chunk_start_offset
    content[chunk + where] ^= 128 if where == 0 else 1
    (tmp_path / "bad.mcap").write_bytes(content)
    with pytest.raises(IrispadError, match=r"damaged after \d+ frames"):
        list(read_recording(tmp_path / "bad.mcap"))


def test_a_chunk_that_understates_its_size_is_not_unpacked(tmp_path):
    builder = RecordBuilder()
    Header("irispad/1", "").write(builder)
    Chunk("zstd", zstandard.compress(bytes(10**8)), 0, 0, 0, 1000).write(builder)
    (tmp_path / "bad.mcap").write_bytes(MCAP0_MAGIC + builder.end() + MCAP0_MAGIC)
    tracemalloc.start()
    with pytest.raises(IrispadError, match="damaged"):
        list(read_recording(tmp_path / "bad.mcap"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7


STORED = Path(__file__).parent / "stored/format-1.mcap"


@given(damaged(STORED.read_bytes()))
def test_a_damaged_recording_gives_true_frames_or_an_error_that_names_it(tmp_path_factory, content):
    (path := tmp_path_factory.getbasetemp() / "damaged.mcap").write_bytes(content)
    whole = list(read_recording(STORED))
    try:
        outcome = list(read_recording(path))
    except IrispadError as error:
        outcome = str(error)
    assert (
        outcome == whole
        or (outcome == whole[:1] and not content.endswith(MCAP0_MAGIC))
        or str(path) in outcome
    )


@pytest.mark.parametrize(
    ("profile", "cause"), [("ros2", "not one that"), ("irispad/99", "format 99.*Upgrade")]
)
def test_another_programs_file_or_a_later_format_says_so(tmp_path, profile, cause):
    writer = Writer(str(tmp_path / "other.mcap"))
    writer.start(profile)
    writer.finish()
    with pytest.raises(IrispadError, match=cause):
        list(read_recording(tmp_path / "other.mcap"))


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_recording_of_every_format_opens_whole(version):
    pictures = list(open_recording(Path(__file__).parent / f"stored/format-{version}.mcap").pictures)
    assert [(each.sequence, each.camera, each.recorded.verdict) for each in pictures] == [
        (number, "simulator", "bona_fide") for number in range(2)
    ]
    assert (pictures[1].image.shape, pictures[1].due) == ((260, 260), pytest.approx(0.04))
    assert pictures[1].recorded.light == (version >= 2)


def test_the_stream_is_recorded_whole_and_gives_its_scores_again(rig, run_dir, model, tmp_path):
    path = tmp_path / "ann.mcap"
    with camera(run_dir), camera(run_dir, PRINT, source="other"):
        assert irispad("record", path, "--seconds", 0.5, "--source", "left").returncode == 0
        assert "--force" in irispad("record", path).stderr
        assert "limit of 1 MB" in irispad("record", tmp_path / "small.mcap", "--max-mb", 1).stderr
    assert (tmp_path / "small.mcap").stat().st_size <= 1e6
    with Detector(model) as detector:
        for each in read_recording(path):
            assert np.array_equal(each.frame.image, fresh(LIVE, each.frame.sequence))
            assert detector.judge_alone(each.frame, each.decision.boundaries).score == each.decision.score


def test_a_kill_or_a_full_disk_leaves_a_recording_that_opens(rig, run_dir, tmp_path):
    killed, full = tmp_path / "killed.mcap", tmp_path / "full.mcap"
    with (
        camera(run_dir),
        running("record", killed, stderr=subprocess.DEVNULL),
        running("record", full, stderr=subprocess.PIPE) as limited,
    ):
        resource.prlimit(limited.pid, resource.RLIMIT_FSIZE, (10**6, 10**6))
        errors = limited.communicate(timeout=PATIENCE)[1]
        while not (killed.exists() and killed.stat().st_size > 10**6):
            time.sleep(0.05)
    assert (limited.returncode, f"first {len(list(read_recording(full)))} frames will open" in errors) == (
        2,
        True,
    )
    assert len(list(read_recording(killed))) >= 3
