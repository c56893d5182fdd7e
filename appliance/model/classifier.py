"""From feature vectors to a score, with numpy alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from appliance.core.arrays import Array
from appliance.model.manifest import (
    ClassifierSpec,
    MemberSpec,
    NoveltySpec,
    SoftmaxSpec,
    StrictestSpec,
    SvmSpec,
    VoteSpec,
)

Features = Mapping[str, Array]  # by name: a row for each frame

STEEPNESS = 3.0  # an SVM's margins of -1 and 1 become scores of about 0.05 and 0.95


@dataclass(frozen=True)
class Member:
    """A fitted part of a classifier. Its own arrays are those that begin with its name."""

    spec: MemberSpec
    arrays: dict[str, Array]

    @classmethod
    def of(cls, spec: MemberSpec, **arrays: Array) -> "Member":
        return cls(spec, {f"{spec.name}.{part}": array.astype(np.float32) for part, array in arrays.items()})

    def margins(self, features: Features) -> Array:
        spec, parts = self.spec, self._parts
        points = np.concatenate([features[name] for name in spec.inputs], axis=1)
        if isinstance(spec, SoftmaxSpec):
            return (
                points @ parts["weights"] + spec.intercept
            ) / STEEPNESS  # so the score is the softmax's own
        if "projection" in parts:  # the z-score is folded into it
            points = (points - parts["mean"]) @ parts["projection"]
        if isinstance(spec, NoveltySpec):
            return np.log(_squared_lengths(points) + 1e-12) + spec.intercept

        kernel = points @ parts["support"].T
        if spec.kernel == "rbf":
            kernel = np.exp(
                -spec.gamma * (_squared_lengths(points)[:, None] - 2 * kernel + self._support_lengths)
            )
        elif spec.kernel == "poly":
            kernel = (spec.gamma * kernel + 1) ** 3
        return kernel @ parts["weights"] + spec.intercept

    @cached_property
    def _parts(self) -> dict[str, Array]:
        prefix = f"{self.spec.name}."
        return {
            name.removeprefix(prefix): each for name, each in self.arrays.items() if name.startswith(prefix)
        }

    @cached_property
    def _support_lengths(self) -> Array:
        return _squared_lengths(self._parts["support"])


@dataclass(frozen=True)
class Classifier:
    spec: ClassifierSpec
    arrays: Mapping[str, Array]

    @cached_property
    def members(self) -> list[Member]:
        return [Member(spec, dict(self.arrays)) for spec in self.spec.members]

    def margins(self, features: Features) -> Array:
        """Higher means more like an attack. A vote gives its members' mean, for the known-answer test."""
        margins, combiner = [member.margins(features) for member in self.members], self.spec.combiner
        if isinstance(combiner, SvmSpec):
            by_name = {
                spec.name: each[:, None] for spec, each in zip(self.spec.members, margins, strict=True)
            }
            return Member(combiner, dict(self.arrays)).margins(by_name)
        return (
            reduce(np.maximum, margins) if isinstance(combiner, StrictestSpec) else np.mean(margins, axis=0)
        )

    def scores(self, features: Features) -> Array:
        """In [0, 1], with the threshold at 0.5."""
        if isinstance(self.spec.combiner, VoteSpec):
            margins = np.array([member.margins(features) for member in self.members]) - self.spec.threshold
            return np.heaviside(margins, 1).mean(axis=0)
        return 0.5 + 0.5 * np.tanh(STEEPNESS / 2 * (self.margins(features) - self.spec.threshold))


def _squared_lengths(rows: Array) -> Array:
    return np.add.reduce(rows * rows, axis=1)
