"""From a user's files to written results, for the command and the function alike."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from appliance.core.progress import Remark
from appliance.datasets.reading import read_labelled
from appliance.datasets.tables import Dialect
from appliance.errors import IrispadError
from appliance.evaluation.comparison import Comparison
from appliance.evaluation.outputs import Outputs
from appliance.evaluation.results import Results
from appliance.evaluation.systems import System, evaluate_systems, for_testing

NamedPaths = Sequence[tuple[str, Path]]  # a name may be empty


def evaluate_files(
    datasets: Sequence[Path],
    models: NamedPaths,
    score_files: NamedPaths,
    dialect: Dialect,
    *,
    default_model: Path,
    splits: Collection[str],
    report: Path | None,
    save_scores: Path | None,
    force: bool,
    remark: Remark,
    **how: Any,
) -> Results | Comparison:
    """One system's results, or the comparison of several. `evaluate_systems` takes `how`."""
    if not (datasets or score_files):
        raise IrispadError(
            "there is nothing to evaluate", "Give a list or a labelled folder, or `scores=FILE`"
        )
    systems = [
        *(System(path, True, name) for name, path in models),
        *(System(path, False, name) for name, path in score_files),
    ] or [System(default_model, True)]
    outputs = Outputs(systems, datasets, report, save_scores, force)
    entries = read_labelled(datasets, dialect, remark) if datasets else []
    tested = entries and for_testing(entries, splits)
    if not splits and len(tested) < len(entries):
        remark(f"Leaving out {len(entries) - len(tested)} rows for training and validation.")
    outcome = outputs.write(evaluate_systems(systems, tested, dialect=dialect, splits=splits, **how))
    for path in outputs.paths:
        remark(f"Wrote {path}")
    return outcome
