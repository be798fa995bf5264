"""How fast, and in how much memory, files are read."""

from __future__ import annotations

import os
import random
import re
import subprocess
from pathlib import Path
from typing import Iterator

from harness import Bench, Cost, cost_of, output_of, show, show_ratio, words


def seconds(costs: list[Cost]) -> list[float]:
    return [cost.seconds for cost in costs]


def show_costs(costs: dict[str, list[Cost]]) -> None:
    for name, values in costs.items():
        show(name, seconds(values), "s")
        show("", [cost.megabytes for cost in values], "MB")


def switches_in(bench: Bench, trace: Path) -> int:
    return sum(thread["switches"] for thread in bench.latency_report("-i", trace)["threads"])


def record_storm(bench: Bench, switches: int) -> Path:
    path = bench.folder / f"storm-{switches}.data"
    output_of(bench.tsuite("sched", "record", "-o", path, "--", *bench.stress("storm", switches // 2)))
    return path


def analysis(bench: Bench) -> None:
    """`sched latency` on a storm of 2 million switches"""
    perf_data = bench.folder / "storm.perf.data"
    output_of(["perf", "sched", "record", "-m", "64M", "-o", perf_data, "--", *bench.stress("storm", 1_000_000)])
    own = record_storm(bench, 2_000_000)
    costs = bench.in_turn({
        "perf, on perf.data": lambda: cost_of(["perf", "sched", "latency", "-i", perf_data]),
        "tsuite, on perf.data": lambda: cost_of(bench.tsuite("sched", "latency", "-i", perf_data)),
        "tsuite, on its own file": lambda: cost_of(bench.tsuite("sched", "latency", "-i", own)),
    })
    show_costs(costs)
    perf = seconds(costs["perf, on perf.data"])
    show_ratio("times as fast, on perf.data", perf, seconds(costs["tsuite, on perf.data"]), "4, in 64 MB")
    show_ratio("times as fast, on its own file", perf, seconds(costs["tsuite, on its own file"]), "10")
    show("perf.data, for each switch", [perf_data.stat().st_size / switches_in(bench, perf_data)], "bytes")
    show("tsuite's file, for each switch", [own.stat().st_size / switches_in(bench, own)], "bytes", "at most 8")
    perf_data.unlink()


def length(bench: Bench) -> None:
    """`sched latency` on a recording ten times as long"""
    short, long = record_storm(bench, 500_000), record_storm(bench, 5_000_000)
    costs = bench.in_turn({
        "500,000 switches": lambda: cost_of(bench.tsuite("sched", "latency", "-i", short)),
        "5,000,000 switches": lambda: cost_of(bench.tsuite("sched", "latency", "-i", long)),
    })
    show_costs(costs)
    small, large = costs.values()
    show_ratio("time, long / short", seconds(large), seconds(small), "at most 10")
    show_ratio("memory, long / short", [cost.megabytes for cost in large], [cost.megabytes for cost in small], "1")


def stall_step(phase: int, stamp: str, cpu: int, victim: int) -> str:
    hog = victim + 1
    if phase == 20_000:
        return f"hog-{hog} {stamp} sched_waking: comm=victim pid={victim} prio=120 target_cpu={cpu:03}\n"
    old, new, state = (("hog", hog), ("victim", victim), "R") if phase == 30_000 else \
        (("victim", victim), ("hog", hog), "S")
    return (f"{old[0]}-{old[1]} {stamp} sched_switch: prev_comm={old[0]} prev_pid={old[1]} prev_prio=120 "
            f"prev_state={state} ==> next_comm={new[0]} next_pid={new[1]} next_prio=120\n")


def random_switches(cpus: int, threads: int, switches: int, stalls: int = 0) -> Iterator[str]:
    """ftrace text in which a random CPU's thread wakes a random sleeper, and gives way to it.

    With `stalls`, that many times one more thread waits 100 ms for a CPU of its own.
    """
    chance = random.Random(1)
    on_cpu = list(range(1, cpus + 1))
    asleep = list(range(cpus + 1, threads + 1))
    for step in range(switches):
        cpu, slot = chance.randrange(cpus), chance.randrange(len(asleep))
        old, new = on_cpu[cpu], asleep[slot]
        on_cpu[cpu], asleep[slot] = new, old
        woken = 1_000_000 + 10 * step
        if stalls and (phase := step % (switches // stalls)) in (20_000, 30_000, 30_001):
            yield stall_step(phase, f"[{cpus:03}] d..2. {woken / 1e6:.6f}:", cpus, threads + 1)
        head = f"work-{old} [{cpu:03}] d..2."
        yield (f"{head} {woken / 1e6:.6f}: sched_waking: comm=work pid={new} prio=120 target_cpu={cpu:03}\n"
               f"{head} {(woken + chance.randint(1, 9)) / 1e6:.6f}: sched_switch: prev_comm=work prev_pid={old} "
               f"prev_prio=120 prev_state=S ==> next_comm=work next_pid={new} next_prio=120\n")


def width(bench: Bench) -> None:
    """`sched latency -E 25` on 2 million generated switches among random threads, as text and as a recording"""
    shapes = {"4 CPUs, 100 threads": (4, 100), "256 CPUs, 100,000 threads": (256, 100_000)}
    for cpus, threads in shapes.values():
        with (bench.folder / f"{cpus}.txt").open("w") as text:
            text.writelines(random_switches(cpus, threads, 2_000_000))
        subprocess.run(words(bench.tsuite("record", "-i", text.name, "-o", bench.folder / f"{cpus}.data")),
                       check=True, capture_output=True)
    for ending in ("txt", "data"):
        def contestant(cpus: int, kind: str = ending) -> Cost:
            return cost_of(bench.tsuite("sched", "latency", "-E", 25, "-i", bench.folder / f"{cpus}.{kind}"))

        costs = bench.in_turn({f".{ending}, {name}": (lambda cpus=shape[0]: contestant(cpus))
                               for name, shape in shapes.items()})
        show_costs(costs)
        narrow, wide = costs.values()
        show_ratio(f".{ending}, wide / narrow", seconds(wide), seconds(narrow), "at most 2")


# The page's clock starts when the browser begins to fetch it.
PAGE_STOPWATCH = """<script>
const times = [performance.now()];
for (const link of ["#timeline", "#timeline?stall=1", "#flames", "#delay"]) {
  const start = performance.now();
  location.hash = link;
  route();
  main.getBoundingClientRect();
  times.push(performance.now() - start);
}
document.documentElement.textContent = `took ${times[0]} ${Math.max(...times.slice(1))} ms`;
</script></body>"""


def open_page(bench: Bench, path: Path) -> list[float]:
    """The seconds until the first view is there, and those of the slowest of the others."""
    timed = bench.folder / "timed.html"
    timed.write_text(path.read_text().replace("</body>", PAGE_STOPWATCH))
    printed = output_of(["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                         "--disable-background-networking", "--disable-component-update", "--disable-sync",
                         *(["--no-sandbox"] if os.geteuid() == 0 else []), "--window-size=1440,900",
                         f"--user-data-dir={bench.folder}/profile", "--dump-dom", timed.as_uri()])
    return [float(time) / 1000 for time in re.findall(r"took (\S+) (\S+) ms", printed)[0]]


def page(bench: Bench) -> None:
    """`why -o FILE.html` on 2 million generated switches with 10 stalls, and the page in headless Chromium"""
    text, path = bench.folder / "page.txt", bench.folder / "page.html"
    with text.open("w") as file:
        file.writelines(random_switches(4, 100, 2_000_000, stalls=10))
    show_costs({"writing it": [cost_of(bench.tsuite("why", "-i", text, "-o", path))]})
    show("the page", [path.stat().st_size / 1e6], "MB", "at most 10")
    first, slowest = zip(*bench.in_turn({"page": lambda: open_page(bench, path)})["page"])
    show("until the findings show", first, "s", "at most 2")
    show("the slowest other view", slowest, "s")
