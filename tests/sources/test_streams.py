import struct

import av
import numpy as np
import pytest

from appliance.cli.replays import open_replay
from appliance.errors import IrispadError
from appliance.sources.camera_settings import CameraSettings, View
from appliance.sources.opening import pictures_in
from appliance.sources.source import Unreadable
from tests.sources.videos import encode
from tests.support import eye, fresh, irispad, write_image, write_video

IMAGES = [fresh(eye().image, number) for number in range(20)]
SMALL = [image[200:264, 280:376] for image in IMAGES]


def frames_of(text, **camera):
    source = open_replay(str(text), camera=CameraSettings(**camera))
    return (each if isinstance(each, Unreadable) else source.frame(each) for each in source.pictures)


def test_a_video_gives_its_frames_with_their_times(tmp_path):
    frames = list(frames_of(write_video(tmp_path / "vidéo 100%d.MKV", IMAGES)))
    assert all(np.array_equal(frame.image, image) for frame, image in zip(frames, IMAGES, strict=True))
    assert [frame.stream_time for frame in frames] == pytest.approx(np.arange(20) / 30, abs=1e-3)
    assert {(frame.source, frame.live) for frame in frames} == {("vidéo 100%d", False)}


@pytest.mark.parametrize(("suffix", "codec"), [(".mkv", "FFV1"), (".avi", "FFV1"), (".mp4", "mp4v")])
def test_a_truncated_video_is_an_error_and_not_a_short_one(tmp_path, suffix, codec):
    path = write_video(tmp_path / f"clip{suffix}", IMAGES, codec)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(IrispadError, match="truncated"):
        list(pictures_in(path))


@pytest.mark.parametrize(("suffix", "codec"), [(".mkv", "ffv1"), (".mp4", "mpeg4"), (".avi", "ffv1")])
def test_a_video_with_dropped_frames_keeps_its_own_times(tmp_path, suffix, codec):
    times = [0, 40, 80, 400, 440, 1000]
    path = encode(tmp_path / f"clip{suffix}", SMALL[:6], codec, "yuv420p", times)
    assert [1000 * frame.stream_time for frame in frames_of(path)] == pytest.approx(times, abs=1)


@pytest.mark.parametrize("suffix", [".mkv", ".mp4", ".mov", ".ts"])
def test_a_video_whose_sound_runs_longer_is_whole(tmp_path, suffix):
    frames = list(frames_of(encode(tmp_path / f"clip{suffix}", SMALL, "mpeg4", "yuv420p", sound=3)))
    assert [frame.stream_time for frame in frames] == pytest.approx(np.arange(20) / 25, abs=1e-3)


@pytest.mark.parametrize("suffix", [".avi", ".mp4", ".h264"])
def test_frames_that_are_stored_out_of_order_come_evenly(tmp_path, suffix):
    frames = list(frames_of(encode(tmp_path / f"clip{suffix}", SMALL, "libx264", "yuv420p")))
    assert [frame.stream_time for frame in frames] == pytest.approx(np.arange(20) / 25, abs=1e-3)


def test_ten_bits_in_16_may_be_stored_as_colour(tmp_path):
    colour = np.dstack([SMALL[0].astype(np.uint16) << 2] * 3)
    (frame,) = frames_of(encode(tmp_path / "clip.mkv", [colour], pixels="gbrp16le"))
    assert np.array_equal(frame.image, SMALL[0])


def test_luma_in_full_range_is_not_clipped(tmp_path):
    ramp = np.tile(np.arange(256, dtype=np.uint8), (16, 1))
    with av.open(str(tmp_path / "clip.mkv"), "w") as container:
        video = container.add_stream("ffv1", 25, width=256, height=16)
        frame = av.VideoFrame.from_ndarray(np.vstack([ramp, np.full((8, 256), 128, np.uint8)]), "yuv420p")
        video.codec_context.color_range = frame.color_range = av.video.reformatter.ColorRange.JPEG
        container.mux([*video.encode(frame), *video.encode()])
    assert np.array_equal(next(frames_of(tmp_path / "clip.mkv")).image, ramp)


def test_a_video_that_was_trimmed_by_an_edit_list_is_whole(tmp_path):
    path = encode(tmp_path / "clip.mp4", SMALL, "mpeg4", "yuv420p", list(range(-320, 480, 40)))
    assert [frame.stream_time for frame in frames_of(path)] == pytest.approx(np.arange(12) / 25, abs=1e-3)


@pytest.mark.parametrize(
    ("suffix", "options"), [(".mkv", {}), (".avi", {}), (".mp4", {"movflags": "faststart"})]
)
def test_a_cut_between_two_frames_is_noticed(tmp_path, suffix, options):
    path = encode(tmp_path / f"clip{suffix}", SMALL, "mjpeg", "yuvj420p", **options)
    with av.open(str(path)) as container:
        cut = [packet.pos for packet in container.demux()][12]
    path.write_bytes(path.read_bytes()[:cut])
    *frames, last = frames_of(path)
    assert (len(frames), "truncated" in last.error.cause) == (12, True)


@pytest.mark.parametrize(("bits", "stated"), [(10, None), (12, None), (16, None), (14, 14)])
def test_a_deep_video_has_one_depth_though_it_starts_dark_and_has_a_hot_pixel(tmp_path, bits, stated):
    images = np.array([SMALL[0] // 16, *SMALL[1:4]])
    deep = images.astype(np.uint16) << (bits - 8)
    images[:, 9, 9], deep[:, 9, 9] = 255, 65535
    path = encode(tmp_path / "clip.mkv", deep, pixels="gray16le")
    assert np.array_equal([frame.image for frame in frames_of(path, bits=stated)], images)


@pytest.mark.parametrize("name", ["clip.mkv", "eye.png", ""])
def test_a_cameras_views_cut_its_files_too(tmp_path, name):
    encode(tmp_path / "clip.mkv", SMALL[:1])
    write_image(tmp_path / "eye.png", SMALL[0])
    views = {"right": View(crop=(0, 0, 48, 64)), "left": View(crop=(48, 0, 48, 64))}
    right, left = frames_of(tmp_path / name, mirror=True, views=views)
    assert (right.source, left.source) == ("right", "left")
    assert np.array_equal(np.hstack([right.image, left.image]), SMALL[0][:, ::-1])


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_video_is_turned_and_mirrored_as_a_player_shows_it(tmp_path, turns, mirrored):
    path = encode(tmp_path / "clip.mov", SMALL[:2], "png")
    (a, b), (c, d) = np.linalg.matrix_power([[0, -1], [1, 0]], turns) @ np.diag([-1 if mirrored else 1, 1])
    content = bytearray(path.read_bytes())
    struct.pack_into(">2i4x2i", content, content.index(b"tkhd") + 44, a << 16, b << 16, c << 16, d << 16)
    path.write_bytes(content)
    shown = np.rot90(SMALL[1], turns)
    assert np.array_equal(list(frames_of(path))[1].image, shown[:, ::-1] if mirrored else shown)


@pytest.mark.parametrize(("milliseconds", "named"), [(1, "1000 frames a second"), (500, "2 frames a second")])
def test_a_rate_that_the_life_cue_cannot_use_is_named_and_fps_mends_it(tmp_path, milliseconds, named):
    path = encode(tmp_path / "clip.mkv", SMALL, milliseconds=[milliseconds * n for n in range(20)])
    assert named in open_replay(str(path)).warning
    assert open_replay(str(path), camera=CameraSettings(fps=30)).warning is None
    assert [each.stream_time for each in frames_of(path, fps=30)] == pytest.approx(np.arange(20) / 30)


def test_run_names_such_a_rate(tmp_path):
    path = encode(tmp_path / "clip.mkv", SMALL[:4], milliseconds=range(4))
    assert "1000 frames a second, and the life cue" in irispad("run", path).stderr


def test_a_rate_that_the_life_cue_can_use_is_kept(tmp_path):
    path = encode(tmp_path / "clip.mkv", SMALL)
    assert open_replay(str(path)).warning is None
    assert [each.stream_time for each in frames_of(path, fps=300)] == pytest.approx(np.arange(20) / 25)


def test_a_deep_video_that_never_shows_its_depth_is_refused(tmp_path):
    path = encode(tmp_path / "clip.mkv", np.array(SMALL[:3], np.uint16) * 10, pixels="gray16le")
    with pytest.raises(IrispadError, match="--bits N"):
        list(frames_of(path))


def test_an_oversized_video_is_refused(tmp_path):
    with pytest.raises(IrispadError, match="4096x4096"):
        frames_of(write_video(tmp_path / "huge.avi", [np.zeros((4100, 4100), np.uint8)]))


def test_an_address_is_not_a_source():
    with pytest.raises(IrispadError, match=r"^rtsp://camera\.invalid/eye is a URL"):
        frames_of("rtsp://ann:secret@camera.invalid/eye")


@pytest.mark.parametrize(
    ("name", "cause"), [("eye.npy", "NumPy"), ("eye.raw", "bare pixels"), ("", r"only \.npy")]
)
def test_bare_pixels_get_a_message_that_names_them(tmp_path, name, cause):
    np.save(tmp_path / "eye.npy", IMAGES[0])
    IMAGES[0].tofile(tmp_path / "eye.raw")
    with pytest.raises(IrispadError, match=cause):
        frames_of(tmp_path / name)


def test_a_folder_goes_on_past_a_bad_file(tmp_path):
    (tmp_path / "1.png").touch()
    write_image(tmp_path / "2.png", IMAGES[0])
    bad, good = frames_of(tmp_path)
    assert isinstance(bad, Unreadable)
    assert (good.sequence, good.path) == (1, str(tmp_path / "2.png"))
