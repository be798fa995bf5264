"""What tracing costs the machine."""

from __future__ import annotations

import os
import re
import signal
import subprocess

from harness import Bench, Command, cost_of, output_of, running, show, show_ratio, words

STORM_ROUNDS = 200_000


def switch_ns(command: Command) -> float:
    result = subprocess.run(words(command), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True)
    return float(re.findall(r"switch_ns (\d+)", result.stdout)[0])


def storm(bench: Bench) -> None:
    """time added to each switch of two processes that pass a byte on one CPU"""
    load = bench.stress("storm", STORM_ROUNDS)
    data = bench.folder / "storm.data"

    def beside(tracer: str) -> float:
        with running([tracer], ready=1.5):
            return switch_ns(load)

    times = bench.in_turn({
        "untraced": lambda: switch_ns(load),
        "tsuite sched record": lambda: switch_ns(bench.tsuite("sched", "record", "-o", data, "--", *load)),
        "perf sched record": lambda: switch_ns(["perf", "sched", "record", "-o", data, "--", *load]),
        "runqlat": lambda: beside("runqlat"),
        "tsuite offcpu": lambda: switch_ns(bench.tsuite("offcpu", "-o", os.devnull, "--", *load)),
        "offcputime": lambda: beside("offcputime"),
    })
    untraced = times.pop("untraced")
    show("a switch, untraced", untraced, "ns")
    added = {name: [one - base for one, base in zip(values, untraced)] for name, values in times.items()}
    for name, values in added.items():
        show(f"added by {name}", values, "ns")
    show_ratio("sched record / perf", added["tsuite sched record"], added["perf sched record"], "at most 0.45")
    show_ratio("sched record / runqlat", added["tsuite sched record"], added["runqlat"])
    show_ratio("offcpu / offcputime", added["tsuite offcpu"], added["offcputime"], "at most 0.6")


def losses(bench: Bench) -> None:
    """scheduler events lost with the default settings"""
    data = bench.folder / "losses.data"
    loads: dict[str, Command] = {
        "the storm": bench.stress("storm", STORM_ROUNDS),
        "hackbench": ["hackbench", "--pipe", "--groups", 5 * (os.cpu_count() or 1), "--loops", 500],
    }

    def lost(recorder: Command, load: Command) -> float:
        output_of(bench.tsuite(*recorder, "-o", data, "--", *load))
        return float(bench.latency_report("-i", data, "-E", 1)["trace"]["lost_events"])

    for name, load in loads.items():
        for recorder in (["sched", "record"], ["record"]):
            show(f"{' '.join(recorder)}, under {name}", [lost(recorder, load) for _ in range(bench.rounds)], target="0")


def startup(bench: Bench) -> None:
    """`sched record -- true`, from start to exit"""
    record = ["sched", "record", "-o", bench.folder / "true.data", "--", "true"]
    times = bench.in_turn({
        "tsuite": lambda: cost_of(bench.tsuite(*record)).seconds,
        "perf": lambda: cost_of(["perf", *record]).seconds,
    })
    for name, values in times.items():
        show(name, values, "s")
    show_ratio("tsuite / perf", times["tsuite"], times["perf"], "at most 0.25")


def many_threads(bench: Bench) -> None:
    """the CPU time of a live `sched latency` for each event of the storm, with and without 5,000 more threads"""
    report = bench.folder / "threads.json"

    def event_ns() -> float:
        load = bench.stress("storm", 3 * STORM_ROUNDS)
        tracer = subprocess.Popen(words(bench.tsuite("sched", "latency", "-a", "-E", 1, "-o", report)),
                                  stderr=subprocess.PIPE)
        assert tracer.stderr is not None
        tracer.stderr.readline()
        output_of(load)
        os.kill(tracer.pid, signal.SIGINT)
        usage = os.wait4(tracer.pid, 0)[2]
        events = int(re.findall(r'"events": (\d+)', report.read_text())[0])
        return (usage.ru_utime + usage.ru_stime) * 1e9 / events

    def among_threads() -> float:
        with running(bench.stress("threads", 5000), ready="ready", stop=signal.SIGKILL):
            return event_ns()

    costs = bench.in_turn({"few threads": event_ns, "5,000 threads": among_threads})
    for name, values in costs.items():
        show(name, values, "ns")
    show_ratio("5,000 / few", costs["5,000 threads"], costs["few threads"], "at most 2")
