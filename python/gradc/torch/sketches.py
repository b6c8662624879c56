"""Writes a whole file from a module's traces at some sizes."""

from __future__ import annotations

from dataclasses import dataclass

import torch

from ..errors import UnsupportedError
from .boundary import loss_among
from .code import TYPES, Level, Value, lifted, operands
from .custom import HELPERS
from .dims import Dims, Sizes
from .functions import Functions, Nester, alias
from .graph import Slot, Trace
from .lines import merge_modes, text_of
from .modules import Modules
from .names import fresh
from .recorder import Setting
from .spelling import text

# What follows this line is no part of the model. It has each output's shape and type, as the caller makes room for it.
RESULTS = "# Results"


@dataclass
class Sketch:
    """`inputs` and `outputs` give each one's name in the text."""

    text: str
    sizes: Sizes
    traces: dict[bool, Trace]  # by the value of `training`
    inputs: dict[str, str]
    outputs: dict[str, str]
    slots: list[Slot]  # that it declares
    precision: torch.dtype


def _common_outputs(traces: list[Trace]) -> list[str]:
    """Those that only one mode has may go if there is a loss."""
    first, last = traces[0].outputs, traces[-1].outputs
    common = [name for name, x in first.items() if name in last and last[name].form() == x.form()]
    if len(common) < max(len(first), len(last)) and loss_among(first) not in common:
        raise UnsupportedError("the module gives other results in training than in evaluation: pass a `loss`")
    return common


def _name_ports(traces: list[Trace], taken: set[str]) -> tuple[dict[str, str], dict[str, str]]:
    def take(name: str) -> str:
        taken.add(name := fresh(name, taken, ["loss"]))
        return name

    loss = loss_among(traces[0].outputs)
    inputs = {name: take("x" if name == "input" else name) for name in traces[0].inputs}
    outputs = {
        name: take(name if name[:1].isalpha() else f"y{name}") for name in _common_outputs(traces) if name != loss
    }
    return inputs, outputs if loss is None else outputs | {loss: "loss"}


def _used_slots(nesters: list[Nester]) -> set[Slot]:
    read = [x for nester in nesters for node in nester.nodes for x in operands(node.code)]
    read += [x for nester in nesters for x in (*nester.trace.written, *nester.trace.outputs.values())]
    return {x for x in read if isinstance(x, Slot)}


def _shape(x: Value) -> str:
    return text(lifted(x.shape), lambda name: (name.text, Level.ATOM))


def _head(setting: Setting, dims: Dims, functions: Functions) -> list[str]:
    return [
        "precision f64" if setting.precision == torch.float64 else "",
        "\n".join(f"dim {f'{low} <= ' * (low > 1)}{dim} <= {high}" for dim, (low, high) in dims.bounds.items()),
        *(source for name, source in HELPERS.items() if name in functions.named),
        "\n".join(f"const {alias(name)} = {name}" for name in sorted(functions.aliases)),
    ]


def write(setting: Setting, dims: Dims, sizes: Sizes, traces: dict[bool, Trace]) -> Sketch:
    top, first, types = setting.inventory.top, traces[True], TYPES | {setting.precision: "float"}
    inputs, outputs = _name_ports(list(traces.values()), {*top.member_names(), *dims.bounds})
    functions = Functions(setting, set(dims.bounds))
    nesters = [Nester(functions, trace, training) for training, trace in traces.items()]
    bodies = [nester.top(inputs, outputs) for nester in nesters]
    modules = Modules(functions, _used_slots(nesters), frozen=len(traces) > 1)
    declared = [
        f"input {inputs[name]}: {types[x.dtype]}{_shape(x) if x.ndim else ''}" for name, x in first.inputs.items()
    ]
    results = [
        f"{own}, {_shape(first.outputs[name])}, {types[first.outputs[name].dtype]}" for name, own in outputs.items()
    ]
    parts = [
        *modules.definitions,
        "\n".join(declared),
        text_of(modules.declarations(top, {*inputs.values(), *outputs.values()})),
        text_of(merge_modes(*bodies) if len(bodies) > 1 else bodies[0]),
        "\n".join([RESULTS, *results]),
    ]
    whole = "\n\n".join(filter(None, _head(setting, dims, functions) + parts)) + "\n"
    slots = list(filter(modules.is_declared, top.all_slots()))
    return Sketch(whole, sizes, traces, inputs, outputs, slots, setting.precision)
