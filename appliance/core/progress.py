"""Callbacks through which a long job reports its progress."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]  # takes the step's name, the amount done and the total
Remark = Callable[[str], object]  # takes a line for the user that is neither a result nor an error


def silent(step: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""
