"""What goes into a call and what comes out, as flat lists of named tensors."""

from __future__ import annotations

import enum
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import torch
from torch import nn
from torch.utils import _pytree as pytree

from ..errors import InputError, UnsupportedError

CONSTANTS = (bool, int, float, str, type(None), torch.dtype, torch.device, enum.Enum)

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def _step(key: Any) -> str:
    return str(next(iter(vars(key).values())))


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return list(
        inspect.signature(function.forward if isinstance(function, nn.Module) else function).parameters.values()
    )


def positional_names(function: Callable[..., Any], count: int) -> list[str]:
    try:
        names = [parameter.name for parameter in _parameters(function) if parameter.kind in _POSITIONAL]
    except (TypeError, ValueError):  # it is not written in Python
        names = []
    return names[:count] + [f"arg{k}" for k in range(len(names), count)]


class Callee:
    """A module, and optionally a loss of its result. The loss's further arguments are the last of a call's."""

    def __init__(self, model: nn.Module, loss: Callable[..., torch.Tensor] | None) -> None:
        if not isinstance(model, nn.Module):
            raise TypeError(f"the model must be an nn.Module, not {type(model).__name__}")
        self.model, self.loss = model, loss
        needed = [p.name for p in _parameters(loss) if p.kind in _POSITIONAL and p.default is p.empty] if loss else []
        self.targets = needed[1:]
        self._names = positional_names(model, 64)

    def split(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any], list[Any]]:
        """The module's positional and keyword arguments, and the loss's."""
        own, named = list(args), dict(kwargs)
        if len(own) + sum(name in named for name in self.targets) < len(self.targets):
            raise InputError(f"the loss also needs {' and '.join(self.targets)}, after the module's own inputs")
        targets = [named.pop(name) if name in named else own.pop() for name in reversed(self.targets)]
        return own, named, targets[::-1]

    def names(self, count: int) -> list[str]:
        return self._names[:count] + [f"arg{k}" for k in range(len(self._names), count)]


class Inputs:
    """One call's arguments. A tensor's name is its argument's, and then its keys within that: "batch.image"."""

    def __init__(self, callee: Callee, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        own, named, targets = callee.split(args, kwargs)
        self.callee, self._positional, self._keywords = callee, callee.names(len(own)), list(named)
        self.arguments = dict(zip(self._positional, own)) | named
        self._targets = [f"loss_{name}" if name in self.arguments else name for name in callee.targets]
        self.arguments |= zip(self._targets, targets)
        found, self._spec = pytree.tree_flatten_with_path(self.arguments)
        self._leaves = {".".join(map(_step, path)): leaf for path, leaf in found}
        self.tensors = {name: leaf for name, leaf in self._leaves.items() if isinstance(leaf, torch.Tensor)}
        self.constants = {name: leaf for name, leaf in self._leaves.items() if name not in self.tensors}
        for name, leaf in self.constants.items():
            if not isinstance(leaf, CONSTANTS) and not inspect.isroutine(leaf):
                raise UnsupportedError(
                    f"input {name!r} is a {type(leaf).__name__}, which gradc cannot look into: "
                    "pass tensors and constants, alone or in tuples, lists and dicts"
                )

    def _arguments_with(self, tensors: Mapping[str, torch.Tensor]) -> tuple[list[Any], dict[str, Any], list[Any]]:
        values = pytree.tree_unflatten(list({**self._leaves, **tensors}.values()), self._spec)
        named = {name: values[name] for name in self._keywords}
        return [values[name] for name in self._positional], named, [values[name] for name in self._targets]

    def having(self, tensors: Mapping[str, torch.Tensor]) -> Inputs:
        own, named, targets = self._arguments_with(tensors)
        return Inputs(self.callee, [*own, *targets], named)

    def call(self, tensors: Mapping[str, torch.Tensor]) -> tuple[Any, torch.Tensor | None]:
        """The module's result on these tensors, and the loss."""
        own, named, targets = self._arguments_with(tensors)
        result = self.callee.model(*own, **named)
        return result, self.callee.loss(result, *targets) if self.callee.loss else None


def example_inputs(callee: Callee, args: Any, kwargs: Mapping[str, Any] | None) -> Inputs:
    if isinstance(args, Mapping) and kwargs is None:
        return Inputs(callee, (), args)
    return Inputs(callee, (args,) if isinstance(args, torch.Tensor) else args, kwargs or {})


class Missing:
    """Stands for a result that is neither a tensor nor a constant, such as a cache of keys and values."""

    def __init__(self, kind: str) -> None:
        self._kind = kind

    def __getattr__(self, name: str) -> NoReturn:
        kind = vars(self).get("_kind")
        raise AttributeError(f"a compiled module gives no {kind}: call the original module for that")

    def __repr__(self) -> str:
        return f"<no {self._kind}>"


class Results:
    """What a module returned: its tensors by name, and the way to put others in their places."""

    def __init__(self, result: Any) -> None:
        found, self._spec = pytree.tree_flatten_with_path(result)
        self._leaves = {".".join(map(_step, path)): leaf for path, leaf in found}
        self.tensors = {name: leaf for name, leaf in self._leaves.items() if isinstance(leaf, torch.Tensor)}
        for name, leaf in self._leaves.items():
            leaf = int(leaf) if isinstance(leaf, torch.SymInt) else leaf  # which fixes it
            self._leaves[name] = leaf if isinstance(leaf, CONSTANTS) else Missing(type(leaf).__name__)

    def having(self, tensors: Mapping[str, torch.Tensor]) -> Any:
        return pytree.tree_unflatten([tensors.get(name, leaf) for name, leaf in self._leaves.items()], self._spec)


def results_of(result: Any, loss: torch.Tensor | None, *, keeps_both: bool) -> Results:
    """A call with a loss gives that alone, but an exported model has outputs as well."""
    if loss is None:
        return Results(result)
    if not isinstance(loss, torch.Tensor) or loss.ndim or not loss.is_floating_point():
        raise InputError("the loss must give one float, as a tensor with no axes")
    others = {name: x for name, x in Results(result).tensors.items() if x is not loss and name != "loss"}
    return Results({**others, "loss": loss} if keeps_both else loss)


def loss_among(outputs: Mapping[str, Any]) -> str | None:
    """The output that is named so, or else the first float with no axes."""
    scalars = [name for name, x in outputs.items() if not x.ndim and x.dtype.is_floating_point]
    return "loss" if "loss" in scalars else next(iter(scalars), None)
