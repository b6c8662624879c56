"""Losses."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from .errors import GdlError
from .indexing import checked, mark, sources
from .run import Run
from .values import Value


def _total(losses: Tensor, reduction: str) -> Tensor:
    return {"mean": losses.mean(), "sum": losses.sum(), "none": losses}[reduction]


def _by_class(
    run: Run, log_probs: Tensor, target: Tensor, ignore_index: int, weight: Value, smoothing: float, reduction: str
) -> Tensor:
    """The classes are on the last axis. Unlike in PyTorch, the weights get a gradient, and a mean of nothing is 0."""
    if target.is_floating_point() or target.shape != log_probs.shape[:-1]:
        raise GdlError("targets must be integers, shaped as the logits without `axis`")
    weight = log_probs.new_ones(log_probs.shape[-1]) if weight is None else weight.to(log_probs.dtype)
    counted = target.long() != ignore_index
    if run.lenient:  # so that the range is noted even if zeros are ignored
        counted |= target == 0
    classes = checked(run, mark(target[counted], sources(target)), log_probs.shape[-1])
    rows = log_probs[counted]
    losses = -rows.gather(-1, classes[:, None])[:, 0] * weight[classes]
    if smoothing:
        losses = (1 - smoothing) * losses - smoothing * (rows * weight).mean(-1)
    if reduction == "mean":
        return losses.sum() / (weight[classes].sum() if len(classes) else 1)
    return _total(log_probs.new_zeros(target.shape).masked_scatter(counted, losses), reduction)


def nll_loss(
    run: Run,
    log_probs: Value,
    target: Tensor,
    axis: int = -1,
    ignore_index: int = -100,
    weight: Value = None,
    reduction: str = "mean",
) -> Tensor:
    return _by_class(run, run.floats(log_probs).movedim(axis, -1), target, ignore_index, weight, 0, reduction)


def cross_entropy(
    run: Run,
    logits: Value,
    target: Tensor,
    axis: int = -1,
    ignore_index: int = -100,
    weight: Value = None,
    label_smoothing: float = 0,
    reduction: str = "mean",
) -> Tensor:
    log_probs = run.floats(logits).movedim(axis, -1).log_softmax(-1)
    if not (target.is_floating_point() and target.ndim == log_probs.ndim):
        return _by_class(run, log_probs, target, ignore_index, weight, label_smoothing, reduction)
    target = target.movedim(axis, -1) * (1 - label_smoothing) + label_smoothing / log_probs.shape[-1]
    return _total(-(log_probs * target * (1 if weight is None else weight)).sum(-1), reduction)


def _paired(run: Run, a: Value, b: Value) -> list[Tensor]:
    return [*torch.broadcast_tensors(*run.promote(a, b, floating=True))]


def bce_with_logits(
    run: Run, logits: Value, target: Value, weight: Value = None, pos_weight: Value = None, reduction: str = "mean"
) -> Tensor:
    pos_weight = None if pos_weight is None else run.floats(pos_weight)
    losses = F.binary_cross_entropy_with_logits(*_paired(run, logits, target), reduction="none", pos_weight=pos_weight)
    return _total(losses if weight is None else losses * weight, reduction)


def kl_div(run: Run, log_probs: Value, target: Value, reduction: str = "mean", log_target: bool = False) -> Tensor:
    losses = F.kl_div(*_paired(run, log_probs, target), reduction="none", log_target=log_target)
    return losses.sum() / len(losses) if reduction == "batchmean" else _total(losses, reduction)


def ctc_loss(
    run: Run,
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Value = None,
    target_lengths: Value = None,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Tensor:
    def lengths(given: Value, limit: int) -> Tensor:
        given = [limit] * len(targets) if given is None else given
        return checked(run, torch.tensor(given) if isinstance(given, list) else given, limit + 1)

    heard, said = lengths(input_lengths, len(log_probs)), lengths(target_lengths, targets.shape[1])
    labels = mark(targets.where(torch.arange(targets.shape[1]) < said[:, None], 0), sources(targets))
    labels = checked(run, labels, log_probs.shape[2])
    # PyTorch's gradient is right only after a log_softmax, so what that takes away is put back.
    offsets = log_probs.logsumexp(-1).where(torch.arange(len(log_probs))[:, None] < heard, 0).sum(0)
    losses = F.ctc_loss(log_probs.log_softmax(-1), labels, heard, said, blank, "none", zero_infinity)
    losses = losses - offsets.where(losses != 0, 0) if zero_infinity else losses - offsets
    return _total(losses / said.clamp(1) if reduction == "mean" else losses, reduction)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{f.__name__: f for f in (nll_loss, cross_entropy, bce_with_logits, kl_div, ctc_loss)},
    "mse": lambda run, a, b, reduction="mean": F.mse_loss(*_paired(run, a, b), reduction=reduction),
    "l1_loss": lambda run, a, b, reduction="mean": F.l1_loss(*_paired(run, a, b), reduction=reduction),
    "huber_loss": lambda run, a, b, reduction="mean", delta=1: F.huber_loss(*_paired(run, a, b), reduction, delta),
    "smooth_l1_loss": lambda run, a, b, reduction="mean", beta=1: F.smooth_l1_loss(
        *_paired(run, a, b), reduction=reduction, beta=beta
    ),
}
