"""Prints what a training found: its choices, and the paper's table."""

from typing import get_args

from appliance.cli.display.output import figures, out
from appliance.cli.display.results import print_caveats
from appliance.core.terminal import plain
from appliance.evaluation.experiment import TABLE_ROWS
from appliance.evaluation.results import Results
from appliance.iris.regions import Channels
from appliance.learning.methods.method import Findings


def print_findings(findings: Findings) -> None:
    if findings.validated_on:
        out.print(f"Chosen on {findings.validated_on}, which are therefore no test:")
    if findings.choices:
        rows = {
            each.member: [each.kernel, str(each.components), f"{each.acer:.2%}"] for each in findings.choices
        }
        out.print(figures("SVM", ("kernel", "components", "ACER"), rows), "")
    if findings.scales:
        ranked = zip(
            findings.accuracy_by_scale.items(), findings.accuracy_by_ensemble_size.items(), strict=True
        )
        rows = {
            str(scale): [f"{alone:.2%}", str(size), f"{voted:.2%}"]
            for (scale, alone), (size, voted) in ranked
        }
        out.print(figures("scale", ("accuracy alone", "ensemble size", "accuracy of the vote"), rows))
        out.print(f"These scales vote: {', '.join(map(str, findings.scales))}\n")
    if fit := findings.calibration:
        out.print(
            f"The threshold is a margin of {fit.threshold:.2f}, for a BPCER of {100 * fit.target_bpcer:g}%. "
            f"It stops {fit.stopped} of {fit.images} bona fide images of {fit.subjects} subjects left out.\n"
        )


def print_table(table: dict[tuple[str, ...], Results], by_split: bool) -> None:
    first, kinds = next(iter(table.values())), get_args(Channels)
    for split in first.by("split") if by_split else ["all folds"]:
        cells = {key: each.by("split")[split] if by_split else each.metrics for key, each in table.items()}
        rows = {
            row: [
                " / ".join(
                    "none" if rate is None else f"{100 * rate:.2f}"
                    for rate in (each.apcer_pooled, each.bpcer, each.acer)
                )
                for each in (cells[row, kind] for kind in kinds)
            ]
            for row in TABLE_ROWS
        }
        out.print(f"{plain(split)}: pooled APCER / BPCER / ACER, in percent", style="bold")
        out.print(figures("", kinds, rows), "")
    print_caveats(first.caveats)
