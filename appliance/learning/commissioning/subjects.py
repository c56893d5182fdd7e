"""Groups a user's files into subjects."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from appliance.core.arrays import Image
from appliance.core.files import text_of
from appliance.core.progress import Remark
from appliance.datasets.damage import one_cause
from appliance.datasets.lists import Entry, Spellings, read_entries
from appliance.datasets.tables import PLAIN, Dialect
from appliance.datasets.unlit import UnlitFrames
from appliance.errors import IrispadError
from appliance.learning.commissioning.data import FilmFrame, Subject
from appliance.sources.opening import open_path
from appliance.sources.source import Picture, Source, Unreadable

_MOST_FRAMES_A_FILE = 600  # of a longer video, evenly spaced


def read_subjects(
    sources: Sequence[Path],
    skipped: Callable[[IrispadError], None],
    dialect: Dialect = PLAIN,
    warned: Remark = lambda warning: None,
) -> list[Subject]:
    """A list's `test` rows stay out. Files that turn out unreadable go to `skipped`, and the rest go on.

    `warned` hears of each video whose rate the life cue cannot use.
    """
    entries = [(source, entry) for source in sources for entry in read_entries(source, dialect)]
    dialect.check_labels_met()
    return group([(source, entry) for source, entry in entries if not _held_back(entry)], skipped, warned)


def group(
    entries: Sequence[tuple[Path, Entry]], skipped: Callable[[IrispadError], None], warned: Remark
) -> list[Subject]:
    labels: dict[Path, bool] = {}
    files: dict[tuple[bool, str, str], list[Entry]] = defaultdict(list)
    spelled = Spellings()
    for source, listed in entries:
        entry = replace(listed, **spelled.of(listed))
        path = entry.path.resolve()
        if path not in labels:  # a file given twice is not two people
            labels[path] = entry.attack
            # A lone file or folder goes by its path, which no test list will call that person.
            identity = "" if listed.subject == text_of(source) else entry.subject
            files[entry.attack, _name(source, entry), identity].append(entry)
        elif labels[path] != entry.attack:
            raise IrispadError(f"{entry.path} is given both as bona fide and as an attack")
    return [
        replace(
            _subject(name, _frames_of_files(same, skipped, warned), attack, identity),
            sensors=frozenset(entry.sensor for entry in same if entry.sensor),
        )
        for (attack, name, identity), same in files.items()
    ]


def subject_of(name: str, pictures: Iterable[Picture], attack: bool = False) -> Subject:
    """From one recording or stream."""
    return _subject(name, _lit_frames(pictures), attack)


def _subject(name: str, frames: Iterable[FilmFrame], attack: bool, identity: str = "") -> Subject:
    cameras: set[str] = set()

    def images() -> Iterator[Image | FilmFrame]:
        for frame in frames:
            cameras.update(filter(None, [frame.picture.camera]))
            if frame.picture.path is None:
                yield frame
            elif frame.is_sample:
                yield frame.picture.image  # a still

    return Subject(name, images(), attack, cameras, identity)


def _held_back(entry: Entry) -> bool:
    return entry.split.lower().startswith("test")


def _name(source: Path, entry: Entry) -> str:
    """Rows that name no subject may all be one person, so they count as one."""
    if entry.attack:
        return " of ".join(filter(None, (entry.species or "attack", entry.subject)))
    return entry.subject or f"unnamed in {text_of(source)}"


def _frames_of_files(
    entries: list[Entry], skipped: Callable[[IrispadError], None], warned: Remark
) -> Iterator[FilmFrame]:
    def readable(source: Source, damage: list[str]) -> Iterator[Picture]:
        for picture in source.pictures:
            if isinstance(picture, Unreadable):
                damage.append(str(picture.error))
            else:
                yield picture

    for file, entry in enumerate(entries):
        damage: list[str] = []
        try:
            source = open_path(entry.path, camera=entry.camera)
            if source.warning:
                warned(source.warning)
            stride = (source.length or 0) // _MOST_FRAMES_A_FILE + 1
            yield from _lit_frames(readable(source, damage), file, stride)
        except IrispadError as error:
            damage.insert(0, str(error))
        finally:  # a fit may stop reading a long file
            for cause in one_cause(damage):
                skipped(IrispadError(cause))


def _lit_frames(pictures: Iterable[Picture], file: int = 0, stride: int = 1) -> Iterator[FilmFrame]:
    numbers: dict[str | None, Iterator[int]] = defaultdict(itertools.count)  # each view has its own
    for picture in itertools.filterfalse(UnlitFrames().includes, pictures):
        yield FilmFrame(picture, file, next(numbers[picture.source]) % stride == 0)
