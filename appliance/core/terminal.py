"""Messages for people, on stderr. Names come from users, so their markup and control codes are escaped."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bars

from appliance.core.progress import Progress

err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def plain(text: object) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def remark(text: str) -> None:
    err.print(plain(text))


@contextmanager
def progress_bar(animated: bool = True) -> Iterator[Progress]:
    """A bar on a terminal. Elsewhere, a line for each step, and one a minute with the time left."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
    )
    animated &= err.is_terminal
    with Bars(*columns, console=err, transient=True, disable=not animated, speed_estimate_period=600) as bars:
        task, current, said_at = bars.add_task("", total=None), "", 0.0

        def update(step: str, done: int, total: int) -> None:
            nonlocal current, said_at
            if step != current:
                current, said_at = step, time.monotonic()
                bars.reset(task, description=plain(step), completed=done)
                if not animated:
                    err.print(f"{plain(step)}...")
            bars.update(task, completed=done, total=total)
            if not animated and time.monotonic() - said_at > 60 and (left := bars.tasks[0].time_remaining):
                said_at = time.monotonic()
                err.print(f"  {done} of {total}, {timedelta(seconds=left)} left")

        yield update
