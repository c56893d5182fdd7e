"""What the door does with videos and recordings: who gets in, and how soon."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from appliance.analysis.analyser import Analyser
from appliance.core.files import text_of
from appliance.datasets.lists import Entry
from appliance.datasets.splits import UNNAMED
from appliance.decision.locks import Lockout
from appliance.errors import IrispadError
from appliance.evaluation.metrics import Counts, count_errors
from appliance.evaluation.trials import THRESHOLD, Trial
from appliance.sources.source import Source
from appliance.streams import StreamJudge
from appliance.wire.decision import Reason
from appliance.wire.events import Event, Outcome, PresentationEnded

_NO_LOCKS = Lockout(attacks=0)  # a lock would stop the later attacks of a file, whatever they looked like
_SOURCE = "file"


class Presentation(Struct, frozen=True, kw_only=True):
    """One of a labelled file's, and how it ended."""

    path: str
    source: str | None  # where the file has views, or is a recording
    attack: bool
    species: str
    subject: str
    outcome: Outcome
    cause: str | None
    wait: float | None  # seconds from the first sight of the iris to the first accepted frame

    @classmethod
    def of(cls, entry: Entry, ended: PresentationEnded | None) -> "Presentation":
        """A file that never shows an iris is one presentation, which did not get in."""
        return cls(
            path=text_of(entry.path),
            source=ended.source if ended and ended.source != _SOURCE else None,
            attack=entry.attack,
            species=(entry.species or UNNAMED) if entry.attack else "",
            subject=entry.subject,
            outcome=ended.outcome if ended else Outcome.POOR_QUALITY,
            cause=ended.cause if ended else Reason.NO_IRIS.value,
            wait=ended.wait if ended else None,
        )

    @property
    def got_in(self) -> bool:
        """One accepted frame opens a door, even if the presentation is caught afterwards."""
        return self.wait is not None

    @property
    def is_error(self) -> bool:
        return self.got_in == self.attack

    @property
    def trial(self) -> Trial:
        """The tries of one subject are not independent, so they share a path, as a file's frames do."""
        score = 0.0 if self.got_in else 1.0 if self.outcome is Outcome.ATTACK else None
        return Trial(path=self.subject or self.path, attack=self.attack, species=self.species, score=score)


class Acceptance(Struct, frozen=True, kw_only=True):
    presentations: int
    accepted: int
    rate: float
    median_seconds: float | None  # over all of them, so None unless more than half were accepted
    longest_seconds: float | None  # of those that were
    by_outcome: dict[Outcome, int]

    @classmethod
    def of(cls, presentations: Sequence[Presentation]) -> "Acceptance":
        waits = [each.wait for each in presentations if each.wait is not None]
        median = float(np.median(waits + [math.inf] * (len(presentations) - len(waits))))
        outcomes = Counter(each.outcome for each in presentations)
        return cls(
            presentations=len(presentations),
            accepted=len(waits),
            rate=len(waits) / len(presentations),
            median_seconds=median if math.isfinite(median) else None,
            longest_seconds=max(waits, default=None),
            by_outcome={outcome: outcomes[outcome] for outcome in Outcome},
        )


class Door(Struct, frozen=True, kw_only=True):
    """The metrics of ISO/IEC 30107-3, with a presentation as the trial."""

    bona_fide: Acceptance | None
    by_species: dict[str, Acceptance]
    bpcer: float | None
    apcer: float | None  # of the worst species
    worst_species: str | None
    counts: Counts
    each: list[Presentation]

    @classmethod
    def of(cls, files: Sequence[tuple[Entry, Sequence[PresentationEnded]]]) -> "Door":
        presentations = [Presentation.of(entry, one) for entry, ended in files for one in ended or (None,)]
        by_species: dict[str, list[Presentation]] = defaultdict(list)
        for each in presentations:
            by_species[each.species].append(each)
        people = by_species.pop("", None)
        counts = count_errors([each.trial for each in presentations], THRESHOLD)
        return cls(
            bona_fide=Acceptance.of(people) if people else None,
            by_species={species: Acceptance.of(each) for species, each in sorted(by_species.items())},
            bpcer=counts.bpcer.rate if counts.bpcer else None,
            apcer=counts.apcer.rate if counts.apcer else None,
            worst_species=counts.worst_species,
            counts=counts,
            each=presentations,
        )


def presentations_in(entry: Entry, analyser: Analyser) -> list[PresentationEnded]:
    """As `irispad run` would judge the file, but without locks."""
    events: list[Event] = []
    judge = StreamJudge(analyser, _NO_LOCKS, events.append)
    for _, decision in judge.replay(Source(_SOURCE, iter(entry.pictures()))):
        if decision.reason is Reason.ERROR:  # it must not count as an attack stopped
            raise IrispadError(f"cannot judge {entry.path}: {decision.detail}")
    return [event for event in events if isinstance(event, PresentationEnded)]
