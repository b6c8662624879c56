"""Tests the CUDA back end on a real GPU.

Needs a built gradc ($GRADC or build/gradc), the CUDA toolkit, and Python with torch, numpy and safetensors.

  check     Each workload and hazard against PyTorch, under several budgets. Workloads also in f64 and with a host
            budget, and some through NVRTC and with --device-pointers. A chain of products also with --bf16.
  sanitize  compute-sanitizer on small builds of each workload.
  memory    What full-size plans really take on the GPU, against their budgets.
  speed     Each workload at full size beside PyTorch, with bench/compare. Arguments after -- go to it.

Name stages, workloads or hazards to run only those. All compiling comes first, side by side with check and sanitize;
then speed and memory have the GPU to themselves. Each process has a time limit, and a slow PyTorch peer is skipped.
The exit status is 1 if anything fails or there is no GPU.
"""

import argparse
import fcntl
import os
import shutil
import signal
import sys
import tempfile
import time
from concurrent.futures import wait
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from checks import HAZARDS, SLOW, check_tasks
from peers.jobs import crew_of
from probes import BUDGETS, MEMORY_SECONDS, build_for_memory, measure_memory, sanitize_tasks
from rig import ROOT, Rig
from small_sizes import SMALL
from speed import finish_compare, start_compare
from toolchain import BuildError, ask_gpu, find_gradc, nvcc

STAGES = ("check", "sanitize", "memory", "speed")
MODELS = (*SMALL, *HAZARDS)
SHARED_PART = 0.65  # Of the time limit, when speed is still to come.


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tests/run-gpu", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="STAGE|MODEL", help="default: all")
    add("--logs", type=Path, default=ROOT / "build" / "gpu-logs", metavar="DIR", help="default: build/gpu-logs")
    add("--limit", type=float, default=580, metavar="S", help="for the whole run (default: %(default)s)")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), metavar="N", help="default: %(default)s")
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    args = parser.parse_intermixed_args(words[:split])
    args.for_compare = words[split + 1 :]
    if unknown := [name for name in args.names if name not in (*STAGES, *MODELS)]:
        parser.error(f"{unknown[0]} is no stage, workload or hazard")
    if args.jobs < 1:
        parser.error("--jobs starts at 1")
    stages = [stage for stage in STAGES if stage in args.names] or STAGES
    models = [model for model in MODELS if model in args.names] or MODELS
    able = {"check": MODELS, "sanitize": SMALL, "memory": BUDGETS, "speed": SMALL}
    args.models = {stage: [model for model in models if stage in stages and model in able[stage]] for stage in STAGES}
    if not any(args.models.values()):
        parser.error(f"those stages take none of those models; memory takes {', '.join(BUDGETS)}")
    return args


def find_tools(sanitizes: bool) -> str:
    """Gives gradc's path."""
    print(f"{ask_gpu('name')}, driver {ask_gpu('driver_version')}", flush=True)
    missing = [tool for tool in [nvcc()[0], *["compute-sanitizer"] * sanitizes] if not shutil.which(tool)]
    missing += [package for package in ("torch", "safetensors") if not find_spec(package)]
    if missing:
        raise BuildError(f"cannot find {', '.join(missing)}")
    return find_gradc(os.environ.get("GRADC") or str(ROOT / "build" / "gradc"))


def run_stages(rig: Rig, args: argparse.Namespace) -> None:
    models, end = args.models, rig.deadline
    last_call = end - min(MEMORY_SECONDS, args.limit / 5) * bool(models["memory"])
    rig.deadline = rig.started + SHARED_PART * args.limit if models["speed"] else last_call
    with (rig.scratch / "gpu.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        compare = start_compare(rig, models["speed"], Path(lock.name), args.for_compare) if models["speed"] else None
        submit = rig.crew.pool.submit
        # The longest come first.
        tasks = [submit(task) for model in models["check"] if model in SLOW for task in check_tasks(rig, model)]
        built = {model: build_for_memory(rig, model) for model in models["memory"]}
        later = [task for model in models["sanitize"] for task in sanitize_tasks(rig, model)]
        tasks += [submit(task) for model in models["check"] if model not in SLOW for task in check_tasks(rig, model)]
        wait([*tasks, *map(submit, later)])
        wait(built.values())
    if compare:
        rig.deadline = last_call
        finish_compare(rig, models["speed"], compare)
    rig.deadline = end
    for model, program in built.items():
        rig.attempt("memory", "", model, partial(measure_memory, rig, model, program))


def main() -> int:
    args = parse()
    gradc = find_tools(bool(args.models["sanitize"]))
    args.logs.mkdir(parents=True, exist_ok=True)
    for name in (*(f"{stage}.log" for stage in STAGES), "speed.json"):
        if args.models[name.partition(".")[0]]:
            (args.logs / name).unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as scratch, crew_of(args.jobs) as crew:
        rig = Rig(crew, gradc, Path(scratch), args.logs, time.monotonic() + args.limit)
        try:
            run_stages(rig, args)
        finally:
            table = rig.table()
            print(f"\n{table}", flush=True)
            (args.logs / "table.txt").write_text(f"{table}\n")
    return int(any(row.verdict == "FAIL" for row in rig.rows))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the children are ended too.
    try:
        sys.exit(main())
    except (BuildError, OSError) as error:
        sys.exit(f"run-gpu: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
