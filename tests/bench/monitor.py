"""How exact `tsuite monitor` is, what it costs, and whether it stays flat."""

from __future__ import annotations

import http.client
import os
import signal
import socket
import statistics
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from harness import Bench, running, show, words

SOAK_MINUTES = float(os.environ.get("TSUITE_SOAK_MINUTES", 30))


class Monitor:
    def __init__(self, port: int) -> None:
        self.port = port

    def scrape(self) -> dict[str, float]:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request("GET", "/metrics")
        lines = connection.getresponse().read().decode().splitlines()
        return {series: float(value) for series, value in (line.rsplit(" ", 1) for line in lines if line[0] != "#")}


def total(page: dict[str, float], prefix: str) -> float:
    return sum(value for series, value in page.items() if series.startswith(prefix))


@contextmanager
def monitoring(bench: Bench, *options: object) -> Iterator[Monitor]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with running(bench.tsuite("monitor", "--listen", f"127.0.0.1:{port}", *options), "tracing", signal.SIGTERM):
        yield Monitor(port)


def workload(bench: Bench, name: str, *arguments: object) -> list[object]:
    return [bench.build / "tests" / "workloads" / name, *arguments]


def everything(bench: Bench) -> list[object]:
    return ["--stall", "100ms", "--save", bench.folder / "stalls", "--profiles", bench.folder / "profiles",
            "--max-size", "8M"]


def delay(bench: Bench) -> None:
    """tsuite_delay_seconds_total as a share of schedstat's, for five threads on one CPU"""
    def kernels(pid: int) -> float:
        return sum(int(path.read_text().split()[1]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9

    shares, unknown = [], []
    for _ in range(bench.rounds):
        with running(workload(bench, "shared_cpu", 2000), "ready", signal.SIGKILL) as pid:
            with monitoring(bench, "-p", pid, "--interval", "1s") as monitor:
                before = kernels(pid)
                os.kill(pid, signal.SIGUSR1)
                time.sleep(4.5)
                page = monitor.scrape()
                shares.append(100 * total(page, "tsuite_delay_seconds_total") / (kernels(pid) - before))
                unknown.append(1000 * page["tsuite_unknown_seconds_total"])
    show("delay", shares, "%", "98 to 102")
    show("unknown time", unknown, "ms")


def switches() -> int:
    return int(Path("/proc/stat").read_text().split("\nctxt ")[1].split()[0])


def cost(bench: Bench) -> None:
    """the monitor's own CPU time and memory, over the whole machine at about 10,000 switches a second"""
    def measure(*options: object) -> tuple[float, float, float]:
        with monitoring(bench, *options) as monitor:
            time.sleep(7)
            began, count, before = time.monotonic(), switches(), monitor.scrape()
            time.sleep(15)
            seconds, after = time.monotonic() - began, monitor.scrape()
            cpu = after["process_cpu_seconds_total"] - before["process_cpu_seconds_total"]
            return (switches() - count) / seconds, 100 * cpu / seconds, after["process_resident_memory_bytes"] / 1e6

    with running(workload(bench, "steady_load", 16, 9600), "ready", signal.SIGKILL):
        results = bench.in_turn({"default": measure, "with stalls and profiles": lambda: measure(*everything(bench))})
    with running(workload(bench, "steady_load", 500, 300_000), "ready", signal.SIGKILL):
        results |= bench.in_turn({"among 1,000 threads": measure})
    for name, runs in results.items():
        show(f"{name}: switches", [run[0] for run in runs], "/s")
        show(f"{name}: of one CPU", [run[1] for run in runs], "%", "under 1" if name == "default" else "")
        show(f"{name}: memory", [run[2] for run in runs], "MB", "under 100")


def live_and_die(bench: Bench, number: int) -> None:
    """Twenty short processes, in a cgroup that is made for them and then removed."""
    top = next(path for path in (Path("/sys/fs/cgroup/cpu"), Path("/sys/fs/cgroup")) if path.exists())
    cgroup = top / f"tsuite-soak-{os.getpid()}-{number}.scope"
    cgroup.mkdir()
    try:
        enter = ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', cgroup]
        subprocess.run(words([*enter, *workload(bench, "churn", "pipes", 20)]), stdout=subprocess.DEVNULL, check=True)
    finally:
        cgroup.rmdir()


def show_soak(name: str, pages: list[dict[str, float]]) -> None:
    print(f"  {name}")
    memory = [page["process_resident_memory_bytes"] / 1e6 for page in pages]
    sixths = [memory[len(memory) * part // 6:len(memory) * (part + 1) // 6] for part in range(6)]
    for part, values in enumerate(sixths):
        show(f"memory in sixth {part + 1}", values, "MB", "under 100")
    show("last sixth / second", [statistics.median(sixths[5]) / statistics.median(sixths[1])], target="about 1")
    show("series", [len(page) for page in pages])
    show("starts of the trace", [pages[-1]["tsuite_trace_starts_total"]])
    show("lost events", [pages[-1]["tsuite_lost_events_total"]])


def soak(bench: Bench) -> None:
    """memory over 30 minutes (TSUITE_SOAK_MINUTES), while processes and cgroups come and go"""
    pages: list[dict[str, float]] = []
    cgroups = 0
    plain: list[dict[str, float]] = []
    with monitoring(bench) as default, monitoring(bench, *everything(bench)) as monitor:
        began = time.monotonic()
        while (elapsed := time.monotonic() - began) < SOAK_MINUTES * 60:
            live_and_die(bench, cgroups := cgroups + 1)
            time.sleep(0.4)
            if elapsed > 10 * len(pages):
                pages.append(monitor.scrape())
                plain.append(default.scrape())
    show("cgroups, of 20 processes each", [cgroups])
    show_soak("default", plain)
    show_soak("with stalls and profiles", pages)
    for name in ("stalls", "profiles"):
        show(f"{name} on disk", [sum(file.stat().st_size for file in (bench.folder / name).iterdir()) / 2**20], "MiB",
             "at most 8")
