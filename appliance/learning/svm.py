"""The one classifier fit: z-score, PCA and an SVM. scikit-learn fits them, and only their arrays are kept."""

import itertools
from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import PredefinedSplit
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from appliance.core.arrays import Array
from appliance.datasets.parallel import in_threads
from appliance.model.classifier import Features, Member
from appliance.model.manifest import Kernel, SvmSpec


class SvmSettings(Struct, frozen=True, kw_only=True):
    components: int | None  # of the PCA. None takes the features as they are, with no z-score.
    kernel: Kernel = "rbf"
    gamma: float = 1.0
    penalty: float = 10.0


def fit_svm(
    name: str, features: Features, attack: Array, settings: SvmSettings, weights: Array | None = None
) -> Member:
    points, arrays = fused(features), {}
    if settings.components:
        projection = _Projection(points, settings.components)
        arrays = {"mean": projection.mean, "projection": projection.matrix(settings.components)}
        points = projection.points(points, settings.components)
    svm = SVC(
        C=settings.penalty, kernel=settings.kernel, gamma=settings.gamma, coef0=1, class_weight="balanced"
    ).fit(points, attack, weights)
    spec = SvmSpec(
        name=name,
        inputs=tuple(features),
        kernel=settings.kernel,
        gamma=settings.gamma,
        intercept=float(svm.intercept_[0]),
    )
    return Member.of(spec, support=svm.support_vectors_, weights=svm.dual_coef_[0], **arrays)


def search(
    features: Features, attack: Array, folds: Array, grid: Sequence[SvmSettings]
) -> tuple[SvmSettings, Array]:
    """The best settings, and their out-of-fold margins.

    GridSearchCV would fit the PCA and compute the kernel again for every point of the grid.
    """
    rows, margins = fused(features), np.empty((len(grid), len(attack)))
    largest = max(settings.components or 0 for settings in grid)

    def try_on(fold: tuple[Array, Array]) -> None:
        kept, out = fold
        projection = _Projection(rows[kept], largest) if largest else None
        for (size, kind, gamma), alike in itertools.groupby(
            enumerate(grid), lambda each: (each[1].components, each[1].kernel, each[1].gamma)
        ):
            points = (projection.points(rows, size) if projection and size else rows).astype(float)
            kernel = pairwise_kernels(points, points[kept], kind, filter_params=True, gamma=gamma, coef0=1)
            for index, settings in alike:
                svm = SVC(C=settings.penalty, kernel="precomputed", class_weight="balanced")
                margins[index, out] = svm.fit(kernel[kept], attack[kept]).decision_function(kernel[out])

    list(in_threads(try_on, list(PredefinedSplit(folds).split())))
    best = min(range(len(grid)), key=lambda index: rank(margins[index], attack))
    return grid[best], margins[best]


def rank(margins: Array, attack: Array) -> tuple[float, float]:
    """Lower is better: the ACER and, since easy data gives ties, the hinge loss."""

    def balanced(values: Array) -> float:
        return float(values[attack].mean() + values[~attack].mean()) / 2

    return balanced((margins >= 0) != attack), balanced(np.maximum(1 - np.where(attack, 1, -1) * margins, 0))


def fused(features: Features) -> Array:
    return np.hstack(list(features.values()))


class _Projection:
    """z-score and PCA in one matrix. Points come out about one unit long, so one gamma suits every size."""

    def __init__(self, rows: Array, components: int) -> None:
        scaler = StandardScaler().fit(rows)
        pca = PCA(min(components, *rows.shape), svd_solver="randomized", random_state=0)
        pca.fit(scaler.transform(rows))
        self.mean = scaler.mean_.astype(rows.dtype)
        self._axes, self._variances = (pca.components_ / scaler.scale_).T, pca.explained_variance_

    def matrix(self, components: int) -> Array:
        length = np.sqrt(self._variances[:components].sum() + 1e-12)
        return (self._axes[:, :components] / length).astype(self.mean.dtype)

    def points(self, rows: Array, components: int) -> Array:
        return (rows - self.mean) @ self.matrix(components)
