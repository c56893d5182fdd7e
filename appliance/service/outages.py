"""Keeps a failure of the network from ending an attack.

The door counts a gap in a source's requests as an empty view. During the gap, it cannot know whether a remote
stage chose not to ask, or could not. The stage's next request says which. If it could not, its attacks are
restored, as after a restart.
"""

from msgspec.structs import replace

from appliance.decision.door import Door
from appliance.decision.locks import Lock
from appliance.decision.saved import SavedDoor, SavedSuspect
from appliance.service.pairings import Stage

_LONGEST_ROUND_TRIP = 0.5  # seconds; a longer gap, beyond the stage's own pause, is an outage


class Outages:
    def __init__(self, door: Door, now: float) -> None:
        self._door = door
        self._at_start = now, door.save(now)
        self._at_last_request: dict[str, tuple[float, SavedDoor]] = {}

    def before_request(self, stage: Stage, paused: float, empty_view: float, now: float) -> None:
        """`paused` is the longest time for which the stage chose not to ask, since its last answer."""
        then, earlier = self._at_last_request.get(stage.name, self._at_start)
        if paused >= empty_view or now - then - paused <= _LONGEST_ROUND_TRIP:
            return
        present = self._door.save(now)
        by_name = {group.name: group for group in present.groups if group.requested and group.live}
        groups = []
        for old in earlier.groups:
            if old.suspects and old.requested and old.live and old.name.startswith(stage.prefix):
                group = by_name.get(old.name) or replace(old, suspects={}, lock=Lock(), is_locked=False)
                suspects = dict.fromkeys(old.suspects, SavedSuspect()) | group.suspects
                groups.append(replace(group, suspects=suspects))
        if groups:
            self._door.restore(replace(present, groups=groups), now)

    def after_request(self, stage: Stage, now: float) -> None:
        self._at_last_request[stage.name] = now, self._door.save(now)
