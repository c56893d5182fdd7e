"""Cameras that fail while in use."""

import errno
from functools import partial

import numpy as np
import pytest
from structlog.testing import capture_logs

from appliance.errors import IrispadError
from appliance.service.capture import keep_capturing
from appliance.service.process import Stop, in_background
from appliance.sources.camera import open_camera
from appliance.sources.camera_faults import CameraFaultError, DriverClock, FreezeDetector, RateCheck
from appliance.sources.camera_settings import CameraSettings
from appliance.wire.decision import Decision
from appliance.wire.messages import Fault, Status
from appliance.wire.sockets import DECISION, STATUS
from tests.sources.fake_driver import Driver
from tests.support import eye, fresh

IMAGE = eye().image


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


def test_a_busy_host_is_not_taken_for_a_slow_camera():
    rate = RateCheck(30)
    with capture_logs() as logs:
        for second in range(20):
            rate.check(second, second + 0.001)
        rate.check(20, 30)  # the process was paused
    assert logs == []


def test_a_driver_without_stamps_gives_fresh_pictures():
    clock = DriverClock()
    assert [clock.age(0, now) for now in (1, 2, 9)] == [0, 0, 0]


@pytest.mark.slow
def test_each_fault_is_reported_and_healed(dev, rig, run_dir):
    def await_fault(fault):
        assert any([each.fault for each in rig.next(STATUS, Status).sources] == [fault] for _ in range(100))

    def set_fault(fault):
        driver.error = errno.ENODEV if fault is Fault.UNPLUGGED else None
        driver.stalled = fault is Fault.STALLED
        driver.sensor = lambda number: fresh(IMAGE, 0 if fault is Fault.FROZEN else number)

    driver = Driver(dev / "video0", {("GREY", 640, 480): [30]})
    driver.paced = True
    set_fault(Fault.UNPLUGGED)
    open_source = partial(open_camera, str(driver.path), CameraSettings())
    with in_background(partial(keep_capturing, open_source, ["video0"], run_dir, wait=True)):
        for fault in (Fault.UNPLUGGED, Fault.STALLED, Fault.FROZEN):
            set_fault(fault)
            await_fault(fault)
            set_fault(None)
            await_fault(None)
            assert any(rig.next(DECISION, Decision).accepted for _ in range(150))
    await_fault(Fault.SILENT)


def test_a_camera_that_never_worked_is_an_error(run_dir):
    with pytest.raises(IrispadError, match="no camera"):
        keep_capturing(lambda: open_camera("63", CameraSettings()), ["door"], run_dir, Stop())
