"""Runs each workload's contenders on the CPU, checks them, and sets gradc beside the best peers."""

import shutil
import sys
from argparse import Namespace
from collections.abc import Generator
from dataclasses import asdict
from typing import Any

from .agreement import check
from .case import Case
from .catalog import WORKLOADS
from .flops import step_flops
from .frameworks import prepare, run_peer
from .gradc_run import run_gradc
from .options import chosen_peers
from .process import Runner
from .result import Result

CONTENDING = 1.5  # Times the fastest peer's step.


def announce(case: Case, what: str) -> None:
    print(f"[{case.name}: {what}]", file=sys.stderr, flush=True)


def _run_all(
    runner: Runner, case: Case, peers: list[str], gradc: str | None, budgets: list[str | None]
) -> list[Result]:
    workload, results = WORKLOADS[case.name], []
    if gradc:
        for budget in budgets:
            announce(case, f"gradc {budget or ''}".strip())
            results.append(run_gradc(runner, case, gradc, budget))
    for peer in peers:
        if peer in workload.skipped:
            results.append(Result(peer, "skipped", workload.skipped[peer]))
        else:
            announce(case, peer)
            results.append(run_peer(runner, case, peer))
    return results


def _run_again(runner: Runner, case: Case, gradc: str | None, results: list[Result]) -> list[Result]:
    """Another round, of gradc and the peers that could yet be the fastest. Each keeps its better times."""
    finished = [r for r in results if r.status == "ok"]
    fastest = min((r.step_seconds for r in finished if not r.is_gradc), default=0)
    peers = [r.name for r in finished if not r.is_gradc and r.step_seconds < CONTENDING * fastest]
    again = {r.name: r for r in _run_all(runner, case, peers, gradc, [r.budget for r in finished if r.is_gradc])}
    return [r.better(again[r.name]) if r.name in again else r for r in results]


def _reference(runner: Runner, case: Case, results: list[Result]) -> Result:
    fallback = WORKLOADS[case.name].reference
    finished = [r for r in results if r.name.startswith("torch") and r.status == "ok"]
    if candidates := finished or [r for r in results if r.name == fallback]:
        return candidates[0]
    announce(case, f"{fallback}, for its losses")
    return run_peer(runner, case, fallback, timed=False)


def cpu_contests(
    runner: Runner, cases: list[Case], given: Namespace, gradc: str | None, peak_flops: dict[str, float]
) -> Generator[tuple[str, dict[str, Any]], None, None]:
    for case in cases:
        peers = chosen_peers(given.peers, case.name, "cpu")
        prepare(runner, case)
        results = _run_all(runner, case, peers, gradc, [None, *case.budgets(given.budget)])
        for _ in range(given.rounds - 1):
            results = _run_again(runner, case, gradc, results)
        finished = [result for result in results if result.status == "ok"]
        for result in finished:
            result.share_of_peak = step_flops(case.name, case.sizes) / result.step_seconds / peak_flops[case.precision]
        reference = _reference(runner, case, results) if finished else None
        yield case.name, outcome(case, results, reference, case.precision)
        shutil.rmtree(case.folder)


def outcome(case: Case, results: list[Result], reference: Result | None, precision: str) -> dict[str, Any]:
    if reference:
        for result in results:
            check(result, reference, precision)
    rivals = [r for r in results if r.status == "ok" and not r.is_gradc]
    fastest = min(rivals, key=lambda r: r.step_seconds, default=None)
    leanest = min(rivals, key=lambda r: r.net_bytes, default=None)
    ratios = {
        r.name: {"speed": fastest.step_seconds / r.step_seconds, "memory": leanest.net_bytes / max(r.net_bytes, 1)}
        for r in results
        if fastest and leanest and r.is_gradc and r.status == "ok" and r.checked
    }
    return {
        "sizes": case.sizes,
        "precision": precision,
        "flops": step_flops(case.name, case.sizes),
        "contenders": {result.name: asdict(result) for result in results},
        "fastest_peer": fastest and fastest.name,
        "leanest_peer": leanest and leanest.name,
        "ratios": ratios,
    }
