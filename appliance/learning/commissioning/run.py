"""From a user's files to a saved model, for the command and the function alike."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from appliance.core.files import text_of
from appliance.datasets.tables import Dialect
from appliance.errors import IrispadError
from appliance.learning.commissioning.data import Subject
from appliance.learning.commissioning.erasure import without
from appliance.learning.commissioning.fit import commission
from appliance.learning.commissioning.report import Report
from appliance.learning.commissioning.subjects import read_subjects
from appliance.model.folder import check_model_output, load_model, save_model
from appliance.model.model import Model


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
    light_challenge: bool | None = None,
    forget: Collection[str] = (),
    volunteers: Sequence[Subject] = (),
    skipped: Callable[[str], object] = lambda cause: None,
    **how: Any,
) -> Commissioned:
    """The `volunteers` come after the files. `commission` takes `how`.

    With `light_challenge` None, the new model has the challenge if the base has it.
    """
    check_model_output(folder, force)
    unreadable = []
    unusable_rates: list[str] = []

    def note(error: IrispadError) -> None:
        skipped(str(error))
        unreadable.append(text_of(str(error)))

    earlier = load_model(base)
    start = _asking_for(without(earlier, forget) if forget else earlier, life_cue, light_challenge)
    from_files = read_subjects(sources, note, dialect, unusable_rates.append) if sources else []
    model, report = commission([*from_files, *volunteers], start, **how)
    if life_cue:
        report.warnings.extend(unusable_rates)
    if model.has_light_challenge:
        report.warnings.append(
            "This model has the light's challenge, so nobody gets in without a light. "
            "A film cannot answer it, and the waits leave it out."
        )
    if life_cue and not earlier.presentation.needs_life:
        report.warnings.append("The base model asked for no sign of life. This one does.")
    return Commissioned(save_model(model, folder, force).id, report, unreadable)


def _asking_for(base: Model, life_cue: bool, light_challenge: bool | None) -> Model:
    if light_challenge and not life_cue:
        raise IrispadError(
            "the light's challenge needs the life cue",
            "Give `light_challenge=True` or `no_life_cue=True`, and not both",
        )
    if light_challenge is None and base.has_light_challenge and not life_cue:
        raise IrispadError(
            f"model {base.id} has the light's challenge, which needs the life cue",
            "To give up both, add `light_challenge=False`",
        )
    if light_challenge is False:
        base = base.without_light_challenge()
    return (base.with_light_challenge() if light_challenge else base).needing_life(life_cue)
