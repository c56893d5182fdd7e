"""Pictures of an eye, held in a hand before the camera, and the tricks that make them seem to live.

Places are complex numbers, x + iy. Lengths are in iris radii, unless a comment says pixels.
"""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from appliance.core.arrays import Array, Image
from appliance.simulation.globe import Globe
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.light import Glow, Light, no_light
from appliance.simulation.motion import Drift, Film, as_map, resample
from appliance.simulation.texture import from_grey, log_uniform, mix, ramp


class _Flat:
    """The plain grip. The others change what is on the sheet, or where the camera sees it."""

    defocus = (0.0, 0.5)  # in hundredths of the iris radius
    mesh = 8  # pixels over which its warp is smooth

    def __init__(self, picture: LabelledImage, rng: Generator) -> None:
        self._sheet = from_grey(picture.image)

    def sheet(self, seconds: float) -> Array:
        return self._sheet

    def bent(self, places: Array, seconds: float) -> Array:
        """Where on the sheet the camera sees these places, which count from the iris's centre."""
        return places


class _Curled(_Flat):
    """Paper bends about one axis at a time. The bend, the axis and the focus all wander."""

    defocus = (0.5, 1.8)
    _TIGHTEST = 0.45  # as a curvature: a life-size print rolled round a thumb

    def __init__(self, picture: LabelledImage, rng: Generator) -> None:
        super().__init__(picture, rng)
        self._most = min(self._TIGHTEST, 1.3 / float(picture.radius.max())) * rng.uniform(0.5, 1)
        self._bend, self._turn = Drift(rng, 1.0), Drift(rng, rng.uniform(0, 0.6))
        self._axis, self._crest = rng.uniform(0, np.pi), rng.normal(0, 0.6)
        self._distance = log_uniform(rng, 10, 50)  # from the lens

    def bent(self, places: Array, seconds: float) -> Array:
        bend = self._most * np.tanh(self._bend(seconds))
        normal = np.exp(1j * (self._axis + self._turn(seconds)))
        along = (places / normal).real - self._crest
        foreshortening, depth = bend**2 * along**3 / 6, bend * along**2 / 2
        return np.asarray(places * (1 + depth / self._distance) + foreshortening * normal)


class _PupilInHole(_Flat):
    """The picture's own pupil widens and narrows, over the still iris that is left round it."""

    def __init__(self, picture: LabelledImage, rng: Generator) -> None:
        super().__init__(picture, rng)
        pupil, self._unit = picture.boundaries.pupil, picture.boundaries.iris.r
        self._radius, self._centre = pupil.r, complex(pupil.x, pupil.y)  # in pixels, like the rest here
        self._swing = self._unit * rng.uniform(0.008, 0.05)
        self._size, self._slip = Drift(rng, 1.0), Drift(rng, (rng.uniform(0, 0.004) * self._unit,) * 2)
        self._rim = rng.uniform(0, 0.03) * self._unit  # how much of the live iris shows with its pupil
        reach = pupil.r + 0.16 * self._unit
        self._area = np.s_[
            max(int(pupil.y - reach), 0) : int(pupil.y + reach),
            max(int(pupil.x - reach), 0) : int(pupil.x + reach),
        ]
        y, x = np.indices(picture.image.shape)
        self._offsets = np.asarray(x + 1j * y)[self._area] - self._centre
        self._distances = self._unit * np.hypot(*picture.offsets(picture.boundaries.ellipses[0]))[self._area]

    def sheet(self, seconds: float) -> Array:
        radius = self._radius + self._swing * (1 + float(np.tanh(self._size(seconds))))
        offsets = self._offsets - complex(*self._slip(seconds))
        pupil = resample(self._sheet, as_map(self._centre + offsets * (self._radius / radius)))
        shown = ramp(radius + self._rim - self._distances, 0.025 * self._unit)
        sheet = self._sheet.copy()
        sheet[self._area] = mix(sheet[self._area], pupil, shown)
        return sheet


class _InTurn(_Flat):
    """Two to five prints of one iris with ever narrower pupils, back and forth, each in the same place."""

    gaps = (0.0, 0.0)  # seconds of empty view between two

    def __init__(self, picture: LabelledImage, rng: Generator) -> None:
        prints = _dilated(picture, rng, int(rng.integers(2, 6)))
        self._prints = prints + prints[-2:0:-1]
        self._shown, self._gap = log_uniform(rng, 0.07, 1.0), rng.uniform(*self.gaps)

    def sheet(self, seconds: float) -> Array:
        number, since = divmod(seconds, self._shown + self._gap)
        sheet = self._prints[int(number) % len(self._prints)]
        return sheet if since <= self._shown else np.full_like(sheet, 0.5)


class _InTurnWithGaps(_InTurn):
    gaps = (0.03, 0.4)


class _CrossFaded(_Flat):
    """Two such prints behind a half mirror, while the light goes over from one to the other and back."""

    def __init__(self, picture: LabelledImage, rng: Generator) -> None:
        self._prints, self._speed = _dilated(picture, rng, 2), 2 * np.pi / rng.uniform(1, 4)

    def sheet(self, seconds: float) -> Array:
        return mix(self._prints[0], self._prints[1], float(1 - np.cos(self._speed * seconds)) / 2)


class _Buzzing(_Flat):
    """On a motor, before a rolling shutter: each row is displaced as a whole, by a wave that drifts."""

    mesh = 2

    def __init__(self, picture: LabelledImage, rng: Generator) -> None:
        super().__init__(picture, rng)
        period = log_uniform(rng, 0.15, 6)
        self._pitch, self._beat = 2 * np.pi / period, 2 * np.pi * log_uniform(rng, 0.15, 4)
        direction = 1j if rng.random() < 0.5 else np.exp(1j * rng.uniform(0, np.pi))
        self._swing = direction * min(rng.uniform(0.01, 0.05), period / 10)  # more would fold the picture

    def bent(self, places: Array, seconds: float) -> Array:
        return np.asarray(places + self._swing * np.sin(self._pitch * places.imag + self._beat * seconds))


class _Magnified(_Flat):
    """Under a hand lens that wanders, and goes up and down. It enlarges its middle more than its rim."""

    widths, strays = (0.8, 2.5), (0.03, 0.4)

    def __init__(self, picture: LabelledImage, rng: Generator) -> None:
        super().__init__(picture, rng)
        self._width, self._most = log_uniform(rng, *self.widths), rng.uniform(0.1, 0.3)
        self._power, self._centre = Drift(rng, 1.0), Drift(rng, (log_uniform(rng, *self.strays),) * 2)

    def bent(self, places: Array, seconds: float) -> Array:
        offsets = places - complex(*self._centre(seconds))
        power = self._most * (1 + np.tanh(self._power(seconds))) / 2
        return np.asarray(places - power * offsets * np.exp(-(np.abs(offsets / self._width) ** 2)))


class _Bulging(_Magnified):
    """Printed on rubber, with a fingertip that pushes its pupil out from behind."""

    widths, strays = (0.45, 0.9), (0.02, 0.15)


GRIPS: dict[str, type[_Flat]] = {
    "flat": _Flat,
    "curled": _Curled,
    "pupil_in_hole": _PupilInHole,
    "in_turn": _InTurn,
    "in_turn_with_gaps": _InTurnWithGaps,
    "buzzing": _Buzzing,
    "magnified": _Magnified,
    "cross_faded": _CrossFaded,
    "bulging": _Bulging,
}


def held(
    picture: LabelledImage, rng: Generator, grip: str = "flat", fps: float = 30, *, light: Light = no_light
) -> Iterator[Image]:
    """Its frames, without end. Every grip sways, turns and tilts, under lighting that changes."""
    iris, shape, fake = picture.boundaries.iris, picture.image.shape, GRIPS[grip](picture, rng)
    centre, film = complex(iris.x, iris.y), Film(shape, rng, rng.uniform(0.8, 2.5), fake.mesh)
    view = (film.points - centre) / iris.r
    pose = Drift(rng, (0.07, 0.07, 0.015, 0.02, 0.008, 0.008, 0.004, 0.004))
    lighting, glow = Drift(rng, (0.04, 0.02, 0.02)), Glow(picture, rng)
    focus, gamma = Drift(rng, 1.0), rng.choice([1.0, 2.0, 2.0])
    defocus = picture.unit * rng.uniform(*fake.defocus)
    across = np.linspace(-1, 1, shape[1], dtype=np.float32)
    down = np.linspace(-1, 1, shape[0], dtype=np.float32)[:, None]

    for seconds in itertools.count(0, 1 / fps):
        shift, turn, squeeze, tilt = pose(seconds).view(complex).tolist()
        places = (shift + view * (1 + turn) + view.conj() * squeeze) / (1 + (view * tilt).real)
        sheet = glow.on(fake.sheet(seconds)) if light() else fake.sheet(seconds)
        grey = film.warp(sheet, centre + iris.r * fake.bent(places, seconds))
        gain, sideways, upwards = lighting(seconds).tolist()
        grey *= 1 + gain + sideways * across
        grey *= 1 + upwards * down
        yield film.expose(grey, defocus * abs(0.5 + float(focus(seconds))), gamma)


def _dilated(picture: LabelledImage, rng: Generator, count: int) -> list[Array]:
    """Copies whose irises are stretched as a living one's would be, in even steps."""
    globe, span = Globe(picture, rng), log_uniform(rng, 0.03, 0.15)
    return [globe.moved(picture.boundaries.dilation + span * each) for each in np.linspace(0.5, -0.5, count)]
