"""The report's plots, each as an SVG image in a data URL."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.ticker import PercentFormatter
from scipy.special import ndtri

from appliance.core.arrays import Array
from appliance.evaluation.comparison import Difference
from appliance.evaluation.curves import Curve
from appliance.evaluation.metrics import Metrics
from appliance.evaluation.trials import Trial
from appliance.pages.charts import BLUE, INK, as_image, new_axes, printable, with_legend

_TICKS = np.array([0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95])
_LOWEST, _HIGHEST, _HIGHEST_IF_POOR = 0.0004, 0.7, 0.99  # the rates at the DET plot's edges
_COLOURS = ("#d55e00", "#cc79a7", "#e69f00", "#009e73", "#56b4e9", "#7a5195")
_DASHES = ("--", "-.", ":")


def det(curves: Mapping[str, Curve], points: Sequence[Metrics], threshold: float) -> str:
    """On normal deviates, as ISO/IEC 19795-1 draws it. A rate of zero lies on the frame.

    The first curves each have one of the `points`, where the threshold is.
    """

    top = _HIGHEST if all(curve.eer < 0.5 for curve in curves.values()) else _HIGHEST_IF_POOR

    def deviates(rates: object) -> Array:
        return ndtri(np.clip(np.asarray(rates, float), 1.1 * _LOWEST, 0.9999))

    axes = new_axes("APCER: attacks that pass", "BPCER: bona fide eyes that are stopped")
    styles = itertools.chain([(INK, "-")], zip(itertools.cycle(_COLOURS), itertools.cycle(_DASHES)))
    for index, ((name, curve), (colour, dashes)) in enumerate(zip(curves.items(), styles, strict=False)):
        axes.plot(deviates(curve.apcer), deviates(curve.bpcer), label=name, color=colour, linestyle=dashes)
        if index < len(points):
            point = np.minimum([points[index].apcer_pooled or 0, points[index].bpcer or 0], top)
            axes.scatter(*deviates(point), color=colour, clip_on=False, zorder=3)
    axes.plot([], [], "o", color=INK, label=f"threshold {threshold:g}")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ndtri(_TICKS), [f"{100 * tick:g}%" for tick in _TICKS])
    axes.set(xlim=ndtri([_LOWEST, top]), ylim=ndtri([_LOWEST, top]))
    return as_image(with_legend(axes))


def intervals(differences: Sequence[Difference]) -> str:
    """Of the error rates, so that left is better in every row."""
    rates = [each for each in differences if each.metric != "auroc"]
    axes = new_axes("Difference: to the left are fewer errors", "", height=1 + 0.32 * len(rates))
    for row, each in enumerate(rates):
        colour = BLUE if each.better else "#8a94a3"
        axes.plot(each.interval or [each.difference] * 2, [row, row], color=colour, linewidth=2)
        axes.plot(each.difference, row, "o", color=colour)
    axes.axvline(0, color=INK, linewidth=1)
    axes.set_yticks(range(len(rates)), [printable(each.label) for each in rates], parse_math=False)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.locator_params("x", nbins=5)
    axes.invert_yaxis()
    return as_image(axes)


def histogram(live: Sequence[Trial], species: dict[str, list[Trial]], threshold: float) -> str:
    axes, edges = new_axes("Score: 1 is an attack", "Images"), np.linspace(0, 1, 41)

    def counts(trials: Sequence[Trial]) -> Array:
        return np.histogram([trial.score for trial in trials if trial.score is not None], edges)[0]

    axes.stairs(counts(live), edges, fill=True, color=BLUE, alpha=0.45, label="bona fide")
    for index, (name, each) in enumerate(species.items()):
        axes.stairs(
            counts(each),
            edges,
            color=_COLOURS[index],
            linestyle=_DASHES[index % 3],
            linewidth=1.6,
            label=name,
        )
    axes.axvline(threshold, color=INK, linewidth=1, label=f"threshold {threshold:g}")
    axes.set_xlim(0, 1)
    axes.set_yscale("symlog", linthresh=1, linscale=0.3)  # the errors are the few
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set_ylim(0, 3 * axes.get_ylim()[1])
    return as_image(with_legend(axes))
