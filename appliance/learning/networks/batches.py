"""What a network is shown, and in which order. Nothing here needs torch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from appliance.analysis.extractors import region_inputs
from appliance.core.arrays import Array
from appliance.datasets.parallel import in_threads
from appliance.datasets.samples import Sample, by_file, labels_of, with_images
from appliance.model.manifest import VggSpec
from appliance.simulation.variation import jitter

Tensors = dict[str, Array]  # by region
Batch = tuple[Tensors, Array]  # with the classes

_SHUFFLED_TOGETHER = 256  # images in memory at once; it parts the frames of one video
_MOST_MULTIPLIER = 20


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch: int
    learning_rate: float
    weight_decay: float
    optimiser: Literal["adamw", "sgd"] = "adamw"


@dataclass(frozen=True)
class BatchLoader:
    counts: Sequence[int]  # of each class; 0 is bona fide
    steps: int
    batches: Callable[[int], Iterator[Batch]]  # from that step on


def stacked(examples: Sequence[Tensors]) -> Tensors:
    return {region: np.concatenate([each[region] for each in examples]) for region in examples[0]}


def dataset_loader(samples: Sequence[Sample], spec: VggSpec, schedule: Schedule, seed: int) -> BatchLoader:
    """The paper's augmentation: fresh errors in the circles, and multipliers that balance the classes.

    An error in the iris's circle shifts and crops the whole region, too.
    """
    counts = np.bincount(labels_of(samples), minlength=2)
    multipliers = np.minimum(np.rint(counts.max() / counts), _MOST_MULTIPLIER).astype(int)
    files = [file for file in by_file(samples) for _ in range(multipliers[int(file[0].entry.attack)])]

    def chunks() -> Iterator[list[list[Sample]]]:
        rng = np.random.default_rng(seed)
        for _ in range(schedule.epochs):
            chunk, held = [], 0
            for index in rng.permutation(len(files)):
                chunk.append(files[index])
                if (held := held + len(files[index])) >= max(_SHUFFLED_TOGETHER, schedule.batch):
                    yield chunk
                    chunk, held = [], 0
            if chunk:
                yield chunk

    def steps_in(chunk: list[list[Sample]]) -> int:
        return -(-sum(map(len, chunk)) // schedule.batch)

    def batches(first: int) -> Iterator[Batch]:
        for number, chunk in enumerate(chunks()):
            if first < steps_in(chunk):
                read = in_threads(partial(_augmented, spec, (seed, number)), list(enumerate(chunk)))
                examples = [example for file in read for example in file]
                order = np.random.default_rng([seed, number]).permutation(len(examples))
                for picks in np.array_split(order, steps_in(chunk))[first:]:
                    yield stacked([examples[n][0] for n in picks]), np.array([examples[n][1] for n in picks])
                del examples
            first = max(first - steps_in(chunk), 0)

    return BatchLoader((counts * multipliers).tolist(), sum(map(steps_in, chunks())), batches)


def _augmented(
    spec: VggSpec, seed: tuple[int, int], job: tuple[int, list[Sample]]
) -> list[tuple[Tensors, int]]:
    place, file = job
    rng = np.random.default_rng([*seed, place + 1])
    return [
        (region_inputs(spec, image, jitter(sample.found.boundaries, rng)), int(sample.entry.attack))
        for sample, image in with_images(file)
        if sample.found.boundaries
    ]
