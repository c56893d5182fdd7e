"""The CPU back end."""

import os
import platform
from collections.abc import Mapping
from contextlib import suppress
from importlib import metadata

from appliance.core.arrays import Array
from appliance.errors import IrispadError
from appliance.runtime import board

# From the first version up to, but not including, the second. pyproject.toml keeps these off Arm.
_ABORTING = (1, 19), (1, 27)


class OnnxRunner:
    """Runs one plain graph. Parallel branches, INT8 and bound buffers were tried, and were no faster."""

    name, on_gpu = "onnxruntime", False

    def __init__(self, network: bytes, threads: int = 1, optimise: bool = True) -> None:
        # ONNX Runtime's Linux builds send telemetry, unless this is set before the import.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        _check_cores()
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # errors come back as exceptions
        if not optimise:  # the optimiser changes what Q/DQ nodes compute
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        # Spinning would take the other core from the recognition stage, and is slower when that is busy.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors share no narrower base
            raise IrispadError(f"ONNX Runtime cannot load the model's network: {error}") from error
        self._outputs = [output.name for output in self._session.get_outputs()]
        self._arguments = network, threads, optimise

    def __reduce__(self) -> tuple[object, ...]:
        """Pickles the network's bytes, so that another process can open its own session."""
        return OnnxRunner, self._arguments

    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        return dict(zip(self._outputs, self._session.run(self._outputs, inputs), strict=True))

    def close(self) -> None:
        self._session, self._arguments = None, (b"", 0, False)  # a network may take 1.7 GB


def _check_cores() -> None:
    """Raises before an import of ONNX Runtime that would abort the process without giving a cause."""
    if platform.machine() != "aarch64" or (online := board.cores("online")) == board.cores("present"):
        return
    with suppress(metadata.PackageNotFoundError):  # we cannot check a build that has another name
        version = metadata.version("onnxruntime")
        if _ABORTING[0] <= tuple(map(int, version.split(".")[:2])) < _ABORTING[1]:
            raise IrispadError(
                f"ONNX Runtime {version} aborts with only cores {online} of {board.cores('present')} online",
                "Install irispad again, which replaces it, or choose a mode with every core in `nvpmodel`",
            )
