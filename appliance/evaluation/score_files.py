"""Per-image scores as CSV: ours, LivDet's raw format, and any other system's."""

import itertools
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from appliance.core.files import composed, text_of
from appliance.datasets.lists import Entry, Spellings
from appliance.datasets.tables import (
    IS_ATTACK,
    Dialect,
    Row,
    group_key,
    read_table,
    species_named_by,
    word,
    write_table,
)
from appliance.errors import IrispadError
from appliance.evaluation.caveats import Caveat, stamps_of
from appliance.evaluation.results import Results
from appliance.evaluation.trials import NO_RESPONSE, Trial
from appliance.sources import recordings
from appliance.sources.video import VIDEO_SUFFIXES

_HEADER = ("path", "frame", "label", "species", "subject", "sensor", "split", "score", "reason")
_SETTING = ("subject", "sensor", "split")
_CLIPS = (*VIDEO_SUFFIXES, recordings.SUFFIX)


def write_scores(path: Path, results: Results) -> None:
    """Every row bears the caveats, so that they outlive sorting and filtering."""
    stamps = stamps_of([*results.caveats, *[Caveat.UNREADABLE] * bool(results.unreadable)])

    def row(trial: Trial) -> list[object]:
        label = "attack" if trial.attack else "bona_fide"
        return [*(label if column == "label" else getattr(trial, column) for column in _HEADER), stamps]

    write_table(path, (*_HEADER, "stamps"), map(row, [*results.trials, *results.aside]))


class _Rows:
    """What the rows of one file have said so far."""

    def __init__(self) -> None:
        self._stamps: set[str] = set()
        self._outcomes: dict[tuple[object, ...], tuple[object, ...]] = {}

    @property
    def caveats(self) -> list[Caveat]:
        return [caveat for caveat in Caveat if caveat.name in self._stamps]

    def is_new(self, row: Row, *outcome: object) -> bool:
        """Rows that name no picture, or a video but no frame, cannot be told from repeats."""
        self._stamps.update(row.get("stamps", "").upper().split())
        name = row.get("path", "")
        if not name or (not row.get("frame") and name.lower().endswith(_CLIPS)):
            return True
        key = (_tidy(name), _frame(row), *[group_key(row.get(each, "")) for each in _SETTING])
        if key not in self._outcomes:
            self._outcomes[key] = outcome
            return True
        if self._outcomes[key] != outcome:
            raise ValueError(
                f"an earlier row gives {name} another score or label. "
                "Give each picture one row, with its folder, or its number in a column called frame"
            )
        self._stamps.add(Caveat.REPEATS.name)
        return False


def read_scores(path: Path, dialect: Dialect) -> Results:
    numbers, rows, spelled = itertools.count(1), _Rows(), Spellings()

    def livdet_raw(cells: list[str]) -> list[set[str]] | None:
        known = len(cells) > 1 and word(cells[0]) in {"0", "1", *IS_ATTACK, *dialect.labels}
        return [{"label"}, {"score"}, {"description"}] if known else None

    def trial(row: Row) -> Trial | None:
        number = next(numbers)
        label, description = row.get("label", ""), row.get("description", "")
        if (attack := dialect.is_attack(label, one_is_attack=True)) is None:
            return None
        if row.get("score") in ("0", "1") and description.isdecimal():
            raise ValueError(f"the score may be {row['score']}.{description}. Write it with a decimal point")
        if not rows.is_new(row, attack, score := _score(row)):
            return None
        species = (row.get("species") or description or species_named_by(label)) if attack else ""
        return Trial(
            path=row.get("path") or f"row {number}",
            frame=_frame(row),
            attack=attack,
            species=spelled.species(species),
            subject=spelled.subject(row.get("subject", "")),
            sensor=spelled.sensor(row.get("sensor", "")),
            split=spelled.split(row.get("split", "")),
            score=score,
            reason=row.get("reason", ""),
        )

    if not (trials := read_table(path, ("label", "score"), dialect, livdet_raw, trial)):
        raise IrispadError(f"{path} holds no scores")
    return Results(text_of(path.name), trials, caveats=rows.caveats)


def join_scores(path: Path, entries: Sequence[Entry]) -> Results:
    """A dataset gives the labels, which a LivDet entry's output lacks. Its paths may start elsewhere."""
    rows = _Rows()
    scores: dict[str, list[tuple[int, float | None, str]]] = defaultdict(list)

    def headerless(cells: list[str]) -> list[set[str]] | None:
        return [set(), {"filename", "path"}, {"score"}] if cells[:1] and cells[0].isdecimal() else None

    def read(row: Row) -> None:
        if rows.is_new({key: row[key] for key in row.keys() - _SETTING}, score := _score(row)):
            scores[_tidy(row.get("path", ""))].append((_frame(row), score, row.get("reason", "")))

    read_table(path, ("filename", "score"), Dialect(has_flags=False), headerless, read)
    served: dict[str, Path] = {}
    trials, unreadable = [], []
    for entry, names in zip(entries, _names_that_fit(entries, scores), strict=True):
        if not names and Caveat.UNREADABLE in rows.caveats:
            unreadable.append(text_of(f"{entry.path} has no score in {path}"))
            continue
        if len(names) != 1:
            raise IrispadError(f"{path} has {len(names)} scores for {entry.path}")
        if (other := served.setdefault(names[0], entry.path)) != entry.path:
            raise IrispadError(f"{path} has one score that fits both {other} and {entry.path}")
        trials += [Trial.of(entry, *scored) for scored in scores[names[0]]]
    if not trials:
        raise IrispadError(unreadable[0])
    caveats = [caveat for caveat in rows.caveats if caveat is not Caveat.UNREADABLE]
    caveats += [Caveat.UNUSED_SCORES] * (len(served) < len(scores))
    return Results(text_of(path.name), trials, caveats=list(dict.fromkeys(caveats)), unreadable=unreadable)


def _names_that_fit(entries: Sequence[Entry], names: Iterable[str]) -> Iterator[list[str]]:
    """For each entry, those that end most like its path."""
    by_ending = defaultdict(list)
    for name in names:
        for ending in _endings(name):
            by_ending[ending].append(name)
    files = [_tidy(text_of(entry.path.absolute())) for entry in entries]
    root = posixpath.commonpath([posixpath.dirname(file) for file in files])
    for file in files:
        below_root = len(file.removeprefix(root).lstrip("/"))  # live/1.png is not fake/1.png
        fitting = (
            [name for name in by_ending.get(ending, ()) if len(ending) >= below_root or name == ending]
            for ending in _endings(file)
        )
        yield next(filter(None, fitting), [])


def _endings(name: str) -> list[str]:
    """The longest first."""
    parts = name.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _tidy(name: str) -> str:
    return posixpath.normpath(composed(name).replace("\\", "/"))


def _frame(row: Row) -> int:
    return int(row["frame"]) if row.get("frame", "").isdecimal() else 0


def _score(row: Row) -> float | None:
    text = row.get("score", "")
    if not text and row.get("reason"):
        return None
    try:
        score = float(text.replace(",", "."))  # within 0 to 1, a comma can only be a decimal one
    except ValueError:
        raise ValueError(f"the score is {text!r}, not a number. Write -1 for no response") from None
    if score != NO_RESPONSE and not 0 <= score <= 1:
        raise ValueError(f"the score is {text}, and must be from 0 to 1, or -1 for no response")
    return None if score == NO_RESPONSE else score
