"""Each of PyTorch's ops in GDL. An op with no row here is decomposed, by PyTorch's own rules, into ops that have one.

A row's key is the op's name, with its overload if that needs a row of its own. The row is the name of a GDL function
that takes the same arguments, or a Python function of them. After a `*`, that may ask for the op's keyword arguments,
for `y`, the result with its type and shape, and for `training`, the value that GDL's will have.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ..code import Value, call
from . import elementwise, making, networks, reductions, shapes
from .common import cast, only

ROWS: dict[str, Any] = elementwise.ROWS | shapes.ROWS | making.ROWS | reductions.ROWS | networks.ROWS

# No row needs to look at these: the result's type shows the first, and the rest change no value.
_IGNORED = {"dtype", "layout", "device", "pin_memory", "memory_format", "non_blocking", "copy", "implicit"}


def key_of(op: torch._ops.OpOverload) -> str:
    """The op's name and overload, as "max.dim", after its namespace unless that is aten."""
    return str(op).removeprefix("aten.").removesuffix(".default")


def row_key(op: torch._ops.OpOverload) -> str | None:
    return next((key for key in (key_of(op), str(op.overloadpacket).removeprefix("aten.")) if key in ROWS), None)


def filled(op: torch._ops.OpOverload, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """With every default."""
    schema = op._schema.arguments
    given = dict(zip((a.name for a in schema), args)) | kwargs
    named = {a.name: given.get(a.name, a.default_value) for a in schema if a.kwarg_only}
    return [given.get(a.name, a.default_value) for a in schema if not a.kwarg_only], named


@functools.cache
def _takes(row: Callable[..., Any]) -> tuple[int, list[str]]:
    """How many positional arguments, and which others."""
    spec = inspect.getfullargspec(row)
    return 99 if spec.varargs else len(spec.args), spec.kwonlyargs


def _promoted(args: list[Any], y: Value, precision: torch.dtype) -> list[Any]:
    """PyTorch lets no tensor without axes widen a result, and makes integers f32 where GDL makes them `float`."""
    tensors = [x for x in args if isinstance(x, Value) and x.dtype != torch.bool]
    if (
        y.dtype == torch.bool
        or y.dtype == precision == torch.float32
        and all(x.dtype != torch.float64 for x in tensors)
    ):
        return args
    if any(x.dtype == y.dtype for x in tensors):
        tensors = [x for x in tensors if torch.promote_types(x.dtype, y.dtype) != y.dtype]
    return [cast(x, y.dtype) if any(x is wide for wide in tensors) else x for x in args]


def apply_row(
    op: torch._ops.OpOverload, args: list[Any], kwargs: dict[str, Any], y: Any, training: bool, precision: torch.dtype
) -> Any:
    """An argument that the row does not take must have its default."""
    key = row_key(op)
    assert key is not None
    row, schema = ROWS[key], op._schema.arguments
    args, named = filled(op, args, kwargs)
    count, wanted = (len(args), []) if isinstance(row, str) else _takes(row)
    passed_over = [*zip(schema[count:], args[count:]), *((a, named[a.name]) for a in schema if a.kwarg_only)]
    for argument, value in passed_over:
        unused = argument.name in wanted or argument.name in _IGNORED
        only(unused or value == argument.default_value, f"its argument `{argument.name}`")
    if key in elementwise.ROWS and key != "masked_fill":
        args = _promoted(args, y, precision)
    if isinstance(row, str):
        return call(row, *args)
    named |= {"y": y, "training": training}
    return row(*args[:count], **{name: named[name] for name in wanted if name in named})
