"""likelihood.gdl. People are independent, so the chunked peers add up gradients a few at a time."""

import math

import torch
from torch import Tensor

from .twin import Twin

PEOPLE_A_CHUNK = 16
PEOPLE_A_CHUNK_ON_GPU = 250


def negative_log_likelihood(taste: Tensor, attributes: Tensor, choice: Tensor) -> Tensor:
    chosen = attributes.take_along_dim(choice[:, :, None, None], 2).sum((1, 2)) @ taste.T
    log_p = chosen - (attributes @ taste.T).logsumexp(2).sum(1)
    return (math.log(len(taste)) - log_p.logsumexp(1)).sum()


def tastes(theta: Tensor, draws: Tensor) -> Tensor:
    mean, log_spread = theta.chunk(2)
    return mean + log_spread.exp() * draws


class Model(Twin):
    def __init__(self, sizes: dict[str, int], peer: str) -> None:
        super().__init__(peer)
        self.part = negative_log_likelihood

    def compile_parts(self) -> None:
        self.part = torch.compile(self.part, dynamic=False)

    def forward(self, theta: Tensor, attributes: Tensor, choice: Tensor, draws: Tensor) -> Tensor:
        return negative_log_likelihood(tastes(theta, draws), attributes, choice)

    def people_a_chunk(self, choice: Tensor) -> int:
        """Chunks that stay in cache speed a CPU up, but only slow a GPU down."""
        if choice.is_cpu:
            return len(choice) if self.peer == "torch" else PEOPLE_A_CHUNK
        return PEOPLE_A_CHUNK_ON_GPU if self.peer == "torch-chunked" else len(choice)

    def loss_and_backward(self, inputs: dict[str, Tensor]) -> Tensor:
        taste = tastes(inputs["theta"], inputs["draws"])
        leaf = taste.detach().requires_grad_()
        people = self.people_a_chunk(inputs["choice"])
        total = taste.new_zeros(())
        for chunk in zip(inputs["attributes"].split(people), inputs["choice"].split(people)):
            loss = self.part(leaf, *chunk)
            loss.backward()
            total += loss.detach()
        taste.backward(leaf.grad)
        return total
