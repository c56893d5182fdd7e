"""Outlines in the delivered image's pixels: origin at the centre of the top left pixel, y down."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from appliance.core.arrays import Array

Terms = tuple[float, float, float, float, float]  # of an ellipse

_FLATTEST = 0.4  # an eye turned by 66 degrees


def outward_moves(angles: Array) -> Array:
    """How far each of an ellipse's five terms moves its outline outwards, with a row for each angle."""
    return np.column_stack(
        [np.cos(angles), np.sin(angles), np.ones(len(angles)), np.cos(2 * angles), np.sin(2 * angles)]
    )


_SIDES = outward_moves(np.radians(np.concatenate([np.linspace(-30, 55, 20), np.linspace(125, 210, 20)])))
# From p and q to changes in x, y and r.
_FIT_TO_SIDES = (np.linalg.pinv(_SIDES[:, :3]) @ _SIDES[:, 3:]).tolist()


class Circle(Struct, frozen=True):
    x: float
    y: float
    r: float

    def __post_init__(self) -> None:
        if not (math.isfinite(self.x) and math.isfinite(self.y) and 0 < self.r < math.inf):
            raise ValueError("a circle needs a finite centre and a positive radius")

    def distance(self, other: "Circle") -> float:
        """Between the two centres."""
        return math.hypot(self.x - other.x, self.y - other.y)

    def mismatch(self, other: "Circle") -> float:
        """The greatest distance between the two outlines."""
        return self.distance(other) + abs(self.r - other.r)

    def mapped(self, scale: float = 1.0, dx: float = 0.0, dy: float = 0.0) -> "Circle":
        return Circle(float(self.x * scale + dx), float(self.y * scale + dy), float(self.r * scale))

    def polygon(self, points: int = 512) -> Array:
        """Float32 rows of x and y, clockwise on the screen from the right, as open-iris holds them."""
        return Ellipse.of(self).polygon(points)

    @classmethod
    def from_polygon(cls, points: Array) -> "Circle":
        """Fits a circle by least squares. The points are unevenly spaced, so their mean is no centre."""
        points = np.asarray(points, float)
        if points.ndim != 2 or points.shape[1] != 2 or not (np.abs(points) < 1e6).all():
            raise ValueError("a polygon needs rows of x and y, in pixels")
        design = np.column_stack([2 * points, np.ones(len(points))])
        (x, y, rest), _, rank, _ = np.linalg.lstsq(design, (points**2).sum(axis=1), rcond=None)
        if rank < 3:
            raise ValueError("a polygon needs three points that are not on a line")
        return cls(float(x), float(y), math.sqrt(rest + x * x + y * y))


class Ellipse(Struct, frozen=True):
    x: float
    y: float
    a: float  # the longer half axis
    b: float
    angle: float  # of the longer axis, in radians, clockwise on the screen from the right

    def __post_init__(self) -> None:
        if not (math.isfinite(self.x + self.y + self.angle) and 0 < self.b <= self.a < math.inf):
            raise ValueError("an ellipse needs a finite centre and angle, and half axes with a >= b > 0")

    @classmethod
    def of(cls, circle: Circle) -> "Ellipse":
        return cls(circle.x, circle.y, circle.r, circle.r, 0.0)

    @classmethod
    def from_terms(cls, terms: Iterable[float]) -> "Ellipse":
        x, y, r, p, q = map(float, terms)
        excess = math.hypot(p, q)
        return cls(x, y, r + excess, r - excess, math.atan2(q, p) / 2)

    @property
    def terms(self) -> Terms:
        """x, y, r, p and q, such that [[r + p, q], [q, r - p]] stretches the unit circle to this shape.

        The outline is linear in these, so unlike the axes and the angle they can be averaged and fitted.
        """
        x, y, a, b, angle = astuple(self)
        excess = (a - b) / 2
        return x, y, (a + b) / 2, excess * math.cos(2 * angle), excess * math.sin(2 * angle)

    @property
    def r(self) -> float:
        """The mean of the half axes."""
        return (self.a + self.b) / 2

    @property
    def circle(self) -> Circle:
        """The circle that is nearest to this ellipse."""
        return Circle(self.x, self.y, (self.a + self.b) / 2)

    @property
    def circle_through_sides(self) -> Circle:
        """The circle nearest to the left and right arcs, which are the parts that the lids leave in view."""
        x, y, r, p, q = self.terms
        dx, dy, dr = [by_p * p + by_q * q for by_p, by_q in _FIT_TO_SIDES]
        return Circle(x + dx, y + dy, r + dr)

    def mismatch(self, other: "Ellipse") -> float:
        """A bound on how far the two outlines lie apart."""
        x, y, r, p, q = np.subtract(self.terms, other.terms).tolist()
        return math.hypot(x, y) + abs(r) + math.hypot(p, q)

    def mapped(self, scale: float = 1.0, dx: float = 0.0, dy: float = 0.0) -> "Ellipse":
        x, y, a, b = self.x * scale + dx, self.y * scale + dy, self.a * scale, self.b * scale
        return Ellipse(float(x), float(y), float(a), float(b), self.angle)

    def from_unit(self, u: Array, v: Array) -> tuple[Array, Array]:
        """Where points of the unit disc lie in the picture. Nothing is turned: up stays up."""
        x, y, r, p, q = self.terms
        return x + (r + p) * u + q * v, y + q * u + (r - p) * v

    def to_unit(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The inverse of `from_unit`, which undoes the foreshortening."""
        r, p, q = (term / (self.a * self.b) for term in self.terms[2:])
        x, y = x - self.x, y - self.y
        return (r - p) * x - q * y, (r + p) * y - q * x

    def polygon(self, points: int = 512) -> Array:
        """Float32 rows of x and y, clockwise on the screen from the right, as open-iris holds them."""
        phi = np.linspace(0, 2 * np.pi, points, endpoint=False)
        return np.column_stack(self.from_unit(np.cos(phi), np.sin(phi))).astype(np.float32)

    @classmethod
    def from_polygon(cls, points: Array) -> "Ellipse":
        """Fits an ellipse by least squares. If the arc is too short to fix its shape, it stays round."""
        ellipse = cls.of(Circle.from_polygon(points))
        for _ in range(5):
            u, v = ellipse.to_unit(*np.asarray(points, float).T)
            outside = (np.hypot(u, v) - 1) * ellipse.r
            change = np.linalg.lstsq(outward_moves(np.arctan2(v, u)), outside, rcond=0.1)[0]
            ellipse = cls.from_terms(change + ellipse.terms)
        return ellipse


class Boundaries(Struct, frozen=True):
    """The outlines of a pupil and an iris. If there are ellipses, the circles only approximate them."""

    pupil: Circle
    iris: Circle
    pupil_ellipse: Ellipse | None = None
    iris_ellipse: Ellipse | None = None

    @classmethod
    def from_ellipses(cls, pupil: Ellipse, iris: Ellipse) -> "Boundaries":
        return cls(pupil.circle, iris.circle, pupil, iris)

    @property
    def ellipses(self) -> tuple[Ellipse, Ellipse]:
        """The outlines of the pupil and the iris, whichever kind they are."""
        return self.pupil_ellipse or Ellipse.of(self.pupil), self.iris_ellipse or Ellipse.of(self.iris)

    @property
    def dilation(self) -> float:
        pupil, iris = self.ellipses
        return (pupil.a + pupil.b) / (iris.a + iris.b)

    @property
    def plausible(self) -> bool:
        """Whether an eye could have these outlines."""
        pupil, iris = self.ellipses
        offset, unit = math.hypot(pupil.x - iris.x, pupil.y - iris.y), iris.r
        return (
            0.1 <= pupil.r / unit <= 0.85
            and offset <= 0.3 * unit
            and offset + pupil.r < unit
            and _stands_for(self.pupil, pupil, 0.01 * unit)
            and _stands_for(self.iris, iris, 0.01 * unit)
        )

    def fit(self, width: int, height: int) -> bool:
        """Whether an eye in a picture of this size could have these outlines."""
        iris = self.iris
        return (
            self.plausible
            and 0 <= iris.x < width
            and 0 <= iris.y < height
            and 4 <= iris.r <= max(width, height)
        )

    def mapped(self, scale: float = 1.0, dx: float = 0.0, dy: float = 0.0) -> "Boundaries":
        return Boundaries(*(outline and outline.mapped(scale, dx, dy) for outline in astuple(self)))

    def rounded(self) -> "Boundaries":
        """Rounds before use, so that a decision's numbers are short and are exactly those that were used."""
        return Boundaries(*[outline and _rounded(outline) for outline in astuple(self)])

    def polygons(self) -> tuple[Array, Array]:
        """The `pupil_array` and `iris_array` of open-iris's `GeometryPolygons`."""
        pupil, iris = self.ellipses
        return pupil.polygon(), iris.polygon()

    @classmethod
    def from_polygons(cls, pupil: Array, iris: Array) -> "Boundaries":
        """Fits circles, and also ellipses if the fitted ones are plausible for an eye."""
        circles = Circle.from_polygon(pupil), Circle.from_polygon(iris)
        with suppress(ValueError):
            if (both := cls(*circles, Ellipse.from_polygon(pupil), Ellipse.from_polygon(iris))).plausible:
                return both
        return cls(*circles)


def _rounded(outline: Circle | Ellipse) -> Any:
    return type(outline)(*[round(100 * value) / 100 for value in astuple(outline)])


def _stands_for(circle: Circle, ellipse: Ellipse, slack: float) -> bool:
    a, b = ellipse.a, ellipse.b
    return b >= _FLATTEST * a and ellipse.circle.mismatch(circle) <= a - b + slack
