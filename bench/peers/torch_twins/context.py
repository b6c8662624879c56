"""context.gdl, with fused attention. The lean peer recomputes each block."""

from torch import Tensor, nn, optim
from torch.nn import functional as F

from .twin import Twin


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in self.qkv(self.norm(x)).chunk(3, -1))
        x = x + self.out(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class Model(Twin):
    def __init__(self, sizes: dict[str, int], peer: str) -> None:
        super().__init__(peer)
        width = sizes["WIDTH"]
        self.embed = nn.Embedding(256, width)
        self.blocks = nn.ModuleList(Block(width, sizes["HEADS"]) for _ in range(sizes["DEPTH"]))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 256))

    def optimizer(self) -> optim.Optimizer:
        return optim.AdamW(self.parameters(), lr=1e-3, fused=True)

    def forward(self, tokens: Tensor, targets: Tensor) -> Tensor:
        x = self.embed(tokens)
        for block in self.blocks:
            x = self.segment(block, x)
        return F.cross_entropy(self.head(x).flatten(0, 1), targets.flatten())
