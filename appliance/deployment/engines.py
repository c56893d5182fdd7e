"""Builds a model's engines, and installs them only if all prove themselves on this device."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from appliance.analysis.analyser import Analyser
from appliance.core.outputs import staged
from appliance.core.progress import Progress
from appliance.deployment.proof import Engines, Proof
from appliance.errors import BackendError, IrispadError
from appliance.evaluation.agreement import Cases, RegionCases, simulated_images, with_attacks
from appliance.model.model import Model
from appliance.runtime.builder import StepDone, build_plan
from appliance.runtime.choice import RuntimeSettings
from appliance.runtime.engine_cache import CachedEngine
from appliance.runtime.gpu import Gpu
from appliance.runtime.network import Network
from appliance.runtime.precision import with_precision
from appliance.runtime.profiles import Profile, read_profile
from appliance.runtime.runner import Precision
from appliance.simulation.labelled import LabelledImage

NO_NETWORK = "No engine is needed: the model has no network."

_SIMULATED = 50


def has_engines(model: Model, precision: Precision) -> bool:
    """Whether it has engines that load, and give the known answers."""
    try:
        Analyser(model, RuntimeSettings("tensorrt", precision)).close()
    except IrispadError:
        return False
    return True


def ensure_engine(model: Model, settings: RuntimeSettings, progress: Progress) -> str:
    """Builds the engines that these settings would run, if any is missing. Says what it found."""
    if not model.networks:
        return NO_NETWORK
    if settings.backend == "onnxruntime":
        return "No engine is needed: the settings choose the CPU."
    try:
        gpu = Gpu.find()
    except BackendError as error:
        if settings.backend == "tensorrt":
            raise
        return f"No engine is needed: {error.cause}."
    if has_engines(model, settings.precision):
        return f"The engines of model {model.id} are up to date."
    if settings.precision == "int8" and model.network:
        raise IrispadError(
            "an INT8 engine needs frames of your camera",
            "Run `irispad build-engine MODEL --precision int8 --calibration SOURCE`",
        )
    profile = replace(read_profile(settings.profile), precision=settings.precision)
    return f"Installed {', '.join(map(str, build_engines(model, gpu, profile, [], progress)))}"


def build_engines(
    model: Model,
    gpu: Gpu,
    profile: Profile,
    images: Sequence[LabelledImage],
    progress: Progress,
    show: Callable[[Proof], object] = lambda _: None,
) -> list[Path]:
    """INT8 is calibrated on half of the user's `images`. The proof uses them all, and simulated eyes."""
    engines = Engines.of(model, gpu, profile.precision)
    calibration = RegionCases(model, with_attacks(images[::2]))
    with ExitStack() as stack:
        drafts = {
            name: stack.enter_context(staged(place.path, force=True))
            for name, place in engines.places.items()
        }
        for name, place in engines.places.items():
            place.write(
                build_plans(name, model.networks[name], place, gpu, profile, calibration, progress),
                drafts[name],
            )
        progress("Comparing with ONNX Runtime", 0, 1)
        proofs = dataclasses.replace(engines, drafts=drafts).prove([*images, *simulated_images(_SIMULATED)])
        for proof in proofs:
            show(proof)
        if fault := next((proof.fault for proof in proofs if proof.fault), None):
            raise IrispadError(f"the engine was not installed: {fault}", "Build it at a higher precision")
    return [place.path for place in engines.places.values()]


def build_plans(
    name: str,
    network: bytes,
    place: CachedEngine,
    gpu: Gpu,
    profile: Profile,
    calibration: Cases,
    progress: Progress,
) -> Iterator[bytes]:
    parts = Network.read(network).parts()
    for number, part in enumerate(parts, 1):
        step = f"Building the {name}" + f", part {number} of {len(parts)}" * (len(parts) > 1)
        progress(step, 0, 1)
        # Unnamed, the graph is freed before the next is made.
        yield _plan(
            with_precision(part, place.precision, calibration).serialise(),
            place,
            gpu,
            profile,
            partial(progress, step),
        )


def _plan(graph: bytes, place: CachedEngine, gpu: Gpu, profile: Profile, step_done: StepDone) -> bytes:
    with staged(place.timings_path, force=True) as draft, gpu.current():
        timings = place.timings_path.read_bytes() if place.timings_path.exists() else b""
        plan, timings = build_plan(gpu.trt, graph, profile, timings, step_done)
        draft.write_bytes(timings)
        draft.chmod(0o644)
    return plan
