import socket
import subprocess
from urllib.request import urlopen

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from appliance.client import Client
from appliance.wire.messages import Fault, FaultReport, encode
from tests.service.rig import EMPTY, LIVE, PATIENCE, PRINT, worker
from tests.support import frame, irispad, json_lines, running

NAME = 'door "1"\n\x1b[2J'


def test_each_presentation_leaves_one_line_in_the_log(rig, model):
    script = [LIVE] * 8 + [EMPTY] * 2 + [LIVE] + [EMPTY] * 9 + [PRINT] * 4
    for sequence, image in enumerate(script):
        rig.decide(frame(image, sequence, source=NAME, stream_time=sequence / 4))
    log = rig.log()
    assert [
        (
            line["source"],
            line["presentation"],
            line["verdict"],
            line["outcome"],
            line["wait"],
            line["accepted"],
            line["frames"],
            line["model"],
        )
        for line in log
        if line["event"] == "presentation"
    ] == [
        (NAME, 1, "bona_fide", "accepted", 1.25, 3, 9, model.id),
        (NAME, 2, "attack", "attack", None, 0, 4, model.id),
    ]
    assert len(str(log)) < 2000


def test_an_unlock_that_lifts_nothing_is_not_logged(rig):
    with Client() as client:
        assert client.unlock("left", timeout=PATIENCE) == []
    assert [line["event"] for line in rig.log()] == ["ready", "stopped"]


def test_without_settings_the_worker_listens_on_no_port(rig):
    assert psutil.Process(rig.process.pid).net_connections("inet") == []


def test_metrics_count_frames_verdicts_stages_and_cameras(run_dir, model_dir, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    (tmp_path / "settings.toml").write_text(f"[metrics]\nport = {port}")
    with worker(run_dir, model_dir, "--config", tmp_path / "settings.toml") as rig:
        rig.frames.send(b"junk")
        rig.frames.send(encode(FaultReport(source=NAME, fault=Fault.STALLED, detail="Check its cable")))
        for sequence, image in enumerate((LIVE, LIVE, PRINT, EMPTY)):
            rig.decide(frame(image, sequence))
        rig.status()
        with urlopen(f"http://127.0.0.1:{port}/metrics") as response:
            families = text_string_to_metric_families(response.read().decode())
        assert [
            each.laddr.ip
            for each in psutil.Process(rig.process.pid).net_connections("inet")
            if each.status == "LISTEN"
        ] == ["127.0.0.1"]
        findings = {line["check"]: line["finding"] for line in json_lines(irispad("doctor", "--json"))}
    values = {
        (each.name, *each.labels.values()): each.value for family in families for each in family.samples
    }
    expected = {
        ("irispad_frames_received_total",): 5,
        ("irispad_frames_dropped_total", "malformed"): 1,
        ("irispad_verdicts_total", "", "bona_fide"): 2,
        ("irispad_verdicts_total", "no_iris", "undecided"): 1,
        ("irispad_stage_seconds_count", "network"): 3,
        ("irispad_camera_up", "left"): 1,
        ("irispad_camera_up", NAME): 0,
        ("irispad_camera_fault", "stalled", NAME): 1,
    }
    assert {key: values.get(key) for key in expected} == expected
    assert "is stalled: Check its cable" in findings["cameras"]


@pytest.mark.parametrize("command", [("worker",), ("capture", "63", "--wait"), ("capture", "simulator")])
def test_systemd_hears_ready_and_then_the_watchdog(run_dir, monkeypatch, command):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address := str(run_dir.path / "notify"))
        systemd.settimeout(PATIENCE)
        monkeypatch.setenv("NOTIFY_SOCKET", address)
        monkeypatch.setenv("WATCHDOG_USEC", "1000000")
        with running(*command, stderr=subprocess.DEVNULL):
            messages = [systemd.recv(1000) for _ in range(4)]
            if command == ("worker",):
                assert Client().status().runtime == "onnxruntime"
    assert messages[0].startswith(b"READY=1\nSTATUS=")
    assert messages[-2:] == [b"WATCHDOG=1"] * 2
