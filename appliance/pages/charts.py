"""Draws charts in one style, each as an SVG image in a data URL."""

import base64
import io
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, BLUE = "#1b2430", "#0072b2"

_ABOVE: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 3, "borderaxespad": 0.2}


def new_axes(x: str, y: str, height: float = 4.4) -> Axes:
    axes = Figure((5, height), layout="constrained").subplots()
    axes.set(xlabel=x, ylabel=y, axisbelow=True)
    axes.grid(color="#e6e9ee")
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def with_legend(axes: Axes, above: bool = False) -> Axes:
    artists = [*axes.patches, *axes.lines]
    # A label that starts with _ would be hidden.
    labels = [f" {printable(str(each.get_label()))}" for each in artists]
    legend = axes.legend(artists, labels, fontsize=9, edgecolor="none", **(_ABOVE if above else {}))
    for text in legend.get_texts():
        text.set_parse_math(False)
    return axes


def printable(name: str) -> str:
    return "".join(filter(str.isprintable, name))[:32]


def as_image(axes: Axes) -> str:
    """As an image, so that nothing in a name can become markup."""
    buffer = io.BytesIO()
    axes.figure.savefig(buffer, format="svg", metadata={"Date": None})  # type: ignore[union-attr]
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
