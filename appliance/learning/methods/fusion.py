"""The paper's three ways from the regions' features to one score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import get_args

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from appliance.core.arrays import Array
from appliance.learning.methods.method import Choice
from appliance.learning.methods.recipe import Fusion, VggRecipe
from appliance.learning.networks.graph import feature_name
from appliance.learning.svm import SvmSettings, fit_svm, rank, search
from appliance.model.classifier import STEEPNESS, Features, Member
from appliance.model.manifest import CombinerSpec, Kernel, MeanSpec, SoftmaxSpec, SvmSpec

Labelled = tuple[Features, Array]  # with whether each row is an attack
Searches = dict[tuple[str, ...], tuple[SvmSettings, Array]]  # the best settings and their margins, by inputs

_COMPONENTS = (8, 16, 32, 64, 128, 256, 512)


@dataclass(frozen=True)
class Fused:
    members: list[Member]
    margins: Array  # of the searched rows, out of fold
    choices: list[Choice]
    combiner: CombinerSpec = field(default_factory=MeanSpec)
    arrays: dict[str, Array] = field(default_factory=dict)  # the combiner's


@dataclass(frozen=True)
class Fuser:
    recipe: VggRecipe
    fitted: Labelled
    searched: Labelled  # fewer rows, for the cross-validation
    folds: Array
    heads: Mapping[str, Array]  # each tuned branch's last layer, with its bias as the last column
    searches: Searches  # so far: score fusion needs those of each region alone

    def fit(self, regions: Sequence[str], fusion: Fusion) -> Fused:
        if fusion == "feature":
            return self._svm("fused", regions)
        parts = [self._softmax(each) if fusion == "softmax" else self._svm(each, [each]) for each in regions]
        members, choices = [each.members[0] for each in parts], [it for each in parts for it in each.choices]
        if fusion == "softmax" or len(parts) == 1:
            return Fused(members, np.mean([each.margins for each in parts], axis=0), choices)
        # Each region's margins on its own training images would be too good to learn from.
        columns = {region: each.margins[:, None] for region, each in zip(regions, parts, strict=True)}
        settings, margins, choice = self._choose("scores", columns, [len(columns)])
        stack = fit_svm("scores", columns, self.searched[1], settings)
        assert isinstance(stack.spec, SvmSpec)
        return Fused(members, margins, [*choices, choice], stack.spec, stack.arrays)

    def _svm(self, name: str, regions: Sequence[str]) -> Fused:
        fitted, searched = (
            {feature_name(region): features[feature_name(region)] for region in regions}
            for features, _ in (self.fitted, self.searched)
        )
        sizes = [self.recipe.components] if self.recipe.components else _COMPONENTS
        settings, margins, choice = self._choose(name, searched, sizes)
        return Fused([fit_svm(name, fitted, self.fitted[1], settings)], margins, [choice])

    def _choose(
        self, name: str, features: Features, sizes: Sequence[int]
    ) -> tuple[SvmSettings, Array, Choice]:
        """The kernel and the PCA size, by cross-validation. Also gives their out-of-fold margins."""
        kernels: Sequence[Kernel] = [self.recipe.kernel] if self.recipe.kernel else get_args(Kernel)
        rows = len(self.folds) - int(np.bincount(self.folds).max())
        limit = min(rows, sum(each.shape[1] for each in features.values()))
        grid = [
            SvmSettings(components=size, kernel=kernel)
            for size in sorted({min(size, limit) for size in sizes})
            for kernel in kernels
        ]
        if (inputs := tuple(features)) not in self.searches:
            self.searches[inputs] = search(features, self.searched[1], self.folds, grid)
        best, margins = self.searches[inputs]
        return best, margins, Choice(name, best.kernel, best.components, rank(margins, self.searched[1])[0])

    def _softmax(self, region: str) -> Fused:
        name, (searched, attack) = feature_name(region), self.searched
        if self.heads:
            logit = np.diff(self.heads[region], axis=0)[0]
            weights, bias = logit[:-1], logit[-1]
            logits = searched[name] @ weights + bias
        else:  # a last layer trained alone is a logistic regression
            scaler, head = StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000)
            layer = make_pipeline(scaler, head).fit(self.fitted[0][name], self.fitted[1])
            weights = head.coef_[0] / scaler.scale_
            bias = head.intercept_[0] - weights @ scaler.mean_
            folds = PredefinedSplit(self.folds)
            logits = cross_val_predict(layer, searched[name], attack, cv=folds, method="decision_function")
        spec = SoftmaxSpec(name=region, inputs=(name,), intercept=float(bias))
        return Fused([Member.of(spec, weights=weights)], logits / STEEPNESS, [])
