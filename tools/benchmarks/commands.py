"""Whole commands, as users run them, with their start-up."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from appliance.core.arrays import Image
from appliance.learning.commissioning.data import Subject
from appliance.learning.commissioning.fit import commission
from appliance.model.folder import load_model
from appliance.simulation.clips import FPS, volunteer
from appliance.sources.images import read_image
from tools.benchmarks.timing import Times, milliseconds

# Both lists are long enough to be shared among processes, so their difference leaves every start-up out.
_ROWS = (2000, 6000)
_FEW = 200
_SCORES = (1000, 1_000_000)
_PEOPLE = 20  # who give 12 images each


def commands(images: Sequence[Image], model: Path) -> Times:
    people = [Subject(str(number), list(volunteer(0, number, 10, FPS))) for number in range(10)]
    times = {"commissioning ten people": [milliseconds(commission, people, load_model())]}
    del people
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _write_images(folder, images)
        times["decoding an image"] = [milliseconds(read_image, path) for path in (folder / "few").iterdir()]
        irispad = partial(_irispad, folder)

        def judge(*arguments: object) -> float:
            return irispad(*arguments, "--model", model.absolute())

        few, many = (judge("evaluate", f"{rows}.csv") for rows in _ROWS)
        once = {
            "evaluate, an image": (many - few) / (_ROWS[1] - _ROWS[0]),
            f"evaluate, {_ROWS[1]:,} images": many,
            "check, one image": judge("check", "few/0.jpg"),
            f"check, a folder of {_FEW}": judge("check", "few"),
            f"run, a clip of {len(images)} frames": judge("run", "clip.avi"),
            f"score, {_FEW} images": judge("score", "few", "few.csv"),
            f"score, {_ROWS[1]:,} images": judge("score", f"{_ROWS[1]}.csv", "many.csv"),
            **{
                f"evaluate --scores, {rows:,} rows": irispad("evaluate", "--scores", _scores(folder, rows))
                for rows in _SCORES
            },
            f"simulate, {12 * _PEOPLE} images": irispad("simulate", "eyes", "--people", _PEOPLE),
            "features, of those": judge("features", "eyes/simulated.csv", "--out", "features"),
            "train --frozen, on those": irispad("train", "eyes/simulated.csv", "--frozen", "--out", "model"),
        }
    return times | {name: [each] for name, each in once.items()}


def _irispad(folder: Path, *arguments: object) -> float:
    command = [sys.executable, "-m", "appliance", *map(str, arguments)]
    environment = os.environ | {"XDG_STATE_HOME": str(folder)}
    start = time.perf_counter()
    done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
    if done.returncode > 1:
        raise SystemExit(done.stderr)
    return 1000 * (time.perf_counter() - start)


def _write_images(folder: Path, images: Sequence[Image]) -> None:
    """As JPEG files with their lists, and as a clip."""
    names = [f"{'few' if number < _FEW else 'more'}/{number}.jpg" for number in range(max(_ROWS))]
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(exist_ok=True)
        # A few grey levels apart, so that none is a picture that the model was fitted on.
        cv2.imwrite(str(folder / name), images[number % len(images)] ^ (number // len(images) & 7))
    for rows in _ROWS:
        lines = (f"{name},live,{number // 20}\n" for number, name in enumerate(names[:rows]))
        (folder / f"{rows}.csv").write_text("path,label,subject\n" + "".join(lines))
    codec, size = cv2.VideoWriter.fourcc(*"MJPG"), images[0].shape[::-1]
    clip = cv2.VideoWriter(str(folder / "clip.avi"), codec, FPS, size, isColor=False)
    for image in images:
        clip.write(image)
    clip.release()


def _scores(folder: Path, rows: int) -> Path:
    attack = np.arange(rows) % 2
    scores = np.random.default_rng(0).normal(0.3 + 0.4 * attack, 0.15).clip(0, 1)
    lines = (f"{row}.png,{row % 2},{row // 20},{score:.6f}\n" for row, score in enumerate(scores.tolist()))
    (path := folder / f"scores-{rows}.csv").write_text("path,label,subject,score\n" + "".join(lines))
    return path
