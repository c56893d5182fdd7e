"""Cameras as their drivers really behave, on a fake driver."""

import errno
import itertools
import os
import shutil
import subprocess
from ctypes import Structure, Union, sizeof
from types import SimpleNamespace

import cv2
import msgspec
import numpy as np
import pytest
from structlog.testing import capture_logs

from appliance.cli.settings import read_settings
from appliance.errors import IrispadError
from appliance.sources import camera
from appliance.sources.camera import Thinner, open_camera
from appliance.sources.camera_settings import CameraSettings
from appliance.sources.v4l2 import kernel
from tests.sources.fake_driver import Driver, Tegra, fail, nth, uvc_controls
from tests.support import ROOT, eye, fresh

IMAGE = eye().image
DEEP = IMAGE.astype(np.uint16)
VIDEO_RANGE = np.rint(16 + IMAGE * (219 / 255)).astype(np.uint8)
NO_COLOUR = np.full_like(IMAGE, 128)
OV9281 = {("YUYV", 1280, 800): [10], ("MJPG", 640, 480): [120, 100], ("MJPG", 1280, 800): [120, 100]}
IMX219 = [
    ("RG10", 3280, 2464, 21), ("RG10", 3280, 1848, 28), ("RG10", 1920, 1080, 30), ("RG10", 1640, 1232, 30),
    ("RG10", 1280, 720, 60),
]  # fmt: skip


def pictures(driver, **settings):
    return open_camera(str(driver.path), msgspec.convert(settings, CameraSettings)).pictures


def vga(dev, name="GREY", samples=IMAGE, **more):
    return Driver(dev / "video0", {(name, 640, 480): [30]}, lambda _: samples, **more)


def ov9281(dev):
    def sensor(number):
        size = driver.mode[:0:-1]
        return np.full(size if driver.mode[0] == "MJPG" else (*size, 2), number, np.uint8)

    driver = Driver(dev / "video0", OV9281, sensor, uvc_controls())
    return driver


def csi(dev, modes=IMX219, **more):
    driver = Tegra(dev / "video0", modes, lambda _: np.full(driver.mode[:0:-1], 500, np.uint16), **more)
    return driver


def error_of(image, truth=IMAGE):
    assert (image.dtype, image.shape) == (np.uint8, truth.shape)
    return cv2.absdiff(image, truth).max()


@pytest.fixture
def camera_time(monkeypatch):
    """Makes time pass as the driver gives frames, and no sooner."""

    def follow(driver):
        monkeypatch.setattr(camera, "time", SimpleNamespace(monotonic=lambda: 9 + driver.count / driver.fps))
        return driver

    return follow


@pytest.mark.parametrize("row_alignment", [1, 384])
@pytest.mark.parametrize(
    ("name", "samples", "tolerance"),
    [
        ("GREY", IMAGE, 0),
        ("Y10", DEEP << 2 | 3, 0),
        ("Y10", DEEP << 8 | 0xC0, 0),
        ("Y12", DEEP << 4, 0),
        ("Y12", DEEP << 8 | 0xFF, 0),
        ("Y16", DEEP << 2, 0),
        ("Y16", DEEP << 4, 0),
        ("Y16", DEEP << 8, 0),
        ("YUYV", np.dstack([VIDEO_RANGE, NO_COLOUR]), 1),
        ("UYVY", np.dstack([NO_COLOUR, VIDEO_RANGE]), 1),
        ("NV12", np.vstack([VIDEO_RANGE, NO_COLOUR[:240]]), 1),
        ("BGR3", np.dstack([IMAGE] * 3), 0),
        ("MJPG", IMAGE, 2),
    ],
)
def test_every_format_gives_the_same_picture_with_padded_rows_too(
    dev, name, samples, tolerance, row_alignment
):
    driver = vga(dev, name, samples)
    driver.row_alignment = row_alignment
    assert error_of(next(pictures(driver)).image) <= tolerance


@pytest.mark.parametrize(
    ("colorspace", "quantization", "luma"),
    [
        (8, 1, IMAGE),
        (kernel.COLORSPACE_JPEG, 0, IMAGE),
        (kernel.COLORSPACE_JPEG, 2, VIDEO_RANGE),
        (8, 0, VIDEO_RANGE),
    ],
)
def test_only_luma_in_video_range_is_stretched(dev, colorspace, quantization, luma):
    driver = vga(dev, "YUYV", np.dstack([luma, NO_COLOUR]))
    driver.colorspace, driver.quantization = colorspace, quantization
    assert error_of(next(pictures(driver)).image) <= (luma is VIDEO_RANGE)


def test_a_dark_frame_stays_dark_and_no_picture_is_overwritten(dev):
    driver = vga(dev, "Y10")
    driver.sensor = lambda number: DEEP << 8 if number == 0 else DEEP
    first, *later = itertools.islice(pictures(driver), 4)
    assert (error_of(first.image), [each.image.max() for each in later]) == (0, [0, 0, 0])


def test_bits_overrule_the_depth_unless_the_picture_would_be_white(dev):
    assert error_of(next(pictures(vga(dev, "Y12", DEEP << 4), bits=13)).image, IMAGE >> 1) == 0
    with pytest.raises(IrispadError, match="too large for bits = 10"):
        next(pictures(vga(dev, "Y10", DEEP << 8), bits=10))


def test_an_imx296_on_an_orin_is_neither_white_nor_sheared(dev):
    truth = cv2.resize(IMAGE, (1456, 1088))
    driver = Tegra(dev / "video0", [("Y10", 1456, 1088, 60)], lambda _: truth.astype(np.uint16) << 8)
    assert error_of(next(pictures(driver)).image, truth) == 0
    assert driver.stride == 2944


@pytest.mark.parametrize(("name", "shift"), [("RGGB", 0), ("RG10", 2), ("BA10", 8), ("BG12", 4)])
def test_raw_bayer_gives_grey_without_its_grid(dev, name, shift):
    smooth = cv2.GaussianBlur(IMAGE, (0, 0), 3)
    mosaic = (smooth * np.tile([[1, 0.9], [0.9, 0.8]], (240, 320))).astype(np.uint16 if shift else np.uint8)
    if name == "BA10":  # its green sites are on the other diagonal
        mosaic = (smooth * np.tile([[0.9, 1], [0.8, 0.9]], (240, 320))).astype(np.uint16)
    image = next(pictures(vga(dev, name, mosaic << shift))).image
    grid = np.ptp([image[row::2, column::2].mean() for row in (0, 1) for column in (0, 1)])
    assert grid < 0.5
    assert np.corrcoef(image.ravel(), smooth.ravel())[0, 1] > 0.999


@pytest.mark.parametrize("name", ["MJPG", "GREY"])
def test_bad_buffers_are_skipped(dev, name):
    driver = vga(dev, name)
    driver.damage = {
        0: lambda _: b"",
        2: lambda whole: whole[: len(whole) // 2],
        3: None,
        4: lambda _: b"x" * 99,
    }
    taken = list(itertools.islice(pictures(driver), 3))
    assert ([each.sequence for each in taken], driver.count) == ([0, 1, 2], 7)
    assert max(error_of(each.image) for each in taken) <= 2


def test_only_bad_buffers_are_a_fault(dev, camera_time):
    driver = camera_time(vga(dev))
    driver.damage = dict.fromkeys(range(99))
    with pytest.raises(IrispadError, match="only damaged frames"):
        next(pictures(driver))


def test_exposure_and_gain_reach_a_usb_camera(dev):
    driver = vga(dev, controls=uvc_controls())
    next(pictures(driver, exposure=80, gain=7, controls={"brightness": -5, "white_balance_automatic": False}))
    assert [control.value for control in driver.controls.values()] == [-5, 6, 0, 1, 80]


def test_an_automatic_mode_is_set_before_what_it_locks(dev):
    driver = vga(dev, controls=uvc_controls())
    next(pictures(driver, controls={"exposure_time_absolute": 50, "auto_exposure": 1}))
    assert driver.value("Exposure Time, Absolute") == 50


def test_a_stock_imx219_opens_with_no_settings_and_with_those_that_cameras_prints(dev, cli):
    driver = csi(dev)
    (dev / "door.toml").write_text(cli("cameras", "--settings"))
    for settings in (CameraSettings(), read_settings(dev / "door.toml").camera):
        assert next(open_camera(str(driver.path), settings).pictures).image.shape == (1080, 1920)
        assert (driver.value("Sensor Mode"), driver.fps, driver.given_to_sensor) == (2, 30, None)


@pytest.mark.parametrize("units_per_hertz", [10**6, 1000, 1])
@pytest.mark.parametrize(
    ("settings", "fps", "gain", "exposure"),
    [
        ({"gain": 32}, 30, 32, 2495),
        ({"exposure": 80, "height": 720, "fps": 45}, 45, 16, 8000),
        ({"controls": {"override_enable": 1}, "height": 720}, 30, 16, 2495),
    ],
)
def test_one_control_does_not_leave_nvidias_others_at_their_minimum(
    dev, units_per_hertz, settings, fps, gain, exposure
):
    driver = csi(dev, units_per_hertz=units_per_hertz)
    next(pictures(driver, **settings))
    assert (driver.fps, driver.given_to_sensor) == (fps, {"gain": gain, "exposure": exposure})


def test_an_override_that_another_program_left_on_does_not_slow_the_camera(dev):
    driver = csi(dev)
    driver.controls[0x9A2065].value, driver.controls[0x9A2009].value = 1, 99
    next(pictures(driver))
    assert (driver.fps, driver.given_to_sensor) == (30, {"gain": 99, "exposure": 2495})


def test_the_users_own_sensor_mode_and_frame_rate_stand(dev):
    modes = [("RG10", 1280, 720, 60), ("RG10", 1280, 720, 120), ("RG10", 640, 480, 9000)]
    driver = csi(dev, modes)
    next(pictures(driver, height=480))
    assert driver.value("Sensor Mode") == 2  # counted before the repeated size is removed
    next(pictures(driver, controls={"sensor_mode": 1}))
    assert (driver.mode[1:], driver.fps) == ((1280, 720), 120)
    next(pictures(driver, controls={"sensor_mode": 2, "frame_rate": 2**32 + 1}))
    assert (driver.mode[1:], driver.value("Frame Rate")) == ((640, 480), 2**32 + 1)


@pytest.mark.parametrize(("real", "said"), [(30, []), (25, []), (12, [("slow camera", 12)])])
def test_a_camera_that_is_slower_than_it_says_is_logged_once(dev, camera_time, real, said):
    driver = camera_time(vga(dev, samples=np.zeros_like(IMAGE)))
    driver.fps, driver.S_FMT, driver.S_PARM = real, lambda _: None, lambda _: None
    with capture_logs() as logs:
        assert len(list(itertools.islice(pictures(driver), 7 * real))) == 7 * real
    assert [(each["event"], each["fps"]) for each in logs] == said


def test_a_camera_too_slow_for_the_life_cue_is_a_fault_unless_that_rate_was_asked_for(dev, camera_time):
    driver = camera_time(vga(dev, samples=np.zeros_like(IMAGE)))
    driver.fps, driver.S_FMT, driver.S_PARM = 2, lambda _: None, lambda _: None
    with pytest.raises(IrispadError, match=r"set to 30 fps but sends 2 frames a second.*shorter `exposure`"):
        list(itertools.islice(pictures(driver), 20))
    with capture_logs() as logs:
        assert len(list(itertools.islice(pictures(driver, fps=2), 20))) == 20
    assert ["life cue needs" in each["detail"] for each in logs] == [True]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"width": 1920}, "no mode with width = 1920. It offers MJPG 1280x800 at 120 fps, MJPG 640x480"),
        ({"format": "YUYV", "fps": 30}, "format = YUYV, fps = 30.*It offers YUYV 1280x800 at 10 fps"),
        ({"gain": 101}, "gain of .* cannot be 101. It takes 0 to 100 in steps of 2"),
        ({"controls": {"auto_exposure": 2}}, r"It takes 1 \(Manual Mode\), 3"),
        ({"controls": {"exposure": 5}}, "no control called exposure.*irispad cameras"),
        ({"controls": {"exposure_time_absolute": 5}}, "Turn off its automatic mode"),
        ({"crop": [1000, 0, 320, 480]}, "beyond a picture of 1280x800"),
    ],
)
def test_what_the_camera_lacks_is_refused_with_what_it_has(dev, settings, message):
    with pytest.raises(IrispadError, match=message):
        next(pictures(ov9281(dev), **settings))


def test_a_driver_that_takes_another_mode_is_caught(dev):
    driver = ov9281(dev)
    driver.S_FMT = lambda _: None
    with pytest.raises(IrispadError, match="gives YUYV 1280x800, not MJPG 1280x800"):
        next(pictures(driver))


@pytest.mark.parametrize(
    ("settings", "mode"),
    [
        ({}, ("MJPG", 1280, 800)),
        ({"width": 640}, ("MJPG", 640, 480)),
        ({"height": 480}, ("MJPG", 640, 480)),
        ({"format": "YUYV"}, ("YUYV", 1280, 800)),
    ],
)
def test_what_the_settings_leave_open_comes_from_the_best_mode(dev, settings, mode):
    driver = ov9281(dev)
    next(pictures(driver, **settings))
    assert driver.mode == mode


def test_a_range_of_sizes_gives_the_present_one_or_the_one_asked_for(dev):
    def sizes(entry):
        entry.type, entry.stepwise.max_width, entry.stepwise.max_height = nth([3], entry.index), 8192, 8192

    driver = Driver(dev / "video0", {("GREY", 640, 480): [], ("GREY", 320, 240): []}, lambda _: IMAGE)
    driver.ENUM_FRAMESIZES, driver.ENUM_FRAMEINTERVALS = sizes, lambda _: fail(errno.ENOTTY)
    assert next(pictures(driver)).image.shape == (480, 640)
    driver.sensor = lambda _: IMAGE[::2, ::2]
    assert next(pictures(driver, width=320, height=240)).image.shape == (240, 320)
    with pytest.raises(IrispadError, match=r"gives GREY 320x240, not GREY 333x240.*GREY up to 8192x8192"):
        next(pictures(driver, width=333, height=240))


def test_a_control_that_the_firmware_cannot_describe_does_not_stop_the_camera(dev):
    driver = vga(dev, controls=uvc_controls())
    driver.QUERYMENU = lambda _: fail(errno.EPIPE)
    assert error_of(next(pictures(driver, gain=4)).image) == 0


def test_fps_thins_a_faster_camera(dev, camera_time):
    driver = camera_time(ov9281(dev))
    taken = list(itertools.islice(pictures(driver, fps=30, width=640), 31))
    assert (driver.fps, [each.sequence for each in taken]) == (100, list(range(31)))
    assert taken[-1].time - taken[0].time == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(("rate", "kept"), [(29.97, 300), (30, 300), (40, 225), (120, 75)])
def test_thinning_keeps_the_rate_through_jitter(rate, kept):
    thinner, count = Thinner(30), 0
    for at in np.arange(300) / rate + np.random.default_rng(0).uniform(0, 0.004, 300):
        if thinner.is_due(at):
            thinner.took(at)
            count += 1
    assert kept <= count <= kept + 1


def test_one_sensor_feeds_two_sources(dev):
    views = {
        "left": {"crop": [0, 0, 320, 480], "mirror": True},
        "right": {"crop": [320, 0, 320, 480], "rotate": 90},
    }
    stream = pictures(vga(dev), rotate=180, views=views)
    left, right, whole = next(stream), next(stream), IMAGE[::-1, ::-1]
    assert (left.source, right.source, left.sequence, right.sequence) == ("left", "right", 0, 0)
    assert np.array_equal(left.image, whole[:, :320][:, ::-1])
    assert np.array_equal(right.image, np.rot90(whole[:, 320:], -1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"busy": True}, "another program is using"),
        ({"error": errno.ENODEV}, "there is no camera at"),
        ({"error": errno.ENOTTY}, "is not a camera"),
        ({"abilities": 0x800000 | kernel.CAP_STREAMING}, "is not a camera"),
        (
            {"modes": {("H264", 640, 480): [30]}},
            r"no mode that we can read. It offers H264 640x480 at 30 fps",
        ),
        ({"damage": {1: lambda _: os.close(-1)}}, "the driver of .* failed"),
    ],
)
def test_a_camera_that_cannot_be_used_says_why_and_is_let_go(dev, change, message):
    driver = vga(dev)
    driver.sensor = lambda number: fresh(IMAGE, number)
    vars(driver).update(change)
    with pytest.raises(IrispadError, match=message) as caught:
        list(pictures(driver))
    held = [os.path.realpath(entry.path) for entry in os.scandir("/proc/self/fd")]
    assert (str(driver.path) in held, bool(caught.value.fix)) == (False, True)


def test_cameras_lists_all_and_prints_settings_that_work(dev, cli):
    ov9281(dev)
    Driver(dev / "video1", OV9281).abilities = 0x800000
    Driver(dev / "video2", OV9281).error = errno.EACCES
    listing = cli("cameras")
    for words in ("MJPG  1280x800   120, 100 fps", "auto_exposure = 3", "no permission", 'format = "MJPG"'):
        assert words in listing
    assert "video1" not in listing
    assert [each["device"][-6:] for each in cli("cameras", "--json")] == ["video0", "video2"]

    infrared = Driver(dev / "video10", {("GREY", 640, 480): [60, 15]}, lambda _: IMAGE)
    (link := dev / "v4l/by-id/usb-Café-video-index0").parent.mkdir(parents=True)
    link.symlink_to(infrared.path)
    (dev / "door.toml").write_text(cli("cameras", "--settings"))
    settings = read_settings(dev / "door.toml").camera
    assert settings == CameraSettings(device=str(link), format="GREY", width=640, height=480, fps=30)
    assert next(open_camera(settings.device, settings).pictures).camera == "Fake camera"


def test_cameras_says_when_there_is_none(dev, cli):
    with pytest.raises(IrispadError, match="no camera that we can read"):
        cli("cameras")


@pytest.mark.parametrize("name", ["jetson.toml", "camera.toml"])
def test_the_shipped_settings_assume_nothing_about_the_camera(name):
    assert (
        msgspec.structs.replace(read_settings(ROOT / "systemd" / name).camera, device=None)
        == CameraSettings()
    )


def test_a_pipeline_gives_frames_or_says_that_opencv_cannot():
    pipeline = "gstreamer:videotestsrc pattern=snow ! video/x-raw,format=GRAY8,width=64,height=48 ! appsink"
    if cv2.videoio_registry.hasBackend(cv2.CAP_GSTREAMER):
        assert next(open_camera(pipeline, CameraSettings()).pictures).image.shape == (48, 64)
        slow = pipeline.replace("snow", "snow is-live=true").replace("height=48", "height=48,framerate=1/3")
        with pytest.raises(IrispadError, match="sends no frames"):
            list(itertools.islice(open_camera(slow, CameraSettings()).pictures, 4))
    else:
        with pytest.raises(IrispadError, match="without GStreamer"):
            next(open_camera(pipeline, CameraSettings()).pictures)


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_our_structures_and_numbers_are_the_kernels():
    def offsets(kind, prefix="", start=0):
        for name, member in kind._fields_:
            if not name.startswith("_"):
                yield prefix + name, start + getattr(kind, name).offset
                if issubclass(member, (Structure, Union)):
                    yield from offsets(member, f"{prefix}{name}.", start + getattr(kind, name).offset)

    claims = []
    for name, value in vars(kernel).items():
        if isinstance(value, int):
            prefix = (
                "VIDEO" if name == "MAX_PLANES" else "VIDIOC" if value >> 8 & 0xFF == ord("V") else "V4L2"
            )
            claims.append(f"{prefix}_{name} == {value}u")
        elif getattr(value, "__name__", "").startswith("v4l2_"):
            claims.append(f"sizeof(struct {value.__name__}) == {sizeof(value)}")
            claims += [f"offsetof(struct {value.__name__}, {path}) == {at}" for path, at in offsets(value)]
    source = "#include <stddef.h>\n#include <linux/videodev2.h>\n"
    source += "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)
    result = subprocess.run(["cc", "-fsyntax-only", "-xc", "-"], input=source, capture_output=True, text=True)
    assert (result.returncode, len(claims) > 150) == (0, True), result.stderr
