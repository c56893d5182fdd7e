"""What the door does with videos and recordings: who gets in, and how soon."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from appliance.analysis.analyser import Analyser
from appliance.core.files import text_of
from appliance.datasets.lists import Entry
from appliance.datasets.splits import UNNAMED
from appliance.decision.locks import Lockout
from appliance.decision.visits import Visit
from appliance.errors import IrispadError
from appliance.evaluation.metrics import Counts, count_errors
from appliance.evaluation.trials import THRESHOLD, Trial
from appliance.sources.opening import open_path
from appliance.sources.source import Picture, Source
from appliance.streams import StreamJudge
from appliance.wire.decision import Reason
from appliance.wire.events import Event, Outcome, PresentationBegan, PresentationEnded
from appliance.wire.source_id import SourceId

_NO_LOCKS = Lockout(attacks=0)  # a lock would stop the later attacks of a file, whatever they looked like
_SOURCE = "file"


class Presentation(Struct, frozen=True, kw_only=True):
    """One of a labelled file's, and how it ended."""

    path: str
    source: str | None  # that gave its outcome, where the file has views or is a recording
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


class Replay(Struct, frozen=True):
    """What the door did with one file."""

    presentations: list[PresentationEnded]
    warning: str | None  # why the life cue can pass nobody in it


def replay(entry: Entry, analyser: Analyser) -> Replay:
    """As `irispad run` would judge the file, but without locks."""
    opened = open_path(entry.path, camera=entry.camera)
    began: dict[SourceId, float] = {}
    ended = []
    for time, event in _timed_events(entry, Source(_SOURCE, opened.pictures), analyser):
        if isinstance(event, PresentationBegan):
            began[SourceId.of(event)] = time
        elif isinstance(event, PresentationEnded):
            ended.append((began[SourceId.of(event)], event))
    return Replay(_joined(ended), opened.warning if analyser.model.presentation.needs_life else None)


def _timed_events(entry: Entry, source: Source, analyser: Analyser) -> Iterator[tuple[float, Event]]:
    """Each with its seconds into the file."""
    events: list[Event] = []
    # In a recording, each run of a source has its own clock.
    origins: dict[tuple[SourceId, str | None], float] = {}
    time = 0.0
    for picture, decision in StreamJudge(analyser, _NO_LOCKS, events.append).replay(source):
        if decision.reason is Reason.ERROR:  # it must not count as an attack stopped
            raise IrispadError(f"cannot judge {entry.path}: {decision.detail}")
        if isinstance(picture, Picture):
            origin = 0.0 if picture.due is None else picture.due - picture.time
            time = picture.time + origins.setdefault((SourceId.of(decision), decision.run), origin)
        yield from ((time, event) for event in events)
        events.clear()
    yield from ((time, event) for event in events)


def _joined(ended: Sequence[tuple[float, PresentationEnded]]) -> list[PresentationEnded]:
    """One try before the views of a door is one presentation. Each comes with the time at which it began."""
    visits: list[Visit[PresentationEnded]] = []
    latest: dict[SourceId, Visit[PresentationEnded]] = {}
    for time, each in sorted(ended, key=lambda timed: timed[0]):
        door = SourceId(each.group or each.source, each.requested, each.live)
        if door in latest and latest[door].includes(time, each):
            latest[door].add(time, each)
        else:
            latest[door] = Visit(time, each)
            visits.append(latest[door])
    return [replace(visit.decisive, wait=visit.wait) for visit in visits]
