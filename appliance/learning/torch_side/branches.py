"""One VGG branch in PyTorch, at any width and depth."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from appliance.core.arrays import Array
from appliance.learning.networks.graph import BranchWeights, Layer, feature_name


@dataclass(frozen=True)
class Architecture:
    """For a branch that starts from nothing. The defaults are `compact`."""

    widths: tuple[int, ...] = (16, 32, 32, 64)  # channels in each block
    depths: tuple[int, ...] = (1, 1, 2, 1)  # convolutions in each block


class Branch(nn.Module):
    def __init__(self, start: Architecture | BranchWeights, classes: int) -> None:
        super().__init__()
        self.blocks, self.dense = nn.ModuleList(), nn.Sequential()
        if isinstance(start, Architecture):
            features = self._from_nothing(start)
        else:
            features = start.features
            for block in start.blocks:
                self.blocks.append(nn.Sequential(*(each for layer in block for each in _with_relu(layer))))
            for layer in start.dense:
                self.dense.extend([*([nn.Dropout(0.5)] if self.dense else []), *_with_relu(layer)])
        self.head = nn.Sequential(nn.Dropout(0.5 if self.dense else 0.2), nn.Linear(features, classes))

    def _from_nothing(self, architecture: Architecture) -> int:
        """Batch normalisation lets it train, and is folded into the convolutions on export."""
        channels = 3
        for width, count in zip(architecture.widths, architecture.depths, strict=True):
            self.blocks.append(block := nn.Sequential())
            for _ in range(count):
                block.extend(
                    [
                        nn.Conv2d(channels, width, 3, padding=1, bias=False),
                        nn.BatchNorm2d(width),
                        nn.ReLU(True),
                    ]
                )
                channels = width
        return channels

    def features(self, tensor: torch.Tensor) -> torch.Tensor:
        for block in self.blocks[:-1]:
            # Pooling before a block's last ReLU gives the same result, and trains faster.
            tensor = nn.functional.max_pool2d(block[:-1](tensor), 2).relu()
        tensor = self.blocks[-1](tensor)
        return (
            self.dense(nn.functional.max_pool2d(tensor, 2).flatten(1)) if self.dense else tensor.mean((2, 3))
        )

    def forward(self, tensor: torch.Tensor) -> torch.Tensor:
        return self.head(self.features(tensor))

    def export(self) -> BranchWeights:
        self.eval()
        return BranchWeights([_layers(block) for block in self.blocks], _layers(self.dense))

    def export_head(self) -> Layer:
        return _layers(self.head)[0]


def _with_relu(layer: Layer) -> list[nn.Module]:
    weights, bias = (nn.Parameter(torch.tensor(array, dtype=torch.float32)) for array in layer)
    outputs, inputs = weights.shape[:2]
    module = (
        nn.Conv2d(inputs, outputs, 3, padding=1, device="meta")
        if weights.ndim == 4
        else nn.Linear(inputs, outputs, device="meta")
    )
    module.weight, module.bias = weights, bias
    return [module, nn.ReLU(True)]


def _layers(modules: nn.Sequential) -> list[Layer]:
    weighted: list[nn.Module] = []
    for module in modules:
        if isinstance(module, nn.BatchNorm2d):
            weighted[-1] = fuse_conv_bn_eval(weighted[-1], module)
        elif isinstance(module, nn.Conv2d | nn.Linear):
            weighted.append(module)
    return [(each.weight.detach().cpu().numpy(), each.bias.detach().cpu().numpy()) for each in weighted]


class TorchRunner:
    """Gives a GPU's speed to the features of a training set, with no engine to build for each fold."""

    name, on_gpu = "torch", True

    def __init__(self, branches: Mapping[str, BranchWeights], device: str) -> None:
        torch.backends.cudnn.allow_tf32 = False  # the classifier must meet the worker's float32 features
        self._device = device
        self._branches = {
            region: Branch(weights, 2).to(device).eval() for region, weights in branches.items()
        }

    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        with torch.inference_mode():
            return {
                feature_name(region): branch.features(torch.from_numpy(inputs[region]).to(self._device))
                .cpu()
                .numpy()
                for region, branch in self._branches.items()
            }

    def close(self) -> None:
        self._branches.clear()
