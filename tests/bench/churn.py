"""Memory while threads and processes come and go."""

from __future__ import annotations

from harness import Bench, cost_of, show

COUNT = 1_000_000

# JSON is the largest report of each.
COMMANDS: dict[str, list[str]] = {
    "why": ["why", "--format", "json"],
    "offcpu": ["offcpu", "--format", "json"],
    "lock report": ["lock", "report", "--format", "json"],
    "sched latency": ["sched", "latency", "--blame", "--format", "json"],
    "sched map": ["sched", "map", "--format", "svg"],
    "sched timehist": ["sched", "timehist", "-S"],
    "block latency": ["block", "latency", "--format", "json"],
    "cpu report": ["cpu", "report", "--format", "json"],
    "cpu top": ["cpu", "top"],
    "stat": ["stat"],
    "record": ["record"],
    "record --last": ["record", "--last", "2s", "--stall", "10s"],
}


def churn(bench: Bench) -> None:
    """peak memory of each command under a million short threads or processes (one round, of about an hour)"""
    workload = bench.build / "tests" / "workloads" / "churn"
    for mode in ("threads", "forks"):
        for name, command in COMMANDS.items():
            output = bench.folder / f"churn {name}"
            cost = cost_of(bench.tsuite(*command, "-o", output, "--", workload, mode, COUNT))
            show(f"{COUNT:,} {mode}: {name}", [cost.megabytes], "MB", target="100")
            if name == "record":
                cost = cost_of(bench.tsuite(*COMMANDS["why"], "-i", output))
                show(f"{COUNT:,} {mode}: why -i", [cost.megabytes], "MB", target="100")
            for written in bench.folder.glob("churn *"):
                written.unlink()
