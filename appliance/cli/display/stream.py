"""Shows a stream of decisions: JSON lines, or a log of changes under a live panel."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field

from rich.console import Group
from rich.live import Live
from rich.panel import Panel
from rich.text import Text

from appliance.cli.display.output import STYLES, describe, measurements, out, print_json
from appliance.cli.display.tally import OUTCOME_STYLES, Tally
from appliance.core.limits import MAX_SOURCES
from appliance.core.terminal import err, plain
from appliance.wire.decision import Decision, Reason, Verdict
from appliance.wire.events import Event, PresentationEnded
from appliance.wire.messages import Status

_MARKS = {Verdict.BONA_FIDE: "+", Verdict.ATTACK: "x", Verdict.UNDECIDED: "."}
_FROZEN_AFTER = 5  # `repeated` frames in a row. Many video files repeat one or two.
_TRACE = 64
_SILENT_AFTER = 1.0

Truth = Callable[[int], str]  # what the simulator shows in a frame, by its number


def show(
    messages: Iterable[Decision | Event | Status | None], as_json: bool, truth: Truth | None = None
) -> Tally:
    """The summary is printed however the stream ends."""
    tally = Tally()
    panel = _Panel(tally)
    live = out.is_terminal and not as_json
    try:
        with (
            Live(console=out, get_renderable=panel.render, refresh_per_second=8, transient=True)
            if live
            else nullcontext()
        ):
            for message in messages:
                if isinstance(message, Status):
                    for line in _news(tally.status, message):
                        (err if as_json else out).print(line, style="bold yellow")
                    tally.beat(message)
                elif isinstance(message, PresentationEnded):
                    tally.end(message)
                    if not as_json:
                        out.print(_outcome_line(message))
                elif isinstance(message, Decision):
                    actual = truth(message.sequence) if truth else None
                    tally.add(message, actual)
                    if as_json:
                        print_json(message)
                    elif panel.update(message, actual) or message.path:
                        out.print(_line(message, actual))
    finally:
        for part in tally.summary() if tally.started else ():
            (err if as_json else out).print(part)
    return tally


def _news(before: Status | None, status: Status) -> Iterator[str]:
    faults = {source.source: source.fault for source in before.sources} if before else {}
    for source in status.sources:
        if source.live and not source.requested and source.fault != faults.get(source.source):
            yield plain(
                f"{source.source} is " + (f"{source.fault}: {source.detail}" if source.fault else "back")
            )
    yield from map(plain, sorted(_warnings(status) - (_warnings(before) if before else set())))
    locked = {each.group for each in status.locks}
    for group in sorted({each.group for each in before.locks} - locked if before else ()):
        yield plain(f"{group} is no longer locked")


def _warnings(status: Status) -> set[str]:
    return {
        *status.troubles,
        *(f"{each.group} is locked after repeated attacks" for each in status.locks),
        *(
            f"{change.measure} has drifted on {each.source}: run `irispad doctor`"
            for each in status.drift
            for change in each.changes
        ),
    }


def _line(decision: Decision, truth: str | None) -> Text:
    where = f"truth {truth:<16}" if truth else plain(decision.path or decision.source)
    accepted = ("  ACCEPTED" if decision.accepted else "", "bold green")
    light = ("  light on" if decision.light else "", "yellow")
    return Text.assemble(
        f"{decision.sequence:>6}  {where}  ", describe(decision), accepted, light, _advice(decision)
    )


def _outcome_line(ended: PresentationEnded) -> Text:
    wait = "" if ended.wait is None else f", accepted after {ended.wait:.2f} s"
    dropped = f", {ended.dropped} frames dropped" if ended.dropped else ""
    return Text.assemble(
        f"{'':>6}  {plain(ended.source)}  presentation {ended.presentation} ended: ",
        (ended.outcome, OUTCOME_STYLES[ended.outcome]),
        f" ({plain(ended.cause)})" if ended.cause else "",
        f"{wait}, in view for {ended.seconds:.1f} s{dropped}",
    )


def _advice(decision: Decision) -> str:
    """Why an eye that looks live is kept out."""
    if decision.locked_for:
        return f"  locked for {decision.locked_for:.0f} s"
    if (
        decision.verdict is Verdict.BONA_FIDE
        and decision.presentation
        and decision.presentation.verdict is Verdict.ATTACK
    ):
        return "  an attack came before it, or beside it"
    life = decision.presentation and decision.presentation.life
    waiting = decision.verdict is Verdict.BONA_FIDE and life and not life.shown
    return f"  no life shown yet. {decision.prompt.text}" if waiting and decision.prompt else ""


@dataclass
class _View:
    """One source's latest decision, and the ones before it."""

    decision: Decision
    truth: str | None
    seen_at: float = 0.0
    repeats: int = 0  # `repeated` frames in a row
    trace: deque[Verdict] = field(default_factory=lambda: deque(maxlen=_TRACE))

    def render(self) -> Panel:
        decision = self.decision
        title = Text(
            f"{plain(decision.source)}, frame {decision.sequence}"
            + (f", truth: {self.truth}" if self.truth else "")
        )
        if (silence := time.monotonic() - self.seen_at) > _SILENT_AFTER:
            return Panel(
                f"no decision for {silence:.0f} s", title=title, title_align="left", border_style="dim"
            )
        presentation = decision.presentation
        door = Text.assemble(
            ("ACCEPTED", "bold green") if decision.accepted else "not accepted",
            f"  presentation {presentation.id}: {presentation.verdict} after {presentation.frames} frames"
            if presentation
            else "",
            f", life {presentation.life.progress:.0%}" if presentation and presentation.life else "",
            ("  LIGHT ON" if decision.light else "", "bold yellow"),
        )
        trace = Text.assemble(*((_MARKS[verdict], STYLES[verdict]) for verdict in list(self.trace)))
        body = Group(describe(decision) + _advice(decision), door, Text(measurements(decision), "dim"), trace)
        return Panel(body, title=title, title_align="left", border_style=STYLES[decision.verdict])


class _Panel:
    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._views: dict[str, _View] = {}

    def update(self, decision: Decision, truth: str | None) -> bool:
        """Returns whether the decision differs enough from the last to get a line in the log."""
        view = self._views.get(decision.source)
        if view:
            view.repeats = view.repeats + 1 if decision.reason is Reason.REPEATED else 0
            if decision.reason is Reason.UNLIT or 0 < view.repeats < _FROZEN_AFTER:  # no flashing
                return False
        news = view is None or _state(view.decision, view.truth) != _state(decision, truth)
        if view is None:
            if len(self._views) == MAX_SOURCES:
                del self._views[min(self._views, key=lambda source: self._views[source].seen_at)]
            view = self._views[decision.source] = _View(decision, truth)
        view.decision, view.truth, view.seen_at = decision, truth, time.monotonic()
        view.trace.append(decision.verdict)
        return news

    def render(self) -> Group:
        """Called from the display's own thread."""
        status = self._tally.status
        panels = [view.render() for view in list(self._views.values())]
        if status and time.monotonic() - status.sent_at <= _SILENT_AFTER:
            footer = (
                f"model {status.model} on {status.runtime}, {status.decided} decided, {self._tally.drops()}"
            )
        else:
            footer = "" if panels and not status else "waiting for the worker"
        return Group(*panels, Text(plain(footer), "dim"))


def _state(decision: Decision, truth: str | None) -> object:
    leaning, locked = (decision.score or 0) < 0.5, bool(decision.locked_for)
    return decision.verdict, decision.reason, decision.accepted, decision.light, leaning, locked, truth
