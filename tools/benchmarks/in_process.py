"""A frame in a user's program, which leaves numpy's and OpenCV's threads as they come."""

import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import get_args

import cv2
import numpy as np
from msgspec.structs import asdict

from appliance import Decision, Detector, IrispadError, RuntimeSettings
from appliance.core.arrays import Image
from appliance.iris import bsif
from appliance.runtime.bsif_runner import BsifRunner
from appliance.runtime.choice import CPU
from appliance.runtime.onnx_runtime import OnnxRunner
from appliance.runtime.runner import Precision
from tools.benchmarks.baselines import INPUTS, densenet121, plain_bsif, vgg19
from tools.benchmarks.timing import ROUNDS, Times, milliseconds, show

BASELINE, WHOLE_FRAME = "three VGG-19 passes", "Detector.check"
FPS = 30
_TURNS = 6  # in each round, for the headline: one pass over a clip is shorter than a noisy spell


def timed(check: Callable[[Image, float], Decision], images: Iterable[Image]) -> list[tuple[float, Decision]]:
    """Of the frames that got a score. The others cost less."""
    results = []
    for number, image in enumerate(images):
        start = time.perf_counter()
        if (decision := check(image, number / FPS)).score is not None:
            results.append((1000 * (time.perf_counter() - start), decision))
    if not results:
        raise SystemExit("error: no frame of this clip shows a usable eye")
    return results


def in_process(images: Sequence[Image], model: Path, others: Sequence[Path]) -> Times:
    times: Times = defaultdict(list)
    engines, wide = _engines(model), [_in_full_hd(image) for image in images[:100]]
    with (
        closing(OnnxRunner(vgg19(), CPU.threads)) as vgg,
        closing(OnnxRunner(densenet121(), CPU.threads)) as dense,
    ):
        for _ in range(ROUNDS):
            for _ in range(_TURNS):
                times[BASELINE].append(sum(milliseconds(vgg.run, INPUTS) for _ in range(3)))
                times["one DenseNet-121 pass"] += [milliseconds(dense.run, INPUTS) for _ in range(5)]
                _add_stages(times, _stream(model, CPU, images))
            with _busy_core():
                times["beside a busy core"] += [taken for taken, _ in _stream(model, CPU, images)]
            times[f"at {FPS} frames a second"] += [
                taken for taken, _ in _stream(model, CPU, _paced(images[:100]))
            ]
            times["in 1920x1080"] += [taken for taken, _ in _stream(model, CPU, wide)]
            with Detector(model, CPU) as detector:
                alone = timed(lambda image, _: detector.check(image), images[::4])
            times["a lone picture, with its search"] += [taken for taken, _ in alone]
            for name, settings in engines.items():
                times[name] += [taken for taken, _ in _stream(model, settings, images)]
    for folder in others:
        times[f"with {folder.name}"] = [taken for taken, _ in _stream(folder, CPU, images[:15])]
    show("In process", times)
    for name in (WHOLE_FRAME, "beside a busy core"):
        print(f"{name}: mean {np.mean(times[name]):.2f} ms, p99 {np.percentile(times[name], 99):.2f} ms")
    return times


def _add_stages(times: Times, frames: Iterable[tuple[float, Decision]]) -> None:
    for taken, decision in frames:
        times[WHOLE_FRAME].append(taken)
        for stage, spent in asdict(decision.timings_ms).items():
            if spent and stage != "total":
                times[f"  {stage}"].append(spent)


def bsif_scales(image: Image) -> None:
    rng = np.random.default_rng(0)
    banks = {scale: rng.normal(0, 0.1, (8, *[bsif.size_of(scale)] * 2)) for scale in bsif.SCALES}
    times = defaultdict(list)
    with closing(BsifRunner(banks, 1)) as one, closing(BsifRunner(banks, CPU.threads)) as two:
        for _ in range(3 * ROUNDS):
            times["a plain cv2.filter2D loop"].append(milliseconds(plain_bsif, image, banks))
            times["ours, on one thread"].append(milliseconds(one.run, {"image": image}))
            times["ours, on two, as the worker runs it"].append(milliseconds(two.run, {"image": image}))
    show("BSIF, all 16 scales", times)


def _stream(model: Path, settings: RuntimeSettings, images: Iterable[Image]) -> list[tuple[float, Decision]]:
    with Detector(model, settings) as detector:
        return timed(lambda image, at: detector.check(image, source="left", at=at, live=False), images)


def _paced(images: Iterable[Image]) -> Iterator[Image]:
    """As a camera gives them. A core that has slept starts with cold caches."""
    for image in images:
        time.sleep(1 / FPS)
        yield image


@contextmanager
def _busy_core() -> Iterator[None]:
    """Stands for a recognition stage."""
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def _engines(model: Path) -> dict[str, RuntimeSettings]:
    """Those that start here."""
    found = {}
    for precision in get_args(Precision):
        try:
            Detector(model, settings := RuntimeSettings("tensorrt", precision)).close()
            found[f"tensorrt {precision}"] = settings
        except IrispadError as error:
            print(f"no tensorrt {precision}: {error}")
    return found


def _in_full_hd(image: Image) -> Image:
    """The same eye, at the same size, in a wider view."""
    down, across = max(1080 - image.shape[0], 0), max(1920 - image.shape[1], 0)
    return cv2.copyMakeBorder(
        image, down // 2, down - down // 2, across // 2, across - across // 2, cv2.BORDER_REPLICATE
    )
