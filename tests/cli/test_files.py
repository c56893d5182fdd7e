"""Files as people have them, through the commands."""

import numpy as np
import pytest
import tifffile

from tests.service.rig import LIVE, PRINT
from tests.sources.test_iso_records import LEFT, RIGHT, record, representation, saved
from tests.support import fresh, write_image, write_video

VIEWS = "[camera.views.right]\ncrop = [0, 0, 640, 480]\n[camera.views.left]\ncrop = [640, 0, 640, 480]\n"


def said(decisions, *keys):
    return [tuple(each[key] for key in keys) for each in decisions]


def test_each_page_and_each_eye_in_a_folder_is_judged(cli, model_dir, tmp_path):
    (folder := tmp_path / "eyes").mkdir()
    tifffile.imwrite(folder / "a.tif", np.array([LIVE, PRINT]))
    saved(folder, record(representation(LIVE, RIGHT), representation(PRINT, LEFT)), "b.iso")
    flags = ("--model", model_dir, "--json")
    checked = cli("check", folder, *flags, "--overlay", tmp_path / "out", status=1)
    expected = [(None, "bona_fide"), (None, "attack"), ("right", "bona_fide"), ("left", "attack")]
    assert said(checked, "eye", "verdict") == said(cli("run", folder, *flags), "eye", "verdict") == expected
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        f"{name}#{number}.png" for name in ("a.tif", "b.iso") for number in (1, 2)
    ]
    assert "b.iso#2 (left eye)  attack" in cli("check", folder / "b.iso", "--model", model_dir, status=1)


def test_views_and_bits_reach_every_command_that_reads_pictures(cli, model_dir, tmp_path):
    (tmp_path / "camera.toml").write_text(VIEWS)
    both = write_image(tmp_path / "set/bona_fide/both.png", np.hstack([LIVE, PRINT]).astype(np.uint16) << 6)
    flags = ("--model", model_dir, "--config", tmp_path / "camera.toml", "--bits", 14)
    checked = cli("check", both, *flags, "--json", status=1)
    assert said(checked, "source", "verdict") == [("right", "bona_fide"), ("left", "attack")]
    assert said(cli("run", both, *flags, "--json"), "score") == said(checked, "score")
    assert said(cli("evaluate", tmp_path / "set", *flags, "--json"), "images", "bpcer") == [(2, 0.5)]
    assert "of 2 images" in cli("features", tmp_path / "set", *flags, "--out", tmp_path / "features")


def test_commissioning_takes_a_videos_views(tmp_path):
    from appliance.cli.settings import read_settings
    from appliance.datasets.tables import Dialect
    from appliance.learning.commissioning.subjects import read_subjects

    (tmp_path / "camera.toml").write_text(VIEWS)
    clip = write_video(tmp_path / "ann.mkv", [np.hstack([LIVE, fresh(LIVE, 1)])])
    (ann,) = read_subjects([clip], print, Dialect(camera=read_settings(tmp_path / "camera.toml").camera))
    assert [image.shape for image in ann.samples()] == [LIVE.shape] * 2


@pytest.mark.parametrize("name", ["trimmed.mp4", "longer_audio.mkv", "ten_bit_in_16.mkv"])
def test_real_videos_are_whole_and_show_their_irises(cli, samples, name):
    assert all(each["iris"] for each in cli("run", samples / "cases" / name, "--json")[:4])


def test_real_stills_score_as_their_original_does(cli, samples):
    names = ("live_then_print.tif", "white_is_zero.tif", "ten_bit_hot_pixel.png")
    found = cli("check", *(samples / "cases" / name for name in names), "--json", status=1)
    live, *prints, inverted, deep = (each["score"] for each in found)
    assert (inverted, deep) == pytest.approx((live, live), abs=0.01)
    assert min(prints) > live
