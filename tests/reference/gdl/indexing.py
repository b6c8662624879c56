"""Indexing, and the record of which integer inputs index how long an axis."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator

import torch
from torch import Tensor

from .errors import GdlError, IndexOutOfRange
from .run import Run, convert
from .values import Value, integer, is_integral


def _integer_tensors(values: Iterable[Value]) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, list):
            yield from _integer_tensors(value)
        elif isinstance(value, Tensor) and is_integral(value):
            yield value


def sources(*values: Value) -> frozenset[str]:
    """The integer inputs that these values were computed from."""
    marks = (vars(x).get("sources", ()) for x in _integer_tensors(values))
    return frozenset().union(*marks)


def mark(result: Value, names: frozenset[str]) -> Value:
    if names:
        for x in _integer_tensors([result]):
            vars(x)["sources"] = names
    return result


def checked(run: Run, index: Value, size: int) -> Tensor:
    """`index` as i64, if all of it lies on an axis of `size`."""
    if not isinstance(index, Tensor) or not is_integral(index):
        raise GdlError("an index must be an integer tensor")
    low, high = map(int, index.aminmax()) if index.numel() else (0, -1)
    for name in sources(index):
        # When the input is all zeros, a negative index shows an offset, as in `label - 1`.
        start, stop = max(0, -low), max(0, -low) + size
        known = run.ranges.get(name, range(start, stop))
        run.ranges[name] = range(max(start, known.start), min(stop, known.stop))
    if low >= 0 and high < size:
        return index.long()
    if not run.lenient:
        raise IndexOutOfRange(size, sources(index))
    return torch.zeros_like(index, dtype=torch.int64)


def _checked_slice(entry: slice) -> slice:
    for part in (entry.start, entry.stop, entry.step):
        if part is not None:
            integer(part, "a slice's bound")
    if entry.step is not None and entry.step <= 0:
        raise GdlError("a slice's step must be positive")
    return entry


def index(run: Run, x: Value, entries: list[Value]) -> Value:
    if isinstance(x, Tensor):
        return mark(_index_tensor(run, x, entries), sources(x))
    if not isinstance(x, list) or len(entries) != 1:
        raise GdlError("only a tensor, or a list by one entry, can be indexed")
    if isinstance(entries[0], slice):
        part = copy.copy(x)  # so that a slice of frozen layers is frozen
        part[:] = x[_checked_slice(entries[0])]
        return part
    return x[integer(entries[0], "a list's index")]


def _index_tensor(run: Run, x: Tensor, entries: list[Value]) -> Tensor:
    spare = x.ndim - sum(e is not None and e is not ... for e in entries)
    if spare < 0 or sum(e is ... for e in entries) > 1:
        raise GdlError(f"too many index entries for {x.ndim} axes")
    # Integers and scalars go first, one at a time. PyTorch then takes the rest as NumPy does.
    axis, rest = 0, []
    for entry in (item for e in entries for item in ([slice(None)] * spare if e is ... else [e])):
        if isinstance(entry, Tensor):
            if run.lenient and x.shape[axis] == 0:
                x = x.sum(axis, keepdim=True, dtype=x.dtype)
            entry = checked(run, entry, x.shape[axis])
        if entry is None or isinstance(entry, slice) or (isinstance(entry, Tensor) and entry.ndim):
            rest.append(_checked_slice(entry) if isinstance(entry, slice) else entry)
            axis += entry is not None
        else:
            x = x.select(axis, int(entry) if isinstance(entry, Tensor) else integer(entry, "an index"))
    return x[tuple(rest)]


def _written(x: Tensor, positions: Tensor, values: Tensor) -> Tensor:
    """`x` with `values` at these row-major positions. Of equal positions, the last stays and gets the gradient."""
    last = dict(zip(positions.flatten().tolist(), range(positions.numel()), strict=True))
    kept = values.expand(positions.shape).flatten()[[*last.values()]]
    return x.flatten().index_put((torch.tensor([*last], dtype=torch.int64),), kept).reshape(x.shape)


def replaced(run: Run, x: Value, entries: list[Value], values: Value) -> Value:
    if isinstance(x, list):
        x = copy.copy(x)
        (entry,) = entries
        x[integer(entry, "a list's index")] = values
        return x
    positions = _index_tensor(run, torch.arange(x.numel()).reshape(x.shape), entries)
    return mark(_written(x, positions, convert(values, x.dtype)), sources(x, values))


def gather(run: Run, x: Tensor, axis: int, index: Value) -> Tensor:
    return x.gather(axis, checked(run, index, x.shape[axis]))


def index_select(run: Run, x: Tensor, axis: int, index: Value) -> Tensor:
    return x.index_select(axis, checked(run, index, x.shape[axis]).flatten())


def one_hot(run: Run, index: Value, classes: int, type: Value = torch.int64) -> Tensor:
    return torch.nn.functional.one_hot(checked(run, index, classes), classes).to(run.dtype(type))


def _scattered(run: Run, x: Tensor, axis: int, index: Value, src: Value) -> tuple[Tensor, Tensor, Tensor]:
    x, src = run.promote(x, src)
    index = checked(run, index, x.shape[axis])
    return x, index, src[tuple(slice(n) for n in index.shape)] if src.ndim else src.expand(index.shape)


def scatter_add(run: Run, x: Tensor, axis: int, index: Value, src: Value) -> Tensor:
    x, index, src = _scattered(run, x, axis, index, src)
    return x.scatter_add(axis, index, src)


def scatter(run: Run, x: Tensor, axis: int, index: Value, src: Value) -> Tensor:
    x, index, src = _scattered(run, x, axis, index, src)
    return _written(x, torch.arange(x.numel()).reshape(x.shape).gather(axis, index), src)


def _scatter_best(greatest: bool) -> Callable[..., Tensor]:
    """PyTorch's own would share the gradient among equals, so the best is written last."""

    def scatter_best(run: Run, x: Tensor, axis: int, index: Value, src: Value) -> Tensor:
        x, index, src = _scattered(run, x, axis, index, src)
        own = torch.arange(x.numel())
        positions = torch.cat([own, own.reshape(x.shape).gather(axis, index).flatten()])
        values = torch.cat([x.flatten(), src.flatten()])
        order = values.nan_to_num(math.nan if greatest else -math.inf, math.inf, -math.inf)
        order = order.argsort(descending=greatest, stable=True).flip(0)
        return _written(x, positions[order], values[order])

    return scatter_best


FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{f.__name__: f for f in (gather, index_select, one_hot, scatter_add, scatter)},
    "scatter_max": _scatter_best(True),
    "scatter_min": _scatter_best(False),
}
