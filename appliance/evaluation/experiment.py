"""Trains and tests on each division of a protocol."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import get_args

import msgspec

from appliance.errors import IrispadError
from appliance.evaluation.protocols import Division
from appliance.evaluation.results import Results, Stamp
from appliance.evaluation.scoring import check_subjects, trained_on
from appliance.evaluation.trials import Trial
from appliance.fitting.samples import Progress
from appliance.iris.regions import REGIONS, Channels
from appliance.training.bsif import Bsif
from appliance.training.corpus import Sample, seen_in
from appliance.training.folds import folds_of
from appliance.training.method import Fitted, Method
from appliance.training.recipe import BsifRecipe, Fusion, Recipe, VggRecipe
from appliance.training.vgg import Vgg

# The rows of the paper's tables, and its baseline.
TABLE_ROWS: dict[str, tuple[tuple[str, ...], Fusion]] = {
    **{region: ((region,), "feature") for region in REGIONS},
    "feature fusion": (REGIONS, "feature"),
    "score fusion": (REGIONS, "score"),
    **{f"{region} softmax": ((region,), "softmax") for region in REGIONS},
}

_SCORED_AT_ONCE = 512


def method_for(recipe: Recipe, division: Division, cache: Path, progress: Progress) -> Method:
    if isinstance(recipe, BsifRecipe):
        return Bsif(recipe, division.training, division.validation, cache, progress)
    return Vgg(recipe, division.training, cache, progress)


@dataclass(frozen=True)
class Experiment:
    divisions: Sequence[Division]
    cache: Path
    progress: Progress
    quality_gate: bool = True
    allow_subject_overlap: bool = False
    keep_networks: bool = False

    def stamps(self) -> list[Stamp]:
        """Also refuses a division that is unfit, before anything is trained."""
        stamps = [] if self.quality_gate else [Stamp.NO_GATE]
        for division in self.divisions:
            try:
                folds_of(division.training, 2, 0)
            except IrispadError as error:
                raise IrispadError(
                    ": ".join(filter(None, (division.name, error.cause))), error.fix
                ) from error
            seen = seen_in([*division.training, *division.validation])
            tested = [sample for test in division.tests.values() for sample in test]
            if copy := next((each for each in tested if each.found.digest in seen.images), None):
                raise trained_on(copy.entry)
            entries = list({sample.entry: None for sample in tested})
            stamps += check_subjects(entries, seen, self.allow_subject_overlap)
        return list(dict.fromkeys(stamps))

    def run(self, recipe: Recipe, for_model: bool = False) -> tuple[Results, Method, Fitted]:
        """Each trial's split is the name of its test. Also gives the last division's fit."""
        stamps = self.stamps()
        trials: list[Trial] = []
        for division in self.divisions:
            method = self._started(recipe, division, "", for_model)
            trials += self._test(method, fitted := method.fit(), division)
        return Results(recipe.method, trials, stamps=stamps), method, fitted

    def table(self, recipe: VggRecipe) -> dict[tuple[str, str], Results]:
        """By row and channel kind. The branches are trained once for each kind, and serve every row."""
        stamps = self.stamps()
        trials: dict[tuple[str, str], list[Trial]] = defaultdict(list)
        for channels in get_args(Channels):
            for division in self.divisions:
                method = self._started(replace(recipe, channels=channels), division, channels, False)
                assert isinstance(method, Vgg)
                for row, how in TABLE_ROWS.items():
                    trials[row, channels] += self._test(method, method.fit(*how), division)
        return {key: Results(", ".join(key), each, stamps=stamps) for key, each in trials.items()}

    def _started(self, recipe: Recipe, division: Division, variant: str, for_model: bool) -> Method:
        def progress(step: str, done: int, total: int) -> None:
            self.progress(": ".join(filter(None, (variant, division.name, step))), done, total)

        method = method_for(recipe, division, self.cache, progress)
        if for_model:
            method.learn()
        method.compute([*method.fitted_on, *filter(method.can_score, chain(*division.tests.values()))])
        if isinstance(method, Vgg) and not (for_model or self.keep_networks):
            method.discard_network()
        return method

    def _test(self, method: Method, fitted: Fitted, division: Division) -> Iterator[Trial]:
        def is_scored(sample: Sample) -> bool:
            return method.can_score(sample) and not (self.quality_gate and sample.found.refusal)

        for name, samples in division.tests.items():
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
