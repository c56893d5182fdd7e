"""The time that a report covers, and the site's local days."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone
from typing import NamedTuple

from appliance.errors import IrispadError

Span = tuple[float, float]

_DAY = timedelta(days=1)
_AGO = re.compile(r"-?(\d+) ?(h|hours?|d|days?|w|weeks?)( ago)?")
_HOURS = {"h": 1, "d": 24, "w": 7 * 24}


class Period(NamedTuple):
    """In seconds since 1970. It includes `since`, and not `until`."""

    since: float = -math.inf
    until: float = math.inf

    @classmethod
    def of(cls, since: str | None, until: str | None) -> "Period":
        """A day is taken whole, at either end."""
        period = cls(_span_of(since)[0] if since else -math.inf, _span_of(until)[1] if until else math.inf)
        if period.since >= period.until:
            raise IrispadError(f"{since} is not before {until}")
        return period

    def covers(self, time: float) -> bool:
        return self.since <= time < self.until

    def clip(self, start: float, end: float) -> Span | None:
        return (
            (max(start, self.since), min(end, self.until))
            if start < self.until and end > self.since
            else None
        )


def local(time: float) -> datetime:
    return datetime.fromtimestamp(round(time), timezone.utc).astimezone()


def seconds_by_day(spans: Iterable[Span]) -> Iterator[tuple[date, float]]:
    """Time that several spans cover is given once."""
    reached = -math.inf
    for start, end in sorted(spans):
        reached = max(reached, start)
        while reached < end:
            day = date.fromtimestamp(reached)
            start, reached = reached, min(end, _midnight(day + _DAY))
            yield day, reached - start


def _midnight(day: date) -> float:
    """Where the clocks go forward at midnight, the day begins at one o'clock."""
    return datetime(day.year, day.month, day.day).timestamp()


def _span_of(given: str) -> Span:
    text, now = given.strip().lower(), datetime.now().astimezone()
    days = {"today": now.date(), "yesterday": now.date() - _DAY}
    with suppress(ValueError, OverflowError):
        day = days.get(text) or date.fromisoformat(text)
        return _midnight(day), _midnight(day + _DAY)
    with suppress(ValueError, OverflowError):
        if ago := _AGO.fullmatch(text):
            time = now - timedelta(hours=int(ago[1]) * _HOURS[ago[2][0]])
        else:
            time = now if text == "now" else datetime.fromisoformat(text.replace("z", "+00:00"))
        return time.timestamp(), time.timestamp()
    raise IrispadError(
        f"{given} is not a time that irispad reads",
        "Write it as 2027-01-31, '2027-01-31 08:00', today, yesterday, 12h or 7d",
    )
