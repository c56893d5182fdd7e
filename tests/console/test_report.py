import re

import numpy as np
import pytest
from playwright.sync_api import expect

from appliance.simulation.attacks import RENDERERS
from tests.console.support import answer, console, look, recordings_in
from tests.support import eye

pytestmark = pytest.mark.slow


def test_from_five_people_to_a_model_in_service_and_then_one_to_vouch_for(served, door, page, state):
    heading, question = page.locator("#heading"), page.locator("#question")
    for number in range(5):
        served.record_a_living(number, door, name="" if number else "Annabella")
    page.goto(served.url)
    expect(page.locator("#hint")).to_contain_text("That is enough to fit on.")
    look(page, "enough")

    page.dblclick("#fit")
    expect(heading).to_have_text("Fitting a model")
    look(page, "fitting")
    fitted = served.reach("report")["draft"]["id"]
    expect(heading).to_contain_text(re.compile("^Fit to use: it knows the camera from 5 people"))
    expect(heading).to_be_focused()
    expect(page.locator("#subjects li")).to_contain_text(["Would get in after"] * 5)
    expect(page.locator("#errors tr").first).to_have_text("People kept out0 of 5")
    look(page, "report-fit")

    page.click("#more")
    page.get_by_label("Remove Person 1").click()
    expect(page.get_by_text("Undo", exact=True)).to_be_focused()
    look(page, "record-more")
    page.click("#review")
    expect(heading).to_have_text("The recordings have changed since this fit.")
    look(page, "report-outdated")
    page.click("#more")
    page.get_by_text("Undo", exact=True).click()
    page.click("#review")

    served.act("activate", model="another")  # from a page that shows an earlier report
    page.dblclick("#try")
    assert served.reach("trying")["draft"]["id"] == fitted
    expect(page.locator(".verdict")).to_contain_text("Score")
    expect(page.locator(".trial")).to_be_visible()
    expect(page.locator("#chip-model")).to_contain_text("No model yet")
    look(page, "trying")

    page.click("#activate")
    expect(question).to_contain_text("The 5 recordings will be deleted.")
    answer(page, "Activate")
    served.reach("done")
    expect(heading).to_contain_text("The job is done")
    expect(page.locator("#model")).to_contain_text(
        re.compile(r"^5 people, no real attacks, at 640x480. Installed \d+ \w+ 20\d\d")
    )
    look(page, "done")
    assert recordings_in(state) == []
    assert not any(b"Annabella" in each.read_bytes() for each in state.rglob("*") if each.is_file())

    page.click("#add")
    expect(heading).to_have_text("Add people to the model in service")
    door.show(RENDERERS["textured_lens"](eye(5), np.random.default_rng(0)).image)
    served.record(name="Ben")
    door.show(eye(0).image)
    served.record(name="A perfect copy", species="other")
    look(page, "add-people")
    page.click("#fit")
    assert served.reach("report")["draft"]["live"]["subjects"] == 6
    expect(heading).to_contain_text(re.compile(r"^Not fit to use: real attacks passed \(A perfect copy\)"))
    expect(page.locator("#subjects li")).to_contain_text(["BenLeft out: looks like", "copyThis fake passed"])
    look(page, "report-unfit")
    page.get_by_text("Activate anyway…").click()
    expect(question).to_contain_text("Not fit to use: real attacks passed")
    look(page, "activate-unfit")
    page.keyboard.press("Escape")

    page.get_by_text("Vouch…").click()
    look(page, "vouch")
    answer(page, "I vouch for them")
    served.reach("fitting")
    assert served.reach("report")["draft"]["live_left_out"] == 0
    expect(page.locator("#subjects")).to_contain_text("BenYou vouched for them.")


def show(scene, page, served):
    """Once the worker has seen the last visitor leave. It gives no credit for frames that it missed."""

    def ended(state):  # all of them, since two in a row may last equally long
        return [each["seconds"] for each in state["presentations"]]

    def press(scene):  # the page ignores a press that lands just as it shows a new step
        while served.until(bool)["simulator"]["scene"] != scene:
            page.click(f"#show-{scene}")

    before = ended(served.until(bool))
    press("nobody")
    served.until(lambda state: ended(state) != before)
    press(scene)


def test_the_demo_activates_its_simulated_model_and_keeps_what_it_says(page, state):
    verdict = page.locator(".verdict")
    with console("demo", "--console") as served:
        page.goto(served.url)
        expect(verdict).to_contain_text("Not commissioned")
        for _ in range(5):
            page.click("#record")
            served.enough()
            page.click("#stop")
        page.click("#keep")
        page.click("#fit")
        served.reach("report")
        expect(page.locator("#heading")).to_contain_text("it saw only simulated eyes")
        expect(page.locator("#hint")).to_contain_text("you can still try it and activate it")
        look(page, "demo-report")
        page.click("#activate")
        answer(page, "Activate anyway")
        served.reach("done")

        show("textured_lens", page, served)
        expect(verdict).to_contain_text("AttackDoor stays shut")
        expect(page.locator(".guidance")).to_have_text("The iris looks like a fake.")
        look(page, "demo-attack")
        show("faithful_picture", page, served)
        expect(page.locator("#presentations tr").first).to_contain_text("Attack")
        expect(verdict).to_contain_text("No sign of life yet")
        expect(page.locator(".life")).to_contain_text("%")
        expect(page.locator(".guidance")).to_contain_text("has not moved like one")
        look(page, "demo-faithful-picture")
        show("bona_fide", page, served)
        expect(page.locator("#presentations tr").first).to_contain_text("No sign of life")
        expect(page.locator(".life")).to_contain_text("shown")
        expect(verdict).to_contain_text("AcceptedDoor may open")
        look(page, "demo-accepted")
        said = served.end()
    (kept,) = (state / "own/irispad/recordings").iterdir()
    assert (f"The recordings are kept in {kept}." in said, len(recordings_in(kept))) == (True, 5)
