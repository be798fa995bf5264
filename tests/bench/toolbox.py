"""What tracing system calls and probing a function cost."""

from __future__ import annotations

import json
from functools import partial

from harness import Bench, Command, output_of, show, show_ratio


def call_time(tracer: Command, workload: Command) -> float:
    """The nanoseconds that a call takes, by the workload's own clock."""
    return float(json.loads(output_of([*tracer, *workload]).splitlines()[0])["call_ns"])


def syscalls(bench: Bench) -> None:
    """tsuite syscall latency beside perf trace -s, on a loop of getppid"""
    program, report = bench.build / "tests" / "workloads" / "call_maker", bench.folder / "calls.json"
    tracers: dict[str, Command] = {
        "alone": [],
        "tsuite": bench.tsuite("syscall", "latency", "-o", report, "--"),
        "perf": ["perf", "trace", "-s", "-o", bench.folder / "calls.txt", "--"],
    }
    times = bench.in_turn({name: partial(call_time, tracer, [program, "flood", 100_000, 0])
                           for name, tracer in tracers.items()})
    added = {name: [one - base for one, base in zip(times[name], times["alone"])] for name in ("tsuite", "perf")}
    show("a call alone", times["alone"], "ns")
    for name, values in added.items():
        show(f"added by {name}", values, "ns")
    show_ratio("tsuite / perf trace -s", added["tsuite"], added["perf"], "0.5")

    calls, rates, missing = 1_500_000, [], []
    for _ in range(bench.rounds):
        rates.append(1e9 / call_time(tracers["tsuite"], [program, "flood", calls, 550_000]))
        result = json.loads(report.read_text())
        counted = sum(row["calls"] for row in result["syscalls"] if row["name"] == "getppid")
        missing.append(calls - counted + result["trace"]["lost_events"])
    show("calls a second, paced", rates, target="500,000 or more")
    show("calls missing, and events lost", missing, target="0")


def probes(bench: Bench) -> None:
    """What a probe adds to a call, by how its stacks are taken"""
    program = bench.build / "tests" / "workloads" / "call_maker"
    workload = [program, "churn", 50_000]
    for graph in ("none", "fp", "dwarf"):
        tracer = bench.tsuite("cpu", "report", "--call-graph", graph, "-e", f"probe:{program}:take_block",
                              "-o", bench.folder / "probe.txt", "--")
        added = [call_time(tracer, workload) - call_time([], workload) for _ in range(bench.rounds)]
        show(f"--call-graph {graph}", added, "ns")
