"""Rolls the steps that a Python loop has left into a loop again. Only a real loop is taped, or has a run-time count.

A column is what stands in one place of each turn. The body has one thing for each column: what its members have in
common, with the loop's index for numbers that rise evenly, and a carried name for what an earlier turn made.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import torch

from .code import (
    NEW_AXIS,
    Code,
    Indexed,
    Joined,
    Level,
    Position,
    Span,
    Value,
    along,
    binary,
    call,
    indexed,
    operands,
    position,
    span,
    substituted,
)
from .graph import Member, Node

_FEWEST_TURNS = 3

# Besides the operators, these take a tensor wherever they take a number.
_TAKE_TENSORS = {"full", "where", "clamp", "maximum", "minimum", "lerp"}


class Loop(Code):
    """Its parts are those of `Parts`. Its results are each carried value, and then each stack of yields."""


class Parts(NamedTuple):
    counter: Value
    start: int
    stop: int
    static: bool  # it runs at compile time, as one over a list of layers must
    carried: tuple[tuple[Value, Any, Any], ...]  # the value in a turn, the first one, and the next
    body: tuple[tuple[Any, tuple[Value, ...]], ...]  # each step's code and results
    yields: tuple[Value, ...]


class _Unlike(Exception):
    """The turns are not alike after all."""


def _defined(code: Any, outputs: Sequence[Value]) -> Iterator[Value]:
    if isinstance(code, Loop):
        loop = Parts(*code.parts)
        yield from (loop.counter, *(value for value, _, _ in loop.carried))
        yield from (value for step in loop.body for value in _defined(*step))
    yield from outputs


def _is_number(x: Any) -> bool:
    return type(x) in (int, float)


def _form(x: Any) -> Any:
    """All that must be the same in each turn."""
    if isinstance(x, Code) and not _row(x):
        return type(x), x.template, _form(x.parts)
    if isinstance(x, tuple):
        return tuple(map(_form, x))
    return ... if isinstance(x, Value | Code) or _is_number(x) else x


class _Roller:
    def __init__(self, turns: list[list[Node]]) -> None:
        self.turns = turns
        self.made = [[value for node in turn for value in _defined(node.code, node.outputs)] for turn in turns]
        self.where = {value: (turn, k) for turn, values in enumerate(self.made) for k, value in enumerate(values)}
        self.own = [Value(column[0].shape, column[0].dtype, names=_names(column)) for column in zip(*self.made)]
        self.counter = Value((), torch.int64)
        self.start: int | None = None
        self.static = self.needs_constants = False
        self.carried: dict[
            tuple[int, tuple[Any, ...]], tuple[Value, Any, Any]
        ] = {}  # by what is carried, and its first values

    def rising(self, column: Sequence[Any]) -> Any:
        first, step = column[0], column[1] - column[0]
        if any(abs(x - (first + k * step)) > 1e-12 * abs(x) for k, x in enumerate(column)):
            raise _Unlike
        if self.start is None:
            self.start = first if step == 1 and isinstance(first, int) else 0
        first -= step * self.start
        term = self.counter if abs(step) == 1 and isinstance(step, int) else abs(step) * self.counter
        return term if first == 0 and step > 0 else binary(first, "+" if step > 0 else "-", term)

    def carry(self, k: int, firsts: tuple[Any, ...]) -> Value:
        """Value k of as many turns ago as there are `firsts`."""
        if not firsts:
            return self.own[k]
        if (k, firsts) not in self.carried:
            value = replace(self.own[k], names=_names([self.made[0][k], self.own[k]]))
            self.carried[k, firsts] = value, firsts[0], self.carry(k, firsts[1:])
        return self.carried[k, firsts][0]

    def value(self, column: Sequence[Any]) -> Any:
        places = [self.where.get(x) if isinstance(x, Value) else None for x in column]
        if places[-1] is None:
            if any(x is not column[0] for x in column):
                raise _Unlike
            return column[0]
        lag, k = len(column) - 1 - places[-1][0], places[-1][1]
        if lag > 2 or places != [None] * lag + [(turn, k) for turn in range(len(column) - lag)]:
            raise _Unlike
        if any(value in self.where for value in operands(tuple(column[:lag]))):
            raise _Unlike
        return self.carry(k, tuple(column[:lag]))

    def window(self, column: Sequence[Span]) -> Any:
        """A slice's bounds cannot move, but a tensor of positions can."""
        starts, stops, steps = zip(*(x.parts for x in column))
        if not all(type(n) is int and n >= 0 for n in (*starts, *stops)) or len(set(steps)) > 1:
            raise _Unlike
        if len(counts := {len(range(*x.parts)) for x in column}) > 1:
            raise _Unlike
        ramp = call("arange", counts.pop())
        return self.rising(starts) + (ramp if steps[0] == 1 else steps[0] * ramp)

    def unify(self, column: Sequence[Any], takes_tensors: bool = False) -> Any:
        first = column[0]
        if any(isinstance(x, Value) for x in column):
            return self.value(column)
        if any(map(_row, column)) and len({_form(x.parts) if _row(x) else None for x in column}) > 1:
            raise _Unlike
        if isinstance(first, tuple):
            return tuple(self.unify(parts) for parts in zip(*column))
        if not isinstance(first, Code):
            if all(x == first for x in column) or (first != first and all(x != x for x in column)):
                return first
            self.needs_constants |= not takes_tensors
            return self.rising(column)
        if first.template == "{} + {}" and first.parts[1] == 0 and isinstance(column[1].parts[1], Value):
            first = replace(first, parts=first.parts[::-1])  # Python's `sum` starts from 0, which PyTorch puts second
            column = [first, *column[1:]]
        varies = any(_is_number(x) and x != y for other in column for x, y in zip(first.parts, other.parts))
        if varies and isinstance(first, Span):
            return self.window(column)
        if varies and isinstance(first, Position):
            if not all(type(x.parts[0]) is int for x in column) or len({x.parts[0] < 0 for x in column}) > 1:
                raise _Unlike
            size, from_end = first.parts[1], first.parts[0] < 0
            if from_end and isinstance(size, int):
                return self.rising([x.parts[0] + size for x in column])
            index = self.rising([x.parts[0] for x in column])
            return binary(size, "+", index) if from_end else index
        self.static |= varies and isinstance(first, Member)
        operator = first.level < Level.ATOM or first.function in _TAKE_TENSORS
        return replace(first, parts=tuple(self.unify(parts, operator) for parts in zip(*(x.parts for x in column))))

    def keeps_its_shapes(self) -> bool:
        starts = [(value, _start_like(first)) for value, first, _ in self.carried.values() if not _is_number(first)]
        return all(len({x.form() for x in column}) == 1 for column in (*zip(*self.made), *starts))

    def last_values(self, needed: set[Value], stacked: list[int]) -> list[Value]:
        """A result for each carried value. One that only the last turn hands on is carried too."""
        results = {k: (k, firsts) for k, firsts in self.carried if len(firsts) == 1 and k not in stacked}
        for k, value in enumerate(self.made[-1]):
            if value in needed and k not in stacked and k not in results:
                results[k] = k, (0 if self.static else call("zeros", value.shape, value.dtype),)
                self.carry(*results[k])
        return [
            self.made[-1][k] if results.get(k) == (k, firsts) else replace(self.own[k]) for k, firsts in self.carried
        ]

    def stacks(self, stacked: list[int]) -> tuple[list[Value], dict[Value, Code]]:
        """One for each value that is yielded, and the row of it that each turn's is."""
        count, stacks, rows = len(self.turns), [], dict[Value, Code]()
        for k in stacked:
            name = next(iter(self.own[k].names.values()), "y")
            stacks.append(Value((count, *self.own[k].shape), self.own[k].dtype, names={None: f"{name}_all"}))
            rows |= {values[k]: indexed(stacks[-1], position(turn, count)) for turn, values in enumerate(self.made)}
        return stacks, rows

    def loop(self, needed: set[Value]) -> tuple[Node, dict[Value, Code]]:
        """The loop, and where each value that is `needed` afterwards is found, unless it is a result."""
        body = tuple(self.unify([(node.code, node.outputs) for node in column]) for column in zip(*self.turns))
        stacked = sorted({k for values in self.made[:-1] for k, value in enumerate(values) if value in needed})
        if (self.static and stacked) or not (self.static or (self.keeps_its_shapes() and not self.needs_constants)):
            raise _Unlike
        lasts, (stacks, rows) = self.last_values(needed, stacked), self.stacks(stacked)
        start = self.start or 0
        yields = tuple(self.own[k] for k in stacked)
        parts = self.counter, start, start + len(self.turns), self.static, tuple(self.carried.values()), body, yields
        return Node(Loop("", parts), (*lasts, *stacks), site=hash(("loop", self.turns[0][0].site))), rows


def _start_like(first: Any) -> Value:
    """A carried value starts as a value, or as a row of one."""
    row = _row(first)
    return Value(row[0].shape[1:], row[0].dtype) if row else cast(Value, first)


def _names(column: Sequence[Value]) -> dict[Any, str]:
    return {call: name for value in column[1::-1] for call, name in value.names.items()}


class _Run(NamedTuple):
    period: int
    start: int
    stop: int


def _runs(nodes: list[Node]) -> list[_Run]:
    """Stretches in which the same places of the source come round again, the shortest period first."""
    numbers: dict[object, int] = {}
    keys = [numbers.setdefault((node.site, _form(node.code), len(node.outputs)), len(numbers)) for node in nodes]
    runs, last, searched = [], dict[int, int](), dict[int, int]()
    for at, key in enumerate(keys):
        period, last[key] = at - last.get(key, at), at
        if not period or searched.get(period, 0) > at:
            continue
        start, stop = at - period, at
        while start and keys[start - 1] == keys[start - 1 + period]:
            start -= 1
        while stop < len(keys) and keys[stop] == keys[stop - period]:
            stop += 1
        searched[period] = stop
        if stop - start >= _FEWEST_TURNS * period:
            runs.append(_Run(period, start, stop))
    return sorted(runs)


def _rolled(nodes: list[Node], run: _Run, last_use: dict[Value, int]) -> tuple[_Run, Node, dict[Value, Code]] | None:
    """The first and the last turn are often odd. Of two places to start a turn, it takes that which carries less."""
    period, spare = run.period, (run.stop - run.start) % run.period
    for head, tail in (0, 0), (1, 0), (0, 1), (1, 1), (2, 0):
        found = []
        for shift in {0, spare}:
            start, stop = run.start + shift + head * period, run.stop - (spare - shift) - tail * period
            if stop - start < _FEWEST_TURNS * period:
                continue
            needed = {value for node in nodes[start:stop] for value in node.outputs if last_use.get(value, 0) >= stop}
            try:
                loop, rows = _Roller([nodes[at : at + period] for at in range(start, stop, period)]).loop(needed)
            except _Unlike:
                continue
            found.append((_Run(period, start, stop), loop, rows))
        if found:
            return min(found, key=lambda option: len(option[1].outputs))
    return None


def _row(x: Any) -> tuple[Value, int] | None:
    """Which row of what it is, if it is one."""
    picks = isinstance(x, Indexed) and len(x.parts) == 2 and isinstance(x.parts[1], Position)
    at = x.parts[1].parts[0] if picks else None
    return (x.parts[0], at) if type(at) is int and at >= 0 and isinstance(x.parts[0], Value) else None


def _stretches(items: tuple[Any, ...]) -> list[list[Any]]:
    """The items, with neighbouring rows of one tensor together."""
    found: list[list[Any]] = []
    for item in items:
        row, before = _row(item), _row(found[-1][-1]) if found else None
        if (
            row
            and before
            and row[0] is before[0]
            and abs(row[1] - before[1]) == 1
            and row not in map(_row, found[-1][-2:])
        ):
            found[-1].append(item)
        else:
            found.append([item])
    return found


def _joined(code: Joined, rank: int) -> Any:
    """To join a tensor's rows again is only to move an axis."""
    _, items, axis = code.parts
    stretches, parts = _stretches(items), []
    if all(len(stretch) < _FEWEST_TURNS for stretch in stretches):
        return code
    for stretch in stretches:
        first, last = _row(stretch[0]), _row(stretch[-1])
        if len(stretch) == 1 or not first or not last:
            parts.append(along(stretch[0], rank, axis, NEW_AXIS) if code.function == "stack" else stretch[0])
            continue
        low, high = sorted((first[1], last[1]))
        rows: Any = first[0] if first[0].form()[1] == len(stretch) else indexed(first[0], span(low, high + 1))
        rows = call("flip", rows, 0) if first[1] > last[1] else rows
        rows = call("movedim", rows, 0, axis) if axis else rows
        parts.append(rows if code.function == "stack" else call("flatten", rows, axis, axis + 1))
    return Code("{}", (parts[0],)) if len(parts) == 1 else call("concat", parts, axis)


def _having(node: Node, rows: dict[Value, Code]) -> Node:
    code = substituted(node.code, rows) if rows else node.code
    return replace(node, code=_joined(code, node.outputs[0].ndim) if isinstance(code, Joined) else code)


def roll(nodes: list[Node], results: tuple[Any, ...]) -> tuple[list[Node], tuple[Any, ...]]:
    """The steps of one function, and what it returns. Inner loops are rolled first."""
    rows: dict[Value, Code] = {}
    for node in nodes:
        if node.floats:
            rows[node.outputs[0]] = substituted(node.code, rows)
    nodes = [node for node in nodes if not node.floats]
    while True:
        nodes, results = [_having(node, rows) for node in nodes], substituted(results, rows)
        codes = [*(node.code for node in nodes), results]
        last_use = {value: at for at, code in enumerate(codes) for value in operands(code)}
        rows, loops, taken = {}, {}, set[int]()
        for run in _runs(nodes):
            if taken.isdisjoint(range(run.start, run.stop)) and (found := _rolled(nodes, run, last_use)):
                taken.update(range(found[0].start, found[0].stop))
                loops[found[0].start] = found[1]
                rows |= found[2]
        if not loops:
            return nodes, results
        nodes = [loops.get(at, node) for at, node in enumerate(nodes) if at in loops or at not in taken]
