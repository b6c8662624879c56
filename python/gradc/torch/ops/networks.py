"""Products and networks."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ..code import (
    NEW_AXIS,
    OTHERS,
    WHOLE,
    Code,
    Size,
    Value,
    binary,
    call,
    indexed,
    unless,
)
from .common import infix, is_number, only, scaled
from .reductions import reduced, reduced_axes
from .shapes import transposed


def _biased(product: Code, bias: Value | None) -> Code:
    return product if bias is None else product + bias


def _add_product(x: Value, a: Value, b: Value, *, beta: float, alpha: float) -> Any:
    return scaled(a @ b, alpha) if beta == 0 else scaled(a @ b, alpha) + scaled(x, beta)


def _einsum(spec: str, tensors: list[Value], *, path: Any = None) -> Code:
    left, arrow, right = spec.replace(" ", "").partition("->")
    terms = left.split(",")
    rank = max(x.ndim - len(term.replace("...", "")) for term, x in zip(terms, tensors))
    others = "".join(c for c in "zyxwvutsrqponmlkjihgfedcba" if c not in spec)[:rank]
    right = right if arrow else "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    terms = [term.replace("...", others[rank - (x.ndim - len(term) + 3) :]) for term, x in zip(terms, tensors)]
    return call("einsum", f"{','.join(terms)}->{right.replace('...', others)}", *tensors)


def _distances(a: Value, b: Value, p: float, _: Any) -> Code:
    only(p in (1, 2), f"a distance of order {p}")
    apart = indexed(a, OTHERS, NEW_AXIS, WHOLE) - indexed(b, OTHERS, NEW_AXIS, WHOLE, WHOLE)
    return call("norm", apart, -1) if p == 2 else call("sum", call("abs", apart), -1)


def _solve(a: Value, b: Value, *, y: Value) -> Code:
    vectors = y.ndim < a.ndim
    return indexed(call("solve", a, indexed(b, OTHERS, NEW_AXIS)), OTHERS, 0) if vectors else call("solve", a, b)


def _grouped_product(x: Value, weights: Value, ends: Value | None) -> Code:
    only(x.ndim == 2 and weights.ndim == 3 and ends is not None, "this form of a grouped product")
    return call("grouped_product", x, weights, ends)


def _each(sizes: Sequence[int]) -> Any:
    return sizes[0] if len(set(sizes)) == 1 else tuple(sizes)


def _batched(rank: int, x: Value, apply: Callable[[Any], Any]) -> Any:
    """For an op on [batch, channels] and `rank` more axes, which PyTorch also runs with no batch."""
    return apply(x) if x.ndim == rank + 2 else indexed(apply(indexed(x, NEW_AXIS)), 0)


def _convolve(function: str, x: Any, weight: Value, bias: Any, groups: int, **settings: Sequence[int]) -> Code:
    named = {name: unless(_each(sizes), int("padding" not in name)) for name, sizes in settings.items()}
    return call(function, x, weight, *([] if bias is None else [bias]), **named, groups=unless(groups, 1))


def _conv(x: Value, weight: Value, bias: Any, stride: Any, padding: Any, dilation: Any, groups: int) -> Any:
    rank = weight.ndim - 2
    return _batched(
        rank, x, lambda x: _convolve("conv", x, weight, bias, groups, stride=stride, padding=padding, dilation=dilation)
    )


def _conv_by_name(x: Value, weight: Value, bias: Any, stride: Any, padding: str, dilation: Any, groups: int) -> Any:
    reach = [d * (k - 1) * (padding == "same") for d, k in zip(list(dilation) * 3, weight.shape[2:])]

    def apply(x: Any) -> Code:
        x = call("pad_for_windows", x, [(0, n % 2) for n in reach], 0) if any(n % 2 for n in reach) else x
        halves = [n // 2 for n in reach]
        return _convolve("conv", x, weight, bias, groups, stride=stride, padding=halves, dilation=dilation)

    return _batched(weight.ndim - 2, x, apply)


def _conv_transpose(
    x: Value, w: Value, bias: Any, stride: Any, padding: Any, extra: Any, groups: int, dilation: Any
) -> Any:
    settings = {"stride": stride, "padding": padding, "output_padding": extra, "dilation": dilation}
    return _batched(w.ndim - 2, x, lambda x: _convolve("conv_transpose", x, w, bias, groups, **settings))


def _convolution(
    x: Value, w: Value, b: Any, stride: Any, padding: Any, dilation: Any, transposed: bool, extra: Any, groups: int
) -> Any:
    if transposed:
        return _conv_transpose(x, w, b, stride, padding, extra, groups, dilation)
    return _conv(x, w, b, stride, padding, dilation, groups)


def _pool(function: str, x: Any, kernel: Any, stride: Any, padding: Any) -> Code:
    stride = unless(_each(stride or kernel), _each(kernel))
    return call(function, x, _each(kernel), stride=stride, padding=unless(_each(padding), 0))


def _overhang(rank: int, x: Value, y: Value, kernel: Any, stride: Any, padding: Any) -> list[tuple[int, Size]]:
    """How far the last window reaches past the padding, along each axis."""
    settings = zip(x.shape[-rank:], y.shape[-rank:], *(list(s) * rank for s in (kernel, stride or kernel, padding)))
    return [(0, torch.sym_max((count - 1) * s + k - n - 2 * p, 0)) for n, count, k, s, p in settings]


def _max_pool(rank: int) -> Callable[..., Any]:
    def row(x: Value, kernel: Any, stride: Any, padding: Any, dilation: Any, ceil: bool, *, y: Value) -> Any:
        only(set(dilation) == {1}, "a pooling with dilation")
        extra = _overhang(rank, x, y, kernel, stride, padding) if ceil else None
        padded = (lambda x: call("pad_for_windows", x, extra, -math.inf)) if extra else lambda x: x
        return _batched(rank, x, lambda x: _pool("max_pool", padded(x), kernel, stride, padding))

    return row


def _avg_pool(rank: int) -> Callable[..., Any]:
    def row(x: Value, kernel: Any, stride: Any, padding: Any, ceil: bool, counts_padding: bool, *, y: Value) -> Any:
        if not ceil and (counts_padding or not any(padding)):
            return _batched(rank, x, lambda x: _pool("avg_pool", x, kernel, stride, padding))
        margins = [(p, p) for p in (list(padding) * rank)[:rank]]
        extra = _overhang(rank, x, y, kernel, stride, padding)

        def pooled(x: Any, margin: int) -> Code:
            x = call("pad_for_windows", call("pad_for_windows", x, margins, margin), extra, 0)
            return _pool("avg_pool", x, kernel, stride, [0])

        counted = pooled(call("ones", (1, 1, *x.shape[-rank:]), x.dtype), int(counts_padding))
        return _batched(rank, x, lambda x: pooled(x, 0) / counted)

    return row


def _adaptive_avg_pool(x: Value, sizes: list[Size]) -> Any:
    if all(is_number(n, 1) for n in sizes):
        return reduced("mean", x, reduced_axes(x, list(range(x.ndim - len(sizes), x.ndim))), True)
    return _batched(len(sizes), x, lambda x: call("adaptive_avg_pool", x, sizes))


def _interpolate(mode: str) -> Callable[..., Code]:
    def row(x: Value, size: Any, *rest: Any) -> Code:
        *corners, factors = rest
        named = {"mode": unless(mode, "nearest"), "align_corners": any(corners) or None}
        return call("interpolate", x, size=size, scale_factor=factors and _each(factors), **named)

    return row


def _dropout(x: Any, p: float, train: bool | None, *, training: bool, shape: Any = None) -> Any:
    if p == 0 or (training and not train):
        return x
    if train and not training:
        return call("where", binary(call("rand", shape or x.shape), ">=", p), x / (1 - p), 0)
    return call("dropout", x, p)


def _feature_dropout(x: Value, p: float, train: bool, *, training: bool) -> Any:
    shape = (*x.shape[:2], *[1] * (x.ndim - 2))
    ones = call("ones", shape, x.dtype)
    return x if p == 0 or not train else x * _dropout(ones, p, train, training=training, shape=shape)


def _attention(
    q: Value,
    k: Value,
    v: Value,
    mask: Value | None,
    p: float,
    causal: bool,
    *,
    scale: Any,
    enable_gqa: bool,
    training: bool,
) -> Code:
    only(training or not p, "attention's dropout in evaluation")
    shared = [call("share_heads", x, q.shape[-3]) if enable_gqa else x for x in (k, v)]
    masking = {"mask" if mask is not None and mask.dtype == torch.bool else "bias": mask}
    return call("attention", q, *shared, causal=causal or None, **masking, scale=scale, dropout=p or None)


def _embedding(weight: Value, index: Value, padding: int) -> Code:
    return indexed(weight, index) if padding < 0 else call("padded_embedding", weight, index, padding)


def _norm_of_last(function: str, x: Value, shape: list[Size], scales: list[Value | None], eps: Any) -> Code:
    def flat(v: Value | None) -> Any:
        return v if v is None or len(shape) == 1 else call("flatten", v, -len(shape))

    normal = call(function, flat(x), *map(flat, scales), eps=eps)
    return normal if len(shape) == 1 else call("reshape", normal, x.shape)


def _rms_norm(x: Value, shape: list[Size], weight: Value | None, eps: float | None) -> Code:
    return _norm_of_last("rms_norm", x, shape, [weight], torch.finfo(x.dtype).eps if eps is None else eps)


def _instance_norm(
    x: Value, weight: Any, bias: Any, mean: Any, var: Any, own: bool, _: float, eps: float, __: bool
) -> Code:
    only(own and mean is None, "running statistics")
    return call("group_norm", x, x.shape[1], weight, bias, eps=unless(eps, 1e-5))


_REDUCTION_NAMES = ("none", None, "sum")


def _class_loss(function: str) -> Callable[..., Code]:
    def row(x: Value, target: Value, weight: Any, reduction: int, ignored: int, smoothing: float = 0) -> Code:
        named = {"axis": 1 if x.ndim > 2 else None, "ignore_index": unless(ignored, -100), "weight": weight}
        return call(
            function, x, target, **named, label_smoothing=smoothing or None, reduction=_REDUCTION_NAMES[reduction]
        )

    return row


def _loss(function: str, *extra: str) -> Callable[..., Code]:
    return lambda a, b, reduction, *rest: call(
        function, a, b, reduction=_REDUCTION_NAMES[reduction], **dict(zip(extra, rest))
    )


def _bce(x: Value, target: Value, weight: Any, positive: Any, reduction: int) -> Code:
    return call("bce_with_logits", x, target, weight=weight, pos_weight=positive, reduction=_REDUCTION_NAMES[reduction])


def _ctc(scores: Value, targets: Value, frames: Any, labels: Any, blank: int, reduction: int, zero: bool) -> Code:
    only(targets.ndim == 2, "targets of CTC that are not padded to one length")
    lengths = [n if isinstance(n, Value) else call("tensor", n, torch.int64) for n in (frames, labels)]
    named = {"blank": blank or None, "reduction": _REDUCTION_NAMES[reduction], "zero_infinity": zero or None}
    return call("ctc_loss", scores, targets, *lengths, **named)


def _grid_sample(x: Value, grid: Value, mode: int, padding: int, corners: bool) -> Code:
    modes, paddings = ("bilinear", "nearest", "bicubic"), ("zeros", "border", "reflection")
    return call("grid_sample", x, grid, modes[mode], paddings[padding], corners)


_RANKS = (1, 2, 3)

ROWS: dict[str, Any] = {
    **dict.fromkeys(("matmul", "mm", "bmm", "mv", "dot"), infix("@")),
    **dict.fromkeys(("addmm", "baddbmm"), _add_product),
    "linear": lambda x, weight, bias: _biased(x @ transposed(weight, 0, -1), bias),
    "einsum": _einsum,
    "bilinear": lambda a, b, weight, bias: _biased(_einsum("...i,oij,...j->...o", [a, weight, b]), bias),
    "cdist": _distances,
    "linalg_cholesky": lambda a, *, upper: call("cholesky", a, upper=upper or None),
    "linalg_inv": "inv",
    "linalg_slogdet": "slogdet",
    "logdet": "logdet",
    "linalg_solve": _solve,
    "linalg_solve_triangular": lambda a, b, *, upper, left, unitriangular: call(
        "solve_triangular", a, b, upper, left, unitriangular
    ),
    "cholesky_solve": "cholesky_solve",
    **dict.fromkeys(("_grouped_mm", "transformers.grouped_mm_fallback"), _grouped_product),
    "convolution": _convolution,
    **{f"conv{rank}d": _conv for rank in _RANKS},
    **{f"conv{rank}d.padding": _conv_by_name for rank in _RANKS},
    **{f"conv_transpose{rank}d": _conv_transpose for rank in _RANKS},
    **{f"max_pool{rank}d": _max_pool(rank) for rank in _RANKS},
    **{f"avg_pool{rank}d": _avg_pool(rank) for rank in _RANKS},
    **{f"adaptive_avg_pool{rank}d": _adaptive_avg_pool for rank in _RANKS},
    **{
        f"adaptive_max_pool{rank}d": lambda x, sizes: [
            _batched(len(sizes), x, lambda x: call("adaptive_max_pool", x, sizes)),
            None,
        ]
        for rank in _RANKS
    },
    **{f"upsample_nearest{rank}d.vec": _interpolate("nearest") for rank in _RANKS},
    **{f"_upsample_nearest_exact{rank}d.vec": _interpolate("nearest-exact") for rank in _RANKS},
    **{
        f"upsample_{mode}{rank}d.vec": _interpolate(mode)
        for mode, rank in zip(("linear", "bilinear", "trilinear"), _RANKS)
    },
    "upsample_bicubic2d.vec": _interpolate("bicubic"),
    "grid_sampler": _grid_sample,
    "dropout": _dropout,
    "feature_dropout": _feature_dropout,
    "scaled_dot_product_attention": _attention,
    "embedding": _embedding,
    "glu": "glu",
    "cosine_similarity": "cosine_similarity",
    "layer_norm": lambda x, shape, w, b, eps, _: _norm_of_last("layer_norm", x, shape, [w, b], unless(eps, 1e-5)),
    "rms_norm": _rms_norm,
    "group_norm": lambda x, groups, w, b, eps, _: call("group_norm", x, groups, w, b, eps=unless(eps, 1e-5)),
    "instance_norm": _instance_norm,
    "gradc.batch_norm": lambda x, weight, bias, eps: call("batch_norm", x, weight, bias, eps=unless(eps, 1e-5)),
    "cross_entropy_loss": _class_loss("cross_entropy"),
    **dict.fromkeys(("nll_loss", "nll_loss_nd"), _class_loss("nll_loss")),
    "mse_loss": _loss("mse"),
    "l1_loss": _loss("l1_loss"),
    "smooth_l1_loss": _loss("smooth_l1_loss", "beta"),
    "huber_loss": _loss("huber_loss", "delta"),
    "binary_cross_entropy_with_logits": _bce,
    "ctc_loss": _ctc,
}
