"""From feature vectors to a score, with numpy alone."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from appliance.model.manifest import ClassifierSpec, MemberSpec, NoveltySpec
from appliance.wire.frame import Array

Features = Mapping[str, Array]  # by name: a row for each frame

_STEEPNESS = 3.0  # an SVM's margins of -1 and 1 become scores of about 0.05 and 0.95


@dataclass(frozen=True)
class Classifier:
    spec: ClassifierSpec
    arrays: Mapping[str, Array]

    def margins(self, features: Features) -> Array:
        """Higher means more like an attack."""
        return np.max([member_margins(member, self.arrays, features) for member in self.spec.members], axis=0)

    def scores(self, features: Features) -> Array:
        """The margins squashed into [0, 1], with the threshold at 0.5."""
        return 0.5 + 0.5 * np.tanh(_STEEPNESS / 2 * (self.margins(features) - self.spec.threshold))


def member_margins(member: MemberSpec, arrays: Mapping[str, Array], features: Features) -> Array:
    def part(name: str) -> Array:
        return arrays[f"{member.name}.{name}"]

    # The z-score is folded into the projection.
    points = (np.hstack([features[name] for name in member.inputs]) - part("mean")) @ part("projection")
    lengths = np.einsum("ij,ij->i", points, points)
    if isinstance(member, NoveltySpec):
        return np.log(lengths + 1e-12) + member.intercept
    support = part("support")
    distances = lengths[:, None] - 2 * points @ support.T + np.einsum("ij,ij->i", support, support)
    return np.exp(-member.gamma * distances) @ part("weights") + member.intercept
