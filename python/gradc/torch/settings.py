"""What a trace takes for granted about a module, so that each call can see whether it still holds."""

from __future__ import annotations

from typing import Any

import torch
from torch import nn

from .boundary import CONSTANTS
from .hazards import HOOKS
from .inventory import attributes_of

_BOOKKEEPING = set(vars(nn.Module())) - {"training"}
_DEPTH, _MOST_ITEMS = 2, 256


def _summary(value: Any, depth: int, known: dict[int, Any]) -> Any:
    """It looks a little way into lists, dicts and objects such as a configuration."""
    if isinstance(value, CONSTANTS):
        return value if value == value else "nan"
    if isinstance(value, torch.Tensor):
        return value.shape, value.dtype, value.device, value.requires_grad
    if callable(value):
        return getattr(value, "__func__", value)
    if id(value) not in known:
        items = value if isinstance(value, list | tuple | dict) else getattr(value, "__dict__", ())
        items = (*items, *items.values()) if isinstance(items, dict) else items
        known[id(value)] = (
            [_summary(x, depth - 1, known) for x in items] if depth and len(items) <= _MOST_ITEMS else None
        )
    return known[id(value)]


def structure(model: nn.Module) -> tuple[Any, ...]:
    """Its layers and their hooks; its tensors' types and shapes, and which are frozen or tied."""
    found: list[Any] = []
    numbers: dict[int, int] = {}
    for module in model.modules():
        attributes = attributes_of(module)
        found += [id(module), *(len(attributes[kind]) for kind in HOOKS), *map(id, module._modules.values())]
        for tensor in (*module._parameters.values(), *module._buffers.values()):
            found += [_summary(tensor, 0, {}), numbers.setdefault(id(tensor), len(numbers))]
    return tuple(found)


class Attributes:
    """Those that the module's Python has read, `training` among them."""

    def __init__(self) -> None:
        self._read: dict[tuple[int, str], dict[str, Any]] = {}
        self._values: list[Any] = []

    def note(self, attributes: dict[str, Any], name: str) -> None:
        if name not in _BOOKKEEPING and not name.startswith("__"):
            self._read[id(attributes), name] = attributes

    def _now(self) -> list[Any]:
        known: dict[int, Any] = {}
        return [_summary(attributes.get(name, ...), _DEPTH, known) for (_, name), attributes in self._read.items()]

    def remember(self) -> None:
        self._values = self._now()

    def are_unchanged(self) -> bool:
        return self._now() == self._values
