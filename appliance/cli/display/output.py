"""Printing. Names come from users and from other processes, so they are never markup or control codes."""

import re
import sys

import msgspec
from rich.console import Console
from rich.table import Table
from rich.text import Text

from appliance.core.terminal import err, plain
from appliance.errors import IrispadError
from appliance.wire.decision import Decision, Reason, Verdict

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)

STYLES = {Verdict.BONA_FIDE: "green", Verdict.ATTACK: "red", Verdict.UNDECIDED: "yellow"}


def complain(message: str) -> None:
    err.print(Text.assemble(("error: ", "bold red"), plain(message)))


def with_flags(error: IrispadError) -> str:
    """`force=True` becomes --force, and `root=DIR` becomes --root DIR."""

    def flag(option: re.Match[str]) -> str:
        name, value = option[1].replace("_", "-"), option[2]
        return {"True": f"--{name}", "False": f"--no-{name}"}.get(value, f"--{name} {value}")

    return str(IrispadError(error.cause, re.sub(r"`([a-z_]+)=([^`]+)`", flag, error.fix)))


def print_json(message: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(message) + b"\n")
    sys.stdout.buffer.flush()


def describe(decision: Decision) -> Text:
    """The verdict, and the score or what to do."""
    line = Text.assemble((f"{decision.verdict:<9}", f"bold {STYLES[decision.verdict]}"))
    if decision.reason is Reason.NOT_COMMISSIONED and decision.score is not None:
        leaning = "live" if decision.score < 0.5 else "attack"
        return line.append(f"  not_commissioned: leans {leaning} (uncalibrated score {decision.score:.2f})")
    if decision.reason:
        return line.append(f"  {decision.reason}: {plain(decision.detail or decision.reason.advice)}")
    return line.append(f"  score {decision.score:.2f}")


def measurements(decision: Decision) -> str:
    parts = [
        f"{name} ({circle.x:.0f}, {circle.y:.0f}) r {circle.r:.0f}"
        for name, circle in (("pupil", decision.pupil), ("iris", decision.iris))
        if circle
    ]
    if quality := decision.quality:
        parts += [f"usable {quality.usable_area:.0%}", f"sharpness {quality.sharpness:.2f}"]
    return ", ".join(parts)


def figures(corner: str, columns: tuple[str, ...], rows: dict[str, list[str]]) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column(corner, overflow="fold")
    for column in columns:
        table.add_column(column, justify="right", overflow="fold")
    for name, cells in rows.items():
        table.add_row(plain(name), *cells)
    return table
