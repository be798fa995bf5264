"""Debian's kernels, each with the few modules and the shell that its first steps need."""

from __future__ import annotations

import lzma
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from packages import CACHE, Apt, cached


@dataclass(frozen=True)
class Kernel:
    architecture: str
    package: str  # depends on the newest image of its series
    release: str | None = None  # of Debian, if not the host's


KERNELS = {
    "5.10": Kernel("amd64", "linux-image-amd64", "bullseye"),
    "6.1": Kernel("amd64", "linux-image-amd64"),
    "6.12": Kernel("amd64", "linux-image-6.12-amd64"),
    "6.12-rt": Kernel("amd64", "linux-image-6.12-rt-amd64"),
    "arm64": Kernel("arm64", "linux-image-6.12-arm64"),
}
MODULES = ["virtio_pci", "virtio_blk", "9pnet_virtio", "9p", "crc32c_generic", "ext4", "loop", "overlay",
           "tcp_diag", "unix_diag", "veth"]


def copy_modules(tree: Path, into: Path) -> None:
    """Numbers the modules in an order in which they load. One that has no file is built in."""
    files = {path.name.split(".")[0].replace("-", "_"): path for path in tree.rglob("*.ko*")}
    into.mkdir()

    def copy(name: str) -> None:
        path = files.pop(name.replace("-", "_"), None)
        if path is None:
            return
        image = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        needs = re.search(rb"\0depends=([^\0]*)", image)
        for dependency in needs[1].decode().split(",") if needs else []:
            copy(dependency)
        (into / f"{len(list(into.iterdir())):02}-{name}.ko").write_bytes(image)

    for module in MODULES:
        copy(module)


def fetch_kernel(name: str) -> Path:
    """A folder with `vmlinuz`, and `initramfs/` that holds busybox and the modules."""
    kernel = KERNELS[name]

    def make(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            tree = Path(scratch) / "tree"
            tree.mkdir()
            apt = Apt(kernel.architecture, Path(scratch), kernel.release)
            apt.unpack([apt.first_dependency(kernel.package), "busybox-static"], tree)
            shutil.copy(next(tree.glob("boot/vmlinuz-*")), folder / "vmlinuz")
            (folder / "initramfs").mkdir()
            shutil.copy(next(tree.glob("**/bin/busybox")), folder / "initramfs")
            copy_modules(tree, folder / "initramfs" / "modules")

    return cached(f"kernel-{name}-with-{len(MODULES)}-modules", make)
