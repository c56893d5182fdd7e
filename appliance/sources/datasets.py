"""Labelled material: a dataset folder, a CSV list, or one person's file or folder."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from appliance.errors import IrispadError
from appliance.sources import recordings
from appliance.sources.images import IMAGE_SUFFIXES, files_in
from appliance.sources.source import check_file, text_of
from appliance.sources.video import VIDEO_SUFFIXES

LIST_SUFFIXES = frozenset({".csv", ".tsv", ".txt"})
_MEDIA = IMAGE_SUFFIXES | VIDEO_SUFFIXES | {recordings.SUFFIX}
_IS_ATTACK = {"bonafide": False, "live": False, "attack": True, "spoof": True}


@dataclass(frozen=True)
class Entry:
    path: Path  # a still or a video
    attack: bool = False
    species: str = ""
    subject: str = ""
    sensor: str = ""
    split: str = ""


def read_entries(path: Path) -> list[Entry]:
    if path.is_dir():
        entries = _folder(path)
    elif path.suffix.lower() in LIST_SUFFIXES:
        entries = _list(path)
    else:
        check_file(path)
        entries = [Entry(path, subject=text_of(path))]
    if not entries:
        raise IrispadError(f"{path} holds no images or videos")
    return entries


def _word(text: str) -> str:
    """`Bona Fide`, `bona-fide` and `bona_fide` are one word."""
    return re.sub(r"[\s_-]", "", text).lower()


def _folder(root: Path) -> list[Entry]:
    files = [(file, file.relative_to(root).parts) for file in files_in(root, _MEDIA)]
    if not any(_word(part) in _IS_ATTACK for _, parts in files for part in parts[:-1]):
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
        attack = _IS_ATTACK.get(_word(parts[0]))
        if attack is None:
            raise IrispadError(
                f"{file} is in neither {root / 'bona_fide'} nor {root / 'attack'}", "Move it to one"
            )
        group = text_of(parts[1]) if len(parts) > 2 else ""
        entries.append(Entry(file, True, species=group) if attack else Entry(file, subject=group))
    return entries


def _list(path: Path) -> list[Entry]:
    check_file(path)
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True)
    except UnicodeDecodeError as error:
        raise IrispadError(f"{path} is not UTF-8 text", 'Save it as "CSV UTF-8"') from error
    start, delimiter, columns = _header(path, lines)
    rows = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
    entries = []
    try:
        for row in rows:
            cells = [cell.strip() for cell in row]
            if any(cells[len(columns) :]):
                raise ValueError("it has more cells than the header")
            if any(cells):
                entries.append(_entry(path.parent, dict(zip(columns, cells, strict=False))))
    except (ValueError, csv.Error) as error:
        raise IrispadError(f"{path}, line {start + 1 + rows.line_num}: {error}") from error
    return entries


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """Its line, its delimiter and its columns. Spreadsheets put titles above it."""
    for number, line in enumerate(lines[:20]):
        for delimiter in ",;\t":
            columns = [_word(cell).strip('"') for cell in line.split(delimiter)]
            if {"path", "label"} <= set(columns):
                if twice := [name for name in columns if name and columns.count(name) > 1]:
                    raise IrispadError(f"{path} has two columns called {twice[0]}")
                return number, delimiter, columns
    raise IrispadError(
        f"{path} has no header with the columns path and label", "Start it with the line path,label,subject"
    )


def _entry(folder: Path, row: dict[str, str]) -> Entry:
    if not row.get("path"):
        raise ValueError("the path is empty")
    label = row.get("label", "")
    if _word(label) not in _IS_ATTACK:
        raise ValueError(f"the label is {label!r}, not bona_fide or attack")
    species, subject, sensor, split = (
        row.get(name, "") for name in ("species", "subject", "sensor", "split")
    )
    return Entry(
        folder / row["path"].replace("\\", "/"), _IS_ATTACK[_word(label)], species, subject, sensor, split
    )
