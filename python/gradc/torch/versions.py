"""The versions of a module that calls have needed so far: one for each mode, set of inputs and range of sizes."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .boundary import Inputs, loss_among
from .code import Value
from .dims import Dims, Sizes
from .graph import Slot, Trace, sources
from .lengths import Template
from .program import BuildOptions, Program, Wanted
from .sketches import RESULTS, Sketch
from .translation import SHORTEST, Translator

_SIZE_FUNCTIONS = {"minimum": min, "maximum": max}


class Version:
    """One text, and its builds."""

    def __init__(self, text: str, sketch: Sketch) -> None:
        self.text, self.sketch, self.trace = text, sketch, sketch.traces[True]
        self.slots, self.random = sketch.slots, any(trace.random for trace in sketch.traces.values())
        self._shapes = re.findall(r"\[.*\]", text.split(RESULTS)[1])
        self.reach = {name: self._sources([self.trace.outputs[name]], True) for name in sketch.outputs}
        # The states whose values before a call bear on its results.
        self.recurring = self.trace.written & self._sources(list(self.trace.outputs.values()), False)
        loss = loss_among({name: self.trace.outputs[name] for name in sketch.outputs})
        self.seeds = (loss,) if loss is not None and self.reach[loss] else tuple(sketch.outputs)  # of the last backward
        self.programs: dict[tuple[Wanted, str], Program] = {}

    def _sources(self, values: list[Value], gradients: bool) -> set[Value]:
        return sources(self.trace, values, self.slots, gradients=gradients)

    def output_shapes(self, sizes: Sizes) -> dict[str, list[int]]:
        """From the text itself, so that they are surely those that a build writes. Python reads sizes as GDL does."""
        return {
            name: eval(shape, dict(_SIZE_FUNCTIONS), sizes) for name, shape in zip(self.sketch.outputs, self._shapes)
        }

    def learners(self, inputs: Inputs) -> set[Value]:
        """The inputs and the parameters that require a gradient."""
        found: set[Value] = {slot for slot in self.slots if slot.learns and slot.tensor.requires_grad}
        return found | {self.trace.inputs[name] for name, tensor in inputs.tensors.items() if tensor.requires_grad}

    def wanted(self, seeds: tuple[str, ...], learners: set[Value]) -> Wanted:
        seeds = tuple(name for name in seeds if self.reach[name] & learners)
        reached = set[Value]().union(*(self.reach[name] for name in seeds)) & learners
        inputs = tuple(name for name, value in self.trace.inputs.items() if value in reached)
        return Wanted(seeds, inputs, tuple(slot for slot in self.slots if slot in reached))

    def program(self, wanted: Wanted, options: BuildOptions, device: torch.device) -> Program:
        key = wanted, repr(options)
        if key not in self.programs:
            self.programs[key] = Program(self.text, self.sketch, wanted, options, device)
        return self.programs[key]


class Case(NamedTuple):
    """A version at some sizes, with a trace that holds for them."""

    version: Version
    sizes: Sizes
    trace: Trace

    def blank_outputs(self, device: torch.device) -> dict[str, Tensor]:
        outputs = self.version.trace.outputs
        shapes = self.version.output_shapes(self.sizes).items()
        return {name: torch.empty(shape, dtype=outputs[name].dtype, device=device) for name, shape in shapes}


def without_data(inputs: Inputs) -> Inputs:
    """The same shapes, which keep no memory alive."""
    return inputs.having({name: x.new_empty(()).expand(x.shape) for name, x in inputs.tensors.items()})


def device_of(inputs: Inputs, slots: list[Slot]) -> torch.device:
    tensors = [*(slot.tensor for slot in slots if slot.is_parameter), *inputs.tensors.values()]
    return tensors[0].device if tensors else torch.device("cpu")


def signature(inputs: Inputs, dims: Dims) -> tuple[Any, ...]:
    """What no run-time size accounts for."""
    fixed = {
        name: [n for k, n in enumerate(x.shape) if k not in dims.axes.get(name, ())]
        for name, x in inputs.tensors.items()
    }
    tensors = [(name, x.dtype, x.device, x.ndim, *fixed[name]) for name, x in inputs.tensors.items()]
    return *sorted(tensors), *sorted((name, type(x), x) for name, x in inputs.constants.items())


@dataclass
class Family:
    """The versions for one signature, and one state of the module's settings."""

    translator: Translator
    traces: list[tuple[Trace, Version]] = field(default_factory=list)
    templates: list[tuple[Template, Version]] = field(default_factory=list)
    texts: dict[str, Version] = field(default_factory=dict)
    cases: dict[tuple[int, ...], Case] = field(default_factory=dict)

    def _version_of(self, sketch: Sketch) -> Version:
        for template, version in self.templates:
            if template.covers(sketch.text, sketch.sizes):
                return version
        looped = self.translator.looped
        short = any(sketch.sizes[dim] < SHORTEST for dim in looped)
        if looped and not (short and self.templates) and sketch.text not in self.texts:
            found = self.translator.template(sketch)
            if found and found.covers(sketch.text, sketch.sizes):
                self.templates.append((found, Version(found.text(), sketch)))
                return self.templates[-1][1]
        if sketch.text not in self.texts:
            self.texts[sketch.text] = Version(sketch.text, sketch)
        return self.texts[sketch.text]

    def case(self, sizes: Sizes) -> Case:
        if (key := tuple(sizes.values())) not in self.cases:
            self.cases[key] = self._find_case(sizes)
        return self.cases[key]

    def _find_case(self, sizes: Sizes) -> Case:
        """Sizes that no trace holds for get a new one, which most often comes to a text that is known."""
        for trace, version in self.traces:
            if trace.conditions.hold(sizes):
                return Case(version, sizes, trace)
        sketch = self.translator.sketch(sizes)
        version, trace = self._version_of(sketch), sketch.traces[True]
        self.traces.append((trace if version.sketch is sketch else trace.without_steps(), version))
        return Case(version, sizes, self.traces[-1][0])
