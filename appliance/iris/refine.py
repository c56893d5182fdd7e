"""Moves a rough pupil and limbus onto the edges that are in view, to a fraction of a pixel.

Every array holds both outlines, the pupil's first, because two small numpy calls cost twice as much as one.
"""

import numpy as np

from appliance.core.arrays import Array, Image
from appliance.iris.cover import Cover
from appliance.iris.patch import holds, sample
from appliance.iris.robust import middle, separately, weighted_fit
from appliance.iris.sheet import Sheet, scaled
from appliance.wire.geometry import Ellipse, Terms, outward_moves

_REACH = (0.09, 0.14)  # to either side of the rough outline, in iris radii
# The rough outline counts as this many clear rays. A limbus is soft, and the network sees it better.
_TRUST = np.diag(np.repeat([0.5, 6], 5)).astype(np.float32)
_RAYS, _BUNDLE = 40, 3  # each ray is the mean of a bundle, against noise and texture
_STEPS = 25
_GAP = 2  # the grey difference is taken this many steps to either side
_CLEAR = -1.0  # the logit below which a point is taken to be in view

_ANGLES = 2 * np.pi / _RAYS * (np.arange(_RAYS) + (np.arange(_BUNDLE)[:, None] - _BUNDLE // 2) / _BUNDLE)
_DEPTHS = np.linspace(0, 1, _STEPS)
_GREYS = Sheet(_DEPTHS, _ANGLES.ravel())
_LOOKOUTS = Sheet(_DEPTHS[4:-4:8], _ANGLES[_BUNDLE // 2])
_DESIGN = separately(outward_moves(_ANGLES[_BUNDLE // 2]).T, 2)

_PLACES = (2 * _DEPTHS[_GAP:-_GAP] - 1).astype(np.float32)
# From a bundle's greys to the rise at each place, which counts for less the further out it is.
_RISE = np.repeat(np.eye(_STEPS)[2 * _GAP :] - np.eye(_STEPS)[: -2 * _GAP], _BUNDLE, 1).astype(np.float32)
_RISE *= (1 - _PLACES[:, None] ** 2) / _BUNDLE
_MOMENTS = np.array([np.ones_like(_PLACES), _PLACES])


def refine(image: Image, cover: Cover, pupil: Ellipse, iris: Ellipse) -> tuple[Ellipse, Ellipse]:
    near, far = _REACH[0] * iris.r, _REACH[1] * iris.r
    rims = (*_band(pupil, near), *_band(iris, far))
    moves, peaks = _edges(image, rims)

    x, y = _LOOKOUTS.between(*rims)
    hidden = cover.hidden_at(x, y)
    if not all(holds(image, each.x, each.y, each.a + 2 * far) for each in (pupil, iris)):
        hidden[(np.minimum(x, y) < 0) | (x > image.shape[1] - 1) | (y > image.shape[0] - 1)] = np.inf
    clear = np.maximum.reduce(hidden.reshape(2, -1, _RAYS), axis=1) <= _CLEAR
    for which in (0, 1):
        peaks[which] /= middle(peaks[which][clear[which]]) + 1
    strength = (np.minimum(peaks, clear) ** 2).ravel()

    misfit = moves - weighted_fit(_DESIGN, strength, moves, _TRUST) @ _DESIGN
    # Lashes and small glints mislead a few rays.
    change = weighted_fit(_DESIGN, strength / (1 + (misfit / 0.12) ** 2), moves, _TRUST).tolist()
    return _moved(pupil, near, change[:5]), _moved(iris, far, change[5:])


def _band(outline: Ellipse, reach: float) -> tuple[Terms, Terms]:
    terms, share = outline.terms, reach / outline.r
    return scaled(terms, 1 - share), scaled(terms, 1 + share)


def _edges(image: Image, rims: tuple[Terms, ...]) -> tuple[Array, Array]:
    """Where the grey rises along each ray, from -1 to 1 across its band, and by how much."""
    rise = _RISE @ sample(image, *_GREYS.between(*rims)).astype(np.float32).reshape(2, -1, _RAYS)
    peaks = np.maximum.reduce(rise, axis=1, initial=0)
    moments = _MOMENTS @ np.maximum(rise - 0.5 * peaks[:, None], 1e-6)
    return (moments[:, 1] / moments[:, 0]).ravel(), peaks


def _moved(outline: Ellipse, reach: float, change: list[float]) -> Ellipse:
    return Ellipse.from_terms([term + reach * each for term, each in zip(outline.terms, change, strict=True)])
