"""What a process uses and holds, from /proc."""

import os
from pathlib import Path


def status_field(pid: int, name: str) -> str:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split(":")[1].strip() for line in lines if line.startswith(f"{name}:"))


def alive(pid: int) -> bool:
    try:
        return not status_field(pid, "State").startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return False


def heap_kib(pid: int) -> int:
    """Resident memory that no file backs."""
    return int(status_field(pid, "RssAnon").split()[0])


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def descriptors(pid: int) -> set[int]:
    return {int(entry.name) for entry in Path(f"/proc/{pid}/fd").iterdir()}


def writable_memory(pid: int) -> bytes:
    """The contents of every mapping that the process can write to."""
    parts = []
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, permissions = line.split()[:2]
            if permissions.startswith("rw"):
                start, end = (int(address, 16) for address in span.split("-"))
                parts.append(os.pread(memory.fileno(), end - start, start))
    return b"".join(parts)
