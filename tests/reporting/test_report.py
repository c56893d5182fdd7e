from collections import Counter

import numpy as np
import pytest

from appliance.errors import IrispadError
from appliance.wire.events import advice_for
from tests.evaluation.test_evaluate import Page
from tests.reporting.script import CAUSES, DAY, HOUR, Log, week

BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"


def endings(found):
    return {(each["outcome"], each["cause"]): each["visits"] for each in found["causes"]}


def outages(found):
    return [(each["source"], each["cause"], each["seconds"], each["ended"]) for each in found["outages"]]


def test_a_scripted_week_gives_the_scripts_counts(report):
    log, counts, waits = week()
    found = report(log)
    assert counts == Counter(
        {
            (door["door"], day["day"], outcome): visits
            for door in found["doors"]
            for day in door["days"]
            for outcome, visits in day["by_outcome"].items()
        }
    )
    totals = Counter(outcome for _, _, outcome in counts.elements())
    assert (found["by_outcome"], found["visits"], set(totals)) == (totals, 330, set(CAUSES))
    assert [found["median_wait"], found["p95_wait"]] == pytest.approx(
        np.percentile(waits, [50, 95]), abs=0.01
    )
    assert found["causes"][0] == {
        "outcome": "poor_quality",
        "cause": "out_of_focus",
        "visits": totals["poor_quality"],
        "advice": advice_for("out_of_focus"),
    }
    assert outages(found) == [
        (None, "stopped", 600, True), (None, "killed", 45, True), ("store", "unplugged", HOUR, True),
    ]  # fmt: skip
    assert [(door["locks"], door["locked_seconds"], door["down_seconds"]) for door in found["doors"]] == [
        (1, 30, 645), (0, 0, 645 + HOUR),
    ]  # fmt: skip
    assert [day["day"] for day in found["doors"][0]["days"] if day["down_is_upper_bound"]] == ["2027-03-05"]
    assert (found["lines"], found["skipped"], found["notes"]) == (len(log.lines), 0, [])


@pytest.mark.parametrize(
    ("eyes", "visits"),
    [
        ([(0, "left", 3), (0.1, "right", 3)], 1),
        ([(0, "left", 3), (3.5, "right", 1)], 1),
        ([(0, "left", 20), (1, "right", 1), (9, "right", 1)], 1),
        ([(0, "left", 3), (5, "right", 3)], 2),
        ([(0, "left", 3), (3.5, "left", 3)], 2),
        ([(0, "left", 3), (0, "right", 3.3), (5.1, "left", 3), (5.4, "right", 3)], 2),
    ],
)
def test_eyes_that_are_in_view_together_are_one_visit(report, eyes, visits):
    log = Log()
    for time, source, seconds in eyes:
        log.eye(time, source=source, seconds=seconds, late=9 if source == "left" else 2)
    assert report(log)["visits"] == visits


def test_a_visit_ends_as_its_most_telling_eye_and_waits_from_its_first(report):
    log = Log().eye(0, "no_life").eye(0.5, "accepted", "right", wait=1.0)
    log.eye(10, "poor_quality", seconds=5).eye(10, "no_life", "right")
    log.eye(20, "attack", cause="other_attack", seconds=5).eye(20, "attack", "right")
    log.eye(30, "accepted", wait=0.2).eye(31, "attack", "right")
    found = report(log)
    assert endings(found) == {("attack", "texture"): 2, ("no_life", "no_stretch"): 1}
    assert (found["median_wait"], found["accepted_attacks"]) == (1.5, 1)
    assert "The door may have opened" in found["notes"][0]


def test_a_camera_requests_and_a_replay_of_one_name_are_three_doors(report):
    log = Log().ready(0).eye(1).eye(1, source="right", requested=True).eye(1, source="right", live=False)
    found = report(log.stopped(10).ready(15))
    keys = ("requested", "live", "visits", "down_seconds")
    doors = [tuple(door[key] for key in keys) for door in found["doors"]]
    assert doors == [(False, False, 1, 0), (False, True, 1, 5), (True, True, 1, 5)]


def test_days_are_local_and_one_may_have_23_hours(report, zone):
    zone(BERLIN)
    log = Log().ready(0).eye(23 * HOUR - 1).eye(23 * HOUR + 9).stopped(26 * DAY + 22 * HOUR).ready(28 * DAY)
    (door,) = report(log)["doors"]
    assert [(day["day"][5:], day["visits"], day["down_seconds"] / HOUR) for day in door["days"]] == [
        ("03-01", 1, 0), ("03-02", 1, 0), ("03-27", 0, 1), ("03-28", 0, 23), ("03-29", 0, 2),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("flags", "visits", "down_hours"),
    [
        (["--since", "2027-03-02", "--until", "2027-03-02"], 2, 2),
        (["--since", "2027-03-02 12:00"], 2, 0),
        (["--until", "2027-03-02T11:00:00Z"], 2, 4),
    ],
)
def test_a_period_takes_whole_days_and_its_part_of_an_outage(report, zone, flags, visits, down_hours):
    zone(BERLIN)
    log = Log().ready(0).stopped(21 * HOUR).ready(25 * HOUR)
    for hour in (9, 24 + 9, 24 + 20, 48 + 9):
        log.eye(hour * HOUR)
    found = report(log, *flags)
    assert (found["visits"], found["down_seconds"]) == (visits, down_hours * HOUR)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--since 01/02/2027", "not a time"),
        ("--since 99999999999d", "not a time"),
        ("--since 2027-03-02 --until 2027-03-01", "not before"),
        ("--since 2028-01-01", "runs from 2027-03-01 00:00 to 2027-03-01 01:00"),
    ],
)
def test_a_period_that_cannot_be_meant_is_refused(report, flags, cause):
    with pytest.raises(IrispadError, match=cause):
        report(Log().ready(0).stopped(HOUR), *flags.split())


def test_a_captures_lines_tell_of_its_camera_and_not_of_the_worker(report):
    log = Log().ready(0).eye(1).eye(1, source="right").say(50, "stopped").say(51, "stopped", frames=3)
    log.say(100, "camera fault", sources=["left", "right"], fault="frozen").stopped(110).ready(120)
    log.say(130, "capturing", sources=["left", "right"]).say(
        150, "camera fault", sources=["back"], fault="stalled"
    )
    found = report(log.eye(195))
    assert {door["door"]: door["down_seconds"] for door in found["doors"]} == {"back": 10 + 50, "front": 30}
    assert (outages(found)[-1], found["skipped"]) == (("back", "stalled", 50, False), 0)


def test_late_lines_do_not_shorten_an_outage(report):
    """An attack's line may follow "stopped", and after a kill the next worker writes it."""
    log = Log().ready(0).eye(5, "attack").stopped(9).ready(100).running(160, 160).ready(200)
    log.say(200.1, "presentation", source="left", group="front", outcome="attack", seconds=30, began=None)
    found = report(log)
    assert (outages(found), found["visits"]) == ([(None, "stopped", 91, True), (None, "killed", 40, True)], 2)


def test_a_missing_file_is_no_downtime_and_a_worker_that_stays_away_is(report):
    log = Log().ready(0).running(60, 600).running(DAY, DAY + 600).say(DAY + HOUR, "capturing", sources=["a"])
    found = report(log)
    assert outages(found) == [(None, "killed", HOUR - 600, False)]
    assert "missing for 23.8 h" in found["notes"][0]


def test_a_lock_counts_once_and_ends_by_its_line_or_its_time(report):
    found = report(Log().lock(0, 30, lifted_after=5).lock(100, 60).ready(110).lock(111, 49).ready(900))
    assert (found["locks"], found["locked_seconds"]) == (2, 65)


def test_names_stay_text_in_the_table_and_the_page(cli, tmp_path):
    name, cause = "<b>[red]$\\x$\x1b[2J\u202e", "<i>new\n"
    log = (
        Log().eye(0, group=name).eye(DAY, "fault", group=name, cause=cause).running(DAY, DAY, **{name: cause})
    )
    (path := tmp_path / "worker.log").write_text("".join(log.lines))
    printed = cli("report", path)
    assert cli("report", path, "--html", tmp_path / "r.html") == ""
    page = Page((tmp_path / "r.html").read_text())
    assert (page.tags & {"b", "i", "script"}, [source[:5] for source in page.sources]) == (
        set(),
        ["data:"] * 2,
    )
    for text in (printed, page.text):
        assert all(words in text for words in ("<b>[red]$\\x$\\x1b[2J\\u202e", "<i>new\\n", "2027-03-02"))
        assert not {"\x1b", "\u202e"} & set(text)
    with pytest.raises(IrispadError, match="given twice"):
        cli("report", path, "--html", path, "--force")
