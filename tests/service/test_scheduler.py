from collections import Counter

import pytest

from appliance.service.scheduler import Scheduler


def served(costs, eyes, seconds=10):
    """Every source offers 30 frames a second, and the newest wins. Gives the frames judged of each."""
    scheduler, judged, last, now = Scheduler(), Counter(), dict.fromkeys(costs, -1), 0.0
    while now < seconds:
        if waiting := [name for name in costs if int(30 * now) > last[name]]:
            name = scheduler.next_of(waiting, now)
            last[name], start, now = int(30 * now), now, now + costs[name]
            scheduler.charge(name, start, now, name in eyes)
            judged[name] += 1
        else:
            now += 0.001
    return judged


def test_an_eye_gets_every_frame_beside_busy_scenes_and_they_are_still_searched():
    judged = served({**dict.fromkeys("abcdefg", 0.015), "eye": 0.003}, {"eye"})
    assert judged.pop("eye") >= 297  # three go by before its first turn shows that it is an eye
    assert min(judged.values()) >= 80


def test_a_costly_eye_takes_no_more_than_its_share():
    judged = served({"huge": 0.03, "a": 0.02, "b": 0.02}, {"huge"})
    assert 0.03 * judged["huge"] == pytest.approx(10 / 3, rel=0.1)


def test_equal_sources_get_equal_time():
    judged = served(dict.fromkeys("abcdefgh", 0.01), set("abcdefgh"))
    assert len(judged) == 8
    assert max(judged.values()) - min(judged.values()) <= 2


def test_a_newcomer_is_served_beside_an_eye_that_never_pauses():
    scheduler = Scheduler()
    for turn in range(1000):
        scheduler.charge("eye", turn / 500, (turn + 0.95) / 500, saw_eye=True)
    assert scheduler.next_of(["eye", "newcomer"], 2.0) == "newcomer"
