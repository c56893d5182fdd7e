import os

import cv2
import numpy as np
import pytest

from tests.service.rig import EMPTY, LIVE, PRINT
from tests.support import irispad, json_lines, write_image


@pytest.fixture
def live(tmp_path):
    return write_image(tmp_path / "live.png", LIVE)


def test_the_exit_status_is_zero_only_if_all_are_bona_fide(model_dir, tmp_path, live):
    assert irispad("check", live, live, "--model", model_dir).returncode == 0
    for name, image in (("print.png", PRINT), ("empty.png", EMPTY)):
        assert (
            irispad("check", live, write_image(tmp_path / name, image), "--model", model_dir).returncode == 1
        )


def test_the_starter_shows_a_leaning_and_what_to_do_next(live):
    result = irispad("check", live)
    assert result.returncode == 1
    assert all(words in result.stdout for words in ("not_commissioned", "leans live", "pupil (", "usable"))
    assert "irispad commission" in result.stderr


def test_bad_files_do_not_stop_the_batch(model_dir, tmp_path, live):
    (tmp_path / "empty.png").touch()
    (tmp_path / "cut.png").write_bytes(live.read_bytes()[:5000])
    write_image(tmp_path / "huge.png", np.zeros((5000, 5000), np.uint8))
    paths = [tmp_path / name for name in ("gone.png", "empty.png", "cut.png", "huge.png")]
    result = irispad("check", *paths, live, "--model", model_dir, "--json")
    *bad, good = json_lines(result)
    assert (result.returncode, good["verdict"], good["source"]) == (2, "bona_fide", str(live))
    for decision, cause in zip(bad, ("does not exist", "is empty", "truncated", "too large"), strict=True):
        assert (decision["verdict"], decision["reason"]) == ("undecided", "unreadable")
        assert cause in decision["detail"]
        assert cause in result.stderr


def test_file_names_stay_text(model_dir, tmp_path):
    paths = [
        write_image(tmp_path / name, LIVE)
        for name in ("[red]:eye:\x1b[2J\n.png", os.fsdecode(b"caf\xe9.png"))
    ]
    first, _ = irispad("check", *paths, "--model", model_dir).stdout.splitlines()
    assert "[red]:eye:\\x1b[2J\\n.png  bona_fide" in first
    assert json_lines(irispad("check", *paths, "--json"))[1]["source"].endswith("caf\\xe9.png")


def test_overlays_show_the_circles_and_overwrite_nothing(model_dir, tmp_path):
    images = [write_image(tmp_path / folder / "eye.png", LIVE) for folder in "ab"]
    command = ("check", *images, "--model", model_dir, "--overlay", tmp_path / "out", "--json")
    iris = json_lines(irispad(*command))[0]["iris"]
    for folder in "ab":
        blue, green, _ = cv2.imread(str(tmp_path / "out" / folder / "eye.png.png"))[
            round(iris["y"]), round(iris["x"] + iris["r"])
        ]
        assert green > blue + 30
    again = irispad(*command)
    assert (again.returncode, "--force" in again.stderr) == (2, True)
    forced = irispad(*command, "--force", "--explain", tmp_path / "why")
    assert (forced.returncode, forced.stderr.splitlines()) == (
        0, [f"Wrote the overlays to {tmp_path / 'out'}", f"Wrote the explanations to {tmp_path / 'why'}"],
    )  # fmt: skip


def test_saved_boundaries_can_be_given_back(model_dir, tmp_path, live):
    (searched,) = json_lines(
        irispad("check", live, "--model", model_dir, "--save-boundaries", tmp_path / "b", "--json")
    )
    assert {path.name for path in (tmp_path / "b").iterdir()} == {"live_para.txt", "live_mask.bmp"}
    other = write_image(tmp_path / "other.png", LIVE)
    given, missing = json_lines(
        irispad("check", live, other, "--model", model_dir, "--boundaries", tmp_path / "b", "--json")
    )
    assert (given["verdict"], given["timings_ms"]["locate"]) == ("bona_fide", None)
    assert given["iris_ellipse"] == pytest.approx(searched["iris_ellipse"], abs=0.2)
    assert "other_para.txt does not exist" in missing["detail"]
    both = irispad(
        "check", live, "--boundaries", tmp_path / "b", "--save-boundaries", tmp_path / "b", "--force"
    )
    assert (both.returncode, "would replace" in both.stderr) == (2, True)


def test_a_missing_model_is_an_error(tmp_path, live):
    result = irispad("check", live, "--model", tmp_path)
    assert (result.returncode, result.stdout, "is not a model" in result.stderr) == (2, "", True)


def test_no_library_starts_its_telemetry(tmp_path, live, monkeypatch):
    """ONNX Runtime would first store a device's id in the user's cache."""
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    for variable in ("ORT_DISABLE_TELEMETRY", "CI"):
        monkeypatch.delenv(variable, raising=False)
    assert "leans live" in irispad("check", live).stdout
    assert list(tmp_path.iterdir()) == [live]


def test_its_own_pictures_in_the_folder_are_not_judged_the_next_time(cli, model_dir, tmp_path, live):
    namesake = write_image(tmp_path / "elsewhere/live_mask.bmp", LIVE)
    write_image(tmp_path / "out/live.png#2#eye2.png", EMPTY)
    outputs = ("--overlay", tmp_path / "out", "--save-boundaries", tmp_path / "out")
    command = ("check", tmp_path, *outputs, "--model", model_dir, "--json", "--force")
    for _ in range(2):
        assert [each["path"] for each in cli(*command)] == [str(namesake), str(live)]
