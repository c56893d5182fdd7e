"""Quantiles and weighted fits. On arrays this small, numpy's own spend most of their time on checks."""

import cv2
import numpy as np

from appliance.core.arrays import Array


def quantile(values: Array, share: float) -> float:
    """One of the values, or 0 if there are none."""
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
    """The design of so many fits that share nothing, to be made in one call."""
    return np.kron(np.eye(count), design).astype(np.float32)
