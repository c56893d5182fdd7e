"""Runs as root in the guest that `run` boots, and nowhere else: it installs services and sets the clock."""

import json
import os
import signal
import socket
import subprocess
import time
import traceback
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.request import urlopen

import numpy as np

from appliance.client import Client
from appliance.errors import WorkerUnavailableError
from appliance.sources.camera import open_camera
from appliance.sources.camera_settings import CameraSettings
from appliance.sources.recordings import read_recording
from appliance.sources.source import Picture
from appliance.sources.v4l2 import kernel
from appliance.sources.v4l2.device import Device
from appliance.sources.v4l2.formats import FORMATS
from appliance.wire.messages import Fault, SourceStatus, Status

CAPTURE, WORKER = "irispad-capture@door", "irispad-worker"
VIVID = "modprobe vivid n_devs=1 node_types=0x1 num_inputs=1 input_types=0"
CAMERA = Path("/dev/video0")
GREY_RAMP = 20  # among vivid's test patterns
PATIENCE = 90  # seconds: emulation is some twenty times slower than the host
RELOAD_SAYS = ("The worker runs", "error: the worker keeps")  # to the person who asked
VGA = "width = 640\nheight = 480\nfps = 10\n"


def sh(command: str, user: str = "root", status: int = 0) -> str:
    result = subprocess.run(
        ["runuser", "--user", user, "--", "sh", "-c", command], capture_output=True, text=True, cwd="/"
    )
    assert result.returncode == status, f"{command}: {result.returncode}\n{result.stdout}{result.stderr}"
    return result.stdout + result.stderr


def until(holds: Callable[[Status], object]) -> float:
    """How many seconds it took the worker's status to show it."""
    start = time.monotonic()
    while time.monotonic() - start < PATIENCE:
        with suppress(WorkerUnavailableError):
            if holds(Client(patience=2).status()):
                return time.monotonic() - start
    raise AssertionError(f"it never came: {Client().status()}")


def source(status: Status, name: str = "door") -> SourceStatus | None:
    return next((each for each in status.sources if each.source == name), None)


def flowing(name: str = "door") -> float:
    """Until a frame that was captured from now on is judged, and is not stale."""
    start = time.monotonic()
    while time.monotonic() - start < PATIENCE:
        with suppress(WorkerUnavailableError):
            for decision in Client(source=name).decisions():
                if decision.source == name and (decision.sent_at or 0) > start and decision.reason != "stale":
                    return time.monotonic() - start
                assert time.monotonic() - start < PATIENCE, decision
    raise AssertionError("no frame was judged")


def noticed(fault: Fault) -> float:
    return until(lambda status: (door := source(status)) and door.fault is fault)


def set_camera(settings: str) -> None:
    Path("/etc/irispad/cameras/door.toml").write_text(f'[camera]\ndevice = "/dev/video0"\n{settings}')
    sh(f"systemctl restart {CAPTURE}")


def main_pid(unit: str) -> int:
    return int(sh(f"systemctl show --value --property MainPID {unit}"))


def journal(unit: str) -> list[dict[str, object]]:
    lines = sh(f"journalctl --quiet --output cat _SYSTEMD_UNIT={unit}.service").splitlines()
    return [json.loads(line) for line in lines if not line.startswith(RELOAD_SAYS)]


def installs_and_waits_for_its_camera() -> str:
    sh("/opt/irispad/bin/irispad install")
    settings = Path("/etc/irispad/irispad.toml")
    edited = settings.read_text().replace("# port", "port").replace("[worker]", "[worker]\nmax_age_ms = 1000")
    settings.write_text(edited)
    Path("/etc/irispad/cameras/door.toml").write_text(f"[camera]\ndevice = 0\n{VGA}")
    sh(f"systemctl enable --now irispad.target {CAPTURE}")
    noticed(Fault.UNPLUGGED)
    sh(VIVID)
    flowing()
    return sh(f"systemctl is-active irispad.target irispad-engine {WORKER} {CAPTURE}").replace("\n", " ")


def every_format_gives_the_same_ramp_with_padded_rows_too() -> str:
    """vivid pads its rows only when it is asked to, so here the reader is made to ask."""

    def padding(device: Device, request: int, argument: Any) -> Any:
        if request == kernel.S_FMT:
            pix = argument.fmt.pix_mp.plane_fmt[0] if device.many_planes else argument.fmt.pix
            pix.bytesperline = stride
        return call(device, request, argument)

    call = Device.call
    worst: dict[str, int] = {}
    for planes in (1, 2):
        sh(f"{VIVID} multiplanar={planes}; udevadm settle; v4l2-ctl --set-ctrl test_pattern={GREY_RAMP}")
        with closing(Device(CAMERA)) as device, patch.object(Device, "call", padding):
            for name in sorted({mode.format for mode in device.modes()} & set(FORMATS)):
                for stride in (0, 2048):
                    pictures = open_camera(
                        str(CAMERA), CameraSettings(format=name, width=640, height=480)
                    ).pictures
                    picture = next(pictures)
                    del pictures
                    assert isinstance(picture, Picture)
                    assert (device.layout().stride == 2048) == bool(stride), name
                    error = np.abs(picture.image[400:, 2:-2] - np.arange(2, 638) * 256 / 640).max()
                    worst[name] = max(worst.get(name, 0), round(error))
        sh("rmmod vivid")
    assert len(worst) > 20, worst
    assert max(worst.values()) < 8, worst
    return f"the largest error of each, in grey levels: {worst}"


def it_lists_its_camera_and_records_it() -> str:
    sh("useradd --create-home --groups irispad,video member && useradd outsider")
    listing = sh("irispad cameras", "member")
    assert all(words in listing for words in ("gain_automatic = ", 'device = "/dev/v4l/by-path/')), listing
    assert "another program is using" in sh("irispad capture 0", "member", status=2)
    sh("irispad record --force --seconds 1 /home/member/bars.mcap", "member")
    frame = next(read_recording(Path("/home/member/bars.mcap"))).frame
    assert (frame.width, frame.height, frame.live, frame.camera) == (640, 480, True, "vivid-000-vid-cap")
    return listing[listing.index("[camera]") :].replace("\n", " ")


def controls_are_read_back_and_views_are_cut() -> str:
    set_camera('format = "MJPG"')
    noticed(Fault.UNUSABLE)
    assert "no mode with format = MJPG" in sh(f"systemctl show --property StatusText {CAPTURE}")
    views = (
        "[camera.views.a]\ncrop = [0, 0, 320, 480]\n[camera.views.b]\ncrop = [320, 0, 320, 480]\nrotate = 90"
    )
    set_camera(f"gain = 77\n{VGA}[camera.controls]\nhue = -5\ninteger_64_bits = {2**40}\n{views}")
    flowing("a")
    flowing("b")
    values = sh("v4l2-ctl --get-ctrl gain,gain_automatic,hue,integer_64_bits").splitlines()
    assert set(values) == {"gain: 77", "gain_automatic: 0", "hue: -5", f"integer_64_bits: {2**40}"}, values
    sizes = {each.source: (each.width, each.height) for each in Client().status().sources}
    assert (sizes["a"], sizes["b"]) == ((320, 480), (480, 320))
    set_camera(f'format = "GREY"\n{VGA}')
    flowing()
    return "MJPG refused, controls set, two sources from one sensor"


def camera_faults_heal() -> str:
    pid, found, late = main_pid(CAPTURE), [], []
    for fault, cause, cure in (
        (Fault.STALLED, "percentage_of_dropped_buffers=100", "v4l2-ctl -c percentage_of_dropped_buffers=0"),
        (Fault.FROZEN, "osd_text_mode=2", "v4l2-ctl -c osd_text_mode=0"),
        (Fault.UNPLUGGED, "disconnect=1", f"sleep 1; rmmod vivid || (sleep 3; rmmod vivid); {VIVID}"),
    ):
        sh(f"v4l2-ctl -c {cause}")
        seconds = noticed(fault)
        if seconds >= 2:
            late.append((fault, seconds))
        sh(cure)
        healed = until(lambda status: (door := source(status)) and not door.fault)
        flowing()
        found.append(f"{fault} noticed in {seconds:.1f} s, healed in {healed:.1f} s")
    assert not late, late  # only now, so that the later checks get a camera that works
    assert main_pid(CAPTURE) == pid
    return "; ".join(found)


def a_paused_capture_sends_its_old_buffers_as_old() -> str:
    pid, decisions = main_pid(CAPTURE), Client().decisions()
    next(decisions)
    os.kill(pid, signal.SIGSTOP)
    time.sleep(3)
    woken_at = time.monotonic()
    os.kill(pid, signal.SIGCONT)
    stale = 0
    for decision in decisions:
        stale += decision.reason == "stale" and (decision.latency_ms or 0) > 2000
        if (decision.sent_at or 0) > woken_at:
            break
    assert stale
    return f"{stale} stale"


def killed_and_hung_processes_come_back() -> str:
    found = []
    for unit in (WORKER, CAPTURE):
        for number in (signal.SIGKILL, signal.SIGSTOP):
            pid = main_pid(unit)
            os.kill(pid, number)
            found.append(f"{unit} {number.name} {flowing():.0f} s")
            assert main_pid(unit) != pid
    return ", ".join(found)


def a_step_of_the_clock_changes_nothing() -> str:
    pids = main_pid(WORKER), main_pid(CAPTURE)
    for step in ("-1 day", "+2 days"):
        decisions = Client().decisions()
        before = next(decisions)
        sh(f"date --set '{step}'")
        after = [next(decisions) for _ in range(30)]
        assert {(each.run, each.reason) for each in after} == {(before.run, before.reason)}
    assert (main_pid(WORKER), main_pid(CAPTURE)) == pids
    return "a day back, two days on"


def only_members_get_in() -> str:
    for command in ("watch", "record /tmp/x.mcap", "capture simulator", "activate /srv/vga"):
        assert "Join the group irispad" in sh(f"irispad {command}", "outsider", status=2)
    assert "another worker" in sh("irispad worker", "member", status=2)
    return "an outsider is told which group to join, and a second worker is refused"


def a_member_changes_the_model() -> str:
    pid, ids = main_pid(WORKER), []
    sh("systemctl restart irispad.target")
    flowing()
    assert main_pid(WORKER) != pid
    pid = main_pid(WORKER)
    assert "no usable frame" in sh(
        "echo | irispad commission stream --seconds 1 --allow-thin --out ~member/bars", "member", status=2
    )
    for argument in ("~member/vga", "~member/vga-2", "--previous"):
        sh(f"umask 077; cp -r /srv/* ~member/; irispad activate {argument}", "member")
        ids.append(Client().status().model)
    assert ids[0] == ids[2] != ids[1]
    sh("ln -sfn /nowhere /var/lib/irispad/current")
    sh(f"systemctl reload {WORKER}", status=1)
    assert Client().status().model == ids[0]
    sh(f"ln -sfn models/{ids[1]} /var/lib/irispad/current && systemctl reload {WORKER}")
    assert (Client().status().model, main_pid(WORKER)) == (ids[1], pid)
    # An emulated worker drops frames, and `doctor` rightly says so.
    findings = sh("irispad doctor --json 2>/dev/null || [ $? = 1 ]", "member")
    ok = {each["check"]: each["ok"] for each in map(json.loads, findings.splitlines())}
    assert ok["worker"], findings
    assert {check for check in ok if not ok[check]} <= {"frames"}, findings

    set_camera("width = 320\nheight = 180\nfps = 10")
    flowing()
    assert "door gives 320x180" in sh("irispad activate --previous", "member", status=2)
    return f"\n{findings}"


def it_can_be_seen() -> str:
    with urlopen("http://127.0.0.1:9464/metrics") as response:
        assert b'irispad_camera_up{source="door"} 1.0' in response.read()
    events = {str(line["event"]) for unit in (WORKER, CAPTURE) for line in journal(unit)}
    assert {"ready", "reloaded", "reload refused", "camera fault", "capturing"} <= events
    assert "Max core file size        0 " in Path(f"/proc/{main_pid(WORKER)}/limits").read_text()
    return f"metrics, and JSON logs of {sorted(events)}"


def the_drop_in_lets_gstreamer_work() -> str:
    """Debian 12's OpenCV is too old for a pipeline, so GStreamer's own launcher takes the capture's place."""
    unit, folder = "irispad-capture@piped", Path("/etc/systemd/system/irispad-capture@piped.service.d")
    folder.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        pipeline = f"videotestsrc num-buffers=1 ! videoconvert ! tcpclientsink host=127.0.0.1 port={port}"
        (folder / "launcher.conf").write_text(
            f"[Service]\nType=oneshot\nRestart=no\nExecStart=\nExecStart=/usr/bin/gst-launch-1.0 {pipeline}\n"
            "ExecStart=/bin/ls /tmp/stands-for-argus\n"
        )
        Path("/tmp/stands-for-argus").touch()
        sh(f"systemctl daemon-reload; systemctl start {unit}", status=1)
        (folder / "gstreamer.conf").symlink_to("/usr/local/share/irispad/gstreamer.conf")
        sh(f"systemctl daemon-reload; systemctl start {unit}")
        assert server.accept()[0].recv(1)
    assert Path("/var/cache/irispad-gstreamer/registry.bin").exists()
    return "it fails without it; with it, it reaches the network and /tmp, and keeps its registry"


def an_image_starts_with_its_model() -> str:
    sh("irispad install --root /image --model /srv/vga")
    sh("systemctl stop irispad.target && rm -r /var/lib/irispad")
    sh("cp -a /image/var/lib/irispad /var/lib/ && systemd-tmpfiles --create irispad.conf")
    sh("systemctl start irispad.target")
    until(lambda status: status.commissioned)
    return f"model {Client().status().model}"


def main() -> None:
    assert "systemd.unit=checks.service" in Path("/proc/cmdline").read_text(), "this is not the guest"
    failed = False
    for check in (
        every_format_gives_the_same_ramp_with_padded_rows_too,
        installs_and_waits_for_its_camera,
        it_lists_its_camera_and_records_it,
        controls_are_read_back_and_views_are_cut,
        camera_faults_heal,
        a_paused_capture_sends_its_old_buffers_as_old,
        killed_and_hung_processes_come_back,
        a_step_of_the_clock_changes_nothing,
        only_members_get_in,
        a_member_changes_the_model,
        it_can_be_seen,
        the_drop_in_lets_gstreamer_work,
        an_image_starts_with_its_model,
    ):
        try:
            print(f"ok  {check.__name__.replace('_', ' ')}: {check()}")
        except Exception:  # a run is slow, so the later checks still get their turn
            failed = True
            print(sh("journalctl --no-pager --lines 20 --unit 'irispad*'"), traceback.format_exc())
    print("SOME CHECKS FAILED" if failed else "ALL CHECKS PASSED")


if __name__ == "__main__":
    main()
