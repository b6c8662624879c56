"""Holds an imported model against the eager module: its results, its gradients and its buffers."""

from __future__ import annotations

import contextlib
import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import CheckpointFunction

from ..errors import MismatchError
from .boundary import Inputs, results_of
from .code import Value
from .hazards import attributes_restored
from .program import BuildOptions, Program, Wanted, make_lendable
from .tracing import ordinary_modes
from .versions import Case, device_of

log = logging.getLogger("gradc")

# Random values cannot agree, so on both sides every uniform draw gives this, which dropout keeps.
DRAW = 1 - 2**-10
_NORMAL = math.sqrt(-2 * math.log(DRAW)) * math.cos(2 * math.pi * DRAW)

_SAMPLES = 4096  # of each tensor, so that no second set of gradients is ever held
_TOLERANCES = {torch.float32: 2e-3, torch.float64: 1e-5}  # a model in f64 may well have parts in f32

Findings = dict[tuple[str, str], Tensor]  # by kind and name

_DRAWN: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("rand", "rand_like"), lambda *_: DRAW),
    **dict.fromkeys(("randn", "randn_like"), lambda *_: _NORMAL),
    "uniform_": lambda _, lo=0, hi=1: lo + (hi - lo) * DRAW,
    "normal_": lambda _, mean=0, std=1: mean + std * _NORMAL,
    "normal": lambda mean, std=1, *_: mean + std * _NORMAL,
    "bernoulli_": lambda _, p=0.5: 1 - p <= DRAW,
    "bernoulli": lambda x, p=None: 1 - (x if p is None else p) <= DRAW,
    "randint": lambda a, b, size=None: int(a * DRAW) if size is None else a + int((b - a) * DRAW),
    "randperm": torch.arange,
}


class _Steady(TorchDispatchMode):
    """Fixes every draw. With `jitter`, it also disturbs each product by a few roundings."""

    def __init__(self, jitter: bool) -> None:
        super().__init__()
        self.jitter = jitter

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func.overloadpacket.__name__
        if name == "native_dropout":
            return args[0] / (1 - args[1]), torch.ones_like(args[0], dtype=torch.bool)
        result = func(*args, **(kwargs or {}))
        if name in _DRAWN:
            result.copy_(torch.as_tensor(_DRAWN[name](*args), dtype=None if name == "randperm" else torch.float64))
        if self.jitter and name in ("mm", "addmm", "bmm", "convolution"):
            result.mul_(1 + 16 * torch.finfo(result.dtype).eps * torch.randn_like(result))
        return result


def _sample(tensor: Tensor) -> Tensor:
    flat = tensor.detach().flatten()
    if len(flat) <= _SAMPLES:
        return flat.to("cpu", torch.float64, copy=True)
    picks = torch.randint(len(flat), (_SAMPLES,), generator=torch.Generator().manual_seed(0), device="cpu")
    share = flat.norm() * math.sqrt(_SAMPLES / len(flat)) if flat.is_floating_point() else flat.new_zeros(())
    return torch.cat([flat[picks].double(), share[None].double()]).cpu()  # the norm speaks for a sparse gradient


def _seed(like: Tensor) -> Tensor:
    noise = torch.randn(like.shape, dtype=like.dtype, generator=torch.Generator().manual_seed(1), device="cpu")
    return noise.to(like.device) if like.ndim else torch.ones_like(like)


@contextlib.contextmanager
def _undisturbed(case: Case, inputs: Inputs, random: bool) -> Iterator[None]:
    """Lets the eager module run, and leaves no mark of it."""
    device = device_of(inputs, case.version.slots)
    model = inputs.callee.model
    buffers = [(tensor, tensor.clone()) for tensor in (*model.buffers(), *(s.tensor for s in case.trace.written))]
    with contextlib.ExitStack() as stack:
        stack.enter_context(attributes_restored(model))
        stack.enter_context(torch.random.fork_rng([device] if device.type == "cuda" else []))
        stack.enter_context(mock.patch.object(CheckpointFunction, "apply", lambda run, _, *args: run(*args)))
        for hooks in filter(None, (parameter._backward_hooks for parameter in model.parameters())):
            stack.enter_context(mock.patch.dict(hooks, clear=True))
        if random:  # fused kernels draw out of sight
            stack.enter_context(sdpa_kernel(SDPBackend.MATH))
        if random and device.type == "cuda":
            stack.enter_context(torch.backends.cudnn.flags(enabled=False))
        try:
            yield
        finally:
            for tensor, value in buffers:
                tensor.data.copy_(value)


def _names(case: Case, wanted: Wanted) -> dict[Value, str]:
    names: dict[Value, str] = {case.version.trace.inputs[name]: name for name in wanted.inputs}
    return names | {slot: slot.full_name for slot in wanted.parameters}


def _eager(case: Case, inputs: Inputs, wanted: Wanted, keeps_both: bool, jitter: bool) -> Findings:
    version, random = case.version, case.version.random
    tensors = {name: x.detach().clone().requires_grad_(name in wanted.inputs) for name, x in inputs.tensors.items()}
    with _undisturbed(case, inputs, random):
        with _Steady(jitter) if random or jitter else contextlib.nullcontext():
            outputs = results_of(*inputs.call(tensors), keeps_both=keeps_both).tensors
        found = {("result", name): _sample(outputs[name]) for name in version.sketch.outputs}
        found |= {("buffer", slot.full_name): _sample(slot.tensor) for slot in version.slots if not slot.is_parameter}
        owners = [*(tensors[name] for name in wanted.inputs), *(slot.tensor for slot in wanted.parameters)]
        seeds = [outputs[name] for name in wanted.seeds if outputs[name].requires_grad]
        gradients = (
            torch.autograd.grad(seeds, owners, [*map(_seed, seeds)], allow_unused=True)
            if seeds
            else [None] * len(owners)
        )
    for name, owner, gradient in zip(_names(case, wanted).values(), owners, gradients):
        found["gradient of", name] = _sample(torch.zeros_like(owner) if gradient is None else gradient.to_dense())
    return found


def _compiled(case: Case, inputs: Inputs, wanted: Wanted, program: Program) -> Findings:
    version = case.version
    make_lendable(version.slots, version.trace.written)
    tensors: dict[Value, Tensor] = {
        value: inputs.tensors[name].detach() for name, value in version.trace.inputs.items()
    }
    changing = set().union(*(trace.written for trace in version.sketch.traces.values()))
    tensors |= {slot: slot.tensor.clone() if slot in changing else slot.tensor for slot in version.slots}
    outputs, names = case.blank_outputs(program.device), _names(case, wanted)
    gradients = {owner: tensors[owner].new_empty(tensors[owner].shape) for owner in names}
    seeds = [_seed(outputs[name]) for name in wanted.seeds]
    try:
        program.run("grad" if seeds else "forward", case.sizes, 0, tensors, list(outputs.values()), seeds, gradients)
    finally:
        program.close()
    found = {("result", name): _sample(output) for name, output in outputs.items()}
    found |= {("buffer", slot.full_name): _sample(tensors[slot]) for slot in version.slots if not slot.is_parameter}
    return found | {("gradient of", name): _sample(gradients[owner]) for owner, name in names.items()}


def _size(x: Tensor) -> float:
    return float(x.square().mean().sqrt()) if len(x) else 0


def _errors(ours: Findings, theirs: Findings) -> dict[tuple[str, str], float]:
    """Each is relative. A gradient that ought to be 0 is only rounding, so each is also measured by the largest."""
    sizes = {key: _size(x[x.isfinite()]) for key, x in theirs.items()}
    largest = max((size for (kind, _), size in sizes.items() if kind == "gradient of"), default=0)
    errors = dict.fromkeys(theirs, math.inf)
    for key, x in ((key, x) for key, x in theirs.items() if x.shape == ours[key].shape):
        floor = 1e-3 * largest + 1e-30 if key[0] == "gradient of" else 1e-6
        errors[key] = _size((ours[key] - x)[x.isfinite()].nan_to_num(math.inf)) / (sizes[key] + floor)
    return errors


def _with_rounding(tolerance: float, rounding: dict[tuple[str, str], float]) -> dict[str, float]:
    """What to allow for each kind, given what a few roundings do to the eager module itself. One that tips a ReLU or a
    maximum changes a gradient by far more than its own size."""
    worst = {kind: max(error for key, error in rounding.items() if key[0] == kind) for kind, _ in rounding}
    return {kind: tolerance * (10 if kind == "gradient of" else 1) + 4 * error for kind, error in worst.items()}


def hold(case: Case, inputs: Inputs, options: BuildOptions, *, training: bool = True, gradients: bool = True) -> None:
    """Raises unless the two agree, as nearly as the model lets rounding matter. The module is in the right mode."""
    version, keeps_both, tolerance = case.version, not options.training, _TOLERANCES[case.version.sketch.precision]
    if version.random or options.bf16 or options.store:
        plain = BuildOptions(threads=options.threads, training=options.training, optimization="-O1")
        options = replace(plain, rand=DRAW if version.random else None)
    with contextlib.ExitStack() as stack:
        for mode in ordinary_modes():
            stack.enter_context(mode)
        wanted = version.wanted(version.seeds, version.learners(inputs) if gradients else set())
        program = version.program(wanted, options, device_of(inputs, version.slots))
        wanted = wanted if training else Wanted((), (), ())
        theirs = _eager(case, inputs, wanted, keeps_both, jitter=False)
        errors = _errors(_compiled(case, inputs, wanted, program), theirs)
        if max(errors.values(), default=0) <= tolerance:
            return
        allowed = _with_rounding(tolerance, _errors(_eager(case, inputs, wanted, keeps_both, jitter=True), theirs))
    if wrong := [key for key in errors if errors[key] > allowed[key[0]]]:
        kind, name = wrong[0]
        others = f", and {len(wrong) - 1} more differ too" if len(wrong) > 1 else ""
        raise MismatchError(
            f"the imported model does not match the eager module: the {kind}{f' {name!r}' if name else ''} is off by "
            f"{errors[wrong[0]]:.1%}{others}. The module may take another path while it is traced, or keep state in "
            "Python. Compile its parts to find the one that differs"
        )
