"""What one contender achieved on one workload."""

import json
from dataclasses import dataclass, field, replace


@dataclass
class Result:
    name: str
    status: str = "ok"  # Or "wrong", "failed", "out of memory", "skipped".
    note: str = ""
    step_seconds: float = 0.0
    steps: int = 0  # 0 if there are no figures.
    first_step_seconds: float | None = None
    peak_bytes: int = 0
    net_bytes: int = 0
    share_of_peak: float | None = None
    losses: list[float] = field(default_factory=list)
    gradient: list[float] = field(default_factory=list)
    checked: bool = False
    budget: str | None = None
    planned_bytes: int | None = None
    host_bytes: int = 0

    @property
    def is_gradc(self) -> bool:
        return self.name.startswith("gradc")

    def better(self, other: "Result") -> "Result":
        """Of two runs of one contender, the faster, with the sooner first step; or else the one that failed."""
        if other.status != "ok":
            return other
        firsts = [r.first_step_seconds for r in (self, other) if r.first_step_seconds is not None]
        return replace(min(self, other, key=lambda r: r.step_seconds), first_step_seconds=min(firsts, default=None))

    @staticmethod
    def parse(name: str, output: str, start: float | None = None) -> "Result":
        """From the last line that a peer or a driver printed. `start` is when its compilation began."""
        figures = json.loads(output.splitlines()[-1])
        warm_end = figures.pop("warm_end")
        return Result(name, first_step_seconds=None if start is None else warm_end - start, **figures)

    @staticmethod
    def failure(name: str, reason: str) -> "Result":
        status = "out of memory" if reason.startswith("out of memory") else "failed"
        return Result(name, status, reason)
