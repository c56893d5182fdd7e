"""Strangers before unknown cameras: the data for the starter model, and for testing it."""

from dataclasses import replace

from numpy.random import Generator

from appliance.simulation.camera import Camera
from appliance.simulation.eye import photograph
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.person import Person
from appliance.simulation.pose import Pose
from appliance.simulation.stroma import (
    with_deep_crypts,
    with_folds,
    with_raised_collarette,
    with_speckles,
    with_thick_pigment,
)
from appliance.simulation.texture import log_uniform
from appliance.wire.geometry import Circle

# With the chance of each.
_IRIS_FEATURES = (
    (with_deep_crypts, 0.35),
    (with_folds, 0.35),
    (with_raised_collarette, 0.22),
    (with_speckles, 0.25),
    (with_thick_pigment, 0.2),
)


def stranger(rng: Generator) -> LabelledImage:
    """A new person before a new camera, framed tightly, which is three times quicker to draw."""
    camera = Camera.random(rng)
    if rng.random() < 0.5:  # only a quiet sensor shows the faintest marks, of an iris and of a print
        camera = replace(camera, noise=log_uniform(rng, 0.0015, 0.005))
    side = int(3.4 * camera.iris_radius)
    tight = replace(camera, width=side, height=side, vignette=camera.vignette / 3)
    return photograph(_with_features(Person.random(rng), rng), tight, rng)


def anyone(rng: Generator, away: float = 0.6) -> LabelledImage:
    """The same from the whole range of people, cameras and poses. Some of these are too poor to judge."""
    radius = rng.uniform(60, 135)
    side = int(3.4 * radius)
    person = _with_features(Person.varied(rng), rng)
    camera = Camera.varied(rng, radius, person.shade)
    camera = replace(camera, width=side, height=side, vignette=camera.vignette / 3)
    iris = Circle(side * rng.uniform(0.45, 0.55), side * rng.uniform(0.45, 0.55), radius)
    return photograph(person, camera, rng, Pose.varied(person, iris, rng, away))


def _with_features(person: Person, rng: Generator) -> Person:
    for add_feature, chance in _IRIS_FEATURES:
        if rng.random() < chance:
            person = replace(person, iris=add_feature(person.iris, rng))
    return replace(person, ruff=rng.uniform(0, 0.007))
