"""Fits a model to one camera, from live eyes and attacks rendered onto them."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from msgspec import structs

from appliance.analysis.known_answers import with_known_answers
from appliance.core.progress import Progress, silent
from appliance.errors import IrispadError
from appliance.learning.calibration import check_target
from appliance.learning.classifier import fit_classifier
from appliance.learning.commissioning.assessment import assess
from appliance.learning.commissioning.data import Subject
from appliance.learning.commissioning.report import Report
from appliance.learning.commissioning.roster import Record, read_records, vouched_among
from appliance.learning.commissioning.screening import unlike_the_others
from appliance.learning.commissioning.stored_roster import earlier_records, with_roster
from appliance.learning.table import Kind, Table
from appliance.learning.targets import MIN_PEOPLE, TARGET_BPCER
from appliance.model.classifier import Classifier
from appliance.model.fitted_on import FittedOn
from appliance.model.model import Model
from appliance.model.typical import Typical

MAX_SUBJECTS = 2000
_MOST_TYPICAL = 200
_ANOTHER_CAMERA = "The base model's people were left out: the new frames have another size or camera name"


def commission(
    subjects: Sequence[Subject],
    base: Model,
    *,
    vouch: Collection[str] = (),
    allow_thin: bool = False,
    target_bpcer: float = TARGET_BPCER,
    seed: int = 0,
    progress: Progress = silent,
) -> tuple[Model, Report]:
    """Keeps the base's network and, if it was commissioned on the same camera, its people."""
    check_target(target_bpcer)
    if len(subjects) > MAX_SUBJECTS:
        raise IrispadError(
            f"{len(subjects)} subjects are more than the limit of {MAX_SUBJECTS}", "Give a list of fewer"
        )
    if not base.reference:
        raise IrispadError(
            f"model {base.id} is not a compact one, so it cannot be commissioned",
            "Run `irispad train` on this camera's recordings",
        )
    earlier, vouched = earlier_records(base), vouched_among(subjects, vouch)
    # What is plain from the names alone shows before anyone has stood at the camera.
    _check_enough(sum(not each.attack for each in (*subjects, *(r.subject for r in earlier))), allow_thin)
    records = _joined(
        earlier, read_records(subjects, vouched, base, seed, progress) if subjects else [], base
    )
    lost = [_ANOTHER_CAMERA] if earlier and not any(each.earlier for each in records) else []

    stored = Table.from_reference(base.reference)
    reference = stored.where(~stored.site)
    _check_enough(len(people := _people(records)), allow_thin, records, lost)
    progress("Comparing the people with each other", 0, 1)
    trusted = [each.group for each in people if each.vouched or each.earlier]
    odd = unlike_the_others(_table(reference, records), [each.group for each in people], trusted)
    for record in people:
        if record.group in odd:
            record.omitted = "looks like an attack, such as a textured lens"
            record.unlike_others = True
    _check_enough(len(_people(records)), allow_thin, records, lost)

    fit = fit_classifier(table := _table(reference, records), target_bpcer, progress)
    fitted_on = _fitted_on(records, fit.classifier, base)
    report = assess(records, table, fit, fitted_on, base.presentation, target_bpcer, allow_thin)
    report.warnings.extend(f"{each}." for each in lost)
    fitted_on = structs.replace(fitted_on, flaws=tuple(report.flaws))
    model = replace(with_roster(base, records), classifier=fit.classifier, fitted_on=fitted_on)
    return with_known_answers(model), report


def _joined(earlier: list[Record], new: list[Record], base: Model) -> list[Record]:
    """The earlier people say nothing about another camera, so they stay only for the same one."""
    if not (earlier and base.fitted_on and base.fingerprints):
        return new
    for record in _people(new):
        cameras = record.subject.cameras or [None]
        if not all(
            base.fitted_on.covers(size, each) for size in record.survey.frame_sizes for each in cameras
        ):
            return new
    for record in new:
        if record.table and not record.vouched and record.survey.fingerprints <= base.fingerprints.images:
            record.omitted, record.copy = "was in the earlier commissioning already", True
    return earlier + new


def _people(records: Sequence[Record]) -> list[Record]:
    return [each for each in records if not (each.subject.attack or each.omitted)]


def _table(reference: Table, records: Sequence[Record]) -> Table:
    return Table.join([reference, *(each.table for each in records if each.table and not each.omitted)])


def _fitted_on(records: Sequence[Record], classifier: Classifier, base: Model) -> FittedOn:
    """Beside real people, simulated ones count for nothing."""
    people = [each for each in _people(records) if not each.simulated] or _people(records)
    attacks = [each for each in records if each.subject.attack and not (each.omitted or each.simulated)]
    typical = list(base.fitted_on.typical if base.fitted_on and any(each.earlier for each in people) else ())
    for each in people:
        if each.table and each.survey.qualities:
            scores = classifier.scores(each.table.where(each.table.kind == Kind.LIVE).features)
            typical.append(Typical.of(each.survey.qualities, scores.tolist()))
    return FittedOn(
        people=(counted := sum(each.counts for each in people)),
        frames=sum(each.survey.picked for each in people),
        real_attack_frames=sum(each.survey.picked for each in attacks),
        thin=counted < MIN_PEOPLE,
        frame_sizes=tuple(sorted({size for each in people for size in each.survey.frame_sizes})),
        cameras=tuple(sorted({camera for each in people for camera in each.subject.cameras})),
        typical=tuple(typical[-_MOST_TYPICAL:]),
    )


def _check_enough(
    people: int, allow_thin: bool, records: Sequence[Record] = (), notes: Sequence[str] = ()
) -> None:
    omitted = [each for each in records if each.omitted]
    why = "".join(f"; {each.subject.name}: {each.omitted}" for each in omitted[:5])
    why += "".join(f". {note}" for note in notes)
    if people == 0:
        raise IrispadError(f"there is no live eye to commission on{why}")
    if people < MIN_PEOPLE and not allow_thin:
        vouch = "vouch for one who wears no lens with `vouch=NAME`, " * any(
            each.unlike_others for each in omitted
        )
        raise IrispadError(
            f"commissioning needs {MIN_PEOPLE} people, and this data has {people}{why}",
            f"Give more people, {vouch}or accept a weaker model with `allow_thin=True`",
        )
