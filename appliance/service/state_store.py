"""Keeps attacks and locks over a restart of the worker, so that a restart gives a print no new try."""

import hashlib
import math
import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from appliance.core import places
from appliance.decision.door import Door
from appliance.decision.saved import SavedDoor
from appliance.wire.sockets import RunDir

# In seconds.
_RETRY_EVERY = 5.0
_SAVE_A_LOCK_EVERY = 10.0  # so that a reboot makes a lock longer by no more than this


class _Copy(Struct, frozen=True):
    number: int  # the highest is the newest
    memory: SavedDoor


def places_for(run_dir: RunDir) -> list[Path]:
    """Two copies: the sockets' folder may be deleted, and the state folder may be full or read-only."""
    door = hashlib.sha256(os.fsencode(run_dir.path.resolve())).hexdigest()[:16]
    return [places.state() / "doors" / f"{door}.json", run_dir.path / "memory.json"]


class StateStore:
    """Restores the door when it is created. If no copy can be trusted, the door's history counts as lost."""

    def __init__(self, door: Door, paths: list[Path]) -> None:
        self._door, self._paths = door, paths
        self.trouble: str | None = None  # why a copy cannot be saved
        self._saved: object = None
        self._retry_at = 0.0
        copies, in_doubt = [], False
        for path in paths:
            try:
                _make_folder(path)
                if not os.access(path.parent, os.W_OK):
                    in_doubt = True  # the last worker could not keep it up to date either
                elif path.exists():
                    copies.append(msgspec.json.decode(path.read_bytes(), type=_Copy))
            except (OSError, msgspec.DecodeError):
                in_doubt = True
        newest = max(copies, key=lambda copy: copy.number, default=_Copy(0, SavedDoor(history_lost=in_doubt)))
        self._number = newest.number
        door.restore(newest.memory, time.monotonic())
        self.save()

    def save(self) -> None:
        """Saves the state if it has changed. It never raises: the door can go on with the state in memory."""
        state = self._door.save(now := time.monotonic())
        if (gist := _gist(state)) == self._saved and not (self.trouble and now >= self._retry_at):
            return
        self._saved, self._number, self._retry_at = gist, self._number + 1, now + _RETRY_EVERY
        data, self.trouble = msgspec.json.encode(_Copy(self._number, state)), None
        for path in self._paths:
            draft = path.with_suffix(".new")
            try:
                _make_folder(path)
                draft.write_bytes(data)
                draft.replace(path)
            except OSError as error:
                self.trouble = f"cannot save attacks and locks in {path.parent}: {error.strerror}"
                with suppress(OSError):  # an empty file takes no room, and says that something was lost
                    path.write_bytes(b"")


def _gist(state: SavedDoor) -> object:
    """The part of the state whose change is worth a write. It leaves out the clocks and the frame counts."""
    return state.history_lost, [
        (
            (group.name, group.requested, group.live),
            [
                (name, each.unfinished and each.unfinished.presentation)
                for name, each in group.suspects.items()
            ],
            group.lock,
            math.ceil(group.lock.left(group.clock.time) / _SAVE_A_LOCK_EVERY),
        )
        for group in state.groups
    ]


def _make_folder(path: Path) -> None:
    if not path.parent.parent.exists():
        path.parent.parent.mkdir(0o700, parents=True)
    path.parent.mkdir(0o770, exist_ok=True)
