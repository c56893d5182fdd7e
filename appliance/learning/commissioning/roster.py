"""Everyone whom a commissioning saw, whether or not it could use them."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from appliance.analysis.analyser import Analyser
from appliance.core.arrays import Array
from appliance.core.progress import Progress
from appliance.errors import IrispadError
from appliance.learning.commissioning.data import Subject, Survey, survey
from appliance.learning.rows import Rows
from appliance.learning.table import Kind, Origin, Table
from appliance.learning.targets import MIN_FRAMES
from appliance.model.fingerprints import subject_digest
from appliance.model.model import Model
from appliance.runtime.choice import CPU
from appliance.wire.decision import Reason
from appliance.wire.frame import SIMULATOR

_FRAMES_A_SUBJECT = 24
_FRAMES_IN_ALL = 1200  # more people give fewer frames each, so that the SVM stays quick
_STORED = "roster"  # beside the reference rows: each site group, its usable frames and its refused ones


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

    @property
    def simulated(self) -> bool:
        return self.subject.cameras == {SIMULATOR}

    @property
    def counts(self) -> bool:
        return not (self.subject.attack or self.omitted) and self.survey.usable >= MIN_FRAMES


def vouched_among(subjects: Sequence[Subject], names: Collection[str]) -> set[int]:
    """A person goes by their name in the report, or by their file's."""
    chosen = set()
    people = {index: each.name for index, each in enumerate(subjects) if not each.attack}
    for name in names:
        wanted = subject_digest(name)
        found = [index for index, each in people.items() if subject_digest(each) == wanted] or [
            index
            for index, each in people.items()
            if wanted in (subject_digest(Path(each).name), subject_digest(Path(each).stem))
        ]
        if len(found) != 1:
            known = ", ".join([people[index] for index in found or people][:10])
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
    first_group, records = len(base.reference.get(_STORED, ())), []
    owners: dict[int, str] = {}
    with Analyser(base, CPU) as analyser:
        for index, subject in enumerate(subjects):
            progress("Reading eyes and rendering attacks", index, len(subjects))
            rng = np.random.default_rng([seed, index])
            found, images = survey(subject, analyser.inspector, wanted, rng)
            records.append(record := Record(subject, found, first_group + index, None, index in vouched))
            if copies := found.digests & owners.keys():
                record.omitted, record.copy = f"has the same pictures as {owners[min(copies)]}", True
            elif not images:
                record.omitted = _why_unusable(found.refused)
            else:
                owners |= dict.fromkeys(found.digests, subject.name)
                maker = Rows(analyser.inspector, analyser.extractor, rng)
                rows = list((maker.attack if subject.attack else maker.live)(images, wanted))
                if subject.attack and record.simulated:
                    rows = [(Kind.RENDERED_ATTACK, features) for _, features in rows]
                record.table = Table.of(rows, record.group, Origin.VOUCHED if record.vouched else Origin.SITE)
    return records


def earlier_records(base: Model) -> list[Record]:
    """Those whom the base was commissioned on. It keeps their features and counts, and no name or picture."""
    table, records, fitted_on = Table.from_reference(base.reference), [], base.fitted_on
    for group, (usable, refused) in enumerate(base.reference.get(_STORED, np.empty(0)).tolist()):
        rows = table.where(table.site & (table.group == group))
        attack, rendered = bool(rows.attack.all()), bool((rows.kind == Kind.RENDERED_ATTACK).all())
        subject = Subject(
            f"earlier {'attack' if attack else 'person'} {group + 1}",
            (),
            attack,
            {SIMULATOR} if rendered else set(fitted_on.cameras if fitted_on else ()),
        )
        found = Survey(
            usable=usable,
            picked=int(np.isin(rows.kind, (Kind.LIVE, Kind.REAL_ATTACK)).sum()),
            unusable=refused,
            frame_sizes=set(fitted_on.frame_sizes if fitted_on else ()),
        )
        vouched = bool(rows.origin[0] == Origin.VOUCHED)
        records.append(Record(subject, found, group, rows, vouched, earlier=True))
    return records


def to_reference(reference: Table, records: Sequence[Record]) -> dict[str, Array]:
    """What a later commissioning needs, to add people to this one."""
    kept = [(record.survey, record.table) for record in records if record.table and not record.omitted]
    tables = [replace(table, group=np.full_like(table.group, group)) for group, (_, table) in enumerate(kept)]
    counts = np.array([(found.usable, found.unusable) for found, _ in kept])
    return Table.join([reference, *tables]).to_reference() | {_STORED: counts}


def _why_unusable(refused: Counter[Reason]) -> str:
    for reason, _ in refused.most_common(1):
        return f"no usable frame, mostly {reason} ({reason.advice})"
    return "no readable frame"
