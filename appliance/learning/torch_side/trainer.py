"""Trains branches side by side, each with its own softmax head."""

import math
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from appliance.core.progress import Progress, silent
from appliance.errors import IrispadError
from appliance.learning.networks.batches import BatchLoader, Schedule
from appliance.learning.networks.graph import BranchWeights
from appliance.learning.torch_side.branches import Architecture, Branch

_CHECKPOINT_EVERY = 5.0  # seconds, or longer where saving would take over a twentieth of the time


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def train_branches(
    starts: Mapping[str, Architecture | BranchWeights],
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
    bodies, heads = [], []
    for branch in branches.values():
        branch.blocks[: schedule.frozen_blocks].requires_grad_(False)
        bodies += [*branch.blocks.parameters(), *branch.dense.parameters()]
        heads += branch.head.parameters()
    groups, rate = [{"params": bodies}, {"params": heads}], schedule.learning_rate
    optimiser = (
        torch.optim.SGD(groups, rate, 0.9, weight_decay=schedule.weight_decay)
        if schedule.optimiser == "sgd"
        else torch.optim.AdamW(groups, weight_decay=schedule.weight_decay)
    )
    scheduler = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, [rate, rate * schedule.head_rate], loader.steps, pct_start=0.15
    )
    scaler = torch.amp.GradScaler(where, enabled=where == "cuda")
    # Smoothed labels stop the features from collapsing onto the species that were shown.
    loss_of = nn.CrossEntropyLoss(weight=_balanced(loader.counts).to(where), label_smoothing=0.05)
    mixed = where == "cuda" or torch.cpu._is_avx512_bf16_supported()

    parts = {"network": network, "optimiser": optimiser, "scheduler": scheduler, "scaler": scaler}
    done, step_name = 0, f"Training the branches on {where}"
    save_at = -math.inf  # after the first step, so that a full disk shows at once
    if checkpoint and checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        for name, part in parts.items():
            if saved[name]:
                part.load_state_dict(saved[name])
        done, step_name = saved.pop("done"), f"Resuming the training on {where}"
        saved.clear()

    progress(step_name, done, loader.steps)
    for step, (tensors, classes) in enumerate(loader.batches(done), start=done):
        torch.manual_seed(int(np.random.default_rng([seed, step]).integers(2**62)))
        truth, total = torch.as_tensor(classes).to(where), torch.zeros((), device=where)
        for region, branch in branches.items():
            tensor = torch.as_tensor(tensors[region]).to(where, memory_format=torch.channels_last)
            with torch.autocast(where, enabled=mixed):
                logits = branch(tensor)
            loss = loss_of(logits.float(), truth)
            scaler.scale(loss).backward()
            total += loss.detach()
        if not math.isfinite(total.item()):
            raise IrispadError("the training diverged", "Give a lower `learning_rate=RATE`")
        if schedule.clip:
            scaler.unscale_(optimiser)
            for branch in branches.values():
                nn.utils.clip_grad_norm_(branch.parameters(), schedule.clip)
        scaler.step(optimiser)
        scaler.update()
        optimiser.zero_grad()
        scheduler.step()
        if checkpoint and (started := time.monotonic()) > save_at:
            draft = checkpoint.with_suffix(".draft")
            torch.save({"done": step + 1} | {name: part.state_dict() for name, part in parts.items()}, draft)
            draft.replace(checkpoint)
            save_at = time.monotonic() + max(_CHECKPOINT_EVERY, 20 * (time.monotonic() - started))
        progress(step_name, step + 1, loader.steps)
    return branches


def _balanced(counts: Sequence[int]) -> torch.Tensor:
    """Bona fide weighs as much as all the attacks together, and each species as much as any other."""
    weights = 1 / torch.tensor(counts).clamp(min=1)
    weights[0] *= len(counts) - 1
    return weights
