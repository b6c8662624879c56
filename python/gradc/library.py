"""Calls a model that was built with --borrow. Every tensor here is an address."""

import ctypes
import os
import re
import weakref
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from .errors import Error, InputError
from .toolchain import NAME

# Of gradc_status.
_BAD_SIZE, _BAD_INDEX, _LOSS_NOT_FINITE, _STATE_NAN, _BAD_VALUE = 2, 3, 4, 5, 14


class Options(ctypes.Structure):
    """gradc_options."""

    _fields_ = (
        ("seed", c_uint64),
        ("threads", c_int),
        ("memory", c_void_p),
        ("memory_bytes", c_size_t),
        ("isa", c_int),
        ("device", c_int),
        ("stream", c_void_p),
        ("all_reduce", c_void_p),
        ("all_reduce_context", c_void_p),
        ("rank", c_int),
        ("disk_folder", c_char_p),
    )


class _TensorInfo(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("role", c_int), ("type", c_int), ("rank", c_int), ("shape", c_int64 * 8))


_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "create": (c_int, POINTER(c_void_p), POINTER(Options)),
    "create_error": (c_char_p, c_int),
    "destroy": (None, c_void_p),
    "error": (c_char_p, c_void_p),
    "tensors": (POINTER(_TensorInfo), POINTER(c_size_t)),
    "set": (c_int, c_void_p, c_char_p, c_void_p, c_size_t),
    "set_draw": (None, c_void_p, c_uint64),
    **dict.fromkeys(("lend", "forward", "grad", "accumulate"), (c_int, c_void_p, c_void_p, c_void_p)),
}


def _words(numbers: Sequence[int]) -> ctypes.Array[c_int64]:
    """A list of pointers, or a struct of sizes and pointers."""
    return (c_int64 * (len(numbers) + 1))(*numbers)


class Library:
    """A loaded build. `tensors` has the full names of its parameters and states, and `bytes` is NAME_BYTES."""

    def __init__(self, path: Path) -> None:
        self.path, loaded = path, ctypes.CDLL(str(path))
        self.functions: dict[str, Any] = {}
        for name, (result, *arguments) in _PROTOTYPES.items():
            if function := getattr(loaded, f"{NAME}_{name}", None):
                function.restype, function.argtypes = result, arguments
                self.functions[name] = function
        count = c_size_t()
        table = self.functions["tensors"](count)
        self.tensors: list[str] = [table[k].name.decode() for k in range(count.value)]
        header = path.with_suffix(".h").read_text("utf-8")
        self.bytes = int(re.findall(rf"#define {NAME.upper()}_BYTES (\d+)", header)[0])


def _destroy(library: Library, handle: c_void_p, process: int, memory: object) -> None:
    if os.getpid() == process:  # the child of a fork has none of the threads to wait for
        library.functions["destroy"](handle)


class Instance:
    """A model's workspace and threads. It keeps `memory`, the owner of options.memory, alive."""

    def __init__(self, library: Library, options: Options, memory: object = None) -> None:
        self._c, self._handle = library.functions, c_void_p()
        if status := self._c["create"](self._handle, options):
            raise Error(self._c["create_error"](status).decode(errors="replace"))
        self.close = weakref.finalize(self, _destroy, library, self._handle, os.getpid(), memory)

    def _check(self, status: int) -> None:
        if status:
            kind = InputError if status in (_BAD_SIZE, _BAD_INDEX, _BAD_VALUE) else Error
            raise kind(self._c["error"](self._handle).decode(errors="replace"))

    def lend(self, values: Sequence[int], gradients: Sequence[int] | None) -> None:
        self._lent = _words(values), None if gradients is None else _words(gradients)
        self._check(self._c["lend"](self._handle, *self._lent))

    def set(self, name: str, address: int, size: int) -> None:
        self._check(self._c["set"](self._handle, name.encode(), address, size))

    def run(self, entry: str, draw: int, sizes: Sequence[int], inputs: Sequence[int], outputs: Sequence[int]) -> None:
        """As in PyTorch, NaN is a result and no failure. The states then keep their values."""
        self._c["set_draw"](self._handle, draw)
        status = self._c[entry](self._handle, _words([*sizes, *inputs]), _words(outputs))
        self._check(0 if status in (_LOSS_NOT_FINITE, _STATE_NAN) else status)
