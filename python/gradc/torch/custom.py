"""The user's own ops, and the GDL functions that rows call besides the library's."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import torch

from ..errors import InputError
from .ops import ROWS, key_of

_FUNCTION = re.compile(r"^fn\s+(\w+)", re.MULTILINE)

# The source of each, by the name of the function that it is for.
HELPERS: dict[str, str] = {
    _FUNCTION.findall(source)[0]: source.strip()
    for source in Path(__file__).with_name("helpers.gdl").read_text("utf-8").split("\n\n")
}

# The GDL function for each autograd.Function that has one.
FUNCTIONS: dict[type, str] = {}


def draws(function: str) -> bool:
    """Whether a call of it may give random values."""
    return bool(re.search(r"\b(randn?(_like)?|dropout)\b", HELPERS.get(function, function)))


def define(op: Any, source: str) -> None:
    """Says what an op is in GDL.

    `op` is a subclass of `torch.autograd.Function`, or an operator such as `torch.ops.mylib.blur`. The last `fn` of
    `source` takes the op's positional arguments, and gives its results. A `grad fn` may follow it.
    """
    source = re.sub(r"(?m)^[ \t]+(?=(grad )?fn )", "", source.strip())
    if not (names := _FUNCTION.findall(source)):
        raise InputError("the source must have a `fn`, which takes the op's arguments")
    op = getattr(op, "_opoverload", op)  # of torch.library.custom_op
    if isinstance(op, type) and issubclass(op, torch.autograd.Function):
        FUNCTIONS[op] = names[-1]
    elif isinstance(op, torch._ops.OpOverload | torch._ops.OpOverloadPacket):
        ROWS[key_of(op)] = names[-1]  # type: ignore[arg-type]
    else:
        raise TypeError(f"{op!r} is neither an autograd.Function nor an operator of torch.ops")
    HELPERS[names[-1]] = source
