"""Makes each call of a module a call of one of its layer's functions."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .boundary import positional_names
from .cleaning import cleaned
from .code import Code, Value, call, operands, substituted
from .graph import Call, Key, Node, Path, Slot, Trace, member, members, within
from .inventory import Layer
from .lines import Line, merge_modes
from .loops import roll
from .names import identifier
from .recorder import Setting
from .statements import Scope, Writer


@dataclass
class Function:
    name: str
    parameters: str
    bodies: dict[bool, tuple[Line, ...]] = field(default_factory=dict)  # by the value of `training`

    def body(self) -> tuple[Line, ...]:
        return (
            merge_modes(self.bodies[True], self.bodies[False])
            if len(self.bodies) > 1
            else next(iter(self.bodies.values()))
        )


class Functions:
    """Those of every layer, from the traces of one mode or of both."""

    def __init__(self, setting: Setting, reserved: set[str]) -> None:
        self.setting, self.reserved = setting, reserved
        self.of: dict[Layer, list[Function]] = {}
        self.named: set[str] = set()  # all that the text needs from the top of the file
        self.aliases: set[str] = set()  # those of them that some member hides
        self.layers = {layer.path: layer for layer in setting.inventory.layers.values()}

    def add(self, layer: Layer, training: bool, parameters: str, body: tuple[Line, ...]) -> str:
        """The name of the layer's function that has this body."""
        known = self.of.setdefault(layer, [])
        for function in known:
            if function.parameters == parameters and function.bodies.setdefault(training, body) == body:
                return function.name
        known.append(Function(f"forward{len(known) + 1}" if known else "forward", parameters, {training: body}))
        return known[-1].name

    def speller(self, hidden: set[str]) -> Callable[[str], str]:
        def spell(name: str) -> str:
            self.named.add(name)
            if name in hidden:
                self.aliases.add(name)
            return alias(name) if name in hidden else name

        return spell


def alias(name: str) -> str:
    return f"builtin_{name}"


def _pattern(path: Path) -> Path:
    return tuple(step if isinstance(step, Key) else None for step in path)


class Nester:
    """For one trace."""

    def __init__(self, functions: Functions, trace: Trace, training: bool) -> None:
        self.functions, self.trace, self.training = functions, trace, training
        self.nodes = cleaned(trace)
        self.last_use = {value: at for at, node in enumerate(self.nodes) for value in operands(node.code)}
        self.last_use |= dict.fromkeys(trace.outputs.values(), len(self.nodes))
        self.changing = {_pattern(slot.path[:k]) for slot in trace.written for k in range(len(slot.path) + 1)}

    def steps(self, start: int, stop: int, depth: int) -> list[Node]:
        """Those of one call, where each call that it makes is one step or has been spelled out."""
        found: list[Node] = []
        for inner, group in itertools.groupby(
            range(start, stop), lambda at: self.nodes[at].calls[depth + 1 : depth + 2]
        ):
            first, *rest = group
            end = first + 1 + len(rest)
            found += self.called(inner[0], first, end, depth + 1) if inner else self.nodes[first:end]
        return found

    def writer(self, made: Call, steps: list[Node], results: Sequence[Value], hidden: set[str]) -> Writer:
        layer = self.functions.layers[made.path]
        own: dict[Value, Any] = {slot: member(slot.path) for slot in layer.all_slots()}
        steps = [replace(node, code=substituted(node.code, own)) for node in steps]
        steps, codes = roll(steps, substituted(tuple(results), own))
        hidden = hidden | layer.member_names()
        scope = Scope(
            made,
            hidden | self.functions.reserved,
            self.functions.setting.precision,
            self.functions.speller(hidden),
            lambda path: _pattern(path) in self.changing,
            lambda path: len(self.functions.layers[path].module._modules),
        )
        return Writer(scope, [(node.code, node.outputs) for node in steps], codes)

    def is_a_layer(self, made: Call, around: Call, steps: list[Node]) -> bool:
        """Whether the call can stay one, and is worth it. A list needs something in each of its places."""
        layer = self.functions.layers[made.path]
        return (
            len(made.path) > len(around.path)
            and within(made.path, around.path)
            and id(made.module) not in self.functions.setting.builtins
            and (
                bool(layer.all_slots())
                or (around.path == made.path[:-1] and self.functions.layers[around.path].is_list)
            )
            and all(within(found.parts, made.path) for node in steps for found in members(node.code))
        )

    def called(self, made: Call, start: int, stop: int, depth: int) -> list[Node]:
        steps, layer = self.steps(start, stop, depth), self.functions.layers[made.path]
        if not self.is_a_layer(made, self.nodes[start].calls[depth - 1], steps):
            return steps
        inside = dict.fromkeys(value for node in steps for value in node.outputs)
        escaping = (value for value in inside if self.last_use.get(value, 0) >= stop)
        results = list(dict.fromkeys([*(value for value in made.results if value in inside), *escaping]))
        reads = (value for node in steps for value in operands(node.code) if value not in inside)
        arguments = [x for x in dict.fromkeys(reads) if not (isinstance(x, Slot) and within(x.path, made.path))]
        head: Code = member(made.path)
        if layer.is_list and not self.is_a_chain(layer, steps, results):
            return steps
        if not layer.is_list:
            name = self.functions.add(
                layer, self.training, *self.writer(made, steps, results, set()).function(arguments)
            )
            head = head if name == "forward" else Code(f"{{}}.{name}", (head,))
        return [Node(call(head, *arguments), tuple(results), site=made.site)]

    def is_a_chain(self, layer: Layer, steps: list[Node], results: list[Value]) -> bool:
        """Whether the steps apply the list's members in order. One that has left no step does nothing."""
        heads = [node.code.parts[0] if getattr(node.code, "template", "") == "{}({})" else None for node in steps]
        paths = [head.parts if members(head) == [head] else None for head in heads]  # type: ignore[union-attr]
        idle = [child for child in layer.children if child.path not in paths]
        return (
            paths == [child.path for child in layer.children if child not in idle]
            and all(len(node.outputs) == 1 for node in steps)
            and all(node.code.parts[1] is before.outputs[0] for before, node in itertools.pairwise(steps))
            and isinstance(steps[0].code.parts[1], Value)
            and results == list(steps[-1].outputs)
            and all(map(self.does_nothing, idle))
        )

    def does_nothing(self, layer: Layer) -> bool:
        if layer.is_list or id(layer.module) in self.functions.setting.builtins:
            return False
        name = identifier(positional_names(layer.module, 1)[0])
        name = "x" if name == "input" else name
        return self.functions.add(layer, self.training, name, (f"return {name}",)) == "forward"

    def top(self, inputs: dict[str, str], outputs: dict[str, str]) -> tuple[Line, ...]:
        """`inputs` and `outputs` give each one's name in GDL."""
        results = [self.trace.outputs[name] for name in outputs]
        writer = self.writer(
            self.trace.top, self.steps(0, len(self.nodes), 0), results, {*inputs.values(), *outputs.values()}
        )
        return writer.top({self.trace.inputs[name]: own for name, own in inputs.items()}, list(outputs.values()))
