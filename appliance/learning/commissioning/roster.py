"""Everyone whom a commissioning saw, whether or not it could use them."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from appliance.analysis.analyser import Analyser
from appliance.core.progress import Progress
from appliance.errors import IrispadError
from appliance.learning.commissioning.data import Subject, Survey, survey
from appliance.learning.commissioning.report import AtTheDoor
from appliance.learning.commissioning.trial import DoorTrial
from appliance.learning.rows import Rows
from appliance.learning.table import Kind, Origin, Table
from appliance.learning.targets import MIN_FRAMES
from appliance.model.fingerprints import Fingerprints, subject_digest
from appliance.model.model import Model
from appliance.runtime.choice import CPU
from appliance.wire.decision import Reason
from appliance.wire.events import Outcome
from appliance.wire.frame import SIMULATOR

_FRAMES_A_SUBJECT = 24
_FRAMES_IN_ALL = 1200  # more people give fewer frames each, so that the SVM stays quick
COUNTS = "roster"  # stored beside the reference rows: each site group, its usable frames and its refused ones


@dataclass
class Record:
    """One person, or one attack."""

    subject: Subject
    survey: Survey
    group: int
    table: Table | None
    vouched: bool = False
    earlier: bool = False  # the base model was commissioned on them
    omitted: str | None = None  # why
    copy: bool = False  # it repeats another's pictures, and is in no count
    unlike_others: bool = False
    door: AtTheDoor | None = None
    lifeless: bool = False  # they were filmed and never showed life, so they may be a picture
    rendered: int = 0  # attacks drawn on their eye, with those that the quality limits refused; 0 if unknown
    names: tuple[int, ...] = (0, 0, 0)  # see `_names_of`; zeros where they are not known
    fingerprints: Fingerprints = field(default_factory=Fingerprints)

    @property
    def simulated(self) -> bool:
        return self.subject.cameras == {SIMULATOR}

    @property
    def counts(self) -> bool:
        return not (self.subject.attack or self.omitted or self.lifeless) and self.survey.usable >= MIN_FRAMES


def _names_of(subject: Subject) -> tuple[int, ...]:
    """Checksums of its name in the report, and of its file's. An attack goes by whom it copies, if known."""
    path = Path(name := subject.identity if subject.attack and subject.identity else subject.name)
    return tuple(map(subject_digest, (name, path.name, path.stem)))


def _called(name: str, names: Sequence[tuple[int, ...]]) -> list[int]:
    """The places of those with that name in the report or, if there are none, with a file of that name."""
    wanted = subject_digest(name)
    return [index for index, each in enumerate(names) if each[0] == wanted] or [
        index for index, each in enumerate(names) if wanted in each
    ]


def vouched_among(subjects: Sequence[Subject], names: Collection[str]) -> set[int]:
    chosen = set()
    people = [index for index, each in enumerate(subjects) if not each.attack]
    for name in names:
        found = [people[place] for place in _called(name, [_names_of(subjects[index]) for index in people])]
        if len(found) != 1:
            known = ", ".join([subjects[index].name for index in found or people][:10])
            raise IrispadError(
                f"{'several people are' if found else 'nobody is'} called {name}",
                f"Vouch for one of: {known}",
            )
        chosen.add(found[0])
    return chosen


def read_records(
    subjects: Sequence[Subject], vouched: Collection[int], base: Model, seed: int, progress: Progress
) -> list[Record]:
    wanted = int(np.clip(_FRAMES_IN_ALL // len(subjects), 1, _FRAMES_A_SUBJECT))
    first_group, records = len(base.reference.get(COUNTS, ())), []
    owners: dict[int, str] = {}
    with Analyser(base, CPU) as analyser:
        for index, subject in enumerate(subjects):
            progress("Reading eyes and rendering attacks", index, len(subjects))
            rng = np.random.default_rng([seed, index])
            trial = None if subject.attack else DoorTrial(base)
            found, images = survey(subject, analyser.inspector, wanted, rng, trial)
            records.append(record := Record(subject, found, first_group + index, None, index in vouched))
            record.names, record.door = _names_of(subject), trial.result() if trial else None
            record.fingerprints = Fingerprints(
                frozenset(found.fingerprints), frozenset([subject_digest(subject.identity)])
            )
            if record.door and base.presentation.needs_life:
                record.lifeless = record.door.outcome is not Outcome.ACCEPTED
            if copies := found.digests & owners.keys():
                record.omitted, record.copy = f"has the same pictures as {owners[min(copies)]}", True
            elif not images:
                record.omitted = _why_unusable(found.refused)
            else:
                owners |= dict.fromkeys(found.digests, subject.name)
                maker = Rows(analyser.inspector, analyser.extractor, rng)
                rows = list((maker.attack if subject.attack else maker.live)(images, wanted))
                record.rendered = 0 if subject.attack else wanted
                if subject.attack and record.simulated:
                    rows = [(Kind.RENDERED_ATTACK, features) for _, features in rows]
                record.table = Table.of(rows, record.group, Origin.VOUCHED if record.vouched else Origin.SITE)
    return records


def _why_unusable(refused: Counter[Reason]) -> str:
    for reason, _ in refused.most_common(1):
        return f"no usable frame, mostly {reason} ({reason.advice})"
    return "no readable frame"
