"""Puts a person's films through the door's rule as they are read, so that no frame has to be kept."""

from collections import defaultdict
from dataclasses import replace
from random import Random
from statistics import median

from msgspec import structs

from appliance.analysis.findings import Analysis
from appliance.decision.clock import Stamp
from appliance.decision.door import Door
from appliance.decision.locks import DEFAULT_LOCKOUT
from appliance.learning.commissioning.report import AtTheDoor, PupilResponse
from appliance.model.fitted_on import FittedOn
from appliance.model.model import Model
from appliance.sources.source import Picture, Source
from appliance.wire.decision import Decision, Life, Reason
from appliance.wire.events import Outcome, PresentationEnded

_MOST_FRAMES = 1800  # a minute: whoever is not in by then has given up
_ANY_CAMERA = FittedOn(people=0, frames=0, real_attack_frames=0, thin=True, frame_sizes=())
_FILM = Source("film", iter(()))

# In seconds from the start of a pulse of light.
_BEFORE = (-0.3, 0.2)  # no reflex begins sooner
_AFTER = (0.6, 1.2)  # the pupil is at its narrowest


class DoorTrial:
    """There is no classifier yet, so every usable frame is taken for bona fide. The report judges texture."""

    def __init__(self, base: Model) -> None:
        # A film cannot answer the challenge.
        self._model = replace(base.without_light_challenge(), fitted_on=_ANY_CAMERA)
        self._doors: dict[int, Door] = {}  # one for each file
        self._pupils: dict[tuple[int, str | None], _Pupil] = defaultdict(_Pupil)
        self._frames, self._is_in = 0, False
        self._first_life: Life | None = None

    @property
    def wants_frames(self) -> bool:
        return not self._is_in and self._frames < _MOST_FRAMES

    def add(self, file: int, picture: Picture, found: Analysis) -> None:
        if recorded := picture.recorded:
            self._pupils[file, picture.source].add(picture.time, recorded, found)
            if recorded.presentation and not self._frames:
                self._first_life = recorded.presentation.life
        if not self.wants_frames:
            return
        if file not in self._doors:
            self._doors[file] = Door(self._model, DEFAULT_LOCKOUT, Random(0))
        frame, host_time = _FILM.frame(picture), picture.time if picture.due is None else picture.due
        analysis = replace(found, score=None if found.reason else 0.0)
        stamp = Stamp(frame.run, picture.time, host_time, host_time)
        self._is_in = self._doors[file].step(frame, analysis, stamp).accepted
        self._frames += 1

    def result(self) -> AtTheDoor | None:
        """Of the presentation that was accepted, or else of the longest.

        None for stills, and for so few frames that no door would decide on them.
        """
        if self._frames < self._model.presentation.frames_needed:
            return None
        ended: list[PresentationEnded] = []
        for door in self._doors.values():
            door.end_presentations()
            ended += [event for event in door.events if isinstance(event, PresentationEnded)]
        best = max(ended, key=lambda each: (each.accepted, each.seconds), default=None)
        result = AtTheDoor(outcome=Outcome.POOR_QUALITY, cause=Reason.NO_IRIS.value)
        if best:
            result = AtTheDoor(outcome=best.outcome, cause=best.cause, wait=best.wait)
        # The door saw life before the recording began, so its light had no more reason to move the pupil.
        if result.outcome is Outcome.NO_LIFE and self._first_life and self._first_life.shown:
            result = AtTheDoor(outcome=Outcome.ACCEPTED, wait=self._first_life.after)
        responses = [response for pupil in self._pupils.values() for response in pupil.responses()]
        responses.sort(key=lambda each: each.before - each.after)
        return structs.replace(result, light=responses[len(responses) // 2] if responses else None)


class _Pupil:
    """One view's dilation over time, and when the door's light came on."""

    def __init__(self) -> None:
        self._dilations: list[tuple[float, float]] = []
        self._pulses: list[float] = []
        self._was_lit: bool | None = None

    def add(self, time: float, recorded: Decision, found: Analysis) -> None:
        if self._was_lit is None:
            # A pulse that is on in the first frame counts only if the pupil has not yet moved.
            life = recorded.presentation and recorded.presentation.life
            self._was_lit = not life or life.progress > 0
        if recorded.light and not self._was_lit:
            self._pulses.append(time)
        self._was_lit = recorded.light
        if found.quality and not found.reason:
            self._dilations.append((time, found.quality.dilation))

    def responses(self) -> list[PupilResponse]:
        around = [(self._during(pulse, *_BEFORE), self._during(pulse, *_AFTER)) for pulse in self._pulses]
        return [PupilResponse(before, after) for before, after in around if before and after]

    def _during(self, pulse: float, start: float, end: float) -> float | None:
        values = [dilation for time, dilation in self._dilations if start <= time - pulse <= end]
        return round(median(values), 3) if values else None
