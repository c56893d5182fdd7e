import itertools

import numpy as np
import pytest

from appliance import Detector, PresentationEnded
from appliance.iris.constrictions import find_constrictions
from appliance.model.folder import load_model, save_model
from appliance.simulation import clips
from appliance.simulation.pupil import Reflex
from appliance.sources.recordings import Recorder
from appliance.wire.decision import Judged
from appliance.wire.frame import Frame
from tools.closed_loop import challenged, forged


def lagging(reflex, lag):
    reflex.latency += lag
    return reflex


@pytest.mark.parametrize(("fps", "blink"), [(10, 0), (30, 0.15), (120, 0.15)])
def test_a_constriction_is_timed_to_within_a_fiftieth_of_a_second(fps, blink):
    times = np.arange(0, 3, 1 / fps)
    times = times[(times < 1.1) | (times >= 1.1 + blink)]
    sizes = 0.4 * np.exp(0.03 * times - 0.2 * np.clip((times - 1.2) / 0.35, 0, 1))
    (found,) = (each for each in find_constrictions(times, sizes) if each.depth > 0.03)
    assert found == (pytest.approx(1.375, abs=0.02), pytest.approx(0.2, abs=0.02))


@pytest.mark.parametrize("lag", [0, 0.2])
def test_a_reflex_meets_the_challenge_with_its_third_pulse(lag):
    for rng in map(np.random.default_rng, range(4)):
        assert 2.5 < challenged(lagging(Reflex.random(rng), lag), rng, 6.7) < 6.7


@pytest.mark.parametrize("period", [0.3, 0.8, 1.6, 60])
def test_a_pupil_that_narrows_by_itself_does_not(period):
    waits = [
        challenged(forged(period, 0.3, rng), rng, 7, fps=15) for rng in map(np.random.default_rng, range(5))
    ]
    assert min(waits) == np.inf


@pytest.fixture(scope="module")
def challenging(door_model_dir, tmp_path_factory):
    model = load_model(door_model_dir).with_light_challenge()
    return save_model(model, tmp_path_factory.mktemp("challenge") / "model")


def visit(model, images_of, seconds):
    """Ends at the first accepted frame. `images_of` is given the light."""
    judged, events = [], []
    with Detector(model, on_event=events.append) as detector:
        images = images_of(lambda: bool(judged) and judged[-1].decision.light)
        for number, image in enumerate(itertools.islice(images, seconds * 15)):
            times = {"stream_time": number / 15, "sent_at": number / 15}
            frame = Frame.of(image, source="left", run="a", sequence=number, live=False, **times)
            judged.append(Judged(detector.judge(frame), frame))
            if judged[-1].decision.accepted:
                break
    (ended,) = (each for each in events if isinstance(each, PresentationEnded))
    return judged, ended


def person(seed, **options):
    return clips.visitor(np.random.default_rng(seed), fps=15, blinking=lambda _: False, calm=True, **options)


@pytest.mark.slow
def test_a_person_gets_in_and_a_replay_gives_the_doors_own_decisions(challenging, cli, tmp_path):
    judged, ended = visit(challenging, lambda light: person(0, light=light), 15)
    assert (ended.outcome, ended.wait > 2.5) == ("accepted", True)
    assert {each.decision.prompt.code for each in judged[:90] if each.decision.prompt} == {"hold_still"}
    with Recorder(tmp_path / "door.mcap") as recorder:
        for each in judged:
            recorder.add(each)
    replayed = cli("run", tmp_path / "door.mcap", "--model", challenging.folder, "--json")
    assert [(each["light"], each["accepted"]) for each in replayed] == [
        (each.decision.light, each.decision.accepted) for each in judged
    ]


def test_with_no_light_nobody_gets_in_and_the_outcome_says_why(challenging):
    _, ended = visit(challenging, lambda _: clips.visitor(np.random.default_rng(0), fps=15), 4)
    assert (ended.outcome, ended.cause) == ("no_life", "no_answer_to_light")


@pytest.mark.slow
def test_a_video_inherits_no_answers_from_the_eye_before_it(challenging):
    def swapped(light):
        pulses, was_lit = 0, False
        for image in person(0, light=light):
            pulses, was_lit = pulses + (light() and not was_lit), light()
            if pulses == 3:
                break
            yield image
        yield from clips.video(np.random.default_rng(1), fps=15, recorded=lambda seconds: seconds < 0.35)

    judged, _ = visit(challenging, swapped, 7)
    assert not judged[-1].decision.accepted
