from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.display.output import out
from appliance.cli.display.results import report_unreadable
from appliance.cli.lists import Columns, Datasets, Labels, Root, dialect_of
from appliance.cli.options import Bits, Cluster, Config, Force, ModelDir
from appliance.cli.settings import read_settings
from appliance.core.outputs import check_output, staged
from appliance.core.terminal import plain, progress_bar, remark
from appliance.datasets.reading import read_labelled
from appliance.model.folder import load_model


def features(
    datasets: Datasets,
    folder: Annotated[Path, typer.Option("--out", metavar="DIR", help="For index.csv and the .npy files.")],
    model: ModelDir = None,
    cluster: Cluster = None,
    column: Columns = None,
    label: Labels = None,
    root: Root = None,
    force: Force = False,
    bits: Bits = None,
    config: Config = None,
) -> None:
    """Export a model's raw features: one matrix for each region or scale, with a row for each image."""
    from appliance.datasets.cache import cache_for
    from appliance.datasets.cluster import on_cluster
    from appliance.datasets.export import export_features, is_export

    check_output(folder, force, is_export)
    settings = read_settings(config, bits)
    entries = read_labelled(datasets, dialect_of(column, label, root, settings.camera), remark)
    loaded = load_model(settings.model_dir(model))
    unreadable: list[str] = []
    with (
        progress_bar() as progress,
        on_cluster(cluster, progress),
        cache_for(folder) as cache,
        staged(folder, force, is_export, private=True) as draft,
    ):
        rows, without = export_features(entries, loaded, draft, cache, unreadable.append, progress)
    out.print(f"Wrote the features of {rows} images to {plain(folder)}")
    if without:
        out.print(f"{without} images show no iris, and have no row.")
    report_unreadable(unreadable)
    raise typer.Exit(2 if unreadable else 0)
