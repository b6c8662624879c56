"""Run-time sizes: read from `dynamic_shapes`, found in a call's tensors, and made symbols for a trace."""

from __future__ import annotations

import keyword
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from traceback import FrameSummary
from typing import Any, NamedTuple, TypeAlias

import sympy
import torch
from torch._dynamo.source import ConstantSource
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv

from ..errors import InputError, UnsupportedError
from .boundary import Inputs
from .code import Size
from .graph import Place
from .names import fresh

Sizes: TypeAlias = dict[str, int]


class Bounds(NamedTuple):
    low: int
    high: int


class Axis(NamedTuple):
    """Its length is `scale * dim + offset`."""

    dim: str
    scale: int = 1
    offset: int = 0


def _specified(spec: Any, name: str, tensors: Container[str]) -> Iterator[tuple[str, int, Any]]:
    """Each input's name and axis that `spec` says something of, as torch.export reads it."""
    if not isinstance(spec, Mapping | list | tuple | None):
        raise InputError(f"dynamic_shapes has {spec!r} for {name!r}, where it needs a dict, a tuple or None")
    for key, item in spec.items() if isinstance(spec, Mapping) else enumerate(spec or ()):
        if name in tensors:
            yield name, key, item
        elif item is not None:
            yield from _specified(item, f"{name}.{key}", tensors)


class Dims:
    """A dim with no `max` is bounded by the example."""

    def __init__(self, example: Inputs, dynamic_shapes: Any, taken: set[str]) -> None:
        self.bounds: dict[str, Bounds] = {}
        self.axes: dict[str, dict[int, Axis]] = {}  # by the input's name
        self._names: dict[object, str] = {}
        self._taken = taken
        specs = dynamic_shapes or {}
        for name, spec in specs.items() if isinstance(specs, Mapping) else zip(example.arguments, specs):
            if name not in example.arguments:
                raise InputError(f"dynamic_shapes names {name!r}, but the example has {', '.join(example.arguments)}")
            for tensor, axis, dim in _specified(spec, name, example.tensors):
                self._add(tensor, example.tensors[tensor].shape, axis, dim)
        self.sizes_of(example)

    def _add(self, tensor: str, shape: torch.Size, axis: int, dim: Any) -> None:
        if dim is None or isinstance(dim, int) or dim == torch.export.Dim.STATIC:
            return
        if not -len(shape) <= axis < len(shape):
            raise InputError(f"dynamic_shapes names axis {axis} of {tensor!r}, which has the shape {tuple(shape)}")
        root, line = getattr(dim, "root", dim), getattr(dim, "fn", lambda n: n)
        scale, offset = int(line(1) - line(0)), int(line(0))
        named = isinstance(root, torch.export.Dim)
        key = root.__name__ if named else shape[axis]  # unnamed axes of one length are one dim
        if key not in self._names:
            name = self._names[key] = fresh(root.__name__ if named else "N", self._taken, self.bounds, keyword.kwlist)
            high = root.max if isinstance(root.max, int) else (shape[axis] - offset) // scale
            self.bounds[name] = Bounds(max(root.min or 1, 1), high)
        self.axes.setdefault(tensor, {})[axis % len(shape)] = Axis(self._names[key], scale, offset)

    def sizes_of(self, inputs: Inputs) -> Sizes:
        """A dim that no input of this call has is at its bound."""
        sizes: Sizes = {}
        for name, tensor in inputs.tensors.items():
            for k, (dim, scale, offset) in self.axes.get(name, {}).items():
                start = f"input {name!r} has the shape {tuple(tensor.shape)}"
                if k >= tensor.ndim or (tensor.shape[k] - offset) % scale:
                    raise InputError(f"{start}, but its axis {k} must be {scale} * {dim} + {offset}")
                size, (low, high) = (tensor.shape[k] - offset) // scale, self.bounds[dim]
                if sizes.setdefault(dim, size) != size:
                    raise InputError(f"{start}, so {dim} is {size}, but an earlier axis makes it {sizes[dim]}")
                if not low <= size <= high:
                    raise InputError(
                        f"{start}, so {dim} is {size}, but it must be from {low} to {high}. "
                        "Memory is planned for that bound: give the Dim another `min` or `max` in dynamic_shapes"
                    )
        return {dim: sizes.get(dim, high) for dim, (_, high) in self.bounds.items()}

    def shape(self, name: str, example: torch.Tensor, sizes: Mapping[str, Size]) -> list[Size]:
        axes = self.axes.get(name, {})
        return [
            sizes[axes[k].dim] * axes[k].scale + axes[k].offset if k in axes else n for k, n in enumerate(example.shape)
        ]


class Fixed(BaseException):
    """Python took these dims for plain integers, as a loop over one does. No `except` of the model's may catch this."""

    def __init__(self, dims: set[str], place: Place | None) -> None:
        self.dims, self.place = dims, place


@dataclass
class Conditions:
    """What a trace has taken for granted about the sizes."""

    fixed: Sizes
    symbols: dict[str, sympy.Symbol]
    guards: list[sympy.Expr]
    branches: dict[sympy.Expr, Place | None]  # the guards that the module's own Python made, and no op's

    def evaluate(self, guard: sympy.Expr, sizes: Sizes) -> bool:
        return bool(guard.xreplace({symbol: sympy.Integer(sizes[dim]) for dim, symbol in self.symbols.items()}))

    def hold(self, sizes: Sizes) -> bool:
        return (
            all(sizes[dim] == size for dim, size in self.fixed.items())
            and all(sizes[dim] > 1 for dim in self.symbols)
            and all(self.evaluate(guard, sizes) for guard in self.guards)
        )


class Symbols:
    """The sizes of one trace. PyTorch takes every symbol to be at least 2, so a size of 1 is always fixed."""

    def __init__(self, dims: Dims, sizes: Sizes, fixed: Container[str]) -> None:
        self.env = ShapeEnv(allow_scalar_outputs=False, allow_dynamic_output_shape_ops=False, duck_shape=False)
        self.conditions = Conditions({dim: n for dim, n in sizes.items() if dim in fixed or n == 1}, {}, [], {})
        self.sizes: dict[str, Size] = dict(self.conditions.fixed)
        for dim in (dim for dim in sizes if dim not in self.sizes):
            symbol = self.env.create_symbol(sizes[dim], ConstantSource(dim), DimDynamic.DYNAMIC)
            self.conditions.symbols[dim] = symbol
            self.sizes[dim] = self.env.create_symintnode(symbol, hint=sizes[dim])

    def settle(self, place: Place | None, *, by_python: bool) -> None:
        """Notes the guards that have been made since the last time."""
        for guard in self.env.guards[len(self.conditions.guards) :]:
            self.conditions.guards.append(guard.expr)
            if by_python:
                asker = guard.sloc.framework_loc
                self.conditions.branches[guard.expr] = (
                    Place(asker.filename, asker.lineno or 0) if isinstance(asker, FrameSummary) else place
                )
        if not self.env.replacements:
            return
        now = {dim: self.env.replace(symbol) for dim, symbol in self.conditions.symbols.items()}
        if fixed := {dim for dim, size in now.items() if size.is_number}:
            raise Fixed(fixed, place)
        names = {symbol: sympy.Symbol(dim) for dim, symbol in self.conditions.symbols.items()}
        for dim, size in now.items():
            if size != self.conditions.symbols[dim]:
                raise UnsupportedError(
                    f"the module needs {dim} to be {size.xreplace(names)}: say so in dynamic_shapes, with one Dim"
                )
