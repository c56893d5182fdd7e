"""What a reader must know to trust a result."""

from collections.abc import Iterable
from enum import Enum

from appliance.datasets.damage import WHAT_WAS_USED


class Caveat(str, Enum):
    """Score files carry these by name, so that a report made later has them too."""

    SUBJECT_OVERLAP = "Not subject-disjoint: people in this test were also in the training set."
    UNNAMED_SUBJECTS = "Some files name no subject, so the same people may be in training and in this test."
    NO_GATE = "The quality gate was off: an image was scored wherever it could be, unlike at a door."
    NOT_COMMISSIONED = "This model is not commissioned: its threshold is uncalibrated, and it passes no eye."
    UNKNOWN_TRAINING = "This model does not record its training images, so they may be in this test."
    REPEATS = "Some pictures were listed more than once, and count once."
    UNREADABLE = f"Some files could not be read, in whole or in part. {WHAT_WAS_USED}"
    UNUSED_SCORES = "Some scores in the file are for no image of this test, and are in no rate."
    UNPAIRED = "Some files could not be read for one system, and are left out for all."
    FEW_SUBJECTS = (
        "Some differences rest on fewer than six subjects, which is too few to name a better system."
    )
    RESAMPLED_FILES = (
        "Some images name no subject, so each file stood for one. The intervals may be too narrow."
    )

    def __str__(self) -> str:
        return self.value


def stamps_of(caveats: Iterable[Caveat]) -> str:
    """A score file's `stamps` cell."""
    return " ".join(caveat.name.lower() for caveat in caveats)
