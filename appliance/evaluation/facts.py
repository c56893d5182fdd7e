"""What was tested, and on what. A result that is filed needs these beside it."""

from collections.abc import Sequence

from appliance.core.files import text_of
from appliance.core.plurals import counted
from appliance.datasets.splits import UNNAMED
from appliance.evaluation.results import Results
from appliance.model.model import Model


def describe(model: Model) -> str:
    name = f"Model {model.id}" + (f", in {text_of(model.folder.absolute())}" if model.folder else "")
    if not (fitted := model.fitted_on):
        return f"{name}. It is not commissioned."
    people = counted(fitted.people, "person", "people")
    life = "asks" if model.presentation.needs_life else "does not ask"
    return f"{name}. It was fitted on {people} at {fitted.equipment}, and {life} for a sign of life."


def sizes_of(systems: Sequence[Results]) -> dict[str, str]:
    """Of the test that the `systems` shared."""
    trials = systems[0].trials
    live = [trial for trial in trials if not trial.attack]
    people = f"{len({trial.subject for trial in live if trial.subject}):,}"
    if unnamed := len({trial.path for trial in live if not trial.subject}):
        people += f" named, and {counted(unnamed, 'bona fide file')} without a subject"
    species = sorted({trial.species or UNNAMED for trial in trials if trial.attack})
    sizes = {"People": people, "Species": f"{len(species)}: {', '.join(species)}" if species else "0"}
    if door := next((each.door for each in systems if each.door), None):
        attacks, files = sum(each.attack for each in door.each), {each.path for each in door.each}
        sizes["Presentations"] = (
            f"{_by_class(len(door.each) - attacks, attacks)}, in {counted(len(files), 'file')}"
        )
        if stills := len({trial.path for trial in trials} - files):
            sizes["Stills"] = f"{stills:,}, which are in no presentation"
    return sizes | {"Images": _by_class(len(live), len(trials) - len(live))}


def _by_class(bona_fide: int, attacks: int) -> str:
    return f"{bona_fide:,} bona fide and {counted(attacks, 'attack')}"
