"""Each row of the table of ops, and some ops that are decomposed, against PyTorch in values and gradients.

The expressions of a group share one build. OPS_APART=1 gives each its own, to find the one that fails.
"""

import os

import pytest
import torch
from torch import nn
from torch.export import Dim
from torch.nn import functional as F

from compare import agree, twins
from gradc.torch import ops, recorder

GROUPS = {
    "elementwise": """
        x.abs() + x.neg() + x.sign() + x.floor() + x.ceil() + x.round() + x.trunc() + x.square()
        u.acos() + u.asin() + u.atanh() + (u + 2).acosh() + x.asinh() + x.atan() + torch.atan2(x, y)
        x.cos() + x.sin() + u.tan() + x.cosh() + x.sinh() + x.tanh() + x.erf() + x.erfc() + u.lgamma()
        x.exp() + x.exp2() + x.expm1() + u.log() + u.log2() + u.log10() + u.log1p() + u.sqrt() + u.rsqrt()
        torch.hypot(x, y) + torch.copysign(x, y) + torch.fmod(x, u) + torch.lerp(x, y, 0.3) + torch.xlogy(x, u)
        torch.logaddexp(x, y) + torch.maximum(x, y) + torch.minimum(x, y) + torch.max(x, u) + torch.min(x, u)
        F.hardsigmoid(x) + F.hardswish(x) + F.hardtanh(x, -0.5, 0.7) + F.logsigmoid(x) + F.mish(x) + F.relu6(9 * x)
        x.relu() + F.selu(x) + x.sigmoid() + F.silu(x) + F.leaky_relu(x, 0.2) + F.elu(x, 0.5) + F.celu(x, 0.5)
        F.gelu(x) + F.gelu(y, approximate="tanh") + F.softplus(x) + F.softplus(x, 2, 1) + F.softsign(x)
        x.isnan(), (1 / x.relu().detach()).isinf(), x.isfinite(), x.detach().log().nan_to_num(3)
        torch.add(x, y, alpha=2) - torch.sub(x, y, alpha=3) * (1 - x) / (u + 1) + 2 / u + 2**x + u**y + x**3 - -x
        x - (y - u), x / (y * u), (-x) ** 2, -(x**2), (u**y) ** 2, u ** -(y**2), x * -2, x - -1, 0 + x
        i // 2, i % 3, -i // 3, torch.div(-i, 3, rounding_mode="trunc"), i / 2, i * 0.5, x % 0.7, x.detach() // 0.3
        torch.addcmul(x, y, u, value=2) + torch.addcdiv(x, y, u) + x.clamp(-0.3, 0.4) + x.clamp_min(0) + x.clamp_max(0)
        torch.where(x > y, x, 0.5), torch.where(x <= 0, 1.0, 0.0), x.masked_fill(y >= 0, -2), i.masked_fill(i == 1, 7)
        (x < y) & (i != 1) | ~(u > 0.5) ^ (i == 2), torch.logical_and(i, x > 0), torch.logical_or(i, x > 0)
        torch.logical_xor(i, x > 0), torch.logical_not(i), torch.bitwise_and(x > 0, y > 0), (x > 0) * y + (x > 0)
        torch.bitwise_or(x > 0, y > 0), torch.bitwise_xor(x > 0, y > 0), (x > 0) + (y > 0), (x > 0) + 1
        x.float() * y.sum(), i.int() + i.sum(), i.int().sum(), i.float().sqrt(), i.to(torch.uint8) * 100, i.exp()
        x.long(), x.bool(), x.type_as(i), x.float().double(), x.clone().add_(y).mul_(2).relu_(), torch.logit(u)
        F.tanhshrink(x) + F.softshrink(x) + F.threshold(x, 0.1, 2) + F.prelu(x, y[0, :, 0]) + torch.special.expit(x)
    """,
    "shapes": """
        x.view(-1), x.reshape(-1, 2), x.flatten(1), x.flatten(0, 1), x.unflatten(2, (2, 2)), x[:, :1].squeeze(1)
        x.view_as(y), x.reshape_as(y), x.unsqueeze(-1), x[None], x.transpose(0, 2), x.mT, x[0].t(), x[0].T
        x.permute(1, -1, 0), x.movedim(0, 2), x.swapaxes(0, 1).contiguous(), x[:, :1].expand(-1, 5, -1)
        x[:1].expand_as(y), x[0].broadcast_to(2, 3, 4), x.detach() * y, x.resolve_conj().resolve_neg()
        x[1], x[-1, :, -2], x[1:], x[:-1], x[::2, 1:99], x[:99], x[-99:], x[..., -3::2], x.narrow(1, 1, 2), x[:, 2:1]
        *x.unbind(1), *x.chunk(2, -1), *x.split([1, 2], 1), *x.flatten(1).split(2, 1), *x.tensor_split(2, 1)
        torch.cat([x, y, i], 1), torch.cat([torch.empty(0), x]), torch.stack([x, y], -1), torch.hstack([x, y])
        x.flip(0, 2), x.roll(1, 1), x.roll((1, -2), (0, 2)), x.roll(2), x.repeat(2, 1, 1, 2), x.repeat_interleave(2, 1)
        x.unfold(2, 2, 1), x.tril(), x.triu(1), x.diagonal(0, 1, 2), torch.diag_embed(x[0]), x.tile(2), x.diff()
        F.pad(x, (1, 2)), F.pad(x, (0, -1, 1, 0), value=2), F.pad(x, (2, 1), "reflect"), F.pad(x, (1, 2), "replicate")
        F.pad(x, (1, 1), "circular"), torch.constant_pad_nd(x, (1, 0), 3), F.pixel_shuffle(m, 2)
        F.pixel_unshuffle(m[:, :, :4], 2), F.unfold(m, 2), F.channel_shuffle(m, 2), torch.meshgrid(x[0, 0], y[0, 1], indexing="ij")[1]
        x[:, i[0]], x[:, i[0] - 3, i[1]], x[i[0, 0] % 2, :, i[0, 1]], x[:, [2, 0]], x.index_select(2, i[0, 0])
        x.gather(1, i), x.scatter_add(1, i, y), x.scatter(1, i[:, :1], y[:, :1]), x.scatter(2, i, 2.5), x.take_along_dim(i, 2)
        x.scatter_reduce(1, i, y, "amax", include_self=False), x.scatter_reduce(1, i, y, "mean"), x[0].clone().fill_diagonal_(2)
        x.scatter_reduce(2, i, y, "mean", include_self=False), x.index_fill(1, i[0, 0], 2), x.diagonal(1, 2, 1)
        x.index_add(2, i[0, 0], y, alpha=2), x.index_put((i[0, 0] % 2,), y[0], accumulate=True), F.one_hot(i, 5)
        put(x, (slice(None), 1), y[:, 0]), put(x, (..., slice(1, None, 2)), 3), put(x, y > 0, 0), put(x, y[:, :, 0] > 0, y[0, 0])
        put(x, (slice(None), torch.tensor([2, 0])), y[:, :2]), x.slice_scatter(y[:, 1:], 1, 0, 2), x.select_scatter(y[:, 0], 1, 2)
        through(x, lambda v: v.view(-1)[2:7].mul_(2)), through(x, lambda v: v.permute(2, 0, 1)[1].zero_())
        through(x, lambda v: v.mT[0, None].add_(y[0].T)), x.clone().unsqueeze_(0).transpose_(0, 1)
        through(x, lambda v: v[0].copy_(v[1] + v[0])), through(x.detach(), lambda v: torch.mul(v, 2, out=v))
    """,
    "making": """
        torch.zeros(x.shape), torch.ones(3, dtype=torch.int32), torch.full((2,), 1.5), torch.zeros_like(i), x.new_zeros(2)
        torch.ones_like(x), x.new_ones(x.shape[0]), torch.full_like(x, 2), x.new_full((2,), 3), x.new_empty(2).fill_(x.sum())
        torch.empty_like(x).zero_(), torch.scalar_tensor(2), torch.tensor([[1, 2], [3, 4]]), torch.tensor(-float("inf"))
        torch.arange(x.shape[0]), torch.arange(2, 9, 3), torch.arange(0, 1, 0.25), torch.arange(x.shape[0] - 1, -1, -1)
        torch.linspace(0, 1, 5), torch.eye(3, 4), x / x.shape[0] ** 0.5, x * (x.shape[0] // 2), x[: int(x.shape[0] * 0.5)]
        x * torch.linspace(0, 1, 3)[1].item(), x * sum(torch.arange(4).tolist()), x.new_tensor(range(300)).sum() * x
    """,
    "reductions": """
        x.sum(), x.sum(1), x.sum((0, 2), keepdim=True), (x > 0).sum(1), x.mean(), x.mean(-1), x.prod(1), x.sum(dtype=torch.float32)
        x.max(), x.min(), *x.max(1), *x.min(2, keepdim=True), x.amax((0, 1)), x.amin(2), x.argmax(), x.argmin(1)
        (x > 0).any(), (x > 0).all(1), x.logsumexp(1), x.var(), x.std(1), x.var((0, 1), correction=0, keepdim=True)
        x.var(False), x.std(1, False, True), *torch.var_mean(x, 1), x.norm(), x.norm(1, 1), x.norm(3, 2), x.norm(float("inf"))
        F.normalize(x), F.cosine_similarity(x, y), F.pairwise_distance(x, y), torch.cdist(x, y), x.count_nonzero(1)
        x.cumsum(1), (x > 0).cumsum(0), x.cumprod(2), x.softmax(1), x.log_softmax(-1), x.softmax(0, torch.float32)
        *x.sort(1), *x.sort(dim=2, descending=True, stable=True), x.argsort(), *x.topk(2), *x.topk(1, 1, False)
        x.logcumsumexp(1), x.cummax(1)[0], x.cummin(2)[0], x.median(), x.median(1)[0], *torch.std_mean(x), u.digamma()
        torch.bucketize(x.detach(), torch.linspace(-1, 1, 4).double()), torch.cdist(x, y, 1)
        torch.searchsorted(torch.linspace(-1, 1, 5).double(), x.detach()), torch.histc(i.double(), 3, 0, 2)
    """,
    "networks": """
        x @ y.mT, x[0].mm(y[0].T), x.bmm(y.mT), x[0].mv(y[0, 0]), x[0, 0].dot(y[0, 0]), torch.outer(x[0, 0], y[0, 1])
        torch.addmm(u[0, :, :3], x[0], y[0].T, beta=2, alpha=3), torch.baddbmm(u[..., :3], x, y.mT), F.linear(x, y[0], u[0, :, 0])
        torch.einsum("bij,bkj->bik", x, y), torch.einsum("...j,kj", x, y[0]), torch.einsum("b...,b...->...", x, y)
        F.conv1d(x, y[:2, :, :2], u[0, 0, :2], 2, 1), F.conv1d(x[0], y[:2], padding="same"), F.conv2d(m, m[:2, :2, :2, :3], groups=2, dilation=2)
        F.conv3d(m[None], m[None, :, :2, :2, :2][:, :1].expand(1, m.shape[0], 2, 2, 2)), F.conv2d(m, m[:2, :, :3, :3], padding="valid")
        F.conv_transpose1d(x, y[:2].permute(1, 0, 2), None, 2, 1, 1), F.conv_transpose2d(m, m[:2].transpose(0, 1), groups=2)
        F.max_pool1d(x, 2), F.max_pool2d(m, 3, 2, 1), F.max_pool2d(m, 2, ceil_mode=True), F.max_pool3d(m, 2), F.max_pool2d(m[0], 2)
        F.avg_pool1d(x, 2, 1), F.avg_pool2d(m, 3, 2, 1), F.avg_pool2d(m, 3, 2, 1, True), F.avg_pool2d(m, 3, 2, 1, count_include_pad=False)
        F.avg_pool3d(m, 2), F.adaptive_avg_pool1d(x, 3), F.adaptive_avg_pool2d(m, 1), F.adaptive_avg_pool2d(m, (2, 4))
        F.adaptive_avg_pool3d(m, 2), F.adaptive_max_pool1d(x, 3), F.adaptive_max_pool2d(m, 2), F.adaptive_max_pool3d(m, 1)
        F.interpolate(x, 7), F.interpolate(m, scale_factor=2), F.interpolate(m, (7, 3), mode="bilinear", align_corners=True)
        F.interpolate(m, scale_factor=1.5, mode="bicubic"), F.interpolate(x, 6, mode="linear"), F.interpolate(m, 7, mode="nearest-exact")
        F.interpolate(m[:, None], 3, mode="trilinear"), F.interpolate(m, 2, mode="area"), F.glu(x), F.dropout(x, 0.5, False)
        F.grid_sample(m, x.unflatten(2, (2, 2)), padding_mode="border", align_corners=False), F.embedding(i, y[0], 1), F.embedding(i, y[0])
        F.scaled_dot_product_attention(x, y, u, is_causal=True), F.scaled_dot_product_attention(x, y, u, u[..., :3], scale=2)
        F.scaled_dot_product_attention(m, m[:, :2].cos(), m[:, 2:], m[0, 0, :, :5] < 1, enable_gqa=True)
        F.layer_norm(x, [4], y[0, 0]), F.layer_norm(x, [3, 4], y[0], u[0]), F.rms_norm(x, [4]), F.group_norm(m, 2, y[0, 0], u[0, 0])
        F.instance_norm(m, weight=y[0, 0]), F.batch_norm(x, None, None, y[0, :, 0], training=True), F.local_response_norm(m, 2)
        F.batch_norm(x, y[0, :, 0].detach(), u[0, :, 0].detach(), u[1, :, 0], y[1, :, 0]), F.bilinear(x, y, m[:2, :, :4, 0].contiguous())
    """,
    "algebra": """
        torch.linalg.cholesky(x @ x.mT), torch.linalg.inv(x[..., 1:]), *torch.linalg.slogdet(x[..., 1:]), torch.logdet(x @ x.mT)
        torch.linalg.solve(x[..., 1:], y), torch.linalg.solve(x[..., 1:], y[..., 0]), torch.cholesky_solve(y, u[..., 1:].tril())
        torch.linalg.solve_triangular(u[..., 1:], y, upper=True)
    """,
    "losses": """
        F.cross_entropy(x, i[:, 0]), F.cross_entropy(x[0], i[0, :, 0], u[0, 0].detach(), ignore_index=1, label_smoothing=0.1)
        F.cross_entropy(x, u, reduction="none"), F.nll_loss(x, i[:, 0], reduction="sum"), F.mse_loss(x, y), F.l1_loss(x, y, reduction="none")
        F.smooth_l1_loss(x, y, beta=0.5), F.huber_loss(x, y, "sum", 0.5), F.binary_cross_entropy(u, y.sigmoid().detach())
        F.binary_cross_entropy_with_logits(x, u, y.detach().abs(), pos_weight=u[0, 0].detach()), F.kl_div(x, u, reduction="batchmean")
        F.triplet_margin_loss(x[0], y[0], u[0]), F.margin_ranking_loss(x, y, u.sign()), F.poisson_nll_loss(x, u)
        F.ctc_loss(m[0].mT.transpose(0, 1).log_softmax(2), i[0, :2].T + 1, [6, 5, 6, 4], [2, 1, 2, 2])
    """,
}


def put(x, index, values):
    x = x.clone()
    x[index] = values
    return x


def through(x, change):
    """A view that was made before the change sees it too."""
    x = x.clone()
    earlier = x[:, 1:]
    change(x)
    return earlier + x[:, :2]


class Expressions(nn.Module):
    def __init__(self, lines):
        super().__init__()
        self.functions = [eval(f"lambda x, y, u, i, m: [{line}]", globals() | {"F": F}) for line in lines]

    def forward(self, x, y, u, i, m):
        return [function(x, y, u, i, m) for function in self.functions]


def inputs(rows):
    x, y, m = (torch.randn(rows, *shape).double().requires_grad_() for shape in ((3, 4), (3, 4), (4, 5, 6)))
    return x, y, (0.1 + 0.8 * torch.rand(rows, 3, 4).double()).requires_grad_(), torch.randint(3, (rows, 3, 4)), m


def cases():
    for name, text in GROUPS.items():
        lines = text.strip().splitlines()
        for k, group in enumerate([[line] for line in lines] if os.environ.get("OPS_APART") else [lines]):
            yield pytest.param(
                group,
                False,
                id=f"{name}{k}",
                marks=pytest.mark.full if name not in ("elementwise", "shapes", "making") else (),
            )
            yield pytest.param(group, True, id=f"{name}{k}-sizes", marks=pytest.mark.full)


@pytest.mark.parametrize(("lines", "varies"), list(cases()))
def test_ops(lines, varies):
    rows = {0: Dim("N", max=5)} if varies else None
    pair = twins(Expressions(lines), *inputs(3), dynamic_shapes=[rows] * 5)
    agree(*pair, *inputs(5 if varies else 3))


class Draws(nn.Module):
    def forward(self, x):
        kept = (
            F.dropout2d(x.view(-1, 2, 2, 2), 0.25).flatten(),
            F.dropout(x, 0.25),
            torch.empty_like(x).bernoulli_(0.5) / 0.5,
        )
        even = torch.rand_like(x), torch.rand(x.shape), torch.empty_like(x).uniform_(-1, 2), torch.bernoulli(x / 2)
        normal = torch.randn_like(x), torch.randn(x.shape), torch.empty_like(x).normal_(0, 1), torch.normal(0 * x, x)
        return (
            torch.stack(kept),
            torch.stack(even),
            torch.stack(normal),
            torch.randint(2, 5, x.shape),
            torch.randperm(50),
        )


@pytest.mark.full
def test_draws_have_pytorchs_distributions():
    lean, eager = twins(Draws(), torch.ones(80_000), check=True)
    ours, theirs = lean(torch.ones(80_000)), eager(torch.ones(80_000))
    for a, b in zip(ours[:4], theirs):
        for moment in torch.mean, torch.std:
            torch.testing.assert_close(moment(a.float(), -1), moment(b.float(), -1), rtol=0, atol=0.03)
    assert ours[3].unique().tolist() == [2, 3, 4] and ours[4].tolist() != sorted(ours[4].tolist()) == list(range(50))


def test_every_row_names_an_op_of_pytorchs():
    for key in {*ops.ROWS, *recorder.SHAPES} - {"transformers.grouped_mm_fallback", "tests.twice"}:
        parts = key.split(".")
        found = torch.ops if parts[0] in ("prims", "gradc") else torch.ops.aten
        for part in parts:
            found = getattr(found, part)
