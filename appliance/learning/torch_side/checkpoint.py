"""A training's state on disk, so that it can go on after a kill."""

import math
import time
from pathlib import Path
from typing import Any

import torch

_EVERY = 5.0  # seconds, or longer where saving would take over a twentieth of the time


class Checkpoint:
    """Saves and restores `parts`, each of which has a state dict. Without a `path` it does nothing."""

    def __init__(self, path: Path | None, **parts: Any) -> None:
        self._path, self._parts = path, parts
        self._save_at = -math.inf  # after the first step, so that a full disk shows at once

    def restore(self) -> int:
        """Returns how many steps are done."""
        if not (self._path and self._path.exists()):
            return 0
        saved = torch.load(self._path, map_location="cpu", weights_only=True)
        for name, part in self._parts.items():
            if saved[name]:
                part.load_state_dict(saved[name])
        return int(saved["done"])

    def save_if_due(self, done: int) -> None:
        if self._path and (started := time.monotonic()) > self._save_at:
            states = {name: part.state_dict() for name, part in self._parts.items()}
            torch.save({"done": done} | states, draft := self._path.with_suffix(".draft"))
            draft.replace(self._path)
            self._save_at = time.monotonic() + max(_EVERY, 20 * (time.monotonic() - started))
