"""What a trace records: the steps of one call of a module, in order."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import nn

from .code import Code, Level, Value, operands


@dataclass(frozen=True)
class Key:
    """A step of a path that is a name. Any other step is a position in a list."""

    name: str


Path: TypeAlias = tuple[Any, ...]


class Place(NamedTuple):
    """A line of Python."""

    file: str
    line: int


@dataclass(eq=False)
class Slot(Value):
    """A parameter, a buffer or any other tensor that outlasts the call. Reading it gives its present value."""

    path: Path = ()
    holder: dict[str, Any] = field(default_factory=dict)
    key: str = ""  # of the tensor in `holder`
    is_parameter: bool = False
    persistent: bool = True  # whether a state_dict has it

    @property
    def tensor(self) -> torch.Tensor:
        tensor: torch.Tensor = self.holder[self.key]
        return tensor

    @property
    def full_name(self) -> str:
        return ".".join(step.name if isinstance(step, Key) else str(step) for step in self.path)


class Member(Code):
    """A layer, or something of a layer's. Its parts are its path from the top of the model."""


def member(path: Path) -> Member:
    return Member("", path, Level.ATOM)


class Assigned(Code):
    """Its parts are a state, and that state's new value."""


@dataclass(eq=False)
class Call:
    """One call of a module. `site` tells it from a call that any other place in the source makes."""

    module: nn.Module
    path: Path
    site: int = 0
    arguments: dict[Value, str] = field(default_factory=dict)
    results: list[Value] = field(default_factory=list)


@dataclass(eq=False)
class Node:
    code: Any
    outputs: tuple[Value, ...]
    calls: tuple[Call, ...] = ()  # that were under way, outermost first
    site: int = 0
    place: Place | None = None
    floats: bool = False  # it picks one of many pieces, and belongs just before its first use
    refusal: str | None = None  # what to tell the user, if anything needs it
    changes: bool = False  # a state


@dataclass
class Trace:
    top: Call
    nodes: list[Node]
    inputs: dict[str, Value]
    outputs: dict[str, Value]
    written: set[Slot]
    random: bool
    eager_bytes: int  # of all that the eager module would make on the way
    rebuild: Any  # gives what the module returns, from the outputs' tensors
    conditions: Any  # on the run-time sizes, under which all this holds
    numbers: dict[Any, tuple[float, str]]  # that the module has assigned to attributes, each with a refusal

    def without_steps(self) -> Trace:
        return replace(self, top=Call(self.top.module, ()), nodes=[])


def members(x: Any) -> list[Member]:
    if isinstance(x, Member):
        return [x]
    parts = x.parts if isinstance(x, Code) else x if type(x) is tuple else ()
    return [found for part in parts for found in members(part)]


def within(path: Path, outer: Path) -> bool:
    return path[: len(outer)] == outer


def _reads(node: Node, slots: list[Slot]) -> list[Value]:
    layers = [found.parts for found in members(node.code)]
    return operands(node.code) + [slot for layer in layers for slot in slots if within(slot.path, layer)]


def sources(trace: Trace, results: list[Value], slots: list[Slot], *, gradients: bool) -> set[Value]:
    """All that these are computed from; or with `gradients`, all that they send a gradient to."""
    found = {value for value in results if value.learns or not gradients}
    for node in reversed(trace.nodes):
        if found.intersection(node.outputs):
            found.update(value for value in _reads(node, slots) if value.learns or not gradients)
    return found
