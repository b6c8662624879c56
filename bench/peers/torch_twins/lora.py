"""lora.gdl, with fused attention. The lean peer recomputes each block, and the logits a few tokens at a time."""

import torch
from torch import Tensor, nn, optim
from torch.nn import functional as F

from .gpt2 import TOKENS_A_CHUNK, Table
from .twin import Twin


def frozen(cin: int, cout: int) -> nn.Linear:
    return nn.Linear(cin, cout, bias=False).requires_grad_(False)


def norm(width: int) -> nn.RMSNorm:
    return nn.RMSNorm(width, eps=1e-5).requires_grad_(False)


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    a, b = x.chunk(2, -1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)


class Adapted(nn.Module):
    def __init__(self, cin: int, cout: int, rank: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(cout, cin).normal_(0, 0.02), requires_grad=False)
        self.lora_a = nn.Parameter(torch.empty(rank, cin).normal_(0, cin**-0.5))
        self.lora_b = nn.Parameter(torch.zeros(cout, rank))

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x, self.weight) + F.linear(2 * F.linear(x, self.lora_a), self.lora_b)


class Block(nn.Module):
    def __init__(self, sizes: dict[str, int]) -> None:
        super().__init__()
        width, hidden, rank = sizes["WIDTH"], sizes["HIDDEN"], sizes["RANK"]
        self.head = width // sizes["HEADS"]
        shared = sizes["SHARED"] * self.head
        self.input_layernorm, self.post_attention_layernorm = norm(width), norm(width)
        self.self_attn = nn.ModuleDict(
            {
                "q_proj": Adapted(width, width, rank),
                "k_proj": frozen(width, shared),
                "v_proj": Adapted(width, shared, rank),
                "o_proj": frozen(width, width),
            }
        )
        self.mlp = nn.ModuleDict(
            {"gate_proj": frozen(width, hidden), "up_proj": frozen(width, hidden), "down_proj": frozen(hidden, width)}
        )

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        y = self.input_layernorm(x)
        q, k, v = (self.self_attn[f"{n}_proj"](y).unflatten(-1, (-1, self.head)).transpose(1, 2) for n in "qkv")
        y = F.scaled_dot_product_attention(rotate(q, cos, sin), rotate(k, cos, sin), v, is_causal=True, enable_gqa=True)
        x = x + self.self_attn.o_proj(y.transpose(1, 2).flatten(2))
        y = self.post_attention_layernorm(x)
        return x + self.mlp.down_proj(F.silu(self.mlp.gate_proj(y)) * self.mlp.up_proj(y))


class Model(Twin):
    def __init__(self, sizes: dict[str, int], peer: str) -> None:
        super().__init__(peer)
        self.half_head = sizes["WIDTH"] // sizes["HEADS"] // 2
        self.model = nn.ModuleDict(
            {
                "embed_tokens": Table(sizes["VOCAB"], sizes["WIDTH"]).requires_grad_(False),
                "layers": nn.ModuleList(Block(sizes) for _ in range(sizes["DEPTH"])),
                "norm": norm(sizes["WIDTH"]),
            }
        )

    def optimizer(self) -> optim.Optimizer:
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        optimizer = optim.AdamW(trained, lr=1e-3, fused=True)

        def clip(*_: object) -> None:
            nn.utils.clip_grad_norm_(trained, 1)

        optimizer.register_step_pre_hook(clip)
        return optimizer

    def compile_parts(self) -> None:
        for block in self.model.layers:
            block.compile()
        self.summed_loss = torch.compile(self.summed_loss)  # type: ignore[method-assign]

    def summed_loss(self, x: Tensor, targets: Tensor) -> Tensor:
        return F.cross_entropy(F.linear(self.model.norm(x), self.model.embed_tokens.weight), targets, reduction="sum")

    def forward(self, tokens: Tensor, targets: Tensor) -> Tensor:
        x = F.embedding(tokens, self.model.embed_tokens.weight)
        places, pairs = (torch.arange(n, device=x.device, dtype=x.dtype) for n in (tokens.shape[1], self.half_head))
        angle = places[:, None] * 100000.0 ** (-pairs / self.half_head)
        cos, sin = angle.cos(), angle.sin()
        for block in self.model.layers:
            x = self.segment(block, x, cos, sin)
        x, targets = x.flatten(0, 1), targets.flatten()
        if not self.lean:
            return self.summed_loss(x, targets) / len(targets)
        chunks = zip(x.split(TOKENS_A_CHUNK), targets.split(TOKENS_A_CHUNK))
        return sum(self.segment(self.summed_loss, *chunk) for chunk in chunks) / len(targets)
