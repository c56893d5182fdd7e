"""What trains and what tests, as a list's `split` column has it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from appliance.datasets.lists import Entry
from appliance.datasets.samples import Sample, distinct
from appliance.datasets.tables import group_key
from appliance.errors import IrispadError

UNNAMED = "unnamed"


class _InSplit(Protocol):
    @property
    def split(self) -> str: ...


_Row = TypeVar("_Row", bound=_InSplit)


@dataclass(frozen=True)
class Split:
    name: str
    training: list[Sample]
    tests: dict[str, list[Sample]]
    validation: list[Sample] = field(default_factory=list)


def trains(entry: Entry, splits: Collection[str]) -> bool:
    """Whether it is in one of the `splits`. Without any, whether it is in `train` or in no split."""
    if splits:
        return group_key(entry.split) in map(group_key, splits)
    return entry.for_training or not entry.split


def given_splits(samples: Sequence[Sample], training_splits: Collection[str], validates: bool) -> Split:
    """A validation split that the method does not use is reported like any other."""
    split = Split("", [], {})
    for sample in samples:
        if trains(sample.entry, training_splits):
            split.training.append(sample)
        elif validates and sample.entry.for_validation:
            split.validation.append(sample)
        else:
            split.tests.setdefault(sample.entry.split or UNNAMED, []).append(sample)
    return Split("", distinct(split.training), split.tests, distinct(split.validation))


def in_splits(rows: Sequence[_Row], splits: Collection[str]) -> list[_Row]:
    known = {group_key(row.split) for row in rows}
    if absent := [split for split in splits if group_key(split) not in known]:
        raise IrispadError(f"no row is in the split {absent[0]}", f"The splits are: {splits_of(rows)}")
    return [row for row in rows if group_key(row.split) in map(group_key, splits)]


def splits_of(rows: Sequence[_Row]) -> str:
    return ", ".join(sorted({row.split for row in rows if row.split})) or "none"
