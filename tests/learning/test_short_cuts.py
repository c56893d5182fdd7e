"""What a forger or a camera can change must not change the verdict."""

from contextlib import contextmanager

import numpy as np
import pytest

from appliance import Detector
from appliance.model.folder import load_model
from appliance.simulation import disguises
from appliance.simulation.attacks import RENDERERS
from appliance.simulation.texture import from_grey, to_grey
from appliance.sources.images import read_image
from tests.support import ROOT, discs, eye, striped

EDITS = {
    "surround": lambda near, _: np.where(near.radius > 1.1, np.uint8(200), near.image),
    "pupil": lambda near, _: np.where((near.past_pupil < 0) & (near.image < 220), np.uint8(10), near.image),
    "mask": lambda near, rng: to_grey(disguises.mask(from_grey(near.image), near, rng)),
    "black level": lambda near, _: near.image // 2 + 90,
    "stripes": lambda near, _: striped(near.image),
    "bands": lambda near, _: to_grey(from_grey(near.image) * (1 + 0.1 * np.sin(30 * near.xy[1]))),
}


@contextmanager
def passing(model):
    with Detector(model) as detector:
        yield lambda image: detector.check(image).verdict == "bona_fide"


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edit_stops_no_live_eye_and_passes_no_attack(model, edit):
    with passing(model) as passes:
        for seed in range(3):
            near, rng = eye(seed).close_up(), np.random.default_rng(seed)
            assert passes(edit(near, rng))
            assert not any(passes(edit(render(near, rng), rng)) for render in RENDERERS.values())


@pytest.mark.parametrize("stored", ["format-1", "format-2", "format-2-bsif"])
def test_a_stored_model_refuses_drawn_discs_too(stored):
    with Detector(load_model(ROOT / "tests/model/stored" / stored)) as detector:
        assert {detector.check(discs(seed)[0]).reason for seed in range(5)} == {"no_texture"}


def test_real_disguised_attacks_are_stopped_and_real_edited_eyes_pass(model, samples):
    with passing(model) as passes:
        for name in ("discs.png", "print_bright_surround.png", "print_masked.jp2"):
            assert not passes(read_image(samples / "cases" / name)), name
        for name in (
            "cases/stripes.png",
            "cases/narrow_bands.png",
            "records/left_masked.iso",
            "stills/nd_live_1.tiff",
        ):
            assert passes(read_image(samples / name)), name
