"""The back end of a BSIF model. It stays on the CPU, since FP16 would flip its bits."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from appliance.core.arrays import Array
from appliance.iris import bsif


def feature_name(scale: int) -> str:
    return f"bsif_{scale}"


class BsifRunner:
    name, on_gpu = "opencv", False

    def __init__(self, banks: Mapping[int, Array], threads: int = 1) -> None:
        """`banks` maps each scale to its filters."""
        self._filters = {scale: bsif.Filters(scale, bank) for scale, bank in sorted(banks.items())}
        self._pool = ThreadPoolExecutor(threads) if threads > 1 else None

    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        def features(scale: int) -> tuple[str, Array]:
            return feature_name(scale), bsif.z_scored(self._filters[scale].histogram(inputs["image"]))[None]

        return dict((self._pool.map if self._pool else map)(features, self._filters))

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
