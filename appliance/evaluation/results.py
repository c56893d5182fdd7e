"""One evaluation: its trials, their metrics, and whatever a reader must know to trust them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import asdict

from appliance.evaluation.metrics import THRESHOLD, Metrics, Rate, grouped, measure
from appliance.evaluation.trials import Trial

SUBJECT_OVERLAP = "Not subject-disjoint: people in this test were also in the training set."
UNNAMED_SUBJECTS = "Some files name no subject, so the same people may be in training and in this test."
NO_GATE = "The quality gate was off: an image was scored wherever it could be, unlike at a door."


@dataclass(frozen=True)
class Results:
    system: str
    trials: Sequence[Trial]
    threshold: float = THRESHOLD
    stamps: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)  # the causes, which name the files

    @cached_property
    def metrics(self) -> Metrics:
        return measure(self.trials, self.threshold)

    def by(self, key: str) -> dict[str, Metrics]:
        """By `sensor` or by `split`. Empty where no trial names one."""
        if not any(getattr(trial, key) for trial in self.trials):
            return {}
        return {name: measure(each, self.threshold) for name, each in grouped(self.trials, key).items()}

    @property
    def rates(self) -> dict[str, Rate]:
        """By the names that people read."""
        counts, worst = self.metrics.counts, self.metrics.worst_species
        rates = {
            "BPCER": counts.bpcer,
            f"APCER, worst species ({worst})": counts.apcer_by_species.get(worst or ""),
            "APCER, pooled": counts.apcer_pooled,
            **{f"APCER: {name}": rate for name, rate in counts.apcer_by_species.items()},
            "BPNRR": counts.bpnrr,
            "APNRR": counts.apnrr,
        }
        return {name: rate for name, rate in rates.items() if rate}

    @property
    def summaries(self) -> dict[str, str]:
        shares = {
            name.upper(): getattr(self.metrics, name)
            for name in ("acer", "eer", "bpcer10", "bpcer20", "bpcer100")
        }
        if self.metrics.auroc is None:
            return {}
        return {name: f"{share:.2%}" for name, share in shares.items()} | {
            "AUROC": f"{self.metrics.auroc:.4f}"
        }

    def as_json(self) -> dict[str, object]:
        return {
            "system": self.system,
            "images": len(self.trials),
            "threshold": self.threshold,
            **asdict(self.metrics),
            "by_sensor": self.by("sensor"),
            "by_split": self.by("split"),
            "subject_overlap": SUBJECT_OVERLAP in self.stamps,
            "stamps": self.stamps,
            "unreadable": self.unreadable,
        }


GROUP_COLUMNS = ("BPCER", "APCER, worst", "APCER, pooled", "ACER")


def group_row(metrics: Metrics) -> list[str]:
    counts = metrics.counts
    rates = (counts.bpcer, counts.apcer_by_species.get(metrics.worst_species or ""), counts.apcer_pooled)
    return [
        *(str(rate or "none") for rate in rates),
        "none" if metrics.acer is None else f"{metrics.acer:.2%}",
    ]
