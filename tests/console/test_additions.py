"""Adding people to the model in service. The model asks for no life, so that stills can be its people."""

import numpy as np
import pytest
from playwright.sync_api import expect

from appliance.core.progress import silent
from appliance.deployment.activation import activate
from appliance.model.folder import load_model, save_model
from appliance.runtime.choice import CPU
from appliance.simulation.lenses import render_lens
from tests.console.support import answer, camera, console, look, recordings_in
from tests.service.rig import worker
from tests.support import eye

pytestmark = pytest.mark.slow


def test_nothing_enters_the_model_or_leaves_the_disk_unseen(run_dir, model, page, state, tmp_path):
    heading, notice, question = (page.locator(each) for each in ("#heading", "#notice", "#question"))
    earlier = save_model(model.with_light_challenge(), tmp_path / "earlier")
    for each in (earlier, model):
        activate(each.folder, CPU, silent)
    lens = render_lens(eye(5), np.random.default_rng(0)).image
    with worker(run_dir, None) as rig, console() as served, camera(run_dir, lens) as door:
        served.act("extend", extend=True)
        served.record(name="Ben")
        served.act("fit")
        draft = served.reach("report")["draft"]
        page.goto(served.url)
        expect(heading).to_contain_text("Nobody was added. Ben was left out")
        expect(page.locator("#activate")).to_be_hidden()
        look(page, "nobody-added")
        served.act("activate", model=draft["id"])
        expect(notice).to_contain_text("nothing to activate")

        # A vouch whose fit was stopped is gone.
        page.get_by_text("Vouch…").click()
        answer(page, "I vouch for them")
        page.get_by_text("Stop fitting").click()
        page.click("#more")
        door.show(eye(6).image)
        served.record(name="Ann")
        page.click("#fit")
        draft = served.reach("report")["draft"]
        assert (draft["taken_in"], draft["left_out"]) == (["Ann"], ["Ben"])

        # The model that was given up does not come back inside an addition.
        page.click("#more")
        page.click("#previous")
        expect(question).to_contain_text("It has the light's challenge")
        answer(page, "Go back")
        page.click("#review")
        expect(heading).to_have_text("This adds to a model that is no longer in service.")
        expect(page.locator("#activate")).to_be_hidden()
        look(page, "base-changed")
        served.act("activate", model=draft["id"])
        served.reach("report")
        expect(notice).to_contain_text("no longer in service. Fit again.")
        page.click("#fit")
        served.reach("fitting")
        draft = served.reach("report")["draft"]

        # The model does not change unless the recordings go where the question said.
        (state / "own/irispad/recordings").write_text("in the way")
        page.click("#keep")
        expect(page.locator("#keep")).to_be_checked()
        page.click("#activate")
        page.locator("#answers button").first.click()
        expect(notice).to_contain_text("The model was not changed, because the recordings cannot be kept")
        page.click("#activate")
        expect(question).to_contain_text("will be kept in")
        served.act("keep", keep=False)  # as another tab would
        expect(question).to_be_hidden()
        for action in ({"action": "activate", "model": draft["id"]}, {"action": "discard"}):
            served.act(**action, keep=True)
            expect(notice).to_contain_text("was changed on another page, so nothing was done")
        assert (rig.status().model, len(recordings_in(state))) == (earlier.id, 2)

        page.click("#activate")
        expect(question).to_contain_text("Ben was left out")
        page.locator("#answers button").first.click()
        served.reach("done")
        expect(page.locator("#hint")).to_contain_text("Added Ann. Ben was left out")
        expect(heading).not_to_contain_text("The job is done")
        look(page, "done-addition")
    assert load_model(state / "current").has_light_challenge
