"""Ops that have no row, in terms of others."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._decomp import core_aten_decompositions, decomposition_table

from .code import Inexpressible

aten = torch.ops.aten

# GDL's batch_norm, which gives the statistics that PyTorch's hides in a side effect.
_LIBRARY = torch.library.Library("gradc", "FRAGMENT")
_LIBRARY.define("batch_norm(Tensor x, Tensor? weight, Tensor? bias, float eps) -> (Tensor, Tensor, Tensor)")


@torch.library.register_fake("gradc::batch_norm", lib=_LIBRARY)  # type: ignore[untyped-decorator]
def _batch_norm_shapes(x: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float) -> tuple[Tensor, ...]:
    return torch.empty_like(x), x.new_empty(x.shape[1]), x.new_empty(x.shape[1])


def _batch_norm(
    x: Tensor, weight: Any, bias: Any, mean: Any, var: Any, training: bool, momentum: float, eps: float, _: bool
) -> Tensor:
    if training:
        y, *statistics = torch.ops.gradc.batch_norm(x, weight, bias, eps)
        for running, new in zip((mean, var), statistics) if mean is not None else ():
            running.copy_((1 - momentum) * running + momentum * new)
        return y  # type: ignore[no-any-return]
    channels = [-1] + [1] * (x.ndim - 2)
    scale = torch.rsqrt(var + eps) if weight is None else weight * torch.rsqrt(var + eps)
    y = (x - mean.view(channels)) * scale.view(channels)
    return y if bias is None else y + bias.view(channels)  # type: ignore[no-any-return]


def _recurrent(op: Any) -> Callable[..., Any]:
    """PyTorch's decomposition leaves out the dropout between layers."""

    def decompose(
        x: Tensor, states: Any, weights: Any, biased: bool, layers: int, p: float, train: bool, *rest: Any
    ) -> Any:
        if not (p and train and layers > 1):
            return decomposition_table[op](x, states, weights, biased, layers, 0.0, train, *rest)
        each, ends = len(weights) // layers, []
        starts = [state.chunk(layers) for state in (states if isinstance(states, list) else [states])]
        for k in range(layers):
            own = [start[k] for start in starts] if isinstance(states, list) else starts[0][k]
            x = torch.dropout(x, p, True) if k else x
            x, *last = decomposition_table[op](x, own, weights[k * each : (k + 1) * each], biased, 1, 0.0, train, *rest)
            ends.append(last)
        return x, *(torch.cat(states) for states in zip(*ends))

    return decompose


def _fill_diagonal(x: Tensor, value: float, wrap: bool = False) -> Tensor:
    if x.ndim != 2 or wrap:
        raise Inexpressible("this form of `fill_diagonal_`")
    return x.masked_fill_(torch.eye(*x.shape, dtype=torch.bool, device=x.device), value)


def _packed(*_: Any) -> Any:
    raise Inexpressible("a packed sequence")


OWN: dict[Any, Callable[..., Any]] = {
    aten.batch_norm.default: _batch_norm,
    aten.fill_diagonal_.default: _fill_diagonal,
    **{op.input: _recurrent(op.input) for op in (aten.lstm, aten.gru, aten.rnn_tanh, aten.rnn_relu)},
    **{op.data: _packed for op in (aten.lstm, aten.gru, aten.rnn_tanh, aten.rnn_relu)},
}


@functools.cache
def _core() -> dict[Any, Callable[..., Any]]:
    return dict(core_aten_decompositions().items())


def decomposition(op: torch._ops.OpOverload) -> Callable[..., Any] | None:
    """Those that stay among high-level ops come first."""
    if op in OWN:
        return OWN[op]
    if op._can_decompose():
        return op.decompose
    return _core().get(op) or decomposition_table.get(op)
