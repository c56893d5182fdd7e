"""What a system said about one labelled picture."""

from msgspec import Struct

from appliance.core.files import text_of
from appliance.datasets.lists import Entry

THRESHOLD = 0.5  # a score from here up is an attack
NO_RESPONSE = -1  # as a score file writes it


class Trial(Struct, frozen=True, kw_only=True, gc=False):
    path: str  # frames of one file share it, and are not independent
    frame: int = 0
    attack: bool
    species: str = ""
    subject: str = ""
    sensor: str = ""
    split: str = ""
    score: float | None  # None is no response
    reason: str = ""

    @classmethod
    def of(cls, entry: Entry, frame: int, score: float | None, reason: object) -> "Trial":
        return cls(
            path=text_of(entry.path),
            frame=frame,
            attack=entry.attack,
            species=entry.species,
            subject=entry.subject,
            sensor=entry.sensor,
            split=entry.split,
            score=score,
            reason=str(reason or ""),
        )

    def stopped(self, threshold: float) -> bool:
        return self.score is None or self.score >= threshold
