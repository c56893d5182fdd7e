"""Trains the locator's networks on the simulator alone, on a GPU if there is one."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

from appliance.core.arrays import Array
from appliance.core.progress import Progress, silent
from tools.training.locator.corpus import ABSENT
from tools.training.locator.losses import Batch, finder_loss, outliner_loss
from tools.training.locator.networks import Finder, Outliner

_LEARNING_RATE = 3e-3
_WARM_UP = 0.04  # of the steps
_ALL_DRAWN = 0.85  # of the steps: drawing is the slow part, so the corpus grows while the networks learn
_OUTLINED = (22, 48)  # the iris radii, in the corpus's pixels, that the outliner learns from


class Trainer:
    def __init__(self, chunks: Iterator[list[Array]], pictures: int, batch: int, seed: int) -> None:
        torch.manual_seed(seed)
        torch.backends.cudnn.benchmark = True
        on_gpu = torch.cuda.is_available()
        self._device = device = torch.device("cuda" if on_gpu else "cpu")
        self._chunks, self._pictures, self._batch, self._drawn = chunks, pictures, batch, 0
        self._corpus: list[Tensor] = []
        self._chances = torch.zeros(2, pictures, device=device)  # of each picture, for each network
        self._take_chunk()

        self._networks = nn.ModuleList([Finder(), Outliner()]).to(device, memory_format=torch.channels_last)
        self._rate = torch.zeros((), device=device)
        self._optimiser = torch.optim.AdamW(
            self._networks.parameters(), self._rate, weight_decay=0.05, capturable=on_gpu
        )
        self._step = _recorded(self._learn) if on_gpu else self._learn

    def fit(self, steps: int, progress: Progress = silent) -> tuple[bytes, bytes]:
        """The ONNX graphs of the finder and the outliner."""
        for step in range(1, steps + 1):
            done = step / steps
            while self._drawn < self._pictures * min(done / _ALL_DRAWN, 1):
                self._take_chunk()
            self._rate.fill_(_LEARNING_RATE * min(done / _WARM_UP, (1 + math.cos(math.pi * done)) / 2))
            self._step()
            progress("Training the locator", step, steps)
        finder, outliner = self._networks.eval()
        return finder.export(), outliner.export()

    def _take_chunk(self) -> None:
        chunk = [torch.from_numpy(array).to(self._device) for array in next(self._chunks)]
        self._corpus = self._corpus or [part.new_empty(self._pictures, *part.shape[1:]) for part in chunk]
        rows = slice(self._drawn, self._drawn + len(chunk[0]))
        for whole, part in zip(self._corpus, chunk, strict=True):
            whole[rows] = part
        new = Batch(*chunk)
        radius = new.outlines[:, 0, 1, 2]
        outlined = (radius > _OUTLINED[0]) & (radius < _OUTLINED[1])
        # Most eyes are framed alike for the outliner, and would teach the finder where to expect one.
        self._chances[0, rows] = torch.where(outlined & (new.states[:, 0] != ABSENT), 0.5, 1.0)
        self._chances[1, rows] = outlined
        self._drawn = rows.stop

    def _learn(self) -> None:
        self._optimiser.zero_grad()
        lessons = zip((finder_loss, outliner_loss), (self._batch // 2, self._batch), strict=True)
        for network, chances, (loss, count) in zip(self._networks, self._chances, lessons, strict=True):
            totals = chances.cumsum(0)
            picks = torch.searchsorted(totals, totals[-1] * torch.rand(count, device=self._device))
            loss(network, Batch(*(whole[picks] for whole in self._corpus))).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        self._optimiser.step()


def _recorded(step: Callable[[], None]) -> Callable[[], None]:
    """As a CUDA graph. With networks this small, launching the kernels takes longer than running them."""
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(side)
    with torch.cuda.graph(graph):
        step()
    return graph.replay
