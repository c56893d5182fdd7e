"""Screening, vouching, adding people and the report, on a small reference set so that the fits are quick."""

import itertools
from copy import deepcopy
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from appliance import Detector, IrispadError, Reason, Verdict
from appliance.cli.display.output import with_flags
from appliance.core.progress import silent
from appliance.learning.commissioning import run
from appliance.learning.commissioning.data import Subject
from appliance.learning.commissioning.erasure import without
from appliance.learning.commissioning.fit import commission
from appliance.learning.commissioning.roster import read_records
from appliance.learning.commissioning.screening import unlike_the_others
from appliance.learning.commissioning.stored_roster import earlier_records, with_roster
from appliance.learning.commissioning.subjects import read_subjects
from appliance.learning.sensors import sensor_warnings
from appliance.learning.table import Kind, Origin, Table
from appliance.model.fingerprints import image_digest
from appliance.model.folder import load_model, save_model
from appliance.simulation.clips import visitor, volunteer
from appliance.simulation.held import held
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.lenses import render_lens
from appliance.simulation.prints import render_print
from appliance.sources.opening import pictures_in
from appliance.sources.recordings import Recorder
from appliance.wire.decision import Judged
from appliance.wire.frame import SIMULATOR
from tests.sources.videos import encode
from tests.support import eye, frame, fresh, write_video

BLANK = np.full((480, 640), 90, np.uint8)


@pytest.fixture(scope="module")
def base():
    starter = load_model()
    table = Table.from_reference(starter.reference)
    return replace(starter, reference=table.where(table.group < 400).to_reference())


@cache
def images_of(number):
    return list(volunteer(2, number, 3))


def person(number, *more):
    return Subject(f"person {number}", [*images_of(number), *more])


def attack_on(labelled: LabelledImage, render):
    image = render(labelled, np.random.default_rng(5)).image
    return [fresh(image, number) for number in range(3)]


def verdicts(model, images):
    with Detector(model) as detector:
        return {detector.check(image).verdict for image in images}


@pytest.fixture(scope="module")
def first(base, tmp_path_factory):
    subjects = [
        person(0, BLANK, BLANK),
        *map(person, range(1, 5)),
        Subject("odd.mcap", attack_on(eye(3), render_lens)),
    ]
    model, report = commission([*subjects, Subject("brief", images_of(5)[:2])], base)
    return save_model(model, tmp_path_factory.mktemp("first") / "model"), report


def test_whoever_was_refused_or_left_out_stays_in_the_errors(first):
    _, report = first
    assert [each.name for each in report.subjects if each.may_vouch] == ["odd.mcap"]
    assert (report.live.frames, report.live_unusable, report.live_left_out) == (22, 2, 3)
    assert report.live.wrong >= 5
    assert "left out odd.mcap" in report.summary


def test_a_simulated_attack_that_is_too_poor_to_score_stays_in_the_count(first):
    rendered = first[1].rendered_attacks
    assert rendered.frames == 24 * rendered.subjects


def test_a_person_needs_enough_frames_to_count(first):
    model, report = first
    assert [each.name for each in report.subjects if not each.counts] == ["odd.mcap", "brief"]
    assert report.people == model.fitted_on.people == 5


def test_a_fit_on_stills_says_that_no_still_will_get_in(first):
    assert "a still fails this model's life cue" in first[1].record_next[-1]


def test_vouching_adds_one_person_and_no_attack(first):
    earlier, _ = first
    odd, prints = attack_on(eye(3), render_lens), [attack_on(eye(n), render_print) for n in range(6)]
    caught = [each for each in prints if verdicts(earlier, each) == {Verdict.ATTACK}]
    assert verdicts(earlier, odd) == {Verdict.ATTACK}
    assert len(caught) >= 5  # a faint print passes now and then
    model, report = commission([Subject("odd.mcap", odd), person(1)], earlier, vouch=["Odd"])
    assert verdicts(model, [*odd, *images_of(0)]) == {Verdict.BONA_FIDE}
    assert verdicts(model, [image for each in caught for image in each]) == {Verdict.ATTACK}
    assert (report.people, report.live_unusable, model.fitted_on.thin) == (6, 2, False)
    assert (report.fit_to_use, "odd.mcap as vouched for" in report.warnings[0]) == (True, True)
    assert "earlier commissioning" in report.subjects[-1].omitted


def test_vouching_for_nobody_is_an_error(base):
    with pytest.raises(IrispadError, match=r"nobody is called ann.*person 0"):
        commission([person(0)], base, vouch=["ann"])


def test_the_earlier_people_do_not_count_for_another_camera(first):
    cropped = Subject("new", [image[:460] for image in images_of(6)])
    with pytest.raises(IrispadError, match=r"has 1\. The base model's people were left out"):
        commission([cropped], first[0])
    _, report = commission([cropped], first[0], allow_thin=True)
    assert (report.people, "another size or camera name" in report.warnings[-1]) == (1, True)


def test_a_real_attack_that_passes_is_named(base):
    faithful = Subject("faithful print", images_of(7), attack=True, sensors=frozenset(["B"]))
    model, report = commission([replace(person(0), sensors=frozenset("A")), faithful], base, allow_thin=True)
    assert (report.fit_to_use, report.passed_attacks) == (False, ["faithful print"])
    assert report.summary.startswith("Not fit to use: real attacks passed (faithful print)")
    assert "learn the sensor" in report.warnings[-1]
    assert model.fitted_on.flaws == ("real attacks passed",)  # it names nobody, and thinness was asked for


@pytest.fixture(scope="module")
def films(first, tmp_path_factory):
    """A recording of someone who answers the door's light, the door's decisions, and a held picture."""
    folder, decisions = tmp_path_factory.mktemp("films"), []
    images = visitor(
        np.random.default_rng(1),
        blinking=lambda _: False,
        light=lambda: bool(decisions and decisions[-1].light),
    )
    with Detector(first[0]) as detector, Recorder(folder / "ann.mcap") as recorder:
        for number, image in enumerate(itertools.islice(images, 60)):
            sent = frame(image, number, sent_at=1 + number / 30)
            decisions.append(detector.judge(sent))
            recorder.add(Judged(decisions[-1], sent))
    picture = itertools.islice(held(eye(6), np.random.default_rng(0), fps=30), 30)
    return folder / "ann.mcap", decisions, write_video(folder / "picture.mkv", picture)


@pytest.mark.slow
def test_films_are_tried_at_the_door_and_a_held_picture_is_not_the_fifth_person(base, films):
    recording, decisions, picture = films
    model, report = commission([*read_subjects([recording, picture], print), *map(person, range(3))], base)
    ann, fake, stills = (each.door for each in report.subjects[:3])
    at_the_door = next(each.sequence for each in decisions if each.accepted)
    assert ann.wait == pytest.approx(at_the_door / 30, abs=0.002)
    assert ann.light.before == pytest.approx(decisions[0].quality.dilation, abs=0.01)
    assert ann.light.after < 0.95 * ann.light.before
    assert (fake.text, stills) == ("would not get in: never showed life", None)
    assert (report.people, report.filmed, report.let_in, report.fit_to_use) == (4, 2, 1, False)
    assert f"has 4, since {picture} never showed life" in report.summary
    assert model.fitted_on.flaws == ("it needs 5 people who show life, and has 4",)
    assert not any("nobody was tried" in each for each in report.record_next)
    assert commission([], model)[1].people == 4
    assert commission([], model.needing_life(False))[1].people == 5


@pytest.mark.slow
def test_adding_someone_who_shows_no_life_is_no_success_unless_none_is_asked_for(cli, first, films, tmp_path):
    flags = (
        films[2],
        "--base",
        first[0].folder,
        "--vouch",
        "picture",
        "--out",
        tmp_path / "model",
        "--force",
    )
    printed = cli("commission", *flags)
    assert printed.startswith("Not fit to use: it would let in 0 of the 1 filmed")
    assert "no fit can change this refusal" in printed
    (report,) = cli("commission", *flags, "--no-life-cue", "--json")
    assert (report["fit_to_use"], report["people"], report["let_in"]) == (True, 6, 1)


def test_a_forgotten_person_leaves_no_trace_and_the_challenge_stays(cli, first, tmp_path):
    earlier, lens = first[0], attack_on(eye(3), render_lens)
    added = [
        Subject("films/Annabella.mcap", lens),
        Subject("print of her", attack_on(eye(3), render_print), True, identity="Annabella"),
    ]
    model = commission(added, earlier.with_light_challenge(), vouch=["annabella"])[0]
    folder = save_model(model, tmp_path / "with").folder
    assert verdicts(model, lens) == {Verdict.BONA_FIDE}
    assert image_digest(lens[0]) in model.fingerprints.images
    assert b"Annabella" not in (folder / "manifest.json").read_bytes()

    cli("commission", "--base", folder, "--forget", "Annabella", "--out", tmp_path / "without")
    after = load_model(tmp_path / "without")
    assert after.reference.keys() == earlier.reference.keys()
    assert all(np.array_equal(after.reference[name], array) for name, array in earlier.reference.items())
    assert (after.fingerprints, after.fitted_on) == (earlier.fingerprints, earlier.fitted_on)
    assert verdicts(after, lens) == {Verdict.ATTACK}
    assert verdicts(after, [each for number in range(5) for each in images_of(number)]) == {Verdict.BONA_FIDE}
    assert after.has_light_challenge


def test_forgetting_takes_out_exactly_one_person_or_says_why_not(first, base):
    model = first[0]
    for name in ("Person 2", "earlier person 3"):
        left = without(model, [name])
        assert left.fitted_on.typical == model.fitted_on.typical[:2] + model.fitted_on.typical[3:]
        gone = model.fingerprints.images - left.fingerprints.images
        assert gone == set(map(image_digest, images_of(2)))
    with pytest.raises(IrispadError, match="nobody in the model is called person 2"):
        without(left, ["person 2"])
    with pytest.raises(IrispadError, match="keeps no list of people"):
        without(base, ["person 2"])
    twice = with_roster(model, [*earlier_records(model), earlier_records(model)[0]])
    with pytest.raises(IrispadError, match="called person 0: earlier person 1, earlier person 7"):
        without(twice, ["person 0"])

    format_3 = replace(model, reference={k: v for k, v in model.reference.items() if "roster_" not in k})
    with pytest.raises(IrispadError, match="too old to know everyone's name"):
        without(format_3, ["person 2"])
    left = without(format_3, ["earlier person 3"])
    assert (len(earlier_records(left)), left.fingerprints.images) == (5, frozenset())


def test_forgetting_reaches_attacks_and_never_passes_over_a_namesake(first):
    added = [
        Subject("person 2.mcap", images_of(6)[:1]),
        Subject("textured_lens of Ann", attack_on(eye(3), render_lens)[:1], True, identity="Ann"),
        Subject("Ben's lens", attack_on(eye(4), render_lens)[:1], True),
    ]
    earlier = earlier_records(first[0])
    model = with_roster(first[0], earlier + read_records(added, (), first[0], 0, silent))
    with pytest.raises(IrispadError, match="called person 2: earlier person 3, earlier person 7"):
        without(model, ["person 2"])
    assert model.fingerprints.has_subject("Ann")
    for names in (["Ann", "Ben's lens"], ["earlier attack 8", "earlier attack 9"]):
        left = without(model, names)
        assert [each.subject.attack for each in earlier_records(left)] == [False] * 7
        assert not left.fingerprints.has_subject("Ann")


def test_the_challenge_is_added_and_dropped_only_when_asked(cli, first, tmp_path, monkeypatch):
    def fit(base, *flags):
        cli("commission", "--base", base, *flags, "--out", tmp_path / flags[0])
        return load_model(tmp_path / flags[0])

    monkeypatch.setattr(
        run, "commission", lambda _, base, **how: (base, deepcopy(first[1]))
    )  # the fit is not tested
    with pytest.raises(IrispadError, match="not both"):
        fit(first[0].folder, "--light-challenge", "--no-life-cue")
    challenging = fit(first[0].folder, "--light-challenge")
    with pytest.raises(IrispadError, match="has the light's challenge") as refusal:
        fit(challenging.folder, "--no-life-cue")
    assert with_flags(refusal.value).endswith("add --no-light-challenge")
    assert not fit(challenging.folder, "--no-light-challenge").has_light_challenge


def test_an_unusable_frame_rate_is_named(cli, first, tmp_path, monkeypatch):
    def only_read(subjects, base, **how):
        assert len(list(subjects[0].images)) == 3
        return base, deepcopy(first[1])

    monkeypatch.setattr(run, "commission", only_read)
    clip = encode(tmp_path / "fast.mkv", images_of(0)[:3], milliseconds=range(3))
    printed = cli("commission", clip, "--base", first[0].folder, "--out", tmp_path / "model")
    assert "fast.mkv runs at 1000 frames a second" in printed


def test_a_model_of_simulated_pictures_says_so_and_passes_no_camera(cli, base, tmp_path):
    cli("simulate", tmp_path / "eyes", "--people", 1, "--images", 3)
    save_model(base, tmp_path / "base")
    flags = ("--base", tmp_path / "base", "--allow-thin", "--out", tmp_path / "model", "--json")
    (report,) = cli("commission", tmp_path / "eyes", *flags)
    assert (report["real_attacks"]["frames"], report["fit_to_use"]) == (0, False)
    assert "only simulated" in report["summary"]
    with Detector(tmp_path / "model") as detector:
        reasons = [
            detector.judge_alone(frame(eye().image, camera=name)).reason for name in ("Ours", None, SIMULATOR)
        ]
    assert reasons == [Reason.CAMERA_CHANGED, Reason.CAMERA_CHANGED, None]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_a_simulated_video_says_what_made_it(cli, tmp_path, suffix):
    cli("simulate", path := tmp_path / f"door{suffix}", "--seconds", 0.1)
    assert {picture.camera for picture in pictures_in(path)} == {SIMULATOR}


@pytest.mark.parametrize(("camera", "wearers"), [(0, []), (0, [3, 4]), (5, []), (5, [3]), (5, [3, 4])])
def test_an_odd_camera_is_told_from_an_odd_person(camera, wearers):
    """The first feature shows an attack. The camera moves it too, and the second with it."""
    rng = np.random.default_rng(0)

    def rows(group, origin, offset, lens=0):
        attack = np.arange(20) % 2
        features = rng.normal(0, 0.5, (20, 6))
        features[:, :2] += offset + rng.normal(0, 0.5, 2)
        features[:, 0] += 8 * np.maximum(attack, lens)
        kinds = np.where(attack, Kind.RENDERED_ATTACK, Kind.LIVE)
        return Table({"a": features}, kinds, np.full(20, group), np.full(20, origin))

    reference = [rows(group, Origin.REFERENCE, 0) for group in range(20)]
    site = [rows(group, Origin.SITE, camera, group in wearers) for group in range(8)]
    assert unlike_the_others(Table.join([*reference, *site]), range(8), []) == set(wearers)


def test_sensors_are_told_apart_by_name_or_else_by_size():
    vga, small = (640, 480), (320, 240)
    assert not sensor_warnings([("", vga), ("A", small)], [("B", vga), ("A", vga)])
    assert "from 320x240, B have" in sensor_warnings([("A", vga)], [("B", vga), ("", small)])[0]
