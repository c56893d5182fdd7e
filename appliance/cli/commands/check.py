import itertools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer
from msgspec.structs import replace
from rich.text import Text

from appliance.analysis.explanation import explain
from appliance.cli.companions import CONTOURS, EXPLANATION, MASK, OVERLAY, Companions, Kind
from appliance.cli.display.output import complain, describe, measurements, out, print_json
from appliance.cli.display.overlay import overlay_png
from appliance.cli.options import Bits, Config, Force, Json, ModelDir
from appliance.cli.settings import read_settings
from appliance.core.arrays import Image
from appliance.core.files import text_of
from appliance.core.outputs import check_output, write_private
from appliance.core.read_ahead import read_ahead
from appliance.core.terminal import err, plain, remark
from appliance.detector import Detector
from appliance.errors import IrispadError
from appliance.model.folder import load_model
from appliance.sources import osiris
from appliance.sources.camera_settings import CameraSettings
from appliance.sources.opening import pictures_of_still, stills_in
from appliance.sources.source import Picture, Source, Unreadable
from appliance.wire.decision import Decision, Reason, Verdict
from appliance.wire.geometry import Boundaries

_EYES = ("", "#eye2")  # added to the names of a picture's eyes, from its left


def check(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", readable=False)],
    model: ModelDir = None,
    json: Json = False,
    overlay: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save each image with its outlines.")
    ] = None,
    why: Annotated[
        Path | None,
        typer.Option("--explain", metavar="DIR", help="Save a picture of why each got its verdict."),
    ] = None,
    boundaries: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Use the OSIRIS NAME_para.txt files here, and do not search."),
    ] = None,
    save_boundaries: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save OSIRIS NAME_para.txt and NAME_mask.bmp files.")
    ] = None,
    force: Force = False,
    bits: Bits = None,
    config: Config = None,
) -> None:
    """Judge each eye in stills, or folders of them. Exit 0 if all are bona fide, else 1; 2 on an error."""
    settings, outcomes = read_settings(config, bits), Counter[Verdict | Reason]()
    files = _files(images, {OVERLAY: overlay, EXPLANATION: why, MASK: save_boundaries})
    given, contours = Companions(files, boundaries, CONTOURS), Companions(files, save_boundaries, CONTOURS)
    masks, overlays = Companions(files, save_boundaries, MASK), Companions(files, overlay, OVERLAY)
    explanations = Companions(files, why, EXPLANATION)
    if {path.resolve() for path in given} & {path.resolve() for path in contours}:
        raise IrispadError("--save-boundaries would replace the files of --boundaries", "Give another folder")
    for path in (*contours, *masks, *overlays, *explanations):
        check_output(path, force)

    with Detector(load_model(settings.model_dir(model)), settings.runtime) as detector:
        for path, part, picture, outlines in read_ahead(_read(files, settings.camera, given)):
            if isinstance(picture, Unreadable):
                complain(str(picture.error))
                outcomes[Reason.UNREADABLE] += 1
                if json:
                    print_json(picture.decision(picture.path, detector.model.id))
                continue
            frame = Source(text_of(path), iter(())).frame(picture, run="still")
            decisions = [detector.judge_alone(frame, each) for each in outlines] or detector.judge_each(frame)
            for number, decision in enumerate(decisions):
                name = part + _EYES[number]
                outcomes[decision.reason or decision.verdict] += 1
                if json:
                    print_json(replace(decision, eye=picture.eye))
                else:
                    out.print(_line(f"{path}{name}", replace(decision, eye=picture.eye)))
                if overlay:
                    write_private(overlays.of(path, name), overlay_png(picture.image, decision), force)
                if why:
                    explained = explain(detector.analyser, picture.image, decision)
                    write_private(explanations.of(path, name), explained.png(), force)
            if save_boundaries:
                for suffix, found in itertools.zip_longest(_EYES, decisions):
                    places = (each.of(path, part + suffix) for each in (contours, masks))
                    _save(picture.image, found, *places, force=force)

    for what, folder in (("overlays", overlay), ("explanations", why), ("boundaries", save_boundaries)):
        if folder and outcomes.total() > outcomes[Reason.UNREADABLE]:
            remark(f"Wrote the {what} to {folder}")
    if outcomes[Reason.NOT_COMMISSIONED]:
        err.print(f"The starter model passes no eye: {Reason.NOT_COMMISSIONED.advice}.")
    if outcomes[Reason.UNREADABLE] or outcomes[Reason.ERROR]:
        raise typer.Exit(2)
    raise typer.Exit(0 if set(+outcomes) == {Verdict.BONA_FIDE} else 1)


def _files(paths: list[Path], outputs: dict[Kind, Path | None]) -> list[Path]:
    """A folder may hold the pictures that an earlier run wrote. They are not judged as eyes."""
    files = [file for path in paths for file in (stills_in(path) if path.is_dir() else [path])]
    ours = {file for kind, folder in outputs.items() for file in kind.among(files, folder)} - set(paths)
    return [file for file in files if file not in ours]


def _read(
    files: list[Path], camera: CameraSettings, given: Companions
) -> Iterator[tuple[Path, str, Picture | Unreadable, list[Boundaries]]]:
    """Where a file holds several pictures, each is a part, such as #2 or #1-left."""
    for path in files:
        try:
            pictures = pictures_of_still(path, camera)
            first = list(itertools.islice(pictures, 2))
            for picture in itertools.chain(first, pictures):
                view = f"-{quote(picture.source, safe='')}" if picture.source else ""
                part = f"#{picture.sequence + 1}{view}" if len(first) > 1 else ""
                yield path, part, picture, _given(given, path, part) if given.folder else []
        except IrispadError as error:
            yield path, "", Unreadable(text_of(path), error), []


def _given(given: Companions, path: Path, part: str) -> list[Boundaries]:
    first, second = (given.of(path, part + suffix) for suffix in _EYES)
    return [osiris.read_contours(file) for file in ([first, second] if second.exists() else [first])]


def _save(image: Image, decision: Decision | None, contour: Path, mask: Path, *, force: bool) -> None:
    if force:  # it must not leave an earlier picture's files
        contour.unlink(missing_ok=True)
        mask.unlink(missing_ok=True)
    if decision and decision.boundaries:
        write_private(contour, osiris.format_contours(decision.boundaries).encode(), force)
        if decision.mask:
            write_private(mask, osiris.format_mask(image, decision.boundaries, decision.mask), force)


def _line(name: str, decision: Decision) -> Text:
    eye = f" ({decision.eye} eye)" if decision.eye else ""
    return Text.assemble(plain(name), eye, "  ", describe(decision), "  ", (measurements(decision), "dim"))
