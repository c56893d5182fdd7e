import numpy as np
import pytest

from appliance.analysis.inspector import Inspector
from appliance.analysis.locators import EdgeLocator
from appliance.datasets.lists import read_entries
from appliance.detector import Detector
from appliance.errors import IrispadError
from appliance.iris.locate import locate
from appliance.iris.quality import pupil_edge
from appliance.learning.commissioning.data import Subject, survey
from appliance.learning.commissioning.fit import commission
from appliance.learning.commissioning.subjects import read_subjects
from appliance.model.folder import load_model
from appliance.model.quality_limits import QualityLimits
from appliance.simulation.attacks import RENDERERS
from appliance.simulation.clips import volunteer
from appliance.simulation.labelled import LabelledImage
from appliance.sources.video import open_video
from appliance.wire.decision import Reason, Verdict
from tests.support import OPEN, eye, frame, write_image

BLANK = np.full((480, 640), 90, np.uint8)


def attacked(images, species, seed):
    """One and the same attack on each image."""
    return [
        RENDERERS[species](LabelledImage(image, locate(image)), np.random.default_rng(seed)).image
        for image in images
    ]


def verdicts(model, images):
    with Detector(model) as detector:
        return [detector.judge_alone(frame(image)).verdict for image in images]


def named(model, attacks, boundaries, least_clear):
    """The share that are called attacks, of those whose pupil is clear. None of them all may pass.

    Near the gate's limit, rounding decides whether a picture is scored, and that differs between CPUs.
    """
    results = verdicts(model, attacks)
    assert Verdict.BONA_FIDE not in results
    clear = [
        result
        for result, attack, known in zip(results, attacks, boundaries, strict=True)
        if np.prod(pupil_edge(attack, known)) >= 1.2 * model.quality_limits.min_edge_step
    ]
    assert len(clear) >= least_clear
    return clear.count(Verdict.ATTACK) / len(clear)


def test_strangers_pass_and_their_attacks_do_not(model):
    strangers = [eye(seed) for seed in range(12)]
    assert verdicts(model, [each.image for each in strangers]) == [Verdict.BONA_FIDE] * 12
    for species in RENDERERS:
        attacks = [attacked([each.image], species, seed)[0] for seed, each in enumerate(strangers)]
        assert named(model, attacks, [each.boundaries for each in strangers], least_clear=6) == 1


def test_the_model_remembers_what_it_was_fitted_on(model):
    fitted_on = model.fitted_on
    assert (fitted_on.people, fitted_on.frames, fitted_on.thin, fitted_on.frame_sizes) == (
        5,
        15,
        False,
        ((640, 480),),
    )
    assert model.network == load_model().network


@pytest.mark.slow
def test_lens_wearers_are_named_and_left_out_and_real_attacks_are_counted():
    people = [Subject(f"person {number}", volunteer(1, number, 3)) for number in range(6)]
    wearers = [
        Subject(f"wearer {number}", attacked(volunteer(1, number, 3), "textured_lens", 5))
        for number in (6, 7)
    ]
    prints = Subject("print", attacked(volunteer(1, 8, 2), "print", 5), attack=True)
    model, report = commission([*people, *wearers, prints, Subject("absent", [BLANK])], load_model())
    omitted = {subject.name: subject.omitted for subject in report.subjects if subject.omitted}
    assert list(omitted) == ["wearer 6", "wearer 7", "absent"]
    assert "textured lens" in omitted["wearer 6"]
    assert "no_iris" in omitted["absent"]
    assert (report.people, report.real_attacks.frames, report.real_attacks.wrong) == (6, 2, 0)
    assert verdicts(model, attacked([eye().image], "textured_lens", 5)) == [Verdict.ATTACK]


@pytest.mark.slow
def test_too_few_people_are_refused_even_if_that_shows_only_later():
    subjects = [Subject(str(number), [eye(number).image]) for number in range(4)]
    with pytest.raises(IrispadError, match=r"has 4.*allow_thin=True"):
        commission(subjects, load_model())
    with pytest.raises(IrispadError, match=r"has 4; wall: no usable frame.*allow_thin=True"):
        commission([*subjects, Subject("wall", [BLANK])], load_model())
    with pytest.raises(IrispadError, match="has 4; copy: has the same pictures as 0"):
        commission([*subjects, Subject("copy", [eye(0).image])], load_model())
    with pytest.raises(IrispadError, match="no live eye"):
        commission([Subject("wall", [BLANK])], load_model(), allow_thin=True)


def test_the_survey_picks_the_frames_that_differ():
    images = [eye().image] * 20 + [BLANK, eye(1).image]
    found, labelled_images = survey(
        Subject("one", images), Inspector(EdgeLocator(), QualityLimits()), 3, np.random.default_rng(0)
    )
    assert (found.usable, found.picked, found.refused) == (21, 3, {Reason.NO_IRIS: 1})
    assert locate(eye(1).image).iris.r in [labelled.boundaries.iris.r for labelled in labelled_images]


def test_files_are_grouped_into_subjects(tmp_path):
    write_image(tmp_path / "a.png", BLANK)
    (tmp_path / "list.csv").write_text(
        "path,label,species,subject,split\na.png,live,,ann,train\ngone.png,live,,ann,\nb.png,live,,,\nc.png,live,,,\n"
        "d.png,attack,print,ann,\ne.png,live,,bob,Test\n"
    )
    skipped = []
    subjects = read_subjects([tmp_path / "list.csv", tmp_path / "a.png"], skipped.append)
    assert [(subject.name.split(" in ")[0], subject.attack) for subject in subjects] == [
        ("ann", False), ("unnamed", False), ("print of ann", True),
    ]  # fmt: skip
    assert len(list(subjects[0].images)) == 1
    assert "gone.png does not exist" in str(*skipped)


@pytest.mark.parametrize("species", RENDERERS)
def test_new_attacks_on_the_real_eye_are_caught(samples, blinks_model, species):
    images = [picture.image for picture in open_video(samples / "clips/three_blinks.mp4").pictures]
    attacks = [attacked([images[index]], species, 1000 + index)[0] for index in OPEN[::5]]
    boundaries = [locate(images[index]) for index in OPEN[::5]]
    assert named(load_model(blinks_model), attacks, boundaries, least_clear=11) >= 0.75


def test_a_model_of_one_person_passes_no_real_attack(samples, blinks_model):
    attacks = [entry.path for entry in read_entries(samples / "stills/index.csv") if entry.attack]
    with Detector(load_model(blinks_model)) as detector:
        assert [detector.check(still).verdict is Verdict.BONA_FIDE for still in attacks] == [False] * 6
