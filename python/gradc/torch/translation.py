"""Traces a module in each mode, and at as many sizes as its loops need."""

from __future__ import annotations

import contextlib
from collections.abc import Container, Iterator

import torch
from torch import nn

from .boundary import Inputs
from .dims import Dims, Fixed, Sizes
from .graph import Place, Trace
from .hazards import attributes_restored, refuse_hooks, refuse_unrepeatable
from .inventory import Inventory, Layer
from .layers import declaration
from .lengths import Template
from .recorder import Setting
from .sketches import Sketch, write
from .tracing import trace

# A loop is found from three turns, and its first and last may be odd.
SHORTEST = 5


@contextlib.contextmanager
def in_mode(model: nn.Module, training: bool | None) -> Iterator[None]:
    """A model that is in that mode already keeps any exceptions that its layers have."""
    modes = {module: module.training for module in model.modules()}
    try:
        if training is not None and model.training != training:
            model.train(training)
        yield
    finally:
        for module, mode in modes.items():
            module.training = mode


def _precision(inventory: Inventory, inputs: Inputs) -> torch.dtype:
    parameters = [slot.dtype for slot in inventory.slots.values() if slot.learns]
    types = parameters or [tensor.dtype for tensor in inputs.tensors.values()]
    return torch.float64 if torch.float64 in types and torch.float32 not in types else torch.float32


def _is_frozen_in_list(layer: Layer) -> bool:
    """GDL freezes a list only as a whole, which would take its other members out of training."""
    return isinstance(layer.path[-1], int) and not all(p.requires_grad for p in layer.module.parameters())


class Translator:
    """With `both_modes`, the text follows `training`, and is for people. Otherwise it has the modes that the layers are
    in now, is to be built with `training` true, and leaves freezing to the command line."""

    def __init__(self, inputs: Inputs, dims: Dims, *, both_modes: bool) -> None:
        self.inputs, self.dims, self.both_modes = inputs, dims, both_modes
        self.model = inputs.callee.model
        self.modes = {True: True, False: False} if both_modes else {True: None}  # the module's, by GDL's
        self.looped: dict[str, Place | None] = {}  # the dims that Python fixes, and where
        self._repeatable: set[bool] = set()
        self._latest: tuple[Sizes, dict[bool, Trace]] | None = None
        refuse_hooks(self.model)
        inventory = Inventory(self.model)
        self.setting = Setting(inventory, _precision(inventory, inputs), {})
        self._choose_builtins()

    def _choose_builtins(self) -> None:
        following = set(self.model.modules())
        for training, mode in self.modes.items():
            with in_mode(self.model, mode):
                following = {module for module in following if module.training == training}
        for layer in self.setting.inventory.layers.values():
            counts = isinstance(layer.module, nn.modules.batchnorm._BatchNorm) and not self.both_modes
            made = declaration(
                layer, self.setting.precision, frozen_matters=self.both_modes, follows_mode=layer.module in following
            )
            if made and not counts and not (self.both_modes and _is_frozen_in_list(layer)):
                self.setting.builtins[id(layer.module)] = made

    def _run(self, sizes: Sizes, fixed: Container[str], training: bool) -> Trace:
        return trace(self.setting, self.inputs, self.dims, sizes, fixed, training=training, keeps_both=self.both_modes)

    def _trace(self, sizes: Sizes, training: bool) -> Trace:
        with attributes_restored(self.model), in_mode(self.model, self.modes[training]):
            made = self._run(sizes, self.looped, training)
        if training not in self._repeatable:
            short = sizes | {dim: min(sizes[dim], SHORTEST) for dim in self.looped}
            try:
                self._refuse_unrepeatable(short, training)
            except Exception:  # the module may not take so few turns
                self._refuse_unrepeatable(sizes, training)
            self._repeatable.add(training)
        return made

    def _refuse_unrepeatable(self, sizes: Sizes, training: bool) -> None:
        """With every size fixed, as symbols take far longer."""
        with attributes_restored(self.model), in_mode(self.model, self.modes[training]):
            refuse_unrepeatable(lambda: self._run(sizes, sizes, training))

    def traces(self, sizes: Sizes) -> dict[bool, Trace]:
        """The first that are made also show whether the module does the same at each call."""
        self.setting.inventory.refresh()
        while not self._latest or self._latest[0] != sizes:
            try:
                self._latest = sizes, {training: self._trace(sizes, training) for training in self.modes}
            except Fixed as fixed:
                self.looped |= dict.fromkeys(fixed.dims, fixed.place)
        self.setting.attributes.remember()
        return self._latest[1]

    def eager_bytes(self, sizes: Sizes) -> int:
        with attributes_restored(self.model):
            return self._run(sizes, sizes, True).eager_bytes

    def sketch(self, sizes: Sizes) -> Sketch:
        return write(self.setting, self.dims, sizes, self.traces(sizes))

    def template(self, sketch: Sketch) -> Template | None:
        """The text for any count of its loops, if there is one, with the sketch's other sizes. A count that happens to
        equal another size may change the text, so there is a second try."""
        return self._template_from(SHORTEST, sketch) or self._template_from(2 * SHORTEST + 3, sketch)

    def _template_from(self, shortest: int, sketch: Sketch) -> Template | None:
        dims = list(self.looped)
        low = {dim: max(self.dims.bounds[dim].low, shortest) for dim in dims}
        base = sketch.sizes | low
        points = [base, *(base | {dim: low[dim] + 1} for dim in dims)]
        points.append(base | {dim: low[dim] + 2 + k for k, dim in enumerate(dims)})
        try:
            texts = [sketch.text if point == sketch.sizes else self.sketch(point).text for point in points]
        except Exception:  # the module's own, for a size that it does not take
            return None
        return Template.fit(texts, points, dims)
