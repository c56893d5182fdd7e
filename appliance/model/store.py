"""The models that have been activated, and the links that say which one is in service."""

import fcntl
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from appliance.core import places
from appliance.core.outputs import staged, sweep, sync, writing
from appliance.errors import IrispadError
from appliance.model.folder import PARTS, STARTER, load_model
from appliance.model.model import Model

Link = Literal["current", "previous"]

_WENT_BACK = "went_back"


@dataclass(frozen=True)
class Store:
    path: Path

    @classmethod
    def find(cls) -> "Store":
        path = places.state()
        if path.exists() and not os.access(path, os.X_OK):
            raise IrispadError(f"the state folder {path} is closed to you", places.how_to_join(path))
        return cls(path)

    def linked(self, link: Link) -> Path | None:
        """The link's target, even if it is missing: a broken link must fail, not select another model."""
        path = self._draft(link) if link == "previous" and self._half_moved else self.path / link
        return path.resolve() if os.path.lexists(path) else None

    def active(self) -> Path:
        return self.linked("current") or STARTER

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Holds the store's lock. It first finishes or undoes any change that a killed command left."""
        with writing(self.path):
            self.path.mkdir(0o700, parents=True, exist_ok=True)
            handle = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(handle, fcntl.LOCK_EX)
            with writing(self.path):
                self._settle()
            sweep(self.path / "models")
            yield
        finally:
            os.close(handle)

    def add(self, model: Model) -> Path:
        """Stores a copy of the model that the service can read, whichever user made the original."""
        place = (self.path / "models" / model.id).resolve()
        with suppress(IrispadError):
            if load_model(place).id == model.id:
                return place
        with writing(place.parent):
            if not place.parent.exists():
                place.parent.mkdir()
                place.parent.chmod(0o2770)
        with staged(place, force=True, is_ours=Path.is_dir) as draft:
            draft.mkdir()
            for part in model.folder.iterdir() if model.folder else ():
                if part.name in PARTS:
                    shutil.copyfile(part, draft / part.name).chmod(0o640)
            draft.chmod(0o2770)
            load_model(draft)
        return place

    def discard(self, place: Path, unless: Collection[Path]) -> None:
        if place not in (*unless, self.linked("current"), self.linked("previous")):
            shutil.rmtree(place, ignore_errors=True)

    def old(self) -> list[Path]:
        """Every stored model but the current one."""
        return [place for place in sorted(self.path.glob("models/*")) if place.resolve() != self.active()]

    def delete_old(self, unless: Collection[Path]) -> list[str]:
        """Returns the ids of the models that it deleted."""
        old = [place for place in self.old() if place.resolve() not in unless]
        with writing(self.path):
            if self.linked("previous") not in (*unless, self.active()):
                (self.path / "previous").unlink(missing_ok=True)
            for place in old:
                shutil.rmtree(place)
            sync(self.path)
        return [place.name for place in old]

    @property
    def went_back(self) -> bool:
        """Whether the last change was a step back, so that `previous` is the model that was given up."""
        return (self.path / _WENT_BACK).exists()

    def note_direction(self, back: bool) -> None:
        with suppress(OSError):  # the model has changed, and that must not be reported as a failure
            (self.path / _WENT_BACK).unlink(missing_ok=True)
            if back:
                (self.path / _WENT_BACK).touch()

    @contextmanager
    def moving(self, current: Path, previous: Path | None) -> Iterator[None]:
        """Prepares both links as drafts, and puts them in place if the block succeeds.

        Renaming `current` commits both links: from then on, `linked` reads the draft of `previous` as
        `previous`.
        """
        folders: dict[Link, Path | None] = {"current": current, "previous": previous}
        try:
            with writing(self.path):
                for link, folder in folders.items():
                    if (target := self.path / link).exists() and not target.is_symlink():
                        raise IrispadError(
                            f"{target} is not a link", "Move it away, and activate it from there"
                        )
                    if folder:
                        self._draft(link).symlink_to(os.path.relpath(folder, self.path.resolve()))
                sync(self.path)
            yield
            with writing(self.path):
                self._draft("current").replace(self.path / "current")
        finally:
            with suppress(OSError):  # `linked` gives the right answer even if the drafts remain
                self._settle()
            sync(self.path)

    def _draft(self, link: Link) -> Path:
        return self.path / f".{link}"

    @property
    def _half_moved(self) -> bool:
        return self._draft("previous").is_symlink() and not self._draft("current").is_symlink()

    def _settle(self) -> None:
        if self._half_moved:
            self._draft("previous").replace(self.path / "previous")
        for draft in filter(Path.is_symlink, (self._draft("previous"), self._draft("current"))):
            draft.unlink()
