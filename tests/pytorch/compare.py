"""Runs a module and its import side by side."""

import copy
import importlib.util
import os
import subprocess
from unittest import mock

import torch
from torch.utils import _pytree as pytree

import gradc.torch
from gradc import toolchain


def close(ours, theirs, what="", floor=0.0, tolerance=None):
    """Within a share of the largest element."""
    assert ours.shape == theirs.shape and ours.dtype == theirs.dtype, what
    if not theirs.is_floating_point() or not theirs.numel():
        assert torch.equal(ours, theirs), what
        return
    tolerance = tolerance or (1e-6 if theirs.dtype == torch.float64 else 2e-4)
    scale = max(
        float(
            theirs.detach()[theirs.isfinite()].abs().sum().clamp(max=theirs.detach().nan_to_num(0, 0, 0).abs().max())
        ),
        floor,
    )
    torch.testing.assert_close(ours, theirs, rtol=0, atol=tolerance * scale + 1e-30, msg=lambda text: f"{what}: {text}")


def same_gradients(ours, theirs):
    """Each is a dict of tensors, or of None."""
    assert [name for name, x in ours.items() if x is None] == [name for name, x in theirs.items() if x is None]
    known = {name: x for name, x in theirs.items() if x is not None}
    floor = 1e-2 * max((float(x.abs().max()) for x in known.values()), default=0)
    for name, x in known.items():
        close(ours[name], x, f"the gradient of {name}", floor)


def gradients(model):
    return {name: parameter.grad for name, parameter in model.named_parameters()}


def same_modules(ours, theirs):
    same_gradients(gradients(ours), gradients(theirs))
    for (name, x), y in zip(ours.named_buffers(), theirs.buffers(), strict=True):
        close(x, y, name, 1e-3)


def tensors(result):
    return [leaf for leaf in pytree.tree_leaves(result) if isinstance(leaf, torch.Tensor)]


def score(result):
    """The loss, or else something of every float."""
    if getattr(result, "loss", None) is not None:
        return result.loss
    floats = [x for x in tensors(result) if x.requires_grad]
    return sum((x * torch.arange(1.0, 1 + x.numel()).sin().view(x.shape)).nan_to_num(0, 0, 0).sum() for x in floats)


def agree(lean, eager, *args, **kwargs):
    """One forward and backward pass of each, from no gradients."""
    found = []
    for module in lean, eager:
        module.zero_grad()
        own = pytree.tree_map_only(
            torch.Tensor, lambda x: x.detach().clone().requires_grad_(x.requires_grad), (args, kwargs)
        )
        result = module(*own[0], **own[1])
        if isinstance(total := score(result), torch.Tensor):
            total.backward()
        found.append((tensors(result), {k: x.grad for k, x in enumerate(tensors(own))}))
    for k, (x, y) in enumerate(zip(found[0][0], found[1][0], strict=True)):
        close(x, y, f"result {k}")
    same_gradients(found[0][1], found[1][1])
    same_modules(lean, eager)


def twins(model, *args, **options):
    """The module compiled, and a copy that stays eager. The test's comparison is then the only one."""
    eager = copy.deepcopy(model)
    return gradc.torch.compile(model, args, **{"check": False} | options), eager


def built(path, *options):
    """An exported model, by way of the command line and its wrapper for NumPy, with its weights."""
    name = f"{path.stem}_c"
    command = [toolchain.compiler(), path, "-o", path.with_name(f"{name}.c"), "--python", "--isa=portable", *options]
    subprocess.run(command, check=True)
    runtime = toolchain.compiler().parent / "runtime" / "libgradc-runtime.a"
    flags = {"CFLAGS": "-O0 -DGRADC_LINKED", "LDFLAGS": str(runtime)}
    spec = importlib.util.spec_from_file_location(name, path.with_name(f"{name}.py"))
    wrapper = importlib.util.module_from_spec(spec)
    with mock.patch.dict(os.environ, flags):
        spec.loader.exec_module(wrapper)
        model = wrapper.Model()
    assert model.load(path.with_suffix(".safetensors")) == []
    return model
