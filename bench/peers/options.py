"""The command line of `compare`."""

import argparse
import os
import re
from pathlib import Path

from .case import Case
from .catalog import WORKLOADS, every_peer


def _define(text: str) -> tuple[str, int]:
    if not re.fullmatch(r"\w+=[1-9](_?\d)*", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME=SIZE")
    name, value = text.split("=")
    return name, int(value)


def _parser(description: str) -> argparse.ArgumentParser:
    processors = len(os.sched_getaffinity(0))
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(WORKLOADS)} (default: all)")
    add(
        "--peers",
        metavar="a,b|all|none",
        help=f"on the CPU, of {', '.join(every_peer('cpu'))} (default: each workload's fastest and leanest); "
        f"on a GPU, of {', '.join(every_peer('cuda'))} (default: all but torch-compile-overhead)",
    )
    add(
        "--budget",
        nargs="+",
        action="extend",
        default=[],
        metavar="[WORKLOAD=]SIZE",
        help="also run gradc under each of these budgets",
    )
    add(
        "-D",
        dest="defines",
        type=_define,
        action="append",
        default=[],
        metavar="N=V",
        help="set a dim, in each workload that has it",
    )
    add("--full", action="store_true", help="use the .gdl files' sizes, however large, as a GPU always does")
    add("--device", choices=("cpu", "cuda"), default="cpu", help="default: %(default)s")
    add("--threads", type=int, default=min(2, processors), help="default: %(default)s")
    add("--rounds", type=int, default=1, metavar="N", help="on the CPU, keep each contender's best of this many runs")
    add("--gradc", metavar="PATH", help="default: $GRADC, ./build/gradc, then gradc on PATH")
    add("--json", type=Path, metavar="FILE", help="also write the figures here")
    add(
        "--lock",
        type=Path,
        metavar="FILE",
        default=os.environ.get("COMPARE_LOCK"),
        help="hold flock(1)'s lock on this file during each run (default: $COMPARE_LOCK)",
    )
    add(
        "--max-gib",
        type=float,
        default=min(15.5, 0.75 * memory_gib),
        metavar="N",
        help="end a run whose resident memory passes this (default: %(default).3g)",
    )

    add = parser.add_argument_group("with --device cuda").add_argument
    add("--tf32", action="store_true", help="let every contender round f32 products for the tensor cores")
    add("--host-budget", metavar="SIZE", help="as gradc's, for each run with a --budget")
    add(
        "--layout",
        choices=("first", "last"),
        help="where PyTorch's ResNet has its channels (default: last with --tf32, as tensor cores want, else first)",
    )
    add("--seconds", type=float, default=1.0, metavar="S", help="time each contender this long (default: %(default)s)")
    add("--jobs", type=int, default=processors, metavar="N", help="compile this many at once (default: %(default)s)")
    add(
        "--limit",
        type=float,
        default=900,
        metavar="S",
        help="skip a peer that takes longer to compile, or a third as long in its turn (default: %(default)s)",
    )
    return parser


def parse(description: str) -> argparse.Namespace:
    parser = _parser(description)
    options = parser.parse_args()
    processors = len(os.sched_getaffinity(0))
    options.workloads = list(dict.fromkeys(options.workloads or WORKLOADS))
    options.defines = dict(options.defines)

    def require_known(kind: str, names: list[str], known: list[str]) -> None:
        for name in names:
            if name not in known:
                parser.error(f"no {kind} '{name}'; there are {', '.join(dict.fromkeys(known))}")

    require_known("workload", options.workloads, list(WORKLOADS))
    require_known("workload", [budget.partition("=")[0] for budget in options.budget if "=" in budget], list(WORKLOADS))
    dims = [dim for name in options.workloads for dim in Case(name, {}, Path()).sizes]
    require_known("dim", list(options.defines), dims)
    if options.peers not in (None, "all", "none"):
        peers = [peer for name in options.workloads for peer in WORKLOADS[name].all_peers(options.device)]
        require_known("peer", options.peers.split(","), peers)
    if not 1 <= options.threads <= processors:
        parser.error(f"--threads must be from 1 to {processors}")
    if options.device == "cpu" and (options.tf32 or options.host_budget or options.layout):
        parser.error("--tf32, --host-budget and --layout need --device cuda")
    if options.rounds < 1 or options.jobs < 1 or options.seconds <= 0 or options.limit <= 0:
        parser.error("--rounds, --jobs, --seconds and --limit must be positive")
    return options


def chosen_peers(choice: str | None, name: str, device: str) -> list[str]:
    workload = WORKLOADS[name]
    if choice is None:
        return list(workload.usual_peers(device))
    return [peer for peer in workload.all_peers(device) if choice == "all" or peer in choice.split(",")]
