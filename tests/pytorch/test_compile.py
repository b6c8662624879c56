"""A compiled module behaves as the module does."""

import copy
import os
import pickle
import subprocess
import sys

import pytest
import torch
from torch import nn
from torch.export import Dim
from torch.nn import functional as F

import gradc
import gradc.torch
from architectures import Video
from compare import agree, close, gradients, same_gradients, same_modules, twins


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.norm, self.last = nn.Linear(4, 6), nn.BatchNorm1d(6), nn.Linear(6, 3)
        self.unused = nn.Linear(2, 2)
        self.scale = 2.0

    def forward(self, x, label):
        return F.cross_entropy(self.last(self.norm(self.first(x)).tanh()) * self.scale, label)


def batch(rows=5):
    return torch.randn(rows, 4), torch.randint(3, (rows,))


B = Dim("B", max=8)


@pytest.fixture(scope="module")
def shared():
    return twins(Net(), *batch(), dynamic_shapes=({0: B}, {0: B}))


@pytest.fixture
def pair(shared):
    lean, eager = shared
    lean.load_state_dict(eager.state_dict())
    for module in shared:
        module.train().zero_grad()
    return shared


def test_it_trains_the_models_own_tensors(pair):
    lean, eager = pair
    model = lean.__wrapped__
    addresses = [x.data_ptr() for x in model.state_dict().values()]
    optimizers = [
        torch.optim.AdamW([p for name, p in m.named_parameters() if name != "first.bias"], 0.05) for m in (model, eager)
    ]
    for rows in 5, 8, 3:
        x, label = batch(rows)
        for module, optimizer in zip(pair, optimizers):
            module.zero_grad()
            module(x, label=label).backward()
            optimizer.step()
    assert list(lean.state_dict()) == list(eager.state_dict())
    assert [x.data_ptr() for x in lean.state_dict().values()] == addresses
    for (name, x), y in zip(model.state_dict().items(), eager.state_dict().values()):
        close(x, y, name)
    assert model.unused.weight.grad is None


def test_gradients_accumulate_in_place(pair):
    batches = [batch() for _ in range(4)]
    for module in pair:
        (module(*batches[0]) / 4).backward()
        address = module.last.weight.grad.data_ptr()
        (3 * module(*batches[1]) - module(*batches[2])).backward()
        assert module.last.weight.grad.data_ptr() == address
    same_modules(*pair)
    for module in pair:
        loss = module(*batches[3])
        module.zero_grad()
        loss.backward(retain_graph=True)
        loss.backward()
    same_modules(*pair)


def test_two_losses_wait_for_one_backward(pair):
    batches = batch(), batch()
    for module in pair:
        (module(*batches[0]) * module(*batches[1])).backward(retain_graph=True)
    same_modules(*pair)


def test_autograd_grad_and_hooks_on_parameters_see_the_gradient(pair):
    inputs, found = batch(), []
    for module in pair:
        module(*inputs).backward()
        asked = torch.autograd.grad(module(*inputs), [module.last.weight])
        hook = module.last.bias.register_hook(lambda gradient: -2 * gradient)
        module(*inputs).backward(inputs=[module.last.bias, module.norm.weight])
        hook.remove()
        found.append(asked[0])
    close(*found)
    same_modules(*pair)


def test_no_grad_makes_no_graph_but_updates_the_statistics(pair):
    inputs = batch()
    with torch.no_grad():
        losses = [module(*inputs) for module in pair]
    assert not losses[0].requires_grad and all(x is None for x in gradients(pair[0]).values())
    close(*losses)
    same_modules(*pair)


def test_a_change_between_forward_and_backward_is_an_error(pair):
    loss = pair[0](*batch())
    pair[0].last.weight.detach().add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_bad_inputs_get_plain_errors(pair):
    lean, _ = pair
    with pytest.raises(gradc.InputError, match=r"B is 9, but it must be from 1 to 8"):
        lean(*batch(9))
    with pytest.raises(gradc.InputError, match=r"memory is planned for the example's, \(5, 4\)"):
        lean(torch.randn(5, 7), batch()[1])
    with pytest.raises(gradc.InputError, match="B is 4, but an earlier axis makes it 5"):
        lean(batch()[0], batch(4)[1])
    with pytest.raises(gradc.InputError, match=r"an index is outside 0 \.\. 2, in `.*cross_entropy"):
        lean(batch()[0], torch.full((5,), 3))
    assert lean(torch.full((5, 4), torch.nan), batch()[1]).isnan()
    agree(*pair, *batch())


def test_it_follows_each_layers_mode_and_attributes_and_what_is_frozen():
    pair = twins(Net(), *batch(), dynamic_shapes=({0: B}, {0: B}))
    for module in pair:
        module.norm.eval()
        module.scale = 0.5
        module.first.weight.requires_grad_(False)
        module.last.weight = nn.Parameter(torch.arange(18.0).view(6, 3).T / 9)
    assert pair[0].__wrapped__.scale == 0.5 and pair[0].training
    agree(*pair, *batch(1))


@pytest.mark.full
def test_copies_and_pickles_are_modules_of_their_own(pair):
    for other in copy.deepcopy(pair[0]), pickle.loads(pickle.dumps(pair[0])):
        agree(other, copy.deepcopy(pair[1]), *batch())
        assert pair[0].last.weight.grad is None and other.last is other.__wrapped__.last


def test_the_plan_and_the_budget(pair):
    pair[0](*batch())
    assert "first" in pair[0].plan() and 0 < pair[0].bytes < 1 << 20
    with pytest.raises(gradc.BuildError, match="no plan fits in 100 bytes: the smallest budget that works is"):
        twins(Net(), *batch(), budget=100)


def test_a_build_is_cached_and_a_missing_compiler_is_named(pair, monkeypatch):
    monkeypatch.setenv("PATH", "")
    agree(*twins(Net(), *batch(), dynamic_shapes=({0: B}, {0: B})), *batch())
    monkeypatch.setenv("CC", "no-such-cc")
    with pytest.raises(gradc.BuildError, match="cannot run 'no-such-cc': install GCC or Clang"):
        twins(Net(), *batch())


def test_a_backbone_on_every_frame_keeps_only_its_inputs():
    model, video, label = Video().double(), torch.randn(4, 2, 3, 6, 6).double().requires_grad_(), torch.tensor([1, 3])
    eager = copy.deepcopy(model)
    model.backbone = gradc.torch.compile(model.backbone, video[0])
    assert list(model.state_dict()) == list(eager.state_dict())
    agree(model, eager, video, label)
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda _: None):
        model.backbone(video[1])
    own = {x.data_ptr() for x in (video[1], *model.backbone.state_dict().values())}
    assert saved and {x.data_ptr() for x in saved} <= own


def test_dropout_is_replayed_and_follows_the_seed():
    x = torch.ones(400, requires_grad=True)
    lean = gradc.torch.compile(nn.Sequential(nn.Dropout(0.25)), x)
    torch.manual_seed(3)
    first, second = lean(x), lean(x)
    assert 60 < (first == 0).sum() < 140 and not torch.equal(first, second)
    first.sum().backward()
    assert torch.equal(x.grad, first)
    torch.manual_seed(3)
    assert torch.equal(lean(x), first)


class Running(nn.Module):
    """Its result depends on a buffer that it changes."""

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(3))
        self.register_buffer("level", torch.ones(3))

    def forward(self, batch, *, power=2):
        y = (batch["x"] * self.weight * self.level.clone()) ** power
        self.level = 0.5 * self.level + y.detach().mean(0)
        return {"y": y, "where": (y.argmax(1), None), "size": y.norm(dim=1)}


def test_backward_sees_the_buffers_that_forward_saw():
    inputs = [{"x": torch.randn(2, 3)} for _ in range(2)]
    pair = twins(Running(), inputs[0])
    for module in pair:
        first, second = (module(x, power=2) for x in inputs)
        assert first["where"][1] is None and not first["where"][0].requires_grad
        (first["y"].sum() + second["y"].mean()).backward()
    same_modules(*pair)


@pytest.mark.full
@pytest.mark.parametrize("frames", [1, 2, 4, 12])
def test_a_loop_of_any_count(frames):
    def inputs(count):
        return torch.randn(count, 2, 3, 6, 6).double(), torch.tensor([0, 4])

    pair = twins(Video().double(), *inputs(6), dynamic_shapes=({0: Dim("T", max=12)}, None))
    agree(*pair, *inputs(frames))
    assert len(pair[0].checked) == (1 if frames > 2 else 2)


class Irregular(nn.Module):
    def forward(self, x):
        h = x[0]
        for t in range(len(x)):
            h = (h * x[t]).sin() if t != 9 else h.cos()
        return h * 2 if x.shape[1] > 3 else h


@pytest.mark.full
def test_what_python_does_only_at_other_sizes_is_followed():
    shapes = [{0: Dim("T", max=12), 1: B}]
    pair = twins(Irregular(), torch.randn(6, 2, requires_grad=True), dynamic_shapes=shapes)
    for shape in (11, 2), (6, 5), (8, 3):
        agree(*pair, torch.randn(shape, requires_grad=True))


class Deep(nn.Module):
    def __init__(self, width=32):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(6))
        self.memory = nn.ModuleList(nn.Linear(width, width) for _ in range(6))

    def forward(self, x):
        h = x
        for layer, memory in zip(self.layers, self.memory):
            h = h + (layer(h) * memory(x[:2]).sum(0)).tanh()
        return h.square().mean()


@pytest.mark.parametrize("rows", [pytest.param(4, marks=pytest.mark.full), 3000])
def test_rolled_layers_use_tensors_that_lie_anywhere(rows):
    model, x = Deep().double(), torch.randn(rows, 32).double()
    for parameter in reversed(list(model.parameters())):
        parameter.data = torch.cat([parameter.data.new_zeros(3), parameter.data.flatten()])[3:].view_as(parameter)
    lean, eager = twins(model, x, budget="min")
    assert "layers.*" in lean.plan()
    agree(lean, eager, x)
    for module in lean, eager:
        module(2 * x).backward()
    same_modules(lean, eager)


@pytest.mark.full
@pytest.mark.parametrize("options", [{"store": {"*": "bf16"}}, {"disk_budget": "1GiB", "budget": "min"}])
def test_frozen_weights_that_gradc_keeps_follow_the_models(options):
    model, x = Deep(128).requires_grad_(False), torch.randn(4, 128, requires_grad=True)
    for parameter in model.parameters():
        parameter.data = parameter.bfloat16().float()
    lean, eager = twins(model, x, check=True, **options)
    agree(lean, eager, x)
    for module in lean, eager:
        module.layers[2].weight.mul_(2)
    agree(lean, eager, x)


@pytest.mark.full
def test_bf16_is_near():
    x = torch.randn(8, 32)
    lean, eager = twins(Deep(), x, bf16=True, check=True)
    assert 1e-6 < abs(float(lean(x).detach() / eager(x).detach()) - 1) < 2e-2


@pytest.mark.full
def test_a_compiled_part_inside_a_compiled_whole():
    model = nn.Sequential(nn.Linear(3, 3), nn.Sequential(nn.Linear(3, 2), nn.Tanh()))
    eager, x = copy.deepcopy(model), torch.randn(2, 3)
    model[1] = gradc.torch.compile(model[1], x)
    agree(gradc.torch.compile(model, x), eager, x)


@pytest.mark.full
def test_distributed_data_parallel_gets_the_gradients(tmp_path):
    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/store", rank=0, world_size=1)
    try:
        lean, eager = twins(Deep(), torch.randn(4, 32))
        wrapped, buckets = nn.parallel.DistributedDataParallel(lean), []

        def halve(_, bucket):
            buckets.append(bucket)
            future = torch.futures.Future()
            future.set_result(bucket.buffer() / 2)
            return future

        wrapped.register_comm_hook(None, halve)
        for x in torch.randn(2, 4, 32):
            wrapped(x).backward()
            eager(x).backward()
            for parameter in eager.parameters():
                parameter.grad /= 2
            same_gradients(gradients(lean), gradients(eager))
    finally:
        torch.distributed.destroy_process_group()


RESIDENT = """
import resource, torch, gradc.torch
from torch import nn
def peak(): return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
def make(width): return nn.Sequential(*(m for _ in range(8) for m in (nn.Conv1d(width, width, 1), nn.Tanh())))
gradc.torch.compile(make(2), torch.randn(1, 2, 3), loss=lambda y: y.mean())
model, x, before = make(32), torch.randn(1, 32, 400_000), peak()
lean = gradc.torch.compile(model, x, loss=lambda y: y.square().mean(), budget="8MiB")
for _ in range(2): lean(x).backward()
print(peak() - before, lean.checked[0])
"""


@pytest.mark.full
def test_resident_memory_stays_near_the_budget_even_while_checking():
    """Eager PyTorch would store 400 MiB. The check may take 64 MiB."""
    done = subprocess.run([sys.executable, "-c", RESIDENT], capture_output=True, text=True, check=True, env=os.environ)
    growth, checked = done.stdout.split(" ", 1)
    assert float(growth) < 100 and "a smaller example" in checked and "a smaller example" in done.stderr
