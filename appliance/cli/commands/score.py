from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.display.output import complain, out, with_flags
from appliance.cli.display.results import print_caveats
from appliance.cli.lists import Columns, Root, dialect_of
from appliance.cli.options import Bits, Cluster, Config, Force, ModelDir, NoQualityGate
from appliance.cli.settings import read_settings
from appliance.core.outputs import check_output, staged
from appliance.core.terminal import plain, progress_bar
from appliance.errors import IrispadError
from appliance.evaluation.trials import THRESHOLD


def score(
    images: Annotated[
        Path,
        typer.Argument(
            metavar="LIST", help="LivDet's index,filename; any list of paths; a folder; or one file."
        ),
    ],
    output: Annotated[Path, typer.Argument(metavar="OUT", help="The CSV file to write.")],
    model: ModelDir = None,
    no_quality_gate: NoQualityGate = False,
    cluster: Cluster = None,
    column: Columns = None,
    root: Root = None,
    force: Force = False,
    bits: Bits = None,
    config: Config = None,
) -> None:
    """Score images that have no labels. After a kill, the same command goes on where it was."""
    from appliance.evaluation.unlabelled import score_unlabelled

    if output.resolve() == images.resolve():
        raise IrispadError(f"{output} is given twice", "Give the output a file of its own")
    check_output(output, force)
    settings = read_settings(config, bits)
    with progress_bar() as progress:
        scores = score_unlabelled(
            [images],
            settings.model_dir(model),
            dialect_of(column, None, root, settings.camera),
            quality_gate=not no_quality_gate,
            runtime=settings.runtime,
            cluster=cluster,
            progress=progress,
        )
    with staged(output, force) as draft:
        scores.write(draft)
    outcomes = [score for _, _, score, _ in scores.pictures()]
    attacks, silent = sum((each or 0) >= THRESHOLD for each in outcomes), outcomes.count(None)
    out.print(
        f"Wrote {plain(output)}: {len(outcomes)} images, {attacks} attacks, {silent} without a response."
    )
    print_caveats(scores.caveats)
    for cause in scores.unreadable:
        complain(cause)
    if scores.advice:
        complain(with_flags(scores.advice))
    raise typer.Exit(2 if scores.unreadable else 0)
