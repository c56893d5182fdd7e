"""Trains the three branches, each with its own softmax head, and exports them as one graph."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from appliance.fitting.branches import Architecture, Branch
from appliance.fitting.graph import branches_graph
from appliance.fitting.samples import Progress, misplace, silent
from appliance.iris.regions import REGIONS, Preprocessing, region_tensors
from appliance.simulation.camera import vary
from appliance.simulation.shot import Shot
from appliance.wire.frame import Array


@dataclass(frozen=True)
class Schedule:
    epochs: int = 6
    batch: int = 48
    learning_rate: float = 3e-3
    weight_decay: float = 0.05


def train_network(
    shots: Sequence[Shot],
    classes: Sequence[int],
    preprocessing: Preprocessing,
    architecture: Architecture,
    schedule: Schedule,
    seed: int,
    progress: Progress = silent,
) -> bytes:
    """`classes` are 0 for bona fide and one number for each attack species. Returns the ONNX graph."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    targets = torch.tensor(classes)
    counts = targets.bincount()
    branches = {region: Branch(architecture, len(counts)) for region in REGIONS}
    network = nn.ModuleDict(branches).to(memory_format=torch.channels_last)
    batches = [
        batch
        for _ in range(schedule.epochs)
        for batch in np.array_split(rng.permutation(len(shots)), max(len(shots) // schedule.batch, 1))
    ]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=schedule.weight_decay)
    pace = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, schedule.learning_rate, len(batches), pct_start=0.15
    )
    # Smoothed labels stop the features from collapsing onto the rendered species.
    loss_of = nn.CrossEntropyLoss(weight=_balanced(counts), label_smoothing=0.05)

    for step, batch in enumerate(batches):
        samples = [_augmented(shots[index], preprocessing, rng) for index in batch]
        optimiser.zero_grad()
        for region, branch in branches.items():
            tensor = torch.from_numpy(np.concatenate([sample[region] for sample in samples]))
            with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
                logits = branch(tensor.contiguous(memory_format=torch.channels_last))
            loss_of(logits.float(), targets[batch]).backward()
        optimiser.step()
        pace.step()
        progress("Training the branches", step + 1, len(batches))
    return branches_graph({region: branch.export() for region, branch in branches.items()}, preprocessing)


def _balanced(counts: torch.Tensor) -> torch.Tensor:
    """Bona fide weighs as much as all the attacks together, and each species as much as any other."""
    weights = 1 / counts.clamp(min=1)
    weights[0] *= len(counts) - 1
    return weights


def _augmented(shot: Shot, preprocessing: Preprocessing, rng: Generator) -> dict[str, Array]:
    tensors = region_tensors(vary(shot, rng).image, misplace(shot.boundaries, rng), preprocessing)
    mirror = rng.choice([-1, 1])
    # Features are averages over position, so a third of a ring teaches nearly as much as all of it.
    width = preprocessing.ring[1] // 3
    start = rng.integers(width // 4, 2 * width - width // 4)
    return {
        region: tensor[..., ::mirror]
        if region == "whole"
        else tensor[..., ::mirror][..., start : start + width]
        for region, tensor in tensors.items()
    }
