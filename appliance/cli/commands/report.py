from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.display.output import complain, print_json
from appliance.cli.options import Force, Json
from appliance.core.outputs import check_output, staged
from appliance.core.terminal import remark
from appliance.errors import IrispadError, needs_extra

_WHEN = "Such as 2027-01-31, '2027-01-31 08:00', yesterday or 7d."


def report(
    logs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[LOG]...", help="Files, folders, or - for stdin. Without any, the journal."),
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="WHEN", help=_WHEN)] = None,
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="The same. A day is taken whole.")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a page with charts.")] = None,
    json: Json = False,
    force: Force = False,
) -> None:
    """Say from the worker's log how each door is doing: visits, waits, refusals, locks and downtime."""
    from appliance.cli.display.doors import print_report
    from appliance.reporting.period import Period
    from appliance.reporting.report import report_on

    period = Period.of(since, until)
    if html:
        if html.resolve() in [log.resolve() for log in logs or ()]:
            raise IrispadError(f"{html} is given twice", "Give the page a file of its own")
        check_output(html, force)
        with needs_extra("report"):
            from appliance.reporting.page import render
    found = report_on(logs or (), period)
    if html:
        with staged(html, force) as draft:
            draft.write_text(render(found), encoding="utf-8")
        remark(f"Wrote {html}")
    if json:
        print_json(found)
    elif not html:
        print_report(found)
    for cause in found.unreadable:
        complain(cause)
    raise typer.Exit(2 if found.unreadable else 0)
