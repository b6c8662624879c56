"""Python may read a tensor that comes of no input and nothing of the module's. This computes such tensors."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import _disable_current_modes

from .code import Inexpressible, Value

aten = torch.ops.aten


@contextlib.contextmanager
def unrecorded() -> Iterator[None]:
    with _disable_current_modes(), torch._C.DisableTorchFunction():
        yield


def tensors_in(tree: Any) -> list[Tensor]:
    return [leaf for leaf in pytree.tree_leaves(tree) if isinstance(leaf, Tensor)]


class _Recipe(NamedTuple):
    op: torch._ops.OpOverload
    args: Sequence[Any]
    kwargs: dict[str, Any]
    result: int


class Constants:
    def __init__(self) -> None:
        self._recipes: dict[Value, _Recipe] = {}
        self._known: dict[Value, Tensor] = {}

    def note(self, results: list[Value], op: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        for k, value in enumerate(results):
            if not any(value is operand for operand in pytree.tree_leaves(args)):
                self._recipes[value] = _Recipe(op, args, kwargs, k)

    def _is_never(self, recipe: _Recipe) -> bool:
        """Whether it asks if a draw is below 0, as a dropout of layers that is off does."""
        drawn = recipe.op is aten.lt.Scalar and recipe.args[1] <= 0 and self._recipes.get(recipe.args[0])
        return bool(drawn and drawn.op is aten.rand.default)

    def _real(self, x: Any) -> Any:
        """To ask for a run-time size fixes it."""
        if isinstance(x, torch.SymInt | torch.SymFloat):
            return int(x) if isinstance(x, torch.SymInt) else float(x)
        return self.tensor(x) if isinstance(x, Value) else torch.device("cpu") if isinstance(x, torch.device) else x

    def tensor(self, value: Value) -> Tensor:
        recipe = self._recipes.get(value)
        if not recipe or torch.Tag.nondeterministic_seeded in recipe.op.tags:
            raise Inexpressible
        if self._is_never(recipe):
            return torch.zeros(value.shape, dtype=torch.bool)
        if value not in self._known:
            args, kwargs = pytree.tree_map(self._real, (recipe.args, recipe.kwargs))
            self._known[value] = tensors_in(recipe.op(*args, **kwargs))[recipe.result]
        return self._known[value]
