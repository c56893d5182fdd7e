"""What `train` says when it is done."""

from pathlib import Path

from appliance.cli.display.findings import print_findings, print_table
from appliance.cli.display.output import out, print_json
from appliance.cli.display.results import print_results
from appliance.core.plurals import counted
from appliance.core.terminal import err, plain
from appliance.datasets.damage import unreadable_files
from appliance.evaluation.runs import ProtocolRun
from appliance.learning.methods.train import Trained


def print_trained(trained: Trained, folder: Path, as_json: bool) -> None:
    for warning in trained.warnings:
        err.print(plain(warning), style="yellow")
    if trained.other_splits:
        err.print(f"Left out {trained.other_splits} rows of other splits.")
    if as_json:
        print_json(trained.as_json())
        return
    print_findings(trained.findings)
    out.print(f"Trained on {trained.images} images.")
    if trained.no_iris or trained.repeats:
        out.print(f"Left out: {trained.no_iris} without an iris, and {counted(trained.repeats, 'repeat')}.")
    if trained.unreadable:
        out.print(unreadable_files(len(trained.unreadable)), style="yellow")
    out.print(f"Wrote model {trained.model.id} to {plain(folder)}")


def print_protocol_run(run: ProtocolRun, folder: Path, as_json: bool) -> None:
    for warning in run.warnings:
        err.print(plain(warning), style="yellow")
    if run.repeats:
        err.print(f"Left out {run.repeats} repeated pictures.")
    if as_json:
        for results in run.results.values():
            print_json(results.as_json())
        return
    if () in run.results:
        print_findings(run.findings)
        print_results(run.results[()])
    else:
        print_table(run.results, run.by_split)
    if run.unreadable:
        out.print(unreadable_files(len(run.unreadable)), style="yellow")
    out.print(f"Wrote the results{', model' * bool(run.model)} and scores to {plain(folder)}")
