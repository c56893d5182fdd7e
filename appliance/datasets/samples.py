"""A dataset's pictures, surveyed once. What is kept of each is where it is, never its pixels."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path

import numpy as np
from msgspec import Struct

from appliance.analysis.inspector import Inspector
from appliance.analysis.locators import open_locator
from appliance.core.arrays import Array, Image
from appliance.core.files import text_of
from appliance.core.progress import Progress
from appliance.datasets.damage import one_cause
from appliance.datasets.journal import NO_JOURNAL, Journal
from appliance.datasets.lists import Entry
from appliance.datasets.unlit import UnlitFrames
from appliance.errors import IrispadError
from appliance.model.fingerprints import Fingerprints, digest_of, image_digest, subject_digest
from appliance.model.model import LocatorModel
from appliance.model.quality_limits import QualityLimits
from appliance.sources.source import Picture, Unreadable
from appliance.wire.decision import Reason
from appliance.wire.geometry import Boundaries

MOST_FRAMES_A_FILE = 32  # of a video, evenly spaced: neighbouring frames teach nothing new


class Finding(Struct, frozen=True):
    index: int  # in its file
    digest: int
    size: tuple[int, int]
    camera: str | None
    boundaries: Boundaries | None
    refusal: Reason | None  # what the quality gate would say

    @property
    def key(self) -> int:
        """A checksum of all in a picture that its features depend on."""
        return digest_of(repr((self.digest, self.boundaries)).encode())


@dataclass(frozen=True)
class Sample:
    entry: Entry
    found: Finding
    base: Path = Path()  # the current folder of the survey, which a cluster's worker does not share

    @property
    def file(self) -> Path:
        return self.base / self.entry.path

    @cached_property
    def group(self) -> int:
        """What stays together in a split: a subject or, where none is named, a file."""
        return subject_digest(self.entry.subject or text_of(self.entry.path))


def survey(
    entries: Sequence[Entry],
    locator: LocatorModel,
    skipped: Callable[[str], None],
    progress: Progress,
    journal: Journal = NO_JOURNAL,
) -> list[Sample]:
    """`skipped` hears once of each file that is unreadable, in whole or in part."""
    samples, base = [], Path.cwd()
    labels: dict[int, Entry] = {}
    results = journal.each_file(
        partial(_survey_file, locator),
        entries,
        kind=list[Finding | str],
        causes=locator,
        step="Finding the irises",
        progress=progress,
    )
    for entry, result in zip(entries, results, strict=True):
        parts = [result] if isinstance(result, str) else result
        for cause in one_cause([each for each in parts if isinstance(each, str)]):
            skipped(cause)
        for found in (each for each in parts if isinstance(each, Finding)):
            first = labels.setdefault(found.digest, entry)
            if first.attack != entry.attack and found.boundaries:
                raise IrispadError(
                    f"{first.path} and {entry.path} are the same picture, with opposite labels"
                )
            samples.append(Sample(entry, found, base))
    return samples


def distinct(samples: Iterable[Sample]) -> list[Sample]:
    """The first of each picture."""
    first: dict[int, Sample] = {}
    for sample in samples:
        first.setdefault(sample.found.digest, sample)
    return list(first.values())


@lru_cache(maxsize=1)
def _inspector(locator: LocatorModel) -> Inspector:
    """Once for each process: opening the networks takes longer than finding an eye."""
    return Inspector(open_locator(locator), QualityLimits())


def _survey_file(locator: LocatorModel, entry: Entry) -> list[Finding | str] | str:
    kept: list[tuple[int, Picture]] = []
    findings: list[Finding | str] = []
    stride, unlit, lit = 1, UnlitFrames(), itertools.count()
    try:
        for index, picture in enumerate(entry.contents()):
            if isinstance(picture, Unreadable):
                findings.append(text_of(str(picture.error)))
            elif not unlit.includes(picture) and next(lit) % stride == 0:
                kept.append((index, picture))
            if len(kept) > MOST_FRAMES_A_FILE:
                kept, stride = kept[::2], 2 * stride
    except IrispadError as error:
        return text_of(str(error))
    inspector = _inspector(locator)
    for index, picture in kept:
        image = picture.image
        found = inspector.inspect(image)
        size = (image.shape[1], image.shape[0])
        findings.append(
            Finding(index, image_digest(image), size, picture.camera, found.boundaries, found.reason)
        )
    return findings


def by_file(samples: Iterable[Sample]) -> list[list[Sample]]:
    files = defaultdict(list)
    for sample in samples:
        files[sample.entry.path].append(sample)
    return [sorted(each, key=lambda sample: sample.found.index) for each in files.values()]


def with_images(samples: Sequence[Sample]) -> Iterator[tuple[Sample, Image]]:
    """Reads the samples of one file again."""
    path, wanted = samples[0].file, {sample.found.index: sample for sample in samples}
    pictures = replace(samples[0].entry, path=path).contents()
    for index, picture in enumerate(itertools.islice(pictures, max(wanted) + 1)):
        sample = wanted.get(index)
        if sample and isinstance(picture, Picture) and image_digest(picture.image) == sample.found.digest:
            yield wanted.pop(index), picture.image
    if wanted:
        raise IrispadError(f"{path} changed while it was in use", "Run the command again")


def labels_of(samples: Sequence[Sample]) -> Array:
    return np.array([sample.entry.attack for sample in samples], bool)


def fingerprints_of(samples: Sequence[Sample]) -> Fingerprints:
    return Fingerprints(
        frozenset(sample.found.digest for sample in samples),
        frozenset(subject_digest(sample.entry.subject) for sample in samples),
    )


def thinned(samples: Sequence[Sample], most: int, seed: int) -> list[Sample]:
    """At most `most`, taken from bona fide and each species in turn, so that a rare one stays whole."""
    rng = np.random.default_rng(seed)
    turns: dict[tuple[bool, str], int] = defaultdict(int)
    species = max(len({sample.entry.species for sample in samples if sample.entry.attack}), 1)
    ranked = []
    for index in rng.permutation(len(samples)):
        entry = samples[index].entry
        turns[entry.attack, entry.species] += species if entry.attack else 1
        ranked.append((turns[entry.attack, entry.species], index))
    return [samples[index] for index in sorted(index for _, index in sorted(ranked)[:most])]
