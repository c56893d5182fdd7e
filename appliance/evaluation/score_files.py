"""Per-image scores as CSV: ours, LivDet's raw format, and any other system's."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from appliance.errors import IrispadError
from appliance.evaluation.trials import Trial
from appliance.sources.datasets import Entry
from appliance.sources.source import text_of
from appliance.sources.tables import IS_ATTACK, ONE_IS_ATTACK, Dialect, Row, read_table, word, write_table

_HEADER = ("path", "frame", "label", "species", "subject", "sensor", "split", "score", "reason")
_LABELS = IS_ATTACK | ONE_IS_ATTACK
_NO_RESPONSE = -1


def write_scores(path: Path, trials: Sequence[Trial]) -> None:
    def row(trial: Trial) -> list[object]:
        label = "attack" if trial.attack else "bona_fide"
        return [label if column == "label" else getattr(trial, column) for column in _HEADER]

    write_table(path, _HEADER, map(row, trials))


def read_scores(path: Path, dialect: Dialect) -> list[Trial]:
    numbers = itertools.count(1)

    def livdet_raw(cells: list[str]) -> list[set[str]] | None:
        known = len(cells) > 1 and word(cells[0]) in {*_LABELS, *dialect.labels}
        return [{"label"}, {"score"}, {"description"}] if known else None

    def trial(row: Row) -> Trial | None:
        number = next(numbers)
        if (attack := dialect.is_attack(row.get("label", ""), _LABELS)) is None:
            return None
        frame = row.get("frame", "")
        return Trial(
            path=row.get("path") or row.get("filename") or f"row {number}",
            frame=int(frame) if frame.isdecimal() else 0,
            attack=attack,
            species=(row.get("species") or row.get("description", "")) if attack else "",
            score=_score(row),
            **{name: row.get(name, "") for name in ("subject", "sensor", "split", "reason")},
        )

    if not (trials := read_table(path, ("label", "score"), dialect, livdet_raw, trial)):
        raise IrispadError(f"{path} holds no scores")
    return trials


def join_scores(path: Path, entries: Sequence[Entry]) -> list[Trial]:
    """A LivDet entry's output has no labels, so a dataset gives them. Its paths may start elsewhere."""
    scores = defaultdict(list)

    def add(row: Row) -> None:
        parts = PurePosixPath(row.get("filename", "").replace("\\", "/")).parts
        scores[parts[-1:]].append((parts[::-1], _score(row)))

    def headerless(cells: list[str]) -> list[set[str]] | None:
        return [set(), {"filename"}, {"score"}] if cells[:1] and cells[0].isdecimal() else None

    read_table(path, ("filename", "score"), Dialect(), headerless, add)
    trials = []
    for entry in entries:
        ours = PurePosixPath(text_of(entry.path.absolute())).parts[::-1]
        by_likeness = defaultdict(list)
        for theirs, score in scores[ours[:1]]:
            same = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(ours, theirs, strict=False))
            by_likeness[len(list(same))].append(score)
        if len(best := by_likeness[max(by_likeness, default=0)]) != 1:
            raise IrispadError(f"{path} has {len(best)} scores for {entry.path}")
        trials.append(Trial.of(entry, 0, best[0], None))
    return trials


def _score(row: Row) -> float | None:
    text = row.get("score", "")
    if not text and row.get("reason"):
        return None
    try:
        score = float(text.replace(",", "."))  # within 0 to 1, a comma can only be a decimal one
    except ValueError:
        raise ValueError(f"the score is {text!r}, not a number. Write -1 for no response") from None
    if score != _NO_RESPONSE and not 0 <= score <= 1:
        raise ValueError(f"the score is {text}, and must be from 0 to 1, or -1 for no response")
    return None if score == _NO_RESPONSE else score
