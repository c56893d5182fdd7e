"""Video files, by their own timestamps."""

import itertools
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from appliance.core.arrays import Array
from appliance.core.files import check_file, text_of
from appliance.core.limits import MAX_PIXELS, MAX_SIDE
from appliance.core.rates import rate_problem
from appliance.errors import IrispadError
from appliance.sources.depth import Depth
from appliance.sources.pixels import check_size, to_one_channel, upright
from appliance.sources.source import Picture, Source, Unreadable
from appliance.sources.video_damage import Lost, decoded, demuxed, period_of
from appliance.wire.frame import SIMULATOR

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mkv", ".avi", ".mov", ".webm", ".mpg", ".mpeg", ".wmv", ".ts", ".mts", ".m2ts", ".flv"}
)

# FFmpeg's pixel limit includes row padding, so we use it only to bound memory.
_BOUNDED = {"max_pixels": str(2 * MAX_PIXELS)}
_LOCAL = {"protocol_whitelist": "file"}  # keeps a playlist from reaching the network
# Decoders hide damage unless they are strict. But strict H.264 and H.265 decoders refuse the start of a video
# that was cut without re-encoding. H.264 marks damaged frames anyway, if it runs on one thread.
_STRICT = {"err_detect": "crccheck+explode"}
_DECODER_OPTIONS = {"h264": {"threads": "1"}, "hevc": {}}
_TIMED_PACKETS = 60  # how many packets are read to find a file's rate


def open_video(path: Path, bits: int | None = None, fps: float | None = None) -> Source:
    """`fps` replaces the file's own rate only if the life cue cannot use that rate."""
    with _opened(path) as (container, stream):
        length = stream.frames or round((container.duration or 0) / 1e6 / period_of(stream))
        camera = SIMULATOR if SIMULATOR in container.metadata.values() else None
        stamped = _stamped_rate(container, stream)
    fps = fps if stamped and rate_problem(stamped) else None
    warning = None
    if (rate := fps or stamped) and (problem := rate_problem(rate)):
        warning = (
            f"{text_of(path)} runs at {problem}. "
            "If it was filmed at another rate, give that as `fps` under [camera], or to `run` with --fps"
        )

    def greys() -> Iterator[Array]:
        return (each[0] for each in _frames(path) if not isinstance(each, Lost))

    def pictures() -> Iterator[Picture | Unreadable]:
        depth, number = None, 0
        for each in _frames(path):
            if isinstance(each, Lost):
                yield Unreadable(text_of(path), _loss(path, number, each), number)
                number += each.frames or 0
                continue
            grey, time = each
            if depth is None and grey.dtype != np.uint8:
                depth = Depth.of_file(path, greys(), bits)
            image = depth.to_8_bits(grey) if depth else grey
            yield Picture(image, number, number / fps if fps else time, camera=camera)
            number += 1

    return Source(text_of(path.stem), pictures(), length=length or None, warning=warning)


def _loss(path: Path, number: int, lost: Lost) -> IrispadError:
    if lost.frames is None:
        return IrispadError(f"{path} is truncated or damaged: frames are missing")
    how_many = "a frame" if lost.frames == 1 else f"{lost.frames} frames"
    return IrispadError(f"{path} is damaged near frame {number}: {how_many} could not be read")


@contextmanager
def _opened(path: Path) -> Iterator[tuple["InputContainer", "VideoStream"]]:
    import av  # it is slow to load, and cameras and stills do without it

    check_file(path)
    # Before version 19, PyAV refuses a file whose title is not UTF-8. Python 3.10 gets such a version.
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
    try:
        # An absolute path cannot be taken for a network address.
        with av.open(str(path.absolute()), options={**_BOUNDED, **_LOCAL}, **lenient) as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or not stream.codec_context:
                raise IrispadError(f"{path} holds no video that irispad can decode")
            decoder = stream.codec_context
            check_size(path, decoder.width, decoder.height)
            decoder.options = {**_BOUNDED, **_DECODER_OPTIONS.get(decoder.name, _STRICT)}
            yield container, stream
    except av.FFmpegError as error:
        raise IrispadError(f"{path} is truncated, damaged or not a video") from error


def _stamped_rate(container: "InputContainer", stream: "VideoStream") -> float | None:
    """The rate from the usual step between the first timestamps. The header may state another."""
    from av import FFmpegError

    stamps = []
    with suppress(FFmpegError):  # decoding reports any damage
        for packet in itertools.islice(demuxed(container, stream), _TIMED_PACKETS):
            stamps += [packet.pts] if packet.pts is not None else []
    steps = np.diff(np.unique(stamps)) * float(stream.time_base or 0)
    return 1 / float(np.median(steps)) if steps.any() else None


def _frames(path: Path) -> Iterator[tuple[Array, float] | Lost]:
    """Yields each frame with its time. A missing or backward timestamp advances the time by one period."""
    with _opened(path) as (container, stream):
        period, origin, turn = period_of(stream), None, None
        time = -period
        for frame in decoded(container, stream):
            if isinstance(frame, Lost):
                if turn or frame.frames:
                    yield frame
                continue
            check_size(path, frame.width, frame.height)
            turn = turn or _turn_of(frame)
            stamp = _stamp(frame, container, stream)
            if stamp is not None and (origin is None or stamp - origin <= time - 10 * period):
                origin = stamp - (time + period)  # the first frame, or a clock that starts again
            since = stamp - origin if stamp is not None and origin is not None else time
            time = max(since if since > time else time + period, 0)
            yield upright(_grey(frame), *turn), time
        if not turn:  # FFmpeg hides the size of a frame that is far beyond its limit
            raise IrispadError(
                f"{path} has no readable frame: it is truncated, damaged or over {MAX_SIDE}x{MAX_SIDE}"
            )


def _turn_of(frame: "VideoFrame") -> tuple[bool, int, int]:
    """The arguments for `upright`, from the display matrix. PyAV's `rotation` cannot tell a mirror."""
    if not (matrix := frame.side_data.get("DISPLAYMATRIX")):
        return False, 1, 1
    a, b, c, d = struct.unpack_from("=2i4x2i", bytes(matrix))  # (x, y) is shown at (ax + cy, bx + dy)
    transposed = abs(b) > abs(a)
    down, across = (b, c) if transposed else (d, a)
    return transposed, -1 if down < 0 else 1, -1 if across < 0 else 1


def _stamp(frame: "VideoFrame", container: "InputContainer", stream: "VideoStream") -> float | None:
    # AVI stores only the decoding order, so with B-frames `pts` comes out of order.
    stamp = frame.dts if container.format.name == "avi" else frame.pts
    return None if stamp is None else float(stamp * (stream.time_base or 0))


def _grey(frame: "VideoFrame") -> Array:
    """In 8 bits, except that 16-bit samples stay as they are: they may use only 10 or 12."""
    if frame.format.name == "gray":
        return frame.to_ndarray()
    if frame.format.components[0].bits != 16:
        return to_one_channel(frame.to_ndarray(format="bgr24"))
    if frame.format.is_rgb:
        return to_one_channel(frame.to_ndarray(format="rgb48le")[..., ::-1])
    return frame.to_ndarray(format="gray16le")
