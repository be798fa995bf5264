"""Running and timing programs, and printing what was measured."""

from __future__ import annotations

import json
import os
import signal
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator, Sequence, TypeVar

Command = Sequence[object]
Result = TypeVar("Result")
SHARED_CPU: list[object] = ["taskset", "-c", max(os.sched_getaffinity(0))]


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


@dataclass(frozen=True)
class Bench:
    build: Path
    folder: Path
    rounds: int

    def tsuite(self, *arguments: object) -> list[object]:
        return [self.build / "tsuite", *arguments]

    def stress(self, mode: str, count: int) -> list[object]:
        return [self.build / "tests" / "workloads" / "stress", mode, count]

    def latency_report(self, *arguments: object) -> Any:
        return json.loads(output_of(self.tsuite("sched", "latency", "--format", "json", *arguments)))

    def in_turn(self, contestants: dict[str, Callable[[], Result]]) -> dict[str, list[Result]]:
        """Each round runs every contestant once, so that a drift in the machine touches them alike."""
        results: dict[str, list[Result]] = {name: [] for name in contestants}
        for _ in range(self.rounds):
            for name, contestant in contestants.items():
                results[name].append(contestant())
        return results

    def side_by_side(self, contestants: dict[str, Callable[[], Result]]) -> dict[str, list[Result]]:
        """All at once, for differences far smaller than the host's moods. Workloads should share SHARED_CPU."""
        with ThreadPoolExecutor(len(contestants)) as pool:
            rounds = [list(pool.map(lambda run: run(), contestants.values())) for _ in range(self.rounds)]
        return {name: [results[index] for results in rounds] for index, name in enumerate(contestants)}


def words(command: Command) -> list[str]:
    return [str(word) for word in command]


def output_of(command: Command) -> str:
    result = subprocess.run(words(command), capture_output=True, text=True, check=False, cwd="/")
    if result.returncode != 0:
        raise SystemExit(f"{' '.join(words(command))} failed: {result.stderr}")
    return result.stdout


def cost_of(command: Command) -> Cost:
    # A child of this interpreter would start out with the interpreter's peak memory.
    with tempfile.NamedTemporaryFile("r") as usage:
        began = time.perf_counter()
        subprocess.run(["/usr/bin/time", "-o", usage.name, "-f", "%U %S %M", *words(command)],
                       stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        seconds = time.perf_counter() - began
        user, system, kilobytes = map(float, usage.read().split())
    return Cost(seconds, user + system, kilobytes / 1024)


@contextmanager
def running(command: Command, ready: str | float, stop: int = signal.SIGINT) -> Iterator[int]:
    """Yields the pid once the program has printed the text `ready`, or after that many seconds."""
    with tempfile.NamedTemporaryFile("w") as log:
        process = subprocess.Popen(words(command), stdout=log, stderr=log, cwd="/")
        try:
            if isinstance(ready, float):
                time.sleep(ready)
            while isinstance(ready, str) and ready not in Path(log.name).read_text() and process.poll() is None:
                time.sleep(0.02)
            if process.poll() is not None:
                raise SystemExit(f"{' '.join(words(command))} ended early: {Path(log.name).read_text()}")
            yield process.pid
        finally:
            if process.poll() is None:
                os.kill(process.pid, stop)
            process.wait()


def show(label: str, values: Sequence[float], unit: str = "", target: str = "") -> None:
    def number(value: float) -> str:
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"

    figure = f"{number(statistics.median(values))} {unit}".rstrip()
    spread = f"[{number(min(values))}, {number(max(values))}]" if len(values) > 1 else ""
    print(f"  {label:<46}{figure:>12} {spread:<20}{'target: ' + target if target else ''}".rstrip(), flush=True)


def show_ratio(label: str, above: Sequence[float], below: Sequence[float], target: str = "") -> None:
    show(label, [one / other for one, other in zip(above, below)], target=target)
