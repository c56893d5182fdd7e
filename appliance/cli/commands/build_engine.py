from enum import Enum
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from appliance.cli.display.output import complain, out
from appliance.cli.options import Force
from appliance.core.terminal import plain, progress_bar
from appliance.errors import IrispadError
from appliance.learning.commissioning.subjects import read_subjects
from appliance.model.folder import load_model
from appliance.runtime.choice import RuntimeSettings
from appliance.runtime.gpu import Gpu
from appliance.runtime.profiles import read_profile

_CALIBRATION_FRAMES = 200


class _Precision(str, Enum):
    FP32, FP16, INT8 = "fp32", "fp16", "int8"


def build_engine(
    folder: Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder.")],
    profile: Annotated[str, typer.Option(help="orin-nano, agx, or a TOML file like those.")] = "orin-nano",
    precision: Annotated[_Precision | None, typer.Option(help="In place of the profile's.")] = None,
    workspace_mb: Annotated[
        int | None, typer.Option(min=1, max=2**20, help="In place of the profile's.")
    ] = None,
    calibration: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="SOURCE", help="Frames of your camera, to prove the engine on. INT8 needs them."
        ),
    ] = None,
    force: Force = False,
) -> None:
    """Compile a model's networks to TensorRT engines, and install them if they agree with ONNX Runtime."""
    from appliance.deployment import engines
    from appliance.deployment.proof import Proof
    from appliance.evaluation.agreement import usable_images

    def show(proof: Proof) -> None:
        ours = f"TensorRT {gpu.trt.__version__} on {plain(gpu.name)}"
        out.print(f"The {proof.stage} with {ours}, against ONNX Runtime:")
        out.print(f"  {proof.finding}")
        out.print(f"  {proof.stage} latency {proof.tensorrt_ms:.2f} ms against {proof.onnxruntime_ms:.2f} ms")

    changes = {"precision": precision and precision.value, "workspace_mb": workspace_mb}
    how = msgspec.structs.replace(
        read_profile(profile), **{key: value for key, value in changes.items() if value}
    )
    if how.precision == "int8" and not calibration:
        raise IrispadError("INT8 needs frames of your camera", "Give --calibration SOURCE")
    if not (model := load_model(folder)).networks:
        out.print(engines.NO_NETWORK)
        return
    gpu = Gpu.find()
    if not force and engines.has_engines(model, how.precision):
        out.print(f"The engines of model {model.id} are up to date. Build them again with --force.")
        return

    subjects = read_subjects(calibration or [], lambda error: complain(str(error)))
    labelled_images = usable_images(subjects, model, _CALIBRATION_FRAMES) if calibration else []
    with progress_bar() as progress:
        paths = engines.build_engines(model, gpu, how, labelled_images, progress, show)
    for path in paths:
        out.print(f"Installed {plain(path)}")
    if how.precision != RuntimeSettings().precision:
        out.print(f'To use it, set precision = "{how.precision}" under [runtime] in the settings.')
