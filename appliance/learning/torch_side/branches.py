"""One VGG branch in PyTorch, at any width and depth."""

from collections.abc import Mapping

import torch
from torch import nn

from appliance.core.arrays import Array
from appliance.learning.networks.graph import BranchWeights, Layer, feature_name, stride_of


def halved(tensor: torch.Tensor) -> torch.Tensor:
    return nn.functional.max_pool2d(tensor, 2, ceil_mode=True)


class Branch(nn.Module):
    def __init__(self, start: BranchWeights, classes: int) -> None:
        super().__init__()
        self.blocks, self.dense = nn.ModuleList(), nn.Sequential()
        for block in start.blocks:
            self.blocks.append(nn.Sequential(*(each for layer in block for each in _with_relu(layer))))
        for layer in start.dense:
            self.dense.extend([*([nn.Dropout(0.5)] if self.dense else []), *_with_relu(layer)])
        self.head = nn.Sequential(nn.Dropout(0.5 if self.dense else 0.2), nn.Linear(start.features, classes))

    def features(self, tensor: torch.Tensor) -> torch.Tensor:
        for block in self.blocks[:-1]:
            # Pooling before a block's last ReLU gives the same result, and trains faster.
            tensor = halved(block[:-1](tensor)).relu()
        tensor = self.blocks[-1](tensor)
        return self.dense(halved(tensor).flatten(1)) if self.dense else tensor.mean((2, 3))

    def forward(self, tensor: torch.Tensor) -> torch.Tensor:
        return self.head(self.features(tensor))

    def export(self) -> BranchWeights:
        return BranchWeights([_layers(block) for block in self.blocks], _layers(self.dense))

    def export_head(self) -> Layer:
        return _layers(self.head)[0]


def _with_relu(layer: Layer) -> list[nn.Module]:
    weights, bias = (nn.Parameter(torch.tensor(array, dtype=torch.float32)) for array in layer)
    outputs, inputs = weights.shape[:2]
    module = (
        nn.Conv2d(inputs, outputs, weights.shape[2:], stride_of(weights.shape), padding=1, device="meta")
        if weights.ndim == 4
        else nn.Linear(inputs, outputs, device="meta")
    )
    module.weight, module.bias = weights, bias
    return [module, nn.ReLU(True)]


def _layers(modules: nn.Sequential) -> list[Layer]:
    weighted = [module for module in modules if isinstance(module, nn.Conv2d | nn.Linear)]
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
