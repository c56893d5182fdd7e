"""The report as one HTML file."""

import math
from collections.abc import Sequence
from datetime import timedelta

import numpy as np
from matplotlib.axes import Axes

from appliance.core.arrays import Array
from appliance.pages.charts import BLUE, INK, as_image, new_axes, with_legend
from appliance.pages.templates import fill
from appliance.reporting import words
from appliance.reporting.summary import Door, Report
from appliance.wire.events import Outcome

_MOST_CHARTED = 8  # doors, the busiest first
_MOST_DATES = 7
_HEIGHT = 2.9  # inches
_MOST_BARS = 45  # days; more are drawn without gaps, which is faster

_COLOURS = {
    Outcome.ACCEPTED: "#9cc7e4",
    Outcome.ATTACK: "#d55e00",
    Outcome.LOCKED: INK,
    Outcome.FAULT: "#cc79a7",
    Outcome.POOR_QUALITY: "#f0c04a",
    Outcome.NO_LIFE: "#6b7686",
}


def render(report: Report) -> str:
    busiest = sorted(report.doors, key=lambda door: -door.visits)[:_MOST_CHARTED]
    charts = {door.title: (_outcomes(door), _waits(door)) for door in busiest if door.visits}
    values = {"report": report, "charts": charts, "words": words, "unreadable": report.unreadable}
    return fill("appliance.reporting", "doors.html", title="Door report", **values)


def _outcomes(door: Door) -> str:
    axes, days = _by_day(door, "Visits")
    below = np.zeros(len(days))
    for outcome in words.OUTCOMES:
        counts = np.nan_to_num(_daily(door, [day.by_outcome[outcome] for day in door.days]))
        edges, tops, bottoms = np.append(days, len(days)) - 0.5, below + counts, below
        if len(days) <= _MOST_BARS:  # an empty step between two days makes each a bar
            edges = np.add.outer(days, [-0.4, 0.4]).ravel()
            tops, bottoms = (np.column_stack([each, 0 * each]).ravel()[:-1] for each in (tops, bottoms))
        label = outcome.replace("_", " ")
        axes.stairs(tops, edges, baseline=bottoms, fill=True, color=_COLOURS[outcome], label=label)
        below = below + counts
    axes.set_ylim(0, 1.05 * below.max())
    axes.locator_params("y", integer=True, nbins=5)
    return as_image(with_legend(axes, above=True))


def _waits(door: Door) -> str | None:
    if door.median_wait is None:
        return None
    axes, days = _by_day(door, "Wait, in seconds")
    size = 5 if len(days) <= _MOST_BARS else 1.5
    median = _daily(door, [day.median_wait for day in door.days])
    p95 = _daily(door, [day.p95_wait for day in door.days])
    axes.plot(days, median, "o-", color=BLUE, markersize=size, label="median")
    axes.plot(days, p95, "s--", color=INK, markersize=size, linewidth=1, label="95th percentile")
    axes.set_ylim(0, 1.1 * np.nanmax(p95) or 1)
    return as_image(with_legend(axes, above=True))


def _by_day(door: Door, label: str) -> tuple[Axes, Array]:
    """Axes with dates, and the days that they show. The door's first day is 0."""
    first, last = door.days[0].day, door.days[-1].day
    axes, days = new_axes("", label, _HEIGHT), np.arange((last - first).days + 1)
    ticks = days[:: math.ceil(len(days) / _MOST_DATES)]
    axes.set_xticks(ticks, [f"{first + timedelta(days=int(tick)):%-d %b}" for tick in ticks], fontsize=9)
    axes.set_xlim(-0.6, len(days) - 0.4)
    axes.grid(False, axis="x")
    return axes, days


def _daily(door: Door, figures: Sequence[float | None]) -> Array:
    """Spreads a figure for each of the door's days over the calendar. A day without one is NaN."""
    days = [(day.day - door.days[0].day).days for day in door.days]
    values = np.full(days[-1] + 1, np.nan)
    values[days] = np.array(figures, float)
    return values
