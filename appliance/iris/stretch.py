"""How far an iris's texture stretched between two frames, beyond what a picture of it could do.

Gauss-Newton fits the later frame to the earlier one. The warp is a sum of complex terms in z, a place in iris
radii from the pupil's centre. One term is the stretch, and the rest are what a fake can do too.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from appliance.core.arrays import Array
from appliance.iris import pupil_edge, strips
from appliance.iris.patch import block
from appliance.iris.registration import IrisView, Match
from appliance.iris.robust import middle
from appliance.iris.strips import COLUMNS, RAYS, quantile

# The deviation expected of each term's real and imaginary part: a shift, two linear terms, three quadratic,
# three cubic, the rim and the stretch. The last is no warp: its two parts are the gain and the blur.
_PRIOR = np.tile([1, 0.2, 0.2, *[0.02] * 6, 0.005, 0.2, 10], (2, 1))
_SHEET, _CURL = slice(0, 9), slice(6, 9)
_RIM, _STRETCH, _WARPS = 9, 10, 11
_PRIOR[1, [_RIM, _STRETCH]] = 1e-4  # the imaginary parts would be a twist
_STEPS = 3
_LEAST_PIXELS = 300
_LEAST_CONTRAST = 0.15  # grey levels: fainter detail is what rounding and codecs leave on a blank disc

_RIM_WIDTH = 0.1  # in iris radii
_RIM_DRAG = 1.5  # times the edge's move: how far a video codec may drag the texture next to it
_CURL_LEAK = 0.13  # the share of a curl that can pass for stretch
_ERROR_CELL = (8, 5)  # columns and rows
_ERROR_SCALE = 1.2  # errors reach beyond a cell
_BLUR_UNIT = 4e-3  # makes the Laplacian about as large as the detail itself
_BLUR_ERROR = 0.06  # times the change of focus, which moves the pupil's edge
_LEAST_ERROR = 0.0015  # in iris radii


@dataclass(frozen=True)
class Stretch:
    """Both moves are outwards at the pupil's edge, in iris radii. In a living eye they are equal."""

    edge: float  # of the edge itself
    texture: float  # as the texture alone tells it
    error: float  # the standard error of their difference
    curl: float  # how much of the texture's move a bent sheet would explain


def measure_stretch(earlier: IrisView, later: IrisView, match: Match) -> Stretch | None:
    """None where too little of the iris's texture is in view in both."""
    grid = _Grid(earlier)
    fit = _Fit(grid, later, match)
    for step in range(_STEPS):
        if step < _STEPS - 1 and not fit.mask():
            return None
        fit.linearise()
        if step < _STEPS - 1:
            fit.advance()
            fit.resample()

    edge = fit.edge_move()
    fit.precision[_RIM] = 1 / (_RIM_DRAG * abs(edge) + 1e-4) ** 2
    last_step = fit.advance()
    errors = [
        _ERROR_SCALE * fit.stretch_error(),
        last_step[_STRETCH],
        _BLUR_ERROR * last_step[-1],
        _LEAST_ERROR,
    ]
    one, other, crossed = np.abs(fit.warp[_CURL]).tolist()
    return Stretch(
        edge=edge,
        texture=float(fit.warp[_STRETCH].real),
        error=float(np.linalg.norm(errors)),
        # Bends at right angles cancel in the first two terms, but add up in the third.
        curl=_CURL_LEAK * max(one + other, 3 * crossed),
    )


class _Grid:
    """The earlier frame's strip, from just outside the pupil's true edge, and the warp's terms on it."""

    def __init__(self, view: IrisView) -> None:
        self.view, unit = view, view.boundaries.iris.r
        outline = pupil_edge.outline(view.surface, view.boundaries)
        self.centre = complex(outline.mean())
        edge = (outline - self.centre) / unit
        self.dilation = float(np.abs(edge).mean())
        self.z = strips.between(
            np.array([edge + strips.PAST_PUPIL * RAYS, (view.places[-1] - self.centre) / unit])
        )
        self.depth = np.abs(self.z - self.z[0])
        to_limbus = np.maximum(self.depth[-1] - self.depth, 0) + (1 - strips.INSIDE_LIMBUS)
        fade, outwards = to_limbus / (to_limbus[0] + strips.PAST_PUPIL), edge / self.dilation
        terms = [*_sheet_terms(self.z), outwards * np.exp(-self.depth / _RIM_WIDTH), outwards * fade]
        self.terms = np.array(terms, np.complex64).reshape(_WARPS, -1)
        self.edge_terms = np.array(_sheet_terms(edge[:: pupil_edge.EVERY]))
        self.edge_offsets = pupil_edge.offsets(view.surface, outline[:: pupil_edge.EVERY], unit)
        self.strip = view.surface.at(self.centre + unit * self.z)
        self.mask = strips.in_view(self.strip)
        # From differences over two steps to slopes in iris radii.
        self.along, self.down = COLUMNS / (4 * np.pi) / np.abs(self.z), 0.5 / np.maximum(self.depth[1], 0.004)


def _sheet_terms(z: Array) -> list[Array]:
    mirrored = z.conj()
    flat = [np.ones_like(z), z, mirrored, z * z, z * mirrored, mirrored * mirrored]  # pose and perspective
    # A sheet bends about straight lines, so a curl shows in these terms as well as in the stretch.
    return [*flat, z * flat[5], z * flat[3], mirrored * flat[5]]


class _Fit:
    """It starts from no stretch, so a fit that does not converge errs towards a picture."""

    def __init__(self, grid: _Grid, later: IrisView, match: Match) -> None:
        self._grid, self._later = grid, later
        z = ((grid.view.places[::3, ::4] - grid.centre) / grid.view.boundaries.iris.r).ravel()
        design = np.column_stack([np.ones_like(z), z, z.conj()])
        weighted = design.conj().T * (match.shared[::3, ::4].ravel() + 0.05)
        pose = np.linalg.solve(weighted @ design, weighted @ later.places[::3, match.columns[::4]].ravel())
        self._centre, self._unit = complex(pose[0]), complex(pose[1])
        self.warp = np.zeros(_WARPS, np.complex64)
        self.warp[1:3] = 1, pose[2] / pose[1]
        self._start = self.warp.copy()
        self.precision = 1 / _PRIOR.ravel() ** 2
        self._step = np.zeros(_PRIOR.size, np.float32)
        self._moves = np.empty_like(grid.terms)
        self._jacobian = np.empty((_PRIOR.size, grid.z.size), np.float32)
        self.resample()

    def mask(self) -> bool:
        """Leaves out what either frame hides, a wider pupil too. False if too little is left."""
        grid = self._grid
        widening = self._later.boundaries.pupil.r / abs(self._unit) - grid.dilation - self.warp[_STRETCH].real
        self._mask = grid.mask * strips.in_view(self._strip) * (grid.depth > widening - 0.015)
        self._inner = cv2.erode(self._mask, block(3, 3), borderValue=(0,))
        self._used = self._inner > 0
        self._wanted = strips.detail(grid.strip, self._mask)
        self._power = cv2.blur(self._wanted * self._wanted, (9, 5))
        self._contrast = quantile(np.abs(self._wanted[self._used]))
        greys = self._contrast * math.exp(quantile(grid.strip))
        return int(np.count_nonzero(self._used)) >= _LEAST_PIXELS and greys >= _LEAST_CONTRAST

    def linearise(self) -> None:
        grid, detail = self._grid, strips.detail(self._strip, self._mask)
        detail *= self._contrast / (quantile(np.abs(detail[self._used])) + 1e-9)
        residual, mean = self._wanted - detail, (self._wanted + detail) / 2
        along, down = strips.slopes(mean)
        slope = (down * grid.down - 1j * (along * grid.along)) * RAYS.conj()
        along, down = strips.slopes(mean, 2)
        blur = _BLUR_UNIT * (along * grid.along**2 + down * grid.down**2)

        # What does not fit is a reflection or a shadow, and counts for less.
        misfit = residual - self._step[_WARPS] * mean - self._step[-1] * blur
        variance = strips.local_mean(misfit * misfit, self._mask, (9, 5))
        variance = np.maximum(variance, quantile(variance[self._used])) + 0.03 * self._power + 1e-9
        weights = self._inner / np.sqrt(10 * variance)  # smoothing makes about ten pixels one sample

        # Into the same arrays each time: allocating them costs as much as filling them.
        moves = np.multiply(grid.terms, (slope * weights).ravel(), self._moves)
        real, imaginary = self._jacobian.reshape(*_PRIOR.shape, -1)
        real[:-1], real[-1] = moves.real, (mean * weights).ravel()
        imaginary[-1] = (blur * weights).ravel()
        np.negative(moves.imag, imaginary[:-1])
        self._residual = (residual * weights).ravel()
        self._hessian = (self._jacobian @ self._jacobian.T).astype(float)
        self._gradient = self._jacobian @ self._residual

    def advance(self) -> Array:
        moved = np.append(self.warp - self._start, 0)
        self._covariance = np.linalg.inv(self._hessian + np.diag(self.precision))
        pull = self.precision * np.concatenate([moved.real, moved.imag])
        self._step = (self._covariance @ (self._gradient - pull)).astype(np.float32)
        self.warp += self._step[:_WARPS] + 1j * self._step[_WARPS + 1 : -1]
        return self._step

    def edge_move(self) -> float:
        """Against the best fit without stretch, so that its error is not the stretch's."""
        grid, sheet = self._grid, np.r_[_SHEET, _WARPS + 1 : _WARPS + 1 + _SHEET.stop]
        gradient = self._gradient + self._hessian[:, _RIM:_WARPS] @ self.warp[_RIM:].real
        step = np.linalg.solve((self._hessian + np.diag(self.precision))[sheet][:, sheet], gradient[sheet])
        rigid = self.warp[_SHEET] + step[_SHEET] + 1j * step[_SHEET.stop :]
        expected = self._centre + self._unit * (rigid @ grid.edge_terms)
        moves = pupil_edge.offsets(self._later.surface, expected, self._unit) - grid.edge_offsets
        # Opposite rays, so that a shift cancels, and none of those that the upper lid may cross.
        widths = moves.reshape(2, -1).mean(axis=0)[pupil_edge.SIDEWAYS]
        # The fit without stretch takes about a quarter of the move for a change of distance. Where the
        # texture lies mostly near the pupil it takes up to two fifths, and the move reads a fifth too small.
        # Correcting that in full lets over 1% of curled pictures in.
        return middle(widths) / 0.74

    def stretch_error(self) -> float:
        """From how much the parts of the iris disagree: the sandwich estimate."""
        influence = self._covariance[_STRETCH].astype(np.float32) @ self._jacobian
        votes = (influence * (self._residual - self._step @ self._jacobian)).reshape(self._mask.shape)
        cells = cv2.blur(votes, _ERROR_CELL, borderType=cv2.BORDER_CONSTANT)
        return float(np.sqrt(np.prod(_ERROR_CELL)) * np.linalg.norm(cells))

    def resample(self) -> None:
        places = self._centre + self._unit * (self.warp @ self._grid.terms)
        self._strip = self._later.surface.at(places.reshape(self._grid.z.shape))
