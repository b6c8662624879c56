"""Elementwise ops."""

from __future__ import annotations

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
from .common import cast, infix, only, scaled


def _divide(a: Any, b: Any, *, rounding_mode: str | None = None, y: Value) -> Any:
    if rounding_mode == "trunc":
        whole = call("sign", a) * call("sign", b) * binary(call("abs", a), "//", call("abs", b))
        return call("trunc", binary(a, "/", b)) if y.dtype.is_floating_point else whole
    return binary(a, "//" if rounding_mode else "/", b)


def _truth(x: Any) -> Any:
    return cast(x, torch.bool) if isinstance(x, Value) else bool(x)


def _logical(symbol: str) -> Callable[..., Code]:
    return lambda a, b: binary(_truth(a), symbol, _truth(b))


def _bitwise(row: Callable[..., Code]) -> Callable[..., Code]:
    def on_booleans(a: Any, b: Any = None, *, y: Value) -> Code:
        only(y.dtype == torch.bool, "a bitwise operation on integers")
        return row(a) if b is None else row(a, b)

    return on_booleans


def _softplus(x: Value, beta: float, threshold: float) -> Code:
    smooth = call("softplus", x) if beta == 1 else call("softplus", beta * x) / beta
    return smooth if threshold >= 20 else call("where", binary(beta * x, ">", threshold), x, smooth)


def _elu(x: Value, alpha: float, scale: float, input_scale: float) -> Any:
    only(input_scale == 1, "an `input_scale`")
    return scaled(call("elu", x, alpha=unless(alpha, 1)), scale)


def _where(condition: Value, a: Any, b: Any, *, y: Value) -> Any:
    return call("where", _truth(condition), a if isinstance(a, Value) or isinstance(b, Value) else cast(a, y.dtype), b)


def _masked_fill(x: Value, mask: Value, value: Any) -> Code:
    value = cast(value, x.dtype) if isinstance(value, Value) else value
    whole = isinstance(value, int | float) and not x.dtype.is_floating_point
    return call("where", mask, (bool if x.dtype == torch.bool else int)(value) if whole else value, x)


_SAME_NAME = """abs acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh digamma erf erfc exp exp2 expm1
floor fmod hardsigmoid hardswish hardtanh hypot isfinite isinf isnan lerp lgamma log log10 log1p log2 log_sigmoid
logaddexp maximum minimum mish reciprocal relu relu6 round rsqrt selu sigmoid sign silu sin sinh sqrt square tan tanh
trunc xlogy"""

ROWS: dict[str, Any] = {
    **{name: name for name in _SAME_NAME.split()},
    "add": lambda a, b, further=1, *, alpha=1: binary(a, "+", scaled(scaled(b, further), alpha)),
    "sub": lambda a, b, further=1, *, alpha=1: binary(a, "-", scaled(scaled(b, further), alpha)),
    "rsub": lambda a, b, further=1, *, alpha=1: binary(b, "-", scaled(scaled(a, further), alpha)),
    "mul": infix("*"),
    "div": _divide,
    "floor_divide": infix("//"),
    "remainder": infix("%"),
    "pow": infix("**"),
    "neg": lambda x: -x,
    "addcmul": lambda x, a, b, *, value: x + scaled(a, value) * b,
    "addcdiv": lambda x, a, b, *, value: x + scaled(a, value) / b,
    "max.other": "maximum",
    "min.other": "minimum",
    "clamp": lambda x, lo, hi: call("clamp", x, lo, hi),
    "clamp_min": lambda x, lo: call("clamp", x, lo),
    "clamp_max": lambda x, hi: call("clamp", x, hi=hi),
    "leaky_relu": "leaky_relu",
    "gelu": lambda x, *, approximate: call("gelu", x, approximate=unless(approximate, "none")),
    "elu": _elu,
    "softplus": _softplus,
    "nan_to_num": lambda x, nan, posinf, neginf: call("nan_to_num", x, nan=nan, posinf=posinf, neginf=neginf),
    "where": _where,
    "masked_fill": _masked_fill,
    **{
        name: infix(symbol)
        for name, symbol in zip(["eq", "ne", "lt", "le", "gt", "ge"], ["==", "!=", "<", "<=", ">", ">="])
    },
    "logical_and": _logical("and"),
    "logical_or": _logical("or"),
    "logical_xor": _logical("!="),
    "logical_not": lambda x: ~_truth(x),
    **dict.fromkeys(("bitwise_and", "__and__"), _bitwise(_logical("and"))),
    **dict.fromkeys(("bitwise_or", "__or__"), _bitwise(_logical("or"))),
    **dict.fromkeys(("bitwise_xor", "__xor__"), _bitwise(_logical("!="))),
    "bitwise_not": _bitwise(lambda x: ~x),
}
