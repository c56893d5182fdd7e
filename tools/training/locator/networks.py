"""The locator's two networks. `export` writes each as a graph of operators that TensorRT supports."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from appliance.iris.views import CELL, EYE, FINDER_SIZE, OUTLINE_LENGTH, OUTLINER_SIZE
from appliance.learning.networks.graph import Graph, Layer

MASKS = (
    2  # the opening and the glare. Training adds the pupil and the iris, which teach it to see their edges.
)


def _weights(layer: nn.Module) -> Layer:
    return layer.weight.detach().cpu().numpy(), layer.bias.detach().cpu().numpy()


class _Stack(nn.Sequential):
    """Convolutions through these numbers of channels. The first may halve the size."""

    def __init__(self, *channels: int, stride: int = 1, kernel: int = 3) -> None:
        super().__init__()
        for index, (before, after) in enumerate(itertools.pairwise(channels)):
            convolution = nn.Conv2d(before, after, kernel, 1 if index else stride, kernel // 2, bias=False)
            self.extend([convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True)])

    def export(self, graph: Graph, source: str) -> str:
        layers = list(self)
        for convolution, norm in zip(layers[::3], layers[1::3], strict=True):
            shape = {"strides": convolution.stride, "pads": convolution.padding * 2}
            weights = _weights(fuse_conv_bn_eval(convolution, norm))
            source = graph.add("Relu", graph.add("Conv", source, *weights, **shape))
        return source


class _Double(nn.Sequential):
    """Twice the size: each pixel's channels give four pixels."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__(nn.Conv2d(before, 4 * after, 1), nn.PixelShuffle(2))

    def export(self, graph: Graph, source: str, channels: int | None = None, output: str = "") -> str:
        weights = (each[: channels and 4 * channels] for each in _weights(self[0]))
        return graph.add(
            "DepthToSpace", graph.add("Conv", source, *weights), blocksize=2, mode="CRD", output=output
        )


class Finder(nn.Module):
    """Marks the centre and the size of each iris in a whole picture."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            _Stack(1, 16, stride=2, kernel=5), _Stack(16, 32, stride=2), _Stack(32, 48, 48, stride=2)
        )
        self.coarse = _Stack(48, 64, 64, stride=2)
        self.coarsest = _Stack(64, 96, 96, stride=2)
        self.up = nn.ModuleList([_Double(96, 64), _Double(64, 48)])
        self.merge = nn.ModuleList([_Stack(64, 64), _Stack(48, 48)])
        self.head = nn.Conv2d(48, 4, 1)
        nn.init.constant_(self.head.bias[:1], -4)

    def forward(self, view: Tensor) -> Tensor:
        fine = self.fine(view)
        coarse = self.coarse(fine)
        merged = self.coarsest(coarse)
        for up, merge, skip in zip(self.up, self.merge, (coarse, fine), strict=True):
            merged = merge(up(merged) + skip)
        return self.head(merged)

    def export(self) -> bytes:
        graph, fine = Graph(), "view"
        for stack in self.fine:
            fine = stack.export(graph, fine)
        coarse = self.coarse.export(graph, fine)
        merged = self.coarsest.export(graph, coarse)
        for up, merge, skip in zip(self.up, self.merge, (coarse, fine), strict=True):
            merged = merge.export(graph, graph.add("Add", up.export(graph, merged), skip))
        graph.add("Conv", merged, *_weights(self.head), output="cells")
        cells = FINDER_SIZE // CELL
        return graph.serialise({"view": (1, 1, FINDER_SIZE, FINDER_SIZE)}, {"cells": (1, 4, cells, cells)})


class Outliner(nn.Module):
    """Gives one eye's ellipses, how sure it is of them, and its masks."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            [
                _Stack(1, 16, stride=2, kernel=5),
                _Stack(16, 32, 32, stride=2),
                _Stack(32, 48, 48, stride=2),
                _Stack(48, 64, 64, 64, stride=2),
                _Stack(64, 96, stride=2),
            ]
        )
        self.hidden = nn.Linear(96 * (OUTLINER_SIZE // 32) ** 2, 128)
        self.outline = nn.Linear(128, OUTLINE_LENGTH)
        self.up = nn.ModuleList([_Double(64, 48), _Double(32, 32)])
        self.merge = nn.ModuleList([_Stack(48, 32), _Stack(32, 16)])
        self.masks = _Double(16, MASKS + 2)
        with torch.no_grad():
            self.outline.weight *= 0.1
            self.outline.bias[:EYE] = torch.tensor([0, 0, 0.4, 0, 0, 0, 0, 1, 0, 0, -3, -3])

    def forward(self, view: Tensor) -> tuple[Tensor, Tensor]:
        levels = list(itertools.accumulate(self.down, lambda source, stack: stack(source), initial=view))
        merged = levels[4]
        for up, merge, skip in zip(self.up, self.merge, (levels[3], levels[2]), strict=True):
            merged = merge(up(merged) + skip)
        with torch.autocast(view.device.type, enabled=False):  # 16 bits are too few for an outline
            outline = self.outline(self.hidden(levels[5].float().flatten(1)).relu())
        return outline, self.masks(merged)

    def export(self) -> bytes:
        graph = Graph()
        levels = list(
            itertools.accumulate(self.down, lambda source, stack: stack.export(graph, source), initial="view")
        )
        merged = levels[4]
        for up, merge, skip in zip(self.up, self.merge, (levels[3], levels[2]), strict=True):
            merged = merge.export(graph, graph.add("Add", up.export(graph, merged), skip))
        self.masks.export(graph, merged, MASKS, output="masks")
        hidden = graph.add("Gemm", graph.add("Flatten", levels[5]), *_weights(self.hidden), transB=1)
        graph.add("Gemm", graph.add("Relu", hidden), *_weights(self.outline), transB=1, output="outline")
        size = OUTLINER_SIZE
        return graph.serialise(
            {"view": (1, 1, size, size)},
            {"outline": (1, OUTLINE_LENGTH), "masks": (1, MASKS, size // 2, size // 2)},
        )
