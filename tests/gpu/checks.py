"""The check stage: every workload and hazard against PyTorch, through tests/reference/check."""

import sys
from collections.abc import Callable, Iterator
from functools import partial

from peers.process import Failure
from rig import ROOT, Rig
from small_sizes import SMALL

LIMIT_SECONDS = 180
HAZARDS = {path.stem: path for path in sorted((ROOT / "tests" / "hazards").glob("*.gdl"))}
HAZARDS["chain"] = ROOT / "tests" / "gpu" / "chain.gdl"
SLOW = ("video", "resnet")  # Their budgets are checked side by side.
ALSO_IN_C = ("mlp", "likelihood", "gpt2", "convlstm")
MUST_OFFLOAD = ("convlstm", "video")


def _variants(model: str) -> Iterator[tuple[str, list[str]]]:
    cuda = ["--target", "cuda"]
    if model in SLOW:
        yield "fastest", [*cuda, "--budget", "none"]
        yield "smallest", [*cuda, "--budget", "min"]
    else:
        yield "three budgets", cuda
    if model == "chain":
        yield "tensor cores", [*cuda, "--budget", "none", "--", "--bf16"]
    if model in SMALL:
        yield "f64", [*cuda, "--budget", "min", "--precision", "f64"]
        insist = ["--must-offload"] if model in MUST_OFFLOAD else []
        yield "host budget", [*cuda, "--budget", "min", "--host-budget", "1GiB", *insist]
    if model in ALSO_IN_C:
        yield "NVRTC", ["--target", "cuda-c", "--budget", "none"]
        yield "device pointers", [*cuda, "--budget", "none", "--", "--device-pointers"]


def _check(rig: Rig, model: str, arguments: list[str]) -> str:
    source = HAZARDS.get(model) or ROOT / "workloads" / f"{model}.gdl"
    sizes = [word for dim, size in SMALL.get(model, {}).items() for word in ("-D", f"{dim}={size}")]
    check = [sys.executable, str(ROOT / "tests" / "reference" / "check"), str(source), "--gradc", rig.gradc]
    try:
        rig.run("check", [*check, *sizes, *arguments], LIMIT_SECONDS)
    except Failure as failure:
        # A failed build's first diagnostic says more than its command line does.
        if "FAIL " in failure.output and "error:" not in failure.output:
            raise Failure(failure.output.partition("FAIL ")[2].partition(", ")[2].partition("\n")[0]) from None
        raise
    return ""


def check_tasks(rig: Rig, model: str) -> Iterator[Callable[[], None]]:
    for group, arguments in _variants(model):
        yield partial(rig.attempt, "check", group, model, partial(_check, rig, model, arguments))
