import cv2
import numpy as np
import pytest

from appliance.errors import IrispadError
from appliance.sources.images import IMAGE_SUFFIXES, files_in, read_image
from tests.support import eye, write_image

LAYOUTS = {
    "grey": lambda grey: grey,
    "colour": lambda grey: cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR),
    "alpha": lambda grey: cv2.cvtColor(grey, cv2.COLOR_GRAY2BGRA),
}
DEPTHS = {
    "8": lambda grey: grey,
    "16": lambda grey: grey.astype(np.uint16) * 257,
    "16_shifted": lambda grey: grey.astype(np.uint16) << 8,
    "12": lambda grey: grey.astype(np.uint16) << 4,
    "10": lambda grey: grey.astype(np.uint16) << 2,
}
LOSSLESS = (cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("suffix", "depth"),
    [(".BMP", "8"), *((suffix, depth) for suffix in (".png", ".TIFF", ".jp2") for depth in DEPTHS)],
)
def test_every_lossless_form_reads_as_the_same_picture(tmp_path, suffix, depth, layout):
    grey = eye().close_up().image
    path = write_image(
        tmp_path / "глаз 虹彩" / f"œil{suffix}",
        LAYOUTS[layout](DEPTHS[depth](grey)),
        *LOSSLESS * (suffix == ".jp2"),
    )
    assert np.array_equal(read_image(path), grey)


@pytest.mark.parametrize("layout", ["grey", "colour"])
def test_jpeg_reads_as_nearly_the_same_picture(tmp_path, layout):
    path = write_image(tmp_path / "eye.JPG", LAYOUTS[layout](eye().image), cv2.IMWRITE_JPEG_QUALITY, 100)
    assert np.abs(read_image(path).astype(int) - eye().image).max() <= 2


@pytest.mark.parametrize("suffix", [".png", ".bmp", ".tiff", ".jpg", ".jp2", ".pgm"])
@pytest.mark.parametrize("kept", [0.001, 0.5, 0.9])
def test_a_truncated_image_is_refused(tmp_path, suffix, kept):
    path = write_image(tmp_path / f"eye{suffix}", eye().image)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(IrispadError, match="truncated"):
        read_image(path)


def test_other_bad_files_are_refused_with_their_cause(tmp_path):
    (tmp_path / "empty.png").touch()
    (tmp_path / "text.png").write_text("not a picture")
    write_image(tmp_path / "huge.png", np.zeros((4097, 4096), np.uint8))
    write_image(tmp_path / "float.tiff", np.zeros((8, 8), np.float32))
    causes = {
        "gone.png": "does not exist", "empty.png": "is empty", "text.png": "not an image",
        "huge.png": "4096x4096", "float.tiff": "float32", ".": "is a folder",
    }  # fmt: skip
    for name, cause in causes.items():
        with pytest.raises(IrispadError, match=cause):
            read_image(tmp_path / name)


def test_a_folder_lists_in_natural_order_without_hidden_files(tmp_path):
    for name in ("f10.png", "f2.PNG", "._f1.png", ".cache/f3.png", "notes.txt", "more/f1.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert [path.name for path in files_in(tmp_path, IMAGE_SUFFIXES)] == ["f2.PNG", "f10.png", "f1.jpg"]


def test_links_to_folders_are_followed_but_not_round_a_loop(tmp_path):
    write_image(tmp_path / "elsewhere/1.png", eye().image)
    (tmp_path / "set").mkdir()
    (tmp_path / "set/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "set")
    assert files_in(tmp_path / "set", IMAGE_SUFFIXES) == [tmp_path / "set/linked/1.png"]
