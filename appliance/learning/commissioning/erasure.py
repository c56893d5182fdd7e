"""Takes people out of a commissioned model."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from msgspec import structs

from appliance.errors import IrispadError
from appliance.learning.commissioning.roster import Record
from appliance.learning.commissioning.stored_roster import earlier_records, with_roster
from appliance.model.fingerprints import Fingerprints, subject_digest
from appliance.model.model import Model
from appliance.model.typical import Typical


def without(base: Model, names: Collection[str]) -> Model:
    """A base to fit again from, since its classifier still knows them. Attacks made from them go too."""
    if not ((records := earlier_records(base)) and (fitted_on := base.fitted_on)):
        raise IrispadError(
            f"model {base.id} keeps no list of people, so it cannot forget one",
            "Give a newer model from `irispad commission` as `base=MODEL`, or fit a new one without them",
        )
    gone = [record for name in names for record in _records_called(name, records)]
    groups = {each.group for each in gone}
    left = [each for each in records if each.group not in groups]

    if not all(any(each.names) for each in gone):
        # Format 3 does not say whose each checksum is, so all of those go.
        base = replace(base, fingerprints=Fingerprints(subjects=frozenset([subject_digest("")])))
    model = with_roster(base, left)
    names_gone = {each.names[0] for each in gone} - {each.names[0] for each in left}
    if model.fingerprints and model.fingerprints.subjects & names_gone:
        raise IrispadError(
            f"model {base.id} also has them from its network's training, or from an older format",
            "Train or commission again without them",
        )
    people = [each for each in records if not each.subject.attack]
    typical = _typical_without(fitted_on.typical, people, groups)
    return replace(model, fitted_on=structs.replace(fitted_on, typical=typical))


def _records_called(name: str, records: Sequence[Record]) -> list[Record]:
    """At most one person, and the attacks of that name. A later report's `earlier person 1` is a name too."""
    wanted = subject_digest(name)
    found = [each for each in records if subject_digest(each.subject.name) == wanted]
    found = found or [each for each in records if wanted in each.names]
    if not found:
        unnamed = ", but it is too old to know everyone's name" * any(not any(each.names) for each in records)
        raise IrispadError(
            f"nobody in the model is called {name}{unnamed}",
            "Give their name in the report or their file's, or their place in it, as in 'earlier person 1'",
        )
    people = [each for each in found if not each.subject.attack]
    if len(people) > 1:
        numbers = ", ".join(each.subject.name for each in people)
        raise IrispadError(
            f"several people in the model are called {name}: {numbers}, in the order that they were added",
            "Forget each one that you mean by that number",
        )
    aliases = {alias for each in people for alias in each.names if alias}
    return found + [each for each in records if each.subject.attack and each.names[0] in aliases]


def _typical_without(
    typical: Sequence[Typical], people: Sequence[Record], gone: Collection[int]
) -> tuple[Typical, ...]:
    """They are of the newest people, in order. Simulated people have none beside real ones."""
    measured = [each for each in people if not each.simulated] or people
    pairs = zip(reversed(measured), reversed(typical), strict=False)
    return tuple(each for person, each in pairs if person.group not in gone)[::-1]
