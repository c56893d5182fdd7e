"""The report's figures as text, for the terminal and the page alike."""

from datetime import datetime

from appliance.core.plurals import counted
from appliance.reporting.outages import KILLED
from appliance.reporting.summary import Day, Door, Downtime, Report, Summary
from appliance.wire.events import Outcome

OUTCOMES = (Outcome.ACCEPTED, *(outcome for outcome in Outcome if outcome is not Outcome.ACCEPTED))
VISIT_COLUMNS = ("visits", *(outcome.replace("_", " ") for outcome in OUTCOMES))
SERVICE_COLUMNS = ("median wait", "95% wait", "locks", "down", "commonest cause")

MOST_CAUSES = 8
_MOST_OUTAGES = 10


def moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M}"


def duration(seconds: float, at_most: bool = False) -> str:
    if seconds < 100:
        text = f"{seconds:.0f} s"
    else:
        text = f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
    return "up to " * at_most + text


def span_of(report: Report) -> str:
    return f"{moment(report.since)} to {moment(report.until)}, local time ({report.until:%Z})"


def lines_of(report: Report) -> str:
    return f"Read {counted(report.lines, 'line')}, and skipped {report.skipped:,} that were foreign or cut."


def headline(summary: Summary) -> dict[str, str]:
    accepted, locked = summary.by_outcome[Outcome.ACCEPTED], duration(summary.locked_seconds)
    return {
        "visits": f"{summary.visits:,}",
        "accepted": f"{accepted:,}" + (f" ({accepted / summary.visits:.1%})" if summary.visits else ""),
        "attacks": f"{summary.by_outcome[Outcome.ATTACK]:,}",
        "median wait": _wait(summary.median_wait),
        "locks": f"{summary.locks:,} ({locked})" if summary.locks else "0",
        "down": _down(summary),
    }


def rows_of(door: Door) -> dict[str, Day | Door]:
    return {**{str(day.day): day for day in door.days}, "all": door}


def visit_cells(summary: Summary) -> list[str]:
    """By `VISIT_COLUMNS`."""
    return [f"{count:,}" for count in (summary.visits, *(summary.by_outcome[each] for each in OUTCOMES))]


def service_cells(summary: Summary) -> list[str]:
    """By `SERVICE_COLUMNS`."""
    cause = next((each.cause or each.outcome for each in summary.causes), "-")
    return [_wait(summary.median_wait), _wait(summary.p95_wait), str(summary.locks), _down(summary), cause]


def outage_rows(report: Report) -> tuple[str, list[tuple[str, str, str]]]:
    """A title, and the start, length and cause of the longest."""
    longest = sorted(report.outages, key=lambda each: (each.ended, -each.seconds))[:_MOST_OUTAGES]
    title = counted(len(report.outages), "outage")
    return title + f", of which the {len(longest)} longest" * (len(longest) < len(report.outages)), [
        (moment(each.start), duration(each.seconds, each.cause == KILLED), _what_happened(each))
        for each in sorted(longest, key=lambda each: each.start)
    ]


def _what_happened(outage: Downtime) -> str:
    if outage.source is not None:
        text = f"camera {outage.source} was {outage.cause}"
    else:
        text = (
            "the worker crashed, was killed or lost power" if outage.cause == KILLED else "the worker stopped"
        )
    return text + ", and the log does not show it back" * (not outage.ended)


def _wait(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds:.2f} s"


def _down(summary: Summary) -> str:
    return duration(summary.down_seconds, summary.down_is_upper_bound) if summary.down_seconds else "0"
