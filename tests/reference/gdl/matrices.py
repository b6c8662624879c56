"""Linear algebra."""

from collections.abc import Callable

import torch
from torch import Tensor

from .run import Run
from .values import Value


def _solve_triangular(run: Run, a: Tensor, b: Tensor, upper: bool = False, **options: bool) -> Tensor:
    if b.dim() == 1 or b.shape == a.shape[:-1]:
        return _solve_triangular(run, a, b[..., None], upper, **options)[..., 0]
    return torch.linalg.solve_triangular(a, b, upper=upper, **options)


def _eye(run: Run, n: int, m: int | None = None, type: torch.dtype | None = None) -> Tensor:
    eye = torch.eye(n, n if m is None else m, dtype=torch.int64)
    return run.floats(eye) if type is None else eye.to(run.dtype(type))


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "cholesky": lambda run, a, upper=False: torch.linalg.cholesky(a, upper=upper),
    "cholesky_solve": lambda run, b, factor, upper=False: torch.cholesky_solve(b, factor, upper),
    "solve_triangular": _solve_triangular,
    "solve": lambda run, a, b: torch.linalg.solve(a, b),
    "inv": lambda run, a: torch.linalg.inv(a),
    "slogdet": lambda run, a: list(torch.linalg.slogdet(a)),
    "logdet": lambda run, a: torch.logdet(a),
    "eye": _eye,
    "diag": lambda run, x, diagonal=0: x.diag(diagonal) if x.dim() == 1 else x.diagonal(diagonal, -2, -1),
    "diag_embed": lambda run, x, offset=0: x.diag_embed(offset),
    "tril": lambda run, x, diagonal=0: x.tril(diagonal),
    "triu": lambda run, x, diagonal=0: x.triu(diagonal),
    "trace": lambda run, x: x.diagonal(0, -2, -1).sum(-1),
}
