"""A module's layers and tensors, each under the path that it has in GDL."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import nn

from .graph import Key, Path, Slot
from .names import fresh


@dataclass(eq=False)
class Layer:
    module: nn.Module
    path: Path
    is_list: bool
    children: list[Layer] = field(default_factory=list)  # without those that have an earlier name
    slots: list[Slot] = field(default_factory=list)  # likewise

    def all_slots(self) -> list[Slot]:
        return self.slots + [slot for child in self.children for slot in child.all_slots()]

    def member_names(self) -> set[str]:
        paths = [child.path for child in self.children] + [slot.path for slot in self.slots]
        return {path[-1].name for path in paths if isinstance(path[-1], Key)}


def attributes_of(module: nn.Module) -> dict[str, Any]:
    """A compiled module stands for the one that it was made from."""
    original: nn.Module = vars(module).get("__wrapped__", module)
    return vars(original)


def _is_list(module: nn.Module) -> bool:
    names = list(module._modules)
    has_tensors = any(tensor is not None for tensor in (*module._parameters.values(), *module._buffers.values()))
    return bool(names) and names == [str(k) for k in range(len(names))] and not has_tensors


class Inventory:
    """A layer or a tensor that has several names keeps its first, as it does in GDL."""

    def __init__(self, model: nn.Module) -> None:
        self.layers: dict[int, Layer] = {}  # by the module's id
        self.slots: dict[int, Slot] = {}  # by the tensor's id
        self._literals: list[torch.Tensor] = []
        if _is_list(model) or isinstance(model, nn.RNNBase):  # the top of a file can be neither
            model = nn.ModuleDict({"layers": model})
        self.top = self._add_layer(model, ())
        for layer in self.layers.values():
            attributes = attributes_of(layer.module)
            for key, value in attributes.items() if not layer.is_list else ():
                if isinstance(value, torch.Tensor) and value.grad_fn is None:
                    self._add_slot(layer, attributes, key, persistent=False)

    def _add_layer(self, module: nn.Module, path: Path) -> Layer:
        layer = self.layers[id(module)] = Layer(module, path, _is_list(module))
        for key in module._parameters:
            self._add_slot(layer, module._parameters, key, is_parameter=True)
        for key in module._buffers:
            self._add_slot(layer, module._buffers, key, persistent=key not in module._non_persistent_buffers_set)
        for key, child in module._modules.items():
            if child is not None and id(child) not in self.layers:
                step = int(key) if layer.is_list else Key(fresh(key, layer.member_names(), [] if path else ["loss"]))
                layer.children.append(self._add_layer(child, (*path, step)))
        return layer

    def _add_slot(
        self, layer: Layer, holder: dict[str, Any], key: str, is_parameter: bool = False, persistent: bool = True
    ) -> None:
        tensor = holder[key]
        if tensor is None or id(tensor) in self.slots:
            return
        is_parameter |= tensor.requires_grad
        path = (*layer.path, Key(fresh(key, layer.member_names())))
        learns = is_parameter and tensor.is_floating_point()
        slot = Slot(tuple(tensor.shape), tensor.dtype, learns, {}, path, holder, key, is_parameter, persistent)
        self.slots[id(tensor)] = slot
        layer.slots.append(slot)

    def slot_of(self, tensor: torch.Tensor) -> Slot:
        """One that no layer holds, such as a global, becomes the model's own."""
        self._add_slot(self.top, {"constant": tensor}, "constant", persistent=False)
        return self.slots[id(tensor)]

    def literal(self, tensor: torch.Tensor) -> torch.Tensor:
        """One that the module makes anew at each call is the same constant in each trace."""
        alike = (
            x for x in self._literals if (x.shape, x.dtype, x.device) == (tensor.shape, tensor.dtype, tensor.device)
        )
        if (known := next((x for x in alike if x.is_meta or x.equal(tensor)), None)) is None:
            self._literals.append(known := tensor)
        return known

    def refresh(self) -> None:
        """The module may have been given other tensors."""
        self.slots = {id(slot.tensor): slot for slot in self.slots.values()}

    def all_names(self) -> set[str]:
        return {name for layer in self.layers.values() for name in layer.member_names()}
