import fcntl
import os
import signal
import struct
import subprocess
import termios
import time

import pytest
import zmq

from appliance import Client, IrispadError
from appliance.cli.settings import read_settings
from appliance.service.lamps import LightSettings, check_lamp, open_lamp
from appliance.service.light_follower import LightFollower
from appliance.wire.decision import Decision, Verdict
from appliance.wire.messages import encode
from appliance.wire.sockets import DECISION, new_socket
from tests.service.rig import PATIENCE, worker
from tests.support import irispad, running


@pytest.fixture
def led(tmp_path):
    """A folder of plain files, as the kernel has for each LED."""
    (folder := tmp_path / "white:door").mkdir()
    (folder / "max_brightness").write_text("255\n")
    (folder / "brightness").write_text("255\n")
    return folder


@pytest.fixture
def settings(led, tmp_path):
    (path := tmp_path / "door.toml").write_text(f'[light]\nled = "{led}"\nbrightness = 0.5')
    return path


def await_level(led, level):
    deadline = time.monotonic() + 3 * PATIENCE
    while (led / "brightness").read_text() != f"{level}\n":
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.slow
def test_the_loop_runs_through_real_processes_and_the_lamp_fails_dark(run_dir, door_model_dir, led, settings):
    with (
        worker(run_dir, door_model_dir) as rig,
        Client(allow_replay=True, patience=PATIENCE) as client,
        running("capture", "simulator", "--config", settings, stderr=subprocess.DEVNULL) as capture,
    ):
        await_level(led, 128)
        assert next(iter(client)).decision.presentation.life.shown
        await_level(led, 0)
        await_level(led, 128)
        rig.process.send_signal(signal.SIGSTOP)
        await_level(led, 0)
        rig.process.send_signal(signal.SIGCONT)
        await_level(led, 128)
        capture.kill()
        await_level(led, 0)


def test_an_led_is_off_at_the_start_and_the_end(led, settings):
    levels = []
    with open_lamp(read_settings(settings).light) as switch:
        levels.append((led / "brightness").read_text())
        switch(True)
        levels.append((led / "brightness").read_text())
    assert [*levels, (led / "brightness").read_text()] == ["0\n", "128\n", "0\n"]


@pytest.mark.parametrize(("line", "bit"), [("rts", termios.TIOCM_RTS), ("dtr", termios.TIOCM_DTR)])
def test_a_serial_lamp_raises_only_its_own_line(monkeypatch, line, bit):
    """A pseudo-terminal has no control lines, so those two requests are faked."""
    raised, real = {termios.TIOCM_RTS, termios.TIOCM_DTR}, fcntl.ioctl

    def ioctl(file, request, *arguments):
        if request not in (termios.TIOCMBIS, termios.TIOCMBIC):
            return real(file, request, *arguments)
        return (raised.add if request == termios.TIOCMBIS else raised.discard)(
            *struct.unpack("I", arguments[0])
        )

    master, slave = os.openpty()
    lamp = LightSettings(serial=os.ttyname(slave), line=line)
    with pytest.raises(OSError, match="ioctl"), open_lamp(lamp):
        pass
    monkeypatch.setattr(fcntl, "ioctl", ioctl)
    with open_lamp(lamp) as switch:
        assert raised == set()
        switch(True)
        assert raised == {bit}
    assert raised == set()
    os.close(master)
    os.close(slave)


def test_a_lamp_that_is_missing_is_named_before_any_frame(run_dir, tmp_path):
    with pytest.raises(IrispadError, match="Plug the adapter in"):
        check_lamp(LightSettings(serial=str(tmp_path / "ttyUSB9")))
    (settings := tmp_path / "door.toml").write_text('[light]\nled = "no-such"')
    result = irispad("capture", "simulator", "--config", settings)
    assert (result.returncode, "no-such/brightness does not exist" in result.stderr) == (2, True)


@pytest.mark.parametrize("text", ['led = "a"\nserial = "/dev/b"', 'led = "a\\" RUN+=\\"b"', "brightness = 2"])
def test_wrong_settings_are_refused(tmp_path, text):
    (path := tmp_path / "door.toml").write_text(f"[light]\n{text}")
    with pytest.raises(IrispadError, match="light"):
        read_settings(path)


def test_install_allows_each_camera_its_own_lamp_until_the_settings_drop_it(tmp_path, cli):
    (cameras := tmp_path / "etc/irispad/cameras").mkdir(parents=True)
    (cameras / "front.toml").write_text('[light]\nled = "white:door"')
    (cameras / "back.toml").write_text('[light]\nserial = "/dev/serial/by-id/usb-FTDI-port0"')
    cli("install", "--root", tmp_path)
    units, rules = tmp_path / "etc/systemd/system", tmp_path / "etc/udev/rules.d"
    assert (
        "/sys/class/leds/white:door/brightness"
        in (units / "irispad-capture@front.service.d/light.conf").read_text()
    )
    assert 'KERNEL=="white:door"' in (rules / "99-irispad-light-front.rules").read_text()
    assert 'SYMLINK=="serial/by-id/usb-FTDI-port0"' in (rules / "99-irispad-light-back.rules").read_text()
    (cameras / "back.toml").unlink()
    cli("install", "--root", tmp_path)
    assert (len(list(rules.iterdir())), len(list(units.glob("*/light.conf")))) == (1, 1)


def test_a_replay_does_not_switch_the_lamp_of_a_camera_with_its_name(run_dir):
    """The replay's decisions say that the light is off, and would end the camera's pulse."""
    follower = LightFollower(run_dir, "front")
    follower.live = True
    with new_socket(zmq.XPUB, 100) as results:
        results.bind(run_dir.address("results"))
        with follower:
            assert results.poll(1000 * PATIENCE)
            for live in (True, *[False] * 20):
                about = {"source": "front", "sequence": 0, "verdict": Verdict.UNDECIDED, "model": ""}
                decision = Decision(**about, live=live, light=live, sent_at=time.monotonic() + PATIENCE)
                results.send_multipart([DECISION, encode(decision)])
            deadline, seen_on = time.monotonic() + PATIENCE, 0
            while seen_on < 10:
                assert time.monotonic() < deadline
                seen_on += follower()
                time.sleep(0.005)
