"""Recordings: the worker's `judged` messages, whole, in an MCAP file."""

import fcntl
import io
import os
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import lz4.frame
import structlog
import zstandard
from mcap.records import Chunk, Header, Message, MessageIndex, Statistics
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.writer import MCAP0_MAGIC, Writer

from appliance.core.files import check_file, text_of, try_lock
from appliance.core.limits import MAX_MESSAGE
from appliance.core.outputs import staged, writing
from appliance.errors import IrispadError
from appliance.sources.source import Picture, Source
from appliance.wire.decision import Judged
from appliance.wire.messages import decode, encode

log = structlog.get_logger()

SUFFIX = ".mcap"
# Format 2 only adds the light and two prompts to format 1, so one reader serves both.
FORMAT = 2

_PROFILE = "irispad"
_MAX_RECORD = 2 * MAX_MESSAGE
# We write zstd, but MCAP's own tools may recompress a recording.
_UNPACKERS: dict[str, Callable[[io.BytesIO], Any]] = {
    "zstd": zstandard.open,
    "lz4": lz4.frame.open,
    "": nullcontext,
}


class Recorder:
    """Each frame is flushed as a chunk of its own, so a kill costs at most that frame.

    The file appears, for its owner alone, with its first frame.
    """

    def __init__(self, path: Path, force: bool = False) -> None:
        self.path, self._force = path, force
        self.frames = self.size = 0
        self._file: IO[bytes] | None = None
        # Read once, so that setting the wall clock does not disturb the recording's times.
        self._epoch = time.time() - time.monotonic()

    def __enter__(self) -> "Recorder":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self._file:
            with suppress(OSError), self._file:  # a recording still opens without its index
                if not failure:
                    self._writer.finish()  # type: ignore[no-untyped-call]
                    self._file.flush()
                    with writing(self.path):
                        os.fsync(self._file.fileno())

    def add(self, judged: Judged) -> None:
        if self._file is None:
            with staged(self.path, self._force, is_finished, private=True) as draft:
                self._append(self._start(draft), judged)
            return
        try:
            self._append(self._file, judged)
        except OSError as error:
            raise IrispadError(
                f"cannot write {self.path}: {error.strerror}", f"Its first {self.frames} frames will open"
            ) from error

    def _start(self, draft: Path) -> IO[bytes]:
        self._file = draft.open("xb")
        fcntl.flock(self._file, fcntl.LOCK_EX)
        self._writer = Writer(self._file, chunk_size=1)
        self._writer.start(f"{_PROFILE}/{FORMAT}")
        self._channel = self._writer.register_channel("judged", "msgpack", schema_id=0)
        return self._file

    def _append(self, file: IO[bytes], judged: Judged) -> None:
        captured = round(1e9 * (self._epoch + judged.frame.sent_at))
        self._writer.add_message(self._channel, captured, encode(judged), captured, self.frames)
        file.flush()
        self.frames, self.size = self.frames + 1, file.tell()


def is_finished(path: Path) -> bool:
    """Whether it is a file that may be replaced. One that is still being recorded is an error."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        if not try_lock(file, shared=True):
            raise IrispadError(f"another recording is being written to {path}", "Choose another path")
    return True


def open_recording(path: Path, name: str | None = None) -> Source:
    """With a `name`, the first source gets that name, and the others get it as a prefix."""
    check_file(path)

    def pictures() -> Iterator[Picture]:
        first = None
        for judged in read_recording(path):
            frame = judged.frame
            first = first or frame
            renamed = name and (name if frame.source == first.source else f"{name}-{frame.source}")
            yield Picture(
                frame.image,
                frame.sequence,
                frame.stream_time,
                path=frame.path,
                source=renamed or frame.source,
                camera=frame.camera,
                due=frame.sent_at - first.sent_at,
                recorded=judged.decision,
            )

    return Source(text_of(path.stem), pictures())


def read_recording(path: Path) -> Iterator[Judged]:
    """A recording that was cut short gives its frames up to the cut. Any other damage is an error."""
    size, count, indexed = check_file(path), 0, 0
    with path.open("rb") as file:
        records = StreamReader(file, emit_chunks=True, record_size_limit=_MAX_RECORD).records
        try:
            for record in records:
                if isinstance(record, Header):
                    _check_profile(path, record.profile)
                # mcap skips a chunk with a damaged first byte as an unknown record. The index reveals that.
                indexed += len(record.records) if isinstance(record, MessageIndex) else 0
                if indexed > count or (isinstance(record, Statistics) and record.message_count > count):
                    raise _damaged(path, count)
                for message in _messages(record):
                    yield decode(message.data, Judged)
                    count += 1
        except IrispadError:
            raise
        except Exception as error:  # mcap, zstandard and struct each have their own
            if not _was_cut(file, size):
                raise _damaged(path, count) from error
            log.warning("the recording was cut short", path=text_of(path), frames=count)
    if not count:
        raise IrispadError(f"{path} holds no whole frame")


def _damaged(path: Path, count: int) -> IrispadError:
    return IrispadError(
        f"{path} is damaged" + (f" after {count} frames" if count else ", or is not a recording")
    )


def _was_cut(file: IO[bytes], size: int) -> bool:
    """Whether reading failed at the end of a file with no footer. A power cut may leave zeros there."""
    while rest := file.read(2**20):
        if rest.strip(b"\0"):
            return False
    file.seek(max(size - len(MCAP0_MAGIC), 1))
    return file.read() != MCAP0_MAGIC


def _messages(record: object) -> list[Message]:
    records = breakup_chunk(_unpacked(record), validate_crc=True) if isinstance(record, Chunk) else [record]
    return [each for each in records if isinstance(each, Message)]


def _unpacked(chunk: Chunk) -> Chunk:
    """Unpacks a chunk within our limit. mcap itself would not stop at the size that the chunk states."""
    if chunk.uncompressed_size > _MAX_RECORD:
        raise ValueError("a chunk is larger than any frame")
    with _UNPACKERS[chunk.compression](io.BytesIO(chunk.data)) as stream:
        data = stream.read(chunk.uncompressed_size + 1)
    if len(data) != chunk.uncompressed_size:
        raise ValueError("a chunk misstates its size")
    return replace(chunk, compression="", data=data)


def _check_profile(path: Path, profile: str) -> None:
    name, _, version = profile.partition("/")
    if name != _PROFILE:
        raise IrispadError(f"{path} is an MCAP file, but not one that `irispad record` wrote")
    if version not in map(str, range(1, FORMAT + 1)):
        raise IrispadError(
            f"{path} has format {version}; this irispad reads up to {FORMAT}", "Upgrade irispad"
        )
