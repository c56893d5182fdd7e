"""Keeps a client to one door. A door is a group, or a source that has none."""

from appliance.errors import IrispadError
from appliance.inputs import check_source
from appliance.wire.decision import Decision
from appliance.wire.messages import Status

_REPLAY_ENDED_AFTER = 0.5  # seconds of silence


class DoorChoice:
    """Chooses a client's door. If none is named, the worker must have only one, and a second is an error.

    A camera that has failed still counts as a door. Otherwise its stage would open for the other door's eyes.
    A replay counts only while it plays, so that one clip may follow another.
    """

    def __init__(self, source: str | None, group: str | None, any_door: bool, allow_replay: bool) -> None:
        check_source(source, group)
        if any_door and (source or group):
            raise IrispadError("`any_door=True` contradicts `source` and `group`", "Give one or the other")
        self._source, self._group, self._allow_replay = source, group, allow_replay
        self._is_chosen = any_door or bool(source or group)
        self._cameras: set[str] = set()  # the doors that have ever had a camera
        self._replays: set[str] = set()
        self._has_heard_status = False

    def hear(self, status: Status) -> None:
        self._has_heard_status = True
        streams = [each for each in status.sources if not each.requested]
        self._cameras |= {each.door for each in streams if each.live}
        if self._allow_replay:
            self._replays = {each.door for each in streams if each.silent_for < _REPLAY_ENDED_AFTER}
        self._check_one_door()

    def admits(self, decision: Decision) -> bool:
        """Whether the decision is for this client's door.

        If no door is named, nothing is admitted before the first status, because there may be another door.
        """
        if decision.live:
            self._cameras.add(decision.door)
        elif self._allow_replay:
            self._replays.add(decision.door)
        self._check_one_door()
        return decision.is_of(self._source, self._group) and (self._is_chosen or self._has_heard_status)

    def _check_one_door(self) -> None:
        if not self._is_chosen and len(names := sorted(self._cameras | self._replays)) > 1:
            raise IrispadError(
                f"the worker serves the doors {', '.join(map(repr, names))}, and this client names none",
                f"Name yours, as in `Client(group={names[0]!r})`, or write `Client(any_door=True)` and "
                "look at each decision's `source` yourself. A camera that has gone counts until the worker "
                "and this program restart",
            )
