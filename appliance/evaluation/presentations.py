"""What the door does with videos and recordings: who is accepted, and how soon."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from msgspec import Struct

from appliance.analysis.analyser import Analyser
from appliance.datasets.lists import Entry
from appliance.datasets.splits import UNNAMED
from appliance.errors import IrispadError
from appliance.sources.source import Source
from appliance.streams import StreamJudge
from appliance.wire.decision import Reason
from appliance.wire.events import Event, PresentationEnded

Wait = float | None  # seconds from the first sight of an iris to the first accepted frame, if there was one


class Acceptance(Struct, frozen=True, kw_only=True):
    presentations: int
    accepted: int
    rate: float
    median_seconds: float | None  # over all of them, so None unless more than half were accepted
    longest_seconds: float | None  # of those that were

    @classmethod
    def of(cls, waits: Sequence[Wait]) -> "Acceptance":
        accepted = [wait for wait in waits if wait is not None]
        median = float(np.median([math.inf if wait is None else wait for wait in waits]))
        return cls(
            presentations=len(waits),
            accepted=len(accepted),
            rate=len(accepted) / len(waits),
            median_seconds=median if math.isfinite(median) else None,
            longest_seconds=max(accepted, default=None),
        )

    @property
    def cells(self) -> list[str]:
        waits = (self.median_seconds, self.longest_seconds)
        return [
            f"{self.rate:.2%} ({self.accepted} of {self.presentations})",
            *("none" if wait is None else f"{wait:.2f} s" for wait in waits),
        ]


class Door(Struct, frozen=True, kw_only=True):
    COLUMNS: ClassVar = ("accepted", "median wait", "longest wait")

    bona_fide: Acceptance | None
    by_species: dict[str, Acceptance]

    @classmethod
    def of(cls, files: Sequence[tuple[Entry, Sequence[Wait]]]) -> "Door":
        people: list[Wait] = []
        attacks: dict[str, list[Wait]] = defaultdict(list)
        for entry, waits in files:
            (attacks[entry.species or UNNAMED] if entry.attack else people).extend(waits)
        return cls(
            bona_fide=Acceptance.of(people) if people else None,
            by_species={species: Acceptance.of(waits) for species, waits in sorted(attacks.items())},
        )

    @property
    def rows(self) -> dict[str, list[str]]:
        """By `COLUMNS`."""
        named = {"bona fide": self.bona_fide} | {
            f"attack: {name}": each for name, each in self.by_species.items()
        }
        return {name: each.cells for name, each in named.items() if each}


def presentations_in(entry: Entry, analyser: Analyser) -> list[PresentationEnded]:
    """As `irispad run` would judge the file."""
    events: list[Event] = []
    for _, decision in StreamJudge(analyser, on_event=events.append).replay(
        Source("file", iter(entry.pictures()))
    ):
        if decision.reason is Reason.ERROR:  # it must not count as an attack stopped
            raise IrispadError(f"cannot judge {entry.path}: {decision.detail}")
    return [event for event in events if isinstance(event, PresentationEnded)]


def waits_in(entry: Entry, analyser: Analyser) -> list[Wait]:
    """One for each presentation. A file that never shows an iris is one that was not accepted."""
    return [each.wait for each in presentations_in(entry, analyser)] or [None]
