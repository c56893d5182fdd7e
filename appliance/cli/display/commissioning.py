"""Prints a commissioning's report."""

from appliance.cli.display.output import out
from appliance.core.terminal import plain
from appliance.datasets.damage import unreadable_files
from appliance.learning.commissioning.report import Errors, Report, SubjectReport

_MOST_LISTED = 30


def print_report(report: Report, unreadable: int) -> None:
    out.print(plain(report.summary), style="bold green" if report.fit_to_use else "bold red", end="\n\n")
    for subject in report.subjects:
        stands_out = subject.omitted or (subject.door and subject.door.wait is None)
        if stands_out or len(report.subjects) <= _MOST_LISTED:
            style = "yellow" if stands_out else None
            out.print(f"{plain(subject.name)}: {plain(_fate(subject))}", style=style)
            if subject.door:
                out.print(f"  {subject.door.text}", style=style)
    if any(subject.may_vouch for subject in report.subjects):
        out.print("If you have seen that such a person wears no lens, keep them with --vouch NAME.")
    if unreadable:
        out.print(unreadable_files(unreadable), style="yellow")

    out.print(
        f"\nFitted on {report.frames} frames, for a BPCER of {100 * report.target_bpcer:g}%.", style="bold"
    )
    if report.filmed:
        out.print(f"Of the {report.filmed} filmed, {report.let_in} would get in.")
    out.print(f"Of {report.live.frames} live frames, {report.live_unusable} were too poor to judge.")
    out.print("Errors to expect, by fits that left each subject out:")
    out.print(f"  live frames stopped       {_count(report.live_stopped)}")
    if report.live_left_out:
        out.print(f"                            {report.live_left_out} are of people who were left out")
    out.print(f"  simulated attacks passed  {_count(report.rendered_attacks)}")
    out.print(f"  real attacks passed       {_count(report.real_attacks)}")
    for name in report.passed_attacks:
        out.print(f"                            {plain(name)}", style="red")
    out.print("Frames of one subject are alike, so the evidence is as strong as the number of subjects.")
    for warning in report.warnings:
        out.print(plain(warning), style="yellow")
    if report.record_next:
        out.print("\nRecord next:", *map(plain, report.record_next), sep="\n  - ")


def _fate(subject: SubjectReport) -> str:
    if subject.omitted:
        return f"left out: {subject.omitted}"
    refused = "".join(f", {count} {reason}" for reason, count in subject.refused.items())
    return (
        f"used {subject.used} of {subject.usable} usable frames{refused}{'; vouched for' * subject.vouched}"
    )


def _count(errors: Errors) -> str:
    if not errors.frames:
        return "unknown: none given"
    return (
        f"{errors.wrong} of {errors.frames} (in {errors.subjects_with_errors} of {errors.subjects} subjects)"
    )
