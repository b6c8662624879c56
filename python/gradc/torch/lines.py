"""GDL as lines, and what is found by comparing two versions of the same lines."""

from __future__ import annotations

import difflib
import re
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

WIDTH = 120


class Block(NamedTuple):
    head: str
    body: tuple[Line, ...]
    otherwise: tuple[Line, ...] = ()


Line: TypeAlias = str | Block

_NUMBER = re.compile(r'"[^"\n]*"|(?<![\w.])(\d+(?:\.\d+)?(?:e[-+]?\d+)?)')


def split_numbers(text: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The text between its numbers, and those numbers. The 0 and the T of `0..T` both count."""
    text = text.replace("..", ".\0")
    found = [match for match in _NUMBER.finditer(text) if match[1]]
    edges = [0, *(edge for match in found for edge in match.span()), len(text)]
    return tuple(text[a:b].replace("\0", ".") for a, b in zip(edges[::2], edges[1::2])), tuple(m[1] for m in found)


def join_numbers(between: Sequence[str], numbers: Sequence[str]) -> str:
    return "".join(text + number for text, number in zip(between, (*numbers, "")))


def text_of(lines: Sequence[Line], depth: int = 0) -> str:
    indent, found = "  " * depth, []
    for line in lines:
        if isinstance(line, str):
            found.append(f"{indent}{line}".rstrip())
        elif len(line.body) == 1 and isinstance(line.body[0], str) and not line.otherwise and _is_short(line):
            found.append(f"{indent}{line.head} {{ {line.body[0]} }}")
        else:
            found += [f"{indent}{line.head} {{", *filter(None, [text_of(line.body, depth + 1)])]
            found += [f"{indent}}} else {{", text_of(line.otherwise, depth + 1)] if line.otherwise else []
            found.append(f"{indent}}}")
    return "\n".join(found)


def measure(text: str) -> int:
    """A width that numbers do not change, so that neither does any choice that is made by it."""
    return len(re.sub(r"[\d.]+(e[-+]?\d+)?", "00", text))


def _is_short(block: Block) -> bool:
    return measure(f"{block.head}{block.body[0]}") < WIDTH - 20 and not block.head.startswith("module")


def _key(line: Line) -> str:
    """Attention's dropout does nothing outside training, so one line serves for both."""
    return line.head if isinstance(line, Block) else re.sub(r", dropout = [\d.e-]+", "", line)


def _yields_alike(a: Line, b: Line) -> bool:
    return (
        not (isinstance(a, Block) and isinstance(b, Block) and str(a.body[-1]).startswith("yield"))
        or a.body[-1] == b.body[-1]
    )


def merge_modes(training: Sequence[Line], evaluation: Sequence[Line]) -> tuple[Line, ...]:
    """Lines that are exactly the first in training, and the second otherwise, since an `if` opens no scope."""
    merged: list[Line] = []
    matcher = difflib.SequenceMatcher(None, [*map(_key, training)], [*map(_key, evaluation)], autojunk=False)
    for verdict, a, a_end, b, b_end in matcher.get_opcodes():
        ours, theirs = tuple(training[a:a_end]), tuple(evaluation[b:b_end])
        if verdict != "equal" or not all(map(_yields_alike, ours, theirs)):
            merged.append(Block("if training", ours, theirs) if ours else Block("if not training", theirs))
            continue
        for one, other in zip(ours, theirs):
            both = isinstance(one, Block) and isinstance(other, Block)
            merged.append(Block(one.head, merge_modes(one.body, other.body)) if both else one)  # type: ignore[union-attr]
    return tuple(merged)


def wrapped(text: str) -> str:
    return "\n".join(part for line in text.split("\n") for part in _wrapped(line))


def _wrapped(line: str) -> list[str]:
    indent = " " * (len(line) - len(line.lstrip()))
    if len(line) <= WIDTH or line.lstrip().startswith("#"):
        return [line]
    depths, opening = _depths(line, 0), re.match(r" *((frozen )?layer \w+ = )?\[", line)
    if opening and all(depths[opening.end() : line.rindex("]")]) and " for _ in " not in line[line.rindex("(") - 16 :]:
        edges = [opening.end(), *(at + 1 for at, depth in enumerate(depths) if depth == 1 and line[at] == ",")]
        items = (line[a:b].strip(" ,") for a, b in zip(edges, [*edges[1:], line.rindex("]")]) if line[a:b].strip(" ,"))
        inner = [part for item in items for part in _wrapped(f"{indent}  {item},")]
        return [opening[0], *inner, indent + line[line.rindex("]") :]]
    found, depth = [], 0
    while len(line) > WIDTH and (at := _last_comma(line, depth)):
        found.append(line[:at])
        depth, line = _depths(line[:at], depth)[-1], f"{indent}    {line[at:].lstrip()}"
    return [*found, line]


def _depths(line: str, depth: int) -> list[int]:
    bare = re.sub(r'"[^"]*"', lambda string: "_" * len(string[0]), line)
    return [depth := depth + (character in "([") - (character in ")]") for character in bare]


def _last_comma(line: str, depth: int) -> int | None:
    """Where to break a line that starts inside so many brackets: in the outermost that allow it, as late as fits."""
    depths = _depths(line, depth)
    commas = [(-depths[at], at + 1) for at in range(WIDTH // 3, WIDTH) if line[at : at + 2] == ", " and depths[at]]
    return max(commas)[1] if commas else None
