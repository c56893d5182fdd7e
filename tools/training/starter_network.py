"""Trains the starter model's network, on the simulator alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from appliance.core.arrays import Array
from appliance.core.progress import Progress, silent
from appliance.datasets.parallel import in_processes
from appliance.iris.regions import COMPACT, REGIONS
from appliance.learning.networks.batches import Batch, BatchLoader, Schedule
from appliance.learning.networks.graph import BranchWeights, branches_graph
from appliance.learning.torch_side.branches import Architecture
from appliance.learning.torch_side.trainer import device, train_branches
from tools.training.examples import (
    CLASSES,
    EXAMPLES_A_PERSON,
    FAKES,
    LEVELS,
    person_examples,
)


@dataclass(frozen=True)
class Examples:
    """Region tensors, held where the training runs: drawing them costs far more than a step does."""

    tensors: dict[str, torch.Tensor]
    classes: Array

    @classmethod
    def simulated(cls, people: int, seed: int, progress: Progress = silent) -> "Examples":
        tensors = {
            region: torch.empty(
                (people, EXAMPLES_A_PERSON, *COMPACT.shape(region)[1:]), dtype=torch.int8, device=device()
            )
            for region in REGIONS
        }
        classes = np.empty((people, EXAMPLES_A_PERSON), np.int64)
        for index, (drawn, labels) in enumerate(in_processes(partial(person_examples, seed), range(people))):
            for region, tensor in tensors.items():
                tensor[index] = torch.from_numpy(drawn[region])
            classes[index] = labels
            progress("Simulating people", index + 1, people)
        return cls({region: tensor.flatten(0, 1) for region, tensor in tensors.items()}, classes.ravel())

    @classmethod
    def cached(cls, folder: Path, people: int, seed: int, progress: Progress = silent) -> "Examples":
        """Drawn once, and read from that folder afterwards."""
        if not (path := folder / f"examples-{people}-{seed}.pt").exists():
            folder.mkdir(parents=True, exist_ok=True)
            drawn = cls.simulated(people, seed, progress)
            torch.save((drawn.tensors, torch.from_numpy(drawn.classes)), draft := path.with_suffix(".draft"))
            draft.replace(path)
            return drawn
        tensors, classes = torch.load(path, map_location=device(), weights_only=True)
        return cls(tensors, classes.cpu().numpy())

    def loader(self, species: Sequence[str], schedule: Schedule, seed: int) -> BatchLoader:
        shown = [0, *map(CLASSES.index, species)]
        rows, rng = np.flatnonzero(np.isin(self.classes, shown)), np.random.default_rng(seed)
        classes = np.searchsorted(sorted(shown), self.classes)
        picks = [
            batch
            for _ in range(schedule.epochs)
            for batch in np.resize(rng.permutation(rows), (-(-len(rows) // schedule.batch), schedule.batch))
        ]

        def batches(first: int) -> Iterator[Batch]:
            for step, batch in enumerate(picks[first:], first):
                where = torch.from_numpy(batch).to(device())
                tensors = {region: tensor[where] / LEVELS for region, tensor in self.tensors.items()}
                yield (
                    {region: each.flip(3) for region, each in tensors.items()} if step % 2 else tensors,
                    classes[batch],
                )

        return BatchLoader(np.bincount(classes[rows]).tolist(), len(picks), batches)


def train_starter_network(
    examples: Examples,
    *,
    starts: Mapping[str, Architecture | BranchWeights],
    schedule: Schedule,
    seed: int,
    species: Sequence[str] = tuple(FAKES),
    checkpoint: Path | None = None,
    progress: Progress = silent,
) -> bytes:
    loader = examples.loader(species, schedule, seed)
    branches = train_branches(starts, loader, schedule, seed, checkpoint, progress)
    return branches_graph({region: branch.export() for region, branch in branches.items()}, COMPACT)
