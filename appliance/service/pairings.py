"""The worker's key, and the stages on other machines that it lets in."""

import fcntl
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import zmq
from zmq.utils import z85

from appliance.core.files import composed
from appliance.core.outputs import staged, sync, writing
from appliance.errors import IrispadError
from appliance.model.store import Store

_NAME = re.compile(r"\w([\w .-]{0,38}\w)?")
_FILE = re.compile(rf"({_NAME.pattern})\.[0-9a-f]{{64}}")


class Stage(NamedTuple):
    name: str
    key: str  # its public key, in hex

    @classmethod
    def of(cls, name: str, public_key: bytes) -> "Stage":
        if not _NAME.fullmatch(composed(name)):
            raise IrispadError(
                f"a stage cannot be called {name!r:.60}",
                "Use up to 40 letters and digits. Spaces, dots and hyphens may stand between them",
            )
        return cls(composed(name), z85.decode(public_key).hex())

    @classmethod
    def parse(cls, text: str) -> "Stage":
        name, _, key = text.rpartition(".")
        return cls(name, key)

    @property
    def prefix(self) -> str:
        """The prefix for this stage's source and group names, which keeps them apart from other stages'."""
        return f"{self.name}/"

    def __str__(self) -> str:
        return f"{self.name}.{self.key}"


@dataclass(frozen=True)
class Pairings:
    """Each stage is an empty file, `NAME.KEY`. Nothing is cached, so a change is in force at once."""

    folder: Path

    @classmethod
    def find(cls) -> "Pairings":
        return cls(Store.find().path / "stages")

    def __contains__(self, stage: Stage) -> bool:
        return os.path.lexists(self.folder / str(stage))

    def stages(self) -> list[Stage]:
        with suppress(OSError):
            return sorted(
                Stage.parse(each.name) for each in self.folder.iterdir() if _FILE.fullmatch(each.name)
            )
        return []

    def named(self, name: str) -> list[Stage]:
        return [stage for stage in self.stages() if stage.name == composed(name)]

    def add(self, stage: Stage) -> None:
        with writing(self.folder):
            (self.folder / str(stage)).touch()
            sync(self.folder)

    def remove(self, stage: Stage) -> None:
        with writing(self.folder):
            (self.folder / str(stage)).unlink(missing_ok=True)
            sync(self.folder)  # a power cut must not bring it back

    def worker_keys(self) -> tuple[bytes, bytes]:
        """The public and the secret key. The worker or `irispad pair` creates them, whichever asks first."""
        path = self.folder / "worker.key"
        with self._locked():
            if not os.path.lexists(path):
                with staged(path) as draft:
                    draft.write_bytes(zmq.curve_keypair()[1])
                    draft.chmod(0o640)
        try:
            secret = path.read_bytes().strip()
            return zmq.curve_public(secret), secret
        except OSError as error:
            raise IrispadError(f"cannot read {path}: {error.strerror}") from error
        except (ValueError, zmq.ZMQError) as error:
            raise IrispadError(
                f"{path} is damaged", "Delete it, restart the worker, and pair each stage again"
            ) from error

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with writing(self.folder):
            self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            if not self.folder.exists():
                self.folder.mkdir(0o700, exist_ok=True)
                if self.folder.parent.stat().st_mode & stat.S_ISGID:  # it is shared with the service's group
                    self.folder.chmod(0o2770)
            handle = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(handle, fcntl.LOCK_EX)
            yield
        finally:
            os.close(handle)
