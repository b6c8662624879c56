"""Finds an example on which the eager module fits in memory, to hold an import against it."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator
from typing import NamedTuple

import torch

from .boundary import Inputs
from .dims import Dims
from .translation import SHORTEST, Translator
from .versions import without_data

UNCHECKED = "not held against the eager module"


class Example(NamedTuple):
    inputs: Inputs | None  # None if even the smallest is too large for the machine
    report: str


def _cut(inputs: Inputs, lengths: dict[int, int]) -> Inputs:
    """Every axis that has one of these lengths is cut."""
    return inputs.having({name: x[tuple(slice(lengths.get(n)) for n in x.shape)] for name, x in inputs.tensors.items()})


def _cuts(inputs: Inputs, dims: Dims) -> Iterator[dict[int, int]]:
    """Run-time sizes come first, as the same build then serves. Two lengths may have to shrink together."""
    axes = [(n, k in dims.axes.get(name, ())) for name, x in inputs.tensors.items() for k, n in enumerate(x.shape)]
    lengths = sorted({n for n, _ in axes if n > 2}, reverse=True)
    yield from ({n: max(n // 2, SHORTEST)} for n in lengths if (n, True) in axes and n > SHORTEST)
    yield from ({n: max(n // 2, 2)} for n in lengths)
    yield from ({a: a // 2, b: b // 2} for a, b in itertools.combinations([n for n in lengths if n > 3], 2))


def _spare_bytes(inputs: Inputs) -> int:
    if device := next((x.device for x in inputs.tensors.values() if x.is_cuda), None):
        return int(torch.cuda.mem_get_info(device)[0]) // 2
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 4


def fitting_example(given: Inputs, eager_bytes: int, dims: Dims, room: int) -> Example:
    """One on which the eager module takes at most `room` bytes, or else the smallest that the module accepts."""
    inputs, refused = given, list[dict[int, int]]()
    while eager_bytes > room and (cut := next((cut for cut in _cuts(inputs, dims) if cut not in refused), None)):
        trial = _cut(inputs, cut)
        try:
            eager_bytes = Translator(without_data(trial), dims, both_modes=False).eager_bytes(dims.sizes_of(trial))
            inputs = trial
        except Exception:  # the module's own, for a shape that it does not take
            refused.append(cut)
    if eager_bytes > max(room, _spare_bytes(given)):
        return Example(None, f"{UNCHECKED}, which would take {eager_bytes >> 20} MiB on the smallest example")
    if inputs is given:
        return Example(given, "held against the eager module on the example")
    shapes = ", ".join(f"{name} {list(x.shape)}" for name, x in inputs.tensors.items())
    return Example(inputs, f"held against the eager module on a smaller example, to save memory: {shapes}")
