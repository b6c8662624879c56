"""A model's text, built to run on PyTorch's own tensors."""

from __future__ import annotations

import os
import platform
import re
import threading
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

import torch
from torch import Tensor

from .. import toolchain
from ..errors import InputError
from ..library import Instance, Library, Options
from .code import Value
from .dims import Sizes
from .graph import Slot
from .sketches import RESULTS, Sketch

_GPU_ALIGNMENT = 64

# The loss is 0, and sends each output the gradient that the caller has for it.
_PRELUDE = """
fn gradc_fitted(y, shape, type) { return cast(reshape(y, shape), type) }
fn gradc_nothing() { return zeros([]) }
fn gradc_pull(y, dy) { return zeros([]) }
grad fn gradc_pull(y, dy, one) { return dy, none }
"""


@dataclass(frozen=True)
class BuildOptions:
    budget: int | str | None = None
    disk_budget: int | str | None = None
    disk_folder: str | os.PathLike[str] | None = None
    store: Mapping[str, str] = field(default_factory=dict)
    bf16: bool = False
    threads: int = 1
    training: bool = True  # whether `training` is true in every entry point
    rand: float | None = None  # what every draw gives
    optimization: str = "-O2"

    def flags(self, device: torch.device) -> list[str]:
        gpu = device.type == "cuda"
        values = {"--budget": self.budget, "--host-budget" if gpu else "--disk-budget": self.disk_budget}
        flags = [f"{flag}={value}" for flag, value in values.items() if value is not None]
        flags += ["--bf16"] * self.bf16 + ["--training"] * self.training + ["--borrow"]
        if gpu:
            return [*flags, "--target=cuda", "--device-pointers", *["--tf32"] * torch.backends.cuda.matmul.allow_tf32]
        return [*flags, f"--threads={self.threads}", f"--isa={_instruction_set()}"]


def _instruction_set() -> str:
    if platform.machine() in ("aarch64", "arm64"):
        return "neon"
    return {"AVX512": "avx512", "AVX2": "avx2"}.get(torch.backends.cpu.get_cpu_capability(), "portable")


class Wanted(NamedTuple):
    """Which gradients a program computes, from those of which outputs."""

    seeds: tuple[str, ...]
    inputs: tuple[str, ...]
    parameters: tuple[Slot, ...]


def _runnable(text: str, sketch: Sketch, wanted: Wanted) -> str:
    model, results = text.split(RESULTS)
    for name in wanted.inputs:
        model = re.sub(rf"(?m)^input {sketch.inputs[name]}:", r"grad \g<0>", model)
    precision = "precision f64\n" if sketch.precision == torch.float64 else ""
    lines, pulls = [precision + _PRELUDE, model.removeprefix(precision)], ["gradc_nothing()"]
    for k, (name, form) in enumerate(zip(sketch.outputs, results.strip().splitlines())):
        lines.append(f"output gradc_result{k} = gradc_fitted({form})")
        if name in wanted.seeds:
            lines.append(f"input gradc_seed{k}: {form.split()[-1]}[gradc_result{k}.shape]")
            pulls.append(f"gradc_pull(gradc_result{k}, gradc_seed{k})")
    return "\n".join([*lines, f"loss = {' + '.join(pulls)}", ""])


def _stored(slots: Sequence[Slot], store: Mapping[str, str]) -> dict[Slot, str]:
    """As --store chooses, but only among those that PyTorch has frozen: a build freezes whatever it does not reach."""
    frozen = [slot for slot in slots if slot.learns and slot.ndim > 1 and not slot.tensor.requires_grad]
    forms: dict[Slot, str] = {}
    for glob, form in store.items():
        if not (
            found := [slot for slot in frozen if any(fnmatchcase(slot.full_name, glob + end) for end in ("", ".*"))]
        ):
            raise InputError(f"`store` has {glob!r}, which matches no matrix or kernel that has requires_grad=False")
        forms |= dict.fromkeys(found, form)
    return forms


def _lendable(tensor: Tensor) -> Tensor:
    return tensor if is_lendable(tensor) else tensor.clone(memory_format=torch.contiguous_format)


def make_lendable(slots: Sequence[Slot], written: Container[Slot]) -> None:
    """Programs take row-major tensors, so a weight with its channels last is laid out anew. A constant may be a view
    of something else, and is copied for each call instead."""
    for slot in slots:
        tensor = slot.tensor
        if tensor.is_meta:
            raise InputError("a module on the meta device has no weights to run on")
        if not is_lendable(tensor) and (slot.is_parameter or slot in written):
            tensor.data = _lendable(tensor.data)
            tensor.grad = None if tensor.grad is None else _lendable(tensor.grad)


def is_lendable(tensor: Tensor) -> bool:
    return (
        tensor.layout == torch.strided
        and not tensor.is_neg()
        and tensor.is_contiguous()
        and not (tensor.is_cuda and tensor.data_ptr() % _GPU_ALIGNMENT)
    )


def _addresses(tensors: Sequence[Tensor | None]) -> list[int]:
    return [0 if tensor is None else tensor.data_ptr() for tensor in tensors]


class Program:
    """The library is built at once. Its workspace is made by the first run, and lasts until `close`."""

    def __init__(self, text: str, sketch: Sketch, wanted: Wanted, options: BuildOptions, device: torch.device) -> None:
        if device.type not in ("cpu", "cuda"):
            raise InputError(f"gradc runs on the CPU and on CUDA, but the model is on {device}")
        self.wanted, self.options, self.device = wanted, options, device
        self.source = _runnable(text, sketch, wanted)
        self.sketch, slots, trained = sketch, sketch.slots, set(wanted.parameters)
        self.flags = [*options.flags(device), f"--entries={'forward,grad' if wanted.seeds else 'forward'}"]
        idle = [slot for slot in slots if slot.learns and slot not in trained]
        self.flags += [f"--freeze={slot.full_name}" for slot in idle if wanted.seeds or not slot.tensor.requires_grad]
        self.flags += [f"--store={slot.full_name}={form}" for slot, form in _stored(slots, options.store).items()]
        fixed = [f"--rand={options.rand}"] if options.rand else []
        self.library = Library(
            toolchain.build(
                self.source, self.flags + fixed, cuda=device.type == "cuda", optimization=options.optimization
            )
        )
        by_name = {slot.full_name: slot for slot in slots}
        self.slots = [by_name[name] for name in self.library.tensors]
        self._lock = threading.RLock()
        self._instance: Instance | None = None
        self._owner: tuple[int, int] = 0, 0  # the process and the stream that it was made for
        self._copied: dict[Slot, tuple[object, ...]] = {}

    def plan(self) -> str:
        return toolchain.plan(self.source, self.flags)

    def close(self) -> None:
        with self._lock:
            if self._instance:
                self._instance.close()
            self._instance, self._copied = None, {}

    def _open(self) -> Instance:
        gpu = self.device.type == "cuda"
        owner = os.getpid(), torch.cuda.current_stream(self.device).cuda_stream if gpu else 0
        if not self._instance or owner != self._owner:
            self.close()
            options, folder = Options(threads=self.options.threads, stream=owner[1]), self.options.disk_folder
            options.disk_folder = None if folder is None else os.fsencode(folder)
            memory = torch.empty(self.library.bytes, dtype=torch.uint8, device=self.device) if gpu else None
            if memory is not None:
                options.memory, options.memory_bytes, options.device = (
                    memory.data_ptr(),
                    len(memory),
                    memory.device.index,
                )
            self._instance, self._owner = Instance(self.library, options, memory), owner
        return self._instance

    def _refresh_copies(self, instance: Instance, values: Mapping[Value, Tensor]) -> None:
        """A frozen parameter that is stored narrow, or on the disk, is gradc's own. To set any other does nothing."""
        trained = set(self.wanted.parameters)
        for slot in (slot for slot in self.slots if slot.is_parameter and slot not in trained):
            tensor = values[slot]
            state = id(tensor), tensor.data_ptr(), tensor._version
            if self._copied.get(slot) != state:
                instance.set(slot.full_name, tensor.data_ptr(), tensor.nbytes)
                self._copied[slot] = state

    def run(
        self,
        entry: str,
        sizes: Sizes,
        draw: int,
        tensors: Mapping[Value, Tensor],
        outputs: Sequence[Tensor] | None,
        seeds: Sequence[Tensor] = (),
        gradients: Mapping[Value, Tensor] | None = None,
    ) -> None:
        """`tensors` has each input and each slot, and `gradients` each of those that is wanted."""
        ports, gradients = self.sketch.traces[True].inputs, gradients or {}
        self._check(tensors)
        values = [_lendable(tensors[slot]) for slot in self.slots]
        inputs = [*map(_lendable, (*(tensors[value] for value in ports.values()), *seeds))]
        unseeded = [None] * (len(self.wanted.seeds) - len(seeds))
        results: list[Tensor | None] = [*outputs, None] if outputs else [None] * (len(self.sketch.outputs) + 1)
        results += [gradients.get(ports[name]) for name in self.wanted.inputs]
        with self._lock:
            instance = self._open()
            lent = _addresses([gradients.get(slot) for slot in self.slots]) if seeds else None
            instance.lend(_addresses(values), lent)
            if self.options.store or self.options.disk_budget:
                self._refresh_copies(instance, tensors)
            try:
                instance.run(entry, draw, list(sizes.values()), _addresses(inputs + unseeded), _addresses(results))
            except InputError as error:
                raise InputError(self._with_line(str(error))) from None

    def _check(self, tensors: Mapping[Value, Tensor]) -> None:
        """The module may have been converted or moved since forward."""
        if strays := {x.device for x in tensors.values()} - {self.device}:
            raise InputError(f"the model and its inputs must be on one device, not on {self.device} and {strays.pop()}")
        for slot in self.slots:
            if tensors[slot].dtype != slot.dtype or tensors[slot].shape != slot.shape:
                raise InputError(f"{slot.full_name!r} has changed its type or its shape in the midst of a call")

    def _with_line(self, message: str) -> str:
        """The user has never seen the file that a message names, but knows the names in its lines."""
        found = re.match(rf"{toolchain.NAME}\.gdl:(\d+): (.*)", message)
        return f"{found[2]}, in `{self.source.splitlines()[int(found[1]) - 1].strip()}`" if found else message
