"""`compile`, and the module that it returns."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from ..errors import InputError
from .autograd import Invocation, Workspace, invoke
from .boundary import Callee, Inputs, example_inputs
from .checking import hold, log
from .dims import Dims
from .examples import UNCHECKED, fitting_example
from .inventory import Inventory
from .program import BuildOptions
from .settings import structure
from .tracing import is_eager
from .translation import Translator
from .versions import Case, Family, Version, signature, without_data

_LEAST_ROOM = 64 << 20  # for the eager module, while it is held against the import
_MANY_BUILDS = 8


class _Engine:
    """Finds, or makes and checks, the version that each call needs."""

    def __init__(self, example: Inputs, dims: Dims, options: BuildOptions, check: bool) -> None:
        self.example, self.dims, self.check = without_data(example), dims, check
        self.workspace, self.lock = Workspace(options), threading.RLock()
        self.families: dict[tuple[Any, ...], list[Family]] = {}
        self.ready: dict[Version, str] = {}  # with how each was checked

    def __reduce__(self) -> tuple[Any, ...]:
        return _Engine, (self.example, self.dims, self.workspace.options, self.check)

    def refuse_larger(self, inputs: Inputs) -> None:
        for name, x in inputs.tensors.items():
            bound = self.example.tensors.get(name, x).shape
            for axis in (k for k, (n, most) in enumerate(zip(x.shape, bound)) if n > most and x.ndim == len(bound)):
                if axis not in self.dims.axes.get(name, ()):
                    raise InputError(
                        f"input {name!r} has the shape {tuple(x.shape)}, but memory is planned for the example's, "
                        f"{tuple(bound)}. Compile with a larger example, or give axis {axis} a Dim in dynamic_shapes"
                    )

    def family(self, inputs: Inputs) -> Family:
        known = self.families.setdefault((signature(inputs, self.dims), structure(inputs.callee.model)), [])
        for family in reversed(known):
            if family.translator.setting.attributes.are_unchanged():
                return family
        self.refuse_larger(inputs)
        family = Family(Translator(without_data(inputs), self.dims, both_modes=False))
        family.translator.traces(self.dims.sizes_of(inputs))
        known.append(family)
        return family

    def checked(self, case: Case, inputs: Inputs) -> str:
        """Builds it first, so that a budget that is too small is refused at once."""
        room = max(Invocation(self.workspace, case, inputs).program(case.version.seeds).library.bytes, _LEAST_ROOM)
        if not self.check:
            return UNCHECKED
        small, report = fitting_example(inputs, case.trace.eager_bytes, self.dims, room)
        if small:
            trial, options = self.family(small).case(self.dims.sizes_of(small)), self.workspace.options
            quick = BuildOptions(threads=options.threads, optimization="-O1")
            hold(trial, small, options if trial.version is case.version else quick, gradients=torch.is_grad_enabled())
        (log.info if small is inputs else log.warning)("gradc: the compiled module was %s", report)
        return report

    def case(self, inputs: Inputs) -> Case:
        sizes = self.dims.sizes_of(inputs)
        case = self.family(inputs).case(sizes)
        if case.version not in self.ready:
            self.ready[case.version] = self.checked(case, inputs)
            if len(self.ready) == _MANY_BUILDS:
                log.warning(
                    "gradc: this module has been built %d times. Give each axis that varies a Dim in dynamic_shapes, "
                    "and pass each number that varies as a tensor",
                    _MANY_BUILDS,
                )
        return case


class Compiled(nn.Module):
    """Runs a module as generated code. It has that module's own layers, parameters and buffers, under the same names,
    and any other attribute is that module's too."""

    __wrapped__: nn.Module
    _engine: _Engine

    def __init__(self, model: nn.Module, engine: _Engine) -> None:
        plain = vars(nn.Module())
        shared = [name for name in plain if name in ("_parameters", "_buffers", "_modules") or "state_dict" in name]
        self.__dict__.update({name: value for name, value in plain.items() if name != "training"})
        self.__dict__.update({name: vars(model)[name] for name in (*shared, "_non_persistent_buffers_set")})
        self.__dict__.update(__wrapped__=model, _engine=engine)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "__wrapped__" not in vars(self):
            raise AttributeError(name)
        return getattr(self.__wrapped__, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self) or name == "forward":
            self.__dict__[name] = value
        else:
            setattr(self.__wrapped__, name, value)

    def train(self, mode: bool = True) -> Compiled:
        self.__wrapped__.train(mode)
        return self

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def forward(self, *args: Any, **kwargs: Any) -> Any:
        inputs = Inputs(self._engine.example.callee, args, kwargs)
        if is_eager():  # it is a part of another module that is being imported
            result, loss = inputs.call(inputs.tensors)
            return result if loss is None else loss
        with self._engine.lock:
            return invoke(self._engine.workspace, self._engine.case(inputs), inputs)

    def _program(self) -> Any:
        return self._engine.workspace.program

    @property
    def bytes(self) -> int:
        """All the memory that gradc adds, for the latest call: what `budget` caps."""
        return int(self._program().library.bytes)

    @property
    def checked(self) -> list[str]:
        """How each version so far was held against the eager module."""
        return list(self._engine.ready.values())

    def plan(self) -> str:
        """Where the latest call's memory goes, and what other budgets would cost, as `gradc plan` prints it."""
        return str(self._program().plan())

    def release(self) -> None:
        """Frees the workspace and the threads, until the next call."""
        self._program().close()


def compile(
    model: nn.Module,
    args: Any = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    budget: int | str | None = None,
    dynamic_shapes: Any = None,
    loss: Callable[..., Tensor] | None = None,
    store: Mapping[str, str] | None = None,
    bf16: bool = False,
    disk_budget: int | str | None = None,
    disk_folder: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    check: bool = True,
) -> Compiled:
    """Compiles a module to run on its own tensors, in at most `budget` bytes more.

    `args` and `kwargs` are an example of its inputs, and `dynamic_shapes` is as for `torch.export.export`. With a
    `loss`, a call gives `loss(result, *targets)`, and takes those targets after the module's own inputs. `budget`,
    `store`, `bf16` and `disk_budget` are the compiler's options. `check=False` skips the comparison with eager PyTorch.
    """
    example = example_inputs(Callee(model, loss), args, kwargs)
    dims = Dims(example, dynamic_shapes, Inventory(model).all_names())
    options = BuildOptions(
        budget, disk_budget, disk_folder, dict(store or {}), bf16, threads or torch.get_num_threads()
    )
    engine = _Engine(example, dims, options, check)
    engine.case(example)
    return Compiled(model, engine)
