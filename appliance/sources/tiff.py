"""TIFF files, page by page."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile, TiffPage

from appliance.core.arrays import Array
from appliance.core.limits import MAX_PAGES, MAX_STILL_BYTES
from appliance.errors import IrispadError
from appliance.sources.bitmaps import check_type
from appliance.sources.depth import bits_in_use, to_8_bits
from appliance.sources.pixels import check_size, to_one_channel, too_large, upright

_ORIENTATION = 274
# For each value of the orientation tag: whether to transpose, then the steps along rows and columns.
_UPRIGHT = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def read_pages(path: Path) -> Iterator[Array]:
    """Grey and upright, without thumbnails and masks."""
    with path.open("rb") as file, TiffFile(file) as tiff:
        with suppress(IndexError):  # `len` would read every page, however many there are
            tiff.pages[MAX_PAGES]
            raise _too_many(path)
        _check_whole(tiff)
        stacks = _stack_sizes(tiff)
        if sum(stacks.values()) > MAX_PAGES:
            raise _too_many(path)
        for index in range(len(tiff.pages)):
            page = tiff.pages[index].aspage()
            if not (page.is_reduced or page.is_mask):
                turn = _UPRIGHT.get(page.tags.valueof(_ORIENTATION), (False, 1, 1))
                for pixels in _stack(page, stacks.get(page.offset, 1), path):
                    yield upright(_grey(page, pixels, path), *turn)


def _too_many(path: Path) -> IrispadError:
    return IrispadError(f"{path} has over {MAX_PAGES:,} pages", "Split it, or save it as a video")


def _check_whole(tiff: TiffFile) -> None:
    """Raises if the chain of pages is broken. tifffile would silently return the pages before the break."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
        raise ValueError("pages are missing")


def _stack_sizes(tiff: TiffFile) -> dict[int, int]:
    """The size of each stack, by its page's offset. ImageJ, MetaMorph and tifffile put stacks in one page."""
    series = tiff.series if tiff.is_shaped or tiff.is_imagej or tiff.is_stk else []
    sizes = {each.keyframe.offset: each.size // each.keyframe.size for each in series if each.is_truncated}
    if (tiff.imagej_metadata or {}).get("images", 1) > max([len(tiff.pages), *sizes.values()]):
        raise ValueError("pages are missing")
    return sizes


def _stack(page: TiffPage, count: int, path: Path) -> Iterator[Array]:
    """Each picture as planes, depth, rows, columns and channels."""
    check_size(path, page.imagewidth, page.imagelength)
    check_size(path, page.tilewidth, page.tilelength)
    if page.nbytes > MAX_STILL_BYTES:
        raise too_large(path)
    check_type(path, page.dtype)
    file, ends = page.parent.filehandle, map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
    if max(ends) > file.size or page.imagedepth > 1 or (count > 1 and not page.is_final):
        raise ValueError("its pixels lie outside the file")
    yield (first := page.asarray(squeeze=False, maxworkers=1))
    for number in range(1, count):
        file.seek(page.dataoffsets[0] + number * page.nbytes)
        stored = np.frombuffer(file.read(page.nbytes), first.dtype.newbyteorder(page.parent.byteorder))
        yield stored.reshape(first.shape).astype(first.dtype)


def _grey(page: TiffPage, pixels: Array, path: Path) -> Array:
    channels = pixels[0, 0] if len(pixels) == 1 else np.concatenate(list(pixels[:, 0]), axis=2)
    match page.photometric:
        case PHOTOMETRIC.PALETTE if page.colormap is not None:
            return to_8_bits(to_one_channel(page.colormap.T[channels[..., 0], ::-1]), 16)
        case PHOTOMETRIC.RGB | PHOTOMETRIC.YCBCR if (
            page.photometric == PHOTOMETRIC.RGB or page.compression == COMPRESSION.JPEG
        ):
            grey = to_one_channel(channels[..., 2::-1])
        case PHOTOMETRIC.MINISBLACK | PHOTOMETRIC.MINISWHITE | PHOTOMETRIC.YCBCR:
            grey = channels[..., 0]
        case _:
            raise IrispadError(f"{path} is neither grey nor RGB", "Save it as grey")
    if page.bitspersample < 8:
        grey = grey * np.uint8(255 // (2**page.bitspersample - 1))
    elif page.bitspersample < 16:
        grey = to_8_bits(grey, page.bitspersample)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        black = 2 ** bits_in_use(grey) - 1
        return (black - np.minimum(grey, black)).astype(grey.dtype)
    return grey
