"""Trains branches side by side, each with its own softmax head."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import nn

from appliance.core.progress import Progress, silent
from appliance.errors import IrispadError
from appliance.learning.networks.batches import BatchLoader, Schedule
from appliance.learning.networks.graph import BranchWeights
from appliance.learning.torch_side.branches import Branch
from appliance.learning.torch_side.checkpoint import Checkpoint

_CLIP = 5  # of the gradient's norm: without batch normalisation a branch can blow up


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def mixed_precision(where: str, dtype: torch.dtype | None = None) -> torch.autocast:
    """Computes in 16 bits on a device where that is faster."""
    return torch.autocast(where, dtype, enabled=where == "cuda" or torch.cpu._is_avx512_bf16_supported())


def seed_step(seed: int, step: int) -> None:
    """Gives each step its own dropout, so that a resumed training draws the same."""
    torch.manual_seed(int(np.random.default_rng([seed, step]).integers(2**62)))


def train_branches(
    starts: Mapping[str, BranchWeights],
    loader: BatchLoader,
    schedule: Schedule,
    seed: int,
    checkpoint: Path | None = None,
    progress: Progress = silent,
) -> dict[str, Branch]:
    """After a kill it goes on from the `checkpoint`, to the same weights as an unbroken run on a CPU."""
    torch.manual_seed(seed)
    where = device()
    branches = {region: Branch(start, len(loader.counts)) for region, start in starts.items()}
    network = nn.ModuleDict(branches).to(where, memory_format=torch.channels_last)
    parameters, rate = network.parameters(), schedule.learning_rate
    optimiser = (
        torch.optim.SGD(parameters, rate, 0.9, weight_decay=schedule.weight_decay)
        if schedule.optimiser == "sgd"
        else torch.optim.AdamW(parameters, weight_decay=schedule.weight_decay)
    )
    scheduler = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, loader.steps, pct_start=0.15)
    scaler = torch.amp.GradScaler(where, enabled=where == "cuda")
    balanced = 1 / torch.tensor(loader.counts, device=where).clamp(min=1)
    # Smoothed labels stop the features from collapsing onto the species that were shown.
    loss_of = nn.CrossEntropyLoss(balanced, label_smoothing=0.05)

    state = Checkpoint(checkpoint, network=network, optimiser=optimiser, scheduler=scheduler, scaler=scaler)
    done = state.restore()
    step_name = f"{'Resuming the training' if done else 'Training the branches'} on {where}"
    progress(step_name, done, loader.steps)
    for step, (tensors, classes) in enumerate(loader.batches(done), start=done):
        seed_step(seed, step)
        truth, total = torch.as_tensor(classes).to(where), torch.zeros((), device=where)
        for region, branch in branches.items():
            tensor = torch.as_tensor(tensors[region]).to(where, memory_format=torch.channels_last)
            with mixed_precision(where):
                logits = branch(tensor)
            loss = loss_of(logits.float(), truth)
            scaler.scale(loss).backward()
            total += loss.detach()
        if not math.isfinite(total.item()):
            raise IrispadError("the training diverged", "Give a lower `learning_rate=RATE`")
        scaler.unscale_(optimiser)
        for branch in branches.values():
            nn.utils.clip_grad_norm_(branch.parameters(), _CLIP)
        scaler.step(optimiser)
        scaler.update()
        optimiser.zero_grad()
        scheduler.step()
        state.save_if_due(step + 1)
        progress(step_name, step + 1, loader.steps)
    return branches
