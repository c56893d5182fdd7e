from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.display.output import print_json
from appliance.cli.display.results import print_comparison, print_results, report_unreadable
from appliance.cli.lists import DATASET_HELP, Columns, Labels, Root, dialect_of, read_datasets
from appliance.cli.options import AllowSubjectOverlap, Bits, Cluster, Config, Force, Json, NoQualityGate
from appliance.cli.settings import read_settings
from appliance.core.terminal import err, plain, progress_bar
from appliance.errors import IrispadError
from appliance.evaluation.trials import THRESHOLD


def evaluate(
    datasets: Annotated[list[Path] | None, typer.Argument(metavar="DATASET...", help=DATASET_HELP)] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]DIR", help="Repeat it to compare. Without any, the starter model."),
    ] = None,
    scores: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]FILE", help="Another system's scores. Repeat it to compare."),
    ] = None,
    threshold: Annotated[
        float, typer.Option(min=0, max=1, help="A score from here up is an attack.")
    ] = THRESHOLD,
    split: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Test on this split. Else on all but train and validation."),
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an HTML report.")] = None,
    save_scores: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write each image's score as CSV; for several systems, FILE-NAME."),
    ] = None,
    no_quality_gate: NoQualityGate = False,
    allow_subject_overlap: AllowSubjectOverlap = False,
    cluster: Cluster = None,
    column: Columns = None,
    label: Labels = None,
    root: Root = None,
    json: Json = False,
    force: Force = False,
    bits: Bits = None,
    config: Config = None,
) -> None:
    """Measure or compare models, and other systems by their scores, after ISO/IEC 30107-3."""
    from appliance.evaluation.comparison import Comparison
    from appliance.evaluation.outputs import Outputs
    from appliance.evaluation.systems import System, evaluate_systems, for_testing

    if not (datasets or scores):
        raise IrispadError("give either DATASET with --model, or --scores FILE")
    settings = read_settings(config, bits)
    systems = [
        *(System(path, True, name) for name, path in map(_named, model or ())),
        *(System(path, False, name) for name, path in map(_named, scores or ())),
    ] or [System(settings.model_dir(None), True)]
    outputs = Outputs(systems, datasets or (), report, save_scores, force)
    dialect = dialect_of(column, label, root, settings.camera)
    entries = read_datasets(datasets, dialect) if datasets else []
    tested = entries and for_testing(entries, split or ())
    if not split and len(tested) < len(entries):
        err.print(f"Leaving out {len(entries) - len(tested)} rows for training and validation.")
    with progress_bar() as progress:
        results = evaluate_systems(
            systems,
            tested,
            dialect=dialect,
            splits=split or (),
            threshold=threshold,
            quality_gate=not no_quality_gate,
            allow_subject_overlap=allow_subject_overlap,
            runtime=settings.runtime,
            cluster=cluster,
            progress=progress,
        )
    outcome = outputs.write(results)
    if json:
        print_json(outcome.as_json())
    elif isinstance(outcome, Comparison):
        print_comparison(outcome)
    else:
        print_results(outcome)
    for path in outputs.paths:
        err.print(f"Wrote {plain(path)}")
    report_unreadable(outcome.unreadable)
    raise typer.Exit(2 if outcome.unreadable else 0)


def _named(given: str) -> tuple[str, Path]:
    """A path that exists may have an = of its own."""
    name, _, path = given.partition("=")
    return (name, Path(path).expanduser()) if path and not Path(given).exists() else ("", Path(given))
