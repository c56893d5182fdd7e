"""The simulated eyes that a new model stores for its known-answer test."""

from dataclasses import replace

import cv2

from appliance.model.model import Case
from appliance.simulation.attacks import RENDERERS
from appliance.simulation.camera import Camera
from appliance.simulation.eye import photograph
from appliance.simulation.person import Person
from appliance.simulation.streams import Stream


def known_cases(seed: int) -> list[Case]:
    """A live eye and each species, blurred a little so that OpenCV's versions resample them alike."""
    rng = Stream.REFERENCE.rng(seed)
    live = photograph(Person.random(rng), replace(Camera(), width=300, height=300), rng)
    labelled_images = [live, *(render(live, rng) for render in RENDERERS.values())]
    return [
        Case(cv2.GaussianBlur(labelled.image, (0, 0), 0.8), labelled.boundaries)
        for labelled in labelled_images
    ]
