"""Each architecture matches eager PyTorch in loss, gradients and buffers, in both modes and at two sizes."""

import copy

import pytest
import torch
from torch import nn

import gradc.torch
from architectures import ARCHITECTURES, SMALL, tokens, without_dropout
from compare import agree, built, close, same_gradients, score

SIZES = (3, 7), (2, 9)


def cases(*quick):
    return [pytest.param(name, marks=() if name in quick else pytest.mark.full) for name in ARCHITECTURES]


class WithLoss(nn.Module):
    def __init__(self, model, loss):
        super().__init__()
        self.model, self.loss = model, loss

    def forward(self, **inputs):
        target = inputs.pop("target") if self.loss else None
        return self.loss(self.model(**inputs), target) if self.loss else self.model(**inputs)


def prepared(name):
    """In f64 if it has batch norms, whose gradients on so small a batch keep few digits."""
    example = ARCHITECTURES[name]()
    wide = any(isinstance(module, nn.modules.batchnorm._BatchNorm) for module in example.model.modules())
    model = without_dropout(example.model).to(torch.float64 if wide else torch.float32)

    def inputs(size):
        found = example.inputs(*size)
        return {
            key: x.double() if wide and torch.is_tensor(x) and x.is_floating_point() else x for key, x in found.items()
        }

    return example, model, WithLoss(copy.deepcopy(model), example.loss), inputs


@pytest.mark.parametrize("budget", [pytest.param(None, marks=pytest.mark.full), "min"])
@pytest.mark.parametrize("name", cases("transformer_encoder"))
def test_compile(name, budget):
    example, model, eager, inputs = prepared(name)
    lean = gradc.torch.compile(
        model, inputs(SIZES[0]), dynamic_shapes=example.shapes, loss=example.loss, budget=budget, check=False
    )
    for training in True, False:
        for size in SIZES:
            agree(WithLoss(lean, None).train(training), eager.train(training), **inputs(size))
    assert len(lean.checked) <= 2, "a size made another build"


@pytest.mark.parametrize("name", cases("video"))
def test_export(name, tmp_path):
    """With the real dropout, export holds itself against the module. Without, this test does."""
    example, model, eager, inputs = prepared(name)
    path = tmp_path / f"{name}.gdl"
    gradc.torch.export(model, inputs(SIZES[0]), path, dynamic_shapes=example.shapes, loss=example.loss, check=False)
    ours = built(path, "--budget=min")
    for size in SIZES:
        given = inputs(size)
        arrays = {key: x.numpy() for key, x in given.items() if torch.is_tensor(x)}
        eager.train().zero_grad()
        result = eager(**given)
        loss = result if torch.is_tensor(result) else score(result)
        loss.backward()
        close(torch.tensor(ours.grad(**arrays).loss), loss.detach())
        theirs = {key: p.grad for key, p in eager.model.named_parameters() if p.grad is not None}
        same_gradients({key: torch.tensor(ours.get_grad(key)) for key in theirs}, theirs)
        for key, buffer in eager.model.named_buffers():
            if key in ours.tensors:
                close(torch.tensor(ours.get(key)), buffer, key, 1e-3)
        result = eager.eval()(**given)
        close(torch.tensor(ours.forward(**arrays).loss), (result if torch.is_tensor(result) else result.loss).detach())
    frozen = {key for key, p in model.named_parameters() if not p.requires_grad}
    assert {key for key, tensor in ours.tensors.items() if tensor.role == "frozen"} == frozen


@pytest.mark.full
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_the_check_accepts_it_as_published(name):
    """In f32, and with its dropout."""
    example = ARCHITECTURES[name]()
    lean = gradc.torch.compile(example.model, example.inputs(*SIZES[0]), loss=example.loss)
    assert lean.checked == ["held against the eager module on the example"]


@pytest.mark.full
def test_hooks_that_a_library_adds_on_the_first_call_are_added_once():
    import transformers

    model = transformers.BertModel(transformers.BertConfig(**SMALL)).eval()
    inputs = {"input_ids": tokens(2, 5), "output_hidden_states": True}
    eager = copy.deepcopy(model)
    agree(gradc.torch.compile(model, inputs), eager, **inputs)
    assert len(model(**inputs).hidden_states) == 5
