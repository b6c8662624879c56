"""`export`, which writes a module as GDL and its tensors as safetensors."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor, nn

from .. import toolchain
from ..errors import Error, InputError, MismatchError
from .boundary import Callee, Inputs, example_inputs
from .checking import hold, log
from .dims import Dims, Sizes
from .examples import UNCHECKED, fitting_example
from .inventory import Inventory
from .lines import wrapped
from .optimizers import optimizer_line
from .program import BuildOptions
from .refusals import refusal
from .sketches import RESULTS, Sketch
from .translation import SHORTEST, Translator, in_mode
from .versions import Case, Version, signature, without_data

_ROOM = 1 << 30  # for the eager module, while it is held against the import
_LONGEST_TRACE = 20_000  # steps
_SIZES_TRIED = 4096


class Exported(NamedTuple):
    model: Path
    weights: Path | None  # None for a module on the meta device
    checked: str


def _general_text(translator: Translator, sketch: Sketch) -> str:
    """For every count of the module's loops. It must cover the example and, if that takes no long trace, the bounds."""
    looped, bounds = translator.looped, translator.dims.bounds
    if not looped:
        return sketch.text
    template, longest = translator.template(sketch), sketch.sizes | {dim: bounds[dim].high for dim in looped}
    steps = len(sketch.traces[True].nodes)
    for dim in looped:
        steps = steps * longest[dim] // sketch.sizes[dim]
    others = [sketch, translator.sketch(longest)] if steps <= _LONGEST_TRACE and longest != sketch.sizes else [sketch]
    if template and all(template.covers(other.text, other.sizes) for other in others):
        return template.text()
    what = f"a run-time {' and '.join(looped)}, as Python takes it for a number here and does something else for each"
    advice = "Make every turn of the loop alike, or leave that axis out of dynamic_shapes."
    raise refusal(list(looped.values()), what, advice)


def _other_branches(dims: Dims, sketch: Sketch) -> Iterator[tuple[Sizes, Any]]:
    """Sizes at which the module's Python takes another branch, each with its line."""
    for conditions in (trace.conditions for trace in sketch.traces.values()):
        for guard, place in conditions.branches.items():
            for dim in (dim for dim, symbol in conditions.symbols.items() if symbol in guard.free_symbols):
                low, high = dims.bounds[dim]
                tried = (sketch.sizes | {dim: n} for n in (high, *range(max(low, 2), min(high, _SIZES_TRIED))))
                if sizes := next((sizes for sizes in tried if not conditions.evaluate(guard, sizes)), None):
                    yield sizes, place


def _refuse_branches(translator: Translator, sketch: Sketch) -> None:
    for sizes, place in _other_branches(translator.dims, sketch):
        try:
            other = translator.sketch(sizes)
        except Error:
            raise
        except Exception:  # the branch was the module's own check of its inputs
            continue
        if other.text != sketch.text:
            at = ", ".join(f"{dim} = {n}" for dim, n in sizes.items() if n != sketch.sizes[dim])
            advice = "Give the Dim a `min` and a `max` between which the module always goes one way."
            raise refusal([place], f"a branch on a run-time size, which goes the other way at {at}", advice)


def _translated(inputs: Inputs, dims: Dims) -> Version:
    translator, sizes = Translator(without_data(inputs), dims, both_modes=True), dims.sizes_of(inputs)
    sizes = {dim: min(max(n, 2), dims.bounds[dim].high) for dim, n in sizes.items()}
    translator.traces(sizes)
    sizes |= {dim: min(max(sizes[dim], SHORTEST), dims.bounds[dim].high) for dim in translator.looped}
    sketch = translator.sketch(sizes)
    _refuse_branches(translator, sketch)
    return Version(_general_text(translator, sketch), sketch)


def _checked(inputs: Inputs, dims: Dims, version: Version) -> str:
    small, report = fitting_example(inputs, version.trace.eager_bytes, dims, _ROOM)
    if not small:
        return report
    if signature(small, dims) != signature(inputs, dims):
        version = _translated(small, dims)
    case = Case(version, dims.sizes_of(small), version.trace)
    options = BuildOptions(threads=torch.get_num_threads(), training=False, optimization="-O1")
    learns = bool(version.wanted(version.seeds, version.learners(small)).seeds)
    for training in (True, False) if learns else (False,):
        with in_mode(inputs.callee.model, training):
            hold(case, small, options, training=training)
    with in_mode(inputs.callee.model, False):
        _check_least_sizes(case, small, dims, options)
    return report


def _check_least_sizes(case: Case, inputs: Inputs, dims: Dims, options: BuildOptions) -> None:
    """No trace speaks for a size of 1, or for a loop of one or two turns."""
    for dim, least in ((dim, n) for dim, (low, _) in dims.bounds.items() for n in (1, 2) if low <= n < case.sizes[dim]):
        sizes = case.sizes | {dim: least}
        cut = {name: x[tuple(map(slice, dims.shape(name, x, sizes)))] for name, x in inputs.tensors.items()}
        try:
            hold(case._replace(sizes=sizes), inputs.having(cut), options, training=False)
        except MismatchError as error:
            advice = f"Give that Dim a `min` of {least + 1}."
            raise refusal([], f"what the module does when {dim} is {least}", advice) from error
        except Exception:  # one of the two refuses that size, and so says nothing wrong
            continue


def _for_people(version: Version, inputs: Inputs, optimizer: str | None) -> str:
    """Declares the outputs, and the inputs that require a gradient."""
    text, sketch = version.text.split(RESULTS)[0].rstrip(), version.sketch
    has_loss = "loss" in sketch.outputs.values()
    for name in (own for own in sketch.outputs.values() if own != "loss"):
        text, found = re.subn(rf"(?m)^{name} = ", f"output {name} = ", text)
        text += "" if found else f"\noutput {name} = {name}"
    for name in (sketch.inputs[name] for name, x in inputs.tensors.items() if x.requires_grad and has_loss):
        text = re.sub(rf"(?m)^input {name}:", f"grad input {name}:", text)
    if optimizer and not has_loss:
        raise InputError("an optimizer needs a loss: pass `loss`, or have the module return one")
    return wrapped(f"{text}\n{optimizer}\n" if optimizer else f"{text}\n")


def export(
    model: nn.Module,
    args: Any,
    path: str | os.PathLike[str],
    kwargs: Mapping[str, Any] | None = None,
    *,
    dynamic_shapes: Any = None,
    loss: Callable[..., Tensor] | None = None,
    optimizer: torch.optim.Optimizer | str | None = None,
    check: bool = True,
) -> Exported:
    """Writes the module to `path`, a .gdl file, and its parameters and buffers to a .safetensors file beside that.

    `args`, `kwargs`, `dynamic_shapes`, `loss` and `check` are as for `compile`. Without a `loss`, a result that is one
    float is the loss. `optimizer` is one of torch.optim's, or GDL such as "muon(lr = 0.02)".
    """
    path, inputs = Path(path), example_inputs(Callee(model, loss), args, kwargs)
    if path.suffix != ".gdl":
        raise InputError(f"the path must end in .gdl, but is {str(path)!r}")
    dims = Dims(inputs, dynamic_shapes, Inventory(model).all_names())
    version = _translated(inputs, dims)
    text = _for_people(version, inputs, None if optimizer is None else optimizer_line(optimizer, model))
    toolchain.validate(text)
    has_data = not any(x.is_meta for x in (*inputs.tensors.values(), *(slot.tensor for slot in version.slots)))
    checked = _checked(inputs, dims, version) if check and has_data else UNCHECKED
    (log.info if checked.endswith("the example") or not check else log.warning)("gradc: %s was %s", path, checked)
    weights = None if any(slot.tensor.is_meta for slot in version.slots) else path.with_suffix(".safetensors")
    heading = f"# {type(model).__name__}, exported from PyTorch. Initial values here are stand-ins: load its weights.\n"
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".gradc-") as scratch:
        Path(scratch, "model").write_text(heading + text, "utf-8")
        if weights:
            safetensors.torch.save_file(_tensors(version), Path(scratch, "weights"), {"format": "pt"})
            os.replace(Path(scratch, "weights"), weights)
        os.replace(Path(scratch, "model"), path)
    return Exported(path, weights, checked)


def _tensors(version: Version) -> dict[str, Tensor]:
    """safetensors takes no two that share memory."""
    found, storages = {}, set[int]()
    for slot in version.slots:
        tensor = slot.tensor.detach().contiguous()
        found[slot.full_name] = tensor.clone() if tensor.untyped_storage().data_ptr() in storages else tensor
        storages.add(tensor.untyped_storage().data_ptr())
    return found
