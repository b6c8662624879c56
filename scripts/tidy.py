"""Runs clang-tidy in parallel on the C files named on standard input, each once.

    git ls-files '*.c' | python3 scripts/tidy.py BUILD

The build compiles some files once for each instruction set, and clang-tidy would check them as often. This keeps a
file's last command, which is its widest native one. A file that the build does not compile needs a row in unbuilt.txt.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

TALLY = re.compile(r"^\d+ warnings? generated\.\n", re.MULTILINE)  # counts those in system headers


def last_commands(build: Path) -> dict[Path, dict[str, str]]:
    commands = json.loads((build / "compile_commands.json").read_text())
    for command in commands:
        command["command"] = command["command"].replace(" -ftoplevel-reorder", "")  # an error to Clang
    return {Path(command["directory"], command["file"]).resolve(): command for command in commands}


def unbuilt_rows() -> dict[Path, list[str]]:
    lines = Path(__file__).with_name("unbuilt.txt").read_text().splitlines()
    rows = [line.split("|") for line in lines if not line.startswith("#")]
    return {Path(file.strip()).resolve(): rest for file, *rest in rows}


def unbuilt_command(build: Path, file: Path, models: str, flags: str) -> dict[str, str]:
    """Generates the headers that the file includes, and gives its entry for the database."""
    folder = build / "tidy" / file.relative_to(Path.cwd())
    folder.mkdir(parents=True, exist_ok=True)
    for name, model in (pair.split("=") for pair in models.split()):
        command = [build / "gradc", *model.split(","), "-o", folder / f"{name}.c", "--isa", "portable"]
        subprocess.run(command, check=True)
    expanded = subprocess.run(["sh", "-c", f"echo '' {flags}"], stdout=subprocess.PIPE, text=True, check=True).stdout
    command = shlex.join(["cc", "-D_GNU_SOURCE", "-I.", f"-I{folder}", *expanded.split(), "-c", str(file)])
    return {"directory": str(Path.cwd()), "file": str(file), "command": command}


def tidy(database: Path, file: Path) -> bool:
    gcc_flags = ["--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-ignored-optimization-argument"]
    command = ["clang-tidy", "--quiet", "-p", str(database), *gcc_flags, str(file)]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    print(TALLY.sub("", result.stdout), end="", flush=True)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1])
    commands = last_commands(build)
    files = [Path(line).resolve() for line in sys.stdin.read().splitlines()]
    rows = unbuilt_rows()
    for file in files:
        if file not in commands and file not in rows:
            sys.exit(f"{file} is neither in the build nor in scripts/unbuilt.txt")
        if file not in commands:
            commands[file] = unbuilt_command(build, file, *rows[file])

    database = build / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps([commands[file] for file in files]))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(partial(tidy, database), files))
    print(f"{sum(passed)} of {len(passed)} files are clean")
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
