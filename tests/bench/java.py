"""What reading a JVM costs it, beyond the native frames."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from harness import SHARED_CPU, Bench, output_of, show

SOURCE = Path(__file__).resolve().parents[1] / "workloads" / "runtimes" / "Shop.java"


def unread_copy(home: Path, folder: Path) -> Path:
    """The same JDK, which tsuite does not take for one, as its libjvm.so is mapped under another name."""
    copy = folder / "jdk"
    shutil.copytree(home, copy, ignore=shutil.ignore_patterns("jmods", "src.zip"), ignore_dangling_symlinks=True)
    library = copy / "lib" / "server" / "libjvm.so"
    library.symlink_to(library.rename(library.with_name("libunread.so")))
    return copy


def java(bench: Bench) -> None:
    """CPU time that a JVM takes over fixed work under `why`, with Java frames and with native ones alone"""
    home = Path(os.environ.get("TSUITE_JAVA_HOME") or Path(shutil.which("javac") or "javac").resolve().parents[1])
    output_of([home / "bin" / "javac", "-d", bench.folder, SOURCE])
    unread = unread_copy(home, bench.folder)

    def time_taken(jdk: Path) -> float:
        program = [*SHARED_CPU, jdk / "bin" / "java", "-cp", bench.folder, "com.example.Shop", "trade"]
        return float(output_of(bench.tsuite("why", "-o", os.devnull, "--", *program)))

    times = bench.side_by_side({"read": lambda: time_taken(home), "native": lambda: time_taken(unread)})
    slower = [100 * (read / native - 1) for read, native in zip(times["read"], times["native"])]
    show("slower with Java frames", slower, "%", "at most 3")
