"""Quick quantiles and weighted fits. On such small arrays, numpy's versions spend most time on checks."""

import cv2
import numpy as np

from appliance.core.arrays import Array


def quantile(values: Array, share: float) -> float:
    """The quantile, without interpolation, or 0 if there are no values."""
    ordered = values.flatten()
    ordered.sort()
    return float(ordered.item(int(share * ordered.size))) if ordered.size else 0.0


def middle(values: Array) -> float:
    """The upper median."""
    return quantile(values, 0.5)


def weighted_fit(design: Array, weights: Array, values: Array, ridge: Array) -> Array:
    """The coefficients of `design`'s rows that come nearest to the values. `ridge` pulls them towards 0."""
    weighted = design * weights
    return cv2.solve(weighted.dot(design.T) + ridge, weighted.dot(values)[:, None])[1].ravel()


def separately(design: Array, count: int) -> Array:
    """The design matrix for `count` independent fits, so that one call solves them all."""
    return np.kron(np.eye(count), design).astype(np.float32)
