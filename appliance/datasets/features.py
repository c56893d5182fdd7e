"""Features of a dataset, on disk as they are computed, so that a rerun or another fold reuses them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from appliance.analysis.extractors import Extractor
from appliance.core.progress import Progress
from appliance.datasets.cluster import spread
from appliance.datasets.parallel import in_threads
from appliance.datasets.samples import Sample, by_file, distinct, with_images
from appliance.model.classifier import Features


def extract(
    samples: Sequence[Sample], extractor: Extractor, progress: Progress
) -> Iterator[tuple[Sample, Features]]:
    files, done = by_file(samples), 0
    # A GPU here is quicker than a cluster's cores, and cannot be sent to them.
    work = partial(_of_file, extractor)
    on_gpu = extractor.runner.on_gpu
    results = (
        in_threads(work, files) if on_gpu else spread(work, files, lambda file: [file[0].file], in_threads)
    )
    for file, features in zip(files, results, strict=True):
        yield from zip(file, features, strict=True)
        progress("Computing features", done := done + len(file), len(samples))


def _of_file(extractor: Extractor, file: list[Sample]) -> list[Features]:
    features = {
        sample.found.index: extractor.features(image, sample.found.boundaries)
        for sample, image in with_images(file)
    }
    return [features[sample.found.index] for sample in file]


class FeatureFile:
    """Fixed-size records: a picture's key, then its vectors."""

    def __init__(self, path: Path, sizes: Mapping[str, int]) -> None:
        self._path, self._names = path, list(sizes)
        self._record = np.dtype([("key", "<i8"), *((name, "<f4", (size,)) for name, size in sizes.items())])
        self._places: dict[int, int] = {}
        path.touch(0o600)
        with path.open("a+b") as file:
            file.truncate(file.tell() - file.tell() % self._record.itemsize)  # a kill may have cut the last
            file.seek(0)
            while record := file.read(self._record.itemsize):
                self._places[int(np.frombuffer(record, self._record)["key"][0])] = len(self._places)

    def missing(self, samples: Sequence[Sample]) -> list[Sample]:
        return distinct(each for each in samples if each.found.key not in self._places)

    def clear(self) -> None:
        self._path.write_bytes(b"")
        self._places.clear()

    def complete(self, samples: Sequence[Sample], start: Callable[[], Extractor], progress: Progress) -> None:
        """Starts an extractor only if some sample is missing."""
        if not (missing := self.missing(samples)):
            return
        with closing(start()) as extractor, self._path.open("ab") as file:
            for sample, features in extract(missing, extractor, progress):
                record = (sample.found.key, *(features[name][0] for name in self._names))
                file.write(np.array([record], self._record).tobytes())
                self._places[sample.found.key] = len(self._places)

    def of(self, samples: Sequence[Sample]) -> Features:
        records = np.memmap(self._path, self._record, "r")[[self._places[each.found.key] for each in samples]]
        return {name: np.asarray(records[name]) for name in self._names}
