"""Moving pictures: one person's visit, and a scripted day at a door."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from appliance.core.arrays import Image
from appliance.simulation.attacks import RENDERERS
from appliance.simulation.camera import Camera
from appliance.simulation.eye import photograph
from appliance.simulation.globe import Covering
from appliance.simulation.held import held
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.light import Light, no_light
from appliance.simulation.living import blinks, living
from appliance.simulation.motion import Drift
from appliance.simulation.person import Person
from appliance.simulation.pose import Pose
from appliance.simulation.pupil import Reflex, Response
from appliance.simulation.streams import Stream
from appliance.simulation.texture import noise

FPS = 30
LIVE, BLINK, NOBODY = "bona_fide", "blink", "nobody"
FAITHFUL = "faithful_picture"  # no single frame gives it away
SPECIES = (*RENDERERS, FAITHFUL)
VIDEO = "video"  # of a living eye. It is not in the script, since only the light's challenge stops it.
_CAMERA = Camera()
_FILM_BLUR = 0.73  # in pixels: of denoising, and of resampling
_UNTIL_FORGOTTEN = 75  # frames of empty view, which end a presentation with half a second to spare
_BETWEEN_CUES = 90  # a second more, since frames that a busy worker missed do not count as empty

# What is in view, and for how many frames. After an attack the view stays empty until it is forgotten.
_PERSON = ((LIVE, 36), (BLINK, 4), (LIVE, 36))
SCRIPT = [
    scene
    for species in SPECIES
    for scene in (*_PERSON, (NOBODY, 12), (species, 45), (NOBODY, _UNTIL_FORGOTTEN))
]
SECONDS = round(sum(frames for _, frames in SCRIPT) / FPS, 1)
_TRUTH = [what for what, frames in SCRIPT for _ in range(frames)]


def truth_at(sequence: int) -> str:
    """What frame `sequence` of `door` shows."""
    return _TRUTH[sequence % len(_TRUTH)]


def door(seed: int, light: Light = no_light) -> Iterator[Image]:
    """The script, without end, with new people every time."""
    rng = Stream.VISITORS.rng(seed)
    for what, shown in itertools.groupby(
        itertools.cycle(_TRUTH), lambda what: LIVE if what == BLINK else what
    ):
        if what == LIVE:
            images = visitor(rng, blinking=lambda seconds: _TRUTH[round(seconds * FPS)] == BLINK, light=light)
        else:
            images = _scene(what, rng, light)
        yield from itertools.islice(images, len(list(shown)))


def visitor(
    rng: Generator,
    camera: Camera = _CAMERA,
    fps: float = FPS,
    blinking: Callable[[float], bool] | None = None,
    *,
    light: Light = no_light,
    response: Response | None = None,
    calm: bool = False,
    behind: Callable[[LabelledImage], Covering] | None = None,
) -> Iterator[Image]:
    """A stranger's `living` eye, without end. It blinks at a pace of its own, unless told when."""
    # Filming softens a drawn picture, and a visitor must be as sharp as a volunteer.
    camera = replace(camera, defocus=math.sqrt(max(camera.defocus**2 - _FILM_BLUR**2, 0.01)))
    person = Person.random(rng)
    pose = Pose.random(person, camera, rng)
    eye, shut = (photograph(person, camera, rng, each) for each in (pose, replace(pose, openness=0)))
    blinking, covering = blinking or blinks(rng), behind(eye) if behind else None
    return living(
        eye, shut.image, rng, blinking, fps, light=light, response=response, calm=calm, covering=covering
    )


def video(
    rng: Generator,
    camera: Camera = _CAMERA,
    fps: float = FPS,
    *,
    light: Light = no_light,
    recorded: Callable[[float], bool] = lambda _: False,
) -> Iterator[Image]:
    """A screen that plays a living eye. Its pupil ignores the `light`.

    It answers the one that was on while it was `recorded`, at the times that the forger chose.
    """
    reflex = Reflex.random(rng)
    return visitor(rng, camera, fps, light=light, response=lambda at, _: reflex(at, recorded(at)))


def volunteer(seed: int, number: int, poses: int, frames_a_pose: int = 1) -> Iterator[Image]:
    """Someone who stands before the door's camera to commission it."""
    rng = Stream.VOLUNTEERS.rng(seed, number)
    person = Person.random(rng)
    for _ in range(poses):
        yield from itertools.islice(_swaying(photograph(person, _CAMERA, rng).image, rng), frames_a_pose)


class Stage:
    """The door's camera, with whatever was last asked for in front of it."""

    SCENES = (LIVE, *SPECIES, VIDEO, NOBODY)

    def __init__(self, seed: int, light: Light = no_light) -> None:
        self._seed, self._light = seed, light
        self._cue = (0, LIVE)  # one value, because another thread reads it

    @property
    def scene(self) -> str:
        return self._cue[1]

    def show(self, scene: str) -> None:
        """Each time it is another person's eye, or another attack. Whose does not depend on the moment."""
        self._cue = (self._cue[0] + 1, scene)

    def images(self) -> Iterator[Image]:
        while True:
            number, scene = cue = self._cue
            rng = Stream.STAGE.rng(self._seed, number)
            pause = itertools.islice(_scene(NOBODY, rng, self._light), _BETWEEN_CUES if number else 0)
            for image in itertools.chain(pause, _scene(scene, rng, self._light)):
                if self._cue != cue:
                    break
                yield image


def _scene(what: str, rng: Generator, light: Light) -> Iterator[Image]:
    if what == LIVE:
        yield from visitor(rng, light=light)
    elif what == VIDEO:
        yield from video(rng, light=light)
    elif what == NOBODY:
        wall = 0.45 + 0.03 * noise(rng, (_CAMERA.height, _CAMERA.width), 150)
        yield from _swaying(_CAMERA.expose(wall, rng), rng)
    else:
        eye = photograph(Person.random(rng), _CAMERA, rng)
        yield from held(eye if what == FAITHFUL else RENDERERS[what](eye, rng), rng, fps=FPS, light=light)


def _swaying(image: Image, rng: Generator) -> Iterator[Image]:
    """With fresh noise. It moves by whole pixels, so it stays as sharp as it was drawn."""
    height, width = image.shape
    grain = rng.integers(-2, 3, 2 * image.size, dtype=np.int16)
    sway = Drift(rng, (3.0, 3.0))
    for number in itertools.count():
        dx, dy = np.rint(sway(number / FPS))
        moved = cv2.warpAffine(
            image, np.array([[1, 0, dx], [0, 1, dy]]), (width, height), borderMode=cv2.BORDER_REPLICATE
        )
        start = rng.integers(image.size)
        yield np.clip(moved + grain[start : start + image.size].reshape(image.shape), 0, 255).astype(np.uint8)
