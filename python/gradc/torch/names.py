"""Names that GDL takes."""

import re
from collections.abc import Container

RESERVED = frozenset(
    {"fn", "return", "for", "in", "recur", "from", "yield", "if", "else", "and", "or", "not", "true", "false", "none"}
    | {"while", "training", "float", "f32", "f64", "i32", "i64", "u8", "bool", "inf", "range", "forward", "_"}
)


def identifier(text: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_]+", "_", text)[:200] or "x"
    return f"n{name}" if name[0].isdigit() else f"{name}_" if name in RESERVED else name


def fresh(text: str, *taken: Container[str]) -> str:
    """A name like `text` that none of `taken` has."""
    stem = name = identifier(text)
    number = 1
    while name in RESERVED or any(name in names for names in taken):
        number += 1
        name = f"{stem}_{number}" if stem[-1].isdigit() else f"{stem}{number}"
    return name
