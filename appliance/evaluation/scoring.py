"""Scores files with a model, through the same Analyser as the worker."""

import dataclasses
import os
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from appliance.analysis.analyser import Analyser
from appliance.core.files import text_of
from appliance.core.progress import Progress, silent
from appliance.datasets.cluster import is_on_cluster
from appliance.datasets.damage import one_cause
from appliance.datasets.journal import NO_JOURNAL, Journal
from appliance.datasets.lists import Entry
from appliance.datasets.parallel import in_processes
from appliance.errors import IrispadError
from appliance.evaluation.presentations import Replay, replay
from appliance.evaluation.trials import THRESHOLD
from appliance.model.fingerprints import image_digest
from appliance.model.model import Model
from appliance.runtime.choice import AUTO, RuntimeSettings
from appliance.sources.source import Unreadable
from appliance.wire.decision import Reason

_LARGE = 100e6  # bytes of network: one copy then uses every core, where a copy for each would not fit
_ONE_CORE = RuntimeSettings("onnxruntime", threads=1)

_Result = TypeVar("_Result")
Task = Callable[[Entry, Analyser], _Result]


class Scored(Struct, frozen=True, array_like=True, gc=False):
    """One picture."""

    digest: int | None  # None where it shows nothing that a model could have been fitted on
    score: float | None
    reason: Reason | None
    damage: str | None = None  # what could not be read, where this stands for a part of a file


def damage_in(result: list[Scored] | str) -> list[str]:
    """Why a file is unreadable, in whole or in part."""
    return [result] if isinstance(result, str) else one_cause([each.damage for each in result if each.damage])


@dataclass(frozen=True)
class Scoring:
    """How files are to be scored, whatever the model."""

    runtime: RuntimeSettings = AUTO
    quality_gate: bool = True
    journal: Journal = NO_JOURNAL
    progress: Progress = silent

    def files(
        self, entries: Sequence[Entry], model: Model, step: str = "Scoring"
    ) -> Generator[list[Scored] | str, None, None]:
        """Each file's pictures, or why it has no result."""
        return self._each(partial(_score, gate=self.quality_gate), list[Scored], entries, model, step)

    def presentations(
        self, entries: Sequence[Entry], model: Model, step: str = "Replaying"
    ) -> Generator[Replay | str, None, None]:
        """Each file's presentations, as a door would judge them."""
        return self._each(replay, Replay, entries, model, step)

    def _each(
        self, task: Task[_Result], kind: type[_Result], entries: Sequence[Entry], model: Model, step: str
    ) -> Generator[_Result | str, None, None]:
        runtime = _ONE_CORE if is_on_cluster() else replace(self.runtime, threads=os.cpu_count() or 1)
        with Analyser(model, runtime) as analyser:
            stays_here = analyser.extractor.runner.on_gpu or len(model.network) > _LARGE
            yield from self.journal.each_file(
                _Work(analyser, task),
                entries,
                kind=kind,
                causes=(model.id, analyser.runtime, self.quality_gate, str(kind)),
                step=step,
                progress=self.progress,
                locally=map if stays_here else in_processes,
            )


def _score(entry: Entry, analyser: Analyser, gate: bool) -> list[Scored]:
    results = []
    for picture in entry.contents():
        if isinstance(picture, Unreadable):
            results.append(Scored(None, None, Reason.UNREADABLE, text_of(str(picture.error))))
            continue
        # As in `check`, the clearer of two eyes answers, unless only the other is an attack.
        eyes = analyser.analyse_each(picture.image, quality_gate=gate)
        found = max(eyes, key=lambda eye: (eye.score or 0) >= THRESHOLD)
        if found.reason is Reason.ERROR:  # it must not count as an attack stopped
            raise IrispadError(f"cannot judge {entry.path}: {found.detail}")
        shows_something = found.boundaries or found.score is not None
        digest = image_digest(picture.image) if shows_something else None
        results.append(Scored(digest, found.score, found.reason))
    return results


@dataclass(frozen=True)
class _Work(Generic[_Result]):
    analyser: Analyser
    task: Task[_Result]

    def __call__(self, entry: Entry) -> _Result | str:
        try:
            return self.task(entry, self.analyser)
        except IrispadError as error:
            if self.analyser.failure:
                raise
            return text_of(str(error))

    def __reduce__(self) -> tuple[object, ...]:
        """It goes to another process as its model, and starts again there."""
        return _started, (
            dataclasses.replace(self.analyser.model, reference={}, fingerprints=None),
            self.task,
        )


def _started(model: Model, task: Task[_Result]) -> _Work[_Result]:
    return _Work(Analyser(model, _ONE_CORE), task)
