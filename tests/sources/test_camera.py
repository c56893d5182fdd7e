"""A stand-in for the hardware. `tools/guest/run` does the same against a real driver."""

import time
from functools import partial

import cv2
import msgspec
import numpy as np
import pytest

from appliance.errors import IrispadError
from appliance.service.capture import keep_capturing
from appliance.service.process import Stop, in_background
from appliance.sources.camera import open_camera
from appliance.sources.camera_faults import CameraFaultError, DriverClock, FreezeDetector
from appliance.sources.camera_settings import CameraSettings
from appliance.wire.decision import Decision
from appliance.wire.messages import Fault, Status
from appliance.wire.sockets import DECISION, STATUS
from tests.support import eye, fresh

IMAGE = eye().image
RAW = {
    "GREY": IMAGE,
    "Y10 ": IMAGE.astype(np.uint16) << 2 | 3,
    "Y12 ": IMAGE.astype(np.uint16) << 4,
    "Y16 ": IMAGE.astype(np.uint16) << 8,
    "YUYV": cv2.cvtColor(IMAGE, cv2.COLOR_GRAY2BGR),
    "MJPG": cv2.cvtColor(IMAGE, cv2.COLOR_GRAY2BGR),
}


class VgaCamera:
    """Like V4L2 it accepts any setting, and stays at its own size."""

    fault = None
    noisy = False

    def __init__(self, *_):
        self.values = {cv2.CAP_PROP_FOURCC: cv2.VideoWriter.fourcc(*"GREY")}
        self.count = 0

    def isOpened(self):
        return self.fault is not Fault.UNPLUGGED

    def set(self, key, value):
        self.values[key] = value
        return True

    def get(self, key):
        return (self.values | {cv2.CAP_PROP_FRAME_WIDTH: 640, cv2.CAP_PROP_FRAME_HEIGHT: 480}).get(key, 0)

    def read(self):
        time.sleep({Fault.STALLED: 0.6, Fault.UNPLUGGED: 0}.get(self.fault, 0.03))
        if self.fault in (Fault.STALLED, Fault.UNPLUGGED):
            return False, None
        self.count += self.fault is not Fault.FROZEN
        raw = RAW[self.values[cv2.CAP_PROP_FOURCC].to_bytes(4, "little").decode()]
        return True, fresh(raw, self.count) if self.noisy else raw

    def release(self):
        pass


@pytest.fixture
def hardware(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", camera := type("Camera", (VgaCamera,), {}))
    return camera


def pictures(**settings):
    return open_camera("63", msgspec.convert(settings, CameraSettings)).pictures


@pytest.mark.parametrize("name", RAW)
def test_every_format_gives_8_bit_grey(hardware, name):
    image = next(pictures(format=name.strip())).image
    assert (image.dtype, np.array_equal(image, IMAGE)) == (np.uint8, True)


def test_bits_correct_a_format_that_is_shifted(hardware):
    assert np.array_equal(next(pictures(format="Y12", bits=13)).image, IMAGE >> 1)


def test_what_the_driver_did_not_do_is_an_error(hardware):
    assert next(pictures(width=640, exposure=0, gain=5, fps=30))
    with pytest.raises(IrispadError, match="gives width 640, not 1280"):
        pictures(width=1280)


def test_one_sensor_feeds_two_sources(hardware):
    views = {
        "left": {"crop": [0, 0, 320, 480], "mirror": True},
        "right": {"crop": [320, 0, 320, 480], "rotate": 90},
    }
    stream = pictures(rotate=180, views=views)
    left, right, whole = next(stream), next(stream), IMAGE[::-1, ::-1]
    assert (left.source, right.source, left.sequence, right.sequence) == ("left", "right", 0, 0)
    assert np.array_equal(left.image, whole[:, :320][:, ::-1])
    assert np.array_equal(right.image, np.rot90(whole[:, 320:], -1))
    with pytest.raises(IrispadError, match="beyond a picture of 640x480"):
        next(pictures(crop=[400, 0, 320, 480]))


def test_a_missing_camera_says_so():
    with pytest.raises(IrispadError, match="no camera at /dev/video63"):
        pictures()


def test_a_pipeline_gives_frames_or_says_that_opencv_cannot():
    pipeline = "gstreamer:videotestsrc pattern=snow ! video/x-raw,format=GRAY8,width=64,height=48 ! appsink"
    if cv2.videoio_registry.hasBackend(cv2.CAP_GSTREAMER):
        assert next(open_camera(pipeline, CameraSettings()).pictures).image.shape == (48, 64)
    else:
        with pytest.raises(IrispadError, match="without GStreamer"):
            open_camera(pipeline, CameraSettings())


def test_a_ring_of_old_buffers_is_frozen_and_a_dark_sensor_is_not():
    stuck, dark = FreezeDetector(), FreezeDetector()
    for number in range(90):
        dark.check(np.zeros_like(IMAGE), number / 30)
    for number in range(33):
        stuck.check(fresh(IMAGE, number % 4), number / 30)
    with pytest.raises(CameraFaultError, match="frozen"):
        stuck.check(fresh(IMAGE, 1), 1.2)


@pytest.mark.parametrize("offset", [0, -500, 1e6])
def test_buffers_from_before_a_pause_are_old_on_any_clock(offset):
    clock = DriverClock()
    ages = [clock.age(stamp + offset, now) for stamp, now in ((600, 600), (601, 601), (602, 605), (606, 606))]
    assert ages == [0, 0, 3, 0]


def test_a_driver_without_stamps_gives_fresh_pictures():
    clock = DriverClock()
    assert [clock.age(0, now) for now in (1, 2, 9)] == [0, 0, 0]


@pytest.mark.slow
def test_each_fault_is_reported_and_healed(hardware, rig, run_dir):
    def await_fault(fault):
        assert any([each.fault for each in rig.next(STATUS, Status).sources] == [fault] for _ in range(100))

    hardware.noisy, hardware.fault = True, Fault.UNPLUGGED
    with in_background(
        partial(keep_capturing, lambda: open_camera("63", CameraSettings()), ["video63"], run_dir, wait=True)
    ):
        for fault in (Fault.UNPLUGGED, Fault.STALLED, Fault.FROZEN):
            hardware.fault = fault
            await_fault(fault)
            hardware.fault = None
            await_fault(None)
            assert any(rig.next(DECISION, Decision).accepted for _ in range(150))
    await_fault(Fault.SILENT)


def test_a_camera_that_never_worked_is_an_error(run_dir):
    with pytest.raises(IrispadError, match="no camera"):
        keep_capturing(lambda: open_camera("63", CameraSettings()), ["door"], run_dir, Stop())
