"""One VGG branch in PyTorch, at any width and depth."""

from dataclasses import dataclass

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from appliance.fitting.graph import Blocks


@dataclass(frozen=True)
class Architecture:
    """VGG-19's convolutions are width 64 and depth (2, 2, 4, 4, 4). The defaults are `compact`."""

    width: int = 16  # channels in the first block; each later block doubles them, up to eight times
    depth: tuple[int, ...] = (1, 2, 2)  # convolutions in each block


class Branch(nn.Module):
    """Batch normalisation lets it train from nothing, and is folded into the convolutions on export."""

    def __init__(self, architecture: Architecture, classes: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList()
        channels, features = 3, 0
        for index, count in enumerate(architecture.depth):
            width = architecture.width * min(2**index, 8)
            block = nn.Sequential()
            for _ in range(count):
                block.extend(
                    [
                        nn.Conv2d(channels, width, 3, padding=1, bias=False),
                        nn.BatchNorm2d(width),
                        nn.ReLU(True),
                    ]
                )
                channels = width
            self.blocks.append(block)
            features += width
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(features, classes))

    def features(self, tensor: torch.Tensor) -> torch.Tensor:
        means: list[torch.Tensor] = []
        for block in self.blocks:
            tensor = block(nn.functional.max_pool2d(tensor, 2) if means else tensor)
            means.append(nn.functional.adaptive_avg_pool2d(tensor, 1).flatten(1))
        return torch.cat(means, dim=1)

    def forward(self, tensor: torch.Tensor) -> torch.Tensor:
        return self.head(self.features(tensor))

    def export(self) -> Blocks:
        self.eval()
        blocks = []
        for block in self.blocks:
            layers = list(block.children())
            fused = [
                fuse_conv_bn_eval(conv, norm) for conv, norm in zip(layers[::3], layers[1::3], strict=True)
            ]
            blocks.append([(conv.weight.detach().numpy(), conv.bias.detach().numpy()) for conv in fused])
        return blocks
