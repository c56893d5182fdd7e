"""One VGG branch of the starter, as it is trained from nothing."""

import itertools
import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from appliance.learning.networks.graph import HALVING_KERNEL, BranchWeights, Layer, stride_of
from appliance.learning.torch_side.branches import halved
from appliance.learning.torch_side.trainer import mixed_precision

WIDTHS = (32, 32, 48, 64, 64)  # ONNX Runtime computes 16 channels at a time


class _Block(nn.Module):
    """One convolution, with batch normalisation that the export folds in."""

    def __init__(self, before: int, after: int, side: int) -> None:
        super().__init__()
        self._shape, inputs = (after, side, side, before), side * side * before
        # Muon needs the kernels as one matrix.
        self.matrix = nn.Parameter(torch.randn(after, inputs) / math.sqrt(3 * inputs))
        self.norm = nn.BatchNorm2d(after)
        # The scale stays positive, so that it gives the same result after pooling as before it.
        self.norm.weight.requires_grad_(False)

    @property
    def kernels(self) -> Tensor:
        return self.matrix.view(self._shape).permute(0, 3, 1, 2)

    def forward(self, tensor: Tensor, pool: bool) -> Tensor:
        tensor = nn.functional.conv2d(tensor, self.kernels, None, stride_of(self.kernels.shape), 1)
        return self.norm(halved(tensor) if pool else tensor).relu_()

    def export(self) -> Layer:
        norm = self.norm
        weights, bias = fuse_conv_bn_weights(
            self.kernels, None, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        )
        return weights.detach().cpu().contiguous().numpy(), bias.detach().cpu().numpy()


class StarterBranch(nn.Module):
    """A block for each width, with one convolution. The first halves the size, which halves the cost."""

    def __init__(self, widths: Sequence[int], classes: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList([_Block(3, widths[0], HALVING_KERNEL)])
        self.blocks.extend(_Block(before, after, 3) for before, after in itertools.pairwise(widths))
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(widths[-1], classes))

    def features(self, tensor: Tensor) -> Tensor:
        for block in self.blocks:
            tensor = block(tensor, pool=block is not self.blocks[-1])
        return tensor.mean((2, 3))

    def forward(self, tensor: Tensor) -> Tensor:
        with mixed_precision(tensor.device.type, torch.bfloat16):
            features = self.features(tensor)
        return self.head(features.float())

    def export(self) -> BranchWeights:
        return BranchWeights([[block.export()] for block in self.blocks])
