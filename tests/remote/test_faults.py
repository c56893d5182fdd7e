"""Through a relay that holds, drops or cuts the traffic."""

import time
from contextlib import ExitStack, suppress
from threading import Timer

import pytest

from appliance.client import Client
from appliance.errors import WorkerUnavailableError
from appliance.wire.decision import Verdict
from tests.remote.support import PYTHON_STAGE, Relay, changed, stage
from tests.service.rig import LIVE, PATIENCE, PRINT, repeating
from tests.support import frame, fresh

pytestmark = pytest.mark.slow

MAX_AGE = 0.5


@pytest.fixture
def relay(door, key):
    with Relay(door.address) as relay:
        relay.key = changed(key, "relayed", address=relay.address)
        yield relay


def test_no_old_eye_is_given_and_the_stage_recovers(door, relay, c_stage):
    sent_at = {}

    def show(number):
        sent_at[number] = (sent := frame(LIVE, number, source="eyes")).sent_at
        door.decide(sent)
        time.sleep(1 / 30)

    with repeating(show), ExitStack() as stack:
        flags = ("-s", "eyes", "-m", MAX_AGE, relay.key)
        stages = [stack.enter_context(stage(*program, *flags)) for program in (PYTHON_STAGE, c_stage)]
        eyes = [each.next() for each in stages]
        # The short hold is over before a stage gives its connection up, so the old eyes do reach it.
        for mode, seconds in (("hold", 0.8), ("hold", 2), ("drop", 2), ("cut", 1)):
            with relay.in_mode(mode):
                time.sleep(seconds)
            restored_at = time.monotonic()
            for each in stages:
                eyes.append(each.next())
                while sent_at[int(eyes[-1]["frame"])] < restored_at:
                    eyes.append(each.next())
    # The margin is for a line's way from the stage to this process.
    assert max(each["at"] - sent_at[int(each["frame"])] for each in eyes) < MAX_AGE + 0.25


def test_an_answer_that_comes_late_is_not_accepted(relay):
    with Client(key=relay.key, max_age=MAX_AGE) as client:
        next(n for n in range(100) if client.check(fresh(LIVE, n), source="left", timeout=PATIENCE).accepted)
        relay.mode = "hold"
        Timer(0.8, setattr, (relay, "mode", "pass")).start()
        late = client.check(fresh(LIVE, 100), source="left", timeout=PATIENCE)
    assert not late.accepted


@pytest.mark.parametrize(("mode", "timeout"), [("hold", PATIENCE), ("cut", 0.5)])
def test_an_outage_is_no_empty_view_but_a_pause_of_the_stages_own_is(relay, mode, timeout):
    def show(image, numbers):
        """With a new client after each error, as a program may make."""
        decisions = []
        for number in numbers:
            with suppress(WorkerUnavailableError), Client(key=relay.key, max_age=PATIENCE) as client:
                decisions.append(client.check(fresh(image, number), source="left", timeout=timeout))
        return decisions

    assert show(PRINT, range(5))[-1].presentation.verdict is Verdict.ATTACK
    relay.mode = mode
    Timer(2.6, setattr, (relay, "mode", "pass")).start()
    after = show(LIVE, range(20))
    assert (after[-1].presentation.verdict, any(each.accepted for each in after)) == (Verdict.ATTACK, False)
    time.sleep(2.1)
    assert any(each.accepted for each in show(LIVE, range(20)))
