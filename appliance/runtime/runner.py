"""The contract that every inference back end meets."""

from collections.abc import Mapping
from typing import Literal, Protocol

import numpy as np

from appliance.core.arrays import Array
from appliance.errors import IrispadError

Precision = Literal["fp32", "fp16", "int8"]


class Runner(Protocol):
    """Runs one network, on one frame at a time, on the thread that made it."""

    @property
    def name(self) -> str: ...

    @property
    def on_gpu(self) -> bool: ...

    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """Returns every output by name. No later call writes to these arrays."""

    def close(self) -> None: ...


def check_finite(outputs: Mapping[str, Array], what: str, error: type[IrispadError] = IrispadError) -> None:
    for output in outputs.values():
        if not np.isfinite(output).all():
            raise error(f"{what} is not finite")
