"""A group: the sources that see one person, such as a camera's two views. A lone source is its own group."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from random import Random
from typing import Any

from msgspec.structs import asdict, replace

from appliance.analysis.findings import Analysis
from appliance.decision.clock import GroupClock, Stamp, Tick
from appliance.decision.cue import Observation
from appliance.decision.light import Light, Pulses
from appliance.decision.locks import Lock, Lockout
from appliance.decision.presentation import OpenPresentation
from appliance.decision.prompts import Prompter
from appliance.decision.saved import SavedClock, SavedGroup, SavedSuspect
from appliance.decision.trust import suspicion_after
from appliance.decision.verdict import decide
from appliance.decision.view import View
from appliance.model.model import Model
from appliance.wire.decision import Decision, Reason
from appliance.wire.events import AttackBegan, Cause, Event, LockBegan, LockEnded, PresentationBegan
from appliance.wire.frame import Frame
from appliance.wire.source_id import SourceId

# In seconds.
_SILENT_AFTER = 4.0  # a camera that has sent nothing for this long has its presentation ended
_RETIRED_AFTER = 10.0  # after this much silence, a source's attack no longer blocks the group's other eyes
_ROUNDING = 1e-6

_TRIAL = Pulses(length=1.0)
_IMPOSSIBLE_TIME = "its time stands still, is before the last frame's, or is too far after it"


@dataclass
class Shared:
    """What all the groups of a door have in common."""

    model: Model
    lockout: Lockout
    chance: Random
    emit: Callable[[Event], None]


class Group:
    """A group owns its presentations, lock, prompt and light. Times are on the group's clock."""

    def __init__(self, name: SourceId, shared: Shared) -> None:
        self.id, self._shared = name, shared
        self.views: dict[str, View] = {}
        self.clock, self.lock = GroupClock(name.live), Lock()
        self.is_locked = False
        self._prompter, self._light = Prompter(), Light(shared.chance)
        self._trying_light_until = -math.inf

    def step(self, frame: Frame, analysis: Analysis, stamp: Stamp) -> Decision:
        view, model = self.views[frame.source], self._shared.model
        if analysis.reason is Reason.STALE:
            view.skip(stamp, self.clock.time_at(stamp.judged_at))
            return self._refuse(decide(model, frame, analysis))
        was_refused = view.clock.refused is not None
        if not (tick := self.clock.advance(view.clock, stamp, model.presentation.empty_view)):
            if was_refused and view.presentation:  # more than a stray frame: the source's clock is wrong
                view.presentation.history.dropped += 1
            refusal = Analysis(reason=Reason.STALE, detail=_IMPOSSIBLE_TIME)
            return self._refuse(decide(model, frame, refusal))
        self.expire(now := self.clock.time)
        is_empty = analysis.reason is Reason.NO_IRIS
        self._expire_view(view, view.hear(now, is_empty, model.presentation.camera_gap), silence=0.0)
        decision = self._judge(view, frame, analysis, tick, view.count_missed(stamp))
        self._weigh_attack(view, decision)
        return self._conclude(view, frame, decision)

    def expire(self, now: float) -> None:
        """Ends the presentations, attacks and lock whose time has run out."""
        for view in self.views.values():
            self._expire_view(view, view.empty_for(now), now - view.heard_at)
        self.expire_lock(now)

    def expire_lock(self, now: float) -> None:
        if self.is_locked and not self.lock.left(now):
            self.clock.catch_up(self.lock.until)
            self._end_lock()
        self.lock.expire(now, self._shared.lockout)

    def unlock(self) -> None:
        """Lifts the lock, and makes the next one short again. An attack that is still in view continues."""
        self.lock = Lock()
        self._end_lock()

    def try_light(self, now: float) -> None:
        """Gives one test pulse for an installer, unless somebody is at the door."""
        if not any(view.presentation for view in self.views.values()):
            self._light.start_over()
            self._trying_light_until = now + _TRIAL.length

    def end_presentations(self) -> None:
        for view in self.views.values():
            self._end_presentation(view)

    def seconds_locked(self, now: float) -> float | None:
        return max(round(left, 1), 0.1) if (left := self.lock.left(now)) else None

    def save(self, host_time: float) -> SavedGroup | None:
        """None if there is nothing to remember."""
        suspects = {
            name: SavedSuspect(view.presentation.history.summary() if view.presentation else None)
            for name, view in self.views.items()
            if view.is_suspect
        }
        if not suspects and self.lock.is_clear:
            return None
        clock = SavedClock(self.clock.time_at(host_time), host_time)
        return SavedGroup(*self.id, clock, suspects, deepcopy(self.lock), self.is_locked)

    def restore(self, saved: SavedGroup, host_time: float) -> None:
        """Restores a saved group. The time since it was saved counts towards the end of its lock.

        That time does not end an attack, because nobody knows what the views showed during it.
        """
        then = saved.clock.host_time
        # The host's clock starts again at a reboot, so at least its present reading has passed.
        now = saved.clock.time + (host_time - then if host_time >= then else host_time)
        self.clock, self.lock = GroupClock(self.id.live, now, host_time), deepcopy(saved.lock)
        self.is_locked = saved.is_locked or bool(self.lock.left(saved.clock.time))
        for name, suspect in saved.suspects.items():
            self.views[name] = View(self.id.requested, now, is_suspect=True)
            if suspect.unfinished:
                self._shared.emit(suspect.unfinished)
        self.expire(now)

    def _refuse(self, decision: Decision) -> Decision:
        self._light.step(self.clock.time, None)
        prompt = self._prompter.shown or decision.prompt
        return replace(decision, prompt=prompt, locked_for=self.seconds_locked(self.clock.time))

    def _expire_view(self, view: View, empty_for: float, silence: float) -> None:
        if empty_for >= self._shared.model.presentation.empty_view - _ROUNDING:
            view.is_suspect, view.suspicion = False, 0.0
            self._end_presentation(view)
        elif silence >= _SILENT_AFTER and not self.id.requested:
            self._end_presentation(view)

    def _judge(self, view: View, frame: Frame, analysis: Analysis, tick: Tick, missed: int) -> Decision:
        model = self._shared.model
        if view.presentation:
            if analysis.boundaries:
                view.presentation.history.dropped += missed
            if tick.restarted:
                view.presentation.start_over(model)
        elif analysis.boundaries:
            view.presentations += 1
            began = PresentationBegan(
                source=frame.source,
                group=frame.group,
                requested=frame.requested,
                live=frame.live,
                presentation=view.presentations,
            )
            view.presentation = OpenPresentation(began, tick.time, model)
            self._shared.emit(began)
        else:
            return decide(model, frame, analysis)
        return view.presentation.judge(
            frame, Observation(tick.time, frame.image, analysis, self._light.is_on)
        )

    def _weigh_attack(self, view: View, decision: Decision) -> None:
        """Updates the view's suspicion. An attack makes every eye in the group a suspect, but is one try."""
        if not view.presentation:
            return
        rule, now = self._shared.model.presentation, self.clock.time
        was_attacked = any(
            each.is_suspect and now - each.heard_at < _RETIRED_AFTER for each in self.views.values()
        )
        view.suspicion = suspicion_after(view.suspicion, decision.verdict, rule)
        if is_caught := view.suspicion >= rule.suspicion_needed:
            view.suspicion = 0.0
        view.is_suspect |= is_caught or (was_attacked and decision.iris is not None)
        if view.is_suspect:
            history, cause = view.presentation.history, Cause.TEXTURE if is_caught else Cause.OTHER_ATTACK
            if not history.attack:
                self._shared.emit(AttackBegan(**asdict(history.began), cause=cause))
            if is_caught or not history.attack:
                history.attack = cause
        if is_caught and not was_attacked and self.lock.count_attack(now, self._shared.lockout):
            self.is_locked = True
            seconds = round(self.lock.left(now), 1)
            self._shared.emit(LockBegan(**self._names, seconds_left=seconds, count=self.lock.count))

    def _conclude(self, view: View, frame: Frame, decision: Decision) -> Decision:
        now = self.clock.time
        state = view.presentation.state if view.presentation else None
        locked_for = self.seconds_locked(now)
        accepted = state is not None and state.accepts(decision.verdict) and not locked_for
        decision = replace(decision, presentation=state, accepted=accepted, locked_for=locked_for)
        if view.presentation:
            view.presentation.history.add(decision, view.presentation.age)
        if decision.reason is not Reason.UNLIT:
            view.latest = decision
        model = self._shared.model
        longest_gap = model.presentation.longest_gap(self.id.requested)
        current = [each for each in self.views.values() if now - each.heard_at <= longest_gap]
        prompt = self._prompter.step(now, [each.latest for each in current if each.latest], model)
        return replace(decision, prompt=None if accepted else prompt, light=self._step_light(current, frame))

    def _step_light(self, current: list[View], frame: Frame) -> bool:
        """Returns whether the light is on.

        A pulse may begin when a usable eye is waiting for acceptance, whatever its score. The pulse ends when
        no waiting eye is in view.
        """
        now = self.clock.time
        if frame.light is not None and not frame.live:  # a recording says what the light did
            self._light.is_on = frame.light
            return frame.light
        if now < self._trying_light_until:
            return self._light.step(now, _TRIAL)
        wishes = [(each, each.presentation.light_wish) for each in current if each.presentation]
        waiting = [(each, wish) for each, wish in wishes if wish and not self.is_locked]
        may_begin = any(each.has_usable_eye for each, _ in waiting)
        return self._light.step(now, waiting[0][1] if waiting else None, may_begin)

    def _end_presentation(self, view: View) -> None:
        if view.presentation:
            self._shared.emit(view.presentation.history.summary())
            view.presentation = view.latest = None
            if not any(each.presentation for each in self.views.values()):
                self._light.start_over()

    def _end_lock(self) -> None:
        self.is_locked = False
        self._shared.emit(LockEnded(**self._names))

    @property
    def _names(self) -> dict[str, Any]:
        return {"group": self.id.name, "requested": self.id.requested, "live": self.id.live}
