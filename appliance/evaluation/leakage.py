"""What a model was fitted on cannot test it."""

from collections.abc import Sequence

from appliance.datasets.lists import Entry
from appliance.errors import IrispadError
from appliance.evaluation.caveats import Caveat
from appliance.model.fingerprints import Fingerprints


def trained_on(entry: Entry) -> IrispadError:
    return IrispadError(f"{entry.path} was among the training images, so it cannot test", "Give other images")


def check_subjects(entries: Sequence[Entry], training: Fingerprints, allow_overlap: bool) -> list[Caveat]:
    """Refuses training subjects, or returns the caveats that the results must bear."""
    shared = sorted({each.subject for each in entries if each.subject and training.has_subject(each.subject)})
    if shared and not allow_overlap:
        raise IrispadError(
            f"{len(shared)} test subjects were also in the training set, such as {shared[0]}",
            "Test on other people, or give `allow_subject_overlap=True`, which the results will state",
        )
    unchecked = training.images and not (training.names_everyone and all(entry.subject for entry in entries))
    return [Caveat.SUBJECT_OVERLAP] * bool(shared) + [Caveat.UNNAMED_SUBJECTS] * bool(unchecked)
