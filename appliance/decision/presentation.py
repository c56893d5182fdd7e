"""Weighs one source's verdicts over time, so that a print does not get a new try with every frame."""

from appliance.wire.decision import Decision, Presentation, Reason, Verdict
from appliance.wire.geometry import Circle

TRUST_NEEDED = 6  # bona fide frames
_TRUST_LOST = 2  # for each attack frame
_SUSPICION_NEEDED = 3  # attack frames
_SUSPICION_FORGIVEN = 0.25  # for each bona fide frame, so that stray errors never add up
_CAMERA_GAP, _REQUEST_GAP = 0.25, 0.5  # the most seconds between two scored frames of the same eye
EMPTY_VIEW = 2.0  # seconds


class Evidence:
    """Trust belongs to one unbroken view of one eye. Suspicion belongs to the source, until it is empty.

    A camera that sends nothing shows nothing, least of all that the print has gone. A recognition stage
    may ask only when it sees an eye, so between `requested` frames silence is an empty view.
    """

    def __init__(self, requested: bool = False, suspected: bool = False) -> None:
        self._silence_is_empty = requested
        self._max_gap = _REQUEST_GAP if requested else _CAMERA_GAP
        self._id = 0
        self._present = False
        self._frames = 0
        self._trust = 0
        self._suspicion: float = _SUSPICION_NEEDED * suspected
        self._empty_for = 0.0
        self._clock: tuple[str | None, float] | None = None  # the last frame's run and stream time
        self._scored: tuple[float, Circle] | None = None  # the last scored frame's stream time and iris

    def add(self, decision: Decision, stream_time: float) -> Presentation | None:
        """The presentation as it stands after this frame; None while nobody is there."""
        self._pass_time(decision, stream_time)
        if decision.iris and not self._present:
            self._present, self._id = True, self._id + 1
        if decision.verdict is not Verdict.UNDECIDED and decision.iris:
            self._weigh(decision.verdict, decision.iris, stream_time)
        elif decision.reason is not Reason.REPEATED:  # which adds nothing, but hides nothing either
            self.interrupt()
        return Presentation(self._id, self.verdict, self._frames) if self._present else None

    def interrupt(self) -> None:
        self._trust = 0

    @property
    def verdict(self) -> Verdict:
        if self._suspicion >= _SUSPICION_NEEDED:
            return Verdict.ATTACK
        return Verdict.BONA_FIDE if self._trust >= TRUST_NEEDED else Verdict.UNDECIDED

    def _pass_time(self, decision: Decision, now: float) -> None:
        elapsed = 0.0
        if self._clock and self._clock[0] == decision.run and now >= self._clock[1]:
            elapsed = now - self._clock[1]
        else:
            self.interrupt()
        self._clock = (decision.run, now)

        empty = decision.reason is Reason.NO_IRIS and not decision.iris
        if self._silence_is_empty:
            self._empty_for += elapsed
        elif empty:
            self._empty_for += min(elapsed, self._max_gap)
        if self._empty_for >= EMPTY_VIEW:
            self._present, self._frames, self._trust, self._suspicion = False, 0, 0, 0.0
        if not empty:
            self._empty_for = 0.0

    def _weigh(self, verdict: Verdict, iris: Circle, now: float) -> None:
        if not (
            self._scored and now - self._scored[0] <= self._max_gap and _same_place(iris, self._scored[1])
        ):
            self.interrupt()
        self._scored = (now, iris)
        self._frames += 1
        if self.verdict is Verdict.ATTACK:
            return
        if verdict is Verdict.BONA_FIDE:
            # A little in hand, so that one stray frame does not interrupt a trusted eye.
            self._trust = min(self._trust + 1, TRUST_NEEDED + _TRUST_LOST)
            self._suspicion = max(self._suspicion - _SUSPICION_FORGIVEN, 0)
        else:
            self._trust = max(self._trust - _TRUST_LOST, 0)
            self._suspicion += 1


def _same_place(iris: Circle, before: Circle) -> bool:
    return iris.distance(before) <= 0.5 * before.r and abs(iris.r - before.r) <= 0.2 * before.r
