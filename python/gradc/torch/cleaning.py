"""Prepares a trace's steps to be rolled, by making every turn of a Python loop look like the others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..errors import UnsupportedError
from .code import (
    OTHERS,
    WHOLE,
    Code,
    Position,
    Replaced,
    Value,
    along,
    call,
    copy,
    operands,
    replaced,
    same,
    span,
    substituted,
)
from .graph import Call, Node, Path, Slot, Trace, member, members


def _needed(trace: Trace, also: Callable[[Node], bool]) -> list[Node]:
    wanted, kept = set(trace.outputs.values()), []
    for node in reversed(trace.nodes):
        if node.changes or wanted.intersection(node.outputs) or also(node):
            wanted.update(operands(node.code))
            kept.append(node)
    return kept[::-1]


def _without_dead_steps(trace: Trace) -> list[Node]:
    """A step stays if any turn needs it, though the last turn may not."""
    needed = _needed(trace, lambda _: False)
    for node in needed:
        if node.refusal:
            raise UnsupportedError(node.refusal)
    refused: set[Value] = set()
    for node in trace.nodes:
        if node.refusal or refused.intersection(operands(node.code)):
            refused.update(node.outputs)
    sites = {node.site for node in needed}
    return _needed(trace, lambda node: node.site in sites and refused.isdisjoint(node.outputs))


def _shared(a: tuple[Call, ...], b: tuple[Call, ...]) -> tuple[Call, ...]:
    return tuple(call for call, other in zip(a, b) if call is other)


class _FirstTurn:
    """Moves what only a first turn does to before its loop, as for `if h is None: h = c = zeros(...)`."""

    def __init__(self, nodes: list[Node], start: int, second: int) -> None:
        self.scope = _shared(nodes[start].calls, nodes[second].calls)
        self.start, self.stop = start, second
        while self.start and len(_shared(nodes[self.start - 1].calls, nodes[start].calls)) > len(self.scope):
            self.start -= 1
        self.before: list[Node] = []
        self.varying = {value for node in nodes[self.start : start] for value in node.outputs}
        self.starts: dict[Value, dict[Value, Value]] = {}  # for each value from outside, by what the second turn has

    def hoists(self, node: Node, calls: Counter[Path]) -> bool:
        """A layer that is called only once keeps its own steps."""
        repeated = all(calls[call.path] > 1 for call in node.calls[len(self.scope) :])
        if repeated and not members(node.code) and self.varying.isdisjoint(operands(node.code)):
            self.before.append(replace(node, calls=self.scope))
            return True
        return False

    def start_of(self, value: Value, later: Value) -> Value:
        """One tensor may start several that are carried, and each needs a value of its own."""
        if value in self.varying or isinstance(value, Slot):
            return value
        known = self.starts.setdefault(value, {})
        if later not in known and known:
            known[later] = replace(value, names=dict(later.names))
            self.before.append(Node(copy(value), (known[later],), self.scope, hash((id(value), len(known)))))
        return known.setdefault(later, value)

    def like(self, code: Any, later: Any) -> Any:
        if isinstance(code, Code) and isinstance(later, Code):
            return replace(code, parts=self.like(code.parts, later.parts))
        if isinstance(code, tuple) and isinstance(later, tuple) and len(code) == len(later):
            return tuple(map(self.like, code, later))
        return self.start_of(code, later) if isinstance(code, Value) and isinstance(later, Value) else code


def _with_first_turns_alike(nodes: list[Node]) -> list[Node]:
    turns: dict[object, list[int]] = {}
    for at, node in enumerate(nodes):
        turns.setdefault((node.site, node.calls[-1].path), []).append(at)
    seconds = {found[0]: found[1] for found in turns.values() if len(found) > 1 and not nodes[found[0]].floats}
    calls = Counter(call.path for call in {call for node in nodes for call in node.calls})
    firsts: list[_FirstTurn] = []
    stay: list[Node | None] = list(nodes)
    for at, node in enumerate(nodes):
        if at in seconds and (not firsts or at >= firsts[-1].stop):
            firsts.append(_FirstTurn(nodes, at, seconds[at]))
        if not firsts or at >= firsts[-1].stop:
            continue
        if len(turns[node.site, node.calls[-1].path]) == 1 and firsts[-1].hoists(node, calls):
            stay[at] = None
            continue
        if at in seconds:
            stay[at] = replace(node, code=firsts[-1].like(node.code, nodes[seconds[at]].code))
        firsts[-1].varying.update(node.outputs)
    before: dict[int, list[Node]] = {}
    for first in firsts:
        before.setdefault(first.start, []).extend(first.before)
    return [node for at, own in enumerate(stay) for node in (*before.get(at, ()), own) if node]


def _row_written(node: Node) -> tuple[int, int] | None:
    """The axis and the position, for `y[:, 3] = x`."""
    if not isinstance(node.code, Replaced):
        return None
    *skipped, last = node.code.parts[2:]
    if not isinstance(last, Position) or type(last.parts[0]) is not int or last.parts[0] < 0:
        return None
    if any(entry.template not in (WHOLE.template, OTHERS.template) for entry in skipped):
        return None
    return node.outputs[0].ndim - 1 if skipped and skipped[0].template == OTHERS.template else len(skipped), last.parts[
        0
    ]


def _stacked(chain: list[Node]) -> list[Node]:
    rows = sorted((row, node.code.parts[0]) for node in chain if (row := _row_written(node)))
    (axis, first), last, whole = rows[0][0], chain[-1], chain[-1].outputs[0]
    stack = call("stack", [values for _, values in rows], axis)
    if same(len(rows), whole.shape[axis]):
        return [replace(last, code=stack)]
    part = Value((*whole.shape[:axis], len(rows), *whole.shape[axis + 1 :]), whole.dtype, whole.learns)
    target = along(chain[0].code.parts[1], whole.ndim, axis, span(first, first + len(rows)))
    return [replace(last, code=stack, outputs=(part,), site=last.site + 1), replace(last, code=replaced(target, part))]


def _with_rows_stacked(nodes: list[Node], trace: Trace) -> list[Node]:
    """A loop that fills a tensor row by row would carry all of it through each turn. It yields the rows instead."""
    uses = Counter([*trace.outputs.values(), *(value for node in nodes for value in operands(node.code))])
    chains: dict[Value, list[Node]] = {}  # by the last value of each
    for node, row in (
        (node, row) for node in nodes if (row := _row_written(node)) and node.code.parts[1] not in trace.written
    ):
        before = node.code.parts[1]
        chain = chains.get(before, []) if uses[before] == 1 else []
        written = [_row_written(link) for link in chain[-2:]]
        goes_on = chain and written[-1] in ((row[0], row[1] - 1), (row[0], row[1] + 1)) and row not in written
        chains[node.outputs[0]] = [*chains.pop(before), node] if goes_on and chain[-1].calls == node.calls else [node]
    changes: dict[Node, list[Node]] = {}
    for chain in (chain for chain in chains.values() if len(chain) > 2):
        changes |= dict.fromkeys(chain, []) | {chain[-1]: _stacked(chain)}
    return [made for node in nodes for made in changes.get(node, [node])]


def cleaned(trace: Trace) -> list[Node]:
    """A state that changes is read as a member, since it is no one value."""
    states: dict[Value, object] = {slot: member(slot.path) for slot in trace.written}
    nodes = _without_dead_steps(replace(trace, nodes=_with_rows_stacked(_without_dead_steps(trace), trace)))
    return _with_first_turns_alike([replace(node, code=substituted(node.code, states)) for node in nodes])
