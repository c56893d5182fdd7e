"""What can be read of a damaged video is judged, and what cannot is reported."""

import av
import numpy as np
import pytest

import appliance
from appliance.evaluation.unlabelled import read_unlabelled
from appliance.learning.commissioning.subjects import read_subjects
from appliance.sources.opening import open_path
from appliance.sources.source import Picture, Unreadable
from tests.sources.videos import encode
from tests.support import eye, fresh

IMAGES = [np.roll(fresh(eye().image, number), number, 1)[160:320, 200:440] for number in range(40)]
SMALL = [image[:64, :96] for image in IMAGES]
FRAGMENTS = {"movflags": "frag_keyframe+empty_moov"}
KINDS = {
    "fragments.mp4": ("libx264", "yuv420p", FRAGMENTS),
    "fragments of mpeg4.mp4": ("mpeg4", "yuv420p", FRAGMENTS),
    "ffv1.mkv": ("ffv1", "gray", {}),
    "live.mkv": ("ffv1", "gray", {"live": "1"}),
    "h264.mkv": ("libx264", "yuv420p", {}),
    "ffv1.avi": ("ffv1", "gray", {}),
    "mjpeg.avi": ("mjpeg", "yuvj420p", {}),
    "wmv2.wmv": ("wmv2", "yuv420p", {}),
    "h264.ts": ("libx264", "yuv420p", {}),
    "h265.ts": ("libx265", "yuv420p", {}),
    "h264.flv": ("libx264", "yuv420p", {}),
    "mpeg2.mpg": ("mpeg2video", "yuv420p", {}),
}


def written(folder, name, images=IMAGES, **more):
    codec, pixels, options = KINDS[name]
    return encode(folder / name, images, codec, pixels, **options, **more)


def read(path):
    contents = list(open_path(path).pictures)
    return ([each for each in contents if isinstance(each, kind)] for kind in (Picture, Unreadable))


def with_a_headless_frame(path, number):
    with av.open(str(path)) as container:
        packet = bytes(list(container.demux())[number])
    path.write_bytes(path.read_bytes().replace(packet, bytes(700) + packet[700:]))
    return path


@pytest.mark.parametrize("name", KINDS)
def test_a_zeroed_stretch_and_a_cut_are_reported(tmp_path, name):
    path = written(tmp_path, name)
    whole = path.read_bytes()
    with av.open(str(path)) as container:  # inside a frame, since a stream may end after any one
        cut = [
            packet.pos + packet.size // 2 for packet in container.demux() if packet.pos and packet.is_keyframe
        ][-2]
    start, end = len(whole) * 4 // 10, len(whole) * 7 // 10
    for content in (whole[:start] + bytes(end - start) + whole[end:], whole[:cut]):
        path.write_bytes(content)
        pictures, damage = read(path)
        assert (5 < len(pictures) < 40, bool(damage)) == (True, True)


@pytest.mark.parametrize("name", [name for name in KINDS if name != "mpeg2.mpg"])
def test_frames_that_the_recorder_dropped_are_no_damage(tmp_path, name):
    pictures, damage = read(
        written(tmp_path, name, milliseconds=[40 * n + 200 * (n // 7) for n in range(40)])
    )
    assert (len(pictures), damage) == (40, [])


@pytest.mark.parametrize("number", [0, 5, 39])
def test_one_bad_frame_costs_only_itself(tmp_path, number):
    pictures, (damage,) = read(with_a_headless_frame(written(tmp_path, "mjpeg.avi"), number))
    assert ([each.sequence for each in pictures], damage.sequence) == (
        sorted({*range(40)} - {number}),
        number,
    )


def test_streams_may_be_joined_or_start_late(tmp_path):
    path = written(tmp_path, "h264.ts")
    whole = path.read_bytes()
    path.write_bytes(whole + whole)
    pictures, damage = read(path)
    assert ([each.time for each in pictures], damage) == (pytest.approx(np.arange(80) / 25), [])
    assert [each.entry.path for each in read_unlabelled(tmp_path)] == [path]
    path.write_bytes(whole[len(whole) // 3 // 188 * 188 :])
    pictures, damage = read(path)
    assert (len(pictures) >= 20, damage) == (True, [])


@pytest.mark.parametrize("name", ["h264.ts", "mpeg2.mpg"])
def test_joined_streams_may_start_at_any_time(tmp_path, name):
    early = written(tmp_path, name, IMAGES[:12]).read_bytes()
    path = written(tmp_path, name, IMAGES[:12], output_ts_offset="600")
    late = path.read_bytes()
    for content in (early + late, late + early):
        path.write_bytes(content)
        pictures, damage = read(path)
        assert ([each.sequence for each in pictures], damage) == ([*range(24)], [])


@pytest.mark.parametrize("name", ["h265.ts", "h264.flv"])
def test_a_stream_with_a_few_frames_zeroed_or_cut_off_is_reported(tmp_path, name):
    path = written(tmp_path, name, SMALL)
    whole = path.read_bytes()
    with av.open(str(path)) as container:
        starts = [packet.pos for packet in container.demux() if packet.size]
    for first in (2, 12, 24, 34):
        start, end = starts[first], starts[first + 2]
        for content in (whole[:start] + bytes(end - start) + whole[end:], whole[: start + 5]):
            path.write_bytes(content)
            assert any(isinstance(each, Unreadable) for each in open_path(path).pictures)


def test_a_small_wmv_whose_end_is_zeroed_is_reported(tmp_path):
    path = written(tmp_path, "wmv2.wmv", [image[:32, :48] for image in IMAGES])
    path.write_bytes(path.read_bytes()[:-6400] + bytes(6400))
    pictures, damage = read(path)
    assert (0 < len(pictures) < 40, len(damage)) == (True, 1)


def test_a_fragmented_mp4_may_end_with_any_box_but_not_inside_one(tmp_path):
    path = written(tmp_path, "fragments.mp4", SMALL, sound=2)
    whole = path.read_bytes()
    path.write_bytes(whole + b"\0\0\x40\0free".ljust(0x4000, b"\0"))
    assert [*map(len, read(path))] == [40, 0]
    last_fragment = whole.rindex(b"moof") - 4
    for cut in (last_fragment - 3, last_fragment + 3, whole.rindex(b"mdat") - 4):
        path.write_bytes(whole[:cut])
        assert isinstance([*open_path(path).pictures][-1], Unreadable)


def test_a_file_that_is_damaged_twice_counts_once(cli, model_dir, tmp_path):
    (folder := tmp_path / "bona_fide").mkdir()
    path = written(folder, "mjpeg.avi", IMAGES[:5])
    with_a_headless_frame(with_a_headless_frame(path, 1), 3)
    (found,) = cli(
        "evaluate", tmp_path, "--model", model_dir, "--json", "--report", tmp_path / "r.html", status=2
    )
    assert found["unreadable"] == [
        f"{path} is damaged near frame 1: a frame could not be read (and 1 more damaged part)"
    ]
    assert "1 file could not be read, in whole or in part." in (tmp_path / "r.html").read_text()
    skipped = []
    list(read_subjects([path], skipped.append)[0].images)
    assert [*map(str, skipped)] == found["unreadable"]


def test_each_command_judges_the_rest_and_reports_the_damage(cli, model_dir, tmp_path):
    images = [fresh(eye(20).image, number) for number in range(3)]
    (tmp_path / "set/bona_fide").mkdir(parents=True)
    path = with_a_headless_frame(written(tmp_path / "set/bona_fide", "mjpeg.avi", images), 1)
    unreadable = [False, True, False]
    decisions = cli("run", path, "--model", model_dir, "--json", status=2)
    assert [each.get("reason") == "unreadable" for each in decisions] == unreadable
    with pytest.warns(UserWarning, match="damaged near frame 1"):
        assert [each["reason"] == "unreadable" for each in appliance.score(path, model_dir)] == unreadable
    with pytest.warns(UserWarning, match="damaged near frame 1"):
        trials = appliance.evaluate(tmp_path / "set", model_dir)["trials"]
    assert [each["reason"] == "unreadable" for each in trials] == unreadable
    assert "of 2 images" in cli("features", tmp_path / "set", "--out", tmp_path / "out", status=2)
