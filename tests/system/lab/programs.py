"""Where the programs under test, their peers and the outside data are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


class Unavailable(Exception):
    """Something that a test needs is not on this machine: a skip, or a failure in CI."""


def built(name: str) -> Path:
    """One of our programs, from $WGD_BUILD or build/."""
    path = Path(os.environ.get("WGD_BUILD", ROOT / "build")).resolve() / name
    if not path.exists():
        raise FileNotFoundError(f"{path} is not built: run ./bootstrap build")
    return path


def peer_program(name: str) -> Path:
    """A program that ./bootstrap installed into build/peers."""
    path = ROOT / "build" / "peers" / name
    if not path.exists():
        raise Unavailable(f"build/peers/{name} is not installed")
    return path


def outside_data(name: str) -> Path:
    """A file or directory under $WGD_TEST_DATA."""
    directory = os.environ.get("WGD_TEST_DATA")
    if not directory or not Path(directory, name).exists():
        raise Unavailable(f"$WGD_TEST_DATA does not hold {name}")
    return Path(directory, name).resolve()


def without_socket(family: int, protocol: int = 0) -> list[object]:
    """A wrapper under which a command cannot make sockets of this kind."""
    script = Path(__file__).with_name("without_socket.py")
    return ["/usr/bin/python3", "-I", script, int(family), protocol]


def need_glibc(reason: str) -> None:
    if b"/ld-linux" not in built("wgd").read_bytes()[:4096]:
        raise Unavailable(f"wgd is not linked with the system's glibc, so {reason}")
