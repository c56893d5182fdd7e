import itertools
import re
import signal
from contextlib import suppress

import cv2
import pytest
from playwright.sync_api import expect

from appliance.client import Client
from appliance.errors import WorkerUnavailableError
from appliance.service.drift import WINDOW
from appliance.service.process import in_background
from appliance.wire.messages import Fault, FaultReport
from tests.console.support import MARKUP, camera, console, look
from tests.service.rig import EMPTY, LIVE, PRINT, worker
from tests.support import frame, fresh

pytestmark = pytest.mark.slow

IS_BLANK = (
    "canvas => !canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"
)
SHOWS_MASK = """() => {
  const canvas = document.querySelector("canvas");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.some((red, index) => index % 4 === 0 && red > data[index + 2] + 80);
}"""
DELAY = """
const prompt = fetch;
window.fetch = async (...request) => {
  const reply = await prompt(...request);
  await new Promise((resolve) => setTimeout(resolve, 1100));
  return reply;
};
"""


def test_each_loss_is_named_for_what_it_is_and_nothing_lost_looks_live(served, door, page, run_dir):
    cards, alarms = page.locator(".camera"), page.locator("#alarms")
    veil = cards.first.locator(".veil")
    page.goto(served.url)
    expect(cards).to_have_count(1)
    with camera(run_dir, cv2.GaussianBlur(LIVE, (0, 0), 4.5), source=MARKUP, camera=MARKUP) as other:
        expect(cards.last.locator("h2")).to_contain_text(f"{MARKUP}{MARKUP} · 640×480")  # noqa: RUF001
        expect(cards.last.locator(".guidance")).to_contain_text("Out of focus")
        look(page, "two-cameras")

        other.fault = FaultReport(source=MARKUP, fault=Fault.UNPLUGGED, detail="/dev/video1 has gone")
        expect(cards.last.locator(".veil")).to_contain_text("The camera is unplugged")
        expect(page.locator("#chip-cameras")).to_contain_text("1 camera lost")
        page.evaluate("scrollTo(0, 9999)")
        expect(alarms.get_by_text(f"Camera {MARKUP} is unplugged")).to_be_in_viewport(ratio=1)
        look(page, "camera-fault")

    for process, words, alarm in (
        (door.worker, "Worker lost", "The worker does not answer"),
        # The page says the first until its request times out, and the second from then on.
        (served.process, "No connection", re.compile("has dropped|The console does not answer")),
    ):
        expect(veil).to_be_hidden()
        page.wait_for_function(SHOWS_MASK)
        process.send_signal(signal.SIGSTOP)
        try:
            expect(veil).to_contain_text(words)
            expect(alarms).to_contain_text(alarm)
            expect(page.locator("#chip-cameras")).to_contain_text("Cameras?")
            expect(cards.first.locator(".verdict")).to_contain_text("No decision")
            assert cards.first.locator("canvas").evaluate(IS_BLANK)
            assert not re.search(
                r"\d (%|px|fps|ms)|\d%", cards.first.inner_text() + page.inner_text("#health")
            )
            expect(page.locator("#stages")).to_be_empty()
            look(page, words.lower().replace(" ", "-"))
        finally:
            process.send_signal(signal.SIGCONT)


def test_on_a_slow_link_the_page_works_and_says_that_it_lags(served, page):
    page.add_init_script(DELAY)
    page.goto(served.url)
    expect(page.locator("#alarms")).to_contain_text("The link is slow")
    expect(page.locator(".guidance")).to_have_text("The picture is good.")
    expect(page.locator("#stop")).to_be_hidden()
    look(page, "slow-link")

    page.click("#record")
    page.mouse.down()  # once more, since nothing seems to happen
    page.mouse.up()
    served.enough()
    page.click("#stop")
    expect(page.locator("#heading")).to_have_text("1 of 5 people recorded")
    expect(page.locator("#notice")).to_be_hidden()


def test_another_camera_is_an_alarm_and_can_be_commissioned(rig, run_dir, page):
    with console() as served:
        page.goto(served.url)
        expect(page.locator("#no-camera")).to_be_visible()
        expect(page.locator("#record")).to_be_disabled()
        look(page, "no-camera")
        with camera(run_dir, cv2.resize(LIVE, (800, 600))):
            expect(page.locator("#alarms")).to_contain_text("is not the one that the model was fitted on")
            expect(page.locator(".verdict")).to_contain_text("Another camera")
            look(page, "camera-changed")
            served.record()
            expect(page.locator("#heading")).to_have_text("1 of 5 people recorded")


def test_frames_by_request_are_shown_and_recorded_and_their_lock_can_be_lifted(
    run_dir, model_dir, page, tmp_path
):
    def send(stop):
        with Client() as client:
            for number in itertools.takewhile(lambda _: not stop.asked, itertools.count()):
                with suppress(WorkerUnavailableError):
                    client.check(fresh(shown[-1], number), source="gate")
                stop.wait(1 / 15)

    shown, verdict, alarms = [LIVE], page.locator(".verdict"), page.locator("#alarms")
    (settings := tmp_path / "settings.toml").write_text("[lockout]\nattacks = 1\nseconds = 3600")
    with worker(run_dir, model_dir, "--config", settings) as rig, console() as served:
        page.goto(served.url)
        with in_background(send):
            expect(page.locator(".camera .name")).to_have_text("gate (by request)")
            page.click("#record")
            served.enough()
            page.click("#stop")
            expect(page.locator("#recordings b")).to_have_text("Person 1")

            shown.append(PRINT)
            expect(alarms).to_contain_text("After repeated attacks, gate is locked.")
            expect(verdict).to_contain_text("LockedDoor stays shut for")
            expect(page.locator(".prompt")).to_contain_text("Please wait, or ask for help")
            look(page, "locked")
        while (status := rig.status()).sources:  # until the worker no longer lists the stage
            pass
        served.until(lambda state: state["worker"]["decided"] == status.requests > 0)
        expect(page.locator(".veil")).to_contain_text("Waiting for a frame")
        expect(page.locator("#record")).to_be_enabled()
        expect(page.locator("#chip-cameras")).not_to_contain_text("lost")
        page.get_by_label("Unlock gate").click()
        expect(alarms).not_to_contain_text("locked")


def test_alarms_stand_still_and_unlock_lifts_its_own_lock(run_dir, model_dir, page, tmp_path):
    def lock(name):
        while not client.check(fresh(PRINT, next(numbers)), source=name, timeout=20).locked_for:
            pass

    numbers, rows = itertools.count(), page.locator("#alarms p:has(button)")
    (settings := tmp_path / "settings.toml").write_text("[lockout]\nattacks = 1\nseconds = 3600")
    with worker(run_dir, model_dir, "--config", settings), console() as served, Client() as client:
        lock("north")
        lock("west")
        page.goto(served.url)
        page.get_by_label("Unlock west").focus()
        client.check(fresh(PRINT, 0), source="north", timeout=20)
        lock("east")
        expect(rows).to_contain_text(["north", "west", "east"])
        expect(page.get_by_label("Unlock west")).to_be_focused()
        page.get_by_label("Unlock west").click()
        expect(rows).to_contain_text(["north", "east"])
        expect(rows).to_have_count(2)
        assert sorted(each.group for each in client.status().locks) == ["east", "north"]


def test_the_light_can_be_tried_and_is_shown(rig, run_dir, page):
    with console() as served, camera(run_dir, EMPTY):
        page.goto(served.url)
        expect(page.locator(".guidance")).to_contain_text("No eye in view")
        expect(page.locator(".light")).to_be_hidden()
        for _ in range(20):  # on a busy machine the page may miss a pulse
            page.click("#try-light")
            with suppress(AssertionError):
                expect(page.locator(".light")).to_be_visible(timeout=3000)
                break
        else:
            pytest.fail("the light was never shown")
        look(page, "light")
        expect(page.locator(".light")).to_be_hidden()


def test_drift_is_an_alarm_and_says_what_to_check(rig, page):
    for number, image in enumerate(([LIVE // 4] * 3 + [EMPTY] * 9) * WINDOW):
        rig.decide(frame(image, number, stream_time=number / 4))
    with console() as served:
        page.goto(served.url)
        expect(page.locator("#alarms")).to_contain_text("Camera left has drifted since commissioning.")
        expect(page.locator("#health")).to_contain_text("On left, eyes are darker")
        look(page, "drift")
