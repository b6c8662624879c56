"""PyTorch's tensors share memory and change in place, and GDL's values do neither. This keeps track of the value that
each tensor has now."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from .code import Code, Indexed, Inexpressible, Value, call, replaced, substituted
from .graph import Slot


@dataclass(eq=False)
class Cell:
    """One tensor. A view is `code`, which reads `source`, the value that its `base` had at that time."""

    fake: torch.Tensor
    value: Value
    base: Cell | None = None
    code: Any = None
    source: Value | None = None
    writes: int = 0  # that its root had seen when `value` was made
    input_name: str | None = None

    @property
    def root(self) -> Cell:
        return self.base.root if self.base else self


def _undone(view: Any, base: Value, new: Value) -> Any:
    """The base, with `new` in the place of its view."""
    function = view.function if isinstance(view, Code) else None
    if view is base or function == "dropout" or (isinstance(view, Code) and view.template == "{}"):
        return new
    if isinstance(view, Indexed):
        return replaced(view, new)
    if function in ("reshape", "flatten", "squeeze"):
        return call("reshape", new, base.shape)
    if function == "permute":
        return call("permute", new, [view.parts[2].index(k) for k in range(base.ndim)])
    if function == "transpose" or view.template == "{}.T":
        return substituted(view, {base: new})
    if function == "detach":
        raise Inexpressible("a change in place that autograd is not to see")
    raise Inexpressible(f"a change in place through the view `{function}`")


class Cells:
    """`emit(code, like)` records a step, and `assign(slot, value)` the change of a buffer."""

    def __init__(self, emit: Callable[[Any, Value], Value], assign: Callable[[Slot, Value], None]) -> None:
        self._emit, self._assign = emit, assign

    def read(self, cell: Cell) -> Value:
        if cell.base and cell.source and cell.writes != cell.root.writes:
            base = self.read(cell.base)
            cell.code, cell.source = substituted(cell.code, {cell.source: base}), base
            cell.value, cell.writes = self._emit(cell.code, cell.value), cell.root.writes
        return cell.value

    def write(self, cell: Cell, new: Value) -> None:
        root = cell.root
        if root.input_name is not None:
            raise Inexpressible(f"a change in place of the input {root.input_name!r}")
        if isinstance(root.value, Slot) and root.value.is_parameter:
            raise Inexpressible(f"a change in place of the parameter {root.value.full_name!r}")
        changed = []
        while cell.base and (source := cell.source):
            changed.append((cell, new))
            base = self.read(cell.base)
            cell, new = cell.base, self._emit(_undone(substituted(cell.code, {source: base}), base, new), base)
        root.writes += 1
        if isinstance(root.value, Slot):
            self._assign(root.value, new)
            return
        root.value = new
        for view, value in changed:
            view.value, view.writes = value, root.writes
