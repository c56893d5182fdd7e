"""What every kind of fitting does with a picture of an eye."""

from collections.abc import Callable

from numpy.random import Generator

from appliance.wire.geometry import Boundaries, Circle

Progress = Callable[[str, int, int], None]  # the step's name, how much is done, and of how much


def silent(step: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


def misplace(boundaries: Boundaries, rng: Generator) -> Boundaries:
    """Adds the small errors that locating makes."""

    def shaken(circle: Circle, error: float) -> Circle:
        dx, dy, dr = (rng.normal(0, error * boundaries.iris.r, 3)).tolist()
        return Circle(circle.x + dx, circle.y + dy, max(circle.r + dr, circle.r / 2))

    shifted = Boundaries(shaken(boundaries.pupil, 0.008), shaken(boundaries.iris, 0.018))
    return shifted if shifted.plausible else boundaries
