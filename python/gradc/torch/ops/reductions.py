"""Reductions and order."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch

from ..code import (
    Code,
    Value,
    binary,
    call,
    unless,
)
from .common import cast, only


def reduced_axes(x: Value, axes: Any) -> Any:
    axes = axes[0] if isinstance(axes, list) and len(axes) == 1 else axes
    return None if axes == [] or not x.ndim else axes


def reduced(function: str, x: Any, axes: Any, keep: bool, **named: Any) -> Code:
    return call(function, x, axis=axes, keepdims=keep or None, **named)


def _reduction(function: str) -> Callable[..., Any]:
    def row(x: Value, axes: Any = None, keep: bool = False, *, dtype: torch.dtype | None = None, y: Value) -> Any:
        result = reduced(function, cast(x, dtype), reduced_axes(x, axes), keep)
        return cast(result, y.dtype) if y.dtype in (torch.uint8, torch.int32) else result

    return row


def _extreme(function: str) -> Callable[..., list[Code]]:
    return lambda x, axis, keep: [reduced(name, x, axis, keep) for name in (function, f"arg{function}")]


def _spread(name: str) -> dict[str, Callable[..., Any]]:
    def row(x: Value, axes: Any, *, correction: float | None, keepdim: bool) -> Any:
        spread = reduced(name[:3], x, reduced_axes(x, axes), keepdim, correction=unless(correction, 1))
        return [spread, reduced("mean", x, reduced_axes(x, axes), keepdim)] if name.endswith("mean") else spread

    return {
        f"{name}.correction": row,
        f"{name}.dim": lambda x, axes, unbiased, keep: row(x, axes, correction=int(unbiased), keepdim=keep),
        name: lambda x, unbiased: row(x, None, correction=int(unbiased), keepdim=False),
    }


def _norm(x: Value, p: float, axes: Any, keep: bool, *, dtype: torch.dtype | None = None) -> Code:
    sizes, axes = call("abs", cast(x, dtype)), reduced_axes(x, axes)
    if p == 2:
        return reduced("norm", cast(x, dtype), axes, keep)
    if math.isinf(p):
        return reduced("max" if p > 0 else "min", sizes, axes, keep)
    only(p > 0, f"a norm of order {p}")
    return (
        reduced("sum", sizes, axes, keep)
        if p == 1
        else binary(reduced("sum", binary(sizes, "**", p), axes, keep), "**", 1 / p)
    )


def _softmax(function: str) -> Callable[..., Code]:
    return lambda x, axis, *_, y: call(function, cast(x, y.dtype), axis=unless(axis, -1))


def _argsort(x: Value, *rest: Any, dim: int = -1, descending: bool = False, stable: Any = None) -> Code:
    axis, descending = rest or (dim, descending)
    return call("argsort", x, axis, descending=descending or None)


def _sort(x: Value, *rest: Any, dim: int = -1, descending: bool = False, stable: Any = None) -> list[Code]:
    order = _argsort(x, *rest, dim=dim, descending=descending)
    return [call("gather", x, rest[0] if rest else dim, order), order]


def _histogram(x: Value, bins: int, lo: float, hi: float) -> Code:
    only(lo < hi, "a histogram over the range of its data")
    return call("histogram", x, bins, lo, hi)


ROWS: dict[str, Any] = {
    **{
        name: _reduction(name)
        for name in ["sum", "mean", "prod", "max", "min", "argmax", "argmin", "any", "all", "logsumexp"]
    },
    "amax": _reduction("max"),
    "amin": _reduction("min"),
    "max.dim": _extreme("max"),
    "min.dim": _extreme("min"),
    **{key: row for name in ("var", "std", "var_mean", "std_mean") for key, row in _spread(name).items()},
    "linalg_vector_norm": _norm,
    "cumsum": lambda x, axis, *, y: cast(
        call("cumsum", cast(x, y.dtype), axis), y.dtype if y.dtype == torch.int32 else None
    ),
    "cumprod": lambda x, axis, *, y: call("cumprod", cast(x, y.dtype), axis),
    **dict.fromkeys(("softmax", "_softmax"), _softmax("softmax")),
    **dict.fromkeys(("log_softmax", "_log_softmax"), _softmax("log_softmax")),
    "logcumsumexp": "logcumsumexp",
    "cummax": lambda x, axis: [call("cummax", x, axis), None],
    "cummin": lambda x, axis: [call("cummin", x, axis), None],
    "median": lambda x: call("median", x),
    "median.dim": lambda x, axis, keep: [reduced("median", x, axis, keep), None],
    "argsort": _argsort,
    "sort": _sort,
    "topk": lambda x, k, axis, largest, _: call("topk", x, k, axis=unless(axis, -1), largest=unless(largest, True)),
    "searchsorted.Tensor": lambda x, values, *, right: call("searchsorted", x, values, right=right or None),
    "bucketize.Tensor": lambda x, edges, *, right: call("searchsorted", edges, x, right=right or None),
    "histc": _histogram,
}
