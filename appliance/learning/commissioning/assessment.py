"""Works out the report. Whoever was refused or left out stays in its counts."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import structs

from appliance.core.arrays import Array
from appliance.learning.classifier import Fit
from appliance.learning.commissioning.report import AtTheDoor, Errors, Report, SubjectReport
from appliance.learning.commissioning.roster import Record
from appliance.learning.commissioning.screening import looks_like_an_attack
from appliance.learning.sensors import Sensor, sensor_warnings
from appliance.learning.table import Kind, Origin, Table
from appliance.learning.targets import MIN_FRAMES, MIN_PEOPLE
from appliance.model.fitted_on import FittedOn
from appliance.model.manifest import PresentationRule
from appliance.wire.decision import Reason
from appliance.wire.events import Cause, Outcome, advice_for

# Beyond any of these, a model is not fit to use.
_MOST_UNUSABLE = 0.5  # of live frames; people blink, and step up and away
_MOST_STOPPED = 0.15  # of the usable ones
_MOST_RENDERED_PASSED = 0.1
_MOST_KEPT_OUT = 0.5  # of the people who were filmed

_KeptOut = dict[str, AtTheDoor]  # by name


def assess(
    records: Sequence[Record],
    table: Table,
    fit: Fit,
    fitted_on: FittedOn,
    rule: PresentationRule,
    target: float,
    allow_thin: bool,
) -> Report:
    people = [each for each in records if not (each.subject.attack or each.copy)]
    attacks = [each for each in records if each.subject.attack and not (each.copy or each.simulated)]
    passes = fit.classifier.scores(table.features) < 0.5
    # A vouched person is there because a fit without them stops them, so the finished model judges them.
    refused = np.where(table.origin == Origin.VOUCHED, ~passes, fit.left_out_stopped)
    # An attack that the finished model passes has passed, even if a fit without it would have stopped it.
    wrong = np.where(table.attack, ~fit.left_out_stopped | passes, refused)

    def rows_of(record: Record, kind: Kind) -> Array:
        return table.site & (table.group == record.group) & (table.kind == kind)

    def among_usable(record: Record, kind: Kind) -> int:
        """The frames that were picked stand for all the usable ones."""
        return math.ceil(
            record.survey.usable * int(wrong[rows_of(record, kind)].sum()) / record.survey.picked
        )

    def at_the_door(record: Record) -> AtTheDoor | None:
        """The trial took every frame for bona fide. Past this share of attack frames, suspicion grows."""
        most = rule.suspicion_forgiven / (1 + rule.suspicion_forgiven) * record.survey.picked
        if record.door and (record.unlike_others or (~passes[rows_of(record, Kind.LIVE)]).sum() > most):
            return structs.replace(record.door, outcome=Outcome.ATTACK, cause=Cause.TEXTURE.value, wait=None)
        return record.door

    doors = {each.group: door for each in people if (door := at_the_door(each))}
    kept_out = {
        each.subject.name: door
        for each in people
        if (door := doors.get(each.group)) and door.outcome is not Outcome.ACCEPTED
    }
    stopped = [each.survey.usable if each.omitted else among_usable(each, Kind.LIVE) for each in people]
    live = _errors(
        [(count + each.survey.unusable, _given(each)) for each, count in zip(people, stopped, strict=True)]
    )
    passed = [(0 if each.omitted else among_usable(each, Kind.REAL_ATTACK), _given(each)) for each in attacks]
    drawn = [(each, rows) for each in records if (rows := rows_of(each, Kind.RENDERED_ATTACK)).any()]
    rendered = _errors(
        [(int(wrong[rows].sum()), max(int(rows.sum()), each.rendered)) for each, rows in drawn]
    )
    passing = [each.subject.name for each, (count, _) in zip(attacks, passed, strict=True) if count]
    # Where everyone looks like an attack to a fit on the others, nobody shows what a live eye looks like.
    doubtful = all(
        not each.vouched and looks_like_an_attack(fit.left_out_svm[rows_of(each, Kind.LIVE)])
        for each in people
        if not each.omitted
    )

    flaws = dict(_flaws(people, fitted_on, sum(stopped), rendered, passing))
    if len(kept_out) > _MOST_KEPT_OUT * len(doors):
        flaw = f"it would let in {len(doors) - len(kept_out)} of the {len(doors)} filmed"
        flaws[flaw] = f" ({_refusals(kept_out)})"
    advice = [*_advice_at_the_door(kept_out), *_advice(people, fitted_on, sum(stopped), target)]
    if rule.needs_life and not (doors or any(each.earlier for each in people)):
        advice.append("videos: nobody was tried at the door, and a still fails this model's life cue")
    thin = _thinness(people, fitted_on)
    faults = "; ".join(flaw + who for flaw, who in (flaws | thin).items())
    return Report(
        fit_to_use=not faults,
        summary=f"Not fit to use: {faults}."
        if faults
        else _approval(people, fitted_on, bool(attacks), kept_out),
        flaws=list(flaws if allow_thin else flaws | thin),
        subjects=[_about(each, doors.get(each.group)) for each in records],
        people=fitted_on.people,
        frames=fitted_on.frames,
        filmed=len(doors),
        let_in=len(doors) - len(kept_out),
        target_bpcer=target,
        live=live,
        live_unusable=sum(each.survey.unusable for each in people),
        live_left_out=sum(each.survey.usable for each in people if each.omitted),
        live_stopped=_errors(
            [(count, each.survey.usable) for each, count in zip(people, stopped, strict=True)]
        ),
        rendered_attacks=rendered,
        real_attacks=_errors(passed),
        passed_attacks=passing,
        warnings=list(_warnings(people, attacks, doubtful)),
        record_next=advice,
    )


def _given(record: Record) -> int:
    return record.survey.usable + record.survey.unusable


def _errors(by_subject: Sequence[tuple[int, int]]) -> Errors:
    counts = np.array(by_subject, int).reshape(-1, 2)
    return Errors(*counts.sum(axis=0).tolist(), *(counts > 0).sum(axis=0).tolist())


def _flaws(
    people: Sequence[Record], fitted_on: FittedOn, stopped: int, rendered: Errors, passing: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Each one, and apart from it whom it concerns: the model stores no name."""
    usable, given = sum(each.survey.usable for each in people), sum(map(_given, people))
    if fitted_on.simulated:
        yield "it saw only simulated eyes, so it passes no live camera", ""
    if passing:
        yield "real attacks passed", f" ({_listed(passing)})"
    if given - usable > _MOST_UNUSABLE * given:
        yield f"{1 - usable / given:.0%} of the live frames were too poor to judge", ""
    if stopped > _MOST_STOPPED * usable:
        who = _left_out(people, ", as it left out")
        yield f"it would stop {stopped / usable:.0%} of the usable live frames", who
    if rendered.wrong > _MOST_RENDERED_PASSED * rendered.frames:
        yield f"{rendered.wrong / rendered.frames:.0%} of the simulated attacks passed", ""


def _thinness(people: Sequence[Record], fitted_on: FittedOn) -> dict[str, str]:
    if not fitted_on.thin:
        return {}
    if lifeless := [each.subject.name for each in people if each.lifeless and not each.omitted]:
        flaw = f"it needs {MIN_PEOPLE} people who show life, and has {fitted_on.people}"
        return {flaw: f", since {_listed(lifeless)} never showed life"}
    return {
        f"it needs {MIN_PEOPLE} people with {MIN_FRAMES} usable frames each, and has {fitted_on.people}": ""
    }


def _approval(people: Sequence[Record], fitted_on: FittedOn, tried_attacks: bool, kept_out: _KeptOut) -> str:
    attacks = "stopped every real attack given" if tried_attacks else "has yet to meet a real attack"
    but = _left_out(people, ", but it left out")
    left_out = {each.subject.name for each in people if each.omitted}
    if others := [name for name in kept_out if name not in left_out]:
        but += f", {'and' if but else 'but'} {_listed(others)} would not get in"
    return f"Fit to use: it knows the camera from {fitted_on.people} people, and {attacks}{but}."


def _refusals(kept_out: _KeptOut) -> str:
    return _listed([f"{name}: {door.refusal}" for name, door in kept_out.items()])


def _left_out(people: Sequence[Record], lead: str) -> str:
    names = [each.subject.name for each in people if each.omitted]
    return f"{lead} {_listed(names)}" if names else ""


def _listed(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def _about(record: Record, door: AtTheDoor | None) -> SubjectReport:
    return SubjectReport(
        name=record.subject.name,
        attack=record.subject.attack,
        usable=record.survey.usable,
        used=0 if record.omitted else record.survey.picked,
        refused=dict(record.survey.refused.most_common()),
        omitted=record.omitted,
        may_vouch=record.unlike_others,
        vouched=record.vouched,
        counts=record.counts,
        door=door,
    )


def _warnings(people: Sequence[Record], attacks: Sequence[Record], doubtful: bool) -> Iterator[str]:
    def sensors(records: Sequence[Record]) -> set[Sensor]:
        return {
            (name, size)
            for each in records
            if not each.omitted
            for name in each.subject.sensors or each.subject.cameras or [""]
            for size in each.survey.frame_sizes
        }

    if doubtful:
        yield (
            "Every eye looked like an attack at first, and that was put down to the camera. "
            "Make sure that nobody wore a textured lens, or the model now passes it."
        )
    if vouched := [each.subject.name for each in people if each.vouched and not each.omitted]:
        yield f"The errors count {_listed(vouched)} as vouched for. A stranger with such eyes may be refused."
    yield from sensor_warnings(sensors(people), sensors(attacks))


def _advice_at_the_door(kept_out: _KeptOut) -> Iterator[str]:
    """A fit changes only how texture is judged, so it cannot help with any other refusal."""
    names: dict[str, list[str]] = defaultdict(list)
    for name, door in kept_out.items():
        if door.outcome is Outcome.NO_LIFE:
            names["with the door's light, or while they look near and then far"].append(name)
        elif door.cause and door.outcome is not Outcome.ATTACK:
            names[f"in a better film ({advice_for(door.cause)})"].append(name)
    for how, whom in names.items():
        yield f"{_listed(whom)} again, {how}: no fit can change this refusal"


def _advice(people: Sequence[Record], fitted_on: FittedOn, stopped: int, target: float) -> Iterator[str]:
    usable = sum(each.survey.usable for each in people)
    if fitted_on.people < 2 * MIN_PEOPLE:
        more = 2 * MIN_PEOPLE - fitted_on.people
        yield f"{more} more people if you can: light and dark eyes, glasses, make-up"
    if brief := [
        each.subject.name
        for each in people
        if not (each.omitted or each.counts or each.door or each.lifeless)
    ]:
        yield f"a video or a folder of {_listed(brief)}: a person counts from {MIN_FRAMES} usable frames"
    if stopped > 2 * target * usable:
        yield "more people in the door's real light: more live frames were stopped than the target allows"
    refused: Counter[Reason] = sum((each.survey.refused for each in people), Counter())
    if refused.total() > usable:
        reason, _ = refused.most_common(1)[0]
        yield f"better frames: most were unusable, chiefly {reason} ({reason.advice})"
    if not fitted_on.real_attack_frames:
        yield "real prints and textured lenses, as attacks: none has been tried on this camera"
