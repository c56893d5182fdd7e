"""Finds the warp that lays one frame's iris texture on another's, by Gauss-Newton.

Places are complex numbers z, in iris radii from the iris's centre. The warp is a sum of terms in z: twelve
for the pose, and a stretch for each ring and each sector.
"""

import math

import cv2
import numpy as np

from appliance.core.arrays import Array
from appliance.iris import strips
from appliance.iris.limbus import Limbus
from appliance.iris.patch import block
from appliance.iris.registration import IrisView, Match, register
from appliance.iris.strips import COLUMNS, RAYS, ROWS, quantile

# The fit's unknowns, and the deviation that is expected of each.
_POSE, _STRETCH = slice(0, 12), slice(12, 24)
_ZOOM, _SQUEEZE, _BEND, _GAIN, _BLUR = 2, slice(4, 6), slice(6, 12), 24, 25
_RINGS, _SECTORS = 4, 8  # the rings are inner, middle, narrow and outer
_POSE_PRIOR = [1, 1, 0.03, 0.2, 0.2, 0.2, *[0.003] * 6]  # shift, zoom, turn, squeeze and six for a bend
_RING_PRIOR = [0.2] * _RINGS
_LOOK_PRIOR = [10, 10]  # gain and blur
_UNEVEN = 0.5  # a sector's deviation from the rings, as a share of the pupil's move

_STEPS = 3
_MASKING_STEPS = 2  # later steps move the strip too little to change what is in view
_LEAST_PIXELS = 300
_LEAST_CONTRAST = 0.15  # grey levels: fainter detail is what rounding and codecs leave on a blank disc
_PIXELS_A_SAMPLE = 10  # after smoothing, about this many pixels of a strip share their noise
_LIMBUS_ERROR = 0.001  # in iris radii

# In iris radii. The outer ring must lie on the print that surrounds a hole, and still on iris that moves.
_OUTER_RING = (0.77, 0.88)  # it starts between these distances from the centre
_OUTER_PAST_PUPIL = 0.33  # and this far from the widest pupil, since a hole does not narrow with the pupil
_NARROW_RING = 0.1  # its width. It lies just inside the outer ring, where a live iris still moves far.
_OUTERMOST = 0.94

_SECTOR_OF_COLUMN = np.floor(np.arange(COLUMNS) * _SECTORS / COLUMNS + 0.5).astype(int) % _SECTORS
_IN_SECTOR = np.eye(_SECTORS, dtype=np.float32)[:, np.tile(_SECTOR_OF_COLUMN, ROWS)]


def fit_warp(wide: IrisView, narrow: IrisView, widest: float) -> "Fit | None":
    """None unless both views show enough texture of one iris."""
    match = register(wide, narrow)
    if not match.same_iris:
        return None
    fit = Fit(_Grid(wide, widest), narrow, match)
    for step in range(_STEPS):
        fit.resample()
        if step < _MASKING_STEPS and not fit.mask():
            return None
        fit.advance()
    return fit


def _pose_terms(z: Array) -> Array:
    """The terms for any view of a flat picture, or of an iris through its cornea, each times 1 and i."""
    mirrored = z.conj()
    terms = np.array([np.ones_like(z), z, mirrored, z * z, z * mirrored, mirrored * mirrored])
    return np.stack([terms, 1j * terms], axis=1).reshape(-1, z.size)


class _Grid:
    """One frame's strip, from just outside the pupil's true edge, and the warp's terms on it."""

    def __init__(self, view: IrisView, widest: float) -> None:
        self.view, iris = view, view.boundaries.ellipses[1]
        self.centre, self.unit = complex(iris.x, iris.y), iris.r
        edge, limbus = ((each - self.centre) / iris.r for each in (view.pupil, strips.round_(iris.terms)[0]))
        width = np.abs(limbus - edge)
        self.outwards = (limbus - edge) / width
        self.z = strips.between(np.array([edge + strips.PAST_PUPIL * self.outwards, _OUTERMOST * limbus]))

        row, radii = np.arange(ROWS), np.abs(self.z[:, ::8]).mean(axis=1)
        outer_from = np.clip(widest + _OUTER_PAST_PUPIL, *_OUTER_RING)
        starts = ((ROWS / 3, 0), (ROWS / 2, outer_from - _NARROW_RING), (2 * ROWS // 3, outer_from))
        ring = np.sum([(row >= first_row) & (radii >= radius) for first_row, radius in starts], axis=0)
        # A row for each ring and then each sector, with 1 for its pixels.
        self.parts = np.vstack([np.eye(_RINGS, dtype=np.float32)[ring].T.repeat(COLUMNS, 1), _IN_SECTOR])
        self.pose_terms = _pose_terms(self.z.ravel())
        self.rubber_sheet = ((self.z - limbus) / width).ravel()  # 1 inwards at the pupil, 0 at the limbus

        places = self.centre + self.unit * self.z
        self.strip = view.surface.at(places)
        self.mask = view.mask(places, self.strip)
        self.limbus, self.limbus_terms = Limbus(view), _pose_terms(limbus)
        self.limbus_z = limbus
        # From differences over two steps of the strip to slopes in iris radii.
        self.along = COLUMNS / (4 * np.pi) / np.abs(self.z - edge.mean())
        self.down = 0.5 / np.maximum(np.abs(self.z[1] - self.z[0]), 0.002)


class Fit:
    """The fit of the warp. It starts from no stretch, so a fit that does not converge suggests a print."""

    def __init__(self, grid: _Grid, other: IrisView, match: Match) -> None:
        self._grid, self._other = grid, other
        # The first guess at the pose is the affine map that registration implies.
        z = ((grid.view.strip.places[::3, ::4] - grid.centre) / grid.unit).ravel()
        design = np.column_stack([np.ones_like(z), z, z.conj()])
        weighted = design.conj().T * (match.shared[::3, ::4].ravel() + 0.05)
        matched = other.strip.places[::3, match.columns[::4]].ravel()
        self._centre, turn, squeeze = np.linalg.solve(weighted @ design, weighted @ matched).tolist()
        self._unit = turn / abs(turn) * other.boundaries.ellipses[1].r

        uneven = _UNEVEN * abs(grid.view.boundaries.dilation - other.boundaries.dilation) + 1e-4
        self._precision = np.array([*_POSE_PRIOR, *_RING_PRIOR, *[uneven] * _SECTORS, *_LOOK_PRIOR]) ** -2.0
        self._start = np.zeros(self._precision.size, np.float32)
        self._start[_SQUEEZE] = (squeeze / turn).real, (squeeze / turn).imag
        self._found = self._start.copy()

    def resample(self) -> None:
        grid = self._grid
        moves = self._found[_POSE] @ grid.pose_terms + self._found[_STRETCH] @ grid.parts * grid.rubber_sheet
        self._places = self._centre + self._unit * (grid.z + moves.reshape(grid.z.shape))
        self._strip = self._other.surface.at(self._places)

    def mask(self) -> bool:
        """Leaves out what either frame hides. False if too little texture is left."""
        grid = self._grid
        self._mask = grid.mask * self._other.mask(self._places, self._strip)
        self._used = cv2.erode(self._mask, block(3, 3), borderValue=(0,)) > 0
        self._wanted = strips.detail(grid.strip, self._mask)
        self._power = cv2.blur(self._wanted * self._wanted, (9, 5))
        self._contrast = quantile(np.abs(self._wanted[self._used]))
        greys = self._contrast * math.exp(quantile(grid.strip))
        return int(np.count_nonzero(self._used)) >= _LEAST_PIXELS and greys >= _LEAST_CONTRAST

    def advance(self) -> None:
        jacobian, residual = self._texture_equations()
        hessian, gradient = (jacobian @ jacobian.T).astype(float), (jacobian @ residual).astype(float)
        self._information = jacobian[_STRETCH][:_RINGS].sum(axis=0) ** 2

        # Texture alone can hardly tell a zoom from a stretch. The limbus, which never stretches, can.
        grid = self._grid
        expected = self._centre + self._unit * (grid.limbus_z + self._found[_POSE] @ grid.limbus_terms)
        if growth := grid.limbus.growth(self._other, expected, self._unit):
            row = (grid.limbus_terms * RAYS.conj()).real @ growth.weights / _LIMBUS_ERROR
            hessian[_POSE, _POSE] += np.outer(row, row)
            gradient[_POSE] += row * growth.size / _LIMBUS_ERROR

        self._covariance = np.linalg.inv(hessian + np.diag(self._precision))
        self._found[_GAIN:] = 0  # the strip is never corrected for these, so each step finds them anew
        self._found += self._covariance @ (gradient - self._precision * (self._found - self._start))

    def _texture_equations(self) -> tuple[Array, Array]:
        """A weighted equation for each pixel: how each unknown would change it, and the change wanted."""
        grid, detail = self._grid, strips.detail(self._strip, self._mask)
        detail *= self._contrast / (quantile(np.abs(detail[self._used])) + 1e-9)
        residual, mean = self._wanted - detail, (self._wanted + detail) / 2
        along, down = strips.slopes(mean)
        slope = (down * grid.down - 1j * (along * grid.along)) * grid.outwards.conj()
        along, down = strips.slopes(mean, 2)
        blur = 4e-3 * (along * grid.along**2 + down * grid.down**2)  # about as large as the detail itself

        # What does not fit is a reflection or a shadow, and counts for less.
        misfit = residual - self._found[_GAIN] * mean - self._found[_BLUR] * blur
        variance = strips.local_mean(misfit * misfit, self._mask, (9, 5))
        variance = np.maximum(variance, quantile(variance[self._used])) + 0.01 * self._power + 1e-9
        weights = self._used / np.sqrt(_PIXELS_A_SAMPLE * variance)

        slope = (slope * weights).ravel()
        jacobian = np.vstack(
            [
                (grid.pose_terms * slope).real,
                grid.parts * (grid.rubber_sheet * slope).real,
                (mean * weights).ravel(),
                (blur * weights).ravel(),
            ]
        )
        return jacobian, (residual * weights).ravel()

    @property
    def iris_radius(self) -> float:
        """In the other frame's pixels."""
        return abs(self._unit) * (1 + float(self._found[_ZOOM]))

    @property
    def squeeze(self) -> complex:
        return complex(*self._found[_SQUEEZE])

    @property
    def bend(self) -> Array:
        return self._found[_BEND]

    def mean_stretches(self) -> list[tuple[Array, Array]]:
        """Mean stretches and errors: of the whole iris, three rings, and each sector and the narrow ring."""
        inner, middle, narrow, outer, *sectors = self._grid.parts
        groups = [np.ones_like(inner)], [inner, middle + narrow, outer], [*sectors, narrow]
        return [self._mean_stretch(np.array(each)) for each in groups]

    def _mean_stretch(self, parts: Array) -> tuple[Array, Array]:
        """A pixel counts by how well its texture shows a move."""
        weights = parts * self._information
        totals = weights.sum(axis=1) + 1e-9
        shares = weights @ self._grid.parts.T / totals[:, None]
        variances = (shares @ self._covariance[_STRETCH, _STRETCH] * shares).sum(axis=1)
        return shares @ self._found[_STRETCH], np.where(totals > 1, np.sqrt(variances), np.inf)
