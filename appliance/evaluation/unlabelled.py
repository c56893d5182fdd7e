"""Scores a list that has no labels, as an entry to LivDet-Iris must."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from appliance.core.files import files_in, text_of
from appliance.core.progress import Progress, silent
from appliance.datasets.cluster import on_cluster
from appliance.datasets.journal import own_journal
from appliance.datasets.lists import MEDIA, Entry
from appliance.datasets.tables import PLAIN, Dialect, Row, read_table, write_table
from appliance.errors import IrispadError
from appliance.evaluation.caveats import Caveat, stamps_of
from appliance.evaluation.scoring import Scored, Scoring, damage_in
from appliance.evaluation.trials import NO_RESPONSE
from appliance.model.folder import load_model
from appliance.runtime.choice import AUTO, RuntimeSettings
from appliance.wire.decision import Reason


class Listed(NamedTuple):
    number: str | None  # LivDet's index
    name: str  # as the list has it
    entry: Entry


@dataclass(frozen=True)
class ListScores:
    listed: list[Listed]
    results: list[list[Scored] | str]  # each row's pictures, or why it is unreadable
    caveats: list[Caveat]

    @property
    def unreadable(self) -> list[str]:
        return list(dict.fromkeys(cause for result in self.results for cause in damage_in(result)))

    @property
    def advice(self) -> IrispadError | None:
        """For a list of which no file could be read."""
        if len(self.listed) == 1 or not all(isinstance(result, str) for result in self.results):
            return None
        return IrispadError("no image could be read", "If the paths start elsewhere, give `root=DIR`")

    def pictures(self) -> Iterator[tuple[str, int, float | None, Reason | None]]:
        """Each one's file, frame, score and reason."""
        for row, result in zip(self.listed, self.results, strict=True):
            for frame, each in enumerate(_pictures(result)):
                yield row.name, frame, each.score, each.reason

    def write(self, path: Path) -> None:
        """In LivDet's format if the list was. That has one score for a file: its highest."""
        if self.listed[0].number is None:
            stamps = stamps_of(self.caveats)
            rows = (
                (name, frame, _highest(score), why, stamps) for name, frame, score, why in self.pictures()
            )
            write_table(path, ("path", "frame", "score", "reason", "stamps"), rows)
            return
        scores = (_highest(*(each.score for each in _pictures(result))) for result in self.results)
        write_table(
            path,
            ("index", "filename", "score"),
            ((row.number, row.name, score) for row, score in zip(self.listed, scores, strict=True)),
        )


def read_unlabelled(path: Path, dialect: Dialect = PLAIN) -> list[Listed]:
    """A folder, a list, or one image or video. Every row stays, in its place, even if it repeats another."""

    def headerless(cells: list[str]) -> list[set[str]] | None:
        if not cells or Path(cells[-1]).suffix.lower() not in MEDIA:
            return None
        return [{"index"}, {"path"}] if len(cells) == 2 and cells[0].isdecimal() else [{"path"}]

    def listed(row: Row) -> Listed:
        if not (name := row.get("path")) or "\0" in name:
            raise ValueError("the path is empty, or holds a zero byte")
        file = (dialect.root or path.parent) / name.replace("\\", "/")
        return Listed(row.get("index"), name, Entry(file, camera=dialect.camera))

    if path.is_dir():
        if dialect != PLAIN:
            raise IrispadError(f"{path} is a folder, not a list", "Leave out `column=...` and `root=DIR`")
        rows = [
            Listed(None, text_of(file.relative_to(path)), Entry(file, camera=dialect.camera))
            for file in files_in(path, MEDIA)
        ]
    elif path.suffix.lower() in MEDIA:
        rows = [Listed(None, text_of(path), Entry((dialect.root or Path()) / path, camera=dialect.camera))]
    else:
        rows = read_table(path, ("path",), dialect, headerless, listed)
    if not rows:
        raise IrispadError(f"{path} holds no images or videos")
    return rows


def score_unlabelled(
    paths: Sequence[Path],
    model_dir: Path,
    dialect: Dialect,
    *,
    quality_gate: bool = True,
    runtime: RuntimeSettings = AUTO,
    cluster: str | None = None,
    progress: Progress = silent,
) -> ListScores:
    """For the command and the function alike. After a kill, the same call goes on where it was."""
    if not paths:
        raise IrispadError("there is nothing to score", "Give a list, a folder or some images")
    listed = [row for path in paths for row in read_unlabelled(path, dialect)]
    model = load_model(model_dir)
    with (
        own_journal("score", model.id, listed[0].entry.path.absolute()) as journal,
        on_cluster(cluster, progress),
    ):
        scoring = Scoring(runtime, quality_gate, journal, progress)
        with closing(scoring.files([row.entry for row in listed], model)) as scored:
            results = list(scored)
    caveats = [Caveat.NO_GATE] * (not quality_gate) + [Caveat.NOT_COMMISSIONED] * (model.fitted_on is None)
    return ListScores(listed, results, caveats)


def _pictures(result: list[Scored] | str) -> list[Scored]:
    return [Scored(None, None, Reason.UNREADABLE)] if isinstance(result, str) else result


def _highest(*scores: float | None) -> float:
    return max((score for score in scores if score is not None), default=NO_RESPONSE)
