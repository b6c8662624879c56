"""A call of a compiled module, as one node of PyTorch's graph.

Between forward and backward it keeps only its inputs, and backward runs the module again. But a loss whose parameters
have no gradients yet gets them in its forward, since those take no more room than they would a moment later.
"""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .boundary import Inputs
from .code import Value
from .graph import Slot
from .program import BuildOptions, Program, Wanted, is_lendable, make_lendable
from .versions import Case, device_of


@dataclass(eq=False)
class Early:
    """Gradients that wait for backward, by what they are of."""

    wanted: Wanted
    gradients: dict[Value, Tensor]


class Workspace:
    """What the calls of one compiled module share. Only one program has its memory at a time."""

    def __init__(self, options: BuildOptions) -> None:
        self.options = options
        self.program: Program | None = None
        self.waiting: weakref.WeakSet[Early] = weakref.WeakSet()

    def use(self, program: Program) -> Program:
        if self.program and self.program is not program:
            self.program.close()
        self.program = program
        return program


class Invocation:
    def __init__(self, workspace: Workspace, case: Case, inputs: Inputs) -> None:
        self.workspace, self.case, self.version = workspace, case, case.version
        self.device = device_of(inputs, self.version.slots)
        self.learners = self.version.learners(inputs) if torch.is_grad_enabled() else set()
        self.read = [slot for slot in self.version.slots if slot not in self.version.trace.written]
        self.operands: list[Value] = [*self.version.trace.inputs.values(), *self.read]
        self.draw = 0
        self.states: dict[Slot, Tensor] = {}  # as the call found them
        self.early: Early | None = None

    def program(self, seeds: tuple[str, ...]) -> Program:
        """Any build of the version can run forward."""
        wanted, last = self.version.wanted(seeds, self.learners), self.workspace.program
        if not wanted.seeds and last and last in self.version.programs.values():
            return last
        return self.workspace.use(self.version.program(wanted, self.workspace.options, self.device))

    def is_early(self, wanted: Wanted) -> bool:
        scalar = len(wanted.seeds) == 1 and not self.version.trace.outputs[wanted.seeds[0]].ndim
        untouched = all(slot.tensor.is_leaf and slot.tensor.grad is None for slot in wanted.parameters)
        return bool(self.learners) and scalar and untouched and not self.workspace.waiting

    def blank_gradients(self, wanted: Wanted, tensors: dict[Value, Tensor]) -> dict[Value, Tensor]:
        owners = [*(self.version.trace.inputs[name] for name in wanted.inputs), *wanted.parameters]
        return {owner: tensors[owner].new_empty(tensors[owner].shape) for owner in owners}

    def forward(self, given: Sequence[Tensor]) -> list[Tensor]:
        program, written = self.program(self.version.seeds), self.version.trace.written
        tensors = dict(zip(self.operands, given)) | {slot: slot.tensor for slot in written}
        outputs = list(self.case.blank_outputs(self.device).values())
        self.draw = int(torch.randint(1 << 40, (), device="cpu")) if self.version.trace.random else 0
        self.states = {slot: slot.tensor.clone() for slot in self.version.recurring if self.learners}
        if self.is_early(program.wanted):
            early = Early(program.wanted, self.blank_gradients(program.wanted, tensors))
            seed = torch.ones((), dtype=self.version.trace.outputs[program.wanted.seeds[0]].dtype, device=self.device)
            program.run("grad", self.case.sizes, self.draw, tensors, outputs, [seed], early.gradients)
            self.early = early
            self.workspace.waiting.add(early)
        else:
            program.run("forward", self.case.sizes, self.draw, tensors, outputs)
        return outputs

    def take_early(self, seeds: dict[str, Tensor]) -> dict[Value, Tensor] | None:
        early, self.early = self.early, None
        if not early or tuple(seeds) != early.wanted.seeds:
            return None
        if (factor := seeds[early.wanted.seeds[0]]) != 1:
            for gradient in early.gradients.values():
                gradient.mul_(factor)
        return early.gradients

    def backward(self, given: Sequence[Tensor], seeds: dict[str, Tensor], nodes: Sequence[Any]) -> dict[Value, Tensor]:
        """The gradients that autograd is to pass on. Any other has been added to its `.grad` in place."""
        if (early := self.take_early(seeds)) is not None:
            return early
        self.version.seeds = tuple(seeds)
        program = self.program(self.version.seeds)
        tensors = dict(zip(self.operands, given))
        tensors |= {slot: self.states.get(slot, slot.tensor).clone() for slot in self.version.trace.written}
        passed = self.blank_gradients(program.wanted._replace(parameters=()), tensors)
        gradients, accumulators = dict(passed), dict(zip(self.operands, nodes))
        for slot in program.wanted.parameters:
            if (direct := _own_gradient(accumulators[slot])) is None:
                passed[slot] = tensors[slot].new_zeros(slot.shape)
            gradients[slot] = passed[slot] if direct is None else direct
        program.run("accumulate", self.case.sizes, self.draw, tensors, None, list(seeds.values()), gradients)
        return passed


def _own_gradient(node: Any) -> Tensor | None:
    """The parameter's `.grad`, if all that autograd would do with a gradient is to add it to that."""
    parameter = getattr(node, "variable", None)
    if parameter is None or parameter._backward_hooks or parameter._post_accumulate_grad_hooks:
        return None
    try:
        if not torch._C._will_engine_execute_node(node):
            return None
    except RuntimeError:  # torch.autograd.grad is asking
        return None
    if parameter.grad is None:
        parameter.grad = parameter.new_zeros(parameter.shape)
    return parameter.grad if is_lendable(parameter.grad) and not parameter.grad.requires_grad else None


class CompiledFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: Invocation, *tensors: Tensor) -> tuple[Tensor, ...]:
        outputs = call.forward(tensors)
        ctx.call = call
        ctx.save_for_backward(*tensors)
        ctx.set_materialize_grads(False)
        reaches = call.version.reach.values()
        ctx.mark_non_differentiable(*(y for y, reach in zip(outputs, reaches) if not reach & call.learners))
        return tuple(outputs)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *incoming: Tensor | None) -> tuple[Tensor | None, ...]:
        call: Invocation = ctx.call
        given = zip(call.version.reach.items(), incoming)
        seeds = {name: dy for (name, reach), dy in given if dy is not None and reach & call.learners}
        nodes = [node for node, _ in ctx.next_functions]
        gradients = call.backward(ctx.saved_tensors, seeds, nodes) if seeds else {}
        return None, *(gradients.get(operand) for operand in call.operands)


def invoke(workspace: Workspace, case: Case, inputs: Inputs) -> Any:
    call = Invocation(workspace, case, inputs)
    make_lendable(call.version.slots, case.trace.written)
    tensors = [*(inputs.tensors[name] for name in call.version.trace.inputs), *(slot.tensor for slot in call.read)]
    outputs = CompiledFunction.apply(call, *tensors) if call.learners else call.forward(tensors)  # type: ignore[no-untyped-call]
    return case.trace.rebuild.having(dict(zip(call.version.sketch.outputs, outputs)))
