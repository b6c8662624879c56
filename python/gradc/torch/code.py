"""GDL expressions as trees.

A leaf is a `Value`, a `Name`, or a constant: a number, a boolean, a string, None or a dtype. A tuple is a list.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

Size: TypeAlias = Any  # an int, or a SymInt

TYPES = {
    torch.bool: "bool",
    torch.uint8: "u8",
    torch.int32: "i32",
    torch.int64: "i64",
    torch.float32: "f32",
    torch.float64: "f64",
}


class Level(enum.IntEnum):
    """How tightly an operator binds."""

    ANY = enum.auto()
    OR = enum.auto()
    AND = enum.auto()
    NOT = enum.auto()
    COMPARISON = enum.auto()
    SUM = enum.auto()
    PRODUCT = enum.auto()
    NEGATION = enum.auto()
    POWER = enum.auto()
    ATOM = enum.auto()


_LEVELS = {
    "or": Level.OR,
    "and": Level.AND,
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), Level.COMPARISON),
    **dict.fromkeys("+-", Level.SUM),
    **dict.fromkeys(("*", "/", "//", "%", "@"), Level.PRODUCT),
    "**": Level.POWER,
}


class Inexpressible(Exception):
    """GDL has no way to say this. The text finishes the sentence "gradc cannot carry over ..."."""


def _operator(symbol: str, reflected: bool = False) -> Callable[[Any, Any], Code]:
    return lambda a, b: binary(b, symbol, a) if reflected else binary(a, symbol, b)


class Expression:
    """Python's arithmetic on one of these writes the same in GDL."""

    __add__, __radd__ = _operator("+"), _operator("+", True)
    __sub__, __rsub__ = _operator("-"), _operator("-", True)
    __mul__, __rmul__ = _operator("*"), _operator("*", True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", True)
    __matmul__ = _operator("@")

    def __neg__(self) -> Code:
        return Code("-{}", (self,), Level.NEGATION, (Level.POWER,))

    def __invert__(self) -> Code:
        return Code("not {}", (self,), Level.NOT, (Level.ATOM,))

    @property
    def T(self) -> Code:
        return Code("{}.T", (self,), needs=(Level.ATOM,))


@dataclass(eq=False)
class Value(Expression):
    """A tensor that never changes. `learns` says whether a gradient could pass through it."""

    shape: tuple[Size, ...]
    dtype: torch.dtype
    learns: bool = False
    names: dict[Any, str] = field(default_factory=dict)  # what the source calls it, by the call that does

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def form(self) -> tuple[object, ...]:
        """Its type and shape, to compare with another's."""
        return self.dtype, *(n if isinstance(n, int) else n.node.expr for n in self.shape)


@dataclass(frozen=True)
class Name(Expression):
    """Of something at the top of the file: a function, a constant or a dim."""

    text: str


@dataclass(frozen=True, eq=False)
class Code(Expression):
    """`template` has a {} for each of `parts`, which is in brackets unless it binds as tightly as its `needs`."""

    template: str
    parts: tuple[Any, ...]
    level: Level = Level.ATOM
    needs: tuple[int, ...] = ()

    @property
    def function(self) -> str | None:
        """The name of the function, if this is a call of one."""
        head = self.parts[0] if self.template.startswith("{}(") else None
        return head.text if isinstance(head, Name) else None


class Position(Code):
    """An entry of an index. Its parts are the position, and the size of the axis."""


class Span(Code):
    """An entry of an index. Its parts are the start, the stop, which may be None, and the step."""


class Indexed(Code):
    """Its parts are a tensor, and the entries of its index."""


class Replaced(Code):
    """A tensor with one part replaced, which takes a statement. Its parts are the new values, and an `Indexed`'s."""


class Joined(Code):
    """A call of `stack` or `concat`."""


def same(a: Size, b: Size) -> bool:
    """Whether two sizes are always equal. To ask with == would hold the trace to the example's answer."""
    return bool(statically_known_true(a == b))


_SYMPY_OPERATORS = {"FloorDiv": "//", "CleanDiv": "//", "Mod": "%", "PythonMod": "%"}
_SYMPY_OPERATORS |= {"IntTrueDiv": "/", "FloatTrueDiv": "/", "Pow": "**", "PowByNatural": "**", "FloatPow": "**"}
_SYMPY_FUNCTIONS = {"Max": "maximum", "Min": "minimum", "Abs": "abs", "OpaqueUnaryFn_sqrt": "sqrt"}
_SYMPY_FUNCTIONS |= {"OpaqueUnaryFn_log": "log", "OpaqueUnaryFn_exp": "exp"}


def _from_sum(terms: list[sympy.Expr], names: Callable[[sympy.Symbol], str]) -> Any:
    first, *rest = sorted(terms, key=lambda term: term.could_extract_minus_sign())
    total = _from_sympy(first, names)
    for term in rest:
        negative = term.could_extract_minus_sign()
        total = binary(total, "-" if negative else "+", _from_sympy(-term if negative else term, names))
    return total


def _from_rounding(kind: str, x: sympy.Expr, names: Callable[[sympy.Symbol], str]) -> Any:
    """Only a ratio of sizes rounds to a size."""
    ratio = x.replace(lambda e: type(e).__name__ in ("ToFloat", "TruncToFloat"), lambda e: e.args[0])
    ratio = ratio.replace(lambda e: type(e).__name__.endswith("TrueDiv"), lambda e: e.args[0] / e.args[1])
    above, below = sympy.fraction(sympy.together(ratio.replace(lambda e: e.is_Float, sympy.Rational)))
    if below.is_Integer and below > 1 << 20:
        raise Inexpressible("a run-time size that is rounded from an inexact float")
    above = above + below - 1 if kind == "CeilToInt" else above
    return (
        _from_sympy(above, names) if below == 1 else binary(_from_sympy(above, names), "//", _from_sympy(below, names))
    )


def _from_sympy(x: sympy.Expr, names: Callable[[sympy.Symbol], str]) -> Any:
    kind = type(x).__name__
    if x.is_Symbol:
        return Name(names(x))
    if x.is_Number:
        return int(x) if x.is_Integer else float(x)
    if x.is_Add:
        return _from_sum(x.as_ordered_terms(), names)
    if kind in ("TruncToInt", "FloorToInt", "CeilToInt"):
        return _from_rounding(kind, x.args[0], names)
    total, *rest = (_from_sympy(part, names) for part in (x.as_ordered_factors() if x.is_Mul else x.args))
    if kind in _SYMPY_FUNCTIONS and not rest:
        return call(_SYMPY_FUNCTIONS[kind], total)
    if not (x.is_Mul or kind in (*_SYMPY_OPERATORS, *_SYMPY_FUNCTIONS, "ToFloat", "Identity")):
        raise Inexpressible(f"the function {kind} of a run-time size")
    for part in rest:
        symbol = "*" if x.is_Mul else _SYMPY_OPERATORS.get(kind)
        total = binary(total, symbol, part) if symbol else call(_SYMPY_FUNCTIONS[kind], total, part)
    return total


def lifted(x: Any) -> Any:
    """One of PyTorch's arguments, as a tree."""
    if isinstance(x, torch.SymInt | torch.SymFloat):
        sources = x.node.shape_env.var_to_sources
        return _from_sympy(x.node.expr, lambda symbol: sources[symbol][0].source_name)
    if isinstance(x, list | tuple):
        return tuple(map(lifted, x))
    if isinstance(x, torch.dtype) and x not in TYPES:
        raise Inexpressible(f"values of {x}")
    if isinstance(x, complex | torch.SymBool):
        raise Inexpressible(f"the value {x}")
    return x


def binary(a: Any, symbol: str, b: Any) -> Code:
    level = _LEVELS[symbol]
    left = level + (level in (Level.COMPARISON, Level.POWER))
    return Code(f"{{}} {symbol} {{}}", lifted((a, b)), level, (left, Level.NEGATION if symbol == "**" else level + 1))


def call(function: Any, *arguments: Any, **named: Any) -> Code:
    """A named argument that is None is left out."""
    named = {name: value for name, value in named.items() if value is not None}
    holes = ["{}" for _ in arguments] + [f"{name} = {{}}" for name in named]
    head = Name(function) if isinstance(function, str) else function
    kind = Joined if function in ("stack", "concat") else Code
    return kind(f"{{}}({', '.join(holes)})", (head, *lifted((*arguments, *named.values()))))


def copy(x: Any) -> Code:
    return Code("{}", (x,))


def unless(value: Any, default: Any) -> Any:
    """For a named argument of `call`."""
    return None if type(value) in (type(default), int, float) and value == default else value


WHOLE, NEW_AXIS, OTHERS = Code(":", ()), Code("none", ()), Code("...", ())


def position(index: Size, size: Size) -> Position:
    return Position("", lifted((index, size)))


def span(start: Size, stop: Size | None, step: int = 1) -> Span:
    return Span("", lifted((start, stop, step)))


def indexed(x: Any, *entries: Any) -> Indexed:
    return Indexed(f"{{}}[{', '.join('{}' for _ in entries)}]", (x, *entries), needs=(Level.ATOM,))


def along(x: Any, rank: int, axis: int, entry: Any) -> Indexed:
    axis %= rank
    return indexed(x, OTHERS, entry) if 1 < axis == rank - 1 else indexed(x, *[WHOLE] * axis, entry)


def replaced(part: Indexed, values: Any) -> Replaced:
    return Replaced(part.template, (lifted(values), *part.parts))


def leaves(x: Any) -> Iterator[Any]:
    if isinstance(x, Code | tuple):
        for part in x.parts if isinstance(x, Code) else x:
            yield from leaves(part)
    else:
        yield x


def operands(x: Any) -> list[Value]:
    return [leaf for leaf in leaves(x) if isinstance(leaf, Value)]


def substituted(x: Any, values: dict[Value, Any]) -> Any:
    if isinstance(x, Code):
        return replace(x, parts=substituted(x.parts, values))
    if isinstance(x, tuple):
        return tuple(substituted(part, values) for part in x)
    return values.get(x, x) if isinstance(x, Value) else x
