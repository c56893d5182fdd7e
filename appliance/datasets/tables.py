"""CSV files, as people and spreadsheets save them."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import TypeVar

from appliance.core.files import check_file, composed, read_text
from appliance.core.limits import MAX_LINE, MAX_ROWS, MAX_TABLE_BYTES
from appliance.errors import IrispadError
from appliance.sources.camera_settings import CameraSettings

Row = dict[str, str]
Headerless = Callable[[list[str]], list[set[str]] | None]  # a row's columns, if it is of a known layout

IS_ATTACK = {"bonafide": False, "live": False, "attack": True, "spoof": True}
SKIP = "skip"

_ONE_IS_ATTACK = {"0": False, "1": True}

_PATH = {"path", "filename"}
_FORMULA = re.compile(r"\s*[=+@-]")

_REMEMBERED = 4096  # words: a column repeats the same few

_Item = TypeVar("_Item")


@lru_cache(_REMEMBERED)
def word(text: str) -> str:
    """`Bona Fide`, `bona-fide` and `bona_fide` are one word. So are 1 and numpy's 1.0, but not -1."""
    return re.sub(r"[\s_]|(?<=\w)-|(?<=\d)\.0+(e\+0+)?$", "", composed(text)).lower()


@lru_cache(_REMEMBERED)
def group_key(name: str) -> str:
    """`Textured lens` and `textured_lens` name one group."""
    return re.sub(r"[\s_-]+", " ", composed(name)).casefold()


def speller(key: Callable[[str], object] = group_key) -> Callable[[str], str]:
    """Spells all names that have the same `key` as it met the first of them."""
    first: dict[object, str] = {}
    return cache(lambda name: first.setdefault(key(name), composed(name)))


@lru_cache(_REMEMBERED)
def species_named_by(label: str) -> str:
    """`textured` or `print` says what an attack is."""
    return "" if word(label) in IS_ATTACK or word(label).lstrip("+-").isdecimal() else label


@dataclass(frozen=True)
class Dialect:
    """How the user's file says what we need to know."""

    columns: Mapping[str, str] = field(default_factory=dict)  # ours to theirs, by name or by number from 1
    labels: Mapping[str, str] = field(default_factory=dict)  # their word to bonafide, attack or skip
    root: Path | None = None  # of the paths, if not the file's own folder
    camera: CameraSettings = field(default_factory=CameraSettings, compare=False)  # that made the files
    has_flags: bool = True  # else messages offer none
    _met: set[str] = field(default_factory=set, compare=False)

    def is_attack(self, label: str, one_is_attack: bool = False) -> bool | None:
        """None for a row to leave out. Some formats count in 0 and 1, unless the user turns either round."""
        self._met.add(word(label))
        turned = any(
            IS_ATTACK.get(self.labels.get(key, "")) is (not it) for key, it in _ONE_IS_ATTACK.items()
        )
        known = IS_ATTACK | (_ONE_IS_ATTACK if one_is_attack and not turned else {})
        meaning = self.labels.get(word(label), word(label))
        if meaning != SKIP and meaning not in known:
            raise ValueError(
                f"the label is {label!r}, not bona_fide or attack",
                "Say what it means with `label=NAME=bona_fide`, =attack or =skip",
            )
        return known.get(meaning)

    def check_labels_met(self) -> None:
        """Once all is read. A mistyped flag must not pass for one that took effect."""
        if unmet := sorted(self.labels.keys() - self._met):
            raise IrispadError(
                f"the label {unmet[0]} was given a meaning, but no row has it",
                f"The labels are: {', '.join(sorted(self._met))}",
            )


PLAIN = Dialect()


def read_table(
    path: Path,
    needed: Sequence[str],
    dialect: Dialect,
    headerless: Headerless,
    read: Callable[[Row], _Item | None],
) -> list[_Item]:
    """A `ValueError` from `read`, of a cause and perhaps a fix, becomes an error that names the line."""
    lines = _lines(path)
    start, delimiter, columns = _layout(path, lines, needed, dialect, headerless)
    rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    places = [(name, place) for place, names in enumerate(columns) for name in names]
    items = []
    try:
        for row in rows:
            cells = [_as_written(cell) if "'" in cell else cell.strip() for cell in row]
            if any(cells[len(columns) :]):
                raise ValueError("it has more cells than the header")
            named = {name: cells[place] for name, place in places if place < len(cells)}
            if any(cells) and (item := read(named)) is not None:
                items.append(item)
    except (ValueError, csv.Error) as error:
        cause, *fix = map(str, error.args)
        raise IrispadError(f"{path}, line {start + rows.line_num}: {cause}", *fix[:1]) from error
    return items


def _lines(path: Path) -> list[str]:
    check_file(path)
    text = read_text(path, MAX_TABLE_BYTES)
    if text.count("\n") > MAX_ROWS + 1:
        raise IrispadError(f"{path} is too long: the limit is {MAX_ROWS:,} rows")
    lines = [line + "\n" for line in text.removesuffix("\n").split("\n")]
    if max(map(len, lines)) > MAX_LINE + 1:
        raise IrispadError(f"{path} is not a table: it has a line of over {MAX_LINE:,} characters")
    return lines


def _layout(
    path: Path, lines: list[str], needed: Sequence[str], dialect: Dialect, headerless: Headerless
) -> tuple[int, str, list[Collection[str]]]:
    """The first line of data, the delimiter, and our names for each column. Titles may stand above."""
    heads = [
        (
            number,
            delimiter,
            [cell.strip() for cell in next(csv.reader([line[:9999]], delimiter=delimiter), [])],
        )
        for number, line in enumerate(lines[:20])
        for delimiter in ",;\t"
    ]
    by_number = {ours: int(theirs) for ours, theirs in dialect.columns.items() if theirs.isdecimal()}
    by_name = {ours: word(theirs) for ours, theirs in dialect.columns.items() if ours not in by_number}

    def named(titles: Sequence[set[str]]) -> list[Collection[str]]:
        return [
            {ours for ours in dialect.columns if by_name.get(ours) in names or by_number.get(ours) == place}
            | (names - {*dialect.columns})
            for place, names in enumerate(titles, start=1)
        ]

    def has_all(columns: Iterable[Collection[str]]) -> bool:
        return {*needed, *dialect.columns} <= {name for names in columns for name in names}

    if not by_number.keys() >= set(needed):
        for number, delimiter, cells in heads:
            titles = [word(cell).strip('"') for cell in cells]
            if has_all(columns := named([_meanings(title, titles) for title in titles])):
                if twice := [title for title in titles if title and titles.count(title) > 1]:
                    raise IrispadError(f"{path} has two columns called {twice[0]}")
                return number + 1, delimiter, columns
    first = next((number for number, line in enumerate(lines) if line.strip(",;\t \r\n")), 0)
    for number, delimiter, cells in heads:
        # With no header to mark the start, a line above may be a row with a mistake in it.
        if number == first and has_all(columns := named(headerless(cells) or [set() for _ in cells])):
            return number, delimiter, columns
    wanted = [dialect.columns.get(name, name) for name in dict.fromkeys([*needed, *dialect.columns])]
    raise IrispadError(
        f"{path} has no header with the columns {' and '.join(wanted)}",
        f"Start it with the line {','.join(needed)}"
        + f", or name its columns with `column={needed[0]}=NAME`" * dialect.has_flags,
    )


def _meanings(title: str, titles: Collection[str]) -> set[str]:
    """`path` and `filename` stand for each other, unless a header has both."""
    return _PATH if title in _PATH and not _PATH.issubset(titles) else {title}


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A spreadsheet would run a cell that starts like a formula, so such text gets an apostrophe."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *([inert(cell) for cell in row] for row in rows)])


def _as_written(cell: str) -> str:
    """Without the apostrophe that `write_table` gave it."""
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell
