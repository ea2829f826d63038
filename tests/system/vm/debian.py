"""The systems that the `debian` script makes, and the package to install in them."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

from lab import ROOT, Unavailable, built

SCRIPT = Path(__file__).with_name("debian")
SUITE = os.environ.get("WGD_DEBIAN_SUITE", "trixie")
CACHE = Path(os.environ.get("WGD_DEBIAN_DIR", ROOT / "build" / "debian"), SUITE)


def need(*programs: str) -> None:
    if os.geteuid() != 0:
        raise Unavailable("making a Debian system needs root")
    for program in programs:
        if not shutil.which(program):
            raise Unavailable(f"{program} is not installed: run ./bootstrap test --full")


def _output(*command: object) -> str:
    words = [str(word) for word in command]
    result = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert result.returncode == 0, f"{words}:\n{result.stdout[-4000:]}{result.stderr[-4000:]}"
    return result.stdout.strip()


@cache
def machine_images() -> tuple[Path, Path]:
    """The kernel and the disk."""
    need("debootstrap", "mke2fs")
    _output(SCRIPT, "machine")
    return CACHE / "vmlinuz", CACHE / "disk.img"


@cache
def package() -> Path:
    """The .deb of the build under test."""
    need("dpkg-shlibdeps")
    return Path(_output(ROOT / "packaging" / "make-deb", built("wgd").parent))


class Layer:
    """A bare Debian 13 whose changes go to `directory`. It sees none of this machine's files."""

    def __init__(self, directory: Path) -> None:
        need("debootstrap")
        self.files = directory / "files"
        self.files.mkdir(parents=True)
        self.wrapper = [SCRIPT, "layer", directory]

    def path(self, inside: str) -> Path:
        """Where to put a file so that it appears at an absolute path inside."""
        path = self.files / inside.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def sh(self, script: str) -> str:
        """Runs on this machine's network, so that apt reaches its mirror."""
        return _output(*self.wrapper, "bash", "-euo", "pipefail", "-c", script)
