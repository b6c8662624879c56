"""Derivatives inside a model, all by PyTorch's reverse mode."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from .run import Run
from .values import Value

Unary = Callable[[Value], Value]


def _leaves(value: Value) -> list[Tensor]:
    return [leaf for item in value for leaf in _leaves(item)] if isinstance(value, list) else [value]


def _like(form: Value, items: Iterator[Value]) -> Value:
    return [_like(item, items) for item in form] if isinstance(form, list) else next(items)


def _fresh(run: Run, value: Value) -> Value:
    """A node of its own, so that the derivative is by this use alone."""
    floats = (run.floats(x) for x in _leaves(value))
    return _like(value, (x.clone() if x.requires_grad else x.detach().requires_grad_() for x in floats))


def _pull(ys: list[Tensor], xs: list[Tensor], seeds: list[Value]) -> list[Tensor]:
    pairs = [(y, torch.zeros_like(y) + seed) for y, seed in zip(ys, seeds, strict=True) if y.requires_grad]
    if not pairs:
        return [torch.zeros_like(x) for x in xs]
    outputs, given = zip(*pairs, strict=True)
    return list(torch.autograd.grad(outputs, xs, given, create_graph=True, materialize_grads=True))


def _vjp(f: Unary, x: Value, dy: Value) -> Value:
    return _like(x, iter(_pull(_leaves(f(x)), _leaves(x), _leaves(dy))))


def _grad(f: Unary, x: Value) -> Value:
    return _vjp(f, x, 1)


def _jvp(f: Unary, x: Value, dx: Value) -> Value:
    y = f(x)
    seeds = [torch.zeros_like(leaf, requires_grad=True) for leaf in _leaves(y)]
    return _like(y, iter(_pull(_pull(_leaves(y), _leaves(x), [*seeds]), seeds, _leaves(dx))))


def _jacobian(f: Unary, x: Value) -> Value:
    def blocks(y: Tensor) -> Value:
        rows = [_pull([element], _leaves(x), [1]) for element in y.flatten()]
        stacks = (
            torch.stack([leaf, *(row[k] for row in rows)])[1:].reshape([*y.shape, *leaf.shape])
            for k, leaf in enumerate(_leaves(x))
        )
        return _like(x, stacks)

    y = f(x)
    return _like(y, map(blocks, _leaves(y)))


def _hessian(f: Unary, x: Value) -> Value:
    return _jacobian(lambda at: _grad(f, at), x)


@dataclass
class Derivative:
    """Takes a function, its argument, `seeds` more values, and then the function's other arguments."""

    apply: Callable[..., Value]
    seeds: int = 0

    def __call__(self, run: Run, call: Callable[..., Value], f: Value, x: Value, *rest: Value) -> Value:
        with torch.enable_grad():
            return self.apply(lambda at: call(f, [at, *rest[self.seeds :]]), _fresh(run, x), *rest[: self.seeds])


FUNCTIONS = {
    "grad": Derivative(_grad),
    "vjp": Derivative(_vjp, 1),
    "jvp": Derivative(_jvp, 1),
    "jacobian": Derivative(_jacobian),
    "hessian": Derivative(_hessian),
}
