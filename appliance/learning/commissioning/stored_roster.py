"""What a model keeps of each person and attack, so that a later fit can add to them or forget one.

That is their features, their frame counts and checksums. It is never a name or a picture.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from appliance.core.arrays import Array
from appliance.learning.commissioning.data import Subject, Survey
from appliance.learning.commissioning.roster import COUNTS, Record
from appliance.learning.table import Kind, Origin, Table
from appliance.model.fingerprints import Fingerprints
from appliance.model.model import Model
from appliance.wire.frame import SIMULATOR

# Arrays beside the reference rows. Format 3 has only `COUNTS`.
_MARKS = "roster_marks"  # for each group: whether it is simulated, and whether its film showed no life
_RENDERED = "roster_rendered"  # for each group: how many attacks were drawn on it
_NAMES = "roster_names"  # for each group: the checksums of the names that it goes by
_IMAGES, _SUBJECTS = "roster_images", "roster_subjects"  # pairs of a group and one of its fingerprints


def earlier_records(base: Model) -> list[Record]:
    """Those whom the base was commissioned on."""
    stored, fitted_on = base.reference, base.fitted_on
    if COUNTS not in stored or not fitted_on:
        return []
    table, count, records = Table.from_reference(stored), len(stored[COUNTS]), []
    marks, names = stored.get(_MARKS, np.zeros((count, 2))), stored.get(_NAMES, np.zeros((count, 3), int))
    images, subjects = (_sets_of(stored.get(name), count) for name in (_IMAGES, _SUBJECTS))
    for group, (usable, refused) in enumerate(stored[COUNTS].tolist()):
        rows = table.where(table.site & (table.group == group))
        attack, rendered = bool(rows.attack.all()), bool((rows.kind == Kind.RENDERED_ATTACK).all())
        simulated, lifeless = map(bool, marks[group])
        subject = Subject(
            f"earlier {'attack' if attack else 'person'} {group + 1}",
            (),
            attack,
            {SIMULATOR} if rendered or simulated else set(fitted_on.cameras),
        )
        found = Survey(
            usable=usable,
            picked=int(np.isin(rows.kind, (Kind.LIVE, Kind.REAL_ATTACK)).sum()),
            unusable=refused,
            frame_sizes=set(fitted_on.frame_sizes),
        )
        record = Record(subject, found, group, rows, bool(rows.origin[0] == Origin.VOUCHED), earlier=True)
        record.names = tuple(names[group].tolist())
        record.rendered = int(stored[_RENDERED][group]) if _RENDERED in stored else 0
        record.lifeless = lifeless and base.presentation.needs_life
        record.fingerprints = Fingerprints(frozenset(images[group]), frozenset(subjects[group]))
        records.append(record)
    return records


def with_roster(model: Model, records: Sequence[Record]) -> Model:
    """The `records` that were not left out take the place of those that the model holds."""
    kept = [(record, record.table) for record in records if record.table and not record.omitted]
    inherited = model.fingerprints or Fingerprints()  # of the network's training, and of format 3's people
    for earlier in earlier_records(model):
        inherited -= earlier.fingerprints
    own = [record.fingerprints - inherited for record, _ in kept]
    stored = Table.from_reference(model.reference)
    tables = [replace(table, group=np.full_like(table.group, group)) for group, (_, table) in enumerate(kept)]
    reference = Table.join([stored.where(~stored.site), *tables]).to_reference() | {
        COUNTS: np.array([(record.survey.usable, record.survey.unusable) for record, _ in kept]),
        _MARKS: np.array([(record.simulated, record.lifeless) for record, _ in kept]),
        _RENDERED: np.array([record.rendered for record, _ in kept]),
        _NAMES: np.array([record.names for record, _ in kept], np.int64),
        _IMAGES: _pairs_of([each.images for each in own]),
        _SUBJECTS: _pairs_of([each.subjects for each in own]),
    }
    fingerprints = Fingerprints(
        inherited.images.union(*(each.images for each in own)),
        inherited.subjects.union(*(each.subjects for each in own)),
    )
    return replace(model, reference=reference, fingerprints=fingerprints)


def _pairs_of(sets: Sequence[Collection[int]]) -> Array:
    pairs = [(group, digest) for group, each in enumerate(sets) for digest in sorted(each)]
    return np.array(pairs, np.int64).reshape(-1, 2)


def _sets_of(pairs: Array | None, count: int) -> list[set[int]]:
    sets: list[set[int]] = [set() for _ in range(count)]
    for group, digest in () if pairs is None else pairs.tolist():
        sets[group].add(digest)
    return sets
