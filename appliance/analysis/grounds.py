"""What a verdict rests on: the tests, the regions and the heat map."""

from dataclasses import dataclass, field
from typing import NamedTuple

from appliance.core.arrays import Array, Image
from appliance.wire.decision import Decision


class Check(NamedTuple):
    """A quality measure against its limit, or a classifier's margin against the threshold."""

    name: str
    value: float
    limit: float
    is_least: bool  # True if the limit is a minimum, and False if it is a maximum
    passed: bool


@dataclass(frozen=True)
class Grounds:
    """The grounds for one verdict. A field is empty or None if the analysis stopped before its stage."""

    decision: Decision
    stopped_by: str | None  # the reason for `undecided`, or the classifier's test that called it an attack
    checks: list[Check]
    shares: dict[str, float]  # by region or BSIF scale. Positive is towards an attack; their sizes sum to 1.
    image: Image = field(repr=False)
    covered: Array | None = field(repr=False)  # the iris's pixels under a lid or glare
    regions: dict[str, Array] = field(repr=False)  # the network's inputs: three planes each
    heat: Array | None = field(repr=False)  # for each pixel. Positive is towards an attack.
