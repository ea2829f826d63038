"""Disks that are full, and descriptors that run short."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from .host import Host
from .usage import descriptors, status_field


@contextmanager
def full_disk(host: Host, directory: str) -> Iterator[None]:
    host.run("dd", "if=/dev/zero", f"of={directory}/filler", "bs=4k", "count=1024", check=False)
    assert host.sh(f"stat -fc %a {directory}") == "0"
    yield
    host.sh(f"rm {directory}/filler")


def small_disk(host: Host, directory: str) -> None:
    host.sh(f"mkdir -p {directory}; mount -t tmpfs -o size=1m,mode=700 tmpfs {directory}")


@contextmanager
def no_free_descriptors(pid: int, spare: int = 0) -> Iterator[None]:
    # As the process's own user, because in a container root may lack CAP_SYS_RESOURCE.
    user, group = (int(status_field(pid, name).split()[0]) for name in ("Uid", "Gid"))

    def prlimit(*options: str) -> str:
        command = ["prlimit", f"--pid={pid}", *options]
        return subprocess.check_output(command, user=user, group=group, text=True)

    first_free = next(n for n in count() if n not in descriptors(pid))
    before = int(prlimit("--nofile", "--output=SOFT", "--noheadings"))
    prlimit(f"--nofile={first_free + spare}:")
    yield
    prlimit(f"--nofile={before}:")
