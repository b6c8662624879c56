"""Writes the steps of one function as statements, with the source's names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from .code import TYPES, Code, Indexed, Level, Name, Replaced, Value, leaves, operands
from .graph import Assigned, Call, Key, Member, Path, members
from .lines import Block, Line, measure
from .loops import Loop, Parts
from .names import fresh
from .spelling import render, text

Step = tuple[Any, tuple[Value, ...]]

_WIDEST_EXPRESSION = 80


@dataclass
class Scope:
    """Where a function stands."""

    call: Call
    hidden: set[str]  # the names of its module's members, and others that it may not bind
    precision: torch.dtype
    spell_name: Callable[[str], str]  # for something at the top of the file
    is_changing: Callable[[Path], bool]  # whether that member is a state that changes, or has one
    list_length: Callable[[Path], int]


def _uses(code: Any) -> list[Value]:
    """With a loop's own values, but not where it defines them."""
    if not isinstance(code, Loop):
        return operands(code)
    loop = Parts(*code.parts)
    inner = [value for step, _ in loop.body for value in _uses(step)]
    return [*inner, *operands(tuple(row[1:] for row in loop.carried)), *loop.yields]


def _evaluated_once(code: Any) -> Any:
    return tuple(first for _, first, _ in Parts(*code.parts).carried) if isinstance(code, Loop) else code


class Writer:
    def __init__(self, scope: Scope, steps: Sequence[Step], results: tuple[Any, ...]) -> None:
        self.scope, self.steps, self.results = scope, steps, results
        codes = (*(code for code, _ in steps), results)
        self.uses = Counter(value for code in codes for value in _uses(code))  # that are still to be written
        self.taken = scope.hidden | {scope.spell_name(x.text) for x in leaves(codes) if isinstance(x, Name)}
        self.names: dict[Value, str] = {}
        self.holders: dict[str, Value] = {}
        self.inlined: dict[Value, Any] = {}
        self.wishes: dict[Value, str] = {}  # a carried name, for the value that is to be carried
        self.elements: set[Value] = set()  # each counter that stands for a list's element

    # ---- Names ----

    def hint(self, value: Value) -> str:
        own = value.names.get(self.scope.call) or self.scope.call.arguments.get(value)
        name = own or getattr(value, "key", None) or next(iter(value.names.values()), "y")
        return "x" if name == "input" else name

    def is_free(self, name: str) -> bool:
        return name not in self.holders or not self.uses[self.holders[name]]

    def bind(self, value: Value, name: str | None = None) -> str:
        """A name is used again once its value is dead."""
        wish = self.wishes.get(value)
        if wish and self.is_free(wish):
            name = wish
        elif name is None or not self.is_free(name):
            name = fresh(name or self.hint(value), self.taken, [n for n in self.holders if not self.is_free(n)])
        self.names[value], self.holders[name] = name, value
        return name

    def bind_all(self, values: Sequence[Value]) -> str:
        return ", ".join(self.bind(value) if self.uses[value] else "_" for value in values)

    # ---- Expressions ----

    def spell_member(self, path: Path, spell: Any) -> str:
        start, words = len(self.scope.call.path), ""
        for at, step in enumerate(path):
            if isinstance(step, Value) and step in self.elements:
                start, words = at + 1, self.names[step]
        for step in path[start:]:
            words += f".{step.name}" if isinstance(step, Key) else f"[{text(step, spell)}]"
        return words.removeprefix(".")

    def spell_plainly(self, x: Any, spell: Any) -> tuple[str, Level]:
        if isinstance(x, Member):
            return self.spell_member(x.parts, spell), Level.ATOM
        if isinstance(x, torch.dtype):
            return "float" if x == self.scope.precision else TYPES[x], Level.ATOM
        if isinstance(x, Name):
            return self.scope.spell_name(x.text), Level.ATOM
        return render(self.inlined[x], spell) if x in self.inlined else (self.names.get(x, "value"), Level.ATOM)

    def preview(self, x: Any) -> tuple[str, Level]:
        return self.spell_plainly(x, self.preview)

    def spell(self, x: Any) -> tuple[str, Level]:
        if isinstance(x, Value):
            self.uses[x] -= 1
        return self.spell_plainly(x, self.spell)

    def text(self, code: Any) -> str:
        return text(code, self.spell)

    def choose_inlined(self, steps: Sequence[Step], results: Sequence[Any]) -> None:
        """A value that the source does not name, and that one later step uses once, stands in that step. What reads or
        changes a state keeps its order among the others that do."""
        codes = [*(code for code, _ in steps), tuple(results)]
        user = {value: at for at, code in enumerate(codes) for value in operands(_evaluated_once(code))}
        ordered = [any(self.scope.is_changing(found.parts) for found in members(code)) for code in codes]
        for at, (code, outputs) in enumerate(steps):
            value = outputs[0] if len(outputs) == 1 and not isinstance(code, Loop | Replaced) else None
            if value not in user or self.uses[value] != 1 or self.scope.call in value.names:
                continue
            to = user[value]
            crosses = ordered[at] and (any(ordered[at + 1 : to]) or self.reads_state_first(codes[to]))
            second_start = isinstance(codes[to], Loop) and code.template == "{}"  # which would take the first's name
            if not crosses and not second_start and measure(text(code, self.preview)) <= _WIDEST_EXPRESSION:
                self.inlined[value] = code
                ordered[to] |= ordered[at]

    def reads_state_first(self, code: Any) -> bool:
        """Whether it might, before it comes to one of its operands. A call is made after its arguments are."""
        last = isinstance(code, Assigned) or (isinstance(code, Code) and code.template.startswith("{}("))
        return any(self.scope.is_changing(found.parts) for found in members(code.parts[1:] if last else code))

    # ---- Statements ----

    def assign(self, value: Value, code: Any, name: str | None = None) -> list[Line]:
        words = self.text(code)
        name = self.bind(value, name)
        return [] if words == name else [f"{name} = {words}"]

    def statement(self, code: Any, outputs: tuple[Value, ...]) -> list[Line]:
        if isinstance(code, Loop):
            return self.loop(Parts(*code.parts), outputs)
        if isinstance(code, Assigned):
            return [f"{self.text(code.parts[0])} := {self.text(code.parts[1])}"]
        if isinstance(code, Replaced):
            values, whole, *entries = code.parts
            lines = self.assign(outputs[0], whole)
            part = Indexed(code.template, (Code(self.names[outputs[0]], ()), *entries))
            return [*lines, f"{self.text(part)} = {self.text(values)}"]
        if len(outputs) == 1:
            return self.assign(outputs[0], code)
        words = self.text(code)
        return [f"{self.bind_all(outputs)} = {words}" if outputs else words]

    def block(self, steps: Sequence[Step], results: Sequence[Any]) -> list[Line]:
        self.choose_inlined(steps, results)
        kept = [(code, outputs) for code, outputs in steps if not (outputs and outputs[0] in self.inlined)]
        return [line for step in kept for line in self.statement(*step)]

    def header(self, loop: Parts) -> str:
        paths = [found.parts for found in members(loop.body) if any(step is loop.counter for step in found.parts)]
        lists = {path[: path.index(loop.counter)] for path in paths}
        only = lists.pop() if len(lists) == 1 and len(paths) == self.uses[loop.counter] else None
        if only and not operands(only) and (loop.start, loop.stop) == (0, self.scope.list_length(only)):
            self.elements.add(loop.counter)
            return f"for {self.bind(loop.counter, fresh('block', self.taken))} in {self.spell_member(only, self.spell)}"
        name = self.bind(loop.counter, fresh("i" if loop.static else "t", self.taken))
        bounds = f"range({loop.start}, {loop.stop})" if loop.static else f"{loop.start}..{loop.stop}"
        return f"for {name} in {bounds}"

    def loop(self, loop: Parts, outputs: tuple[Value, ...]) -> list[Line]:
        """A name from outside that the body binds is carried, so it binds only those that are meant to be."""
        before: list[Line] = []
        for value, first, _ in loop.carried:
            self.uses[value] += 1
            reusable = isinstance(first, Value) and self.uses[first] == 1 and self.names.get(first) not in self.taken
            before += self.assign(value, first, self.names.get(first) if reusable else None)
        carried = [self.names[value] for value, _, _ in loop.carried]
        outer, taken = dict(self.holders), self.taken
        self.taken = taken | set(outer)
        head = self.header(loop)
        self.taken.add(self.names[loop.counter])
        self.uses.subtract(value for value, _, _ in loop.carried)
        self.wishes |= {following: name for name, (_, _, following) in zip(carried, loop.carried)}
        body = self.block(loop.body, () if loop.carried else loop.yields)
        moves = [(name, words) for name, (_, _, x) in zip(carried, loop.carried) if (words := self.text(x)) != name]
        body += [f"{', '.join(name for name, _ in moves)} = {', '.join(words for _, words in moves)}"] if moves else []
        body += [f"yield {', '.join(map(self.text, loop.yields))}"] if loop.yields else []
        self.holders, self.taken = outer | dict(zip(carried, outputs)), taken
        self.names |= zip(outputs, carried)
        self.taken = taken | set(carried)
        stacks = self.bind_all(outputs[len(carried) :])
        self.taken = taken
        return [*before, Block(f"{stacks} = {head}" if stacks else head, tuple(body))]

    def function(self, parameters: Sequence[Value]) -> tuple[str, tuple[Line, ...]]:
        """The names of its parameters, and its body."""
        names = ", ".join(map(self.bind, parameters))
        body = self.block(self.steps, self.results)
        return names, (*body, f"return {', '.join(map(self.text, self.results))}") if self.results else tuple(body)

    def top(self, inputs: dict[Value, str], outputs: Sequence[str]) -> tuple[Line, ...]:
        """The statements of the file itself, which bind each output's name once."""
        self.names |= inputs
        made = {value for code, values in self.steps if not isinstance(code, Loop | Replaced) for value in values}
        self.wishes |= {result: name for name, result in zip(outputs, self.results) if result in made}
        body = self.block(self.steps, self.results)
        return (
            *body,
            *(f"{name} = {words}" for name, x in zip(outputs, self.results) if (words := self.text(x)) != name),
        )
