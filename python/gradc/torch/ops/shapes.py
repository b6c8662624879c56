"""Shapes and indices."""

from __future__ import annotations

import math
from typing import Any

import torch

from ..code import (
    NEW_AXIS,
    OTHERS,
    WHOLE,
    Code,
    Size,
    Value,
    along,
    binary,
    call,
    indexed,
    position,
    replaced,
    same,
    span,
    unless,
)
from .common import Pieces, cast, conformed, is_number, only, same_shape, scaled, zeros


def _reshape(x: Value, *_: Any, y: Value) -> Any:
    return x if same_shape(x.shape, y.shape) else call("reshape", x, y.shape)


def _flatten(x: Value, start: int, end: int, *, y: Value) -> Any:
    return _reshape(x, y=y) if x.ndim <= y.ndim else call("flatten", x, start, end=unless(end, -1))


def transposed(x: Value, a: int, b: int) -> Any:
    if x.ndim < 2 or a % x.ndim == b % x.ndim:
        return x
    return x.T if {a % x.ndim, b % x.ndim} == {x.ndim - 1, x.ndim - 2} else call("transpose", x, a, b)


def _bound(bound: Size | None, size: Size) -> Any:
    """GDL stops a bound at the end of its axis only if both are constants."""
    if bound is None or (isinstance(bound, int) and isinstance(size, int)) or -size <= bound <= size:
        return bound
    return call("maximum", size + bound, 0) if bound < 0 else call("minimum", bound, size)


def _slice(x: Value, axis: int, start: Size | None, stop: Size | None, step: int) -> Any:
    start, stop = 0 if start is None else start, None if isinstance(stop, int) and stop >= 2**62 else stop
    if is_number(start, 0) and stop is None and step == 1:
        return x
    return along(x, x.ndim, axis, span(_bound(start, x.shape[axis]), _bound(stop, x.shape[axis]), step))


def _select(x: Value, axis: int, index: Size) -> Code:
    return along(x, x.ndim, axis, position(index, x.shape[axis]))


def _cut(x: Value, _: Any, axis: int, *, y: list[Value]) -> Pieces:
    sizes = [piece.shape[axis] for piece in y]
    starts = [sum(sizes[:k]) for k in range(len(sizes))]
    each = [along(x, x.ndim, axis, span(start, start + size)) for start, size in zip(starts, sizes)]
    parts = len(sizes) if all(same(size, sizes[0]) for size in sizes) else sizes
    last = axis % x.ndim == x.ndim - 1
    return Pieces(each, call("split", x, parts, axis=None if last else axis) if 1 < len(each) <= 4 else None)


def _concat(tensors: list[Value], axis: int, *, y: Value) -> Any:
    parts = [cast(x, y.dtype) for x in tensors if x.ndim == y.ndim and not same(x.shape[axis], 0)] or [zeros(y=y)]
    return parts[0] if len(parts) == 1 else call("concat", parts, axis % y.ndim)


def _entries(x: Value, indices: list[Value | None]) -> list[Any]:
    only(all(i is None or i.dtype not in (torch.bool, torch.uint8) for i in indices), "an index that is a mask")
    return [WHOLE if i is None else call("wrapped", i, x.shape[k]) for k, i in enumerate(indices)]


def _index_put(x: Value, indices: list[Value | None], values: Value, accumulate: bool) -> Any:
    *skipped, last = indices
    alone = last is not None and all(index is None for index in skipped)
    if last is not None and alone and last.dtype == torch.bool:
        rest = x.ndim - len(skipped) - last.ndim
        only(values.ndim <= rest or all(same(n, 1) for n in values.shape), "an index that is a mask")
        mask = indexed(last, OTHERS, *[NEW_AXIS] * rest) if rest else last
        values = call("reshape", values, ()) if values.ndim > rest else values  # type: ignore[assignment]
        return call("where", mask, x + cast(values, x.dtype) if accumulate else cast(values, x.dtype), x)
    entries = _entries(x, indices)
    if not accumulate:
        return replaced(indexed(x, *entries), values)
    only(last is not None and alone and last.ndim == 1, "an `index_put` that accumulates over several axes")
    shape = (*x.shape[: len(skipped)], last.shape[0], *x.shape[len(indices) :])  # type: ignore[union-attr]
    return call("index_add", x, len(skipped), entries[-1], call("broadcast", values, shape))


def _pad(x: Value, amounts: list[Size], mode: str, value: float | None) -> Any:
    padded: Any = x
    for k in range(len(amounts) // 2):
        before, after = amounts[2 * k : 2 * k + 2]
        if not (is_number(before, 0) and is_number(after, 0)):
            padded = call("pad", padded, -1 - k, before, after, value=value or None, mode=unless(mode, "constant"))
    return padded


def _scatter(x: Value, axis: int, index: Value, source: Any, *, reduce: str | None = None) -> Code:
    only(reduce in (None, "add"), "a scatter that multiplies")
    source = source if isinstance(source, Value) else call("full", index.shape, source, x.dtype)
    return call("scatter_add" if reduce else "scatter", x, axis, index, source)


def _scatter_reduce(x: Value, axis: int, index: Value, source: Value, how: str, *, include_self: bool) -> Code:
    only(how != "prod", "a scatter that multiplies")
    function, start = {"amax": ("scatter_max", -math.inf), "amin": ("scatter_min", math.inf)}.get(
        how, ("scatter_add", 0)
    )
    only(include_self or not start or x.dtype.is_floating_point, "`include_self=False` on integers")
    hits = call("scatter_add", call("zeros", x.shape, torch.int64), axis, index, call("ones", index.shape, torch.int64))
    total = call(function, x if include_self else call("where", binary(hits, ">", 0), start, x), axis, index, source)
    count = hits + 1 if include_self else call("maximum", hits, 1)
    return binary(total, "/" if x.dtype.is_floating_point else "//", count) if how == "mean" else total


def _diagonal(x: Value, offset: int, a: int, b: int) -> Code:
    last = [a % x.ndim, b % x.ndim]
    order = [k for k in range(x.ndim) if k not in last] + last
    return call("diag", x if order == sorted(order) else call("permute", x, order), diagonal=offset or None)


ROWS: dict[str, Any] = {
    **dict.fromkeys(("view", "view_as", "reshape", "reshape_as", "_unsafe_view", "unflatten", "squeeze"), _reshape),
    "view.dtype": lambda *_: only(False, "a view of a tensor's bits"),
    **dict.fromkeys(("alias", "clone", "contiguous", "resolve_conj", "resolve_neg"), lambda x, *_: x),
    **dict.fromkeys(("to", "_to_copy", "type_as", "prims.convert_element_type"), lambda x, *_, y: cast(x, y.dtype)),
    **dict.fromkeys(("expand", "expand_as", "broadcast_to"), lambda x, *_, y: conformed(x, y)),
    "copy": lambda _, x, *__, y: conformed(x, y),
    "detach": lambda x: call("detach", x) if x.learns else x,
    "flatten": _flatten,
    "unsqueeze": lambda x, axis: along(x, x.ndim + 1, axis, NEW_AXIS),
    "transpose": transposed,
    "t": lambda x: transposed(x, 0, -1),
    "permute": lambda x, axes: call("permute", x, [axis % x.ndim for axis in axes]),
    "slice": _slice,
    "select": _select,
    "unbind": lambda x, axis, *, y: Pieces([_select(x, axis, k) for k in range(len(y))]),
    **dict.fromkeys(("split", "split_with_sizes", "chunk", "unsafe_split", "unsafe_chunk"), _cut),
    "cat": _concat,
    "stack": lambda tensors, axis, *, y: call("stack", [cast(x, y.dtype) for x in tensors], axis % y.ndim),
    "flip": "flip",
    "roll": lambda x, shifts, axes: call("roll", x, shifts, axes) if axes else call("roll", x, shifts[0]),
    "repeat": "repeat",
    "repeat_interleave.self_int": lambda x, count, axis, *, output_size: call("repeat_interleave", x, count, axis),
    "unfold": "unfold",
    "pad": _pad,
    "constant_pad_nd": lambda x, amounts, value: _pad(x, amounts, "constant", value),
    "tril": "tril",
    "triu": "triu",
    "diagonal": _diagonal,
    "pixel_shuffle": "pixel_shuffle",
    "pixel_unshuffle": "pixel_unshuffle",
    **dict.fromkeys(("index", "_unsafe_index"), lambda x, indices: indexed(x, *_entries(x, indices))),
    "index_put": _index_put,
    "index_select": lambda x, axis, index: along(x, x.ndim, axis, index if index.ndim else indexed(index, NEW_AXIS)),
    "index_add": lambda x, axis, index, v, *, alpha: call("index_add", x, axis % x.ndim, index, scaled(v, alpha)),
    "gather": lambda x, axis, index, *, sparse_grad: call("gather", x, axis, index),
    "scatter": _scatter,
    "scatter_add": "scatter_add",
    "scatter_reduce": _scatter_reduce,
    "slice_scatter": lambda x, v, *part: v if _slice(x, *part) is x else replaced(_slice(x, *part), v),
    "select_scatter": lambda x, v, axis, index: replaced(along(x, x.ndim, axis, position(index, x.shape[axis])), v),
    "prims.broadcast_in_dim": lambda x, shape, kept: call(
        "broadcast", call("reshape", x, [x.shape[kept.index(k)] if k in kept else 1 for k in range(len(shape))]), shape
    ),
}
