"""The summary at the end of a stream."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator

import numpy as np
from msgspec.structs import asdict
from rich.console import RenderableType
from rich.text import Text

from appliance.cli.display.output import STYLES, figures
from appliance.core.terminal import plain
from appliance.wire.decision import Decision, Reason, Timings, Verdict
from appliance.wire.events import Outcome, PresentationEnded, advice_for
from appliance.wire.messages import Status

_TIMES_KEPT = 20_000  # a watch may run for months

OUTCOME_STYLES = dict.fromkeys(Outcome, "yellow") | {Outcome.ACCEPTED: "green", Outcome.ATTACK: "red"}


class Tally:
    def __init__(self) -> None:
        self.status: Status | None = None
        self._first: Status | None = None
        self.reasons: Counter[Reason] = Counter()
        self._verdicts: Counter[Verdict] = Counter()
        self._accepted = self._missed = 0
        self._outcomes: dict[Outcome, Counter[str | None]] = defaultdict(Counter)  # by cause
        self._waits: deque[float] = deque(maxlen=_TIMES_KEPT)
        self._truths: dict[str, Counter[str]] = defaultdict(Counter)
        self._times: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_TIMES_KEPT))

    def beat(self, status: Status) -> None:
        self._first, self.status = self._first or status, status

    def add(self, decision: Decision, truth: str | None) -> None:
        self._verdicts[decision.verdict] += 1
        self._accepted += decision.accepted
        if decision.reason:
            self.reasons[decision.reason] += 1
        if truth:
            self._truths[truth].update([decision.verdict, *["accepted"] * decision.accepted])
        for stage, milliseconds in {**asdict(decision.timings_ms), "latency": decision.latency_ms}.items():
            if milliseconds is not None:
                self._times[stage].append(milliseconds)

    def end(self, ended: PresentationEnded) -> None:
        self._outcomes[ended.outcome][ended.cause] += 1
        self._missed += ended.dropped
        if ended.wait is not None:
            self._waits.append(ended.wait)

    @property
    def started(self) -> bool:
        return bool(self._verdicts)

    def drops(self) -> str:
        """Counted from the first status that we heard, since the worker may have run for months."""
        first, last = (
            Counter({**each.dropped, "lost": each.lost} if each else {})
            for each in (self._first, self.status)
        )
        causes = last - first if last >= first else last
        detail = ", ".join(f"{count} {plain(cause)}" for cause, count in (+causes).items())
        return f"{causes.total()} dropped" + (f" ({detail})" if detail else "")

    def summary(self) -> Iterator[RenderableType]:
        yield Text(
            f"\n{self._verdicts.total()} frames decided, {self._accepted} accepted, {self.drops()}", "bold"
        )
        for verdict in Verdict:
            yield Text.assemble(f"{self._verdicts[verdict]:>7}  ", (verdict, STYLES[verdict]))
        for reason, count in self.reasons.most_common():
            yield f"{count:>13}  {reason}: {reason.advice}"
        if self._outcomes:
            yield from self._presentations()
        if self._truths:
            columns = (*Verdict, "accepted")
            rows = {
                truth: [str(counts[column]) for column in columns] for truth, counts in self._truths.items()
            }
            yield from ("", figures("simulated truth", columns, rows))
        stages = [stage for stage in (*Timings.__struct_fields__, "latency") if stage in self._times]
        if stages:
            rows = {
                stage: [f"{ms:.1f}" for ms in np.percentile(self._times[stage], [50, 99])] for stage in stages
            }
            yield from ("", figures("stage", ("median ms", "p99 ms"), rows))

    def _presentations(self) -> Iterator[RenderableType]:
        count = sum(causes.total() for causes in self._outcomes.values())
        wait = f", median wait {np.median(self._waits):.2f} s" if self._waits else ""
        missed = f", {self._missed} of their frames dropped" if self._missed else ""
        yield Text(f"\n{count} presentation{'s' * (count != 1)} ended{wait}{missed}", "bold")
        for outcome in filter(self._outcomes.get, Outcome):
            yield Text.assemble(f"{self._outcomes[outcome].total():>7}  ", (outcome, OUTCOME_STYLES[outcome]))
            for cause, number in self._outcomes[outcome].most_common():
                if cause:
                    yield f"{number:>13}  {cause}: {advice_for(cause)}"
