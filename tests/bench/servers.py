"""Real servers under their own benchmarks, over Unix sockets in the benchmark's folder."""

from __future__ import annotations

import os
import re
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterator

from harness import Bench, Command, cost_of, output_of, running, show, show_ratio


@contextmanager
def redis_server(bench: Bench) -> Iterator[tuple[int, Callable[[], float]]]:
    """Yields its pid, and a function that measures its requests a second."""
    socket = bench.folder / "redis.sock"
    server = ["redis-server", "--port", 0, "--unixsocket", socket, "--save", "", "--dir", bench.folder]
    client = ["redis-benchmark", "-s", socket, "-t", "get", "-c", 4, "-n", 150_000, "--csv"]
    with running(server, ready="eady to accept") as pid:
        yield pid, lambda: float(output_of(client).splitlines()[1].split(",")[1].strip('"'))


@contextmanager
def postgres_server(bench: Bench) -> Iterator[tuple[int, Command]]:
    """Yields its pid, and the start of a pgbench command for it."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    data = bench.folder / "postgres"
    shutil.rmtree(data, ignore_errors=True)
    data.mkdir()
    shutil.chown(data, "postgres")
    as_postgres = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
    output_of([*as_postgres, programs / "initdb", "--no-sync", "-A", "trust", data])
    # Without fsync the disk's moods stay out of the figure, and the tracer's cost is at its worst.
    server = [*as_postgres, programs / "postgres", "-D", data, "-k", data, "-c", "listen_addresses=", "-c", "fsync=off"]
    client = [programs / "pgbench", "-h", data, "-U", "postgres", "postgres"]
    with running(server, ready="ready to accept") as pid:
        output_of([*client, "-i", "-s", 4])
        yield pid, client


def transaction_rate(client: Command) -> float:
    return float(re.findall(r"tps = ([\d.]+)", output_of([*client, "-c", 4, "-T", 2]))[0])


def perf_dwarf(pid: int, output: Path) -> Command:
    return ["perf", "record", "-e", "sched:sched_switch", "--call-graph", "dwarf", "-o", output, "-p", pid]


def throughput_lost(bench: Bench, pid: int, measure: Callable[[], float]) -> None:
    def under(tracer: Command, ready: str | float) -> float:
        with running(tracer, ready):
            return measure()

    data = bench.folder / "server.perf.data"
    rates = bench.in_turn({
        "untraced": measure,
        "tsuite why": lambda: under(bench.tsuite("why", "-p", pid, "-o", os.devnull), "tracing"),
        "perf sched record": lambda: under(["perf", "sched", "record", "-o", data], 1.0),
        "perf record, DWARF at each switch": lambda: under(perf_dwarf(pid, data), 1.0),
        "offcputime": lambda: under(["offcputime"], 1.5),
    })
    untraced = rates.pop("untraced")
    show("untraced", untraced, "/s")
    for name, values in rates.items():
        show(f"lost to {name}", [100 * (1 - one / base) for one, base in zip(values, untraced)], "%")


def redis(bench: Bench) -> None:
    """throughput of redis-benchmark, 4 clients"""
    with redis_server(bench) as (pid, measure):
        throughput_lost(bench, pid, measure)


def postgres(bench: Bench) -> None:
    """throughput of pgbench, 4 clients"""
    with postgres_server(bench) as (pid, client):
        throughput_lost(bench, pid, lambda: transaction_rate(client))


def flame_graph(bench: Bench) -> None:
    """from the end of a DWARF recording of PostgreSQL under pgbench, to the SVG"""
    own, perf_data = bench.folder / "flame.data", bench.folder / "flame.perf.data"
    with postgres_server(bench) as (pid, client):
        with running(bench.tsuite("record", "-p", pid, "-o", own), "tracing", signal.SIGINT):
            transaction_rate(client)
        with running(perf_dwarf(pid, perf_data), 1.0):
            transaction_rate(client)
    times = bench.in_turn({
        "tsuite offcpu -o off.svg": lambda: cost_of(
            bench.tsuite("offcpu", "-i", own, "-o", bench.folder / "off.svg")).seconds,
        "perf script alone": lambda: cost_of(["perf", "script", "--no-inline", "-i", perf_data]).seconds,
    })
    for name, values in times.items():
        show(name, values, "s")
    show_ratio("times as fast", times["perf script alone"], times["tsuite offcpu -o off.svg"], "10")
    show("tsuite's file", [own.stat().st_size / 2**20], "MB")
    show("perf's file", [perf_data.stat().st_size / 2**20], "MB")
