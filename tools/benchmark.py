#!/usr/bin/env python3
"""Every speed figure in the docs, beside three VGG-19 passes on the same cores. Run it alone."""

import appliance.cli  # noqa: F401, I001  (first, so that the libraries load as they do in the command)

import argparse
import itertools
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import get_args

import cv2
import numpy as np
import psutil

from appliance.decision.judge import Judge
from appliance.training.graph import Graph, Layer
from appliance.iris.locate import locate
from appliance.model.folder import STARTER, load_model
from appliance.errors import IrispadError
from appliance.model.model import Model
from appliance.runtime.choice import CPU, RuntimeSettings
from appliance.runtime.runner import Precision
from appliance.runtime.onnx_runtime import OnnxRunner
from appliance.service.pipeline import run_pipeline
from appliance.simulation import clips, export
from appliance.sources.opening import open_path
from appliance.sources.source import Picture
from appliance.wire.decision import Decision, Timings
from appliance.wire.frame import Frame

MOST_FRAMES = 600
ROUNDS = 3  # baseline and subject take turns, so that a noisy spell hits both


def vgg19() -> bytes:
    """The paper's network up to its feature layer. Weights are random, which does not change its speed."""
    rng = np.random.default_rng(0)

    def layer(*shape: int) -> Layer:
        return rng.standard_normal(shape, np.float32) * np.float32((2 / np.prod(shape[1:])) ** 0.5), np.zeros(
            shape[0]
        )

    blocks, channels = [], 3
    for width, depth in ((64, 2), (128, 2), (256, 4), (512, 4), (512, 4)):
        blocks.append([layer(width, width if index else channels, 3, 3) for index in range(depth)])
        channels = width
    graph = Graph()
    end = graph.add("Flatten", graph.halve(graph.convolutions("image", blocks)[-1]))
    for inputs in (512 * 7 * 7, 4096):
        end = graph.add("Relu", graph.add("Gemm", end, *layer(4096, inputs), transB=1))
    return graph.serialise({"image": (1, 3, 224, 224)}, {end: (1, 4096)})


def milliseconds(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return 1000 * (time.perf_counter() - start)


def runtimes(model: Model) -> dict[str, RuntimeSettings]:
    """Those that start here."""
    found = {"onnxruntime fp32": CPU}
    for precision in get_args(Precision):
        try:
            model.start(settings := RuntimeSettings("tensorrt", precision)).close()
            found[f"tensorrt {precision}"] = settings
        except IrispadError as error:
            print(f"no tensorrt {precision}: {error}")
    return found


def in_process(frames: Sequence[Frame], model: Model) -> None:
    baseline: list[float] = []
    searches: list[float] = []
    available = runtimes(model)
    timings: dict[str, list[Timings]] = {name: [] for name in available}
    inputs = {"image": np.random.default_rng(0).random((1, 3, 224, 224), np.float32)}
    with closing(OnnxRunner(vgg19(), CPU.threads)) as runner:
        runner.run(inputs)
        for _ in range(ROUNDS):
            baseline += [sum(milliseconds(runner.run, inputs) for _ in range(3)) for _ in range(3)]
            for name, settings in available.items():
                with Judge(model, settings) as judge:
                    scored = [
                        (frame, each) for frame in frames if (each := judge.judge(frame)).score is not None
                    ]
                timings[name] += [decision.timings_ms for _, decision in scored]
            searches += [milliseconds(locate, frame.image) for frame, _ in scored[::4]]
    if not searches:
        raise SystemExit("error: no frame of this clip shows a usable eye")

    def cell(times: Sequence[float]) -> str:
        return f"{np.median(times):>11.2f} ms{np.median(baseline) / np.median(times):>6.0f}x"

    print(
        f"\nIn process: medians over {len(scored)} scored frames, and how many times faster than the baseline"
    )
    print(f"{'three VGG-19 passes':<22}{cell(baseline)}")
    print(f"{'locate from nothing':<22}{cell(searches)}")
    print(f"{'':<22}" + "".join(f"{name:>21}" for name in timings))
    for stage in Timings.__struct_fields__:
        print(
            f"{stage:<22}"
            + "".join(cell([getattr(each, stage) for each in column]) for column in timings.values())
        )


def through_processes(clip: Path, frames: int, model: Path) -> None:
    decisions: list[Decision] = []
    usage = []  # wall clock, CPU seconds, resident bytes
    with closing(run_pipeline(["--fps=30", "--", str(clip)], [f"--model={model}"])) as messages:
        worker = None
        for message in messages:
            worker = worker or next(
                child for child in psutil.Process().children() if "worker" in child.cmdline()
            )
            if isinstance(message, Decision):
                if message.sequence >= frames:
                    break
                decisions.append(message)
            elif decisions and decisions[-1].sequence < frames - 1:
                usage.append((time.monotonic(), sum(worker.cpu_times()[:2]), worker.memory_info().rss))
    wall, cpu, memory = np.array(usage).T
    latency = np.percentile([decision.latency_ms or 0 for decision in decisions], [50, 99])
    total = np.median([each.timings_ms.total or 0 for each in decisions if each.score is not None])
    print("\nThrough capture and worker processes, at 30 frames a second")
    print(f"decided               {len(decisions)} of {frames}")
    print(f"total                 median {total:.2f} ms")
    print(f"latency               median {latency[0]:.1f} ms, p99 {latency[1]:.1f} ms")
    print(f"worker's CPU          {np.ptp(cpu) / np.ptp(wall):.0%} of one core")
    print(f"worker's memory       {memory.max() / 1e6:.0f} MB resident")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "clip", type=Path, nargs="?", help="an NIR video of an eye; without one, a simulated clip"
    )
    parser.add_argument("--model", type=Path, default=STARTER)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        clip = options.clip or Path(scratch, "simulated.mp4")
        if not options.clip:
            export.write_clip(clip, 10 * clips.FPS, seed=0, done=lambda _: None)
        source = open_path(clip)
        pictures = itertools.islice(source.pictures, MOST_FRAMES)
        frames = [source.frame(picture) for picture in pictures if isinstance(picture, Picture)]
        print(f"{clip.name}: {len(frames)} frames of {frames[0].width}x{frames[0].height}")
        in_process(frames, load_model(options.model))
        through_processes(clip, len(frames), options.model)


if __name__ == "__main__":
    main()
