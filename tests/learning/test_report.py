"""Screening, vouching, adding people and the report, on a small reference set so that the fits are quick."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from appliance import Detector, IrispadError, Reason, Verdict
from appliance.learning.commissioning.data import Subject
from appliance.learning.commissioning.fit import commission
from appliance.learning.commissioning.screening import unlike_the_others
from appliance.learning.sensors import sensor_warnings
from appliance.learning.table import Kind, Origin, Table
from appliance.model.folder import load_model, save_model
from appliance.simulation.clips import volunteer
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.lenses import render_lens
from appliance.simulation.prints import render_print
from appliance.sources.opening import pictures_in
from appliance.wire.frame import SIMULATOR
from tests.support import eye, frame, fresh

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


def test_a_person_needs_enough_frames_to_count(first):
    model, report = first
    assert [each.name for each in report.subjects if not each.counts] == ["odd.mcap", "brief"]
    assert report.people == model.fitted_on.people == 5


def test_vouching_adds_one_person_and_no_attack(first):
    earlier, _ = first
    odd, attack = attack_on(eye(3), render_lens), attack_on(eye(4), render_print)
    assert verdicts(earlier, odd) == verdicts(earlier, attack) == {Verdict.ATTACK}
    model, report = commission([Subject("odd.mcap", odd), person(1)], earlier, vouch=["Odd"])
    assert verdicts(model, [*odd, *images_of(0)]) == {Verdict.BONA_FIDE}
    assert verdicts(model, attack) == {Verdict.ATTACK}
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
    _, report = commission([replace(person(0), sensors=frozenset("A")), faithful], base, allow_thin=True)
    assert (report.fit_to_use, report.passed_attacks) == (False, ["faithful print"])
    assert report.summary.startswith("Not fit to use: real attacks passed (faithful print)")
    assert "learn the sensor" in report.warnings[-1]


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
