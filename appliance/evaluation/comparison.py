"""Several systems on the same images, and how far each differs from each other."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec
from msgspec import Struct

from appliance.errors import IrispadError
from appliance.evaluation.caveats import Caveat
from appliance.evaluation.metrics import Metrics, Rate
from appliance.evaluation.resampling import Metric, Resampling
from appliance.evaluation.results import Results
from appliance.evaluation.trials import Trial

_Picture = tuple[str, int, int]  # a path, a frame, and which of the tests that it served
_FEWEST = 6  # subjects: fewer may all favour one system by chance, more than one time in twenty
_LABELS = {"apcer": "APCER, worst species", "apcer_pooled": "APCER, pooled"}


class Difference(Struct, frozen=True, kw_only=True):
    """A `system`'s figure, less the `baseline`'s."""

    system: str
    baseline: str
    metric: str  # as `Metrics` names it
    species: str | None  # for one species' APCER or APNRR
    difference: float
    interval: tuple[float, float] | None  # 95%. None where one subject gave all the images.
    subjects: int

    @property
    def label(self) -> str:
        return label_of(self.metric, self.species)

    @property
    def better(self) -> str | None:
        """The better system, where the interval leaves out zero."""
        if self.subjects < _FEWEST or not self.interval or self.interval[0] <= 0 <= self.interval[1]:
            return None
        return self.system if (self.interval[0] > 0) == (self.metric == "auroc") else self.baseline

    @property
    def cells(self) -> list[str]:
        """Its size, its interval and the better system."""
        shown = ("{:+.4f}" if self.metric == "auroc" else "{:+.2%}").format
        interval = " to ".join(map(shown, self.interval)) if self.interval else "one subject"
        return [shown(self.difference), interval, self.better or ""]


@dataclass(frozen=True)
class Comparison:
    systems: list[Results]
    differences: list[Difference]
    caveats: list[Caveat]  # of the comparison itself

    @property
    def table(self) -> dict[str, list[str]]:
        """Each metric's row: how many images it counts, and then a cell for each system."""
        each_rates = [_rates(each.metrics) for each in self.systems]
        rows = {}
        for label in each_rates[0]:
            rates = [each[label] for each in each_rates]
            # Each system may have another worst species, with another count.
            totals = " or ".join(dict.fromkeys(str(rate.total) for rate in rates))
            rows[label] = [totals, *(f"{rate.rate:.2%} ({rate.errors})" for rate in rates)]
        summaries = [each.metrics.summaries for each in self.systems]
        return rows | {label: ["", *(each[label] for each in summaries)] for label in summaries[0]}

    @property
    def pairs(self) -> dict[str, list[Difference]]:
        by_pair = itertools.groupby(self.differences, lambda each: f"{each.system} minus {each.baseline}")
        return {title: list(differences) for title, differences in by_pair}

    @property
    def notes(self) -> list[str]:
        """Every caveat, with the systems that it is about."""
        about = {each: [it.system for it in self.systems if each in it.caveats] for each in Caveat}
        return [
            *(f"{', '.join(names)}: {caveat}" for caveat, names in about.items() if names),
            *map(str, self.caveats),
            *self.warnings,
        ]

    @property
    def unreadable(self) -> list[str]:
        return list(dict.fromkeys(cause for each in self.systems for cause in each.unreadable))

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(warning for each in self.systems for warning in each.warnings))

    def as_json(self) -> dict[str, object]:
        systems = [each.as_json() for each in self.systems]
        return {"systems": systems, "differences": self.differences, "stamps": self.caveats}


def compare(systems: Sequence[Results]) -> Comparison:
    """Each later system against each earlier one. The same subjects are drawn for all of them."""
    paired = _paired(systems)
    resampling = Resampling([each.trials for each in paired], paired[0].threshold)
    differences = [
        Difference(
            system=paired[later].system,
            baseline=paired[earlier].system,
            metric=metric,
            species=species,
            difference=difference,
            interval=interval,
            subjects=subjects,
        )
        for earlier, later in itertools.combinations(range(len(paired)), 2)
        for (metric, species), difference, interval, subjects in resampling.differences(later, earlier)
    ]
    caveats = [Caveat.RESAMPLED_FILES] * (not all(trial.subject for trial in paired[0].trials))
    if any(each.subjects < _FEWEST for each in differences):
        caveats.append(Caveat.FEW_SUBJECTS)
    if any(len(kept.trials) < len(each.trials) for kept, each in zip(paired, systems, strict=True)):
        caveats.append(Caveat.UNPAIRED)
    return Comparison(paired, differences, caveats)


def label_of(metric: str, species: str | None = None) -> str:
    return f"{metric.upper()}: {species}" if species else _LABELS.get(metric, metric.upper())


def _rates(metrics: Metrics) -> dict[str, Rate]:
    counts = metrics.counts
    rates: dict[Metric, Rate | None] = {
        ("bpcer", None): counts.bpcer,
        ("apcer", None): counts.apcer,
        ("apcer_pooled", None): counts.apcer_pooled,
        **{("apcer", species): rate for species, rate in counts.apcer_by_species.items()},
        ("bpnrr", None): counts.bpnrr,
        ("apnrr", None): counts.apnrr,
        **{("apnrr", species): rate for species, rate in counts.apnrr_by_species.items()},
    }
    return {label_of(*key): rate for key, rate in rates.items() if rate}


def _paired(systems: Sequence[Results]) -> list[Results]:
    """With the same pictures in the same order, each described alike."""
    keyed = [_by_picture(each.trials) for each in systems]
    for (one, ours), (other, theirs) in itertools.permutations(zip(systems, keyed, strict=True), 2):
        could_not_read = other.unreadable or Caveat.UNREADABLE in other.caveats
        files = {path for path, *_ in theirs}
        for key in ours:
            if key not in theirs and (key[0] in files or not could_not_read):
                raise IrispadError(
                    f"{one.system} has a score for {_named(key)}, and {other.system} has none",
                    "Test them on the same images. Where their paths start differently, give the dataset too",
                )
    rows = [_described_alike(key, [each[key] for each in keyed]) for key in _shared(keyed)]
    return [
        replace(each, trials=trials) for each, trials in zip(systems, zip(*rows, strict=True), strict=True)
    ]


def _shared(keyed: Sequence[dict[_Picture, Trial]]) -> list[_Picture]:
    if shared := [key for key in keyed[0] if all(key in each for each in keyed)]:
        return shared
    raise IrispadError("no image was scored by every system", "Test them on the same images")


def _by_picture(trials: Sequence[Trial]) -> dict[_Picture, Trial]:
    keyed: dict[_Picture, Trial] = {}
    times: Counter[tuple[str, int]] = Counter()
    for trial in trials:
        times[trial.path, trial.frame] += 1
        keyed[trial.path, trial.frame, times[trial.path, trial.frame]] = trial
    return keyed


def _described_alike(key: _Picture, trials: Sequence[Trial]) -> list[Trial]:
    """One score file may name a subject or a species that another leaves out."""
    if len({trial.attack for trial in trials}) > 1:
        raise IrispadError(
            f"{_named(key)} is an attack for one system, and bona fide for another",
            "Test them on the same images. Files without paths must list them in the same order",
        )
    species = next((trial.species for trial in trials if trial.species), "")
    subject = next((trial.subject for trial in trials if trial.subject), "")
    return [msgspec.structs.replace(trial, species=species, subject=subject) for trial in trials]


def _named(key: _Picture) -> str:
    return f"frame {key[1]} of {key[0]}" if key[1] else key[0]
