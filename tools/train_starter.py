#!/usr/bin/env python3
"""Trains the starter model on the simulator alone. It needs the `train` extra."""

import argparse
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2

from appliance.core.progress import Progress
from appliance.core.terminal import progress_bar
from appliance.iris.regions import REGIONS
from appliance.learning.networks.batches import Schedule
from appliance.learning.networks.graph import BranchWeights, pooled_branches
from appliance.learning.table import Table
from appliance.learning.torch_side.branches import Architecture
from appliance.model.folder import check_model_output, load_model, save_model
from tools.training.starter import starter_model
from tools.training.starter_network import Examples, train_starter_network

TUNING = Schedule(
    epochs=5, batch=32, learning_rate=1e-3, weight_decay=0.01, clip=5, frozen_blocks=1, head_rate=10
)


def trained(options: argparse.Namespace, progress: Progress) -> bytes:
    starts: Mapping[str, Architecture | BranchWeights]
    if options.tune:
        starts, schedule = pooled_branches(load_model(options.tune).network), TUNING
    else:
        architecture = Architecture(tuple(options.widths), tuple(options.depths))
        starts, schedule = dict.fromkeys(REGIONS, architecture), Schedule()
    draw = partial(Examples.cached, options.work) if options.work else Examples.simulated
    return train_starter_network(
        draw(options.people, options.seed, progress),
        starts=starts,
        schedule=replace(schedule, epochs=options.epochs or schedule.epochs),
        seed=options.seed,
        checkpoint=options.work and options.work / "checkpoint.pt",
        progress=progress,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("out", type=Path, help="the model folder to write")
    parser.add_argument("--people", type=int, default=10_000, help="for the network; each needs 0.8 MB")
    parser.add_argument("--reference", type=int, default=2_500, help="other people, for the classifier")
    parser.add_argument("--tune", type=Path, metavar="MODEL", help="start from this model's network")
    parser.add_argument("--epochs", type=int, help=f"else {Schedule.epochs}, or {TUNING.epochs} with --tune")
    parser.add_argument("--work", type=Path, help="keeps the examples and a checkpoint, to resume one run")
    parser.add_argument(
        "--widths", type=int, nargs="+", default=Architecture.widths, help="channels in each block"
    )
    parser.add_argument(
        "--depths", type=int, nargs="+", default=Architecture.depths, help="convolutions in each block"
    )
    parser.add_argument("--network", type=Path, help="keep this ONNX graph, and fit only the rest")
    parser.add_argument(
        "--extend", type=Path, metavar="MODEL", help="keep this model's network, and add to its reference set"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--force", action="store_true", help="replace an existing model")
    options = parser.parse_args()

    cv2.setNumThreads(1)
    check_model_output(options.out, options.force)
    with progress_bar() as progress:
        earlier = None
        if options.extend:
            base = load_model(options.extend)
            network, earlier = base.network, Table.from_reference(base.reference)
        else:
            network = options.network.read_bytes() if options.network else trained(options, progress)
        model = starter_model(
            network, people=options.reference, seed=options.seed, earlier=earlier, progress=progress
        )
    print(f"Wrote model {save_model(model, options.out, options.force).id} to {options.out}")


if __name__ == "__main__":
    main()
