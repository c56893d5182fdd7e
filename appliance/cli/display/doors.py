"""Prints the report on a site's doors."""

from appliance.cli.display.output import figures, out
from appliance.cli.display.results import print_caveats
from appliance.core.terminal import plain
from appliance.reporting import words
from appliance.reporting.summary import Door, Report


def print_report(report: Report) -> None:
    out.print(words.span_of(report), style="bold")
    out.print(", ".join(f"{name} {value}" for name, value in words.headline(report).items()))
    for door in report.doors:
        _print_door(door)
    if report.outages:
        title, rows = words.outage_rows(report)
        out.print(f"\n{title}", style="bold")
        for start, length, cause in rows:
            out.print(plain(f"{start}  {length:>13}  {cause}"))
    out.print(f"\n{words.lines_of(report)}")
    print_caveats(report.notes)


def _print_door(door: Door) -> None:
    out.print(f"\n{plain(door.title)}", style="bold")
    tables = ((words.VISIT_COLUMNS, words.visit_cells), (words.SERVICE_COLUMNS, words.service_cells))
    for columns, cells in tables:
        rows = {name: [*map(plain, cells(row))] for name, row in words.rows_of(door).items()}
        out.print(figures("day", columns, rows))
        out.print()
    out.print("Why visits were refused:" if door.causes else "No visit was refused.")
    for each in door.causes[: words.MOST_CAUSES]:
        out.print(plain(f"{each.visits:>7,}  {each.cause or each.outcome}: {each.advice}".removesuffix(": ")))
