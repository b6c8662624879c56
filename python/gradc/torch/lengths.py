"""Python fixes the count of a loop. Traces at several counts show which numbers follow it, and how."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

from .dims import Sizes
from .lines import join_numbers, split_numbers


class Curve(NamedTuple):
    """What a float may be of a size, such as its logarithm."""

    text: str
    undo: Callable[[float], float]


_STRAIGHT = Curve("{}", lambda x: x)
_CURVES = (
    _STRAIGHT,
    Curve("1 / ({})", lambda x: 1 / x),
    Curve("({}) ** 0.5", lambda x: x**2),
    Curve("({}) ** -0.5", lambda x: x**-2),
    Curve("log({})", math.exp),
)


class Formula(NamedTuple):
    """The curve of: `offset`, plus each dim times its slope."""

    offset: Fraction
    slopes: dict[str, Fraction]
    curve: Curve

    def gives(self, number: str, sizes: Sizes) -> bool:
        value = self.offset + sum(slope * sizes[dim] for dim, slope in self.slopes.items())
        return (
            value == int(number)
            if number.isdigit()
            else math.isclose(value, self.curve.undo(float(number)), rel_tol=1e-11)
        )

    def text(self, whole: bool) -> str:
        def spelled(x: Fraction) -> str:
            return str(int(x)) if whole else repr(float(x))

        terms = [
            (slope, dim if abs(slope) == 1 and whole else f"{spelled(abs(slope))} * {dim}")
            for dim, slope in self.slopes.items()
            if slope
        ]
        terms += [(self.offset, spelled(abs(self.offset)))] if self.offset else []
        words = " ".join(f"{'-' if sign < 0 else '+'} {term}" for sign, term in sorted(terms, key=lambda t: t[0] < 0))
        return self.curve.text.format(words.removeprefix("+ "))


def _fitted(numbers: Sequence[str], points: Sequence[Sizes], dims: Sequence[str]) -> Formula | None:
    """Point 1 + k differs from the first in dim k alone."""
    whole = all(number.isdigit() for number in numbers)
    for curve in _CURVES if not whole and all(0 < float(number) < 700 for number in numbers) else [_STRAIGHT]:
        values = [Fraction(n) if whole else Fraction(curve.undo(float(n))).limit_denominator(10**9) for n in numbers]
        slopes = {dim: (values[k] - values[0]) / (points[k][dim] - points[0][dim]) for k, dim in enumerate(dims, 1)}
        formula = Formula(values[0] - sum(slope * points[0][dim] for dim, slope in slopes.items()), slopes, curve)
        if all(map(formula.gives, numbers, points)) and not (whole and any(s.denominator > 1 for s in slopes.values())):
            return formula
    return None


class Template:
    """A text whose numbers follow some dims."""

    def __init__(self, between: tuple[str, ...], numbers: tuple[str, ...], formulas: dict[int, Formula]) -> None:
        self.between, self.numbers, self.formulas = between, numbers, formulas

    @staticmethod
    def fit(texts: Sequence[str], points: Sequence[Sizes], dims: Sequence[str]) -> Template | None:
        betweens, rows = zip(*map(split_numbers, texts))
        if len(set(betweens)) > 1:
            return None
        formulas = {k: _fitted(column, points, dims) for k, column in enumerate(zip(*rows)) if len(set(column)) > 1}
        found = {k: formula for k, formula in formulas.items() if formula}
        return Template(betweens[0], rows[0], found) if len(found) == len(formulas) else None

    def covers(self, text: str, sizes: Sizes) -> bool:
        between, numbers = split_numbers(text)
        return between == self.between and all(
            self.formulas[k].gives(number, sizes) if k in self.formulas else number == self.numbers[k]
            for k, number in enumerate(numbers)
        )

    def text(self) -> str:
        numbers = list(self.numbers)
        for k, formula in self.formulas.items():
            words = formula.text(numbers[k].isdigit())
            alone = re.search(r"([\[(:]|\.\.|, |= )$", self.between[k]) and re.match(
                r"[\]),:\n]| [-+{]", self.between[k + 1]
            )
            numbers[k] = words if alone or words.isidentifier() else f"({words})"
        return join_numbers(self.between, numbers)
