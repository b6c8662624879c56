"""What cannot be carried over is refused, at the user's own line. Each such line here ends in "# refused"."""

import itertools
import random

import numpy
import pytest
import torch
from torch import nn
from torch.export import Dim
from torch.utils.checkpoint import checkpoint

import gradc
import gradc.torch
from compare import agree, twins


class Calls(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function, self.fc = function, nn.Linear(3, 3)
        self.count, self.memory = 0, torch.zeros(2, 3)

    def forward(self, x):
        return self.function(self, self.fc(x))


class Reversed(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, strength):
        ctx.strength = strength
        return x.view_as(x)

    @staticmethod
    def backward(ctx, dy):
        return -ctx.strength * dy, None


class Undefined(Reversed):
    pass


def hooked(_, x):
    if x.requires_grad:
        x.register_hook(torch.neg)  # refused
    return x


def branches(_, x):
    if x.sum() > 0:  # refused
        return x
    return -x


def counts(module, x):
    module.count += 1  # refused
    return x


def remembers(module, x):
    module.memory = module.memory * 0.5 + x.detach()  # refused
    return x + module.memory


def leaves_a_loss(module, x):
    module.extra_loss = x.sum()  # refused
    return x


def seldom_flips(_, x):
    x = x + 1
    if random.random() < 1e-9:  # refused
        x = -x
    return x


def clips_a_weight(module, x):
    module.fc.weight.data.clamp_(-1, 1)  # refused
    return x


def hides_a_change(_, x):
    with torch.no_grad():
        x[0] = 0  # refused
    return x


TICKS, GENERATOR = itertools.count(), numpy.random.default_rng(0)

REFUSED = [
    (lambda _, x: torch.special.bessel_j0(x), "the op aten.special_bessel_j0.*gradc.torch.define"),  # refused
    (lambda _, x: Undefined.apply(x, 2.0), "the custom backward of Undefined.*gradc.torch.define"),  # refused
    (hooked, "a hook on a tensor"),
    (branches, "a branch on a tensor's values.*torch.where"),
    (lambda _, x: x * x.max().item(), "a Python value that comes from them"),  # refused
    (lambda m, x: x * m.fc.bias.tolist()[0], "a Python value that comes from them"),  # refused
    (lambda _, x: x[x > 0], "a shape that depends on a tensor's values"),  # refused
    (lambda _, x: x + numpy.random.rand(), "a random number from Python or NumPy.*torch.rand"),  # refused
    (seldom_flips, "a random number from Python or NumPy"),
    (lambda _, x: x + torch.tensor(GENERATOR.random(3)), "differs from call to call"),  # refused
    (lambda _, x: x + torch.from_numpy(GENERATOR.random((300, 1, 1))), "differs from call to call"),  # refused
    (lambda _, x: x * next(TICKS), "differs from call to call"),  # refused
    (counts, "the assignment to `count`"),
    (remembers, "the assignment to `memory`"),
    (leaves_a_loss, "the assignment to `extra_loss`"),
    (clips_a_weight, "a change in place of the parameter 'fc.weight'"),
    (hides_a_change, "that autograd is not to see"),
    (lambda _, x: x.half().float(), "float16"),  # refused
    (lambda _, x: torch.autograd.grad(x.sum(), x)[0], "a gradient inside the module"),  # refused
]


@pytest.mark.parametrize(("function", "reason"), REFUSED)
def test_refused(function, reason):
    model = Calls(function)
    with pytest.raises(gradc.UnsupportedError, match=f"(?s){reason}") as caught:
        gradc.torch.compile(model, torch.randn(2, 3))
    assert f'File "{__file__}"' in str(caught.value) and "# refused" in str(caught.value)
    assert model.count == 0 and type(model.memory) is torch.Tensor and not hasattr(model, "extra_loss")


@pytest.mark.parametrize("kind", ["forward", "forward_pre", "full_backward"])
def test_a_hook_on_a_module_is_refused(kind):
    model = Calls(lambda _, x: x)
    getattr(model.fc, f"register_{kind}_hook")(lambda *_: None)  # refused
    with pytest.raises(gradc.UnsupportedError, match="(?s)the hook on fc.*# refused"):
        gradc.torch.compile(model, torch.randn(2, 3))


def test_a_change_to_an_input_is_refused():
    with pytest.raises(gradc.UnsupportedError, match="a change in place of the input 'input'"):
        gradc.torch.compile(nn.ReLU(inplace=True), torch.randn(2))


def test_export_refuses_a_branch_on_a_size_but_not_a_check_of_one(tmp_path):
    def checks(_, x):
        assert x.shape[0] % 2 == 0
        return x

    def export(function):
        gradc.torch.export(
            Calls(function), torch.randn(4, 3), tmp_path / "m.gdl", dynamic_shapes=[{0: Dim("N", max=20)}], check=False
        )

    with pytest.raises(gradc.UnsupportedError, match="(?s)the other way at N = 20.*# refused"):
        export(lambda _, x: x * 2 if x.shape[0] > 9 else x)  # refused
    with pytest.raises(gradc.UnsupportedError, match="(?s)a run-time N.*# refused"):
        export(lambda _, x: sum(row.sin() if k == 15 else row for k, row in enumerate(x)))  # refused
    assert not list(tmp_path.iterdir())
    export(checks)
    assert "dim N <= 20" in (tmp_path / "m.gdl").read_text()


@pytest.mark.full
def test_export_refuses_what_differs_only_at_a_size_of_1(tmp_path):
    model, x = Calls(lambda _, x: x - x.mean(0) if len(x) > 1 else x), torch.randn(4, 3)
    with pytest.raises(gradc.UnsupportedError, match="(?s)when N is 1.*a `min` of 2"):
        gradc.torch.export(model, x, tmp_path / "m.gdl", dynamic_shapes=[{0: Dim("N", max=9)}])
    done = gradc.torch.export(model, x, tmp_path / "m.gdl", dynamic_shapes=[{0: Dim("N", min=2, max=9)}])
    assert "dim 2 <= N <= 9" in done.model.read_text()


def test_the_check_finds_what_no_trace_shows():
    class Sly(torch.autograd.Function):
        forward, backward = Reversed.forward, Reversed.backward

    gradc.torch.define(Sly, "fn sly(x, strength) { return x }")
    with pytest.raises(gradc.MismatchError, match="the gradient of 'fc.weight' is off by"):
        gradc.torch.compile(Calls(lambda _, x: Sly.apply(x, -0.9)), torch.randn(2, 3))


@torch.library.custom_op("tests::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return 2 * x


twice.register_fake(torch.empty_like)
twice.register_autograd(lambda _, dy: 2 * dy)


def test_users_ops_and_what_export_gets_wrong_in_silence():
    gradc.torch.define(twice, "fn twice(x) { return x + x }")
    gradc.torch.define(
        Reversed,
        """
        fn reversed(x, strength) { return x }
        grad fn reversed(x, strength, dy) { return -strength * dy, none }
        """,
    )

    def function(module, x):
        with torch.no_grad():
            target, x = module.fc(x).softmax(1), x.contiguous()
        y = checkpoint(module.fc, x, use_reentrant=True) + checkpoint(torch.sin, x, use_reentrant=False)
        y[:, 1:].mul_(target[:, :2])
        return twice(y) + Reversed.apply(x, 0.5) * module.memory, torch.special.bessel_j0(x).shape[1]

    model, x = Calls(function), torch.randn(2, 3)
    model.memory = torch.randn(2, 3)
    lean, eager = twins(model, x, check=True)
    agree(lean, eager, x)
    lean.memory = eager.memory = torch.randn(2, 3)
    agree(lean, eager, x)
    model.register_forward_hook(lambda *_: None)
    with pytest.raises(gradc.UnsupportedError, match="the hook on"):
        lean(x)


@pytest.mark.full
def test_pytorchs_own_hooks_and_parametrizations_are_carried_over():
    def make():
        torch.manual_seed(1)
        old, new = nn.utils.spectral_norm, nn.utils.parametrizations
        return nn.Sequential(old(nn.Linear(3, 4)), new.weight_norm(nn.Linear(4, 4)), new.spectral_norm(nn.Linear(4, 2)))

    x = torch.randn(2, 3)
    lean, eager = gradc.torch.compile(make(), x), make()
    for _ in range(2):
        agree(lean, eager, x)
