from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.display.output import print_json
from appliance.cli.display.results import print_comparison, print_results, report_unreadable
from appliance.cli.lists import DATASET_HELP, Columns, Labels, Root, dialect_of
from appliance.cli.options import AllowSubjectOverlap, Bits, Cluster, Config, Force, Json, NoQualityGate
from appliance.cli.settings import read_settings
from appliance.core.terminal import progress_bar, remark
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
    from appliance.evaluation.evaluate import evaluate_files

    settings = read_settings(config, bits)
    with progress_bar() as progress:
        outcome = evaluate_files(
            datasets or (),
            [*map(_named, model or ())],
            [*map(_named, scores or ())],
            dialect_of(column, label, root, settings.camera),
            default_model=settings.model_dir(None),
            splits=split or (),
            report=report,
            save_scores=save_scores,
            force=force,
            remark=remark,
            threshold=threshold,
            quality_gate=not no_quality_gate,
            allow_subject_overlap=allow_subject_overlap,
            runtime=settings.runtime,
            cluster=cluster,
            progress=progress,
        )
    if json:
        print_json(outcome.as_json())
    elif isinstance(outcome, Comparison):
        print_comparison(outcome)
    else:
        print_results(outcome)
    report_unreadable(outcome.unreadable)
    raise typer.Exit(2 if outcome.unreadable else 0)


def _named(given: str) -> tuple[str, Path]:
    """A path that exists may have an = of its own."""
    name, _, path = given.partition("=")
    return (name, Path(path).expanduser()) if path and not Path(given).exists() else ("", Path(given))
