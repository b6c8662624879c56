"""Records the ops that a module runs, as GDL, while it runs on fake tensors.

Autograd is off below the module, so each op arrives whole: `linear`, `conv2d` or `lstm`, and not what it would become.
The module's Python is on the stack, and gives each value its name and each refusal its line.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch._dispatch.python import enable_python_dispatcher
from torch._subclasses import fake_tensor
from torch.fx.experimental.symbolic_shapes import free_symbols, hint_int
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

from ..errors import UnsupportedError
from . import refusals
from .code import TYPES, Code, Inexpressible, Name, Value, call, copy, leaves, operands
from .constants import Constants, tensors_in, unrecorded
from .custom import draws
from .decompositions import OWN, decomposition
from .dims import Fixed, Symbols
from .graph import Assigned, Call, Node, Place, Slot, member, members
from .inventory import Inventory
from .layers import BUILTINS
from .ops import apply_row, filled, key_of, row_key
from .ops.common import Pieces, conformed
from .settings import Attributes
from .views import Cell, Cells

Op: TypeAlias = torch._ops.OpOverload

_DEFINE = "Write it with other ops, or give its GDL to gradc.torch.define."
_NO_DATA = "Compiled code has fixed steps and shapes. Compute both ways and choose with torch.where, or use a mask."

_ASSERTIONS = {"_assert_async", "_assert_async.msg", "_assert_tensor_metadata", "_assert_scalar"}
_QUESTIONS = {"size", "stride", "numel", "dim", "storage_offset", "is_contiguous", "is_same_size"}
_MAY_GIVE_ITSELF = {"to", "type_as", "contiguous", "dropout"}  # and then with its gradient, even under no_grad
_READS = {"item", "_local_scalar_dense", "is_nonzero", "equal", "allclose"}
_FUNCTIONAL = {"normal_": "normal_functional", "__iand__": "__and__", "__ior__": "__or__", "__ixor__": "__xor__"}
_LARGEST_LITERAL = 256


@dataclass
class Setting:
    """What all the traces of one translation share."""

    inventory: Inventory
    precision: torch.dtype
    builtins: dict[int, Code]  # the declaration of each layer that is the library's, by the module's id
    attributes: Attributes = field(default_factory=Attributes)
    measuring: list[dict[str, Any]] = field(default_factory=list)  # the globals of code that calls `len` on a tensor


def _recurrent_results(module: Any, x: Tensor, states: Any, *_: Any) -> tuple[Tensor, ...]:
    """PyTorch would find their shapes by a loop, which fixes the length."""
    width = module.hidden_size * (1 + module.bidirectional)
    return x.new_empty(*x.shape[:-1], width), *map(torch.empty_like, tensors_in(states))


class Recorder(TorchDispatchMode):
    def __init__(self, setting: Setting, symbols: Symbols, top: Call, training: bool, base: FrameType) -> None:
        super().__init__()
        self.setting, self.symbols, self.training, self.base = setting, symbols, training, base
        self.fakes = fake_tensor.FakeTensorMode(shape_env=symbols.env, allow_non_fake_inputs=True, static_shapes=True)
        self.nodes: list[Node] = []
        self.calls, self.entries = [top], [base]  # the modules under way, and the frame in which each began
        self.written: set[Slot] = set()
        self.random, self.eager_bytes = False, 0
        self._cells: dict[int, tuple[Tensor, Cell]] = {}
        self._views = Cells(self._emit_like, self._assign)
        self._constants = Constants()
        self._ops: list[Op] = []  # that are being decomposed, outermost first
        self._site, self._steps = 0, 0
        self._place: Place | None = None

    # ---- Tensors and their values ----

    def cell(self, tensor: Tensor) -> Cell:
        if id(tensor) not in self._cells:
            if isinstance(tensor, fake_tensor.FakeTensor) or tensor.grad_fn is not None:
                raise self.refusal("a tensor that was computed before this call", "Pass it in as an input.")
            with unrecorded(), self.fakes:
                fake = torch.empty(tensor.shape, dtype=tensor.dtype, device=tensor.device)
            self.bind(tensor, Cell(fake, self.setting.inventory.slot_of(tensor)))
        return self._cells[id(tensor)][1]

    def bind(self, tensor: Tensor, cell: Cell) -> None:
        self._cells[id(tensor)] = tensor, cell

    def is_made(self, tensor: Tensor) -> bool:
        """By the trace, or for it."""
        return isinstance(tensor, fake_tensor.FakeTensor) and id(tensor) in self._cells

    def blank_like(self, results: Any) -> Any:
        return self._fake(lambda tree: pytree.tree_map_only(Tensor, torch.empty_like, tree), [results], {})

    @contextlib.contextmanager
    def inside(self, made: Call, frame: FrameType) -> Iterator[None]:
        calls, entries = self.calls, self.entries
        self.calls, self.entries = calls if made is calls[-1] else [*calls, made], [*entries, frame]
        try:
            yield
        finally:
            self.calls, self.entries = calls, entries

    def read(self, tensor: Tensor) -> Value:
        return self._views.read(self.cell(tensor))

    def write(self, tensor: Tensor, new: Tensor) -> None:
        old = self.read(tensor)
        try:
            if old.learns and not torch.is_grad_enabled():
                raise Inexpressible("a change in place that autograd is not to see")
            self._views.write(self.cell(tensor), self._emit_like(conformed(self.read(new), old), old))
        except Inexpressible as reason:
            raise self.refusal(str(reason), "Make a new tensor instead, or change a clone.") from None

    def name(self, tensors: Sequence[Tensor]) -> None:
        """Gives these the names that the present module's Python has for them."""
        frame = next(filter(refusals.names_values, refusals.frames(self.entries[-1])), None)
        wanted = {id(tensor) for tensor in tensors}
        for name, local in frame.f_locals.items() if frame and wanted else ():
            if id(local) in wanted:
                self.read(local).names.setdefault(self.calls[-1], name)

    # ---- Steps ----

    def refusal(self, what: str, advice: str) -> UnsupportedError:
        return refusals.refusal(refusals.places(self.base), what, advice)

    def locate(self) -> int:
        """Notes where the module's Python stands, and returns that site."""
        stack = list(refusals.frames(self.base))
        frame = next(filter(refusals.is_users, stack), None)
        self._place = Place(frame.f_code.co_filename, frame.f_lineno) if frame else None
        self._site = hash(tuple((id(frame.f_code), frame.f_lasti) for frame in stack if not refusals.is_ours(frame)))
        self._steps = 0
        return self._site

    def settle(self, *, by_python: bool) -> None:
        self.symbols.settle(self._place, by_python=by_python)

    def emit(self, code: Any, outputs: Sequence[Value], **marks: Any) -> None:
        reads = operands(code)
        function = code.function if isinstance(code, Code) else None
        learns = bool(members(code)) or (function != "detach" and any(value.learns for value in reads))
        for value in outputs:
            value.learns = learns and value.dtype.is_floating_point
        if odd := next((value.dtype for value in (*reads, *outputs) if value.dtype not in TYPES), None):
            advice = "Convert the model and its inputs with .float(). `bf16=True` and `store` give narrow arithmetic."
            marks["refusal"] = refusals.message(refusals.places(self.base), f"values of {odd}", advice)
        self.random |= any(draws(leaf.text) for leaf in leaves(code) if isinstance(leaf, Name))
        self._steps += not marks.get("floats")
        node = Node(code, tuple(outputs), tuple(self.calls), hash((self._site, self._steps)), self._place, **marks)
        self.nodes.append(node)

    def _emit_like(self, code: Any, like: Value, **marks: Any) -> Value:
        """A buffer may change later, so even to pass one on takes a step."""
        if isinstance(code, Value) and not (isinstance(code, Slot) and not code.is_parameter):
            return code
        value = Value(like.shape, like.dtype)
        self.emit(copy(code) if isinstance(code, Value) else code, [value], **marks)
        return value

    def _assign(self, slot: Slot, value: Value) -> None:
        if slot.key == "num_batches_tracked" and id(self.calls[-1].module) in self.setting.builtins:
            return  # the library's BatchNorm keeps none
        self.written.add(slot)
        self.emit(Assigned("", (slot, value)), [], changes=True)

    def give(self, code: Any, results: Any, inputs: Sequence[Tensor], **marks: Any) -> Any:
        """Records that `results`, some fake tensors, are `code`. Returns them."""
        fakes = tensors_in(results)
        values = [Value(tuple(fake.shape), fake.dtype) for fake in fakes]
        each = code.each if isinstance(code, Pieces) else code if isinstance(code, list) else [code] * len(fakes)
        together = code.together if isinstance(code, Pieces) else code if len(fakes) > 1 else None
        if isinstance(together, Code):
            self.emit(together, values, **marks)
        else:
            marks["floats"] = isinstance(code, Pieces)
            values = [self._emit_part(part, like, marks) for part, like in zip(each, values)]
        for fake, part, value in zip(fakes, each, values):
            self._bind_result(fake, part, value, self._viewed(fake, inputs))
        return results

    def _bind_result(self, fake: Tensor, code: Any, value: Value, base: Cell | None) -> None:
        itself = base and self._ops and self._ops[-1].overloadpacket.__name__ in _MAY_GIVE_ITSELF
        if value.learns and not torch.is_grad_enabled() and not itself:
            code, value = call("detach", code), self._emit_like(call("detach", value), value)
        if base:
            self.bind(fake, Cell(fake, value, base, code, self._views.read(base), base.root.writes))
        else:
            self.bind(fake, Cell(fake, value))
            self.eager_bytes += math.prod(map(hint_int, fake.shape)) * fake.element_size()

    def _emit_part(self, part: Any, like: Value, marks: dict[str, Any]) -> Value:
        if part is None:
            what = f"this result of {self._ops[0]}"
            marks = {"refusal": refusals.message(refusals.places(self.base), what, _DEFINE)} | marks
        return self._emit_like(Code("", ()) if part is None else part, like, **marks)

    def _viewed(self, fake: Tensor, inputs: Sequence[Tensor]) -> Cell | None:
        base = self.cell(inputs[0]) if inputs else None
        return base if base and torch._C._is_alias_of(fake, base.fake) else None  # type: ignore[attr-defined]

    # ---- Ops ----

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func.namespace == "profiler":
            return func(*args, **kwargs)
        if func.namespace == "prim" or func.overloadpacket.__name__.removeprefix("sym_") in _QUESTIONS:
            return self._fake(func, args, kwargs)
        if not self._ops:
            self._site = hash((self.locate(), func))
            self.settle(by_python=True)
            self.name(tensors_in(args))
        self._ops.append(func)
        try:
            return self._record(func, args, kwargs)
        finally:
            self._ops.pop()
            self.settle(by_python=False)

    def _record(self, op: Op, args: Any, kwargs: dict[str, Any]) -> Any:
        key = key_of(op)
        if key in _ASSERTIONS:
            return None
        if key in _READS:
            return self.in_python(op, *args, **kwargs)
        if key in ("lift_fresh", "lift_fresh_copy"):
            return self._literal(args[0])
        if op._schema.is_mutable and row_key(op) != key and op not in OWN:
            return self._in_place(op, args, kwargs)
        with contextlib.suppress(Inexpressible):
            return self._builtin(op, args, kwargs)
        what = f"the op {self._ops[0]}"
        if row_key(op):
            try:
                return self._by_row(op, args, kwargs)
            except Inexpressible as reason:
                what = f"{reason}, in {self._ops[0]}"
        if op not in self._ops[:-1] and (decompose := decomposition(op)):
            try:
                with self._symbolic(args), self:
                    results = decompose(*args, **kwargs)
            except Inexpressible as reason:
                raise self.refusal(str(reason), _NO_DATA) from None
            if results is not NotImplemented:
                return results
        results = self._fake(op, args, kwargs)
        refusal = refusals.message(refusals.places(self.base), what, _DEFINE)
        return self.give([None] * len(tensors_in(results)), results, [], refusal=refusal)

    @contextlib.contextmanager
    def _symbolic(self, args: Any) -> Iterator[None]:
        """Some of PyTorch's C++ takes only plain sizes."""
        symbols = self.symbols.conditions.symbols
        try:
            with enable_python_dispatcher() if symbols else contextlib.nullcontext():
                yield
        except RuntimeError as error:
            used = free_symbols([self.cell(tensor).fake for tensor in tensors_in(args)])
            if used and ("symbolic sizes" in str(error) or "SymInt" in str(error)):
                raise Fixed({dim for dim, symbol in symbols.items() if symbol in used}, self._place) from None
            raise

    def _fake(self, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """The op's results, as new tensors."""
        fakes, named = pytree.tree_map_only(Tensor, lambda tensor: self.cell(tensor).fake, (args, kwargs))
        try:
            with unrecorded(), self._symbolic(args), self.fakes:
                results = op(*fakes, **named)
                return pytree.tree_map_only(
                    Tensor, lambda x: torch.ops.aten.alias(x) if self._is_known(x, fakes) else x, results
                )
        except fake_tensor.DynamicOutputShapeException:
            raise self.refusal("a shape that depends on a tensor's values", _NO_DATA) from None
        except fake_tensor.DataDependentOutputException:
            raise self.refusal("a Python value that depends on a tensor's", _NO_DATA) from None
        except fake_tensor.UnsupportedOperatorException:
            raise self.refusal(
                f"the op {op}", "Give it a torch.library.register_fake, and its GDL to gradc.torch.define."
            ) from None

    def _is_known(self, fake: Tensor, arguments: Any) -> bool:
        return id(fake) in self._cells or any(fake is argument for argument in tensors_in(arguments))

    def _values(self, tree: Any) -> Any:
        return pytree.tree_map_only(Tensor, self.read, tree)

    def _by_row(self, op: Op, args: Any, kwargs: dict[str, Any]) -> Any:
        results = self._fake(SHAPES.get(row_key(op), op), args, kwargs)
        y = pytree.tree_map_only(Tensor, lambda fake: Value(tuple(fake.shape), fake.dtype), results)
        values, named = self._values((list(args), kwargs))
        code = apply_row(op, values, named, y, self.training, self.setting.precision)
        self.random |= key_of(op) == "scaled_dot_product_attention" and bool(filled(op, args, kwargs)[0][4])
        self.give(code, results, tensors_in(args))
        self._constants.note([*map(self.read, tensors_in(results))], op, values, named)
        return results

    def _builtin(self, op: Op, args: Any, kwargs: dict[str, Any]) -> Any:
        """The op that one of the library's layers stands for becomes a call of that layer."""
        module, path = self.calls[-1].module, self.calls[-1].path
        if id(module) not in self.setting.builtins or key_of(op) != BUILTINS[type(module)].op:
            raise Inexpressible
        code = call(member(path), *BUILTINS[type(module)].arguments(*self._values(filled(op, args, kwargs)[0])))
        recurrent = isinstance(module, torch.nn.RNNBase)
        results = self._fake((lambda *a: _recurrent_results(module, *a)) if recurrent else op, args, kwargs)
        self.random |= recurrent and bool(module.dropout) and module.training
        changes = key_of(op) == "batch_norm" and module.training
        if changes:
            self.written.update(slot for slot in map(self.read, args[3:5]) if isinstance(slot, Slot))
        return self.give(code, results, [], changes=changes)

    def _in_place(self, op: Op, args: Any, kwargs: dict[str, Any]) -> Any:
        name = op.overloadpacket.__name__
        namespace = getattr(torch.ops, op.namespace)
        writes_out = "out" in kwargs
        target = kwargs.pop("out") if writes_out else args[0]
        functional = getattr(namespace, _FUNCTIONAL.get(name, name.removesuffix("_")), None)
        if functional is None or (functional is op.overloadpacket and not writes_out):
            raise self.refusal(f"the op {op}, which changes its arguments", _DEFINE)
        with self:
            result = functional(*filled(op, args, kwargs)[0], **kwargs)  # its own defaults may be others
        if name == "detach_":
            self.bind(target, self.cell(result))
        elif torch.Tag.inplace_view in op.tags:
            cell, old = self.cell(result), self.cell(target)
            old.fake = self._fake(torch.ops.aten.alias.default, [target], {})
            with self.fakes:
                target.as_strided_(result.shape, result.stride(), result.storage_offset())
            self.bind(target, cell)
        else:
            self.write(target, result)
        return target

    def _literal(self, tensor: Tensor) -> Tensor:
        if isinstance(tensor, fake_tensor.FakeTensor):
            return tensor
        with unrecorded():
            if tensor.numel() > _LARGEST_LITERAL or tensor.is_meta:
                return self.setting.inventory.literal(tensor)
            elements = tensor.tolist()
            with self.fakes:
                fake = torch.empty(tensor.shape, dtype=tensor.dtype, device=tensor.device)
        made = call("tensor", elements, tensor.dtype) if tensor.ndim else call("full", (), elements, tensor.dtype)
        self.give(made if tensor.numel() else call("zeros", tensor.shape, tensor.dtype), fake, [])
        self._constants.note([self.read(fake)], torch.ops.aten.clone.default, [tensor], {})
        return fake

    def in_python(self, read: Any, *args: Any, **kwargs: Any) -> Any:
        """For `item`, `tolist` and the like."""
        values = self._values(args)
        try:
            with unrecorded():
                return read(*pytree.tree_map_only(Value, self._constants.tensor, values), **kwargs)
        except Inexpressible:
            raise self.refusal(
                "a branch on a tensor's values, or a Python value that comes from them", _NO_DATA
            ) from None


# Where PyTorch's own rule for the results' shapes asks for more than the op needs.
SHAPES: dict[str | None, Any] = {
    "_grouped_mm": lambda x, weights, *_, **__: x.new_empty(x.shape[0], weights.shape[-1]),
    "ctc_loss": lambda x, a, b, c, blank=0, reduction=1, *_: x.new_empty(() if reduction else x.shape[1:2]),
}
