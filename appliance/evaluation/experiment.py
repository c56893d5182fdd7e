"""Trains and tests on each split of a protocol."""

import fcntl
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from threading import Lock
from typing import get_args

import msgspec

from appliance.core.progress import Progress, silent
from appliance.datasets.cache import cache_key
from appliance.datasets.cluster import is_on_cluster, spread
from appliance.datasets.folds import folds_of
from appliance.datasets.samples import Sample, fingerprints_of
from appliance.datasets.splits import Split
from appliance.errors import IrispadError
from appliance.evaluation.caveats import Caveat
from appliance.evaluation.leakage import check_subjects, trained_on
from appliance.evaluation.results import Results
from appliance.evaluation.trials import Trial
from appliance.iris.regions import REGIONS, Channels
from appliance.learning.methods.method import Fitted, Method
from appliance.learning.methods.recipe import BsifRecipe, Fusion, Recipe, VggRecipe
from appliance.learning.methods.train import method_for
from appliance.learning.methods.vgg import Vgg
from appliance.learning.networks.imagenet import HUB_NAMES, find_weights

# The rows of the paper's tables, and its baseline.
TABLE_ROWS: dict[str, tuple[tuple[str, ...], Fusion]] = {
    **{region: ((region,), "feature") for region in REGIONS},
    "feature fusion": (REGIONS, "feature"),
    "score fusion": (REGIONS, "score"),
    **{f"{region} softmax": ((region,), "softmax") for region in REGIONS},
}

_SCORED_AT_ONCE = 512

_Rows = dict[str, list[Trial]]  # by the table's row. Outside a table there is one, with no name.

_seeded = Lock()  # torch has one random generator for all of a worker's threads


@dataclass(frozen=True)
class Fold:
    """One training and its tests."""

    recipe: Recipe
    split: Split
    channels: str = ""  # in a table

    @property
    def name(self) -> str:
        return ": ".join(filter(None, (self.channels, self.split.name)))

    @property
    def shares_features(self) -> bool:
        """With the other folds, because its extractor learns nothing."""
        return self.recipe.frozen if isinstance(self.recipe, VggRecipe) else self.recipe.filters is not None

    def with_whole_paths(self) -> "Fold":
        """So that a worker downloads nothing, and needs no current folder."""
        match recipe := self.recipe:
            case VggRecipe(method="paper"):
                path = find_weights(recipe.weights or HUB_NAMES[recipe.backbone or "vgg19"])
                recipe = replace(recipe, weights=str(path.absolute()))
            case BsifRecipe(filters=Path() as folder):
                recipe = replace(recipe, filters=folder.absolute())
        return replace(self, recipe=recipe)

    def files(self) -> Iterator[Path]:
        if start := self.recipe.weights if isinstance(self.recipe, VggRecipe) else self.recipe.filters:
            yield Path(start)
        yield from (sample.file for sample in chain(self.split.training, *self.split.tests.values()))


@dataclass(frozen=True)
class Experiment:
    splits: Sequence[Split]
    cache: Path
    progress: Progress
    quality_gate: bool = True
    allow_subject_overlap: bool = False
    keep_networks: bool = False

    def caveats(self) -> list[Caveat]:
        """Also refuses a split that is unfit, before anything is trained."""
        caveats = [] if self.quality_gate else [Caveat.NO_GATE]
        for split in self.splits:
            try:
                folds_of(split.training, 2, 0)
            except IrispadError as error:
                raise IrispadError(": ".join(filter(None, (split.name, error.cause))), error.fix) from error
            training = fingerprints_of([*split.training, *split.validation])
            tested = [sample for test in split.tests.values() for sample in test]
            if copy := next((each for each in tested if each.found.digest in training.images), None):
                raise trained_on(copy.entry)
            entries = list({sample.entry: None for sample in tested})
            caveats += check_subjects(entries, training, self.allow_subject_overlap)
        return list(dict.fromkeys(caveats))

    def run(self, recipe: Recipe) -> Results:
        """Each trial's split is the name of its test."""
        caveats, tested = self.caveats(), self._each([Fold(recipe, split) for split in self.splits])
        return Results(recipe.method, [trial for rows in tested for trial in rows[""]], caveats=caveats)

    def run_for_model(self, recipe: Recipe) -> tuple[Results, Method, Fitted]:
        """On the one split, and on this machine, which keeps the fit."""
        caveats, (split,) = self.caveats(), self.splits
        method = self._started(Fold(recipe, split), for_model=True)
        trials = list(self._test(method, fitted := method.fit(), split))
        return Results(recipe.method, trials, caveats=caveats), method, fitted

    def table(self, recipe: VggRecipe) -> dict[tuple[str, str], Results]:
        """By row and channel kind. The branches are trained once for each kind, and serve every row."""
        caveats = self.caveats()
        folds = [
            Fold(replace(recipe, channels=channels), split, channels)
            for channels in get_args(Channels)
            for split in self.splits
        ]
        trials: dict[tuple[str, str], list[Trial]] = defaultdict(list)
        for fold, rows in zip(folds, self._each(folds), strict=True):
            for row, each in rows.items():
                trials[row, fold.channels] += each
        return {key: Results(", ".join(key), each, caveats=caveats) for key, each in trials.items()}

    def _each(self, folds: Sequence[Fold]) -> Iterator[_Rows]:
        if not is_on_cluster():
            yield from map(self._run, folds)
            return
        for fold in folds:
            if fold.shares_features:  # so that no two workers write one file
                self._started(fold)
        remote = replace(self, splits=(), cache=self.cache.absolute(), progress=silent)
        self.progress(step := "Training and testing each fold", 0, len(folds))
        sent = [fold.with_whole_paths() for fold in folds]
        results = spread(remote._run_alone, sent, lambda fold: [self.cache, *fold.files()])
        for done, rows in enumerate(results, start=1):
            self.progress(step, done, len(folds))
            yield rows

    def _run_alone(self, fold: Fold) -> _Rows:
        """On a worker. Another may still be at this fold, for a run that was killed."""
        with (self.cache / f"{cache_key(fold.name)}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with nullcontext() if fold.shares_features else _seeded:
                return self._run(fold)

    def _run(self, fold: Fold) -> _Rows:
        method = self._started(fold)
        if fold.channels and isinstance(method, Vgg):
            return {
                row: list(self._test(method, method.fit(*how), fold.split)) for row, how in TABLE_ROWS.items()
            }
        return {"": list(self._test(method, method.fit(), fold.split))}

    def _started(self, fold: Fold, for_model: bool = False) -> Method:
        def progress(step: str, done: int, total: int) -> None:
            self.progress(": ".join(filter(None, (fold.name, step))), done, total)

        method = method_for(fold.recipe, fold.split, self.cache, progress)
        if for_model:
            method.learn()
        method.compute([*method.fitted_on, *filter(method.can_score, chain(*fold.split.tests.values()))])
        if not (for_model or self.keep_networks):
            method.discard_network()
        return method

    def _test(self, method: Method, fitted: Fitted, split: Split) -> Iterator[Trial]:
        def is_scored(sample: Sample) -> bool:
            return method.can_score(sample) and not (self.quality_gate and sample.found.refusal)

        for name, samples in split.tests.items():
            for start in range(0, len(samples), _SCORED_AT_ONCE):
                batch = samples[start : start + _SCORED_AT_ONCE]
                scored = list(filter(is_scored, batch))
                scores = iter(fitted.classifier.scores(method.features(scored)).tolist() if scored else [])
                for sample in batch:
                    outcome = (
                        (round(next(scores), 6), None) if is_scored(sample) else (None, sample.found.refusal)
                    )
                    yield msgspec.structs.replace(
                        Trial.of(sample.entry, sample.found.index, *outcome), split=name
                    )
