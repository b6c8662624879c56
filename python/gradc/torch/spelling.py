"""The text of an expression, with no more brackets than it needs."""

from __future__ import annotations

import math
from typing import Any, Protocol

import torch

from .code import Code, Indexed, Joined, Level, Name, Position, Span, Value, call, operands


class Speller(Protocol):
    """Knows the names at one place in a file."""

    def __call__(self, leaf: Any, /) -> tuple[str, Level]: ...


# Functions whose last argument is a type, and `float` if it is left out.
_TYPED_LAST = {"zeros", "ones", "full", "tensor", "eye"}


def _number(x: float, spell: Speller) -> tuple[str, Level]:
    if math.isnan(x):
        return render(Name("inf") - Name("inf"), spell)
    if math.isinf(x):
        return render(Name("inf") if x > 0 else -Name("inf"), spell)
    if x == -(2**63) and isinstance(x, int):
        return f"{x + 1} - 1", Level.SUM
    return repr(x), Level.NEGATION if repr(x).startswith("-") else Level.ATOM


def _span(start: Any, stop: Any, step: Any, spell: Speller) -> str:
    bounds = ["" if start == 0 else text(start, spell), "" if stop is None else text(stop, spell)]
    return ":".join(bounds if step == 1 else [*bounds, text(step, spell)])


def _changes_nothing(x: Code) -> bool:
    """Adding 0, or multiplying by 1. Such a step stays in the tree, as it may be a loop's first turn."""
    neutral = {"{} + {}": 0, "{} * {}": 1}.get(x.template)
    if neutral is None or x.parts[1] != neutral or not isinstance(x.parts[0], Value):
        return False
    return x.parts[0].dtype.is_floating_point or (x.parts[0].dtype != torch.bool and isinstance(x.parts[1], int))


def render(x: Any, spell: Speller) -> tuple[str, Level]:
    """The text, and how tightly it binds."""
    if x is None or isinstance(x, bool):
        return str(x).lower(), Level.ATOM
    if isinstance(x, int | float):
        return _number(x, spell)
    if isinstance(x, str):
        return f'"{x}"', Level.ATOM
    if isinstance(x, tuple):
        return f"[{', '.join(text(item, spell) for item in x)}]", Level.ATOM
    if isinstance(x, Span):
        return _span(x.parts[0], x.parts[1], x.parts[2], spell), Level.ANY
    if type(x) is Position or (type(x) is Code and x.template == "{}"):
        return render(x.parts[0], spell)
    if type(x) not in (Code, Indexed, Joined):
        return spell(x)
    if _changes_nothing(x):
        return render(operands(x)[0], spell)
    if x.function in _TYPED_LAST and isinstance(x.parts[-1], torch.dtype) and spell(x.parts[-1])[0] == "float":
        x = call(*x.parts[:-1])
    needs = (*x.needs, *[Level.ANY] * len(x.parts))
    return x.template.format(*(text(part, spell, need) for part, need in zip(x.parts, needs))), x.level


def text(x: Any, spell: Speller, need: int = Level.ANY) -> str:
    words, level = render(x, spell)
    return words if level >= need else f"({words})"
