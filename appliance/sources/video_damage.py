"""Decodes a video past its damage, and says where frames were lost.

FFmpeg steps over a damaged stretch of a file without an error. A jump in the timestamps does not reveal
that, since recorders drop frames too. It counts as a loss only where the file also shows damage.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from appliance.core.arrays import Array
from appliance.sources.containers import breaks_in_transport_stream, has_broken_fragment

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.container import InputContainer

_SLACK = 3  # frames by which an undamaged video may fall short of its stated length
_NEAR = 16  # frames between a jump and the damage that caused it. A decoder may hold back that many.
# In these formats, a gap of more bytes than this between packets is the only sign that FFmpeg skipped data.
_HEADER_BYTES = {"matroska": 512, "asf": 2048, "flv": 1024, "mpeg": 8192}
_END_BYTES = {"asf": 8192, "matroska": 512}  # after the last packet, beside an index
_INDEX_BYTES = 64  # for each packet
_STREAMS = ("mpegts", "mpeg")  # these also flag a packet where two undamaged files were joined


@dataclass(frozen=True)
class Lost:
    frames: int | None  # None at the end of a file, which is short by an unknown number


def period_of(stream: "VideoStream") -> float:
    """The seconds between frames, according to the file's header."""
    rate = float(stream.average_rate or stream.guessed_rate or 0)
    return 1 / rate if 0 < rate < 10_000 else 1 / 30


def demuxed(container: "InputContainer", *streams: "VideoStream") -> Iterator["Packet[Any]"]:
    with suppress(IndexError):  # PyAV raises it after the last packet, if a track appeared in mid-file
        yield from container.demux(*streams)


def decoded(container: "InputContainer", stream: "VideoStream") -> Iterator["VideoFrame | Lost"]:
    """Yields each frame that decodes cleanly, and a `Lost` for each run of frames that does not."""
    audit, period, tick = _PacketAudit(container, stream), period_of(stream), float(stream.time_base or 0)
    failed, unplaced, last_time, has_lost = 0, 0, None, False
    jumps: deque[int] = deque(maxlen=_NEAR)  # frames that the timestamps skipped, before each recent frame
    for frame in _frames_or_failures(stream, audit):
        if frame is None:
            failed += 1
            audit.suspect()
            continue
        time = None if frame.pts is None or audit.format == "avi" else frame.pts * tick
        jumped = 0
        if frame.pts in audit.joins:
            last_time = None
        if last_time is not None and time is not None:
            jumps.append(max(round((time - last_time) / period) - 1, 0))
            if audit.is_near_damage:  # frames may then come out of order
                jumped, time = sum(jumps), max(time, last_time)
                jumps.clear()
        # A decoder that holds frames back reports a failure some frames before the jump that it causes.
        unplaced += failed
        if lost := failed + max(jumped - unplaced, 0):
            has_lost = True
            yield Lost(lost)
        failed, unplaced, last_time = 0, max(unplaced - jumped, 0), time
        audit.count_frame()
        yield frame
    if failed or audit.ends_early() or (audit.has_breaks and not has_lost):
        yield Lost(None)


def _frames_or_failures(stream: "VideoStream", audit: "_PacketAudit") -> Iterator["VideoFrame | None"]:
    from av import FFmpegError

    started = False  # a video that was cut from a stream has packets before its first key frame
    for packet in audit.packets():
        started |= packet is not None and packet.is_keyframe
        if packet is not None and packet.is_corrupt and audit.format not in _STREAMS:
            yield None
            continue
        try:
            frames = stream.decode(packet)
        except FFmpegError:
            yield from [None] * started
        else:
            started |= bool(frames)
            yield from (None if frame.is_corrupt else frame for frame in frames)


class _PacketAudit:
    """Compares the packets with the bytes and the length of their file."""

    def __init__(self, container: "InputContainer", stream: "VideoStream") -> None:
        self._container, self._stream = container, stream
        self.format = container.format.name.split(",")[0]
        self._count = self._end = self._padding = self._last_dts = self._frames = self._suspect_for = 0
        self._earliest, self._reached, self._finished = 0.0, 0.0, False
        self._last_start = 0  # where the last video packet began
        self._breaks: Array | None = None
        self.joins: set[int | None] = set()  # the key frames at which an appended stream may start

    @property
    def has_breaks(self) -> bool:
        return self._breaks is not None and self._breaks.size > 0

    @property
    def is_near_damage(self) -> bool:
        return self._suspect_for > 0

    def suspect(self) -> None:
        self._suspect_for = _NEAR

    def count_frame(self) -> None:
        """Distance from damage counts in frames, since H.265 drops packets up to the next key frame."""
        self._suspect_for -= 1

    def packets(self) -> Iterator["Packet[Any] | None"]:
        """Yields the video's packets, then None, which makes the decoder release the frames that it holds."""
        from av import FFmpegError

        with suppress(FFmpegError):
            for packet in demuxed(self._container):
                if packet.size:
                    self._note(packet)
                    if packet.stream is self._stream:
                        yield packet
            self._finished = True
        yield None

    def _note(self, packet: "Packet[Any]") -> None:
        self._count += 1
        # A timecode's one packet spans the file.
        if packet.pts is not None and packet.stream and packet.stream.type != "data":
            unit = float(packet.time_base or 0)
            self._earliest = min(self._earliest, packet.pts * unit)
            self._reached = max(self._reached, (packet.pts + (packet.duration or 0)) * unit)
        follows_gap = self._skips_bytes(packet)
        if follows_gap or packet.is_corrupt:
            self.suspect()
        if packet.stream is self._stream:
            step = ((packet.dts or 0) - self._last_dts) * (packet.time_base or 0) / period_of(self._stream)
            if self.format in _STREAMS and packet.is_keyframe and round(step) != 1 and not follows_gap:
                self.joins.add(packet.pts)
            self._last_dts = packet.dts or 0
            self._frames += 1

    def _skips_bytes(self, packet: "Packet[Any]") -> bool:
        """Whether FFmpeg stepped over damage to reach this packet."""
        position = self._end if packet.pos is None else packet.pos
        skips = False
        if self.format == "mpegts" and packet.stream is self._stream and packet.pos is not None:
            if self._breaks is None:
                self._breaks = breaks_in_transport_stream(Path(self._container.name), position)
            before, now = self._breaks.searchsorted([self._last_start, position])
            skips, self._last_start = bool(before < now), position
        elif self.format in _HEADER_BYTES:
            position = max(position, self._end)  # packets that share a block all have the block's position
            skipped = position - self._end if self._end else 0
            skips = skipped > _HEADER_BYTES[self.format] + 2 * self._padding
            if self.format == "asf":  # it pads each block to a fixed size
                self._padding = max(self._padding, skipped)
        self._end = max(self._end, position + packet.size)
        return skips

    def ends_early(self) -> bool:
        """Whether the file was cut short. Edit lists and dropped frames make a frame count unreliable."""
        container, stream = self._container, self._stream
        reached = self._reached + _SLACK * period_of(stream)
        unread = (container.size or 0) - self._end - _INDEX_BYTES * self._count
        has_unread_end = unread > _END_BYTES.get(self.format, 0)
        # The length is that of the longest track. It may include the delay of a sound's codec, before time 0.
        is_short = reached - self._earliest < (container.duration or 0) / 1e6
        match self.format:
            case _ if not self._finished:
                return True
            # AVI's count includes dropped frames, and FFmpeg numbers the frames that it finds without gaps.
            case "avi":
                step = max(self._last_dts / max(self._frames - 1, 1), 1)
                return self._last_dts + 2 * step < stream.frames
            case "mov" if has_broken_fragment(Path(container.name)):
                return True
            case "mov":
                return reached < (stream.duration or 0) * (stream.time_base or 0)
            case "matroska" | "flv" if container.duration:
                return is_short
            case "matroska" | "asf":
                return has_unread_end or (is_short and unread > 0)
        return False
