from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from appliance.cli.display.output import complain
from appliance.cli.lists import Columns, Datasets, Labels, Root, dialect_of
from appliance.cli.options import AllowSubjectOverlap, Cluster, Config, Force, Json, NoQualityGate, Seed
from appliance.cli.settings import read_settings
from appliance.core.terminal import progress_bar, remark
from appliance.iris.regions import Channels
from appliance.learning.methods.options import MethodName, Options, Region
from appliance.learning.methods.recipe import Fusion, LocatorKind, Protocol
from appliance.model.manifest import Kernel


def _vgg(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="paper and compact", **more)


def _bsif(text: str, **more: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="bsif", **more)


def train(
    context: typer.Context,
    datasets: Datasets,
    folder: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="For the model, or a protocol's results.")
    ],
    method: Annotated[MethodName, typer.Option()] = "compact",
    split: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Train on this split, if it is not called train.")
    ] = None,
    protocol: Annotated[
        Protocol | None, typer.Option(help="Train and test, dividing the data this way.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=2, max=100, help="For k-fold, or a table without splits. By default, 5.")
    ] = None,
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep networks and features here, for later runs.")
    ] = None,
    locator: Annotated[
        LocatorKind | None,
        typer.Option(help="What finds the iris. By default edges for paper, else learned."),
    ] = None,
    channels: Annotated[Channels | None, _vgg("The three planes. By default, fusion.")] = None,
    region: Annotated[Region | None, _vgg("Use this one alone.")] = None,
    fusion: Annotated[Fusion | None, _vgg("By default, feature. softmax is the networks' own heads.")] = None,
    kernel: Annotated[Kernel | None, _vgg("Else cross-validation chooses.")] = None,
    components: Annotated[
        int | None, _vgg("Of the PCA. Else cross-validation chooses.", min=1, max=4096)
    ] = None,
    backbone: Annotated[Literal["vgg19", "vgg16"] | None, _vgg("For paper. By default, vgg19.")] = None,
    weights: Annotated[str | None, _vgg("For paper: a hub name or a file.", metavar="NAME")] = None,
    frozen: Annotated[bool, _vgg("Keep the starting weights: no GPU needed.", "--frozen")] = False,
    epochs: Annotated[
        int | None, _vgg("By default 10 for paper, and 6 for compact.", min=1, max=10_000)
    ] = None,
    batch: Annotated[int | None, _vgg("By default, 32.", min=1, max=1024)] = None,
    learning_rate: Annotated[float | None, _vgg("At its peak.", min=1e-9, max=1)] = None,
    scales: Annotated[str | None, _bsif("Such as 7,14,17, or all. Else validation chooses.")] = None,
    bits: Annotated[int | None, _bsif("Filters a scale. By default, 8.", min=2, max=12)] = None,
    filters: Annotated[
        Path | None, _bsif("A folder of .mat banks. Else they are learned.", metavar="DIR")
    ] = None,
    target_bpcer: Annotated[
        float | None, typer.Option(help="The share of live images that may be stopped. By default, 0.01.")
    ] = None,
    papers_threshold: Annotated[
        bool, typer.Option("--papers-threshold", help="Keep the classifier's own boundary, as the papers do.")
    ] = False,
    no_quality_gate: NoQualityGate = False,
    allow_subject_overlap: AllowSubjectOverlap = False,
    cluster: Cluster = None,
    column: Columns = None,
    label: Labels = None,
    root: Root = None,
    seed: Seed = 0,
    json: Json = False,
    force: Force = False,
    config: Config = None,
) -> None:
    """Train a published method on labelled data. After a kill, the same command goes on where it was."""
    from appliance.cli.display.training import print_protocol_run, print_trained
    from appliance.evaluation.runs import ProtocolRun, train_or_run

    options = Options.of({name: context.params[name] for name in Options.__struct_fields__})
    with progress_bar() as progress:
        done = train_or_run(
            options,
            datasets,
            dialect_of(column, label, root, read_settings(config).camera),
            folder,
            splits=split or (),
            remark=remark,
            cache=cache,
            cluster=cluster,
            force=force,
            skipped=complain,
            progress=progress,
        )
    if isinstance(done, ProtocolRun):
        print_protocol_run(done, folder, json)
        raise typer.Exit(2 if done.unreadable else 0)
    print_trained(done, folder, json)
