"""Trains the starter model's network, on the simulator alone."""

from collections.abc import Sequence

from joblib import Parallel, delayed

from appliance.fitting.branches import Architecture
from appliance.fitting.samples import Progress, silent
from appliance.fitting.trainer import Schedule, train_network
from appliance.iris.regions import Preprocessing
from appliance.simulation.attacks import RENDERERS
from appliance.simulation.population import stranger
from appliance.simulation.shot import Shot
from appliance.simulation.streams import Stream


def train_starter_network(
    *,
    people: int,
    architecture: Architecture,
    schedule: Schedule,
    seed: int,
    species: Sequence[str] = tuple(RENDERERS),
    progress: Progress = silent,
) -> bytes:
    shots, classes = [], []
    jobs = (delayed(_pair)(seed, index, species[index % len(species)]) for index in range(people))
    for index, pair in enumerate(Parallel(-1, return_as="generator")(jobs)):
        shots += pair
        classes += [0, 1 + index % len(species)]
        progress("Simulating people", index + 1, people)
    return train_network(shots, classes, Preprocessing(), architecture, schedule, seed, progress)


def _pair(seed: int, index: int, species: str) -> tuple[Shot, Shot]:
    """An eye and an attack made from it, so that the attack is all that sets them apart."""
    rng = Stream.NETWORK.rng(seed, index)
    shot = stranger(rng).close_up()
    return shot, RENDERERS[species](shot, rng)
