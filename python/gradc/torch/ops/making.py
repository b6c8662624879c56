"""Making tensors."""

from __future__ import annotations

from typing import Any

import torch

from ..code import (
    Size,
    Value,
    binary,
    call,
)
from .common import cast, conformed, is_number, scaled, zeros


def _full(value: Any, y: Value) -> Any:
    return conformed(value, y) if isinstance(value, Value) else call("full", y.shape, value, y.dtype)


def _arange(start: Any, step: Any, y: Value) -> Any:
    ramp = scaled(call("arange", y.shape[0]), step)
    ramp = ramp if is_number(start, 0) else binary(start, "+", ramp)
    return ramp if y.dtype == torch.int64 else cast(ramp, y.dtype)


def _drawn(function: str, y: Value) -> Any:
    return call("cast", call(function, y.shape), y.dtype)


def _bernoulli(x: Value, p: Any = None, *, y: Value) -> Any:
    return cast(binary(call("rand", y.shape), ">=", 1 - (x if p is None else p)), y.dtype)


def _randint(low: Size, high: Size, y: Value) -> Any:
    return low + cast(call("minimum", call("rand", y.shape) * (high - low), high - low - 1), y.dtype)


ROWS: dict[str, Any] = {
    **dict.fromkeys(("zeros", "zeros_like", "new_zeros", "zero", "empty", "empty_like", "new_empty"), zeros),
    **dict.fromkeys(("empty_strided", "new_empty_strided", "empty_permuted"), zeros),
    **dict.fromkeys(("ones", "ones_like", "new_ones"), lambda *_, y: call("ones", y.shape, y.dtype)),
    **dict.fromkeys(("full", "full_like", "new_full", "fill", "scalar_tensor"), lambda *args, y: _full(args[-1], y)),
    "arange": lambda start, stop=None, step=1, *, y: _arange(0 if stop is None else start, step, y),
    "prims.iota": lambda _, *, start, step, requires_grad, y: _arange(start, step, y),
    "linspace": lambda start, end, steps, *, y: cast(call("linspace", start, end, steps, torch.float64), y.dtype),
    "eye": lambda *_, y: call("eye", *y.shape, y.dtype),
    "one_hot": lambda index, _, *, y: call("one_hot", index, y.shape[-1]),
    **dict.fromkeys(("rand", "rand_like"), lambda *_, y: _drawn("rand", y)),
    **dict.fromkeys(("randn", "randn_like"), lambda *_, y: _drawn("randn", y)),
    "uniform": lambda _, lo, hi, *, y: lo + (hi - lo) * _drawn("rand", y),
    "normal_functional": lambda _, mean, std, *, y: mean + std * _drawn("randn", y),
    "normal": lambda mean, std, *_, y: binary(mean, "+", std * _drawn("randn", y)),
    "bernoulli": _bernoulli,
    "randint": lambda a, b, size=None, *, y: _randint(0, a, y) if size is None else _randint(a, b, y),
    "randperm": lambda n: call("argsort", call("rand", [n])),
}
