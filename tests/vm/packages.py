"""Debian packages of any architecture, fetched into a cache without installing anything on the host."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tsuite" / "vm"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def require(program: str, package: str) -> None:
    if shutil.which(program) is None:
        sys.exit(f"{program} is missing: apt-get install {package}")


def cached(name: str, make: Callable[[Path], None]) -> Path:
    """The folder `name` in the cache. `make` fills it the first time, and a failure leaves nothing behind."""
    folder = CACHE / name
    if not folder.exists():
        print(f"preparing {folder}", flush=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            fresh = Path(scratch) / name
            fresh.mkdir()
            make(fresh)
            fresh.rename(folder)
    return folder


def debian_mirror() -> str:
    listing = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian", "Created-By: Packages"]
    mirrors = subprocess.check_output(listing, text=True).split()
    if not mirrors:
        sys.exit("apt knows no mirror of Debian: run apt-get update, on Debian")
    return mirrors[0]


def note_as_installed(archive: Path, root: Path) -> None:
    """So that dpkg-query can tell a tree's versions."""
    fields = subprocess.check_output(["dpkg-deb", "--field", archive], text=True)
    (root / "var/lib/dpkg").mkdir(parents=True, exist_ok=True)
    with (root / "var/lib/dpkg/status").open("a") as status:
        status.write(f"Status: install ok installed\n{fields}\n")


class Apt:
    """The host's package sources, or another release of Debian, with lists of its own and nothing installed."""

    def __init__(self, architecture: str, scratch: Path, release: str | None = None) -> None:
        state = CACHE / f"apt-{architecture}" if release is None else scratch / "state"
        (state / "lists" / "partial").mkdir(parents=True, exist_ok=True)
        (state / "status").touch()
        self.archives = scratch / "archives"
        (self.archives / "partial").mkdir(parents=True)
        settings = {
            "APT::Architecture": architecture,
            "APT::Architectures": architecture,
            "Dir::State": state,
            "Dir::State::status": state / "status",
            "Dir::Cache": scratch,
            "Debug::NoLocking": "true",
        }
        if release is not None:
            (scratch / "sources.list").write_text(f"deb [signed-by={KEYRING}] {debian_mirror()} {release} main\n")
            settings |= {"Dir::Etc::sourcelist": scratch / "sources.list", "Dir::Etc::sourceparts": "-"}
        self.options = [f"-o{key}={value}" for key, value in settings.items()]
        # A source that cannot be reached matters only if a package is then missing.
        subprocess.run(["apt-get", *self.options, "-qq", "update"], check=False)

    def first_dependency(self, package: str) -> str:
        lines = subprocess.check_output(["apt-cache", *self.options, "depends", package], text=True).splitlines()
        return next(line.split()[1] for line in lines if line.strip().startswith("Depends:"))

    def unpack(self, packages: list[str], root: Path, with_dependencies: bool = False) -> None:
        action = ["install", "--download-only", "--no-install-recommends"] if with_dependencies else ["download"]
        subprocess.run(["apt-get", *self.options, "-qq", *action, *packages], cwd=self.archives, check=True)
        for archive in sorted(self.archives.glob("*.deb")):
            with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", archive], stdout=subprocess.PIPE) as contents:
                subprocess.run(["tar", "-x", "--keep-directory-symlink", "-C", root], stdin=contents.stdout, check=True)
            note_as_installed(archive, root)
            archive.unlink()
