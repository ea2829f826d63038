"""What a process uses and holds, from /proc."""

import os
import re
from contextlib import suppress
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


def writable_memory(pid: int, without: str = "") -> bytes:
    """The contents of every mapping that the process can write to, unless it has this VmFlag."""
    parts = []
    smaps = Path(f"/proc/{pid}/smaps").read_text()
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for first, last, flags in re.findall(r"(?ms)^(\w+)-(\w+) rw.*?^VmFlags:(.*?)$", smaps):
            if without not in flags.split():
                start, end = int(first, 16), int(last, 16)
                with suppress(OSError):  # It has been unmapped since.
                    parts.append(os.pread(memory.fileno(), end - start, start))
    return b"".join(parts)
