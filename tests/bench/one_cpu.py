"""What a tracer takes from a saturated PostgreSQL, with server, client and tracer on one CPU.

A virtual CPU's speed can halve from one second to the next, which is far more than a tracer takes. So a gauge of
that speed shares the CPU, and throughput is counted for each of the gauge's steps, in the time that it left.
"""

from __future__ import annotations

import bisect
import json
import math
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator

from harness import Bench, running, show
from monitor import monitoring
from servers import postgres_server

TRACEFS = Path("/sys/kernel/tracing")
Tracer = Callable[[], AbstractContextManager[object]]


@dataclass(frozen=True)
class Window:
    begin: float
    end: float
    gauge_seconds: float
    gauge_steps: int

    def work(self, finishes: list[float]) -> float:
        """Transactions in the CPU time of one of the gauge's steps."""
        count = bisect.bisect(finishes, self.end) - bisect.bisect(finishes, self.begin)
        return count / (self.end - self.begin - self.gauge_seconds) * self.gauge_seconds / self.gauge_steps


def watch(seconds: float) -> Window:
    def gauge() -> Window:
        os.nice(4)  # for this thread alone, which then has an eighth of the CPU
        begin, used, steps = time.time(), time.thread_time(), 0
        while time.time() < begin + seconds:
            json.loads(json.dumps({"row": [1, 2, 3, "text"] * 5}))
            steps += 1
        return Window(begin, time.time(), time.thread_time() - used, steps)

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(gauge).result()


@contextmanager
def on_one_cpu() -> Iterator[None]:
    usual = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(usual)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, usual)


@contextmanager
def bare_instance() -> Iterator[None]:
    """The scheduler's two events in a tracefs instance that nobody reads."""
    if not (TRACEFS / "instances").exists():
        raise SystemExit(f"this needs tracefs: mount -t tracefs nodev {TRACEFS}")
    instance = TRACEFS / "instances" / f"bench-{os.getpid()}"
    instance.mkdir()
    try:
        (instance / "trace_clock").write_text("mono")
        for event in ("sched_switch", "sched_waking"):
            (instance / "events" / "sched" / event / "enable").write_text("1")
        yield
    finally:
        instance.rmdir()


@contextmanager
def unused_perf_events() -> Iterator[None]:
    """That instance, and perf events on the same two that match no thread."""
    events = ["-e", "sched:sched_switch", "--filter", "prev_pid<0", "-e", "sched:sched_waking", "--filter", "pid<0"]
    with bare_instance(), running(["perf", "stat", "-a", *events, "-o", os.devnull], 0.2):
        yield


def finishes_in(folder: Path) -> list[float]:
    """When each transaction in pgbench's log ended. Its last line may be cut short."""
    with next(folder.glob("transactions.*")).open() as log:
        times = sorted(int(line.split()[4]) + int(line.split()[5]) / 1e6 for line in log if line.endswith("\n"))
    Path(log.name).unlink()
    return times


def losses(bench: Bench, tracers_of: Callable[[int], dict[str, Tracer]]) -> dict[str, float]:
    """Prints and returns the percentage that each tracer takes, once it has run for a second."""
    def under(tracer: Tracer) -> tuple[Window, Window]:
        with tracer():
            return watch(1), watch(2)

    with on_one_cpu(), postgres_server(bench) as (pid, client):
        load = [*client, "-S", "-c", 4, "-T", 86400, "--log", "--log-prefix", bench.folder / "transactions"]
        with running(load, 1.0):
            tracers: dict[str, Tracer] = {"nothing": nullcontext, **tracers_of(pid)}
            windows = bench.in_turn({name: lambda one=tracer: under(one) for name, tracer in tracers.items()})
            time.sleep(0.5)
    finishes = finishes_in(bench.folder)
    show("transactions", [len(finishes) / (finishes[-1] - finishes[0])], "/s")
    untraced = [(first.work(finishes) + 2 * rest.work(finishes)) / 3 for first, rest in windows.pop("nothing")]
    usual = statistics.fmean(untraced)
    lost = {}
    for name, rounds in windows.items():
        first, rest = ([100 * (1 - window.work(finishes) / usual) for window in part] for part in zip(*rounds))
        lost[name] = statistics.fmean(rest)
        error = math.hypot(statistics.stdev(rest), 100 * statistics.stdev(untraced) / usual) / len(rest) ** 0.5
        print(f"  lost to {name:<24}{lost[name]:5.1f}%, with a standard error of {error:.1f};"
              f" {statistics.fmean(first):.1f}% in its first second", flush=True)
    return lost


def one_cpu(bench: Bench) -> None:
    """throughput of pgbench -S -c 4, with server, client and tracer on one CPU (means, of 2 rounds or more)"""
    lost = losses(bench, lambda pid: {
        "a bare instance": bare_instance,
        "that with perf events": unused_perf_events,
        "sched latency": lambda: running(bench.tsuite("sched", "latency", "-a", "-o", os.devnull), "tracing"),
        "why -p": lambda: running(bench.tsuite("why", "-p", pid, "-o", os.devnull), "tracing"),
        "that with no stacks": lambda: running(
            bench.tsuite("why", "-p", pid, "--call-graph", "none", "-o", os.devnull), "tracing"),
        "offcputime": lambda: running(["offcputime"], 1.0),
        "monitor": lambda: monitoring(bench),
    })
    show("why / offcputime", [lost["why -p"] / lost["offcputime"]], target="at most 0.75")
    show("monitor / offcputime", [lost["monitor"] / lost["offcputime"]], target="at most 0.5")
    show("sched latency / bare", [lost["sched latency"] / lost["a bare instance"]], target="at most 1.5")
