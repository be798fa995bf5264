"""QEMU from Debian 13, with its own libraries, unpacked into the cache.

QEMU can go on running its old translation of code that another CPU has patched. Linux patches itself
whenever a tracepoint is enabled, so a guest can die of a breakpoint that is no longer in memory.
Debian 12's QEMU does that far more often.
"""

from __future__ import annotations

import subprocess
import tempfile
from pathlib import Path

from packages import CACHE, Apt, cached

RELEASE = "trixie"


def fetch_emulator(program: str, package: str) -> list[str]:
    """The words that start the program."""

    def make(root: Path) -> None:
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
            Apt(architecture, Path(scratch), RELEASE).unpack([package], root, with_dependencies=True)

    usr = cached(package, make) / "usr"
    loader = next(usr.glob("lib/*-linux-gnu/ld-linux*"))
    return [
        "env", f"QEMU_MODULE_DIR={loader.parent / 'qemu'}",
        str(loader), "--library-path", str(loader.parent), str(usr / "bin" / program),
        "-L", str(usr / "share" / "qemu"), "-L", str(usr / "share" / "seabios"),
    ]
