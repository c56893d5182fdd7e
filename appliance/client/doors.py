"""Keeps a client to one door. A door is a group, or a source that has none."""

from appliance.errors import IrispadError
from appliance.inputs import check_source
from appliance.wire.decision import Decision
from appliance.wire.messages import Status

_REPLAY_ENDED_AFTER = 1.0  # seconds of silence


class DoorChoice:
    """With no name, it is the worker's only door, and a second one is an error."""

    def __init__(self, source: str | None, group: str | None, any_door: bool, allow_replay: bool) -> None:
        check_source(source, group)
        if any_door and (source or group):
            raise IrispadError("`any_door=True` contradicts `source` and `group`", "Give one or the other")
        self._source, self._group, self._allow_replay = source, group, allow_replay
        self._is_chosen = any_door or bool(source or group)
        self._met: set[str] = set()
        self._has_heard_status = False

    def hear(self, status: Status) -> None:
        """A camera that has failed still counts, or its stage would open for the other door's eyes."""
        self._has_heard_status = True
        self._meet(
            {
                each.group or each.source
                for each in status.sources
                if not each.requested
                and (each.live or (self._allow_replay and each.silent_for < _REPLAY_ENDED_AFTER))
            }
        )

    def admits(self, decision: Decision) -> bool:
        """Until the first status, it is not known whether there is another door."""
        if decision.live or self._allow_replay:
            self._meet({decision.door})
        return decision.is_of(self._source, self._group) and (self._is_chosen or self._has_heard_status)

    def _meet(self, doors: set[str]) -> None:
        if self._is_chosen:
            return
        self._met |= doors
        if len(self._met) > 1:
            names = sorted(self._met)
            raise IrispadError(
                f"the worker serves the doors {', '.join(map(repr, names))}, and this client names none",
                f"Name yours, as in `Client(group={names[0]!r})`, or write `Client(any_door=True)` and "
                "look at each decision's `source` yourself",
            )
