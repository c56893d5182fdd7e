"""Trains the starter model's network, on the simulator alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.optim import Adam, Muon

from appliance.core.arrays import Array
from appliance.core.progress import Progress, silent
from appliance.datasets.parallel import in_processes
from appliance.iris.regions import COMPACT, REGIONS
from appliance.learning.networks.graph import branches_graph
from appliance.learning.torch_side.checkpoint import Checkpoint
from appliance.learning.torch_side.trainer import device, seed_step
from tools.training.examples import CLASSES, EXAMPLES_A_PERSON, LEVELS, SPECIES, person_examples
from tools.training.starter_branch import WIDTHS, StarterBranch

_BATCH = 64
_WARM_UP = 50  # steps
_COOL_DOWN = 0.7  # of the steps, over which the learning rate falls to nothing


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
        tensors, classes = torch.load(path, map_location=device(), mmap=True, weights_only=True)
        return cls(tensors, classes.cpu().numpy())

    def batch(self, region: str, rows: Array, mirrored: bool) -> torch.Tensor:
        picked = self.tensors[region][torch.from_numpy(rows).to(device())]
        return (picked.flip(3) if mirrored else picked).contiguous(memory_format=torch.channels_last) / LEVELS


def train_starter_network(
    examples: Examples,
    *,
    epochs: int,
    seed: int,
    widths: Sequence[int] = WIDTHS,
    species: Sequence[str] = SPECIES,
    checkpoint: Path | None = None,
    progress: Progress = silent,
) -> bytes:
    """The kernels learn by Muon, which needs few steps. The rest learn by Adam."""
    torch.manual_seed(seed)
    rows = np.flatnonzero(np.isin(examples.classes, [0, *map(CLASSES.index, species)]))
    rng = np.random.default_rng(seed)
    order = np.concatenate([rng.permutation(rows) for _ in range(epochs)])
    batches = np.array_split(order, -(-len(order) // _BATCH))

    network = nn.ModuleDict({region: StarterBranch(widths, len(CLASSES)) for region in REGIONS}).to(device())
    kernels = [each for name, each in network.named_parameters() if name.endswith("matrix")]
    others = [each for name, each in network.named_parameters() if not name.endswith("matrix")]
    muon = Muon(kernels, 0.03, weight_decay=0.05)
    adam = Adam(others, 6e-3, betas=(0.9, 0.99), fused=True)
    state = Checkpoint(checkpoint, network=network, muon=muon, adam=adam)

    for step in range(state.restore(), len(batches)):
        seed_step(seed, step)
        batch, mirrored = batches[step], bool(step % 2)
        logits = [branch(examples.batch(region, batch, mirrored)) for region, branch in network.items()]
        _loss(logits, torch.from_numpy(examples.classes[batch]).to(device())).backward()
        pace = min((step + 1) / _WARM_UP, 1, (1 - step / len(batches)) / _COOL_DOWN)
        for optimiser in (muon, adam):
            optimiser.param_groups[0]["lr"] = pace * optimiser.defaults["lr"]
            optimiser.step()
        network.zero_grad()
        state.save_if_due(step + 1)
        progress(f"Training the branches on {device()}", step + 1, len(batches))
    return branches_graph({region: branch.export() for region, branch in network.items()}, COMPACT)


def _loss(logits: list[torch.Tensor], truth: torch.Tensor) -> torch.Tensor:
    """Each branch answers alone, and all answer together, as they do for the SVM."""
    # Smoothed labels stop the features from collapsing onto the species that were shown.
    loss_of = partial(nn.functional.cross_entropy, target=truth, label_smoothing=0.05)
    return loss_of(torch.stack(logits).sum(0) / 2) + sum(map(loss_of, logits))
