"""What `train` does once its flags are read: one model, or a protocol's results."""

import fcntl
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

import msgspec

from appliance.cli.lists import splits_of
from appliance.cli.output import complain, err, figures, out, plain, print_json, progress_bar
from appliance.cli.results import print_results, print_stamps
from appliance.errors import IrispadError
from appliance.evaluation import protocols
from appliance.evaluation.experiment import TABLE_ROWS, Experiment, method_for
from appliance.evaluation.protocols import Division
from appliance.evaluation.results import Results
from appliance.evaluation.score_files import write_scores
from appliance.fitting.samples import Progress
from appliance.iris.regions import Channels
from appliance.model.folder import check_model_output, save_model
from appliance.outputs import check_output, staged
from appliance.sources.datasets import Entry
from appliance.training.bsif import scales_of
from appliance.training.corpus import Sample, survey
from appliance.training.method import Findings
from appliance.training.recipe import BsifRecipe, Protocol, Recipe, VggRecipe
from appliance.training.vgg import check_ready

_RESULTS = "results.json"


@dataclass(frozen=True)
class TrainingRun:
    recipe: Recipe
    entries: list[Entry]
    splits: list[str]  # to train on
    folder: Path
    cache: Path | None
    as_json: bool
    force: bool
    unreadable: list[str] = field(default_factory=list)

    def model(self) -> None:
        check_model_output(self.folder, self.force)
        used = [
            each for each in self.entries if self._trains(each) or (self._validates and each.for_validation)
        ]
        if len(used) < len(self.entries):
            err.print(f"Leaving out {len(self.entries) - len(used)} rows of other splits.")
        with self._working(used, by_split=True) as (samples, cache, progress):
            division = protocols.given_splits(samples, self.splits, self._validates)
            method = method_for(self.recipe, division, cache, progress)
            fitted = method.fit()
            saved = save_model(method.model(fitted), self.folder, self.force)
        no_iris = len(division.training) - len(method.training)
        if self.as_json:
            counts = {"images": len(method.training), "no_iris": no_iris, "unreadable": self.unreadable}
            print_json({"model": saved.id, **counts, **msgspec.to_builtins(fitted.findings)})
            return
        _print_findings(fitted.findings)
        out.print(f"Trained on {len(method.training)} images.")
        if no_iris or self.unreadable:
            out.print(f"Left out: {no_iris} that show no iris, and {len(self.unreadable)} unreadable files.")
        out.print(f"Wrote model {saved.id} to {plain(self.folder)}")

    def experiment(
        self, protocol: Protocol, folds: int, quality_gate: bool, allow_subject_overlap: bool
    ) -> None:
        check_output(self.folder, self.force, _holds_results)
        has_tests = not all(map(self._trains, self.entries))
        by_split = protocol == "splits" or (protocol == "table" and has_tests)
        if by_split and not has_tests:
            raise IrispadError(
                "the dataset has no split to test on", "Give a list with a `split` column, or use k-fold"
            )
        if self.splits and not by_split:
            raise IrispadError(f"--split does not go with --protocol {protocol}, which divides every row")
        with (
            self._working(self.entries, by_split) as (samples, cache, progress),
            staged(self.folder) as draft,
        ):
            draft.mkdir()
            divisions = self._divisions(
                "splits" if by_split else protocol, samples, folds, allow_subject_overlap
            )
            experiment = Experiment(divisions, cache, progress, quality_gate, allow_subject_overlap)
            if protocol == "table" and isinstance(self.recipe, VggRecipe):
                table = experiment.table(self.recipe)
                runs = {f"scores-{row.replace(' ', '-')}-{kind}": each for (row, kind), each in table.items()}
            else:
                results, method, fitted = experiment.run(self.recipe, keep_network=by_split)
                table, runs = {}, {"scores": results}
                if by_split:
                    save_model(method.model(fitted), draft / "model")
            summaries = [replace(each, unreadable=self.unreadable).as_json() for each in runs.values()]
            (draft / _RESULTS).write_bytes(msgspec.json.format(msgspec.json.encode(summaries)))
            for name, each in runs.items():
                write_scores(draft / f"{name}.csv", each.trials)
        if self.as_json:
            for summary in summaries:
                print_json(summary)
            return
        if table:
            _print_table(table, by_split)
        else:
            _print_findings(fitted.findings if by_split else Findings())
            print_results(results)
        if self.unreadable:
            out.print(f"{len(self.unreadable)} files could not be read, and are in no rate.", style="yellow")
        out.print(
            f"Wrote the results{', model' * (by_split and not table)} and scores to {plain(self.folder)}"
        )

    @property
    def _validates(self) -> bool:
        return isinstance(self.recipe, BsifRecipe)

    def _trains(self, entry: Entry) -> bool:
        return protocols.trains(entry, self.splits)

    def _divisions(
        self, protocol: Protocol, samples: list[Sample], folds: int, share: bool
    ) -> list[Division]:
        if protocol == "splits":
            division = protocols.given_splits(samples, self.splits, self._validates)
            if not division.tests:
                raise IrispadError("no readable image is left to test on")
            return [division]
        samples = list({sample.found.digest: sample for sample in samples}.values())
        if protocol == "leave-species-out":
            return list(protocols.leave_species_out(samples, self.recipe.seed))
        if protocol == "leave-sensor-out":
            return list(protocols.leave_sensor_out(samples, share))
        return list(protocols.k_fold(samples, folds, self.recipe.seed))

    @contextmanager
    def _working(
        self, entries: Sequence[Entry], by_split: bool
    ) -> Iterator[tuple[list[Sample], Path, Progress]]:
        """Without --cache, what a rerun needs is beside the output, until the run succeeds."""
        if by_split and not any(map(self._trains, entries)):
            raise IrispadError(
                f"no split is called train: there are {splits_of(self.entries)}", "Name one with --split"
            )
        if isinstance(self.recipe, BsifRecipe):
            scales_of(self.recipe)
        else:
            check_ready(self.recipe)
        out_path = self.folder.resolve()
        cache = self.cache or out_path.with_name(f".{out_path.name}.unfinished")
        if cache.resolve().is_relative_to(out_path):
            raise IrispadError("--cache is inside --out, which is replaced whole", "Give another folder")
        cache.mkdir(0o700, parents=True, exist_ok=True)

        def skipped(cause: str) -> None:
            complain(cause)
            self.unreadable.append(cause)

        with (cache / "lock").open("w") as lock, progress_bar() as progress:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise IrispadError(f"another training is using {cache}", "Wait for it") from error
            finished = False
            try:
                if not (samples := survey(entries, skipped, progress)):
                    raise IrispadError("no image could be read", "If the paths start elsewhere, give --root")
                yield samples, cache, progress
                finished = True
            finally:
                if not self.cache and (finished or len(list(cache.iterdir())) == 1):
                    shutil.rmtree(cache)


def _holds_results(folder: Path) -> bool:
    return (folder / _RESULTS).is_file() and all(
        path.name in (_RESULTS, "model") or path.match("scores*.csv") for path in folder.iterdir()
    )


def _print_findings(findings: Findings) -> None:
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


def _print_table(table: dict[tuple[str, str], Results], by_split: bool) -> None:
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
    print_stamps(first.stamps)
