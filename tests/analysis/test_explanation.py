import subprocess
import sys

import cv2
import numpy as np
import pytest

from appliance import Detector, Verdict
from appliance.simulation.attacks import RENDERERS
from tests.service.rig import EMPTY, LIVE, PRINT
from tests.support import ROOT, eye, write_image


@pytest.fixture(scope="module")
def detector(model):
    with Detector(model) as detector:
        yield detector


def share_of(heat, mask):
    return heat.clip(0)[mask].sum() / heat.clip(0).sum()


def decoded(png):
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)


@pytest.mark.parametrize("seed", [0, 1])
def test_the_heat_lies_on_a_lens(detector, seed):
    live = eye(seed)
    lens = RENDERERS["textured_lens"](live, np.random.default_rng(seed)).image
    printed = cv2.GaussianBlur(cv2.absdiff(lens, live.image).astype(np.float32), (0, 0), 4) > 2.5
    found = detector.explain(lens)
    assert (found.decision.verdict, found.stopped_by in ("svm", "novelty")) == (Verdict.ATTACK, True)
    assert share_of(found.heat, printed) > max(0.7, printed[found.heat != 0].mean() + 0.15)
    assert found.shares["outer"] > 0.2
    assert sum(map(abs, found.shares.values())) == pytest.approx(1)


@pytest.mark.parametrize("side", [-1, 1])
def test_the_heat_lies_on_the_side_that_is_a_print(detector, side):
    """Of those that are called attacks. Where the model misses the print, nothing moved its score."""
    shares = []
    for seed in range(5):
        live = eye(seed)
        pasted = side * (np.indices(live.image.shape)[1] - live.boundaries.iris.x) > 0
        paper = RENDERERS["print"](live, np.random.default_rng(seed)).image
        found = detector.explain(np.where(pasted, paper, live.image), live.boundaries)
        if found.decision.verdict is Verdict.ATTACK:
            shares.append(share_of(found.heat, pasted))
    assert len(shares) >= 2
    assert min(shares) > 0.7


def test_a_live_eye_passes_every_test_and_keeps_its_decision(detector):
    found = detector.explain(LIVE)
    assert (found.stopped_by, found.decision.score) == (None, detector.check(LIVE).score)
    assert ({check.passed for check in found.checks}, sum(found.shares.values()) < -0.9) == ({True}, True)
    shapes = detector.model.extractor.preprocessing.shape
    assert {name: each.shape for name, each in found.regions.items()} == {
        name: shapes(name)[1:] for name in ("inner", "outer", "whole")
    }
    assert "array" not in repr(found)


@pytest.mark.parametrize(
    ("image", "stopped_by", "failed"),
    [
        (EMPTY, "no_iris", []),
        (np.zeros((1, 1), np.uint8), "no_iris", []),
        (cv2.resize(LIVE, None, fx=0.38, fy=0.38), "too_far", ["iris_radius"]),
        (cv2.GaussianBlur(LIVE, (0, 0), 3) // 4 + 110, "out_of_focus", ["sharpness"]),  # too soft for so pale
    ],
)
def test_a_picture_that_gets_no_score_shows_how_far_it_got(detector, image, stopped_by, failed):
    found = detector.explain(image)
    assert (found.stopped_by, [check.name for check in found.checks if not check.passed]) == (
        stopped_by,
        failed,
    )
    assert (found.heat, found.shares, decoded(found.png()).ndim) == (None, {}, 3)


@pytest.mark.parametrize(
    "folder", sorted((ROOT / "tests/model/stored").glob("*/manifest.json")), ids=lambda it: it.parent.name
)
def test_every_stored_kind_of_model_is_explained(folder):
    with Detector(folder.parent) as detector:
        found = detector.explain(eye().close_up().image)
    assert (np.isfinite(found.heat).all(), found.heat.any(), decoded(found.png()).ndim) == (True, True, 3)
    assert found.checks[-1].passed or found.decision.score >= 0.5


def test_check_writes_a_private_picture_for_each_image(cli, model_dir, tmp_path):
    images = [
        write_image(tmp_path / name, image) for name, image in (("print.png", PRINT), ("wall.png", EMPTY))
    ]
    cli("check", *images, "--model", model_dir, "--explain", tmp_path / "why", status=1)
    written = sorted((tmp_path / "why").iterdir())
    assert [(path.name, path.stat().st_mode & 0o77) for path in written] == [
        ("print.png.explained.png", 0),
        ("wall.png.explained.png", 0),
    ]
    assert decoded(written[0].read_bytes()).std() > 20


@pytest.mark.slow
def test_it_needs_neither_torch_nor_matplotlib(tmp_path):
    write_image(tmp_path / "eye.png", LIVE)
    program = (
        "import sys, appliance; appliance.Detector().explain(sys.argv[1]).png();"
        "assert not {'torch', 'matplotlib', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path / "eye.png"], check=True)
