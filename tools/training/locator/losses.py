"""What each of the locator's networks is asked to get right."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from appliance.iris import views
from tools.training.locator.augment import Dice, Views, axis_of, varied
from tools.training.locator.corpus import ABSENT, DOUBTFUL, SEEN, SIDE


@dataclass(frozen=True)
class Batch:
    """Rows of the corpus."""

    images: Tensor
    masks: Tensor
    outlines: Tensor
    states: Tensor

    @property
    def dice(self) -> Dice:
        return Dice(len(self.images), self.images.device)


def _look(network: nn.Module, batch: Batch, cuts: Views, size: int) -> Tensor:
    view = varied(cuts.cut(batch.images, size, framed=True), batch.dice)
    with torch.autocast("cuda", torch.bfloat16, enabled=view.is_cuda, cache_enabled=False):
        return network(view)


def finder_loss(network: nn.Module, batch: Batch) -> Tensor:
    dice, states = batch.dice, batch.states[..., None, None]
    cuts = Views(SIDE / 2 + 12 * dice.normal(2), SIDE / 2 * dice.uniform(-0.45, 0.15).exp(), dice)
    cells = _look(network, batch, cuts, views.FINDER_SIZE).float()
    irises = cuts.terms(batch.outlines[:, :, 1])
    framed = ((irises[..., :2] > cuts.start[:, None]) & (irises[..., :2] < cuts.end[:, None])).all(-1)
    x, y, r = (irises[..., :3, None, None] * cells.shape[-1] / 2).unbind(2)  # in cells
    axis = axis_of(cells.shape[-1], dice.device) * cells.shape[-1] / 2
    dx, dy = torch.broadcast_tensors(x - axis, y - axis[:, None])
    squared = dx**2 + dy**2
    seen = (states == SEEN) & framed[..., None, None] & (r > 0.8 * views.SMALLEST_RADIUS / views.CELL)
    core = seen & (squared < (0.25 * r).clamp(min=0.75) ** 2)
    rim = (states != ABSENT) & (squared < (0.6 * r).clamp(min=1.5) ** 2)
    share = core / core.sum((2, 3), keepdim=True).clamp(min=1)  # so that each eye counts alike

    logits = cells[:, 0]
    errors = cross_entropy(logits, core.any(1).float(), reduction="none")
    found = (errors * (share.sum(1) + ~rim.any(1) * (0.02 + logits.sigmoid().detach()))).sum()
    scale = r.clamp(min=1.5)
    misplaced = ((cells[:, 1:2] - dx).abs() + (cells[:, 2:3] - dy).abs()) / scale
    missized = (cells[:, 3:4] - (r * views.CELL / views.TYPICAL_RADIUS).log()).abs()
    return (found + 4 * ((misplaced + missized) * share).sum()) / dice.count


def outliner_loss(network: nn.Module, batch: Batch) -> Tensor:
    dice, outlines, state = batch.dice, batch.outlines[:, 0], batch.states[:, 0]
    # Most views are nearly right, as in tracking. Some are as rough as the finder's, and some are wrong.
    rough = torch.where(
        dice.chance(0.1) | (dice.chance(0.2) & (state == ABSENT)),
        0.7,
        torch.where(dice.chance(0.55), 0.22, 0.07),
    )
    shift, zoom = (
        0.8 * rough[:, None] * dice.normal(2),
        (rough.clamp(min=0.1) * dice.normal()).clamp(-1.3, 0.7),
    )
    radius = outlines[:, 1, 2]
    cuts = Views(
        outlines[:, 1, :2] + radius[:, None] * shift, views.OUTLINER_REACH * radius * zoom.exp(), dice
    )
    outline, masks = _look(network, batch, cuts, views.OUTLINER_SIZE)
    terms = views.OUTLINER_REACH * cuts.terms(outlines)

    amiss = torch.maximum(terms[:, 1, :2].norm(dim=1) / 1.3, zoom.abs())
    seen = (state == SEEN) & (amiss < 0.5)
    judged = seen | (state == ABSENT) | ((state != DOUBTFUL) & (amiss > 0.7))
    is_eye = (
        cross_entropy(outline[:, views.EYE], seen.float(), reduction="none")
        * judged
        * torch.where(seen, 1, 4)
    )

    errors = (outline[:, : views.IRIS.stop].unflatten(1, (2, 5)) - terms).abs().sum(2)
    expected = outline[:, views.ERRORS]
    calibration = errors.detach() * (-expected).exp() + expected  # a Laplace likelihood
    size = masks.shape[-1]
    truth = torch.cat([cuts.cut(batch.masks, size, framed=False), _discs(terms, size)], 1)
    segmented = cross_entropy(masks.float(), truth, reduction="none").mean((2, 3)).sum(1)
    return (is_eye + seen * (2 * errors.sum(1) + 0.05 * calibration.sum(1) + 3 * segmented)).mean()


def _discs(terms: Tensor, size: int) -> Tensor:
    """Masks of the ellipses' insides."""
    x, y, r, p, q = terms[..., None, None].unbind(2)
    axis = views.OUTLINER_REACH * axis_of(size, terms.device)
    dx, dy = axis - x, axis[:, None] - y
    radius = torch.hypot((r - p) * dx - q * dy, (r + p) * dy - q * dx) / (r * r - p * p - q * q)
    return ((1 - radius) * r * size / (2 * views.OUTLINER_REACH) + 0.5).clamp(0, 1)
