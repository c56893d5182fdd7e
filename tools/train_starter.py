#!/usr/bin/env python3
"""Trains the starter model on the simulator alone. It needs the `train` extra."""

import argparse
from pathlib import Path

import cv2

from appliance.core.terminal import progress_bar
from appliance.learning.networks.batches import Schedule
from appliance.learning.starter import starter_model
from appliance.learning.torch_side.branches import Architecture
from appliance.learning.torch_side.starter_network import Examples, train_starter_network
from appliance.model.folder import check_model_output, save_model


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("out", type=Path, help="the model folder to write")
    parser.add_argument("--people", type=int, default=10_000, help="for the network; each needs 0.8 MB")
    parser.add_argument("--reference", type=int, default=2_500, help="other people, for the classifier")
    parser.add_argument("--epochs", type=int, default=Schedule.epochs)
    parser.add_argument(
        "--widths", type=int, nargs="+", default=Architecture.widths, help="channels in each block"
    )
    parser.add_argument(
        "--depths", type=int, nargs="+", default=Architecture.depths, help="convolutions in each block"
    )
    parser.add_argument("--network", type=Path, help="keep this ONNX graph, and fit only the rest")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--force", action="store_true", help="replace an existing model")
    options = parser.parse_args()

    cv2.setNumThreads(1)
    check_model_output(options.out, options.force)
    with progress_bar() as progress:
        if options.network:
            network = options.network.read_bytes()
        else:
            network = train_starter_network(
                Examples.simulated(options.people, options.seed, progress),
                architecture=Architecture(tuple(options.widths), tuple(options.depths)),
                schedule=Schedule(epochs=options.epochs),
                seed=options.seed,
                progress=progress,
            )
        model = starter_model(network, people=options.reference, seed=options.seed, progress=progress)
    print(f"Wrote model {save_model(model, options.out, options.force).id} to {options.out}")


if __name__ == "__main__":
    main()
