"""Logs as users have them."""

import gzip
import json
import subprocess
import sys
import time
import tracemalloc

import pytest

from appliance.errors import IrispadError
from appliance.reporting.period import Period
from appliance.reporting.report import report_on
from tests.reporting.script import DAY, MONDAY, Log, iso
from tests.support import IRISPAD

LOG = (
    Log().ready(0).eye(10).eye(10, source="right").eye(20, "attack").stopped(30).ready(40).eye(DAY, "no_life")
)
LINES = LOG.lines
TEXT = "".join(LINES)


@pytest.mark.parametrize(
    "saved",
    [
        lambda line: f"Mar 01 00:00:00 door irispad-worker[812]: {line}",
        lambda line: json.dumps({"_PID": "812", "MESSAGE": line.strip(), "PRIORITY": "6"}) + "\n",
        lambda line: "\ufeff" + line.replace("\n", "\r\n\r\n"),
        lambda line: "\0" * 250_000 + line,  # what a power cut leaves
        lambda line: line.replace('"frames": 9', '"frames": 9.0').replace('"wait": 1.0', '"wait": "1.0"'),
    ],
    ids=["short", "json", "windows", "zeros", "shipped"],
)
def test_each_form_reads_like_the_plain_one(report, saved):
    assert report([*map(saved, LINES)]) == report(LINES)


def test_files_may_be_gzipped_overlap_and_come_in_any_order(cli, report, tmp_path):
    (folder := tmp_path / "logs").mkdir()
    (folder / "worker.log").write_text("".join(LINES[4:]))
    (folder / "worker.log.1").write_text("".join(LINES[2:6]))
    (folder / "worker.log.2.gz").write_bytes(gzip.compress("".join(LINES[:2]).encode()))
    expected = report(LINES) | {"lines": len(LINES) + 2}
    assert cli("report", *sorted(folder.iterdir()), "--json") == cli("report", folder, "--json") == [expected]


def test_a_longer_log_takes_only_a_few_bytes_more_for_each_visit(tmp_path):
    def peak(visits):
        log = Log()
        for visit in range(visits):
            log.eye(10 * visit)
        (tmp_path / "worker.log").write_text("".join(reversed(log.lines)))
        tracemalloc.start()
        try:
            assert report_on([tmp_path / "worker.log"], Period()).visits == visits
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    short = peak(100)
    assert peak(5100) - short < 5000 * 30


def test_standard_input():
    result = subprocess.run([*IRISPAD, "report", "-", "--json"], input=TEXT, capture_output=True, text=True)
    assert (json.loads(result.stdout)["visits"], result.returncode) == (3, 0)


def test_foreign_and_cut_lines_are_counted_and_skipped(report):
    foreign = [
        "-- Boot 1f3a --",
        "Traceback (most recent call last):",
        LINES[1][:90],
        LINES[1][90:-1],
        LINES[1].replace("2027", "1970").strip(),
        LINES[1].replace('"wait": 1.0', '"wait": 1e999').strip(),
        '{"event": "presentation", "timestamp": "2027-03-01T00:00:00Z"}',
        '{"MESSAGE": [27, 91]}',
        '{"MESSAGE": "Started irispad worker."}',
        '{"other": "program"}',
        '{"a":' * 9000,
    ]
    dropped = '{"event": "log lines were dropped", "level": "warning", "count": 7}\n'
    found = report([*(line + "\n" for line in foreign), dropped, *LINES])
    assert (found["skipped"], found["doors"]) == (len(foreign), report(LINES)["doors"])
    assert "7 lines" in found["notes"][0]


def test_a_file_that_gives_less_than_it_should_is_named(cli, tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(TEXT.encode())[:-9])
    (tmp_path / "wide.log").write_text(TEXT, "utf-16")
    (found,) = cli("report", tmp_path / "cut.gz", tmp_path / "wide.log", "--json", status=2)
    assert found["by_outcome"]["attack"] == 1
    assert ("cut.gz is damaged" in found["unreadable"][0], "wide.log" in found["notes"][0]) == (True, True)
    with pytest.raises(IrispadError, match=r"no line of a worker in .*wide\.log.*UTF-8"):
        cli("report", tmp_path / "wide.log")


@pytest.mark.parametrize(
    ("fields", "outcome", "cause"),
    [
        ({"verdict": "bona_fide", "accepted": 9}, "accepted", None),
        ({"verdict": "attack"}, "attack", "texture"),
        ({"locked": True}, "locked", "repeated_attacks"),
        ({"reason": "camera_changed"}, "fault", "camera_changed"),
        ({"reason": "repeated", "frames": 2}, "fault", "repeated"),
        ({"reason": "too_far", "frames": 20}, "poor_quality", "too_far"),
        ({"frames": 3}, "poor_quality", "too_few_frames"),
        ({"reason": "occluded"}, "no_life", "no_stretch"),  # a blink
        ({"frames": 50}, "no_life", "no_stretch"),
    ],
)
def test_lines_of_version_0_3_get_an_outcome(report, fields, outcome, cause):
    line = {
        "live": True, "requested": False, "presentation": 1, "verdict": "undecided", "accepted": 0,
        "frames": 140, "highest_score": 0.2, "reason": None, "seconds": 5.0, "model": "m", "life_after": None,
        "group": "front", "locked": False, "recording": None,
    } | fields  # fmt: skip
    log = (
        Log().say(10, "presentation", source="left", **line).say(10.1, "presentation", source="right", **line)
    )
    found = report(log)
    assert (found["visits"], found["by_outcome"][outcome], found["median_wait"]) == (1, 1, None)
    assert ([each["cause"] for each in found["causes"]] or [None]) == [cause]
    assert "inferred" in found["notes"][0]


def test_without_a_file_it_reads_the_journal_up_to_now(cli, tmp_path, monkeypatch):
    """This machine's journal has no worker, so a script stands in for journalctl."""
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(IrispadError, match="no journalctl"):
        cli("report")

    def journal(text, status=0):
        script = f"import sys; open({str(tmp_path / 'asked')!r}, 'w').write(str(sys.argv)); print({text!r})"
        (tmp_path / "journalctl").write_text(f"#!{sys.executable}\n{script}; sys.exit({status})")
        (tmp_path / "journalctl").chmod(0o755)

    for status, cause in ((0, "journal shows no line"), (1, "journalctl failed")):
        journal("", status)
        with pytest.raises(IrispadError, match=f"{cause}.*sudo"):
            cli("report")
    now = time.time() - MONDAY
    journal("".join(Log().ready(now - 3 * DAY).eye(now - 3 * DAY).stopped(now - 2 * DAY).lines))
    (found,) = cli("report", "--since", "2h", "--json")
    assert (found["visits"], found["down_seconds"]) == (0, pytest.approx(7200, abs=300))
    assert (found["outages"][0]["ended"], found["until"] > iso(now - 2)) == (False, True)
    assert all(each in (tmp_path / "asked").read_text() for each in ("irispad-worker", "--since=@"))
