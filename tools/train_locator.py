#!/usr/bin/env python3
"""Trains the learned locator on the simulator alone, and writes the starter model with it.

It needs the `train` extra, and uses a GPU if there is one.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import cv2

from appliance.analysis.known_answers import with_known_answers
from appliance.core.terminal import progress_bar
from appliance.model.folder import check_model_output, load_model, save_model
from appliance.model.manifest import LearnedLocatorSpec
from appliance.model.model import LocatorModel
from tools.training.locator.corpus import draw_corpus
from tools.training.locator.trainer import Trainer


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("out", type=Path, help="the model folder to write")
    parser.add_argument("--pictures", type=int, default=100_000, help="simulated scenes, of 31 kB each")
    parser.add_argument("--steps", type=int, default=32_000)
    parser.add_argument("--batch", type=int, default=256, help="the outliner's; the finder's is half that")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--force", action="store_true", help="replace an existing model")
    options = parser.parse_args()

    cv2.setNumThreads(1)
    check_model_output(options.out, options.force)
    with progress_bar() as progress:
        chunks = draw_corpus(options.pictures, options.seed)
        graphs = Trainer(chunks, options.pictures, options.batch, options.seed).fit(options.steps, progress)
    model = with_known_answers(replace(load_model(), locator=LocatorModel(LearnedLocatorSpec(), graphs)))
    print(f"Wrote model {save_model(model, options.out, options.force).id} to {options.out}")


if __name__ == "__main__":
    main()
