import pytest

from tools import measure_presentations as simulation
from tools.measure_presentations import accepted


@pytest.mark.parametrize("interruption", [".", "o", "|", " " * 9, "B"])
def test_what_follows_an_interruption_inherits_nothing(interruption):
    assert accepted("b" * 6 + interruption + "b" * 5) == [5]


def test_dropped_repeated_and_stray_frames_do_not_shut_a_live_eye_out():
    assert accepted("b  b rb b rbb") == [12]
    assert accepted("b" * 8 + "ab")[-1] == 9
    assert accepted(("b" * 20 + "a") * 50 + "b")[-1] == 1050


@pytest.mark.parametrize(
    "trick", ["." * 58, "|", "B", "o" * 100, "r" * 100, " " * 100 + ".", ("." * 50 + "a") * 3]
)
def test_suspicion_survives(trick):
    assert accepted("aaa" + trick + "b" * 100) == []


def test_suspicion_ends_with_two_seconds_of_empty_view():
    assert accepted("aaa" + "." * 61 + "b" * 6) == [69]


def test_between_requests_silence_is_an_empty_view():
    assert accepted("aaa" + " " * 55 + "b" * 20, requested=True) == []
    assert accepted("aaa" + " " * 61 + "b" * 6, requested=True) == [69]


@pytest.mark.parametrize("requested", [False, True])
@pytest.mark.slow
def test_the_rates_that_the_docs_state(requested):
    got_in = {name: simulation.got_in(scripts, requested) for name, scripts in simulation.scripts().items()}
    assert max(got_in["attack, shaken"], got_in["attack, hidden"]) <= got_in["attack, held"] <= 50
    assert got_in["live, 300 ms"] >= 990
