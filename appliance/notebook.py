"""The laboratory's commands as functions. Each takes paths, and returns what its command's `--json` prints.

Options have the names of the flags. `column` and `label` are dicts, and `camera` is the settings' table.
Each function imports its own code, so that scoring does not wait for scikit-learn to load.
"""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from appliance.core.progress import Progress, Remark, silent
from appliance.core.terminal import progress_bar, remark
from appliance.datasets.damage import unreadable_files
from appliance.datasets.reading import dialect_for
from appliance.datasets.tables import Dialect
from appliance.errors import IrispadError
from appliance.evaluation.trials import THRESHOLD
from appliance.learning.targets import TARGET_BPCER
from appliance.model.folder import STARTER
from appliance.runtime.choice import AUTO, RuntimeSettings
from appliance.sources.camera_settings import CameraSettings

if TYPE_CHECKING:
    from appliance.evaluation.results import Results

File = str | PathLike[str]
Files = File | Iterable[File]
Named = Files | Mapping[str, File]
Words = Mapping[Any, object] | None


def evaluate(
    datasets: Files = (),
    model: Named = (),
    *,
    scores: Named = (),
    threshold: float = THRESHOLD,
    split: str | Iterable[str] = (),
    report: File | None = None,
    save_scores: File | None = None,
    no_quality_gate: bool = False,
    allow_subject_overlap: bool = False,
    cluster: str | None = None,
    runtime: RuntimeSettings = AUTO,
    column: Words = None,
    label: Words = None,
    root: File | None = None,
    camera: Words = None,
    force: bool = False,
    progress: Progress | bool = True,
) -> dict[str, Any]:
    """Measures one system, or compares several. Each system's results also hold its `trials`."""
    from appliance.evaluation.evaluate import evaluate_files
    from appliance.evaluation.results import Results

    with _showing(progress) as shown:
        outcome = evaluate_files(
            _paths(datasets),
            _named(model),
            _named(scores),
            _dialect(column, label, root, camera),
            default_model=STARTER,
            splits=_names(split),
            report=_optional(report),
            save_scores=_optional(save_scores),
            force=force,
            remark=_remarks(progress),
            threshold=float(threshold),
            quality_gate=not no_quality_gate,
            allow_subject_overlap=allow_subject_overlap,
            runtime=runtime,
            cluster=cluster,
            progress=shown,
        )
    _warn(outcome.unreadable, outcome.warnings)
    if isinstance(outcome, Results):
        return _with_trials(outcome)
    return _plain(outcome.as_json()) | {"systems": [_with_trials(each) for each in outcome.systems]}


def score(
    images: Files,
    model: File = STARTER,
    *,
    no_quality_gate: bool = False,
    cluster: str | None = None,
    runtime: RuntimeSettings = AUTO,
    column: Words = None,
    root: File | None = None,
    camera: Words = None,
    progress: Progress | bool = True,
) -> list[dict[str, Any]]:
    """The `path`, `frame`, `score` and `reason` of each picture in lists, folders or files."""
    from appliance.evaluation.unlabelled import score_unlabelled

    with _showing(progress) as shown:
        scored = score_unlabelled(
            _paths(images),
            _path(model),
            _dialect(column, None, root, camera),
            quality_gate=not no_quality_gate,
            runtime=runtime,
            cluster=cluster,
            progress=shown,
        )
    _warn(scored.unreadable, [*scored.caveats, *filter(None, [scored.advice])])
    return _plain(
        [dict(zip(("path", "frame", "score", "reason"), each, strict=True)) for each in scored.pictures()]
    )


def train(
    datasets: Files,
    out: File,
    *,
    split: str | Iterable[str] = (),
    cache: File | None = None,
    cluster: str | None = None,
    column: Words = None,
    label: Words = None,
    root: File | None = None,
    camera: Words = None,
    force: bool = False,
    progress: Progress | bool = True,
    **options: object,
) -> Any:
    """Writes a model to `out`. The `options` are the command's others, such as `method="bsif"`.

    With a `protocol` it returns that test's results as `evaluate` does, or for the table a list of them.
    """
    from appliance.evaluation.runs import ProtocolRun, train_or_run
    from appliance.learning.methods.options import Options

    chosen = Options.of(options)
    with _showing(progress) as shown:
        done = train_or_run(
            chosen,
            _paths(datasets),
            _dialect(column, label, root, camera),
            _path(out),
            splits=_names(split),
            remark=_remarks(progress),
            cache=_optional(cache),
            cluster=cluster,
            force=force,
            progress=shown,
        )
    _warn(done.unreadable, done.warnings)
    if not isinstance(done, ProtocolRun):
        return _plain(done.as_json())
    rows = [_with_trials(each) for each in done.results.values()]
    return rows if chosen.protocol == "table" else rows[0]


def commission(
    sources: Files,
    out: File,
    *,
    base: File = STARTER,
    vouch: str | Iterable[str] = (),
    forget: str | Iterable[str] = (),
    allow_thin: bool = False,
    no_life_cue: bool = False,
    light_challenge: bool | None = None,
    target_bpcer: float = TARGET_BPCER,
    seed: int = 0,
    column: Words = None,
    label: Words = None,
    root: File | None = None,
    camera: Words = None,
    force: bool = False,
    progress: Progress | bool = True,
) -> dict[str, Any]:
    """Fits a model to one camera, and writes it to `out`. A source is one person's eyes, or a dataset."""
    from appliance.learning.commissioning.run import commission_into

    with _showing(progress) as shown:
        done = commission_into(
            _path(out),
            _paths(sources),
            _dialect(column, label, root, camera),
            base=_path(base),
            life_cue=not no_life_cue,
            force=force,
            light_challenge=light_challenge,
            vouch=_names(vouch),
            forget=_names(forget),
            allow_thin=allow_thin,
            target_bpcer=target_bpcer,
            seed=seed,
            progress=shown,
        )
    _warn(done.unreadable)
    return _plain(done.as_json())


def _path(file: object) -> Path:
    if not isinstance(file, str | PathLike):
        raise IrispadError(f"a path is needed, and this is of type {type(file).__name__}")
    return Path(file).expanduser()


def _optional(file: File | None) -> Path | None:
    return _path(file) if file else None


def _paths(files: Files) -> list[Path]:
    if isinstance(files, Iterable) and not isinstance(files, str | bytes):
        return [*map(_path, files)]
    return [_path(files)]


def _names(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _named(given: Named) -> list[tuple[str, Path]]:
    if isinstance(given, Mapping):
        return [(str(name), _path(file)) for name, file in given.items()]
    return [("", path) for path in _paths(given)]


def _dialect(column: Words, label: Words, root: File | None, camera: Words) -> Dialect:
    try:
        settings = msgspec.convert(camera or {}, CameraSettings)
    except msgspec.ValidationError as error:
        raise IrispadError(f"the camera's settings are wrong: {error}") from error
    return dialect_for((column or {}).items(), (label or {}).items(), _optional(root), settings)


@contextmanager
def _showing(progress: Progress | bool) -> Iterator[Progress]:
    with progress_bar(animated=progress is True) as bar:
        yield bar if progress is True else progress or silent


def _remarks(progress: Progress | bool) -> Remark:
    return remark if progress is True else lambda text: None


def _warn(unreadable: Sequence[str], others: Sequence[object] = ()) -> None:
    """What the command would print on stderr must not pass unseen."""
    for text in (
        *others,
        *(f"{unreadable_files(len(unreadable))} The first: {it}" for it in unreadable[:1]),
    ):
        warnings.warn(str(text), stacklevel=3)


def _with_trials(results: "Results") -> dict[str, Any]:
    return _plain(results.as_json() | {"trials": results.trials})


def _plain(value: object) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value))
