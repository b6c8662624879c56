"""What every wrapper holds. gradc puts its own heading in this line's place, and the model's part at the end."""

from __future__ import annotations

import contextlib
import ctypes
import enum
import hashlib
import json
import math
import operator
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, NoReturn, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from typing import Self

# ======== Failures ========


class Status(enum.IntEnum):
    """gradc_status."""

    OK = 0
    NULL_INPUT = 1
    BAD_SIZE = 2
    BAD_INDEX = 3
    LOSS_NOT_FINITE = 4
    STATE_NAN = 5
    GRADIENT_NOT_FINITE = 6
    GRADIENTS_SPOILED = 7
    NO_MEMORY = 8
    UNKNOWN_NAME = 9
    IO_ERROR = 10
    BAD_FILE = 11
    MODEL_SPOILED = 12
    UNSUPPORTED = 13
    BAD_VALUE = 14
    NO_DRIVER = 15
    OLD_DRIVER = 16
    NO_DEVICE = 17
    DEVICE_ERROR = 18
    PEER_FAILED = 19
    BAD_MATRIX = 20


class Error(Exception):
    """Any failure of the model. `status` is None unless the library gave one."""

    status: Status | None = None


class InputError(Error, ValueError):
    """A shape, a value or an index that the model cannot take."""


class NotFiniteError(Error, FloatingPointError):
    """A loss, a state or a gradient that is not finite. The model has not changed."""


class MatrixError(Error, np.linalg.LinAlgError):
    """A matrix that is singular, or not positive definite."""


class UnknownNameError(Error, LookupError):
    """A name or a glob that matches nothing."""


class CheckpointError(Error, OSError):
    """A file that cannot be read or written, or that does not fit the model."""


class BuildError(Error):
    """The library cannot be built or loaded."""


_ERRORS: dict[Status, type[Error]] = {
    Status.NULL_INPUT: InputError,
    Status.BAD_SIZE: InputError,
    Status.BAD_INDEX: InputError,
    Status.BAD_VALUE: InputError,
    Status.BAD_MATRIX: MatrixError,
    Status.LOSS_NOT_FINITE: NotFiniteError,
    Status.STATE_NAN: NotFiniteError,
    Status.GRADIENT_NOT_FINITE: NotFiniteError,
    Status.UNKNOWN_NAME: UnknownNameError,
    Status.IO_ERROR: CheckpointError,
    Status.BAD_FILE: CheckpointError,
}


def _failure(status: int, message: bytes) -> Error:
    error = _ERRORS.get(Status(status), Error)(message.decode(errors="replace"))
    error.status = Status(status)
    return error


# ======== The shared library ========

# gradc_type, gradc_role and gradc_isa, each in its order.
_TYPES = {"bool": "bool", "u8": "uint8", "i32": "int32", "i64": "int64", "f32": "float32", "f64": "float64"}
_ROLES = ("parameter", "frozen", "state")
_ISAS = ("best", "portable", "neon", "avx2", "avx512")

_AllReduce = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
_Unused = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p)


class _Options(ctypes.Structure):
    _fields_ = (
        ("seed", ctypes.c_uint64),
        ("threads", ctypes.c_int),
        ("memory", ctypes.c_void_p),
        ("memory_bytes", ctypes.c_size_t),
        ("isa", ctypes.c_int),
        ("device", ctypes.c_int),
        ("stream", ctypes.c_void_p),
        ("all_reduce", _AllReduce),
        ("all_reduce_context", ctypes.c_void_p),
        ("rank", ctypes.c_int),
        ("disk_folder", ctypes.c_char_p),
    )


class _LoadOptions(ctypes.Structure):
    _fields_ = (
        ("layer", ctypes.c_char_p),
        ("ignore_unused", ctypes.c_int),
        ("unused", _Unused),
        ("unused_context", ctypes.c_void_p),
        ("keep", ctypes.POINTER(ctypes.c_char_p)),
        ("rename", ctypes.POINTER(ctypes.c_char_p)),
    )


class _SaveOptions(ctypes.Structure):
    _fields_ = (("only_weights", ctypes.c_int), ("only_trained", ctypes.c_int))


class _TensorInfo(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("role", ctypes.c_int),
        ("type", ctypes.c_int),
        ("rank", ctypes.c_int),
        ("shape", ctypes.c_int64 * 8),
    )


# Each function's result and arguments.
_STATUS, _POINTER, _TEXT = ctypes.c_int, ctypes.c_void_p, ctypes.c_char_p
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "create": (_STATUS, ctypes.POINTER(_POINTER), ctypes.POINTER(_Options)),
    "create_error": (_TEXT, _STATUS),
    "error": (_TEXT, _POINTER),
    "update": (_STATUS, _POINTER),
    "tensors": (ctypes.POINTER(_TensorInfo), ctypes.POINTER(ctypes.c_size_t)),
    "save_with": (_STATUS, _POINTER, _TEXT, ctypes.POINTER(_SaveOptions)),
    "load_into": (_STATUS, _POINTER, _TEXT, _TEXT),
    "load_with": (_STATUS, _POINTER, _TEXT, ctypes.POINTER(_LoadOptions)),
    "profile": (None, _TEXT, ctypes.c_size_t),
    **dict.fromkeys(("destroy", "zero_grad"), (None, _POINTER)),
    **dict.fromkeys(("forward", "grad", "accumulate", "step", "hvp", "jvp"), (_STATUS, _POINTER, _POINTER, _POINTER)),
    **dict.fromkeys(("set_lr", "set_samples"), (None, _POINTER, ctypes.c_double)),
    **dict.fromkeys(("set_lr_scale", "set_weight_decay"), (_STATUS, _POINTER, _TEXT, ctypes.c_double)),
    **dict.fromkeys(("get", "set", "get_grad", "set_grad"), (_STATUS, _POINTER, _TEXT, _POINTER, ctypes.c_size_t)),
    **dict.fromkeys(("reset_state", "save", "save_weights", "save_trained", "load"), (_STATUS, _POINTER, _TEXT)),
}

_FOLDER = Path(__file__).resolve().parent


def _words(variable: str, default: str = "") -> list[str]:
    try:
        return shlex.split(os.environ.get(variable, "")) or default.split()
    except ValueError as error:
        raise BuildError(f"cannot split ${variable} into words: {error}") from None


def _run(command: list[str], folder: Path | None = None) -> bytes:
    try:
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        raise BuildError(f"cannot run {command[0]!r} to build the model: {error.strerror}") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace")
        raise BuildError(f"`{shlex.join(command)}` failed with status {done.returncode}:\n{said}".rstrip())
    return done.stdout


def _hash(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if os.path.isfile(path) else None


def _installed_runtime(symbol: str) -> Path | None:
    """The runtime library beside the gradc on the PATH, if it is the one that defines `symbol`."""
    if not (gradc := shutil.which("gradc")):
        return None
    prefix = Path(gradc).resolve().parent.parent
    found = [*prefix.glob("lib*/libgradc-runtime.a"), *prefix.glob("lib/*/libgradc-runtime.a")]
    return next((path for path in found if f"{symbol}\0".encode() in path.read_bytes()), None)


class _Flags(NamedTuple):
    """$CFLAGS and $LDFLAGS, and the folder that their paths start from."""

    compiling: list[str]
    linking: list[str]
    folder: Path

    def words(self) -> list[str]:
        return self.compiling + self.linking

    def values(self, option: str) -> list[str]:
        words = [*self.words(), ""]
        return [word.removeprefix(option) or after for word, after in zip(words, words[1:]) if word.startswith(option)]

    def files(self) -> set[str]:
        """The sources, objects and libraries that they name."""
        names = [part for word in self.words() for part in (word, *re.split("[,=@]", word))]
        for library in self.values("-l"):
            forms = f"lib{library}.a", f"lib{library}.so", library.removeprefix(":")
            names += [os.path.join(folder, form) for folder in self.values("-L") for form in forms]
        return {name for name in names if os.path.isfile(self.folder / name)}

    def included(self, preprocessed: bytes) -> set[str]:
        """What the compiler read, and the places where a new file would be read instead."""
        marks = set(re.findall(rb'^# \d+ "([^<].*)"', preprocessed, re.MULTILINE))
        read = {os.fsdecode(mark.decode("unicode_escape").encode("latin-1")) for mark in marks}
        folders = {*self.values("-I"), *self.values("-iquote"), *map(os.path.dirname, self.files())}
        return read | {os.path.join(folder, os.path.basename(name)) for folder in folders for name in read}


class _Record(NamedTuple):
    """What a library that calls the user's C was built from. The library holds it, so the two never part."""

    compiling: list[str]
    linking: list[str]
    folder: str  # from the wrapper's, so that a copy of a project looks at its own files
    hashes: dict[str, str | None]

    @staticmethod
    def of(flags: _Flags, names: Iterable[str]) -> _Record:
        hashes = {name: _hash(flags.folder / name) for name in sorted(names)}
        return _Record(flags.compiling, flags.linking, os.path.relpath(flags.folder, _FOLDER), hashes)

    @staticmethod
    def within(library: bytes) -> _Record | None:
        found = re.search(rb"gradc built this from (\[[^\0]*)", library)
        return _Record(*json.loads(found[1])) if found else None

    def text(self) -> bytes:
        return f"gradc built this from {json.dumps(self)}".encode()

    def complete(self, flags: _Flags) -> _Flags:
        """No flags at all stand for these. So do the same words, if their paths lead nowhere from here."""
        own = _Flags(self.compiling, self.linking, (_FOLDER / self.folder).resolve())
        if not own.folder.is_dir():
            own = own._replace(folder=flags.folder)
        paths = [name for name in (*flags.files(), *flags.values("-I")) if not os.path.isabs(name)]
        misplaced = flags.words() == own.words() and not any(map(os.path.exists, paths))
        return own if misplaced or not flags.words() else flags

    def holds_for(self, flags: _Flags) -> bool:
        if flags.words() != self.compiling + self.linking:
            return False
        return all(_hash(flags.folder / name) == self.hashes.get(name) for name in {*self.hashes, *flags.files()})


class _Library(NamedTuple):
    """libNAME.so, and how it is built."""

    name: str
    source: str
    toolchain: Literal["c", "c with the runtime library", "cuda in c", "nvcc"]
    stamp: str  # of the generated code, which holds it too: so no copy or checkout can make a stale library look new
    imports: dict[str, str]  # the hash of each C file that gradc read
    calls_c: bool
    runtime: str | None  # a symbol of the library that can stand in for the source's own copy of the runtime

    def command(self, flags: _Flags, *files: str) -> list[str]:
        if self.toolchain == "nvcc":
            return [*_words("NVCC", "nvcc -arch=native"), "-O2", "-Xcompiler", "-fPIC", *files, "-lcublas"]
        libraries = ["-lm", "-pthread"]
        if self.toolchain == "cuda in c":
            home = os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH") or "/usr/local/cuda"
            folders = [f"-I{home}/include", f"-L{home}/lib64", f"-Wl,-rpath,{home}/lib64"]
            libraries = [*folders, "-lcudart", "-lcublas", "-lm"]
        if self.toolchain == "c with the runtime library":
            asked = _run([*_words("PKG_CONFIG", "pkg-config"), "--cflags", "--libs", "gradc-runtime"])
            libraries = shlex.split(os.fsdecode(asked))
        elif self.runtime and (runtime := _installed_runtime(self.runtime)):
            libraries = ["-DGRADC_LINKED", str(runtime), *libraries]
        return [*_words("CC", "cc"), "-O2", *flags.compiling, "-fPIC", *files, *flags.linking, *libraries]

    def check_sources(self) -> None:
        """The model may hold a translation of imported C, which only gradc can make again."""
        source = _FOLDER / self.source
        changed = [_FOLDER / name for name, known in self.imports.items() if _hash(_FOLDER / name) not in (known, None)]
        if source.exists() and self.stamp.encode() not in source.read_bytes():
            changed.append(source)
        if changed:
            raise BuildError(f"{changed[0]} has changed since {self.name}.py was written: run gradc with --python")

    def read_own(self, path: Path) -> bytes:
        """The library that is there, if any."""
        library = path.read_bytes() if os.path.lexists(path) else None
        if library is not None and f"{self.name}_stamp\0".encode() not in library:
            raise BuildError(f"{path} is no library of this wrapper's: move it, or run gradc with another --name")
        return library or b""

    def compile(self, flags: _Flags, path: Path) -> _Record | None:
        """The library appears by a rename, so a process that races this one finds none or a whole one."""
        with tempfile.TemporaryDirectory(prefix=".gradc-", dir=_FOLDER) as scratch:
            sources, record = [str(_FOLDER / self.source)], None
            if self.calls_c:
                relative = os.path.join(".", os.path.relpath(sources[0], flags.folder))
                preprocessed = _run(self.command(flags, "-w", "-E", relative), flags.folder)
                record = _Record.of(flags, flags.files() | flags.included(preprocessed))
                sources.append(os.path.join(scratch, "record.c"))
                symbol, numbers = f"const char {self.name}_record[]", ",".join(map(str, record.text()))
                Path(sources[1]).write_text(f"extern {symbol};\n{symbol} = {{{numbers},0}};\n", "ascii")
            _run(self.command(flags, "-shared", "-o", os.path.join(scratch, path.name), *sources), flags.folder)
            os.replace(Path(scratch, path.name), path)
        return record

    def build(self, path: Path) -> _Record | None:
        """Builds the library if it is missing or stale."""
        self.check_sources()
        library, has_source = self.read_own(path), (_FOLDER / self.source).exists()
        record = _Record.within(library) if self.calls_c else None
        flags = _Flags(_words("CFLAGS"), _words("LDFLAGS"), Path.cwd() if self.calls_c else Path())
        flags = record.complete(flags) if record else flags
        if self.stamp.encode() in library and (not record or not has_source or record.holds_for(flags)):
            return record
        if not has_source:
            raise BuildError(f"{path} is missing or stale, and {self.source} is not there to build it from")
        return self.compile(flags, path)

    def is_loaded(self, library: ctypes.CDLL, record: _Record | None) -> bool:
        def text(symbol: str) -> bytes | None:
            found = getattr(library, f"{self.name}_{symbol}", None)
            return ctypes.string_at(ctypes.cast(found, _POINTER)) if found else None

        return text("stamp") == self.stamp.encode() and text("record") == (record.text() if record else None)

    def load(self, steps: Iterable[str]) -> dict[str, Any]:
        """The functions that this build has, given the name of each optimizer's step."""
        path = _FOLDER / f"lib{self.name}.so"
        try:
            record = self.build(path)
        except OSError as error:
            raise BuildError(f"cannot build {path}: {error.strerror}") from error
        try:
            library = ctypes.CDLL(str(path))
            if not self.is_loaded(library, record):
                # This process has loaded an earlier library, and the loader would give that again for the same name.
                with tempfile.TemporaryDirectory() as scratch:
                    Path(scratch, path.name).symlink_to(path)
                    library = ctypes.CDLL(str(Path(scratch, path.name)))
            if not self.is_loaded(library, record):
                raise BuildError(f"{path} was replaced while it was being loaded")
        except OSError as error:
            raise BuildError(f"cannot load {path}: {error}") from None
        prototypes, functions = dict(_PROTOTYPES), {}
        for step in steps:
            prototypes |= {step: _PROTOTYPES["step"], f"{step.removesuffix('step')}set_lr": _PROTOTYPES["set_lr"]}
        for name, (result, *arguments) in prototypes.items():
            if function := getattr(library, f"{self.name}_{name}", None):
                function.restype, function.argtypes = result, arguments
                functions[name] = function
        return functions


# ======== Arrays and their sizes ========

_Array: TypeAlias = NDArray[Any]
_Sizes: TypeAlias = dict[str, int]
_Path: TypeAlias = str | os.PathLike[str]
_min, _max = min, max  # for axes, where a size of either name would hide them


def _convert(what: str, value: ArrayLike, dtype: np.dtype[Any]) -> _Array:
    """Dense, aligned and of that type, with a copy only if need be. Floats may round, but nothing else may change."""
    try:
        given = np.asarray(value)
    except ValueError as error:
        raise InputError(f"{what} is not an array: {error}") from None
    if given.dtype.kind not in "biuf":
        raise InputError(f"{what} must hold real numbers, not {given.dtype}")
    with np.errstate(all="ignore"):
        array: _Array = np.require(given, dtype, ["C", "A"])
    if not np.can_cast(given.dtype, dtype):
        lost = np.isinf(array) & ~np.isinf(given) if dtype.kind == "f" else array != given
        if lost.any():
            index = tuple(int(k) for k in np.argwhere(lost)[0])
            raise InputError(f"{what} is {dtype}, which cannot hold its element {list(index)}: {given[index]}")
    return array


def _integer(what: str, value: Any, low: int, high: int) -> int:
    number = operator.index(value)
    if not low <= number <= high:
        raise InputError(f"{what} is {number}, but must be from {low} to {high}")
    return number


def _text(value: _Path) -> bytes:
    text = os.fsencode(value)
    if b"\0" in text:
        raise InputError(f"{value!r} holds a null character")
    return text


def _texts(values: Iterable[str]) -> ctypes.Array[ctypes.c_char_p]:
    """A C array that ends in NULL."""
    texts = [*map(_text, values)]
    return (ctypes.c_char_p * (len(texts) + 1))(*texts)


class _Axis(NamedTuple):
    """A polynomial in run-time sizes."""

    text: str
    sizes: list[str]
    function: Callable[..., int]

    def at(self, sizes: _Sizes) -> int:
        return self.function(*(sizes[name] for name in self.sizes))


class _Port:
    """An input or an output. An axis that is a string is a run-time size."""

    def __init__(self, name: str, element: str, *axes: int | str | _Axis) -> None:
        self.name, self.dtype = name, np.dtype(_TYPES[element])
        self.axes = [self.as_axis(axis) for axis in axes]
        self.text = f"{element}[{', '.join(axis.text for axis in self.axes)}]"

    @staticmethod
    def as_axis(axis: int | str | _Axis) -> _Axis:
        if isinstance(axis, int):
            return _Axis(str(axis), [], axis.__int__)
        return _Axis(axis, [axis], int) if isinstance(axis, str) else axis

    def shape(self, sizes: _Sizes) -> tuple[int, ...]:
        return tuple(axis.at(sizes) for axis in self.axes)

    def refuse(self, shape: tuple[int, ...], reason: str) -> NoReturn:
        raise InputError(f"input {self.name!r} is {self.text}, but has the shape {shape}: {reason}")


def _solutions(axis: _Axis, name: str, allowed: range, known: _Sizes, length: int) -> range:
    """The values of one size that give the axis this length, if it only rises or only falls with that size."""

    def at(size: int) -> int:
        return axis.at({**known, name: size})

    def first_reaching(target: int) -> int:
        low, high = allowed.start, allowed.stop
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if sign * at(middle) < target else (low, middle)
        return low

    if axis.text == name:
        return range(max(length, allowed.start), min(length + 1, allowed.stop))
    sign = 1 if at(allowed[0]) <= at(allowed[-1]) else -1
    return range(first_reaching(sign * length), first_reaching(sign * length + 1))


class _Run(NamedTuple):
    needs: list[str]
    gives: list[str]


def _can_store(array: _Array, form: str) -> bool:
    """Only the forms of 16 bits hold infinities and NaN."""
    overflow = 65520.0 if form == "f16" else float.fromhex("0x1.ffp127")
    counted = np.isfinite(array) if form.endswith("16") else True
    return bool(-overflow < array.min(initial=0, where=counted) and array.max(initial=0, where=counted) < overflow)


class _Spec(NamedTuple):
    """All that the wrapper knows of the model, with names as Python spells them."""

    library: _Library
    ranges: dict[str, range]  # of each run-time size
    inputs: list[_Port]
    outputs: list[_Port]  # then the loss, and then the inputs' gradients
    runs: dict[str, _Run]  # "forward", that with its "loss", "grad", "hvp", "jvp", and each step
    # Each of these is by the model's own name.
    gradients: dict[str, str]  # the output for each `grad input`
    grad_inputs: dict[str, str]  # the input itself
    directions: dict[str, str]  # the input that hvp and jvp take for each of those, and for each parameter
    stored: dict[str, str]  # the form of each parameter that --store names

    def arrays(self, arguments: Mapping[str, Any]) -> dict[str, _Array]:
        given = (port for port in self.inputs if arguments.get(port.name) is not None)
        return {port.name: _convert(f"input {port.name!r}", arguments[port.name], port.dtype) for port in given}

    def run_for(self, entry: str, arrays: Mapping[str, _Array]) -> str:
        """What an entry point does, when it has these inputs."""
        if entry == "forward" and "loss" in self.runs and all(name in arrays for name in self.runs["loss"].needs):
            return "loss"
        return "grad" if entry == "accumulate" else entry

    def blank(self, names: list[str], sizes: _Sizes) -> dict[str, _Array]:
        """Room for these outputs. Sizes that make an axis negative are for the library to refuse, with the line."""
        ports = (port for port in self.outputs if port.name in names)
        return {port.name: np.empty([max(length, 0) for length in port.shape(sizes)], port.dtype) for port in ports}

    def require(self, run: str, given: Mapping[str, Any]) -> None:
        if missing := [name for name in self.runs[run].needs if name not in given]:
            raise InputError(f"this call needs the input {' and '.join(map(repr, missing))}")

    def sizes(self, arguments: Mapping[str, Any], arrays: Mapping[str, _Array]) -> _Sizes:
        """Each is given, or follows from the shapes, or is in no shape and takes its bound."""
        shapes = {port: arrays[port.name].shape for port in self.inputs if port.name in arrays}
        for port, shape in shapes.items():
            if len(shape) != len(port.axes):
                port.refuse(shape, f"its rank should be {len(port.axes)}")
        known = {
            name: _integer(f"size {name!r}", arguments[name], allowed[0], allowed[-1])
            for name, allowed in self.ranges.items()
            if arguments.get(name) is not None
        }
        while self.infer_a_size(shapes, known):
            pass
        for port, shape in shapes.items():
            for k, axis in enumerate(port.axes):
                if unknown := [name for name in axis.sizes if name not in known]:
                    raise InputError(f"the shapes of the inputs do not settle {unknown[0]}: pass it as {unknown[0]}=")
                if shape[k] != axis.at(known):
                    cause = "".join(f", as {name} is {known[name]}" for name in axis.sizes)
                    port.refuse(shape, f"its axis {k} should be {axis.at(known)}{cause}")
        return {name: known.get(name, allowed[-1]) for name, allowed in self.ranges.items()}

    def infer_a_size(self, shapes: Mapping[_Port, tuple[int, ...]], known: _Sizes) -> bool:
        """An axis that is the size itself comes first. Others, such as T // 2 and (T + 1) // 2, each narrow it."""
        left = {name: allowed for name, allowed in self.ranges.items() if name not in known}
        axes = [(port, axis, length) for port, shape in shapes.items() for axis, length in zip(port.axes, shape)]
        for port, axis, length in sorted(axes, key=lambda row: row[1].text not in left) if left else ():
            unknown = [name for name in axis.sizes if name in left]
            if len(unknown) != 1:
                continue
            name, allowed = unknown[0], self.ranges[unknown[0]]
            found = _solutions(axis, name, allowed, known, length)
            left[name] = range(max(found.start, left[name].start), min(found.stop, left[name].stop))
            if len(left[name]) == 1:
                known[name] = left[name][0]
                return True
            if not left[name]:
                limits = f"from {allowed[0]} to {allowed[-1]}"
                port.refuse(shapes[port], f"{axis.text} cannot be {length}, as {name} must be {limits}")
        return False


class _Outputs:
    """Each value is an attribute, and an item too. No other name is taken, so the model may use any."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        vars(self).update(values)

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __contains__(self, name: str) -> bool:
        return name in vars(self)

    def __repr__(self) -> str:
        return f"Outputs({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"

    if not TYPE_CHECKING:  # so that a type checker still finds a misspelt name

        def __getattr__(self, name: str) -> NoReturn:
            why = ": forward gives it only with all the inputs that it needs" if name == "loss" else ""
            raise AttributeError(f"this call gave {list(vars(self))}, but no {name!r}{why}")


# ======== Models ========

_Vector: TypeAlias = NDArray[np.float64]
_Result = TypeVar("_Result", bound=_Outputs)


class Tensor(NamedTuple):
    """What a parameter or a state is. `role` is "parameter", "frozen" or "state"."""

    role: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


def _dtype(number: int) -> np.dtype[Any]:
    return np.dtype(list(_TYPES.values())[number])


def _unwrapped(values: Mapping[str, ArrayLike], wanted: list[str]) -> Mapping[str, ArrayLike]:
    """The values without what wrappers add to their names, by the rules for a file; or else as they are."""
    if all(name in values for name in wanted):
        return values
    wrappers = r"(?:(?:module|_orig_mod|_checkpoint_wrapped_module|_fsdp_wrapped_module)\.)*"
    patterns = {name: re.compile(wrappers + re.escape(name).replace(r"\.", rf"\.{wrappers}") + "$") for name in wanted}
    anchor = re.compile(r"(?<![^.])" + patterns[max(wanted, key=len)].pattern)
    prefixes = [key[: found.start()] for key in values if (found := anchor.search(key))]
    if not prefixes:
        return values
    prefix = min(prefixes, key=len)
    inside = {key.removeprefix(prefix): key for key in values if key.startswith(prefix)}
    outside = [key for key in values if not key.startswith(prefix)]
    rivals = [key for key in outside if anchor.search(key) or any(pattern.match(key) for pattern in patterns.values())]
    if rivals or (len(inside) <= len(outside) and prefix != "model."):
        raise InputError(
            f"it is unclear whether the names under {prefix!r} are meant, beside {(rivals or outside)[0]!r}"
        )
    matches = {name: [key for rest, key in inside.items() if patterns[name].match(rest)] for name in wanted}
    if repeated := next((keys for keys in matches.values() if len(keys) > 1), None):
        raise InputError(f"{repeated[0]!r} and {repeated[1]!r} could be the same tensor")
    return {name: values[keys[0]] for name, keys in matches.items() if keys}


def _callback(all_reduce: Callable[[_Array], object], raised: list[BaseException]) -> Any:
    """An exception cannot pass through C, so it waits in `raised`."""

    def call(context: int | None, values: int, count: int, element: int) -> int:
        try:
            memory = (ctypes.c_char * (count * _dtype(element).itemsize)).from_address(values)
            all_reduce(np.frombuffer(memoryview(memory), _dtype(element)))
        except BaseException as error:  # noqa: BLE001
            raised.append(error)
            return 1
        return 0

    return _AllReduce(call)


def _destroy(destroy: Callable[[object], None], handle: object, lock: threading.RLock, process: int) -> None:
    if os.getpid() == process:  # the child of a fork has none of the threads to wait for
        with lock:
            destroy(handle)


class _Model(Generic[_Result]):
    """What every build has."""

    _spec: _Spec
    _outputs: type[_Result]

    def __init__(
        self,
        seed: int = 0,
        *,
        threads: int = 0,
        isa: str = "best",
        device: int = 0,
        all_reduce: Callable[[_Array], object] | None = None,
        rank: int = 0,
        disk_folder: _Path | None = None,
    ) -> None:
        """The arguments are those of gradc_options. `all_reduce` sums an array, in place, over all ranks."""
        if isa not in _ISAS:
            raise InputError(f"isa is {isa!r}, but must be one of {', '.join(_ISAS)}")
        self._raised: list[BaseException] = []
        self._options = _Options(
            seed=_integer("seed", seed, 0, 2**64 - 1),
            threads=_integer("threads", threads, 0, 2**31 - 1),
            isa=_ISAS.index(isa),
            device=_integer("device", device, 0, 2**31 - 1),
            all_reduce=_callback(all_reduce, self._raised) if all_reduce else _AllReduce(),
            rank=_integer("rank", rank, 0, 2**31 - 1),
            disk_folder=None if disk_folder is None else _text(disk_folder),
        )
        self._c = self._spec.library.load(name for name in self._spec.runs if name.endswith("step"))
        self._handle, self._process, self._lock = _POINTER(), os.getpid(), threading.RLock()
        if status := self._c["create"](self._handle, self._options):
            raise _failure(status, self._c["create_error"](status))
        self._close = weakref.finalize(self, _destroy, self._c["destroy"], self._handle, self._lock, self._process)
        count = ctypes.c_size_t()
        table = self._c["tensors"](count)
        self.tensors: dict[str, Tensor] = {
            info.name.decode(): Tensor(_ROLES[info.role], _dtype(info.type), tuple(info.shape[: info.rank]))
            for info in (table[k] for k in range(count.value))
        }

    def close(self) -> None:
        """Frees the model's memory and threads now, and not when it is collected."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a model cannot be copied or pickled: use save and load")

    def get(self, name: str) -> _Array:
        """A copy of a parameter or a state, by its full name."""
        return self._read("get", name)

    def set(self, name: str, value: ArrayLike) -> None:
        self._write("set", name, value)

    def state_dict(self) -> dict[str, _Array]:
        """A copy of every parameter and state."""
        with self._lock:
            return {name: self.get(name) for name in self.tensors}

    def load_state_dict(self, values: Mapping[str, ArrayLike]) -> None:
        """Sets every parameter and state, or fails and sets none. Other names are ignored."""
        values = _unwrapped(values, list(self.tensors))
        if missing := [name for name in self.tensors if name not in values]:
            raise InputError(f"the state_dict lacks {', '.join(map(repr, missing))}")
        arrays = {name: self._fitted(name, values[name]) for name in self.tensors}
        with self._lock:
            for name, array in arrays.items():
                self.set(name, array)

    def reset_state(self, glob: str | None = None) -> None:
        """Gives each matching state, or every state, its initial value again."""
        self._invoke("reset_state", None if glob is None else _text(glob))

    def save(self, path: _Path) -> None:
        """Writes a checkpoint, in safetensors."""
        self._invoke("save", _text(path))

    def save_weights(self, path: _Path) -> None:
        """Writes only the parameters and states, for PyTorch's load_state_dict."""
        self._invoke("save_weights", _text(path))

    def save_trained(self, path: _Path, *, optimizer: bool = False) -> None:
        """Writes only what trains, to load after its base. With `optimizer`, training can resume from it."""
        self._invoke("save_with", _text(path), _SaveOptions(only_weights=not optimizer, only_trained=True))

    def load(
        self,
        path: _Path,
        *,
        keep: str | Iterable[str] = (),
        rename: Mapping[str, str] | None = None,
        ignore_unused: bool = False,
    ) -> list[str]:
        """Reads a checkpoint, or PyTorch's weights in safetensors, and gives the names of those that it left unused.

        One of gradc's own with weights that the model lacks is refused, unless `ignore_unused` is set. Tensors that
        match a glob of `keep` keep their values if they are absent, or of another shape. `rename` maps how names start
        in the file to how they start in the model; with a leading dot, how they end."""
        return self._load(path, _LoadOptions(ignore_unused=bool(ignore_unused)), keep, rename)

    def load_into(
        self,
        layer: str,
        path: _Path,
        *,
        keep: str | Iterable[str] = (),
        rename: Mapping[str, str] | None = None,
        ignore_unused: bool = False,
    ) -> list[str]:
        """As load, for one layer's weights, from a file whose names leave out the layer's own."""
        return self._load(path, _LoadOptions(layer=_text(layer), ignore_unused=bool(ignore_unused)), keep, rename)

    def _load(
        self, path: _Path, options: _LoadOptions, keep: str | Iterable[str], rename: Mapping[str, str] | None
    ) -> list[str]:
        unused: list[str] = []
        options.keep = _texts([keep] if isinstance(keep, str) else keep)
        options.rename = _texts(name for rule in (rename or {}).items() for name in rule)
        options.unused = _Unused(lambda _, name: unused.append(name.decode(errors="replace")))
        self._invoke("load_with", _text(path), options)
        return unused

    def _invoke(self, function: str, *arguments: object) -> None:
        if os.getpid() != self._process:
            raise Error("a model's threads do not survive a fork: make a Model in this process")
        with self._lock:
            if not self._close.alive:
                raise Error("the model is closed")
            status = self._c[function](self._handle, *arguments)
            if self._raised:
                raise self._raised.pop()
            if status:
                raise _failure(status, self._c["error"](self._handle))

    def _tensor(self, name: str) -> Tensor:
        if name not in self.tensors:
            raise UnknownNameError(f"no parameter or state is named {name!r}: `tensors` lists them")
        return self.tensors[name]

    def _fitted(self, name: str, value: ArrayLike) -> _Array:
        tensor = self._tensor(name)
        array = _convert(repr(name), value, tensor.dtype)
        if array.shape != tensor.shape:
            raise InputError(f"{name!r} has the shape {tensor.shape}, not {array.shape}")
        if (form := self._spec.stored.get(name)) and not _can_store(array, form):
            raise InputError(f"{name!r} has an element that is too large for {form}, or not a number")
        return array

    def _read(self, function: str, name: str) -> _Array:
        tensor = self._tensor(name)
        array = np.empty(tensor.shape, tensor.dtype)
        self._invoke(function, _text(name), array.ctypes.data, array.nbytes)
        return array

    def _write(self, function: str, name: str, value: ArrayLike) -> None:
        array = self._fitted(name, value)
        self._invoke(function, _text(name), array.ctypes.data, array.nbytes)

    def _call(self, entry: str, arguments: Mapping[str, Any]) -> _Result:
        """The outputs of an entry point, with a NumPy scalar for each that has no axes."""
        spec = self._spec
        try:
            arrays = spec.arrays(arguments)
            run = spec.run_for(entry, arrays)
            spec.require(run, arrays)
            sizes = spec.sizes(arguments, arrays)
        except InputError:
            if entry.endswith("step") and self._options.all_reduce:
                with contextlib.suppress(Error):  # the other ranks are waiting, and hear of it from a call that fails
                    self._invoke(entry, None, None)
            raise
        outputs = spec.blank(spec.runs[run].gives, sizes)
        self._run(entry, sizes, arrays, outputs)
        return self._outputs({name: array if array.ndim else array[()] for name, array in outputs.items()})

    def _function(self, output: str, names: str | Sequence[str], arguments: Mapping[str, Any]) -> Function:
        return Function(self, output, names, arguments)

    def _run(self, entry: str, sizes: _Sizes, inputs: Mapping[str, _Array], outputs: Mapping[str, _Array]) -> None:
        def pointers(ports: list[_Port], arrays: Mapping[str, _Array]) -> bytes:
            addresses = [arrays[port.name].ctypes.data if port.name in arrays else 0 for port in ports]
            return np.array([*addresses, 0], np.uintp).tobytes()

        # NAME_inputs is the sizes and then the pointers, with no padding.
        numbers = np.array([sizes[name] for name in self._spec.ranges], np.int64).tobytes()
        structs = [numbers + pointers(self._spec.inputs, inputs), pointers(self._spec.outputs, outputs)]
        self._invoke(entry, *(ctypes.create_string_buffer(struct) for struct in structs))


class _Problem:
    """A model with its inputs fixed, but for some parameters and `grad input`s. A point holds those end to end."""

    def __init__(self, model: _Model[Any], run: str, names: str | Sequence[str], arguments: Mapping[str, Any]) -> None:
        spec = self._spec = model._spec
        self._model = model
        self.names = [names] if isinstance(names, str) else list(names)
        if not self.names or len(set(self.names)) < len(self.names):
            raise InputError(f"the names must be distinct, and at least one, but they are {self.names}")
        self._ports = {name: port for name in self.names if (port := self._find_input(name))}
        if given := [name for name, port in self._ports.items() if arguments[port.name] is not None]:
            raise InputError(f"{given[0]!r} is the objective's own argument: leave it out here")
        self._inputs = {key: array.copy() for key, array in spec.arrays(arguments).items()}
        spec.require(run, {**self._inputs, **{port.name: None for port in self._ports.values()}})
        self._given = {key: arguments[key] for key in spec.ranges}
        self._sizes = spec.sizes(self._given, self._inputs)
        self.shapes = {
            name: self._ports[name].shape(self._sizes) if name in self._ports else model.tensors[name].shape
            for name in self.names
        }

    def _find_input(self, name: str) -> _Port | None:
        """None for a parameter."""
        tensor = self._model.tensors.get(name)
        if tensor and tensor.role == "parameter":
            return None
        if name in self._spec.grad_inputs:
            return next(port for port in self._spec.inputs if port.name == self._spec.grad_inputs[name])
        raise UnknownNameError(f"no trained parameter or `grad input` is named {name!r}")

    def pack(self, values: Mapping[str, ArrayLike]) -> _Vector:
        """The point that holds these tensors. A parameter that is left out has its present value."""
        if missing := [name for name in self._ports if name not in values]:
            raise InputError(f"the point needs a value for the input {missing[0]!r}")
        parts = []
        for name, shape in self.shapes.items():
            part = _convert(repr(name), values[name] if name in values else self._model.get(name), np.dtype(np.float64))
            if part.shape != shape:
                raise InputError(f"{name!r} has the shape {shape}, not {part.shape}")
            parts.append(part.ravel())
        return np.concatenate(parts)

    def unpack(self, x: ArrayLike) -> dict[str, _Vector]:
        """The tensors at a point. One tensor alone may also come in its own shape."""
        point = _convert(" and ".join(map(repr, self.names)), x, np.dtype(np.float64))
        lengths = [math.prod(shape) for shape in self.shapes.values()]
        if point.shape == (sum(lengths),):
            parts = np.split(point, np.cumsum(lengths[:-1], dtype=np.intp))
            return {name: part.reshape(shape) for (name, shape), part in zip(self.shapes.items(), parts)}
        if len(self.names) > 1:
            raise InputError(f"a point has the shape ({sum(lengths)},), not {point.shape}")
        return {self.names[0]: point}

    def _narrowed(self, x: ArrayLike) -> dict[str, _Array]:
        types = {name: self._ports.get(name) or self._model.tensors[name] for name in self.names}
        with np.errstate(over="ignore"):  # an optimiser may try a point that f32 cannot hold
            return {name: part.astype(types[name].dtype, order="C") for name, part in self.unpack(x).items()}

    def _move_to(self, x: ArrayLike) -> tuple[dict[str, _Array], _Sizes]:
        """Sets the parameters, and gives the inputs and sizes of a call there. The caller holds the model's lock."""
        inputs, resized = dict(self._inputs), False
        for name, part in self._narrowed(x).items():
            if name in self._ports:
                inputs[self._ports[name].name] = part
                resized |= part.shape != self.shapes[name]
            else:
                self._model.set(name, part)
        return inputs, self._spec.sizes(self._given, inputs) if resized else self._sizes

    def _along(self, entry: str, direction: ArrayLike, sizes: _Sizes) -> dict[str, _Array]:
        """The inputs for a direction, which is zero in all other tensors."""
        spec = self._spec
        if entry not in spec.runs:
            raise Error(f"this build has no {entry}: add it to gradc's --entries")
        ports = {port.name: port for port in spec.inputs}
        inputs = {key: np.zeros(ports[key].shape(sizes), ports[key].dtype) for key in spec.directions.values()}
        for name, part in self._narrowed(direction).items():
            if part.size != inputs[spec.directions[name]].size:
                raise InputError(f"the direction must have the shape of the point, not {part.shape}")
            inputs[spec.directions[name]] = part
        return inputs


class Objective(_Problem):
    """The loss and its derivatives. Where those are not finite, or a matrix fails, a line search can back off."""

    def __init__(self, model: _Model[Any], names: str | Sequence[str], arguments: Mapping[str, Any]) -> None:
        super().__init__(model, "grad", names, arguments)

    def __call__(self, x: ArrayLike) -> tuple[float, _Vector]:
        with self._model._lock:
            loss, gradient = self._differentiate("grad", *self._move_to(x), np.size(x))
        return loss, gradient.reshape(np.shape(x))

    def hessp(self, x: ArrayLike, p: ArrayLike) -> _Vector:
        """The Hessian at x, times p."""
        with self._model._lock:
            inputs, sizes = self._move_to(x)
            product = self._differentiate("hvp", inputs | self._along("hvp", p, sizes), sizes, np.size(p))[1]
        return product.reshape(np.shape(p))

    def hess(self, x: ArrayLike) -> _Vector:
        """The Hessian, from a product for each element of the point."""
        rows = np.array([self.hessp(x, unit.reshape(np.shape(x))).ravel() for unit in np.eye(np.size(x))])
        hessian: _Vector = (rows + rows.T) / 2
        return hessian

    def _differentiate(self, entry: str, inputs: dict[str, _Array], sizes: _Sizes, count: int) -> tuple[float, _Vector]:
        fields = {name: self._spec.gradients[name] for name in self._ports}
        outputs = self._spec.blank(["loss", *fields.values()], sizes)
        outputs["loss"][()] = math.nan
        try:
            self._model._run(entry, sizes, inputs, outputs)
        except MatrixError:
            return math.inf, np.full(count, math.nan)
        except NotFiniteError:
            return float(outputs["loss"]) if np.isinf(outputs["loss"]) else math.nan, np.full(count, math.nan)
        read = self._model._read
        parts = [outputs[fields[name]] if name in fields else read("get_grad", name) for name in self.names]
        return float(outputs["loss"]), np.concatenate([part.ravel() for part in parts], dtype=np.float64)


_Objective = Objective  # under a name that no input can hide


class Function(_Problem):
    """One output, as a flat vector, and its derivatives."""

    def __init__(
        self, model: _Model[Any], output: str, names: str | Sequence[str], arguments: Mapping[str, Any]
    ) -> None:
        spec = model._spec
        floats = [port.name for port in spec.outputs if port.dtype.kind == "f" and port.name in spec.runs["jvp"].gives]
        self._output = next((name for name in floats if name in (output, f"{output}_", f"x{output}")), "")
        if not self._output:
            raise UnknownNameError(f"no output of floats is named {output!r}: there are {floats}")
        super().__init__(model, "loss" if "loss" in spec.runs else "forward", names, arguments)

    def __call__(self, x: ArrayLike) -> _Vector:
        with self._model._lock:
            return self._evaluate("forward", *self._move_to(x))

    def jvp(self, x: ArrayLike, p: ArrayLike) -> _Vector:
        """The Jacobian at x, times p."""
        with self._model._lock:
            inputs, sizes = self._move_to(x)
            return self._evaluate("jvp", inputs | self._along("jvp", p, sizes), sizes)

    def jac(self, x: ArrayLike) -> _Vector:
        """The Jacobian, with a column for each element of the point."""
        return np.array([self.jvp(x, unit.reshape(np.shape(x))) for unit in np.eye(np.size(x))]).T

    def _evaluate(self, entry: str, inputs: dict[str, _Array], sizes: _Sizes) -> _Vector:
        outputs = self._spec.blank([self._output], sizes)
        self._model._run(entry, sizes, inputs, outputs)
        return outputs[self._output].astype(np.float64).ravel()


class _Differentiable(_Model[_Result]):
    """A build that has grad or step."""

    def zero_grad(self) -> None:
        self._invoke("zero_grad")

    def get_grad(self, name: str) -> _Array:
        """A copy of a trained parameter's gradient."""
        return self._read("get_grad", name)

    def set_grad(self, name: str, value: ArrayLike) -> None:
        self._write("set_grad", name, value)


class _Trainable(_Differentiable[_Result]):
    """A build that has an optimizer."""

    def set_lr_scale(self, glob: str, scale: float) -> None:
        """Sets the factor on the learning rate for each matching parameter."""
        self._invoke("set_lr_scale", _text(glob), float(scale))

    def set_weight_decay(self, glob: str, decay: float) -> None:
        self._invoke("set_weight_decay", _text(glob), float(decay))

    def set_samples(self, samples: float) -> None:
        """Sets this rank's weight when `all_reduce` averages the gradients."""
        self._invoke("set_samples", float(samples))


class _Profiled(_Model[_Result]):
    """A build with --profile."""

    def profile(self) -> str:
        """The time that each step has taken, in all instances, since the last report."""
        report = ctypes.create_string_buffer(1 << 20)
        self._c["profile"](report, len(report))
        return report.value.decode(errors="replace")
