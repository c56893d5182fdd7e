"""The door as a state machine. The same steps always give the same decisions and events."""

from random import Random

from appliance.analysis.findings import Analysis
from appliance.core.limits import MAX_REMEMBERED
from appliance.decision.clock import Stamp
from appliance.decision.group import Group, Shared
from appliance.decision.locks import Lockout
from appliance.decision.saved import SavedDoor
from appliance.decision.view import View
from appliance.errors import IrispadError
from appliance.model.model import Model
from appliance.wire.decision import Decision
from appliance.wire.events import Event
from appliance.wire.frame import Frame
from appliance.wire.messages import LockStatus
from appliance.wire.source_id import SourceId

_TIDY_FROM = 64  # from this many sources on, a new one makes the door forget the idle ones

# In seconds.
_LONGEST_PAUSE = 0.25  # a shorter pause is the ordinary work of judging, and is not downtime
_HISTORY_LOST_FOR = 60.0  # new sources are suspects for this long, so that every camera has time to return
_SUSPECT_KEPT = 3600.0  # when room is needed, a suspect is forgotten this long after its last frame


class Door:
    """`now` is always the host's clock. What happens is added to `events`, which the caller empties."""

    def __init__(self, model: Model, lockout: Lockout, chance: Random) -> None:
        self.events: list[Event] = []
        self._shared = Shared(model, lockout, chance, self.events.append)
        self._groups: dict[SourceId, Group] = {}
        self._history_lost_at: float | None = None

    def step(self, frame: Frame, analysis: Analysis, stamp: Stamp) -> Decision:
        """Decides on a source's next frame. A frame that was not analysed comes with the reason `stale`."""
        name = SourceId(frame.group or frame.source, frame.requested, frame.live)
        if name not in self._groups or frame.source not in self._groups[name].views:
            self._admit(frame.source, name, stamp.judged_at)
        return self._groups[name].step(frame, analysis, stamp)

    def idle(self, now: float) -> None:
        """Lets time pass without a frame."""
        for group in self._groups.values():
            group.expire(group.clock.time_at(now))
        if self._history_lost_at is not None and now - self._history_lost_at > _HISTORY_LOST_FOR:
            self._history_lost_at = None

    def was_down(self, seconds: float, now: float) -> None:
        """Reports `seconds` of the caller's downtime, which does not count towards ending an attack."""
        if seconds > _LONGEST_PAUSE:
            for group in self._groups.values():
                for view in group.views.values():
                    view.discount(seconds, group.clock.time_at(now))

    def unlock(self, name: str | None, now: float) -> list[str]:
        """Lifts the lock of one group, or of all. Returns the names that were locked."""
        for group in self._groups.values():
            group.expire_lock(group.clock.time_at(now))
        lifted = [each for each in self._groups.values() if each.is_locked and name in (None, each.id.name)]
        for group in lifted:
            group.unlock()
        return sorted({group.id.name for group in lifted})

    def try_light(self, now: float) -> None:
        for group in self._groups.values():
            group.try_light(group.clock.time_at(now))

    def use(self, model: Model) -> None:
        """Changes the model. Attacks and locks stay, but each eye must earn trust and show life again."""
        self._shared.model = model
        for group in self._groups.values():
            for view in group.views.values():
                if view.presentation:
                    view.presentation.start_over(model)

    def end_presentations(self) -> None:
        """Ends every open presentation. Call it when no more frames will come."""
        for group in self._groups.values():
            group.end_presentations()

    def locks(self, now: float) -> list[LockStatus]:
        return [
            LockStatus(
                group=name.name,
                requested=name.requested,
                live=name.live,
                seconds_left=left,
                count=group.lock.count,
            )
            for name, group in self._groups.items()
            if (left := group.seconds_locked(group.clock.time_at(now)))
        ]

    def save(self, now: float) -> SavedDoor:
        groups = [saved for group in self._groups.values() if (saved := group.save(now))]
        return SavedDoor(groups, self._history_lost_at is not None)

    def restore(self, saved: SavedDoor, now: float) -> None:
        for each in saved.groups:
            name = SourceId(each.name, each.requested, each.live)
            self._groups[name] = Group(name, self._shared)
            self._groups[name].restore(each, now)
        self._history_lost_at = now if saved.history_lost else None

    def _admit(self, source: str, name: SourceId, now: float) -> None:
        if self._size >= _TIDY_FROM:
            self._forget_those_at_rest(now)
        if self._size >= MAX_REMEMBERED:
            raise IrispadError(
                f"{MAX_REMEMBERED} sources already have an eye in view, a recent attack or a lock",
                "Give each camera one name, and not each visit",
            )
        # A suspect source stays a suspect when it names another group.
        is_suspect = self._history_lost_at is not None or any(
            source in group.views and group.views[source].is_suspect
            for other, group in self._groups.items()
            if (other.requested, other.live) == (name.requested, name.live)
        )
        group = self._groups.setdefault(name, Group(name, self._shared))
        group.views[source] = View(name.requested, group.clock.time_at(now), is_suspect)

    def _forget_those_at_rest(self, now: float) -> None:
        self.idle(now)
        for name, group in list(self._groups.items()):
            long_ago = group.clock.time_at(now) - _SUSPECT_KEPT
            group.views = {
                source: view
                for source, view in group.views.items()
                if view.presentation or (view.is_suspect and view.heard_at > long_ago)
            }
            if not group.views and group.lock.is_clear:
                del self._groups[name]

    @property
    def _size(self) -> int:
        return sum(len(group.views) or 1 for group in self._groups.values())
