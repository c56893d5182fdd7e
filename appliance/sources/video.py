"""Video files, by their own timestamps."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from appliance.core.arrays import Array
from appliance.core.files import check_file, text_of
from appliance.core.limits import MAX_PIXELS, MAX_SIDE
from appliance.errors import IrispadError
from appliance.sources.depth import Depth
from appliance.sources.pixels import check_size, to_one_channel
from appliance.sources.source import Picture, Source
from appliance.wire.frame import SIMULATOR

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer

VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mkv", ".avi", ".mov", ".webm", ".mpg", ".mpeg", ".wmv"})

# FFmpeg counts a row's padding too, so its limit only bounds memory. A playlist must not reach the network.
_OPTIONS = {"max_pixels": str(2 * MAX_PIXELS), "protocol_whitelist": "file"}
_SLACK = 3  # frames by which a sound video may fall short of its stated length


def open_video(path: Path, bits: int | None = None) -> Source:
    with _opened(path) as (container, stream):
        length = stream.frames or round((container.duration or 0) / 1e6 / _period(stream))
        camera = SIMULATOR if SIMULATOR in container.metadata.values() else None

    def pictures() -> Iterator[Picture]:
        depth = Depth(stated=bits, ahead=lambda: (grey for grey, _ in _frames(path)))
        for number, (grey, time) in enumerate(_frames(path)):
            yield Picture(depth.to_8_bits(grey), number, time, camera=camera)

    return Source(text_of(path.stem), pictures(), length=length or None)


@contextmanager
def _opened(path: Path) -> Iterator[tuple["InputContainer", "VideoStream"]]:
    import av  # it is slow to load, and cameras and stills do without it

    check_file(path)
    try:
        # An absolute path cannot be taken for a network address.
        with av.open(str(path.absolute()), options=_OPTIONS, metadata_errors="ignore") as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or not stream.codec_context:
                raise IrispadError(f"{path} holds no video that irispad can decode")
            check_size(path, stream.width, stream.height)
            stream.codec_context.options = _OPTIONS.copy()
            yield container, stream
    except av.FFmpegError as error:
        raise IrispadError(f"{path} is truncated, damaged or not a video") from error


def _period(stream: "VideoStream") -> float:
    rate = float(stream.average_rate or stream.guessed_rate or 0)
    return 1 / rate if 0 < rate < 10_000 else 1 / 30


def _frames(path: Path) -> Iterator[tuple[Array, float]]:
    """Each with its seconds since the first. A stamp that is missing or goes back counts as one period."""
    with _opened(path) as (container, stream):
        period, origin = _period(stream), None
        time = -period
        for frame in _decoded(container, stream, path):
            check_size(path, frame.width, frame.height)
            stamp = _stamp(frame, container)
            if stamp is not None and (origin is None or stamp - origin <= time - 10 * period):
                origin = stamp - (time + period)  # the first frame, or a clock that starts again
            since = stamp - origin if stamp is not None and origin is not None else time
            time = max(since if since > time else time + period, 0)
            yield np.ascontiguousarray(np.rot90(_grey(frame), round(frame.rotation / 90))), time


def _stamp(frame: "VideoFrame", container: "InputContainer") -> float | None:
    if container.format.name != "avi":
        return frame.time
    # AVI stores only the order of decoding, so the other stamps of B-frames come shuffled.
    return None if frame.dts is None else float(frame.dts * (frame.time_base or 0))


def _decoded(container: "InputContainer", stream: "VideoStream", path: Path) -> Iterator["VideoFrame"]:
    from av import InvalidDataError

    count, reached, whole = 0, 0.0, True
    for packet in container.demux():
        if packet.pts is not None and packet.stream.type != "data":  # a timecode's one packet spans the file
            reached = max(reached, float((packet.pts + (packet.duration or 0)) * (packet.time_base or 0)))
        if packet.stream is not stream:
            continue
        try:
            frames = stream.decode(packet)
        except InvalidDataError:
            frames, whole = [], not count  # one that was cut from a stream starts before its first key frame
        if packet.is_corrupt or not whole:
            raise IrispadError(f"{path} is truncated or damaged after {count} frames")
        count += len(frames)
        yield from frames
    if not count:  # FFmpeg hides the size of a frame that is far beyond its limit
        raise IrispadError(
            f"{path} has no readable frame: it is truncated, damaged or over {MAX_SIDE}x{MAX_SIDE}"
        )
    if _ends_early(container, stream, reached):
        raise IrispadError(f"{path} is truncated or damaged: it ends early, after {count} frames")


def _ends_early(container: "InputContainer", stream: "VideoStream", reached: float) -> bool:
    """A header's frame count says little: edit lists hide frames, and recorders drop them."""
    reached += _SLACK * _period(stream)
    match container.format.name.split(",")[0]:
        case "avi":  # FFmpeg shortens the duration by the share of the file that is missing
            return (stream.duration or 0) + 1 < stream.frames
        case "mov":
            return reached < (stream.duration or 0) * (stream.time_base or 0)
        case "matroska":  # of its longest track
            return reached < (container.duration or 0) / 1e6
    return False


def _grey(frame: "VideoFrame") -> Array:
    """In 8 bits, except that 16-bit samples stay as they are: they may use only 10 or 12."""
    if frame.format.name == "gray":
        return frame.to_ndarray()
    if frame.format.components[0].bits != 16:
        return to_one_channel(frame.to_ndarray(format="bgr24"))
    if frame.format.is_rgb:
        return to_one_channel(frame.to_ndarray(format="rgb48le")[..., ::-1])
    return frame.to_ndarray(format="gray16le")
