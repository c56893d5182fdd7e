"""One evaluation: its trials, their metrics and their caveats."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from msgspec.structs import asdict

from appliance.datasets.lists import is_for_fitting
from appliance.evaluation.caveats import Caveat
from appliance.evaluation.metrics import Metrics, Rate, grouped, measure
from appliance.evaluation.presentations import Door
from appliance.evaluation.trials import THRESHOLD, Trial


@dataclass(frozen=True)
class Results:
    system: str
    trials: Sequence[Trial]
    threshold: float = THRESHOLD
    caveats: list[Caveat] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)  # one cause for each file, which names it
    warnings: list[str] = field(default_factory=list)  # each names a video whose rate the life cue cannot use
    aside: Sequence[Trial] = ()  # reported under their splits, and in no other figure
    door: Door | None = None  # for a commissioned model, of the videos and recordings
    origin: str = ""  # the model or the score file, described for a reader

    def with_fitting_aside(self) -> "Results":
        """Training and validation rows are no test, where there are others."""
        if not (tested := [trial for trial in self.trials if not is_for_fitting(trial.split)]):
            return self
        return replace(
            self, trials=tested, aside=[each for each in self.trials if is_for_fitting(each.split)]
        )

    @cached_property
    def metrics(self) -> Metrics:
        return measure(self.trials, self.threshold)

    def by(self, key: str) -> dict[str, Metrics]:
        """By `sensor` or by `split`. Empty where no trial names one."""
        trials = [*self.trials, *(self.aside if key == "split" else ())]
        if not any(getattr(trial, key) for trial in trials):
            return {}
        groups = grouped(trials, key)
        if len(groups) == 1 and not self.aside:
            return dict.fromkeys(groups, self.metrics)
        return {name: measure(each, self.threshold) for name, each in groups.items()}

    @property
    def rates(self) -> dict[str, Rate]:
        """By the names that people read."""
        counts, worst = self.metrics.counts, self.metrics.worst_species
        rates = {
            "BPCER": counts.bpcer,
            f"APCER, worst species ({worst})": counts.apcer,
            "APCER, pooled": counts.apcer_pooled,
            **{f"APCER: {name}": rate for name, rate in counts.apcer_by_species.items()},
            "BPNRR": counts.bpnrr,
            "APNRR": counts.apnrr,
            **{f"APNRR: {name}": rate for name, rate in counts.apnrr_by_species.items()},
        }
        return {name: rate for name, rate in rates.items() if rate}

    def as_json(self) -> dict[str, object]:
        return {
            "system": self.system,
            "images": len(self.trials),
            "threshold": self.threshold,
            **asdict(self.metrics),
            "by_sensor": self.by("sensor"),
            "by_split": self.by("split"),
            "presentations": self.door,
            "subject_overlap": Caveat.SUBJECT_OVERLAP in self.caveats,
            "stamps": self.caveats,
            "unreadable": self.unreadable,
            "warnings": self.warnings,
        }


GROUP_COLUMNS = ("BPCER", "APCER, worst", "APCER, pooled", "ACER")


def group_row(metrics: Metrics) -> list[str]:
    counts = metrics.counts
    rates = (counts.bpcer, counts.apcer, counts.apcer_pooled)
    return [
        *(str(rate or "none") for rate in rates),
        "none" if metrics.acer is None else f"{metrics.acer:.2%}",
    ]
