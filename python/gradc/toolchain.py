"""Runs gradc and the C compiler, and keeps what they build."""

import functools
import hashlib
import os
import shlex
import stat
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .errors import BuildError

NAME = "model"


def compiler() -> Path:
    """The one in the package, or else the one that $GRADC names, as in a build folder."""
    path = Path(os.environ.get("GRADC") or Path(__file__).parent / "native" / "gradc")
    if not path.is_file():
        raise BuildError(f"the compiler is not at {path}: install the package with pip, or set $GRADC")
    return path.resolve()


def cache_folder() -> Path:
    """Libraries are loaded from here, so it must be the user's alone."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "gradc-python"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_uid != os.geteuid() or folder.stat().st_mode & stat.S_IWOTH:
        raise BuildError(f"others can write to {folder}: set $XDG_CACHE_HOME to a folder of your own")
    return folder


def _words(variable: str, default: str = "") -> list[str]:
    return shlex.split(os.environ.get(variable) or default)


def _run(command: Sequence[str | Path], folder: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", check=False
    )


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@functools.cache
def _contents(path: Path, changed: int) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _saved(source: str) -> Path:
    """The source as a file that lasts, so that messages can point into it."""
    path = cache_folder() / _digest(source) / f"{NAME}.gdl"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as file:
            file.write(source)
        os.replace(file.name, path)
    return path


def _gradc(arguments: Sequence[str | Path], folder: Path) -> str:
    done = _run([compiler(), *arguments], folder)
    if done.returncode:
        start = max(done.stderr.rfind("\n", 0, done.stderr.find("error:")), 0)  # past any warnings
        raise BuildError(done.stderr[start:].strip() or f"gradc ended with status {done.returncode}")
    return done.stdout


def plan(source: str, options: Sequence[str]) -> str:
    """What `gradc plan` prints."""
    model = _saved(source)
    return _gradc(["plan", model, *options], model.parent)


def validate(source: str) -> None:
    """Raises unless gradc reads the model."""
    model = _saved(source)
    _gradc([model, "--entries=forward", "--emit-ir=elaborate"], model.parent)


def _c_command(cuda: bool, optimization: str) -> list[str]:
    if cuda:
        nvcc = _words("NVCC", "nvcc -arch=native")
        return [*nvcc, optimization, "-Xcompiler", "-fPIC", "-shared", f"{NAME}.cu", "-lcublas"]
    runtime = compiler().parent / "runtime" / "libgradc-runtime.a"
    linked = ["-DGRADC_LINKED", str(runtime)] if runtime.is_file() else []
    flags = [optimization, *_words("CFLAGS"), "-fPIC", "-shared"]
    return [*_words("CC", "cc"), *flags, f"{NAME}.c", *linked, *_words("LDFLAGS"), "-lm", "-pthread"]


def _compile_c(command: list[str], cuda: bool, folder: Path) -> None:
    try:
        done = _run([*command, "-o", f"{NAME}.so"], folder)
    except OSError:
        need = "the CUDA toolkit, or name its nvcc in $NVCC" if cuda else "GCC or Clang, or name one in $CC"
        raise BuildError(
            f"gradc needs a compiler for its code, and cannot run {command[0]!r}: install {need}"
        ) from None
    if done.returncode:
        raise BuildError(f"`{shlex.join(command)}` failed with status {done.returncode}:\n{done.stderr}".rstrip())


def build(source: str, options: Sequence[str], *, cuda: bool = False, optimization: str = "-O2") -> Path:
    """The shared library for a model, with its header beside it. It appears by a rename, so processes may race."""
    model, command = _saved(source), _c_command(cuda, optimization)
    key = _digest(_contents(compiler(), compiler().stat().st_mtime_ns), list(options), command)
    library = model.with_name(f"{key}.so")
    if library.exists():
        return library
    with tempfile.TemporaryDirectory(dir=model.parent) as name:
        scratch = Path(name)
        _gradc([model, "-o", f"{NAME}.cu" if cuda else f"{NAME}.c", *options], scratch)
        _compile_c(command, cuda, scratch)
        os.replace(scratch / f"{NAME}.h", library.with_suffix(".h"))
        os.replace(scratch / f"{NAME}.so", library)
    return library
