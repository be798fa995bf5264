"""What sampling a Go program's goroutines costs, beyond tracing its threads."""

from __future__ import annotations

import json
import re
import subprocess
from functools import partial
from pathlib import Path

from harness import SHARED_CPU, Bench, output_of, show, words

SOURCE = Path(__file__).resolve().parents[1] / "workloads" / "runtimes" / "goroutines.go"


def traced(bench: Bench, program: Path, idle: int) -> tuple[float, float]:
    """The program's steps for each second that it has a CPU, and the tracer's share of a CPU."""
    with subprocess.Popen(words([*SHARED_CPU, program, "busy", idle]), stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            process.stdout.readline()
            report = json.loads(output_of(bench.tsuite("why", "-p", process.pid, "-d", 2, "--format", "json")))
        finally:
            process.terminate()
        steps = float(process.communicate()[0].split()[-1])
    return steps, report["trace"]["cost"]["cpu_ns"] / report["trace"]["duration_ns"]


def sampling(bench: Bench) -> None:
    """tsuite why on a busy Go program, with and without samples of its goroutines"""
    known, unknown = bench.folder / "known", bench.folder / "unknown"
    output_of(["go", "build", "-o", known, SOURCE])
    # The goroutines of a release that tsuite does not know are left alone.
    unknown.write_bytes(re.sub(rb"(?s)(\xff Go buildinf:.{19}go1\.)\d\d", rb"\g<1>99", known.read_bytes()))
    unknown.chmod(0o755)
    for idle in (0, 100_000):
        runs = bench.side_by_side({path.name: partial(traced, bench, path, idle) for path in (known, unknown)})
        pairs = list(zip(runs["known"], runs["unknown"]))
        show(f"{idle:,} idle: more CPU for a step", [100 * (base[0] / one[0] - 1) for one, base in pairs], "%", "3")
        show(f"{idle:,} idle: more of a CPU for tsuite", [100 * (one[1] - base[1]) for one, base in pairs], "%", "2")
