"""Tests models, and other systems by their score files, on one dataset."""

from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from appliance.core.files import text_of
from appliance.core.progress import Progress, silent
from appliance.datasets.cluster import on_cluster
from appliance.datasets.journal import own_journal
from appliance.datasets.lists import Entry, is_for_fitting
from appliance.datasets.splits import in_splits, splits_of
from appliance.datasets.tables import PLAIN, Dialect
from appliance.errors import IrispadError
from appliance.evaluation.caveats import Caveat
from appliance.evaluation.facts import describe
from appliance.evaluation.leakage import check_subjects, trained_on
from appliance.evaluation.presentations import Door
from appliance.evaluation.results import Results
from appliance.evaluation.score_files import join_scores, read_scores
from appliance.evaluation.scoring import Scoring, damage_in
from appliance.evaluation.trials import THRESHOLD, Trial
from appliance.model.fingerprints import Fingerprints
from appliance.model.folder import load_model
from appliance.model.model import Model
from appliance.runtime.choice import AUTO, RuntimeSettings
from appliance.sources.images import is_still


@dataclass(frozen=True)
class System:
    path: Path
    is_model: bool  # else it is a score file
    name: str = ""


def names_of(systems: Sequence[System]) -> list[str]:
    """Each one's own, else as much of its path's end as tells it from the others."""
    unnamed = {system.path.absolute() for system in systems if not system.name}
    depth = next(
        depth
        for depth in range(1, max((len(path.parts) for path in unnamed), default=1) + 1)
        if len({path.parts[-depth:] for path in unnamed}) == len(unnamed)
    )
    names: list[str] = []
    for system in systems:
        name = text_of(system.name or Path(*system.path.absolute().parts[-depth:]))
        names.append(f"{name} ({len(names) + 1})" if name in names else name)
    return names


def for_testing(entries: list[Entry], splits: Collection[str]) -> list[Entry]:
    """The rows of those `splits`, else all but those for training and validation."""
    if splits:
        return in_splits(entries, splits)
    if entries and all(is_for_fitting(entry.split) for entry in entries):
        raise IrispadError(
            f"every row is for training or validation ({splits_of(entries)})", "Choose one with `split=NAME`"
        )
    return [entry for entry in entries if not is_for_fitting(entry.split)]


def evaluate_systems(
    systems: Sequence[System],
    entries: Sequence[Entry],
    *,
    dialect: Dialect = PLAIN,
    splits: Collection[str] = (),
    threshold: float = THRESHOLD,
    quality_gate: bool = True,
    allow_subject_overlap: bool = False,
    runtime: RuntimeSettings = AUTO,
    cluster: str | None = None,
    progress: Progress = silent,
) -> list[Results]:
    """Without `entries`, score files give their own labels. After a kill, the same call goes on."""
    if not 0 <= threshold <= 1:
        raise IrispadError(f"the threshold is {threshold}", "Give one from 0 to 1")
    models = {system.path: load_model(system.path) for system in systems if system.is_model}
    if models and not entries:
        raise IrispadError("there is no dataset to test the model on", "Give a list, or a labelled folder")
    if not models and (cluster or not quality_gate):
        raise IrispadError("a cluster and the quality gate are for models, and there are only score files")
    # All that can be refused comes before the hours of scoring.
    caveats = {path: _caveats(each, entries, allow_subject_overlap) for path, each in models.items()}
    results = {each.path: _read(each.path, entries, dialect, splits) for each in systems if not each.is_model}
    dialect.check_labels_met()
    names = names_of(systems)
    run = "evaluate", [model.id for model in models.values()], [each.path.absolute() for each in entries[:1]]
    with own_journal(run) as journal, on_cluster(cluster, progress):
        scoring = Scoring(runtime, quality_gate, journal, progress)
        for system, name in zip(systems, names, strict=True):
            if system.path not in results:
                step = f"Scoring with {name}" if len(models) > 1 else "Scoring"
                tested = _test(models[system.path], entries, scoring, step)
                no_gate = [Caveat.NO_GATE] * (not quality_gate)
                results[system.path] = replace(tested, caveats=caveats[system.path] + no_gate)
    if len(systems) == 1 and not systems[0].name:
        names = [results[systems[0].path].system]
    return [
        replace(results[system.path], system=name, threshold=threshold)
        for system, name in zip(systems, names, strict=True)
    ]


def _read(path: Path, entries: Sequence[Entry], dialect: Dialect, splits: Collection[str]) -> Results:
    origin = f"The scores in {text_of(path.absolute())}"
    if entries:
        return replace(join_scores(path, entries), origin=origin)
    results = replace(read_scores(path, dialect), origin=origin)
    return (
        replace(results, trials=in_splits(results.trials, splits)) if splits else results.with_fitting_aside()
    )


def _caveats(model: Model, entries: Sequence[Entry], allow_subject_overlap: bool) -> list[Caveat]:
    caveats = check_subjects(entries, model.fingerprints or Fingerprints(), allow_subject_overlap)
    if model.fitted_on is None:
        return [*caveats, Caveat.NOT_COMMISSIONED]
    return caveats + [Caveat.UNKNOWN_TRAINING] * (model.fingerprints is None)


def _test(model: Model, entries: Sequence[Entry], scoring: Scoring, step: str) -> Results:
    training = model.fingerprints or Fingerprints()
    trials, videos = [], []
    unreadable: dict[Path, str] = {}
    with closing(scoring.files(entries, model, step)) as results:
        for entry, scored in zip(entries, results, strict=True):
            for cause in damage_in(scored):
                unreadable[entry.path] = cause
            if isinstance(scored, str):
                continue
            if any(each.digest in training.images for each in scored):
                raise trained_on(entry)
            trials += [Trial.of(entry, frame, each.score, each.reason) for frame, each in enumerate(scored)]
            videos += [entry] * (not is_still(entry.path))
    if not trials:
        raise IrispadError(
            f"no image could be read: {next(iter(unreadable.values()))}",
            "If the paths start elsewhere, give `root=DIR`",
        )
    replays = []
    if videos and model.fitted_on:
        for entry, replay in zip(videos, scoring.presentations(videos, model), strict=True):
            if isinstance(replay, str):
                unreadable[entry.path] = replay
            else:
                replays.append((entry, replay))
    return Results(
        f"model {model.id}",
        trials,
        unreadable=list(unreadable.values()),
        warnings=[replay.warning for _, replay in replays if replay.warning],
        door=Door.of([(entry, replay.presentations) for entry, replay in replays]) if replays else None,
        origin=describe(model),
    )
