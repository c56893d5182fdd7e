"""A paired bootstrap. It draws whole subjects, because one person's images rise and fall together."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr, stdtrit

from appliance.core.arrays import Array
from appliance.datasets.splits import UNNAMED
from appliance.evaluation.curves import SILENT, Curve, ranks_of, steps_of
from appliance.evaluation.trials import Trial

Metric = tuple[str, str | None]  # as `Metrics` names it, and a species or None

_DRAWS = 2000
_MOST_AT_ONCE = 2_000_000  # draws times images, which bounds the memory


class Resampling:
    def __init__(self, systems: Sequence[Sequence[Trial]], threshold: float) -> None:
        """The `systems` have the same pictures in the same order."""
        first = systems[0]
        subjects = [trial.subject or f"\n{trial.path}" for trial in first]  # no subject has a line break
        self._subject = np.unique(subjects, return_inverse=True)[1]
        self._attack = np.array([trial.attack for trial in first])
        species = np.array([(trial.species or UNNAMED) if trial.attack else "" for trial in first])
        self._species = {str(name): species == name for name in np.unique(species[self._attack])}

        measures = [self._measure(ranks_of(trials), threshold) for trials in systems]
        count, rng = self._subject.max() + 1, np.random.default_rng(0)
        self._observed = [measure(np.ones((1, count))) for measure in measures]
        drawn: list[list[dict[Metric, Array]]] = [[] for _ in systems]
        for draws in np.array_split(range(_DRAWS), min(_DRAWS * len(first) // _MOST_AT_ONCE + 1, _DRAWS)):
            times = np.array([np.bincount(rng.integers(count, size=count), minlength=count) for _ in draws])
            for parts, measure in zip(drawn, measures, strict=True):
                parts.append(measure(times))
        self._drawn = [{key: np.hstack([part[key] for part in parts]) for key in parts[0]} for parts in drawn]

    def differences(
        self, system: int, baseline: int
    ) -> Iterator[tuple[Metric, float, tuple[float, float] | None, int]]:
        """Each metric's, with its 95% interval and the number of subjects that it rests on."""
        for metric, observed in self._observed[system].items():
            difference = float(observed[0] - self._observed[baseline][metric][0])
            subjects, interval = self._subjects_of(metric), None
            if subjects > 1:
                # Plain percentiles are too narrow for few subjects. Hesterberg's expansion widens them.
                tail = ndtr(np.sqrt(subjects / (subjects - 1)) * stdtrit(subjects - 1, 0.025))
                drawn = self._drawn[system][metric] - self._drawn[baseline][metric]
                low, high = np.nanquantile(drawn, [tail, 1 - tail]).round(12).tolist()
                interval = (low, high)
            yield metric, difference, interval, subjects

    def _subjects_of(self, metric: Metric) -> int:
        """For a metric of several kinds of image, those of the rarest."""
        name, species = metric
        if species:
            kinds = [self._species[species]]
        elif name.startswith(("ap", "bp")):
            kinds = [self._attack == name.startswith("ap")]
        else:
            kinds = [self._attack, ~self._attack]
        return min(len(np.unique(self._subject[kind])) for kind in kinds)

    def _measure(self, ranks: Array, threshold: float) -> Callable[[Array], dict[Metric, Array]]:
        """From how many times each draw holds each subject, to each draw's metrics."""
        live, attack, wrong, silent = (
            ~self._attack,
            self._attack,
            (ranks >= threshold) != self._attack,
            ranks == SILENT,
        )
        shares: dict[Metric, tuple[Array, Array]] = {
            ("bpcer", None): (wrong, live),
            ("apcer_pooled", None): (wrong, attack),
            **{("apcer", name): (wrong, among) for name, among in self._species.items()},
            ("bpnrr", None): (silent, live),
            ("apnrr", None): (silent, attack),
        }
        shares = {metric: each for metric, each in shares.items() if each[1].any()}
        errors, totals = (
            csr_array(np.column_stack([np.bincount(self._subject, each) for each in side]))
            for side in (
                [hit & among for hit, among in shares.values()],
                [among for _, among in shares.values()],
            )
        )
        step = steps_of(ranks, attack)
        by_step = [csr_array((side.astype(float), (self._subject, step))) for side in (live, attack)]

        def measure(times: Array) -> dict[Metric, Array]:
            with np.errstate(invalid="ignore"):  # a draw that lacks a class gives NaN, and is left out
                rates = dict(zip(shares, ((times @ errors) / (times @ totals)).T, strict=True))
                curves = Curve.of_counts(*(times @ each for each in by_step))
                found: dict[Metric, Array] = {
                    key: rates.pop(key) for key in [("bpcer", None)] if key in rates
                }
                if self._species:
                    found["apcer", None] = np.fmax.reduce([rates["apcer", name] for name in self._species])
                found |= rates
                if live.any() and attack.any():
                    found["acer", None] = (found["bpcer", None] + found["apcer_pooled", None]) / 2
                    found["eer", None], found["auroc", None] = curves.eer, curves.auroc
            return found

        return measure
