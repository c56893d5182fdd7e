"""Keeps the end of each attack as a recording, where the settings ask for that."""

import os
import secrets
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate, dropwhile
from pathlib import Path
from queue import Empty, Full, Queue
from threading import Thread
from typing import Annotated

from msgspec import Meta, Struct

from appliance.core import places
from appliance.core.limits import MAX_SOURCES
from appliance.decision.trust import suspicion_after
from appliance.errors import IrispadError
from appliance.model.manifest import PresentationRule
from appliance.sources.recordings import SUFFIX, Recorder
from appliance.wire.decision import Judged, Verdict
from appliance.wire.sockets import QUEUE_BYTES
from appliance.wire.source_id import SourceId

_OURS = f"attack-*Z-????????{SUFFIX}"
_OVERHEAD = 4096  # bytes for each frame, beside its pixels
_QUEUED = MAX_SOURCES  # recordings that may wait for the disk
_PRUNE_EVERY = 60.0  # seconds
_CLOSE_WITHIN = 3.0
_CLOCK_UNSET_BEFORE = 1_704_067_200  # the start of 2024. A board without a battery boots at an earlier date.

Written = Callable[[Path | None], object]


class EvidenceSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    seconds: Annotated[float, Meta(ge=0, le=30)] = 0.0  # 0 keeps nothing
    folder: Annotated[str, Meta(min_length=1)] | None = None
    max_mb: Annotated[float, Meta(ge=1, le=1e9)] = 1000.0
    max_days: Annotated[float, Meta(gt=0, le=36_500)] = 7.0


@dataclass
class _Reel:
    recent: deque[Judged] = field(default_factory=deque)
    kept: list[Judged] = field(default_factory=list)
    suspicion: float = 0.0  # from this source's frames, including those dropped from `recent`
    shortfall: str | None = None  # the setting whose limit left too few frames to show the attack


class AttackRecordings:
    """Records each attack from an attack frame to an attack frame, so that its replay is an attack too.

    A recording leaves out a live eye that came before or after the fake, or was in the group's other view,
    because commissioning would learn that eye as an attack. A thread writes the files, so that a slow disk
    cannot stop the door.
    """

    def __init__(self, settings: EvidenceSettings, rule: Callable[[], PresentationRule]) -> None:
        self._settings, self._rule = settings, rule
        self._folder = Path(settings.folder or places.state() / "evidence").absolute()
        self._reels: dict[SourceId, _Reel] = {}
        self._queue: Queue[tuple[list[Judged], Written] | None] = Queue(_QUEUED)
        self._written_at: dict[Path, float] = {}  # in seconds since the boot
        self._thread = Thread(target=self._work, daemon=True)
        self.trouble: str | None = None
        self._thread.start()

    def close(self) -> None:
        with suppress(Full):
            self._queue.put(None, timeout=_CLOSE_WITHIN / 2)
        self._thread.join(_CLOSE_WITHIN / 2)

    def add(self, judged: Judged) -> None:
        decision, frame = judged.decision, judged.frame
        if decision.presentation is None:
            return
        reel = self._reels.setdefault(SourceId.of(decision), _Reel())
        recent = reel.recent
        if decision.presentation.accepts(decision.verdict):
            recent.clear()
            reel.suspicion = 0.0
            return
        recent.append(judged)
        reel.suspicion = suspicion_after(reel.suspicion, decision.verdict, self._rule())
        room = min(QUEUE_BYTES, 1e6 * self._settings.max_mb) // (frame.area + _OVERHEAD)
        while len(recent) > room or (
            len(recent) > self._rule().suspicion_needed
            and not 0 <= frame.stream_time - recent[0].frame.stream_time <= self._settings.seconds
        ):
            recent.popleft()
        if decision.verdict is decision.presentation.verdict is Verdict.ATTACK:
            frames = list(dropwhile(lambda each: each.decision.verdict is not Verdict.ATTACK, recent))
            verdicts = [each.decision.verdict for each in frames]
            mostly = verdicts.count(Verdict.ATTACK) > verdicts.count(Verdict.BONA_FIDE)
            if (mostly or not reel.kept) and self._convicts(frames):
                reel.kept = frames
            elif reel.suspicion >= self._rule().suspicion_needed:
                reel.shortfall = "max_mb" if len(recent) == room else "seconds"

    def end(self, key: SourceId, written: Written) -> None:
        """Ends a presentation. `written` is called with the file once it is complete, or with None."""
        reel = self._reels.pop(key, _Reel())
        if frames := reel.kept:
            with suppress(Full):
                self._queue.put_nowait((frames, written))
                return
            self.trouble = f"a recording was dropped, since {self._folder} is too slow"
        elif reel.shortfall:
            self.trouble = f"an attack was not recorded, since {reel.shortfall} under [evidence] is too small"
        written(None)

    def _convicts(self, frames: list[Judged]) -> bool:
        rule = self._rule()
        levels = accumulate(
            frames, lambda level, each: suspicion_after(level, each.decision.verdict, rule), initial=0.0
        )
        return max(levels) >= rule.suspicion_needed

    def _work(self) -> None:
        self._attempt([])
        while True:
            try:
                if (
                    job := self._queue.get(timeout=min(_PRUNE_EVERY, 86_400 * self._settings.max_days))
                ) is None:
                    return
                job[1](self._attempt(job[0]))
                del job  # free its pixels now, and not at the next attack
            except Empty:
                self._attempt([])

    def _attempt(self, frames: list[Judged]) -> Path | None:
        name = f"attack-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{secrets.token_hex(4)}{SUFFIX}"
        path = self._folder / name
        try:
            self._folder.mkdir(0o770, parents=True, exist_ok=True)
            self._prune(sum(each.frame.area + _OVERHEAD for each in frames))
            if not frames:
                return None
            with Recorder(path) as recorder:
                for judged in frames:
                    recorder.add(judged)
            path.chmod(0o640)
            self._written_at[path] = _since_boot()
        except (OSError, IrispadError) as error:
            cause = error.cause if isinstance(error, IrispadError) else error.strerror
            self.trouble = f"cannot keep recordings of attacks in {self._folder}: {cause}"
            with suppress(OSError):
                path.unlink()
            return None
        self.trouble = None
        return path

    def _prune(self, needed: int) -> None:
        room, oldest = 1e6 * self._settings.max_mb - needed, time.time() - 86_400 * self._settings.max_days
        files = [(self._dated(path), path) for path in self._folder.glob(_OURS)]
        for written, path in sorted(files, reverse=True):
            room -= path.stat().st_size
            if room < 0 or written < oldest:
                path.unlink(missing_ok=True)
                self._written_at.pop(path, None)

    def _dated(self, path: Path) -> float:
        """When the file was written. A date from before the clock was set is corrected on the file."""
        stamped, now = path.stat().st_mtime, time.time()
        if path in self._written_at:
            written = now - (_since_boot() - self._written_at[path])
        else:
            written = now if stamped < _CLOCK_UNSET_BEFORE <= now else stamped
        if abs(written - stamped) > _PRUNE_EVERY:
            os.utime(path, (written, written))
        return written


def _since_boot() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)
