"""The errors that users are meant to see."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class IrispadError(Exception):
    """Something that the user can put right: what went wrong and, where we know it, what to do.

    A fix names an option as a call would, as in `force=True`. The command line shows that as its flag.
    """

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.cause}. {self.fix}" if self.fix else self.cause


class WorkerUnavailableError(IrispadError):
    """No answer in time. A door stays shut, and may try again."""


class BackendError(IrispadError):
    """The GPU or its libraries failed. Nothing that this process computes on it can be trusted again."""


@contextmanager
def needs_extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise IrispadError(f"this needs the package {error.name}", f"Run `{_installing(name)}`") from error


def _installing(extra: str) -> str:
    """An installer adds an extra to the irispad that is there, whether from git, a wheel or a folder."""
    from importlib import metadata  # it is slow to load

    pip = [sys.executable, "-m", "pip", "install"]
    try:
        installer = metadata.distribution("irispad").read_text("INSTALLER") or ""
    except metadata.PackageNotFoundError:  # it runs from a checkout
        return shlex.join([*pip, "--editable", f"{Path(__file__).parents[1]}[{extra}]"])
    command = ["uv", "pip", "install", "--python", sys.executable] if installer.strip() == "uv" else pip
    return shlex.join([*command, f"irispad[{extra}]"])
