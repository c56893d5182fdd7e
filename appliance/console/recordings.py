"""The recordings of one commissioning. Names stay in memory: on disk, people are numbers."""

import itertools
import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp

from appliance.console.feed import camera_of
from appliance.console.words import REASONS, capital, count_of
from appliance.core.outputs import writing
from appliance.errors import IrispadError
from appliance.learning.targets import MIN_FRAMES
from appliance.model.fingerprints import subject_digest
from appliance.sources.recordings import SUFFIX, Recorder
from appliance.wire.decision import Judged, Reason

WANTED = 150  # usable frames of each person, from the camera that sees them best

_SHORTEST = 1.0  # seconds of usable frames
_LONGEST = 30.0  # seconds
_WAIT_FOR_LIFE = 15.0  # seconds: the report counts only those who show it
_LONGEST_FRAME = 0.25  # seconds; a longer gap is a pause
_MOST = 100


@dataclass
class Recording:
    id: int
    name: str
    species: str | None  # None for a live eye
    path: Path
    cameras: Collection[str]
    began_at: float = field(default_factory=time.monotonic)
    usable_at: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))  # by camera
    refused: Counter[Reason] = field(default_factory=Counter)
    removed: bool = False
    has_shown_life: bool = False  # or the model in service does not ask for it

    @property
    def usable(self) -> int:
        return max(map(len, self.usable_at.values()), default=0)

    @property
    def is_enough(self) -> bool:
        return any(
            len(times) >= MIN_FRAMES
            and sum(min(abs(b - a), _LONGEST_FRAME) for a, b in itertools.pairwise(times)) >= _SHORTEST
            for times in self.usable_at.values()
        )

    @property
    def is_due(self) -> bool:
        age = time.monotonic() - self.began_at
        waits = self.lacks_life and age < _WAIT_FOR_LIFE
        return (self.usable >= WANTED and self.is_enough and not waits) or age > _LONGEST

    @property
    def lacks_life(self) -> bool:
        return not (self.species or self.has_shown_life)

    def card(self) -> dict[str, object]:
        keys = ("id", "name", "species", "usable", "is_enough", "lacks_life", "removed")
        return {key: getattr(self, key) for key in keys}


class Recordings:
    """They are laid out as a dataset, so those that are kept can be commissioned on again."""

    def __init__(self, folder: Path, archive: Path) -> None:
        self._folder, self._bin, self.archive = folder / "recordings", folder / "removed", archive
        self._keep = folder / "keep"  # a file, so that the wish outlives a crash
        self._ids, self._named = itertools.count(1), Counter[str]()
        self._open = ExitStack()
        self.listed: list[Recording] = []  # with those that can still be restored
        self.current: Recording | None = None

    @property
    def all(self) -> list[Recording]:
        return [each for each in self.listed if not each.removed]

    def find(self, number: int) -> Recording | None:
        return next((each for each in self.listed if each.id == number), None)

    def begin(self, name: str, species: str | None, cameras: Collection[str]) -> None:
        if len(self.all) >= _MOST:
            raise IrispadError(f"{_MOST} recordings are the most", "Remove some")
        if self._is_taken(name := " ".join(name.split()) or self._new_name(species)):
            raise IrispadError(
                f"{name} has been recorded already", "Give another name, or remove that recording"
            )
        shutil.rmtree(self._bin, ignore_errors=True)
        self._folder.mkdir(0o700, exist_ok=True)
        number = next(self._ids)
        place = f"attack/{species}/{number:03}" if species else f"bona_fide/person-{number:03}/eyes"
        self.current = Recording(number, name, species, self._folder / f"{place}{SUFFIX}", cameras)
        self.listed = [*self.all, self.current]
        self._recorder = self._open.enter_context(Recorder(self.current.path))

    def add(self, judged: Judged) -> None:
        recording, camera = self.current, camera_of(judged.decision)
        # An earlier frame may show whoever stood there before.
        if not recording or camera not in recording.cameras or judged.frame.sent_at < recording.began_at:
            return
        decision = judged.decision
        if decision.score is None and decision.reason:
            recording.refused[decision.reason] += 1
        # The report would count an empty view, before they step up or after they leave, as their poor frames.
        if not (decision.iris or (decision.presentation and self._recorder.frames)):
            return
        try:
            self._recorder.add(judged)
        except IrispadError as error:
            self._close()
            why = getattr(error.__cause__, "strerror", error.cause)
            raise IrispadError(
                f"the recording of {recording.name} stopped, as the disk takes no more ({why})",
                "What came before is usable" if recording.is_enough else "Free some space, and record again",
            ) from error
        if decision.score is not None:
            recording.usable_at[camera].append(judged.frame.stream_time)
        if seen := decision.presentation:
            recording.has_shown_life |= seen.life is None or seen.life.shown

    def end(self) -> None:
        """One that is too short is dropped, with an error that says why."""
        recording = self.current
        self._close()
        if recording and not recording.is_enough:
            poor = recording.refused.total() > recording.usable
            why = "".join(
                f"Most were refused ({REASONS[reason]}): {reason.advice}. "
                for reason, _ in recording.refused.most_common(poor)
            )
            raise IrispadError(
                f"the recording of {recording.name} was dropped: it needs a second of usable frames, "
                f"and had {count_of(recording.usable, 'frame')}",
                f"{why}Record again",
            )

    def remove(self, recording: Recording) -> None:
        """It can be restored until the next recording begins."""
        if recording is self.current:
            self._close()
        if recording in self.all:
            self._bin.mkdir(0o700, exist_ok=True)
            recording.path.rename(self._bin / str(recording.id))
            recording.removed = True

    def restore(self, recording: Recording) -> None:
        if recording.removed:
            (self._bin / str(recording.id)).rename(recording.path)
            recording.removed = False

    @property
    def keep(self) -> bool:
        return self._keep.exists()

    @keep.setter
    def keep(self, wanted: bool) -> None:
        if wanted:
            self._keep.touch()
        else:
            self._keep.unlink(missing_ok=True)

    def check_archive(self) -> None:
        """Raises if they are to be kept, and could not be."""
        if self.keep:
            self._new_archive_folder().rmdir()

    def _new_archive_folder(self) -> Path:
        with writing(self.archive):
            self.archive.mkdir(0o700, parents=True, exist_ok=True)
            return Path(mkdtemp(prefix=time.strftime("%Y-%m-%d-"), dir=self.archive))

    def finish(self) -> str:
        """Deletes them, or moves them to the archive. Says which."""
        self._close()
        shutil.rmtree(self._bin, ignore_errors=True)
        fate = "The recordings are deleted." if any(self._folder.rglob(f"*{SUFFIX}")) else ""
        if fate and self.keep:
            (kept := self._new_archive_folder()).rmdir()
            with writing(self.archive):
                shutil.move(self._folder, kept)  # if this fails, they are all still here
            fate = f"The recordings are kept in {kept}."
        if self._folder.exists():
            shutil.rmtree(self._folder)
        self.listed, self.keep = [], False
        self._named.clear()
        return fate

    def _close(self) -> None:
        recording, self.current = self.current, None
        try:
            self._open.close()
        finally:
            if recording and not recording.is_enough:
                self.listed.remove(recording)
                recording.path.unlink(missing_ok=True)

    def _is_taken(self, name: str) -> bool:
        return subject_digest(name) in {subject_digest(each.name) for each in self.all}

    def _new_name(self, species: str | None) -> str:
        kind = {None: "person", "other": "attack"}.get(species) or str(species).replace("_", " ")
        while True:
            self._named[kind] += 1
            if not self._is_taken(name := f"{capital(kind)} {self._named[kind]}"):
                return name
