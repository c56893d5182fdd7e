"""Puts a textured contact lens on the eye in a bona fide frame."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from appliance.core.arrays import Array
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.overlay import Overlay
from appliance.simulation.texture import around, log_uniform, noise, ramp
from appliance.wire.geometry import Boundaries, Ellipse

_STRIP = (64, 640)


@dataclass(frozen=True)
class _Band:
    """The printed ring of a lens."""

    overlay: Overlay
    position: Array  # 0 at its inner edge, 1 at its outer edge
    angle: Array

    def figure(self, rng: Generator, radial: float, round_: float) -> Array:
        return around(noise(rng, _STRIP, radial, round_), self.position, self.angle)

    def dots(self, rng: Generator, lattice: bool = True) -> Array:
        return self.overlay.screen(rng, log_uniform(rng, 2.8, 8), lattice)


def _dot_matrix(band: _Band, rng: Generator) -> Array:
    density = rng.uniform(0.35, 0.6) + rng.uniform(0.08, 0.3) * band.figure(rng, log_uniform(rng, 8, 60), 8)
    return ramp(density - band.dots(rng), 0.2)


def _spokes(band: _Band, rng: Generator) -> Array:
    spokes = band.figure(rng, log_uniform(rng, 10, 70), rng.uniform(3, 9))
    return ramp(0.5 + rng.uniform(0.25, 0.6) * spokes - band.dots(rng, rng.random() < 0.6), 0.2)


def _flecks(band: _Band, rng: Generator) -> Array:
    flecks = band.figure(rng, rng.uniform(5, 16), rng.uniform(4, 9))
    return ramp(rng.uniform(0.35, 0.6) + rng.uniform(0.1, 0.45) * flecks - band.dots(rng, lattice=False), 0.2)


def _flames(band: _Band, rng: Generator) -> Array:
    """Tapering strokes that lean and repeat round the lens."""
    phase = rng.integers(24, 70) * (band.angle + rng.uniform(-0.25, 0.25) * band.position)
    taper = rng.uniform(-0.9, 0.9) * (band.position - 0.5)
    return ramp(np.cos(phase + 1.5 * band.figure(rng, 40, 14)) + taper - 1.2 * (band.dots(rng) - 0.5), 0.3)


def _petals(band: _Band, rng: Generator) -> Array:
    scallops = band.position + rng.uniform(0.15, 0.3) * np.abs(np.sin(rng.integers(7, 14) * band.angle))
    return ramp(0.5 + 0.4 * np.cos(rng.uniform(12, 22) * scallops) - band.dots(rng), 0.2)


def _mesh(band: _Band, rng: Generator) -> Array:
    strands, twist = rng.integers(24, 44), rng.uniform(10, 20)
    spirals = [np.cos(strands * band.angle + turn * twist * band.position) for turn in (-1, 1)]
    return ramp(np.maximum(*spirals) - rng.uniform(0.5, 0.75), 0.3)


FAMILIES: dict[str, Callable[[_Band, Generator], Array]] = {
    "dot_matrix": _dot_matrix,
    "spokes": _spokes,
    "flecks": _flecks,
    "flames": _flames,
    "petals": _petals,
    "mesh": _mesh,
}
# No model is ever fitted on these, so they can stand for next year's brands in a test.
UNSEEN_FAMILIES = ("petals", "mesh")
FITTED_FAMILIES = tuple(family for family in FAMILIES if family not in UNSEEN_FAMILIES)


def render_lens(
    labelled: LabelledImage, rng: Generator, families: tuple[str, ...] = FITTED_FAMILIES
) -> LabelledImage:
    motif = FAMILIES[families[rng.integers(len(families))]]
    overlay = Overlay(labelled)
    # The lens floats on the cornea: its pattern follows neither the pupil nor the limbus.
    dx, dy = rng.normal(0, 0.025), rng.normal(0.01, 0.025)
    radius, angle = np.hypot(overlay.x - dx, overlay.y - dy), np.arctan2(overlay.y - dy, overlay.x - dx)
    inner = max(rng.uniform(0.38, 0.6), min(labelled.boundaries.dilation + 0.08, 0.72))
    outer = rng.uniform(0.98, 1.07)
    band = _Band(overlay, (radius - inner) / (outer - inner), angle)

    ragged = band.figure(rng, 200, rng.uniform(4, 12))
    printed = ramp(band.position + rng.uniform(0.03, 0.15) * ragged, rng.uniform(0.05, 0.4)) * ramp(
        outer - radius, 0.03
    )
    pale, dark = log_uniform(rng, 1.35, 1.9), rng.uniform(0.4, 0.68)
    inks = ([pale, dark], [dark, pale], [pale], [dark])[rng.choice(4, p=[0.35, 0.15, 0.2, 0.3])]
    # Many pigments differ little from an iris in NIR. One that the iris hid would be no disguise.
    contrast = min(rng.uniform(0.4, 1) + 4 * overlay.contrast, 1.15)
    for ink in inks:
        overlay.paint(printed * motif(band, rng) * rng.uniform(0.75, 1), ink**contrast)
    if rng.random() < 0.7 or contrast < 0.7:
        # The dark limbal ring that most cosmetic lenses have.
        density = 1.5 * (1 + (radius - outer) / rng.uniform(0.05, 0.2) + 0.12 * ragged)
        ring = ramp(density - band.dots(rng), 0.3) * ramp(outer - radius, 0.025)
        overlay.paint(ring * rng.uniform(0.7, 1), rng.uniform(0.35, 0.8))
    overlay.shade(rng.uniform(-0.1, 0.1) * np.exp(-(((radius - rng.uniform(1.15, 1.25)) / 0.018) ** 2)))

    pupil, iris = labelled.boundaries.ellipses
    centre = map(float, iris.from_unit(np.array(dx), np.array(dy)))
    edge = Boundaries.from_ellipses(pupil, Ellipse.from_terms([*centre, *np.multiply(outer, iris.terms[2:])]))
    return labelled.with_close_up(overlay.image(rng), edge if edge.plausible else None)
