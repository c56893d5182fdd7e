import itertools
import os
import struct
import zlib

import cv2
import numpy as np
import PIL.Image
import pytest
import tifffile

from appliance.core.files import files_in
from appliance.errors import IrispadError
from appliance.sources.images import IMAGE_SUFFIXES, read_image, read_pictures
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
    np.save(tmp_path / "eye.npy", eye().image)
    eye().image.tofile(tmp_path / "eye.raw")
    os.mkfifo(tmp_path / "pipe.png")
    causes = {
        "eye.npy": "eye.npy is a NumPy array", "eye.raw": "eye.raw is bare pixels", "pipe.png": "is a pipe",
        "gone.png": "does not exist", "empty.png": "is empty", "text.png": "not an image",
        "huge.png": "4096x4096", "float.tiff": "float32", ".": "is a folder",
    }  # fmt: skip
    for name, cause in causes.items():
        with pytest.raises(IrispadError, match=cause):
            read_image(tmp_path / name)


@pytest.mark.parametrize("side", [4097, 12_000, 60_000])
def test_the_size_is_refused_before_any_pixel_is_decoded(tmp_path, side):
    content = bytearray(write_image(tmp_path / "eye.png", eye().image).read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "eye.png").write_bytes(content)
    tifffile.imwrite(tmp_path / "eye.tif", shape=(side, 4096), dtype=np.uint8)
    for name in ("eye.png", "eye.tif"):
        with pytest.raises(IrispadError, match="4096x4096"):
            read_image(tmp_path / name)


@pytest.mark.parametrize("bits", [8, 10, 12])
@pytest.mark.parametrize("hot", [np.s_[9, 9], np.s_[::40, ::50], np.s_[9:11, 9:11], np.s_[:, 9], np.s_[0]])
def test_hot_pixels_are_white_and_do_not_set_the_depth(tmp_path, bits, hot):
    grey = eye().close_up().image.copy()
    deep = grey.astype(np.uint16) << (bits - 8)
    grey[hot], deep[hot] = 255, 65535
    assert np.array_equal(read_image(write_image(tmp_path / "eye.png", deep)), grey)


def test_a_stated_depth_is_taken_at_its_word(tmp_path):
    grey = eye().close_up().image
    assert np.array_equal(
        read_image(write_image(tmp_path / "eye.png", grey.astype(np.uint16) << 6), 14), grey
    )


@pytest.mark.parametrize(("factor", "bits"), [(64, 14), (40, 14), (12.8, 12), (8, 12), (2, 10), (0.5, 8)])
def test_a_picture_that_may_be_dark_or_of_fewer_bits_is_refused_until_its_depth_is_given(
    tmp_path, factor, bits
):
    deep = (eye().close_up().image * float(factor)).astype(np.uint16)
    path = write_image(tmp_path / "eye.png", deep)
    with pytest.raises(IrispadError, match=f"may be of {bits} bits or dark.*--bits N"):
        read_image(path)
    assert np.array_equal(read_image(path, 16), deep >> 8)


@pytest.mark.parametrize(("bits", "peak"), [(10, 959), (10, 780), (12, 3839), (12, 3600)])
def test_a_glint_may_stay_below_full_scale(tmp_path, bits, peak):
    deep = (eye().close_up().image * (peak / 255)).astype(np.uint16)
    assert np.array_equal(read_image(write_image(tmp_path / "eye.png", deep)), deep >> (bits - 8))


def ten_bits(grey):
    return grey.astype(np.uint16) << 2


TIFFS = {
    "white is zero": lambda grey: (255 - grey, {"photometric": "miniswhite"}),
    "white is zero, 16": lambda grey: (~DEPTHS["16"](grey), {"photometric": "miniswhite", "byteorder": ">"}),
    "white is zero, 10": lambda grey: (1023 - ten_bits(grey), {"photometric": "miniswhite"}),
    "white is zero, 10 of 16": lambda grey: (~ten_bits(grey), {"photometric": "miniswhite"}),
    "palette": lambda grey: (
        255 - grey,
        {"colormap": np.tile(np.arange(256, dtype="u2")[::-1] * 257, (3, 1))},
    ),
    "planes": lambda grey: (np.stack([grey] * 3), {"photometric": "rgb", "planarconfig": "separate"}),
    "tiles": lambda grey: (grey, {"tile": (64, 64), "compression": "lzw", "bigtiff": True}),
    "turned": lambda grey: (np.rot90(grey), {"extratags": [(274, "H", 1, 6)]}),
}


@pytest.mark.parametrize("form", TIFFS)
def test_every_form_of_tiff_reads_as_the_same_picture(tmp_path, form):
    grey = eye().close_up().image
    pixels, options = TIFFS[form](grey)
    tifffile.imwrite(tmp_path / "eye.tif", pixels, **options)
    assert np.array_equal(read_image(tmp_path / "eye.tif"), grey)


def test_each_page_is_read_at_the_files_depth_and_thumbnails_are_not(tmp_path):
    pages = [eye().image // 8, eye().image, eye(1).close_up().image]
    with tifffile.TiffWriter(tmp_path / "eyes.tif") as tiff:
        for page in pages:
            tiff.write(ten_bits(page))
            tiff.write(page[::8, ::8], subfiletype=1)
    for picture, page in zip(read_pictures(tmp_path / "eyes.tif"), pages, strict=True):
        assert np.array_equal(picture.image, page)
    with pytest.raises(IrispadError, match="more than one picture"):
        read_image(tmp_path / "eyes.tif")


@pytest.mark.parametrize("options", [{"photometric": "minisblack"}, {"imagej": True, "byteorder": ">"}])
def test_a_stack_behind_one_page_is_read_whole_or_is_an_error(tmp_path, options):
    path, stack = tmp_path / "eyes.tif", np.array([eye(seed).image for seed in range(3)])
    tifffile.imwrite(path, ten_bits(stack), truncate=True, **options)
    assert np.array_equal([each.image for each in read_pictures(path)], stack)
    os.truncate(path, path.stat().st_size - stack[0].size * 2)
    with pytest.raises(IrispadError, match="truncated"):
        list(read_pictures(path))


def test_a_tiff_that_lost_pages_is_not_a_shorter_one(tmp_path):
    with tifffile.TiffWriter(tmp_path / "eyes.tif") as tiff:
        for _ in range(3):
            tiff.write(eye().image)
    with tifffile.TiffFile(tmp_path / "eyes.tif") as tiff:
        os.truncate(tmp_path / "eyes.tif", tiff.pages[2].offset)
    with pytest.raises(IrispadError, match="truncated"):
        list(read_pictures(tmp_path / "eyes.tif"))


@pytest.mark.parametrize("suffix", [".png", ".webp"])
def test_each_picture_of_an_animation_is_read(tmp_path, suffix):
    greys = [eye(seed).image[:99, :99] for seed in range(2)]
    first, second = map(PIL.Image.fromarray, greys)
    first.save(tmp_path / f"eyes{suffix}", save_all=True, append_images=[second], lossless=True)
    assert np.array_equal([each.image for each in read_pictures(tmp_path / f"eyes{suffix}")], greys)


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


def test_folders_that_all_link_to_each_other_are_read_once_by_their_own_names(tmp_path):
    files = [write_image(tmp_path / f"{number}/1.png", eye().image[:9, :9]) for number in range(12)]
    for one, other in itertools.permutations(range(12), 2):
        (tmp_path / f"{one}/to-{other}").symlink_to(tmp_path / str(other))
    assert files_in(tmp_path, IMAGE_SUFFIXES) == files
    assert len(files_in(tmp_path / "3", IMAGE_SUFFIXES)) == 12


def test_a_lone_16_bit_picture_is_decoded_once(tmp_path, monkeypatch):
    path, decoded = tmp_path / "eye.png", []
    cv2.imwrite(str(path), np.full((8, 8), 1000, np.uint16))
    decode = cv2.imdecode
    monkeypatch.setattr(cv2, "imdecode", lambda *arguments: decoded.append(1) or decode(*arguments))
    assert (read_image(path).max(), decoded) == (250, [1])
