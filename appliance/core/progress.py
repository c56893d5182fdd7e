"""How long work reports its progress."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]  # the step's name, how much is done, and of how much
Remark = Callable[[str], object]  # takes a line for the user that is neither a result nor an error


def silent(step: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""
