"""One record for each presentation, with no pixels."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec import Struct

from appliance.decision.presentation import EMPTY_VIEW
from appliance.wire.decision import Decision, Reason, Verdict


class Visit(Struct, frozen=True, kw_only=True):
    source: str
    live: bool
    requested: bool
    presentation: int
    verdict: Verdict  # `attack` if it ever was; else `bona_fide` if any frame was accepted
    accepted: int  # frames
    frames: int  # scored
    highest_score: float | None
    reason: Reason | None  # the commonest, where it stayed undecided
    seconds: float
    model: str


@dataclass
class _Open:
    id: int
    began_at: float
    heard_at: float = 0.0
    seen_at: float = 0.0
    model: str = ""
    frames: int = 0
    accepted: int = 0
    attack: bool = False
    highest_score: float | None = None
    reasons: Counter[Reason] = field(default_factory=Counter)


class Audit:
    def __init__(self, ended: Callable[[Visit], object]) -> None:
        self._ended = ended
        self._open: dict[tuple[str, bool, bool], _Open] = {}

    def add(self, decision: Decision, now: float, requested: bool = False) -> None:
        key, stay = (decision.source, decision.live, requested), decision.presentation
        if (
            key in self._open
            and decision.reason is not Reason.STALE
            and self._open[key].id != (stay and stay.id)
        ):
            self._close(key)
        if stay is None:
            return
        visit = self._open.setdefault(key, _Open(stay.id, now))
        visit.heard_at, visit.model, visit.frames = now, decision.model, stay.frames
        visit.accepted += decision.accepted
        visit.attack |= stay.verdict is Verdict.ATTACK
        if decision.iris:
            visit.seen_at = now
            visit.reasons.update(filter(None, [decision.reason]))
        if decision.score is not None:
            visit.highest_score = max(visit.highest_score or 0, decision.score)

    def expire(self, now: float) -> None:
        """A source that falls silent would otherwise leave no record."""
        for key in [key for key, visit in self._open.items() if now - visit.heard_at > 2 * EMPTY_VIEW]:
            self._close(key)

    def _close(self, key: tuple[str, bool, bool]) -> None:
        visit = self._open.pop(key)
        verdict = (
            Verdict.ATTACK if visit.attack else Verdict.BONA_FIDE if visit.accepted else Verdict.UNDECIDED
        )
        commonest = max(visit.reasons, key=visit.reasons.__getitem__, default=None)
        self._ended(
            Visit(
                source=key[0],
                live=key[1],
                requested=key[2],
                presentation=visit.id,
                verdict=verdict,
                accepted=visit.accepted,
                frames=visit.frames,
                highest_score=visit.highest_score,
                reason=commonest if verdict is Verdict.UNDECIDED else None,
                seconds=round(max(visit.seen_at - visit.began_at, 0), 2),
                model=visit.model,
            )
        )
