import signal

import psutil
import pytest
from playwright.sync_api import expect

from tests.console.support import MARKUP, PHONE_ON_ITS_SIDE, SMALL_LAPTOP, answer, look, recordings_in
from tests.service.rig import EMPTY
from tests.support import eye, irispad

pytestmark = pytest.mark.slow


def test_a_slip_while_recording_costs_no_other_recording(served, door, page, state):
    names, notice = page.locator("#recordings li:not(.removed) b"), page.locator("#notice")
    page.goto(served.url)
    expect(page.locator("#heading")).to_have_text("Aim the camera")
    expect(page.locator("#name")).to_be_focused()
    look(page, "aim")

    page.fill("#name", MARKUP)
    page.dblclick("#record")
    expect(page.locator("#stop")).to_be_focused()
    served.enough()
    look(page, "recording")
    expect(page.locator("#stop")).to_be_enabled()
    page.keyboard.press("Enter")
    expect(names).to_have_text([MARKUP])
    expect(notice).to_be_hidden()
    expect(page.locator("#name")).to_have_value("")

    page.click("#attack")
    look(page, "which-fake")
    answer(page, "A print")
    served.enough()
    page.click("#stop")
    page.click("#record")  # a person again, with nothing to set back
    served.enough()
    page.click("#drop")
    expect(names).to_have_text([MARKUP, "Print 1"])
    expect(page.locator(".removed b")).to_have_text("Person 1")
    served.record()
    expect(names).to_have_text([MARKUP, "Print 1", "Person 2"])
    assert [each["species"] for each in served.task()["recordings"]] == [None, "print", None]

    page.get_by_label(f"Remove {MARKUP}").dblclick(delay=120)
    expect(page.get_by_text("Undo")).to_be_focused()
    expect(names).to_have_text(["Print 1", "Person 2"])
    look(page, "removed")
    page.get_by_text("Undo").click()
    expect(names).to_have_count(3)

    page.fill("#name", "person 2")
    page.keyboard.press("Enter")
    expect(notice).to_contain_text("Person 2 has been recorded already")

    page.click("#discard")
    expect(page.locator("#question")).to_contain_text("The 3 recordings will be deleted.")
    look(page, "start-over")
    answer(page, "Cancel")
    expect(page.locator("#heading")).to_be_focused()
    assert len(recordings_in(state)) == 3
    page.click("#discard")
    answer(page, "Delete and start over")
    expect(notice).to_contain_text("The recordings are deleted.")
    assert {each.name for each in (state / "own").rglob("*") if each.is_file()} == {"lock"}


def test_a_low_window_shows_a_large_picture_beside_the_instructions(served, page):
    page.goto(served.url)
    expect(page.locator(".guidance")).to_have_text("The picture is good.")
    for size in (SMALL_LAPTOP, PHONE_ON_ITS_SIDE):
        page.set_viewport_size(size)
        for part in (".screen", ".verdict", ".guidance", ".meters", "#heading", "#hint", "#record"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
        picture = page.locator(".screen").bounding_box()
        assert min(picture["height"], 0.75 * picture["width"]) > 0.45 * size["height"]


def test_a_few_frames_are_no_person_and_a_full_disk_costs_only_that_recording(served, door, page, state):
    names, notice = page.locator("#recordings b"), page.locator("#notice")
    served.record()
    door.show(EMPTY)
    page.goto(served.url)
    page.fill("#name", "Ann")
    page.click("#record")
    served.reach("recording")
    while not served.task()["recordings"][-1]["usable"]:
        door.show(eye().image)
        door.show(EMPTY)
    expect(page.locator(".guidance")).to_have_text("No eye in view: look into the camera.")
    page.click("#stop")
    expect(notice).to_contain_text("The recording of Ann was dropped: it needs a second of usable frames")
    expect(page.locator("#name")).to_have_value("Ann")
    look(page, "too-short")

    door.show(eye().image)
    psutil.Process(served.process.pid).rlimit(psutil.RLIMIT_FSIZE, (500_000, psutil.RLIM_INFINITY))
    page.click("#record")
    expect(notice).to_contain_text("The recording of Ann stopped")
    expect(notice).to_contain_text("Free some space")
    expect(names).to_have_text(["Person 1"])
    look(page, "disk-full")
    assert len(recordings_in(state)) == 1


def test_the_work_outlives_the_ssh_session_and_is_kept_where_the_page_said(served, page, state):
    served.record(name="Ann")
    page.goto(served.url)
    page.click("#keep")
    expect(page.locator("#keep")).to_be_checked()
    archive = state / "own/irispad/recordings"
    expect(page.locator("#keep-text")).to_contain_text(f"in {archive}.")

    page.context.set_offline(True)
    served.process.send_signal(signal.SIGHUP)
    expect(page.locator("#alarms")).to_contain_text("your recordings wait")
    expect(page.locator("#record")).to_be_disabled()
    look(page, "tunnel-lost")
    served.process.stderr.read()  # until it lets go of the terminal
    assert (
        f"Carry on at {served.url} or end it with `kill {served.process.pid}`"
        in irispad("console", "--port", 0).stderr
    )

    page.context.set_offline(False)
    page.click("#discard")
    expect(page.locator("#recordings b")).to_have_text("Ann")
    expect(page.locator("#question")).to_contain_text(f"will be kept in {archive}.")
    answer(page, "Start over")
    expect(page.locator("#notice")).to_contain_text("are kept in")
    (kept,) = archive.iterdir()
    expect(page.locator("#notice")).to_contain_text(f"{kept}.")
    assert len(recordings_in(kept)) == 1
