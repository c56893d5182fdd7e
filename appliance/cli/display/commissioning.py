"""Prints a commissioning's report."""

from appliance.cli.display.output import out
from appliance.core.terminal import plain
from appliance.learning.commissioning.report import Errors, Report, SubjectReport

_MOST_LISTED = 30


def print_report(report: Report, unreadable: int) -> None:
    out.print(plain(report.summary), style="bold green" if report.fit_to_use else "bold red", end="\n\n")
    for subject in report.subjects:
        if subject.omitted or len(report.subjects) <= _MOST_LISTED:
            out.print(f"{plain(subject.name)}: {_fate(subject)}", style="yellow" if subject.omitted else None)
    if any(subject.may_vouch for subject in report.subjects):
        out.print("If you have seen that such a person wears no lens, keep them with --vouch NAME.")
    if unreadable:
        out.print(f"Files that could not be read: {unreadable}", style="yellow")

    out.print(
        f"\nFitted on {report.frames} frames, for a BPCER of {100 * report.target_bpcer:g}%.", style="bold"
    )
    out.print("Errors to expect, by fits that left each subject out:")
    live = report.live
    out.print(f"  live frames not passed    {_count(live)}")
    out.print(
        f"                            {report.live_unusable} too poor to judge, "
        f"{report.live_left_out} of people left out, "
        f"{live.wrong - report.live_unusable - report.live_left_out} taken for attacks"
    )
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
