"""Takes people out of a commissioned model."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from msgspec import structs

from appliance.errors import IrispadError
from appliance.learning.commissioning.roster import Record, called
from appliance.learning.commissioning.stored_roster import earlier_records, with_roster
from appliance.model.fingerprints import Fingerprints, subject_digest
from appliance.model.model import Model
from appliance.model.typical import Typical


def without(base: Model, names: Collection[str]) -> Model:
    """A base to fit again from, since its classifier still knows them. Attacks made from them go too."""
    if not ((records := earlier_records(base)) and (fitted_on := base.fitted_on)):
        raise IrispadError(
            f"model {base.id} keeps no list of people, so it cannot forget one",
            "Give the model that `irispad commission` wrote as `base=MODEL`, or fit a new one without them",
        )
    people = [each for each in records if not each.subject.attack]
    gone = [_person_called(name, people) for name in names]
    owners = {each.names[0] for each in gone if any(each.names)}
    aliases = {name for each in gone for name in each.names if name}
    gone += [each for each in records if each.subject.attack and each.names[0] in aliases]
    groups = {each.group for each in gone}

    if not all(any(each.names) for each in gone):
        # Format 3 does not say whose each checksum is, so all of those go.
        base = replace(base, fingerprints=Fingerprints(subjects=frozenset([subject_digest("")])))
    model = with_roster(base, [each for each in records if each.group not in groups])
    if (model.fingerprints or Fingerprints()).subjects & owners - _names_left(people, groups):
        raise IrispadError(
            f"the network of model {base.id} was trained on them too", "Run `irispad train` without them"
        )
    typical = _typical_without(fitted_on.typical, people, groups)
    return replace(model, fitted_on=structs.replace(fitted_on, typical=typical))


def _person_called(name: str, people: Sequence[Record]) -> Record:
    """By the name that they were given, or by the one that a later report gives them."""
    found = [each for each in people if subject_digest(each.subject.name) == subject_digest(name)]
    found = found or [people[index] for index in called(name, [each.names for each in people])]
    if len(found) > 1:
        numbers = ", ".join(each.subject.name for each in found)
        raise IrispadError(
            f"several people in the model are called {name}: {numbers}, in the order that they were added",
            "Forget each one that you mean by that number",
        )
    if not found:
        raise IrispadError(
            f"nobody in the model is called {name}",
            "Give their name in the report or their file's, or their place in it, as in 'earlier person 1'",
        )
    return found[0]


def _names_left(people: Sequence[Record], gone: Collection[int]) -> set[int]:
    return {each.names[0] for each in people if each.group not in gone}


def _typical_without(
    typical: Sequence[Typical], people: Sequence[Record], gone: Collection[int]
) -> tuple[Typical, ...]:
    """They are of the newest people, in order. Simulated people have none beside real ones."""
    measured = [each for each in people if not each.simulated] or people
    pairs = zip(reversed(measured), reversed(typical), strict=False)
    return tuple(each for person, each in pairs if person.group not in gone)[::-1]
