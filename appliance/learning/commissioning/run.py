"""From a user's files to a saved model, for the command and the function alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from appliance.core.files import text_of
from appliance.datasets.tables import Dialect
from appliance.errors import IrispadError
from appliance.learning.commissioning.data import Subject
from appliance.learning.commissioning.fit import commission
from appliance.learning.commissioning.report import Report
from appliance.learning.commissioning.subjects import read_subjects
from appliance.model.folder import check_model_output, load_model, save_model


@dataclass(frozen=True)
class Commissioned:
    model_id: str
    report: Report
    unreadable: list[str]

    def as_json(self) -> dict[str, object]:
        return {"model": self.model_id, **asdict(self.report), "unreadable": self.unreadable}


def commission_into(
    folder: Path,
    sources: Sequence[Path],
    dialect: Dialect,
    *,
    base: Path,
    life_cue: bool,
    force: bool,
    volunteers: Sequence[Subject] = (),
    skipped: Callable[[str], object] = lambda cause: None,
    **how: Any,
) -> Commissioned:
    """The `volunteers` come after the files. `commission` takes `how`."""
    check_model_output(folder, force)
    unreadable = []

    def note(error: IrispadError) -> None:
        skipped(str(error))
        unreadable.append(text_of(str(error)))

    model, report = commission([*read_subjects(sources, note, dialect), *volunteers], load_model(base), **how)
    return Commissioned(save_model(model.needing_life(life_cue), folder, force).id, report, unreadable)
