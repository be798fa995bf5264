"""An arm64 Debian tree: the libraries for the cross build, and the root of the arm64 guest."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from packages import CACHE, Apt, cached

LIBRARIES = """libc6-dev libstdc++-12-dev libfmt-dev libboost-program-options-dev nlohmann-json3-dev robin-map-dev
    libtracefs-dev libtraceevent-dev libdw-dev libelf-dev libzstd-dev zlib1g-dev liblzma-dev libiberty-dev
    libprotozero-dev libseccomp-dev libbz2-dev libcurl4-openssl-dev catch2""".split()
PROGRAMS = "base-files bash coreutils dash findutils grep gzip mount procps sed util-linux".split()


def make_links_relative(root: Path) -> None:
    """An absolute link would lead the cross linker to the host's libraries."""
    for path in (root / "usr" / "lib").rglob("*"):
        if path.is_symlink() and (target := path.readlink()).is_absolute():
            path.unlink()
            path.symlink_to(os.path.relpath(root / target.relative_to("/"), path.parent))


def fetch_sysroot() -> Path:
    def make(root: Path) -> None:
        for name in ("bin", "sbin", "lib"):
            (root / "usr" / name).mkdir(parents=True)
            (root / name).symlink_to(f"usr/{name}")
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            Apt("arm64", Path(scratch)).unpack(LIBRARIES + PROGRAMS, root, with_dependencies=True)
        make_links_relative(root)
        # What the packages' own scripts would have made.
        (root / "mnt").mkdir(exist_ok=True)
        (root / "etc" / "passwd").write_text("root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n")
        (root / "etc" / "group").write_text("root:x:0:\nnogroup:x:65534:\n")

    return cached("sysroot-arm64", make)
