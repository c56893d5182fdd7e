"""The report on what a real worker wrote."""

import time

from structlog.testing import capture_logs

from appliance.service.reporter import HEARTBEAT_EVERY, Reporter
from appliance.wire.messages import Fault, FaultReport, SourceStatus, Status, encode
from tests.reporting.script import MONDAY, Log
from tests.service.rig import EMPTY, LIVE, PRINT, worker
from tests.support import frame


def test_two_views_a_kill_and_a_camera_fault(run_dir, model_dir, tmp_path, report):
    (settings := tmp_path / "settings.toml").write_text("[worker]\nmax_age_ms = 10000")

    def show(rig, pictures, group):
        for number, picture in enumerate(pictures):
            for source in ("left", "right"):
                rig.decide(frame(picture, number, source=source, group=group, stream_time=number / 5))

    with worker(run_dir, model_dir, "--config", settings) as rig:
        show(rig, [LIVE] * 8 + [EMPTY] * 11, group="front")
        lines = []
        while sum('"presentation", ' in line for line in lines) < 2:
            lines.append(rig.process.stderr.readline())
    with worker(run_dir, model_dir, "--config", settings) as rig:
        show(rig, [PRINT] * 4, group="back")
        rig.frames.send(encode(FaultReport(source="left", fault=Fault.UNPLUGGED)))
        while not any(each.fault is Fault.UNPLUGGED for each in rig.status().sources):
            pass
        rig.process.terminate()
        lines += rig.process.stderr
    found = report(lines + Log().ready(time.time() - MONDAY + 1).lines)
    assert ([door["door"] for door in found["doors"]], found["skipped"]) == (["back", "front"], 0)
    assert (found["visits"], found["by_outcome"]["accepted"], found["by_outcome"]["attack"]) == (2, 1, 1)
    assert 1 <= found["median_wait"] <= 1.01
    assert {(None, "killed"), (None, "stopped")} <= {
        (each["source"], each["cause"]) for each in found["outages"]
    }
    assert "left" in [each["source"] for each in found["outages"]]


def test_a_view_with_an_outage_and_no_presentation_belongs_to_its_door(report):
    fields = dict.fromkeys(SourceStatus.__struct_fields__) | {"live": True, "fault": Fault.UNPLUGGED}
    views = [SourceStatus(**fields | {"source": name, "group": "front"}) for name in ("left", "right")]
    required = {name: [] for name in Status.__struct_fields__}
    with capture_logs() as lines:
        Reporter(None).beat(Status(**required | {"sent_at": 0, "sources": views}))
    (door,) = report(Log().ready(0).eye(10, source="right").say(60, **lines[0]).running(120, 120).lines)[
        "doors"
    ]
    assert (door["door"], door["visits"], door["down_seconds"]) == ("front", 1, 60)


def test_the_worker_says_once_a_minute_that_it_runs():
    reporter, start = Reporter(None), time.monotonic()
    required = {name: [] for name in Status.__struct_fields__}
    with capture_logs() as lines:
        for second in range(int(3.5 * HEARTBEAT_EVERY)):
            reporter.beat(Status(**required | {"sent_at": start + second}))
    assert [(line["event"], line["cameras_down"]) for line in lines] == [("running", {})] * 3
