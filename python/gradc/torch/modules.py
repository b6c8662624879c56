"""Declares a model's layers. Those of one class that differ only in numbers share a `module`, which takes those."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from typing import Any

from .code import TYPES, Level, Name
from .functions import Functions
from .graph import Slot
from .inventory import Layer
from .lines import Block, Line, join_numbers, split_numbers, text_of
from .names import fresh
from .spelling import text

# Which a class of the user's must not hide.
_LIBRARY = {"Linear", "Embedding", "BatchNorm", "GroupNorm", "InstanceNorm", "LayerNorm", "RMSNorm", "PReLU"}
_LIBRARY |= {"LSTM", "GRU", "LSTMCell", "GRUCell", *(f"Conv{kind}{n}d" for kind in ("", "Transpose") for n in "123")}


def _height(layer: Layer) -> int:
    return 1 + max(map(_height, layer.children), default=0)


def _initial(slot: Slot) -> str:
    """Only a stand-in, as the values come from a file."""
    if slot.is_parameter and slot.ndim > 1:
        return " = normal(0, 0.02)"
    return " = 1" if slot.ndim == 1 and slot.key in ("weight", "running_var") else ""


def _listed(items: list[str]) -> str:
    """A run of equal layers is a comprehension."""
    parts: list[list[str] | str] = []
    for item, group in itertools.groupby(items):
        count = len(list(group))
        if count > 1 and item.endswith(")"):
            parts.append(f"[{item} for _ in range({count})]")
        elif parts and isinstance(parts[-1], list):
            parts[-1] += [item] * count
        else:
            parts.append([item] * count)
    return " + ".join(part if isinstance(part, str) else f"[{', '.join(part)}]" for part in parts)


def _parameter_name(layers: Sequence[Layer], numbers: Sequence[str], taken: set[str]) -> str:
    """That of an attribute that has this number in each layer: its own, or else one of a layer inside."""
    for modules in zip(*(layer.module.modules() for layer in layers)):
        for name in (name for name in vars(modules[0]) if name not in taken and not name.startswith("_")):
            values = [vars(module).get(name) for module in modules]
            values = [value[0] if isinstance(value, tuple) and value else value for value in values]
            if list(map(repr, values)) == list(numbers):
                return fresh(name, taken)
    return fresh("n", taken)


class Modules:
    """`definitions` has each `module`, after those that it uses."""

    def __init__(self, functions: Functions, used: set[Slot], frozen: bool) -> None:
        self.functions, self.used, self.frozen = functions, used, frozen
        self.setting = functions.setting
        self.definitions: list[str] = []
        self.taken = _LIBRARY | functions.reserved | self.setting.inventory.all_names()
        self.made: dict[Layer, str] = {}  # the call that makes each one that has a `module`
        layers = [layer for layer in self.setting.inventory.layers.values() if layer.path and self.needs_module(layer)]
        for _, level in itertools.groupby(sorted(layers, key=_height), _height):
            groups: dict[tuple[str, tuple[str, ...]], list[tuple[Layer, tuple[str, ...]]]] = {}
            for layer in level:
                between, numbers = split_numbers(text_of(self.body(layer), 1))
                groups.setdefault((type(layer.module).__name__, between), []).append((layer, numbers))
            for (name, between), group in groups.items():
                self.define(name, between, group)

    def is_declared(self, slot: Slot) -> bool:
        layer = self.functions.layers[slot.path[:-1]]
        if id(layer.module) in self.setting.builtins:
            return slot.persistent and slot.key != "num_batches_tracked"
        return slot in self.used or (slot.persistent and slot.dtype in TYPES)

    def matters(self, layer: Layer) -> bool:
        return (
            layer in self.functions.of
            or any(map(self.is_declared, layer.slots))
            or any(map(self.matters, layer.children))
        )

    def as_function(self, layer: Layer) -> str | None:
        """For a member of a list that only applies one function, or nothing."""
        functions = self.functions.of.get(layer, [])
        if not self.matters(layer):
            return "identity"
        if len(functions) != 1 or layer.all_slots() or len(body := functions[0].body()) != 1:
            return None
        found = re.fullmatch(rf"return (?:(\w+)\({functions[0].parameters}\)|{functions[0].parameters})", str(body[0]))
        return (found[1] or "identity") if found and "," not in functions[0].parameters else None

    def needs_module(self, layer: Layer) -> bool:
        return not layer.is_list and id(layer.module) not in self.setting.builtins and not self.as_function(layer)

    def define(self, name: str, between: tuple[str, ...], group: list[tuple[Layer, tuple[str, ...]]]) -> None:
        layers = [layer for layer, _ in group]
        words = set(re.findall(r"[A-Za-z_]\w*", "".join(between))) | self.functions.reserved
        columns = list(zip(*(numbers for _, numbers in group)))
        parameters: dict[tuple[str, ...], str] = {}
        for column in columns:
            if len(set(column)) > 1 and column not in parameters:
                parameters[column] = _parameter_name(layers, column, words)
                words.add(parameters[column])
        name = fresh(name.lstrip("_"), self.taken)
        self.taken.add(name)
        body = join_numbers(between, [parameters.get(column, column[0]) for column in columns])
        self.definitions.append(f"module {name}({', '.join(parameters.values())}) {{\n{body}\n}}")
        for k, layer in enumerate(layers):
            self.made[layer] = f"{name}({', '.join(column[k] for column in parameters)})"

    def expression(self, layer: Layer, hidden: set[str]) -> str:
        spell_name = self.functions.speller(hidden)

        def spell(name: Any) -> tuple[str, Level]:
            assert isinstance(name, Name)
            return spell_name(name.text), Level.ATOM

        if id(layer.module) in self.setting.builtins:
            return text(self.setting.builtins[id(layer.module)], spell)
        if layer.is_list:
            items = {child.path[-1]: self.expression(child, hidden) for child in layer.children}
            return _listed([items.get(k) or spell_name("identity") for k in range(len(layer.module._modules))])
        return self.made.get(layer) or spell_name(self.as_function(layer) or "identity")

    def is_frozen(self, layer: Layer) -> bool:
        """A layer of the library's is frozen as a whole."""
        frozen = (slot.is_parameter and not slot.tensor.requires_grad for slot in layer.slots)
        return self.frozen and id(layer.module) in self.setting.builtins and any(frozen)

    def declarations(self, layer: Layer, hidden: set[str]) -> list[Line]:
        lines: list[Line] = []
        for slot in filter(self.is_declared, layer.slots):
            frozen = self.frozen and not slot.tensor.requires_grad
            kind = "state" if not slot.is_parameter else "frozen param" if frozen else "param"
            element = "float" if slot.dtype == self.setting.precision else TYPES[slot.dtype]
            shape = str(list(slot.shape)) if slot.ndim else ""
            initial = _initial(slot) if slot.dtype.is_floating_point else ""
            lines.append(f"{kind} {slot.path[-1].name}: {element}{shape}{initial}")
        for child in filter(self.matters, layer.children):
            name = child.path[-1].name
            made = self.expression(child, (hidden | layer.member_names()) - {name})
            lines.append(f"{'frozen ' * self.is_frozen(child)}layer {name} = {made}")
        return lines

    def body(self, layer: Layer) -> list[Line]:
        lines = self.declarations(layer, set())
        for function in self.functions.of.get(layer, []):
            lines += [""] * (len(lines) > 1) + [Block(f"fn {function.name}({function.parameters})", function.body())]
        return lines
