"""Runs a protocol on a dataset, and writes its results."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from appliance.core.outputs import check_output, staged
from appliance.core.progress import Progress, Remark, silent
from appliance.datasets.cache import cache_for
from appliance.datasets.cluster import on_cluster
from appliance.datasets.lists import Entry
from appliance.datasets.reading import read_labelled
from appliance.datasets.samples import Sample, distinct
from appliance.datasets.splits import Split, given_splits, in_splits, trains
from appliance.datasets.tables import Dialect
from appliance.errors import IrispadError
from appliance.evaluation import protocols
from appliance.evaluation.caveats import Caveat
from appliance.evaluation.experiment import Experiment
from appliance.evaluation.results import Results
from appliance.evaluation.score_files import write_scores
from appliance.learning.methods.method import Findings
from appliance.learning.methods.options import Options
from appliance.learning.methods.recipe import Protocol, Recipe, VggRecipe
from appliance.learning.methods.train import Trained, check_some_train, read_samples, train, warnings_about
from appliance.model.folder import save_model
from appliance.model.model import Model

_RESULTS = "results.json"
_FOLDS = 5


@dataclass(frozen=True)
class ProtocolRun:
    results: dict[tuple[str, ...], Results]  # a table's by row and channel kind; else one, with an empty key
    by_split: bool  # the list's own splits divided it
    model: Model | None  # where there was one training, and not one for each fold
    findings: Findings
    repeats: int  # pictures that were left out
    unreadable: list[str]
    warnings: list[str]


def train_or_run(
    options: Options,
    datasets: Sequence[Path],
    dialect: Dialect,
    folder: Path,
    *,
    splits: Collection[str],
    remark: Remark,
    **how: Any,
) -> Trained | ProtocolRun:
    """For the command and the function alike: `run_protocol` if the options name one, else `train`.

    Both take `how`.
    """
    recipe = options.recipe()
    entries = read_labelled(datasets, dialect, remark)
    in_splits(entries, splits)  # a mistyped one is refused
    if not options.protocol:
        return train(recipe, entries, folder, splits=splits, **how)
    return run_protocol(
        recipe,
        entries,
        folder,
        options.protocol,
        splits=splits,
        folds=options.folds,
        quality_gate=not options.no_quality_gate,
        allow_subject_overlap=options.allow_subject_overlap,
        **how,
    )


def run_protocol(
    recipe: Recipe,
    entries: Sequence[Entry],
    folder: Path,
    protocol: Protocol,
    *,
    splits: Collection[str] = (),
    folds: int | None = None,
    quality_gate: bool = True,
    allow_subject_overlap: bool = False,
    cache: Path | None = None,
    cluster: str | None = None,
    force: bool = False,
    skipped: Callable[[str], object] = lambda cause: None,
    progress: Progress = silent,
) -> ProtocolRun:
    check_output(folder, force, _holds_results)
    by_split = _goes_by_split(protocol, entries, splits, folds)
    with on_cluster(cluster, progress), cache_for(folder, cache) as work:
        samples, unreadable = read_samples(recipe, entries, work, skipped, progress)
        # A copy must not test a fold that its original trained.
        used = samples if by_split else distinct(samples)
        repeats = len(samples) - len(used)
        divided = _divide(
            "splits" if by_split else protocol, used, recipe, splits, folds, allow_subject_overlap
        )
        experiment = Experiment(
            divided, work, progress, quality_gate, allow_subject_overlap, keep_networks=bool(cache)
        )
        results: dict[tuple[str, ...], Results] = {}
        model, findings = None, Findings()
        if protocol == "table" and isinstance(recipe, VggRecipe):
            results.update(experiment.table(recipe).items())
        elif by_split:
            results[()], method, fitted = experiment.run_for_model(recipe)
            model, findings = method.model(fitted), fitted.findings
        else:
            results[()] = experiment.run(recipe)
        for key, each in results.items():
            caveats = each.caveats + [Caveat.REPEATS] * bool(repeats)
            results[key] = replace(each, caveats=caveats, unreadable=unreadable).with_fitting_aside()
        _write(folder, results, model, force)
    return ProtocolRun(results, by_split, model, findings, repeats, unreadable, warnings_about(samples))


def _goes_by_split(
    protocol: Protocol, entries: Sequence[Entry], splits: Collection[str], folds: int | None
) -> bool:
    has_tests = not all(trains(entry, splits) for entry in entries)
    by_split = protocol == "splits" or (protocol == "table" and has_tests)
    if by_split and not has_tests:
        raise IrispadError(
            "the dataset has no split to test on", "Give a list with a `split` column, or use k-fold"
        )
    if splits and not by_split:
        raise IrispadError(f"the protocol {protocol} divides every row", "Leave out `split=NAME`")
    if folds and (by_split or protocol.startswith("leave")):
        raise IrispadError("folds are for k-fold, or a table without splits", "Leave out `folds=N`")
    if by_split:
        check_some_train(entries, splits)
    return by_split


def _divide(
    protocol: Protocol,
    samples: list[Sample],
    recipe: Recipe,
    splits: Collection[str],
    folds: int | None,
    share_subjects: bool,
) -> list[Split]:
    match protocol:
        case "splits":
            if not (split := given_splits(samples, splits, recipe.validates)).tests:
                raise IrispadError("no readable image is left to test on")
            return [split]
        case "leave-species-out":
            return list(protocols.leave_species_out(samples, recipe.seed))
        case "leave-sensor-out":
            return list(protocols.leave_sensor_out(samples, share_subjects))
        case "k-fold" | "table":
            return list(protocols.k_fold(samples, folds or _FOLDS, recipe.seed))


def _write(folder: Path, results: dict[tuple[str, ...], Results], model: Model | None, force: bool) -> None:
    with staged(folder, force, _holds_results) as draft:
        draft.mkdir()
        if model:
            save_model(model, draft / "model")
        summaries = [each.as_json() for each in results.values()]
        (draft / _RESULTS).write_bytes(msgspec.json.format(msgspec.json.encode(summaries)))
        for key, each in results.items():
            write_scores(draft / ("-".join(("scores", *key)).replace(" ", "-") + ".csv"), each)


def _holds_results(folder: Path) -> bool:
    return (folder / _RESULTS).is_file() and all(
        path.name in (_RESULTS, "model") or path.match("scores*.csv") for path in folder.iterdir()
    )
