"""Runs a module once under a recorder, and watches what never reaches the dispatcher: calls of modules, assignments to
them, autograd's Functions, and the methods of a tensor that leave PyTorch."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Callable, Container, Iterator
from typing import Any
from unittest import mock

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree
from torch.utils.checkpoint import CheckpointFunction

from ..errors import InputError, UnsupportedError
from . import refusals
from .boundary import Inputs, positional_names, results_of
from .code import TYPES, Value, call
from .constants import tensors_in
from .custom import FUNCTIONS
from .dims import Dims, Fixed, Sizes, Symbols
from .graph import Call, Trace, sources
from .hazards import attributes_restored
from .recorder import Recorder, Setting
from .views import Cell

_LOCK = threading.RLock()  # the patches below are the whole process's
_local = threading.local()

_REFUSED: dict[Any, tuple[str, str]] = {
    Tensor.register_hook: ("a hook on a tensor", "Remove it, or write it as a `grad fn` for gradc.torch.define."),
    Tensor.retain_grad: ("`retain_grad`", "Compile the parts before and after this tensor apart."),
    Tensor.backward: ("a backward pass inside the module", "Return the loss, and call backward outside."),
    torch.autograd.grad: ("a gradient inside the module", "Export the rest, and write this with GDL's `grad`."),
}


def is_tracing() -> bool:
    return getattr(_local, "watcher", None) is not None


def is_eager() -> bool:
    """Whether a compiled module is to run the one that it was made from."""
    return is_tracing() or getattr(_local, "eager", False)


class _Watcher(TorchFunctionMode):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self.recorder = recorder
        # What the module leaves in its attributes, each with a refusal. A tensor comes with the one that it replaces.
        self.kept: list[tuple[Value, Any, str]] = []
        self.numbers: dict[tuple[int, str], tuple[float, str]] = {}

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in _REFUSED:
            raise self.recorder.refusal(*_REFUSED[func])
        if func in (Tensor.numpy, Tensor.__array__, Tensor.tolist):
            return self.recorder.in_python(func, *args, **kwargs or {})
        if func is Tensor.__len__ and args[0].ndim and isinstance(args[0].shape[0], torch.SymInt):
            self._keep_length_symbolic()
        attribute = getattr(getattr(func, "__self__", None), "__name__", None), getattr(func, "__name__", None)
        if attribute == ("requires_grad", "__get__") and self.recorder.is_made(args[0]):
            return self.recorder.read(args[0]).learns
        if attribute == ("data", "__set__"):
            self.recorder.locate()
            return self.recorder.write(*args)
        return func(*args, **(kwargs or {}))

    def _keep_length_symbolic(self) -> None:
        """Python's `len` gives only integers. So the trace starts again, with another `len` for the code that asked."""
        asker = next(filter(refusals.is_users, refusals.frames(self.recorder.base)), None)
        if asker and "len" not in asker.f_globals:
            self.recorder.setting.measuring.append(asker.f_globals)
            raise Fixed(set(), None)

    def call_module(self, plainly: Callable[..., Any], module: nn.Module, *args: Any, **kwargs: Any) -> Any:
        recorder = self.recorder
        layer = recorder.setting.inventory.layers.get(id(module))
        site = recorder.locate()
        recorder.name(tensors_in((args, kwargs)))
        if layer is None:
            return module._call_impl(*args, **kwargs)
        made = recorder.calls[0] if not layer.path and len(recorder.calls) == 1 else Call(module, layer.path, site)
        for name, value in (dict(zip(positional_names(module, len(args)), args)) | kwargs).items():
            made.arguments.update({recorder.read(tensor): name for tensor in tensors_in(value)})
        with recorder.inside(made, sys._getframe()):
            result = module._call_impl(*args, **kwargs)
            made.results = [recorder.read(tensor) for tensor in tensors_in(result)]
        return result

    def set_attribute(self, plainly: Callable[..., Any], module: nn.Module, name: str, value: Any) -> Any:
        recorder, old = self.recorder, vars(module).get("_buffers", {}).get(name)
        if id(module) not in recorder.setting.inventory.layers or value is old is not None:
            return plainly(module, name, value)
        what = f"the assignment to `{name}`, which lasts beyond the call"
        advice = "Return the value, or keep it in a buffer of a fixed shape."
        if isinstance(old, Tensor) and isinstance(value, Tensor):
            if value.shape != old.shape or value.dtype != old.dtype:
                raise recorder.refusal(what, advice)
            recorder.locate()
            return recorder.write(old, value)
        message = refusals.message(refusals.places(recorder.base), what, advice)
        before = recorder.setting.inventory.slots.get(id(vars(module).get(name)))
        self.kept += [
            (recorder.read(tensor), before, message) for tensor in tensors_in(value) if recorder.is_made(tensor)
        ]
        if type(value) in (bool, int, float):
            self.numbers[id(module), name] = value, message
        return plainly(module, name, value)

    def apply_function(self, plainly: Callable[..., Any], function: type, *args: Any, **kwargs: Any) -> Any:
        recorder = self.recorder
        if issubclass(function, CheckpointFunction):  # the planner decides what to compute again
            return args[0](*args[2:])
        if function.__module__ == CheckpointFunction.__module__:
            return plainly(function, *args, **kwargs)
        learns = torch.is_grad_enabled() and any(recorder.read(tensor).learns for tensor in tensors_in(args))
        if learns and function not in FUNCTIONS:
            advice = f"Give its GDL, with a `grad fn`, to gradc.torch.define({function.__name__}, ...)."
            raise recorder.refusal(f"the custom backward of {function.__name__}", advice)
        if function not in FUNCTIONS:
            return plainly(function, *args, **kwargs)
        code = call(FUNCTIONS[function], *pytree.tree_map_only(Tensor, recorder.read, args))
        results = recorder.blank_like(plainly(function, *args, **kwargs))
        recorder.locate()
        return recorder.give(code, results, [])


def _length(x: Any) -> Any:
    return x.shape[0] if isinstance(x, Tensor) and x.ndim else len(x)


def _redirected(plainly: Callable[..., Any], method: str) -> Callable[..., Any]:
    def redirect(*args: Any, **kwargs: Any) -> Any:
        return getattr(_local.watcher, method)(plainly, *args, **kwargs) if is_tracing() else plainly(*args, **kwargs)

    return redirect


@contextlib.contextmanager
def _watching(watcher: _Watcher) -> Iterator[None]:
    functions = torch.autograd.function._SingleLevelFunction
    apply = vars(torch._C._FunctionBase)["apply"]
    attributes = watcher.recorder.setting.attributes

    def get_attribute(module: nn.Module, name: str) -> Any:
        if is_tracing():
            attributes.note(object.__getattribute__(module, "__dict__"), name)
        return object.__getattribute__(module, name)

    patches: list[Any] = [
        mock.patch.object(nn.Module, "__getattribute__", get_attribute),
        mock.patch.object(nn.Module, "__call__", _redirected(nn.Module.__call__, "call_module")),
        mock.patch.object(nn.Module, "__setattr__", _redirected(nn.Module.__setattr__, "set_attribute")),
        mock.patch.object(functions, "apply", classmethod(_redirected(apply, "apply_function"))),
        # Libraries ask these, and then take no branch on data.
        mock.patch.object(torch.compiler, "_is_compiling_flag", True),
        mock.patch.object(torch.compiler, "_is_exporting_flag", True),
        # This looks at a mask's values only to choose a faster kernel.
        mock.patch.object(nn.modules.transformer, "_detect_is_causal_mask", lambda _, given, *__: given is True),
        mock.patch.object(_local, "watcher", watcher, create=True),
    ]
    with _LOCK, contextlib.ExitStack() as stack:
        for names in watcher.recorder.setting.measuring:
            names["len"] = _length
            stack.callback(names.pop, "len")
        stack.enter_context(torch.compiler.set_stance("force_eager"))
        for context in (*patches, *ordinary_modes(), torch._C._AutoDispatchBelowADInplaceOrView(), watcher):
            stack.enter_context(context)
        with watcher.recorder:
            yield


def ordinary_modes() -> Iterator[Any]:
    """What a module runs under, whatever the caller's are."""
    yield torch.inference_mode(False)
    yield torch.enable_grad()
    yield torch._C._DisableAutocast()
    yield mock.patch.object(_local, "eager", True, create=True)


def _fake_inputs(recorder: Recorder, inputs: Inputs, dims: Dims) -> dict[str, Tensor]:
    fakes = {}
    for name, example in inputs.tensors.items():
        if example.dtype not in TYPES:
            raise InputError(f"input {name!r} is {example.dtype}, but gradc takes {', '.join(map(str, TYPES))}")
        with torch.inference_mode(False), recorder.fakes:
            fake = torch.empty(
                dims.shape(name, example, recorder.symbols.sizes), dtype=example.dtype, device=example.device
            )
        value = Value(tuple(fake.shape), fake.dtype, fake.is_floating_point())
        recorder.bind(fake, Cell(fake, value, input_name=name))
        fakes[name] = fake
    return fakes


def _refuse_kept(trace: Trace, kept: list[tuple[Value, Any, str]]) -> None:
    """What comes of the parameters alone is a cache, and is simply computed at each call."""
    for value, before, message in kept:
        if sources(trace, [value], [], gradients=False).intersection([before, *trace.inputs.values()]):
            raise UnsupportedError(message)


def trace(
    setting: Setting,
    inputs: Inputs,
    dims: Dims,
    sizes: Sizes,
    fixed: Container[str],
    *,
    training: bool,
    keeps_both: bool,
) -> Trace:
    """One call, at these sizes. `training` is the value that GDL's will have."""
    top = Call(setting.inventory.top.module, ())
    recorder = Recorder(setting, Symbols(dims, sizes, fixed), top, training, sys._getframe())
    fakes = _fake_inputs(recorder, inputs, dims)
    values = {name: recorder.read(fake) for name, fake in fakes.items()}
    watcher = _Watcher(recorder)
    with attributes_restored(inputs.callee.model, but_numbers=True), _watching(watcher):
        results = results_of(*inputs.call(fakes), keeps_both=keeps_both)
        recorder.settle(by_python=True)
        outputs = {name: recorder.read(tensor) for name, tensor in results.tensors.items()}
    made = Trace(
        top,
        recorder.nodes,
        values,
        outputs,
        recorder.written,
        recorder.random,
        recorder.eager_bytes,
        results,
        recorder.symbols.conditions,
        watcher.numbers,
    )
    _refuse_kept(made, watcher.kept)
    return made
