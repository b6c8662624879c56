"""contrastive.gdl. The lean peer recomputes the towers, and the similarities a few rows at a time."""

import math

import torch
from torch import Tensor, nn, optim
from torch.nn import functional as F

from .twin import Twin

ROWS_A_CHUNK = 512


def tower(features: int, hidden: int, width: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(features, hidden), nn.GELU(), nn.Linear(hidden, hidden), nn.GELU(), nn.Linear(hidden, width)
    )


def summed_log_totals(rows: Tensor, columns: Tensor) -> Tensor:
    return (rows @ columns.T).logsumexp(1).sum()


class Model(Twin):
    def __init__(self, sizes: dict[str, int], peer: str) -> None:
        super().__init__(peer)
        self.see, self.read = (tower(sizes["FEATURES"], sizes["HIDDEN"], sizes["WIDTH"]) for _ in range(2))
        self.log_scale = nn.Parameter(torch.tensor(math.log(1 / 0.07)))

    def optimizer(self) -> optim.Optimizer:
        return optim.AdamW(self.parameters(), lr=1e-3, fused=True)

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        a = self.log_scale.exp() * F.normalize(self.segment(self.see, left))
        b = F.normalize(self.segment(self.read, right))
        if not self.lean:
            logits = a @ b.T
            return -(logits.log_softmax(1).diagonal().mean() + logits.log_softmax(0).diagonal().mean()) / 2
        chunks = [(rows, y) for x, y in ((a, b), (b, a)) for rows in x.split(ROWS_A_CHUNK)]
        return (sum(self.segment(summed_log_totals, *chunk) for chunk in chunks) / 2 - (a * b).sum()) / len(a)
