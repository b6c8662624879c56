"""The GDL that export writes. golden/ has it whole for some architectures; UPDATE_GOLDEN=1 writes those again."""

import math
import os
from pathlib import Path

import pytest
import safetensors.torch
import torch
from torch import nn
from torch.export import Dim
from torch.nn import functional as F

import gradc
import gradc.torch
from architectures import ARCHITECTURES
from compare import built, close

T = Dim("T", max=9)


@pytest.fixture
def export(tmp_path):
    def text(model, *args, **options):
        return gradc.torch.export(model, args, tmp_path / "m.gdl", **options).model.read_text()

    return text


@pytest.mark.full
@pytest.mark.parametrize("name", ["convlstm", "video", "torchvision_efficientnet"])
def test_golden(name, export):
    example, golden = ARCHITECTURES[name](), Path(__file__).parent / "golden" / f"{name}.gdl"
    text = export(
        example.model, kwargs=example.inputs(3, 7), dynamic_shapes=example.shapes, loss=example.loss, check=False
    )
    if os.environ.get("UPDATE_GOLDEN"):
        golden.write_text(text)
    assert text == golden.read_text()


class Awkward(nn.Module):
    """Its names are GDL's own, or no names at all, and two of its layers share a weight."""

    def __init__(self):
        super().__init__()
        self.norm, self.sum, self.loss = nn.LayerNorm(3), nn.Linear(3, 3), nn.Linear(3, 3)
        self.tied = nn.Linear(3, 3)
        self.tied.weight = self.sum.weight
        self.parts = nn.ModuleDict({"in": nn.Linear(3, 3), 'a"b # c': nn.Linear(3, 3).requires_grad_(False)})
        self.register_buffer("scale", torch.rand(3), persistent=False)
        self.register_buffer("idle", torch.ones(2))

    def forward(self, T, größe):  # noqa: N803
        training = self.norm(self.sum(T)) * self.scale
        for part in self.parts.values():
            training = part(training).tanh()
        inf = self.loss(self.tied(training)).masked_fill(größe > 0, -torch.inf)
        return inf.softmax(0).norm(dim=1).sum(), training


def test_awkward_names_and_tied_weights(export, tmp_path):
    model, x, mask = Awkward(), torch.randn(4, 3), torch.tensor([[1], [0], [0], [0]])
    export(model, x, mask, dynamic_shapes=[{0: T}] * 2)
    names = set(safetensors.torch.load_file(tmp_path / "m.safetensors"))
    assert {"sum.weight", "tied.bias", "idle", "scale", "parts.in_.weight"} <= names and "tied.weight" not in names


@pytest.mark.parametrize(
    "make",
    [
        lambda p: torch.optim.AdamW(p, 0.1, (0.5, 0.9), weight_decay=0),
        pytest.param(lambda p: torch.optim.SGD(p, 0.1, 0.9, weight_decay=0.1, nesterov=True), marks=pytest.mark.full),
        pytest.param(lambda p: torch.optim.Adam(p, 0.1, weight_decay=0.2), marks=pytest.mark.full),
    ],
)
def test_the_optimizer_takes_the_same_steps(make, export, tmp_path):
    model, x, target = nn.Linear(3, 2), torch.randn(4, 3), torch.randn(4, 2)
    optimizer = make(model.parameters())
    export(model, x, target, loss=F.mse_loss, optimizer=optimizer, check=False)
    ours = built(tmp_path / "m.gdl")
    for _ in range(3):
        ours.step(x=x.numpy(), target=target.numpy())
        optimizer.zero_grad()
        F.mse_loss(model(x), target).backward()
        optimizer.step()
    close(torch.tensor(ours.get("weight")), model.weight.detach())


def test_an_optimizer_that_gdl_lacks_is_refused(export):
    model, x = nn.Linear(3, 2), torch.randn(4, 3)
    for optimizer, reason in (
        (torch.optim.Adam(model.parameters(), amsgrad=True), "`amsgrad`"),
        (torch.optim.SGD([model.bias]), "does not treat every trained parameter alike"),
        (torch.optim.LBFGS(model.parameters()), "the optimizer LBFGS"),
    ):
        with pytest.raises(gradc.UnsupportedError, match=reason):
            export(model, x, loss=lambda y: y.sum(), optimizer=optimizer)
    with pytest.raises(gradc.InputError, match="an optimizer needs a loss"):
        export(model, x, optimizer="sgd(1)")


def test_a_module_on_the_meta_device_needs_no_weights(tmp_path):
    with torch.device("meta"):
        model, x = nn.Sequential(nn.Linear(100_000, 100_000), nn.ReLU()), torch.empty(2, 100_000)
    done = gradc.torch.export(model, x, tmp_path / "m.gdl")
    assert done.weights is None and done.checked == "not held against the eager module"
    assert "layer layers = [Linear(100000, 100000), relu]" in done.model.read_text()


def fills_rows(m, x):
    out, h = x.new_zeros(2, len(x), 3), m.fc(x[0])
    for t in range(len(x)):
        h = m.fc(h * x[t]).tanh()
        out[:, t] = h
    return out


def fills_all_but_one(m, x):
    out = torch.ones_like(x)
    for t in reversed(range(len(x) - 1)):
        out[t] = m.fc(x[t] * x[t + 1])
    return out


def sums(m, x):
    return sum(m.fc(row).square().mean() * (t + 1) for t, row in enumerate(x)) / math.sqrt(len(x)) - math.log(len(x))


def both_ways(m, x):
    h, ahead, back = x[0], [], []
    for row in x:
        ahead.append(h := m.fc(h + row).tanh())
    for row in reversed(ahead):
        back.insert(0, h := (h * row).sin())
    return torch.cat(back, 1)


def waves(m, x):
    before = now = x[0]
    for t in range(1, x.shape[0]):
        before, now = now, 2 * now - before + 0.1 * t * m.fc(now).sin()
    return now


def windows(m, x):
    return torch.stack([m.fc(x[t : t + 2]).amax(0) - x[-1 - t] for t in range(len(x) - 1)]).mean(0)


def nested(m, x):
    total = 0
    for row in x:
        for k in range(3):
            row = m.fc(row + k).tanh()
        total = total + row
    return total


class Looping(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function, self.fc = function, nn.Linear(3, 3)

    def forward(self, x):
        return self.function(self, x)


@pytest.mark.parametrize(
    "function",
    [
        both_ways,
        *(
            pytest.param(f, marks=pytest.mark.full)
            for f in (fills_rows, fills_all_but_one, sums, waves, windows, nested)
        ),
    ],
)
def test_a_python_loop_gets_a_run_time_count(function, export, tmp_path):
    model = Looping(function)
    text = export(model, torch.randn(6, 2, 3), dynamic_shapes=[{0: T}], check=False)
    assert text.count("fc(") <= 2 and "for t" in text
    ours = built(tmp_path / "m.gdl")
    for count in 3, 9:
        x = torch.randn(count, 2, 3)
        result = ours.forward(x=x.numpy())
        close(torch.tensor(result["y" if "y" in result else "loss"]), model(x).detach())
