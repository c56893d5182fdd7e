"""Labelled data: a dataset folder, a CSV list, or one person's file or folder."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from appliance.core.files import check_file, files_in, text_of
from appliance.datasets.tables import (
    IS_ATTACK,
    PLAIN,
    Dialect,
    Row,
    read_table,
    species_named_by,
    speller,
    word,
)
from appliance.errors import IrispadError
from appliance.model.fingerprints import subject_digest
from appliance.sources import recordings
from appliance.sources.camera_settings import CameraSettings
from appliance.sources.images import IMAGE_SUFFIXES
from appliance.sources.opening import AS_SAVED, LIST_SUFFIXES, contents_of
from appliance.sources.source import Picture, Unreadable
from appliance.sources.video import VIDEO_SUFFIXES

COLUMNS = ("path", "label", "species", "subject", "sensor", "split")

_TRAINING, _VALIDATION = ("train",), ("val", "dev")
MEDIA = IMAGE_SUFFIXES | VIDEO_SUFFIXES | {recordings.SUFFIX}
_LENS = "is lens"  # no header can give this name, which has a space


@dataclass(frozen=True, slots=True)
class Entry:
    path: Path  # a still, a video or a recording
    attack: bool = False
    species: str = ""
    subject: str = ""
    sensor: str = ""
    split: str = ""
    camera: CameraSettings = field(default_factory=lambda: AS_SAVED, compare=False, repr=False)

    def contents(self) -> Iterator[Picture | Unreadable]:
        return contents_of(self.path, self.camera)

    @property
    def cells(self) -> tuple[str, ...]:
        """Its row in a list, by `COLUMNS`."""
        label = "attack" if self.attack else "bona_fide"
        return text_of(self.path), label, self.species, self.subject, self.sensor, self.split

    @property
    def for_training(self) -> bool:
        return self.split.lower().startswith(_TRAINING)

    @property
    def for_validation(self) -> bool:
        return self.split.lower().startswith(_VALIDATION)


def is_for_fitting(split: str) -> bool:
    return split.lower().startswith(_TRAINING + _VALIDATION)


def read_entries(path: Path, dialect: Dialect = PLAIN, labelled: bool = False) -> list[Entry]:
    """Unless it must be `labelled`, a lone file or a plain folder is one person's live eyes."""
    if path.is_dir():
        if dialect != PLAIN:
            raise IrispadError(
                f"{path} is a folder, not a list", "Leave out `column=...`, `label=...` and `root=DIR`"
            )
        entries = _folder(path)
    elif path.suffix.lower() in LIST_SUFFIXES:
        entries = read_table(path, COLUMNS[:2], dialect, _peers_list, lambda row: _entry(row, path, dialect))
        unplaced = [entry for entry in entries if not entry.split]
        if labelled and 0 < len(unplaced) < len(entries):
            raise IrispadError(
                f"{path} names no split for {unplaced[0].path.name}, but does for other rows",
                "Say whether it is for training or for testing",
            )
    else:
        check_file(path)
        entries = [Entry(path, subject=text_of(path))]
    if labelled and any(entry.subject == text_of(path) for entry in entries[:1]):
        raise IrispadError(
            f"{path} has no labels", "Give a CSV list, or a folder with bona_fide/ and attack/"
        )
    if not entries:
        raise IrispadError(f"{path} holds no images or videos")
    spelled = Spellings()
    for place, entry in enumerate(entries):  # in place, so that a long list is in memory once
        entries[place] = replace(entry, camera=dialect.camera, **spelled.of(entry))
    return entries


class Spellings:
    """Gives each subject and group one spelling: the first that it meets."""

    def __init__(self) -> None:
        self.subject = speller(subject_digest)
        self.species, self.sensor, self.split = speller(), speller(), speller()

    def of(self, entry: Entry) -> dict[str, Any]:
        return {name: spell(getattr(entry, name)) for name, spell in vars(self).items()}


def each_once(entries: Sequence[Entry]) -> list[Entry]:
    """A file counts once in a split, by however many rows and links it was reached."""
    first: dict[str, Entry] = {}
    kept: dict[tuple[Path, str], Entry] = {}
    spelled = Spellings()
    for entry in entries:
        earlier = first.setdefault(os.path.realpath(entry.path), entry)
        if earlier.attack != entry.attack:
            raise IrispadError(f"{entry.path} is listed both as bona fide and as an attack")
        same = replace(entry, path=earlier.path, **spelled.of(entry))
        kept.setdefault((same.path, same.split), entry if same == entry else same)
    return list(kept.values())


def _folder(root: Path) -> list[Entry]:
    # Each label's folder is read by itself, so that a link from one into the other shows as a conflict.
    sides = [side for side in sorted(root.iterdir()) if word(side.name) in IS_ATTACK and side.is_dir()]
    found = [file for side in sides for file in files_in(side, MEDIA)] + files_in(root, MEDIA, beside=sides)
    files = [(file, file.relative_to(root).parts) for file in found]
    if not any(word(part) in IS_ATTACK for _, parts in files for part in parts[:-1]):
        if any(len(parts) > 1 for _, parts in files):
            raise IrispadError(
                f"{root} has subfolders, but none is bona_fide or attack",
                "Lay it out as bona_fide/<subject>/ and attack/<species>/, or give each person's folder",
            )
        if lists := files_in(root, {".csv"}):
            raise IrispadError(
                f"{root} holds a list, so its images may not all be live eyes", f"Give {lists[0]} instead"
            )
        return [Entry(file, subject=text_of(root)) for file, _ in files]
    entries = []
    for file, parts in files:
        attack = IS_ATTACK.get(word(parts[0]))
        if attack is None:
            raise IrispadError(
                f"{file} is in neither {root / 'bona_fide'} nor {root / 'attack'}", "Move it to one"
            )
        group = text_of(parts[1]) if len(parts) > 2 else ""
        entries.append(Entry(file, True, species=group) if attack else Entry(file, subject=group))
    return entries


def _peers_list(cells: list[str]) -> list[set[str]] | None:
    """OpenSourceIrisPAD's and D-NetPAD's lists have no header."""
    match [word(cell) for cell in cells if cell]:
        case [name, "0" | "1"] if Path(name).suffix in IMAGE_SUFFIXES:
            return [{"path"}, {"label", _LENS}]
        case [split, label, _] if label in IS_ATTACK and (is_for_fitting(split) or split.startswith("test")):
            return [{"split"}, {"label"}, {"path"}]
    return None


def _entry(row: Row, path: Path, dialect: Dialect) -> Entry | None:
    name, label, species, subject, sensor, split = (row.get(column, "") for column in COLUMNS)
    if "\0" in name:
        raise ValueError("the path holds a zero byte")
    if not name:
        raise ValueError("the path is empty")
    if _LENS in row:
        species = "textured_lens"
    if (attack := dialect.is_attack(label, one_is_attack=_LENS in row)) is None:
        return None
    file = (dialect.root or path.parent) / name.replace("\\", "/")
    return Entry(file, attack, (species or species_named_by(label)) if attack else "", subject, sensor, split)
