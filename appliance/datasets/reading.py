"""From what a user says about their lists to the entries."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from appliance.core.progress import Remark
from appliance.datasets.lists import COLUMNS, Entry, each_once, read_entries
from appliance.datasets.tables import IS_ATTACK, SKIP, Dialect, word
from appliance.errors import IrispadError
from appliance.sources.camera_settings import CameraSettings

Pairs = Iterable[tuple[object, object]]


def dialect_for(columns: Pairs, labels: Pairs, root: Path | None, camera: CameraSettings) -> Dialect:
    """`columns` go from ours to theirs, and `labels` from theirs to ours."""
    ours, named = (*COLUMNS, "score"), _each_once("column", columns)
    if unknown := named.keys() - set(ours):
        raise IrispadError(
            f"we have no column {unknown.pop()}", f"First give one of {', '.join(ours)}, then yours"
        )
    meanings = {key: word(value) for key, value in _each_once("label", labels).items()}
    if unknown := set(meanings.values()) - {*IS_ATTACK, SKIP}:
        raise IrispadError(
            f"a label cannot mean {unknown.pop()}", "First give yours, then bona_fide, attack or skip"
        )
    return Dialect(named, meanings, root, camera)


def read_labelled(paths: Sequence[Path], dialect: Dialect, remark: Remark) -> list[Entry]:
    """Each file once. A lone file or a plain folder has no labels, and is refused."""
    entries = [entry for path in paths for entry in read_entries(path, dialect, labelled=True)]
    dialect.check_labels_met()
    distinct = each_once(entries)
    if repeats := len(entries) - len(distinct):
        remark(f"{repeats} of the files are given more than once, and count once.")
    return distinct


def _each_once(kind: str, pairs: Pairs) -> dict[str, str]:
    found: dict[str, str] = {}
    for key, value in ((str(key), str(value).strip()) for key, value in pairs):
        if word(found.setdefault(word(key), value)) != word(value):
            raise IrispadError(f"the {kind} {key} is given two meanings", "Give it once")
    return found
