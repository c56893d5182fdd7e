"""Cuts a batch of views from the corpus and varies them, on the device that trains."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from appliance.iris.views import FLAT
from tools.training.locator.corpus import SIDE


@dataclass(frozen=True)
class Dice:
    """Random numbers, with one row for each view."""

    count: int
    device: torch.device

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(self.count, *shape, device=self.device).uniform_(low, high)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(self.count, *shape, device=self.device)

    def chance(self, probability: float, *shape: int) -> Tensor:
        return self.uniform(0, 1, *shape) < probability

    def sometimes(self, probability: float, low: float, high: float) -> Tensor:
        """Otherwise zero. It is shaped to multiply pictures."""
        return self.uniform(low, high, 1, 1, 1) * self.chance(probability, 1, 1, 1)

    def field(self, rows: int, columns: int, size: int) -> Tensor:
        """Smooth noise."""
        return functional.interpolate(self.normal(1, rows, columns), (size, size), mode="bilinear")


class Views:
    """Squares of the pictures: each is turned, perhaps mirrored, and perhaps cut short by a frame's edge."""

    def __init__(self, centres: Tensor, halves: Tensor, dice: Dice) -> None:
        self._centres = centres
        angle = dice.normal() * torch.where(dice.chance(0.05), 1.2, 0.08)
        mirror = torch.where(dice.chance(0.5), -1.0, 1.0)
        cos, sin = angle.cos(), angle.sin()
        # Analogue video's pixels are not square.
        aspect = (dice.chance(0.4) * dice.uniform(-0.05, 0.09)).exp()
        turn = torch.stack([mirror * cos, -sin, mirror * sin, cos], 1).view(-1, 2, 2)
        scales = torch.stack([halves / aspect, halves * aspect], 1)
        self._to_picture, self._to_view = turn * scales[:, None], turn.mT / scales[..., None]
        # Where the frame ends, on the view's scale of -1 to 1: left and top, then right and bottom.
        self.start, self.end = (
            side * torch.where(dice.chance(0.16, 2), dice.uniform(0.3, 1, 2), 1.0) for side in (-1, 1)
        )
        self.end = torch.where(dice.chance(0.4, 2), -self.start, self.end)

    def cut(self, pictures: Tensor, size: int, framed: bool) -> Tensor:
        axis = axis_of(size, pictures.device)[None, :, None].expand(len(pictures), -1, 2)
        if framed:
            axis = axis.clamp(self.start[:, None], self.end[:, None])
        steps = self._to_picture * (2 / SIDE)
        across, down = (axis[..., index, None] * steps[:, None, :, index] for index in (0, 1))
        grid = ((2 * self._centres + 1) / SIDE - 1)[:, None, None] + across[:, None] + down[:, :, None]
        return functional.grid_sample(pictures / 255, grid, padding_mode="border", align_corners=False)

    def terms(self, outlines: Tensor) -> Tensor:
        """Ellipses, two for each view, from the picture's pixels to the view's scale of -1 to 1."""
        x, y, r, p, q = outlines.unbind(-1)
        to_view = self._to_view[:, None]
        centre = (to_view * (torch.stack([x, y], -1) - self._centres[:, None])[..., None, :]).sum(-1)
        shape = torch.stack([r + p, q, q, r - p], -1).unflatten(-1, (2, 2))
        a, b, c, d = (to_view[..., None] * shape[..., None, :, :]).sum(-2).flatten(-2).unbind(-1)
        # The symmetric matrix that draws the same ellipse: the square root of this one times its transpose.
        r = ((a * a + b * b + c * c + d * d + 2 * (a * d - b * c).abs()) / 4).sqrt()
        p, q = (a * a + b * b - c * c - d * d) / (4 * r), (a * c + b * d) / (2 * r)
        return torch.cat([centre, torch.stack([r, p, q], -1)], -1)


def axis_of(size: int, device: torch.device) -> Tensor:
    """The centres of a view's pixels, on its scale of -1 to 1."""
    return (2 * torch.arange(size, device=device) + 1) / size - 1


def varied(grey: Tensor, dice: Dice) -> Tensor:
    """Under other light and through another sensor, then scaled as `iris.views.view` does."""
    size = grey.shape[-1]
    soft = functional.avg_pool2d(functional.pad(grey, (1,) * 4, "replicate"), 3, 1)
    softer = functional.avg_pool2d(functional.pad(soft, (2,) * 4, "replicate"), 5, 1)
    grey = (
        grey.lerp(soft, dice.sometimes(0.5, -0.8, 1)).lerp(softer, dice.sometimes(0.15, 0, 1)).clamp(1e-3, 1)
    )
    grey = grey ** dice.sometimes(0.7, -0.5, 0.5).exp()
    grey = grey + dice.sometimes(0.4, -0.07, 0.07) * (9 * grey + dice.uniform(0, 6.3, 1, 1, 1)).sin()
    grey = grey.lerp(dice.uniform(0.3, 0.7, 1, 1, 1), dice.sometimes(0.15, 0.3, 0.8))  # a pale print
    light = dice.sometimes(0.6, 0, 0.3) * dice.field(3, 3, size) + dice.sometimes(0.5, 0, 0.1) * dice.field(
        8, 8, size
    )
    light = light + dice.sometimes(0.3, 0, 0.05) * dice.field(28, 28, size)
    bands = dice.sometimes(0.1, 0, 0.025) * dice.normal(1, size, 1) + dice.sometimes(
        0.1, 0, 0.025
    ) * dice.normal(1, 1, size)
    grey = grey * (light + bands + dice.sometimes(0.6, -0.6, 0.45)).exp()
    grey = grey + dice.sometimes(0.5, 0, 0.19) ** 2 * dice.normal(1, size, size)
    levels = (255 * grey).clamp(0, 255).round()
    deviation, mean = torch.std_mean(levels, (1, 2, 3), keepdim=True)
    return (levels - mean) / (deviation + FLAT)
