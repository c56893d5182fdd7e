import re
import signal
import subprocess
import sys
import time
from dataclasses import replace

import cv2
import msgspec
import numpy as np
import pytest

from appliance import Boundaries, Circle, Detector, IrispadError, Lockout, Reason, Verdict
from appliance.model.folder import save_model
from appliance.model.manifest import PresentationRule
from appliance.simulation import clips
from appliance.simulation.prints import render_print
from appliance.sources.opening import pictures_in
from tests.support import ROOT, eye, fresh, write_image, write_video

LIVE = eye().image
PRINT = render_print(eye(), np.random.default_rng(0)).image


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """A live eye, a blink, an empty view and a print."""
    frames = (image for image, _ in zip(clips.door(0), range(130), strict=False))
    return write_video(tmp_path_factory.mktemp("clip") / "door.mkv", frames)


@pytest.fixture
def detector(model_dir):
    with Detector(str(model_dir)) as detector:
        yield detector


@pytest.mark.parametrize("live", [True, False])
def test_it_decides_as_run_does(detector, cli, clip, model_dir, live):
    keys = ("verdict", "reason", "score", "pupil", "iris", "quality", "presentation", "accepted")
    ours = [detector.check(each.image, source="left", at=each.time, live=live) for each in pictures_in(clip)]
    theirs = cli("run", clip, "--model", model_dir, "--json")
    assert [[each[key] for key in keys] for each in msgspec.json.decode(msgspec.json.encode(ours))] == [
        [each[key] for key in keys] for each in theirs
    ]
    assert any(each.accepted for each in ours)


def test_the_manuals_example_runs(clip, model_dir, tmp_path, monkeypatch):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/integration.md").read_text(), re.DOTALL)[1]
    (tmp_path / "door-model").symlink_to(model_dir)
    monkeypatch.chdir(tmp_path)
    matched = []
    camera = [(each.image, each.time) for each in pictures_in(clip)]
    exec(example, {"camera": camera, "match": lambda image, boundaries: matched.append(boundaries)})
    assert matched
    assert all(isinstance(each, Boundaries) for each in matched)


def test_every_form_of_a_picture_scores_the_same(detector, tmp_path):
    path = write_image(tmp_path / "eye.png", LIVE)
    colours = [cv2.cvtColor(LIVE, code) for code in (cv2.COLOR_GRAY2BGR, cv2.COLOR_GRAY2BGRA)]
    forms = [LIVE, LIVE[..., None], *colours, np.asfortranarray(LIVE), path, str(path)]
    decisions = {(each.verdict, each.score, each.accepted) for each in map(detector.check, forms)}
    assert decisions == {(Verdict.BONA_FIDE, detector.check(LIVE).score, False)}


def test_a_tinted_array_scores_as_its_file_does(detector, tmp_path):
    tinted = (LIVE[..., None] * [0.7, 0.9, 1.0]).astype(np.uint8)
    from_file = detector.check(write_image(tmp_path / "eye.png", tinted))
    assert detector.check(tinted).score == pytest.approx(from_file.score, abs=1e-3)


def test_circles_may_be_tuples(detector):
    found = detector.check(LIVE)
    pupil, iris = (msgspec.structs.astuple(each) for each in (found.pupil, found.iris))
    forms = [(pupil, iris), Boundaries(pupil, iris), np.array([pupil, iris]), [Circle(*pupil), iris]]
    expected = detector.check(LIVE, Boundaries(Circle(*pupil), Circle(*iris))).score
    assert [detector.check(LIVE, each).score for each in forms] == [expected] * 4
    assert expected < 0.5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"image": None}, "is None"),
        ({"image": LIVE / 255}, "float64"),
        ({"image": np.stack([LIVE] * 3)}, "channels last"),
        ({"image": np.zeros((4097, 4097), np.uint8)}, "4096x4096"),
        ({"image": LIVE[:0]}, "640x0"),
        ({"image": "no-such.png"}, "does not exist"),
        ({"image": LIVE, "boundaries": (1, 2, 3)}, "two circles"),
        ({"image": LIVE, "boundaries": ((1, 2, 3), (1, 2, float("nan")))}, "two circles"),
        ({"image": LIVE, "source": ""}, "1 to 255"),
        ({"image": LIVE, "source": "left", "at": float("nan")}, "finite"),
        ({"image": LIVE, "source": "left", "at": "1"}, "number of seconds"),
        ({"image": LIVE, "source": "left", "at": 1e308}, "number of seconds"),
        ({"image": LIVE, "source": "left", "at": 10**400}, "number of seconds"),
    ],
)
def test_what_is_no_frame_gets_a_message(detector, arguments, cause):
    with pytest.raises(IrispadError, match=cause):
        detector.check(**arguments)


def test_a_live_source_must_have_the_fitted_size(detector):
    assert detector.check(LIVE[:460], source="left").reason is Reason.CAMERA_CHANGED
    assert detector.check(LIVE[:460], source="left", live=False).verdict is Verdict.BONA_FIDE


def test_many_sources_do_not_push_an_attack_out(detector):
    for number in range(4):
        detector.check(fresh(PRINT, number), source="left", at=number / 30)
    for number in range(100):
        detector.check(LIVE[:8, :8], source=str(number))
    assert detector.check(LIVE, source="left", at=0.2).presentation.verdict is Verdict.ATTACK


@pytest.mark.parametrize("stray", [0, 3700.0, None])
def test_one_stray_time_lifts_no_lock(model, stray):
    with Detector(model, lockout=Lockout(attacks=1)) as detector:
        for number in range(4):
            detector.check(fresh(PRINT, number), source="left", at=-100 + number / 30)
        assert detector.check(LIVE, source="left", at=stray).reason is Reason.STALE
        assert detector.check(LIVE, source="left", at=-99.8).locked_for == 29.9


def test_the_presentation_rule_is_the_models(model, tmp_path):

    save_model(replace(model, presentation=PresentationRule(suspicion_needed=1)), tmp_path / "strict")
    with Detector(tmp_path / "strict") as detector:
        assert detector.check(PRINT, source="left").presentation.verdict is Verdict.ATTACK


def test_a_closed_detector_says_so(detector):
    detector.close()
    with pytest.raises(IrispadError, match="closed"):
        detector.check(LIVE)


def test_importing_changes_nothing_in_the_process():
    code = (
        "import os, signal, cv2\n"
        "state = lambda: (dict(os.environ), cv2.getNumThreads(), signal.getsignal(2))\n"
        "before = state(); from appliance import Client, Detector; assert state() == before"
    )
    subprocess.run([sys.executable, "-c", code], check=True, env={"PYTHONPATH": str(ROOT)})


@pytest.mark.slow
def test_a_process_that_stands_still_sees_no_empty_view(model_dir, tmp_path):
    np.save(tmp_path / "frames.npy", [fresh(PRINT if number < 4 else LIVE, number) for number in range(6)])
    code = (
        "import sys, numpy; from appliance import Detector; detector = Detector(sys.argv[1])\n"
        "for image, _ in zip(numpy.load(sys.argv[2]), sys.stdin):\n"
        "    print(detector.check(image, source='left').presentation.verdict, flush=True)"
    )
    command = [sys.executable, "-c", code, model_dir, tmp_path / "frames.npy"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def check():
            print(file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        assert [check() for _ in range(4)][-1] == "attack"
        process.send_signal(signal.SIGSTOP)
        time.sleep(2.2)
        process.send_signal(signal.SIGCONT)
        assert check() == "attack"
        time.sleep(4)
        assert check() == "undecided"
