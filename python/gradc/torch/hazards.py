"""What a module may do in Python that no trace can hold: hooks, counters, and randomness of its own."""

from __future__ import annotations

import contextlib
import random
import sys
from collections import OrderedDict
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from torch import nn

from ..errors import UnsupportedError
from .graph import Place, Slot, Trace
from .inventory import attributes_of
from .refusals import definition, refusal

# Their forward hooks only compute, as weight_norm's does, and so the trace has all that they do.
_TRUSTED = ("torch.nn.utils.", "transformers.")

_NOT_THE_MODULE = {"gradc", "torch", "sympy", "numpy", *sys.stdlib_module_names}

HOOKS = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")


def refuse_hooks(model: nn.Module) -> None:
    owners = [(name or "the module", attributes_of(module)) for name, module in model.named_modules()]
    owners.append(("every module", {kind: vars(nn.modules.module)[f"_global{kind}"] for kind in HOOKS}))
    for owner, tables in owners:
        for name, hook in [(kind, hook) for kind in HOOKS for hook in tables[kind].values()]:
            if "backward" in name or not str(getattr(hook, "__module__", "")).startswith(_TRUSTED):
                advice = "Compiled code calls no Python. Remove the hook, or do its work in `forward`."
                raise refusal(definition(hook), f"the hook on {owner}", advice)


def _generators() -> tuple[Any, ...]:
    numpy = sys.modules.get("numpy.random")
    state = numpy.get_state() if numpy else None
    return random.getstate(), state and (state[1].tobytes(), *state[2:])


def _line_that_draws(run: Callable[[], object]) -> list[Place]:
    """Runs it again, and looks at the generators after each line."""
    before = _generators()
    found: list[Place] = []
    last: list[Place] = []

    def watch(frame: FrameType, event: str, _: Any) -> Any:
        if found or frame.f_globals.get("__name__", "").partition(".")[0] in _NOT_THE_MODULE:
            return None
        if last and _generators() != before:
            found.extend(last)
        last[:] = [Place(frame.f_code.co_filename, frame.f_lineno)]
        return watch

    debugger = sys.gettrace()
    sys.settrace(watch)
    try:
        run()
    finally:
        sys.settrace(debugger)
    return found


@contextlib.contextmanager
def attributes_restored(model: nn.Module, *, but_numbers: bool = False) -> Iterator[None]:
    """A trace leaves fake tensors and symbols wherever the module assigns. Hooks go with the numbers, since a library
    may add its own on the first call, and note that in a flag."""
    tables = [vars(module) for module in model.modules()]
    inner = [value for table in tables for key, value in table.items() if not (but_numbers and "_hooks" in key)]
    dicts = [
        (table, dict(table)) for table in tables + [value for value in inner if type(value) in (dict, OrderedDict)]
    ]
    lists = [(value, list(value)) for value in inner if type(value) is list]
    try:
        yield
    finally:
        for table, items in dicts:
            numbers = {key: value for key, value in table.items() if but_numbers and type(value) in (bool, int, float)}
            table.clear()
            table.update(items | numbers)
        for value, elements in lists:
            value[:] = elements


def _spelled(x: Any, numbers: dict[int, int]) -> Any:
    if isinstance(x, tuple) or hasattr(x, "parts"):
        return [_spelled(part, numbers) for part in getattr(x, "parts", x)], getattr(x, "template", None)
    if isinstance(x, Slot):
        return x.path
    return numbers.setdefault(id(x), len(numbers)) if hasattr(x, "shape") else repr(x)


def _first_difference(first: Trace, second: Trace) -> list[Place | None]:
    numbers: tuple[dict[int, int], dict[int, int]] = {}, {}
    for a, b in zip(first.nodes, second.nodes):
        if _spelled((a.code, a.outputs), numbers[0]) != _spelled((b.code, b.outputs), numbers[1]):
            return [a.place]
    longer = max(first.nodes, second.nodes, key=len)
    return [longer[-1].place] if len(first.nodes) != len(second.nodes) else []


def refuse_unrepeatable(run: Callable[[], Trace]) -> None:
    """Traces twice, and refuses a module that would not do the same at each call."""
    before = _generators()
    first = run()
    # Another thread may draw too, but not at the same line each time.
    if _generators() != before and (line := _line_that_draws(run)) and line == _line_that_draws(run):
        advice = (
            "One draw would serve every call. Use torch.rand or torch.randn, or draw outside and pass the tensor in."
        )
        raise refusal(line, "a random number from Python or NumPy", advice)
    second = run()
    for key, (number, message) in first.numbers.items():
        if second.numbers.get(key, (number,))[0] != number:
            raise UnsupportedError(message)
    if where := _first_difference(first, second):
        advice = (
            "Keep a counter in a buffer, and draw with torch.rand or torch.randn; or pass the value in as a tensor."
        )
        raise refusal(where, "a Python value that differs from call to call", advice)
