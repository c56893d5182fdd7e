"""Strangers before unknown cameras: the data for the starter model, and for testing it."""

from dataclasses import replace

from numpy.random import Generator

from appliance.simulation.camera import Camera
from appliance.simulation.eye import photograph
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.person import Person
from appliance.simulation.pose import Pose
from appliance.simulation.stroma import with_deep_crypts
from appliance.wire.geometry import Circle


def stranger(rng: Generator) -> LabelledImage:
    """A new person before a new camera, framed tightly, which is three times quicker to draw."""
    camera = Camera.random(rng)
    side = int(3.4 * camera.iris_radius)
    tight = replace(camera, width=side, height=side, vignette=camera.vignette / 3)
    return photograph(Person.random(rng), tight, rng)


def anyone(rng: Generator, away: float = 0.6) -> LabelledImage:
    """The same from the whole range of people, cameras and poses. Some of these are too poor to judge."""
    radius = rng.uniform(60, 135)
    side = int(3.4 * radius)
    person = Person.varied(rng)
    if rng.random() < 0.3:
        person = replace(person, iris=with_deep_crypts(person.iris, rng))
    camera = Camera.varied(rng, radius, person.shade)
    camera = replace(camera, width=side, height=side, vignette=camera.vignette / 3)
    iris = Circle(side * rng.uniform(0.45, 0.55), side * rng.uniform(0.45, 0.55), radius)
    return photograph(person, camera, rng, Pose.varied(person, iris, rng, away))
