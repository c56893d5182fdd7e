"""The cache of engines. A plan is valid only for its network, TensorRT version, GPU and precision."""

import hashlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from appliance.core import places
from appliance.errors import BackendError
from appliance.runtime.gpu import Gpu
from appliance.runtime.runner import Precision

_MAGIC = b"irispad engine 2\n"
_SIZE, _DIGEST = 8, 32  # bytes, before each plan. An empty plan ends the file.


def cache_folder() -> Path:
    if chosen := os.environ.get("IRISPAD_ENGINE_DIR"):
        return Path(chosen)
    in_checkout = places.shipped("pyproject.toml").exists()
    return (
        places.shipped("engines") if in_checkout and not places.shared_state() else places.state() / "engines"
    )


@dataclass(frozen=True)
class CachedEngine:
    """One entry of the cache, which may not exist yet. It holds a plan for each part of the network."""

    network: str  # the start of its hash
    platform: str
    precision: Precision

    @classmethod
    def of(cls, network: bytes, gpu: Gpu, precision: Precision) -> "CachedEngine":
        platform = re.sub(r"[^a-z0-9.]+", "-", f"trt{gpu.trt.__version__} {gpu.name}".lower())
        return cls(hashlib.sha256(network).hexdigest()[:16], platform, precision)

    @property
    def path(self) -> Path:
        return cache_folder() / f"{self.network}_{self.platform}_{self.precision}.engine"

    @property
    def timings_path(self) -> Path:
        return cache_folder() / f"{self.platform}.timings"

    def check_present(self) -> None:
        if not os.path.lexists(self.path):
            others = [
                path.stem.split("_", 1)[1] for path in sorted(cache_folder().glob(f"{self.network}_*.engine"))
            ]
            raise BackendError(
                f"{cache_folder()} has no {self.precision} engine of this network for {self.platform}"
                + (f", only for {', '.join(others)}" if others else "")
            )

    def read(self, draft: Path | None = None) -> Iterator[bytes]:
        """One plan at a time, since each may be large."""
        path = draft or self.path
        try:
            with path.open("rb") as file:
                for index in itertools.count():
                    header = file.read(len(_MAGIC) + _DIGEST + _SIZE)
                    plan = file.read(min(int.from_bytes(header[-_SIZE:], "little"), path.stat().st_size))
                    # A plan is native code: a damaged or renamed one must never reach TensorRT.
                    if header != self._header(index, plan):
                        raise BackendError(f"{path} is damaged, or was built for something else")
                    if not plan:
                        return
                    yield plan
        except OSError as error:
            raise BackendError(f"cannot read {path}: {error.strerror}") from error

    def write(self, plans: Iterable[bytes], draft: Path) -> None:
        """Writes to `draft`. The caller moves it into place after checking the engine."""
        with draft.open("wb") as file:
            for index, plan in enumerate(itertools.chain(plans, [b""])):
                file.writelines((self._header(index, plan), plan))
        draft.chmod(0o644)  # the service reads what a member of its group builds

    def _header(self, index: int, plan: bytes) -> bytes:
        digest = hashlib.sha256(f"{self.path.name} {index}".encode())
        digest.update(plan)
        return _MAGIC + digest.digest() + len(plan).to_bytes(_SIZE, "little")
