"""What the capture of stacks costs, how exact it is, and how it scales."""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import time

from harness import Bench, Command, output_of, running, show, show_ratio, words


def measured(command: Command) -> tuple[dict[str, float], str]:
    """What a workload printed as "measured NAME VALUE", and the standard output."""
    result = subprocess.run(words(command), capture_output=True, text=True, check=True)
    return {name: float(value) for name, value in re.findall(r"measured (\w+) (\d+)", result.stderr)}, result.stdout


def wait_sites(bench: Bench, *arguments: object) -> list[object]:
    return [bench.build / "tests" / "workloads" / "wait_sites", *arguments]


def sites(bench: Bench) -> None:
    """the time that offcpu gives a site, as a share of what the workload measured there"""
    shares: dict[str, list[float]] = {}
    for mode in [["hot"], ["requests"], ["crowd", "1000"]] * bench.rounds:
        truth, report = measured(bench.tsuite("offcpu", "--format", "json", "--", *wait_sites(bench, *mode)))
        for site, nanoseconds in truth.items():
            found = sum(row["ns"] for row in json.loads(report)["stacks"] if site in row["stack"])
            shares.setdefault(site, []).append(100 * found / nanoseconds)
    for site, values in shares.items():
        show(site, values, "%", "95 to 105")


def attach(bench: Bench) -> None:
    """until `why -p` is tracing 20,000 threads, under a hard limit of 1,024 descriptors"""
    def once(pid: int) -> tuple[float, float]:
        began = time.perf_counter()
        limited = ["setpriv", "--bounding-set=-sys_resource", "prlimit", "--nofile=1024:1024"]
        with running([*limited, *bench.tsuite("why", "-p", pid, "-o", os.devnull)], "tracing") as tracer:
            return time.perf_counter() - began, len(os.listdir(f"/proc/{tracer}/fd"))

    for mode, name in (("parked", "asleep"), ("threads", "each waking twice a second")):
        with running(bench.stress(mode, 20_000), ready="ready", stop=signal.SIGKILL) as target:
            results = [once(target) for _ in range(bench.rounds)]
        show(name, [seconds for seconds, _ in results], "s", "at most 1")
        show("descriptors", [count for _, count in results])


def births(bench: Bench) -> None:
    """making and joining a thread in the target of `why`"""
    load = wait_sites(bench, "births", 10_000)
    times = bench.in_turn({
        "untraced": lambda: measured(load)[0]["birth"],
        "traced": lambda: measured(bench.tsuite("why", "-o", os.devnull, "--", *load))[0]["birth"],
    })
    for name, values in times.items():
        show(name, values, "ns")
    show_ratio("traced / untraced", times["traced"], times["untraced"], "at most 1.5")


def flood(bench: Bench) -> None:
    """the share of a CPU that each of the capture's threads needs for `sched latency` on 256 simulated CPUs"""
    runs = [dict(line.split() for line in output_of([bench.build / "tests" / "flood"]).splitlines())
            for _ in range(bench.rounds)]
    show("switches", [float(run["switches"]) for run in runs], "/s")
    for thread in ("draining", "decoding", "analysing"):
        show(thread, [100 * float(run[thread]) for run in runs], "%", "under 100")
