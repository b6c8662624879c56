"""What rows are written with."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from ..code import (
    Code,
    Inexpressible,
    Size,
    Value,
    binary,
    call,
    same,
)


class Pieces(NamedTuple):
    """The results of an op that cuts a tensor up; and a call that gives them all, if there is one."""

    each: list[Any]
    together: Code | None = None


def same_shape(a: Sequence[Size], b: Sequence[Size]) -> bool:
    return len(a) == len(b) and all(map(same, a, b))


def is_number(x: Any, number: float) -> bool:
    return isinstance(x, int | float) and x == number


def only(condition: object, what: str) -> None:
    if not condition:
        raise Inexpressible(what)


def cast(x: Any, dtype: torch.dtype | None) -> Any:
    return x if dtype is None or getattr(x, "dtype", None) == dtype else call("cast", x, dtype)


def conformed(x: Value, y: Value) -> Any:
    """With the type and the shape of y."""
    return cast(x, y.dtype) if same_shape(x.shape, y.shape) else call("broadcast", cast(x, y.dtype), y.shape)


def scaled(x: Any, factor: Any) -> Any:
    return x if is_number(factor, 1) else binary(factor, "*", x)


def infix(symbol: str) -> Callable[[Any, Any], Code]:
    return lambda a, b: binary(a, symbol, b)


def zeros(*_: Any, y: Value) -> Code:
    return call("zeros", y.shape, y.dtype)
