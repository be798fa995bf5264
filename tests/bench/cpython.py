"""What reading Python's frames costs, and how its profile compares with py-spy's."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import time
from pathlib import Path

from harness import SHARED_CPU, Bench, Command, output_of, running, show, show_ratio, words

PYTHON = Path("/usr/bin/python3")
SHOP = Path(__file__).parent.parent / "workloads" / "runtimes" / "shop.py"
FUNCTIONS = ("parse", "render", "sign")
WORK = """
import time
def step(depth): return step(depth - 1) if depth else sum(range(200))
began = time.thread_time_ns()
for _ in range(400_000): step(30)
print("used", time.thread_time_ns() - began)
"""


def cpu_of_work(command: Command) -> float:
    result = subprocess.run(words(command), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True)
    return float(re.findall(r"used (\d+)", result.stdout)[0])


def poller_share(bench: Bench, scene: str) -> float:
    def used(tracer: int) -> int:
        return sum(int((task / "schedstat").read_text().split()[0]) for task in Path(f"/proc/{tracer}/task").iterdir()
                   if (task / "comm").read_text() == "tsuite-poll\n")

    with running([PYTHON, SHOP, scene, 60], "ready") as pid, running(bench.tsuite("why", "-p", pid), 1.0) as tracer:
        before, began = used(tracer), time.monotonic_ns()
        time.sleep(2)
        return 100 * (used(tracer) - before) / (time.monotonic_ns() - began)


def cost(bench: Bench) -> None:
    """CPU time of a Python program with its frames read, and with native frames alone"""
    # Under another name, the interpreter is not recognised.
    stranger = shutil.copy(PYTHON, bench.folder / "stranger")
    times = bench.side_by_side({
        "python": lambda: cpu_of_work(bench.tsuite("why", "--", *SHARED_CPU, PYTHON, "-c", WORK)),
        "native": lambda: cpu_of_work(bench.tsuite("why", "--", *SHARED_CPU, stranger, "-c", WORK)),
    })
    show_ratio("Python frames / native frames", times["python"], times["native"], "at most 1.03")
    for scene in ("compute", "idle"):
        show(f"the polling thread, {scene}", [poller_share(bench, scene) for _ in range(bench.rounds)], "% CPU")


def percentages(amounts: dict[str, float]) -> list[float]:
    return [100 * amounts[name] / sum(amounts[other] for other in FUNCTIONS) for name in FUNCTIONS]


def shares(bench: Bench) -> None:
    """the largest difference from py-spy in three functions' shares of the CPU"""
    if shutil.which("py-spy") is None:
        print("  SKIPPED: this needs py-spy, which Debian 12 lacks; put one from its makers or conda-forge on PATH")
        return

    def by_tsuite(pid: int) -> list[float]:
        report = json.loads(output_of(bench.tsuite("cpu", "report", "--format=json", "-F", 499, "-p", pid, "-d", 10)))
        return percentages({row["name"]: row["children_ns"] for row in report["functions"]
                            if row["module"] == "[python]"})

    def by_py_spy(pid: int) -> list[float]:
        file = bench.folder / "py-spy.folded"
        output_of(["py-spy", "record", "-f", "raw", "-r", 250, "-d", 10, "-p", pid, "-o", file])
        lines = file.read_text().splitlines()
        return percentages({name: sum(int(line.split()[-1]) for line in lines if f";{name} (" in line)
                            for name in FUNCTIONS})

    with running([PYTHON, SHOP, "compute", 3600], "ready") as pid:
        found = bench.side_by_side({"tsuite": lambda: by_tsuite(pid), "py-spy": lambda: by_py_spy(pid)})
    gaps = [max(abs(one - other) for one, other in zip(*pair)) for pair in zip(found["tsuite"], found["py-spy"])]
    show("tsuite against py-spy", gaps, "points", "at most 3")
