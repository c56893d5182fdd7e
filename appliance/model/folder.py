"""A model on disk: JSON, ONNX and plain arrays. Nothing in it is executed."""

import hashlib
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from appliance.core.files import read_text
from appliance.core.outputs import check_output, staged
from appliance.errors import IrispadError
from appliance.model.classifier import Classifier
from appliance.model.fingerprints import Fingerprints
from appliance.model.manifest import FORMAT, LearnedLocatorSpec, Manifest
from appliance.model.model import Case, LocatorModel, Model
from appliance.model.packing import pack, read_parts, unpack
from appliance.wire.geometry import Boundaries, Circle

STARTER = Path(__file__).with_name("starter")

_MANIFEST = "manifest.json"
_NETWORK, _FILTERS, _SEEN = "network.onnx", "filters.npz", "seen.npz"
_CLASSIFIER, _REFERENCE, _CASES = "classifier.npz", "reference.npz", "known_answers.npz"
_MAX_MANIFEST = 10**6  # bytes
PARTS = {_MANIFEST, _NETWORK, _FILTERS, _SEEN, _CLASSIFIER, _REFERENCE, _CASES}
PARTS |= {f"{name}.onnx" for name in LearnedLocatorSpec.networks}


class _Versioned(msgspec.Struct):
    format: int


def load_model(folder: Path = STARTER) -> Model:
    if not (folder / _MANIFEST).is_file():
        cause = (
            f"{folder} is not a model: it has no {_MANIFEST}"
            if folder.exists()
            else f"{folder} does not exist"
        )
        raise IrispadError(cause, "Give a folder that `irispad commission` or `train` wrote")
    with _reading(folder):
        return _read(folder)


def read_manifest(folder: Path) -> Manifest:
    """Reads only the manifest, and not the weights, which may be large."""
    with _reading(folder):
        return _read_manifest(folder / _MANIFEST)[1]


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise IrispadError(f"cannot read {error.filename}: {error.strerror}") from error
    except (msgspec.DecodeError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise IrispadError(
            f"the model in {folder} is damaged: {error}", "Restore it from a copy, or fit it again"
        ) from error


def check_model_output(folder: Path, force: bool) -> None:
    check_output(folder, force, _is_model)


def _is_model(path: Path) -> bool:
    return path.is_dir() and {part.name for part in path.iterdir()} <= PARTS


def save_model(model: Model, folder: Path, force: bool = False) -> Model:
    """Returns the model as it reads back, which gives it its id."""
    check_model_output(folder, force)
    circles = [
        [msgspec.structs.astuple(circle) for circle in (case.boundaries.pupil, case.boundaries.iris)]
        for case in model.cases
    ]
    files = {
        _CLASSIFIER: pack(model.classifier.arrays),
        _REFERENCE: pack(model.reference),
        _CASES: pack(
            {"images": np.array([case.image for case in model.cases]), "circles": np.array(circles)}
        ),
    }
    files |= {f"{name}.onnx": graph for name, graph in model.locator.networks.items()}
    if model.filters:
        files[_FILTERS] = pack({str(scale): bank for scale, bank in model.filters.items()})
    else:
        files[_NETWORK] = model.network
    if model.fingerprints:
        files[_SEEN] = pack(
            {name: np.array(sorted(each), np.int64) for name, each in vars(model.fingerprints).items()}
        )
    manifest = Manifest(
        format=FORMAT,
        locator=model.locator.spec,
        presentation=model.presentation,
        cues=model.cues,
        extractor=model.extractor,
        classifier=model.classifier.spec,
        quality_limits=model.quality_limits,
        fitted_on=model.fitted_on,
        known_margins=tuple(model.known_margins),
        known_outlines=tuple(model.known_outlines),
        checksums={name: _digest(content) for name, content in files.items()},
    )
    content = msgspec.json.decode(msgspec.json.encode(manifest))
    files[_MANIFEST] = msgspec.json.format(msgspec.json.encode({"id": _identify(content), **content})) + b"\n"
    with staged(folder, force, _is_model, private=True) as draft:
        draft.mkdir()
        for name, data in files.items():
            (draft / name).write_bytes(data)
        return replace(_read(draft), folder=folder)


def _read_manifest(path: Path) -> tuple[str, Manifest]:
    try:
        content = msgspec.json.decode(read_text(path, _MAX_MANIFEST), type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"{path.name} is not readable JSON ({error})") from error
    if (version := msgspec.convert(content, _Versioned).format) > FORMAT:
        raise IrispadError(
            f"{path} has format {version}; this irispad reads up to {FORMAT}", "Upgrade irispad"
        )
    if (stated := content.pop("id", None)) != _identify(content):
        raise ValueError(f"{path.name} does not match its checksum")
    return stated, msgspec.convert(content, Manifest)


def _identify(manifest: dict[str, Any]) -> str:
    """A model's id: a checksum of its manifest, which holds the other files' checksums. Layout is ignored."""
    return _digest(msgspec.json.encode(manifest, order="sorted"))[:8]


def _read(folder: Path) -> Model:
    model_id, manifest = _read_manifest(folder / _MANIFEST)
    files = read_parts(folder, sorted(PARTS & {*manifest.checksums}))
    for name, content in files.items():
        if _digest(content) != manifest.checksums.get(name):
            raise ValueError(f"{name} does not match its checksum")
    cases = unpack(files[_CASES])
    return Model(
        id=model_id,
        locator=LocatorModel(
            manifest.locator, tuple(files[f"{name}.onnx"] for name in manifest.locator.networks)
        ),
        known_outlines=manifest.known_outlines,
        presentation=manifest.presentation,
        cues=manifest.cues,
        extractor=manifest.extractor,
        network=files.get(_NETWORK, b""),
        classifier=Classifier(manifest.classifier, unpack(files[_CLASSIFIER])),
        quality_limits=manifest.quality_limits,
        fitted_on=manifest.fitted_on,
        reference=unpack(files[_REFERENCE]),
        cases=[
            Case(image, Boundaries(Circle(*pupil), Circle(*iris)))
            for image, (pupil, iris) in zip(cases["images"], cases["circles"].tolist(), strict=True)
        ],
        known_margins=manifest.known_margins,
        filters={int(scale): bank for scale, bank in unpack(files[_FILTERS]).items()}
        if _FILTERS in files
        else {},
        fingerprints=Fingerprints(
            **{name: frozenset(each.tolist()) for name, each in unpack(files[_SEEN]).items()}
        )
        if _SEEN in files
        else None,
        folder=folder,
    )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
