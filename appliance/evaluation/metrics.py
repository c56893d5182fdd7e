"""The metrics of ISO/IEC 30107-3. No response stops an attack and rejects a bona fide eye."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from scipy.special import betaincinv

from appliance.datasets.splits import UNNAMED
from appliance.evaluation.curves import SILENT, Curve, ranks_of
from appliance.evaluation.trials import THRESHOLD, Trial

_OPERATING_POINTS = {"bpcer10": 10, "bpcer20": 20, "bpcer100": 100}  # one attack in so many passes
_FEWEST_FOR_EER = 30  # independent trials of each class


class Rate(Struct, frozen=True):
    errors: int
    total: int
    rate: float
    interval: tuple[float, float]  # 95%

    @classmethod
    def of(cls, errors: int, total: int, worth: float) -> "Rate":
        """Clopper and Pearson's interval, for trials that are `worth` that many independent ones."""
        bad = worth * errors / total
        low = float(betaincinv(bad, worth - bad + 1, 0.025)) if errors else 0.0
        high = float(betaincinv(bad + 1, worth - bad, 0.975)) if errors < total else 1.0
        return cls(errors, total, errors / total, (low, high))

    def __str__(self) -> str:
        return f"{self.rate:.2%} ({self.errors} of {self.total})"


class Counts(Struct, frozen=True, kw_only=True):
    bpcer: Rate | None
    apcer_pooled: Rate | None
    apcer_by_species: dict[str, Rate]
    bpnrr: Rate | None
    apnrr: Rate | None
    apnrr_by_species: dict[str, Rate]

    @property
    def worst_species(self) -> str | None:
        """Among equal rates, the least certain."""
        rates = self.apcer_by_species
        return max(rates, key=lambda name: (rates[name].rate, rates[name].interval[1]), default=None)

    @property
    def apcer(self) -> Rate | None:
        return self.apcer_by_species.get(self.worst_species or "")


class Metrics(Struct, frozen=True, kw_only=True):
    """Fractions. One that needs a class which is absent is None."""

    bpcer: float | None
    apcer: float | None  # of the worst species
    worst_species: str | None
    apcer_pooled: float | None
    apcer_by_species: dict[str, float]
    acer: float | None
    bpnrr: float | None
    apnrr: float | None
    apnrr_by_species: dict[str, float]
    eer: float | None = None
    auroc: float | None = None
    bpcer10: float | None = None  # where the worst species' APCER is at most 10%
    bpcer20: float | None = None  # 5%
    bpcer100: float | None = None  # 1%
    unsupported: tuple[str, ...] = ()  # those of the above that rest on too few trials to be shown
    counts: Counts

    @property
    def summaries(self) -> dict[str, str]:
        """Those that need both classes, by the names that people read."""
        if self.auroc is None:
            return {}
        shares = [name for name in ("acer", "eer", *_OPERATING_POINTS) if name not in self.unsupported]
        return {name.upper(): f"{getattr(self, name):.2%}" for name in shares} | {
            "AUROC": f"{self.auroc:.4f}"
        }

    @property
    def omission(self) -> str:
        """Says which summaries are left out, and what they need."""
        if not self.unsupported:
            return ""
        return (
            f"There are too few independent trials for {', '.join(self.unsupported).upper()}. "
            f"EER needs {_FEWEST_FOR_EER} of each class, and BPCERn needs n of each class and species."
        )


def by_class(trials: Sequence[Trial]) -> tuple[list[Trial], list[Trial]]:
    """The bona fide ones, and the attacks."""
    return [trial for trial in trials if not trial.attack], [trial for trial in trials if trial.attack]


def grouped(trials: Sequence[Trial], key: str) -> dict[str, list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[getattr(trial, key) or UNNAMED].append(trial)
    return dict(sorted(groups.items()))


def count_errors(trials: Sequence[Trial], threshold: float) -> Counts:
    return _counts(*_groups(trials), threshold)


def measure(trials: Sequence[Trial], threshold: float = THRESHOLD) -> Metrics:
    bona_fide, pooled, species = _groups(trials)
    counts = _counts(bona_fide, pooled, species, threshold)
    ranked, unsupported = {}, []
    if bona_fide and pooled:
        curve = Curve.of(*by_class(trials))
        ranked = {"eer": float(curve.eer), "auroc": float(curve.auroc)}
        if min(bona_fide.worth, pooled.worth) < _FEWEST_FOR_EER:
            unsupported.append("eer")
        for name, one_in in _OPERATING_POINTS.items():
            highest = min(each.ranks[len(each.ranks) // one_in] for each in species.values())
            ranked[name] = bona_fide.stopped(highest).rate
            if min(each.worth for each in (bona_fide, *species.values())) < one_in:
                unsupported.append(name)
    return Metrics(
        bpcer=_fraction(counts.bpcer),
        apcer=_fraction(counts.apcer),
        worst_species=counts.worst_species,
        apcer_pooled=_fraction(counts.apcer_pooled),
        apcer_by_species={name: rate.rate for name, rate in counts.apcer_by_species.items()},
        acer=(counts.bpcer.rate + counts.apcer_pooled.rate) / 2
        if counts.bpcer and counts.apcer_pooled
        else None,
        bpnrr=_fraction(counts.bpnrr),
        apnrr=_fraction(counts.apnrr),
        apnrr_by_species={name: rate.rate for name, rate in counts.apnrr_by_species.items()},
        unsupported=tuple(unsupported),
        counts=counts,
        **ranked,
    )


class _Group:
    """Trials of one class. The frames of one file are taken to rise and fall together."""

    def __init__(self, trials: Sequence[Trial]) -> None:
        self.ranks = np.sort(ranks_of(trials))
        sizes = Counter([trial.path for trial in trials]).values()
        self.worth = len(trials) ** 2 / sum(size**2 for size in sizes)  # Kish's effective sample size

    def passed(self, threshold: float) -> Rate:
        return Rate.of(int((self.ranks < threshold).sum()), len(self.ranks), self.worth)

    def stopped(self, threshold: float) -> Rate:
        return Rate.of(int((self.ranks >= threshold).sum()), len(self.ranks), self.worth)


def _groups(trials: Sequence[Trial]) -> tuple[_Group | None, _Group | None, dict[str, _Group]]:
    """The bona fide trials, all attacks, and each species."""
    live, attacks = by_class(trials)
    species = {name: _Group(each) for name, each in grouped(attacks, "species").items()}
    return _Group(live) if live else None, _Group(attacks) if attacks else None, species


def _counts(
    bona_fide: _Group | None, pooled: _Group | None, species: dict[str, _Group], threshold: float
) -> Counts:
    return Counts(
        bpcer=bona_fide.stopped(threshold) if bona_fide else None,
        apcer_pooled=pooled.passed(threshold) if pooled else None,
        apcer_by_species={name: each.passed(threshold) for name, each in species.items()},
        bpnrr=bona_fide.stopped(SILENT) if bona_fide else None,
        apnrr=pooled.stopped(SILENT) if pooled else None,
        apnrr_by_species={name: each.stopped(SILENT) for name, each in species.items()},
    )


def _fraction(rate: Rate | None) -> float | None:
    return rate.rate if rate else None
