"""Prints an evaluation."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from appliance.cli.display.output import complain, figures, out
from appliance.core.terminal import plain
from appliance.datasets.damage import unreadable_files

if TYPE_CHECKING:
    from appliance.evaluation.comparison import Comparison
    from appliance.evaluation.results import Results

_MOST_ERRORS = 20


def print_results(results: "Results") -> None:
    from appliance.evaluation.results import GROUP_COLUMNS, group_row

    if results.door:
        _print_doors([results])
    out.print(
        f"{plain(results.system)} on {len(results.trials)} images, at a threshold of {results.threshold:g}",
        style="bold",
    )
    rows = {
        name: [
            f"{rate.errors} of {rate.total}",
            f"{rate.rate:.2%}",
            "{:.2%} to {:.2%}".format(*rate.interval),
        ]
        for name, rate in results.rates.items()
    }
    out.print("", figures("", ("errors", "rate", "95% interval"), rows))
    if summaries := results.metrics.summaries:
        out.print("\n" + "   ".join(f"{name} {value}" for name, value in summaries.items()))
    _print_omission(results)
    for key in ("split", "sensor"):
        if len(groups := results.by(key)) > 1:
            out.print(
                "", figures(key, GROUP_COLUMNS, {name: group_row(each) for name, each in groups.items()})
            )
    if results.aside:
        out.print(f"The {len(results.aside)} images for training and validation are in no other figure.")
    print_caveats([*results.caveats, *results.warnings])


def print_comparison(comparison: "Comparison") -> None:
    count, first = len(comparison.systems), comparison.systems[0]
    if at_doors := [each for each in comparison.systems if each.door]:
        _print_doors(at_doors)
    out.print(
        f"{count} systems on {len(first.trials)} images, at a threshold of {first.threshold:g}",
        style="bold",
    )
    out.print("", figures("", ("of", *(plain(each.system) for each in comparison.systems)), comparison.table))
    _print_omission(first)
    for title, differences in comparison.pairs.items():
        rows = {each.label: [*map(plain, each.cells)] for each in differences}
        out.print(f"\n{plain(title)}", style="bold")
        out.print(figures("", ("difference", "95% interval", "better"), rows))
    out.print(
        "\nThe intervals come from resampling subjects. One system is better only where they leave out zero."
    )
    print_caveats(comparison.notes)


def _print_doors(systems: Sequence["Results"]) -> None:
    from appliance.evaluation import door_tables as tables
    from appliance.evaluation.facts import sizes_of

    for results in systems:
        assert results.door
        out.print(f"Who got in with {plain(results.system)}", style="bold")
        out.print(figures("presentations", tables.ERROR_COLUMNS, tables.error_rows(results.door)))
        out.print("", figures("presentations", tables.SILENCE_COLUMNS, tables.silence_rows(results.door)))
        errors = [each for each in tables.errors_first(results.door) if each.is_error]
        out.print()
        for each in errors[:_MOST_ERRORS]:
            file, shown, _, outcome = tables.cells_of(each)
            out.print(plain(f"{'Got in' if each.got_in else 'Refused'}: {file}, {shown} ({outcome})"))
        if errors[_MOST_ERRORS:]:
            out.print(f"And {len(errors) - _MOST_ERRORS} more errors, which --report lists.")
    for name, size in sizes_of(systems).items():
        out.print(plain(f"{name}: {size}"))
    out.print(f"\n{tables.FRAMES_ARE_NOT_THE_DOOR}")


def _print_omission(results: "Results") -> None:
    if omission := results.metrics.omission:
        out.print(omission)


def print_caveats(caveats: Sequence[str]) -> None:
    for caveat in caveats:
        out.print(plain(caveat), style="yellow")


def report_unreadable(causes: list[str]) -> None:
    for cause in causes:
        complain(cause)
    if causes:
        complain(unreadable_files(len(causes)))
