#!/usr/bin/env python3
"""Trains the starter model on the simulator alone. It needs the `train` extra."""

import argparse
from functools import partial
from pathlib import Path

import cv2

from appliance.core.progress import Progress
from appliance.core.terminal import progress_bar
from appliance.model.folder import check_model_output, save_model
from tools.training.starter import starter_model
from tools.training.starter_branch import WIDTHS
from tools.training.starter_network import Examples, train_starter_network


def trained(options: argparse.Namespace, progress: Progress) -> bytes:
    run = "-".join(map(str, (options.people, options.seed, options.epochs, *options.widths)))
    draw = partial(Examples.cached, options.work) if options.work else Examples.simulated
    return train_starter_network(
        draw(options.people, options.seed, progress),
        epochs=options.epochs,
        seed=options.seed,
        widths=options.widths,
        checkpoint=options.work and options.work / f"checkpoint-{run}.pt",
        progress=progress,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("out", type=Path, help="the model folder to write")
    parser.add_argument("--people", type=int, default=12_000, help="for the network; each needs 0.8 MB")
    parser.add_argument("--reference", type=int, default=3_500, help="other people, for the classifier")
    parser.add_argument("--epochs", type=int, default=16)
    parser.add_argument("--work", type=Path, help="keeps the examples and a checkpoint, to resume one run")
    parser.add_argument("--widths", type=int, nargs="+", default=WIDTHS, help="channels in each block")
    parser.add_argument("--network", type=Path, help="keep this ONNX graph, and fit only the rest")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--force", action="store_true", help="replace an existing model")
    options = parser.parse_args()

    cv2.setNumThreads(1)
    check_model_output(options.out, options.force)
    with progress_bar() as progress:
        network = options.network.read_bytes() if options.network else trained(options, progress)
        model = starter_model(network, people=options.reference, seed=options.seed, progress=progress)
    print(f"Wrote model {save_model(model, options.out, options.force).id} to {options.out}")


if __name__ == "__main__":
    main()
