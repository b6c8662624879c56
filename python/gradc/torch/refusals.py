"""Finds the user's line, and words a refusal there."""

from __future__ import annotations

import linecache
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any

import torch

from ..errors import UnsupportedError
from .graph import Place

_OURS = os.path.dirname(__file__) + os.sep
_TORCH = os.path.dirname(torch.__file__) + os.sep
_LAYERS = os.path.join(_TORCH, "nn", "modules", "")


def is_ours(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_OURS)


def is_users(frame: FrameType) -> bool:
    return not frame.f_code.co_filename.startswith((_OURS, _TORCH))


def names_values(frame: FrameType) -> bool:
    """PyTorch's own layers have names worth keeping too."""
    file = frame.f_code.co_filename
    return is_users(frame) or (file.startswith(_LAYERS) and not file.endswith("module.py"))


def frames(until: FrameType | None) -> Iterator[FrameType]:
    """Those that are under way, innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame is not until:
        yield frame
        frame = frame.f_back


def places(until: FrameType | None) -> list[Place]:
    return [Place(frame.f_code.co_filename, frame.f_lineno) for frame in frames(until) if is_users(frame)]


def definition(function: Callable[..., Any]) -> list[Place]:
    code = getattr(getattr(function, "func", function), "__code__", None)
    return [Place(code.co_filename, code.co_firstlineno)] if code else []


def message(where: Sequence[Place | None], what: str, advice: str) -> str:
    """Shows the innermost line, and if that is a library's, the user's own that led there."""
    known = [place for place in where if place]
    own = [place for place in known if "-packages" not in place.file]
    lines = [f"gradc cannot carry over {what}."]
    for place in dict.fromkeys(known[:1] + own[:1]):
        lines += [f'  File "{place.file}", line {place.line}', f"    {linecache.getline(*place).strip()}".rstrip()]
    return "\n".join([*filter(None, lines), advice])


def refusal(where: Sequence[Place | None], what: str, advice: str) -> UnsupportedError:
    return UnsupportedError(message(where, what, advice))
