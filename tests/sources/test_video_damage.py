"""What can be read of a damaged video is judged, and what cannot is reported."""

import av
import numpy as np
import pytest

import appliance
from appliance.evaluation.unlabelled import read_unlabelled
from appliance.sources.opening import open_path
from appliance.sources.source import Picture, Unreadable
from tests.sources.videos import encode
from tests.support import eye, fresh

IMAGES = [np.roll(fresh(eye().image, number), number, 1)[160:320, 200:440] for number in range(40)]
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
