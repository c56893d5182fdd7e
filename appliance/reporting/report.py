"""From logs to a report."""

import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from appliance.core.files import files_in, text_of
from appliance.core.plurals import counted
from appliance.errors import IrispadError
from appliance.reporting.entries import Locked, LockLifted, Presented, Timed
from appliance.reporting.logs import STDIN, file_lines, journal_lines
from appliance.reporting.outages import KILLED, Outage, Outages
from appliance.reporting.parsing import Parser
from appliance.reporting.period import Period, local
from appliance.reporting.summary import Downtime, Report
from appliance.reporting.tally import DoorTally, seconds_down, totals
from appliance.reporting.timeline import in_order
from appliance.reporting.words import duration, moment
from appliance.wire.source_id import SourceId

_LOOK_BACK = 7 * 86_400  # seconds of journal before the period, for an outage or a lock that began earlier


def report_on(logs: Sequence[Path], period: Period) -> Report:
    """Without `logs`, it reads the journal."""
    reading, outages = _Reading(logs, period), Outages()
    doors: dict[SourceId, DoorTally] = {}
    first, last = math.inf, -math.inf
    for last, entry in in_order(reading.entries()):
        first = min(first, last)
        outages.add(last, entry)
        if isinstance(entry, (Presented, Locked, LockLifted)):
            if entry.door not in doors:
                doors[entry.door] = DoorTally(entry.door, period)
            doors[entry.door].add(last, entry)
    if first > last:
        raise reading.found_nothing()
    if not logs:  # the journal is complete up to now
        last = max(last, time.time())
    if first >= period.until or last < period.since:
        dates = f"{moment(local(first))} to {moment(local(last))}"
        raise IrispadError(f"the log runs from {dates}, and holds nothing of that period")
    outages.finish(last)
    for door in doors.values():
        door.finish(last)
    down = _within(outages.found, period)
    _add_cameras_without_visits(doors, down, outages.groups, period)
    tallies = [tally for door in doors.values() for tally in door.days.values()]
    figures = totals(tallies, seconds_down(down), any(each.cause == KILLED for each in down))
    gaps = [span for gap in outages.gaps if (span := period.clip(*gap))]
    return Report(
        **figures,
        since=local(max(first, period.since)),
        until=local(min(last, period.until)),
        doors=[summary for _, door in sorted(doors.items()) if (summary := door.summary(down)).days],
        outages=[
            Downtime(local(start), round(end - start, 1), source, cause, ended)
            for start, end, source, cause, ended in down
        ],
        lines=reading.parser.read,
        skipped=reading.parser.skipped,
        notes=[
            *_doubts(figures["accepted_attacks"], sum(each.inferred for each in tallies), gaps),
            *reading.notes(),
        ],
        unreadable=reading.unreadable,
    )


class _Reading:
    def __init__(self, logs: Sequence[Path], period: Period) -> None:
        self._logs, self._period = logs, period
        self.parser = Parser()
        self.unreadable: list[str] = []
        self._foreign: list[str] = []

    def entries(self) -> Iterator[Timed]:
        if not self._logs:
            yield from self.parser.entries(journal_lines(self._period.since - _LOOK_BACK))
        for log in self._logs:
            for path in files_in(log) if log != STDIN and log.is_dir() else [log]:
                read, skipped = self.parser.read, self.parser.skipped
                lines = file_lines(path, lambda cause: self.unreadable.append(text_of(cause)))
                yield from self.parser.entries(lines)
                if self.parser.read == read and self.parser.skipped > skipped:
                    self._foreign.append(text_of(path))

    def found_nothing(self) -> IrispadError:
        if not self._logs:
            return IrispadError(
                "the journal shows no line of the worker",
                "If it is a service, try sudo. Otherwise give its log as a file, or - for standard input",
            )
        return IrispadError(
            next(iter(self.unreadable), f"found no line of a worker in {', '.join(map(str, self._logs))}"),
            "Give its JSON lines, or journalctl's output of them, as UTF-8 text or gzipped",
        )

    def notes(self) -> Iterator[str]:
        for name in self._foreign:
            yield f"{name} holds no line of irispad's as UTF-8 text, and adds nothing."
        if self.parser.dropped:
            lines = counted(self.parser.dropped, "line")
            yield f"The log was too slow to take {lines}, so visits may be missing."


def _within(outages: Sequence[Outage], period: Period) -> list[Outage]:
    clipped = [
        each._replace(start=span[0], end=span[1])
        for each in outages
        if (span := period.clip(each.start, each.end))
    ]
    return sorted(clipped, key=lambda each: (each.start, each.source or ""))


def _add_cameras_without_visits(
    doors: dict[SourceId, DoorTally], outages: Sequence[Outage], groups: dict[str, str], period: Period
) -> None:
    """A source without a group is a door of its own."""
    known = {
        source for name, door in doors.items() if name.live and not name.requested for source in door.sources
    }
    for source in {each.source for each in outages if each.source is not None} - known:
        name = SourceId(groups.get(source, source), requested=False, live=True)
        doors.setdefault(name, DoorTally(name, period)).sources.add(source)


def _doubts(accepted_attacks: int, inferred: int, gaps: Sequence[tuple[float, float]]) -> Iterator[str]:
    if accepted_attacks:
        visits = counted(accepted_attacks, "visit")
        yield f"{visits} had an accepted frame and then became an attack. The door may have opened."
    if inferred:
        visits = counted(inferred, "visit")
        yield f"Version 0.3 logged {visits}. It gave no outcome and no wait, so the outcome is inferred."
    if gaps:
        seconds, start = sum(end - start for start, end in gaps), moment(local(gaps[0][0]))
        yield (
            f"The worker's lines are missing for {duration(seconds)}, first from {start}, with no restart. "
            "A file may be missing, or the clock was set. That time is not counted as downtime."
        )
