"""One end alone, with one lane and with two.

It works off a queue that was filled while it was stopped, into a socket that nobody reads. So no
other program takes a share of the cores.
"""

import ctypes
import os
import signal
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lab import Host, config, peer, wait_for_ping
from lab.capture import SO_RCVBUFFORCE

from .contenders import End, fresh_lab, wgd
from .record import Effort, Record

SPEED = "Gb/s"
UDP_SEGMENT, UDP_GRO, SYS_PIDFD_GETFD = 103, 104, 438
PAYLOAD_LEN, TRAIN, TRAINS = 1392, 40, 4000
TOTAL_LEN = PAYLOAD_LEN * TRAIN * TRAINS


def _widen_sockets(pid: int) -> None:
    with open(os.pidfd_open(pid)) as process:
        for path in Path(f"/proc/{pid}/fd").iterdir():
            copy = ctypes.CDLL(None).syscall(SYS_PIDFD_GETFD, process.fileno(), int(path.name), 0)
            with suppress(OSError), socket.socket(fileno=os.dup(copy)) as each:
                each.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 2 * TOTAL_LEN)
            os.close(copy)


@contextmanager
def _stopped(end: End) -> Iterator[None]:
    os.kill(end.wgd.engine, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(end.wgd.engine, signal.SIGCONT)


def _fill(host: Host, address: tuple[str, int]) -> None:
    host.ip(f"link set wg0 txqueuelen {2 * TRAINS}")
    with host.socket(socket.AF_INET, socket.SOCK_DGRAM) as source:
        source.setsockopt(socket.SOL_UDP, UDP_SEGMENT, PAYLOAD_LEN)
        for _ in range(TRAINS):
            source.sendto(bytes(TRAIN * PAYLOAD_LEN), address)


def _speed(host: Host, link: str, counter: str) -> float:
    """Until all has come out at the link."""
    start, before = time.monotonic(), host.counter(link, counter)
    while (passed := host.counter(link, counter)) < TOTAL_LEN:
        assert time.monotonic() < start + 20, "not all came out"
        time.sleep(0.002)
    return 8 * (passed - before) / 1e9 / (time.monotonic() - start)


def sending(near: End, far: End) -> float:
    with _stopped(far):
        with _stopped(near):
            _fill(near.host, (far.host.inner4, 9))
        return _speed(near.host, "eth0", "tx_bytes")


def receiving(near: End, far: End) -> float:
    _widen_sockets(far.wgd.engine)
    with far.host.socket(socket.AF_INET, socket.SOCK_DGRAM) as sink:
        sink.setsockopt(socket.SOL_UDP, UDP_GRO, 1)
        sink.bind(("", 0))
        with _stopped(far):
            _fill(near.host, (far.host.inner4, sink.getsockname()[1]))
            time.sleep(1)
        return _speed(far.host, "wg0", "rx_bytes")


@contextmanager
def ends(threads: int) -> Iterator[tuple[End, End]]:
    with fresh_lab() as lab:
        a, b = lab.pair()
        far = wgd().start(b, config(b, peer(a, pq=False), Threads=threads))
        near = wgd().start(a, config(a, peer(b, pq=False), Threads=threads))
        wait_for_ping(a, b.inner4)
        yield near, far


def lanes(record: Record, effort: Effort) -> None:
    for way in (sending, receiving):
        one, two = f"{way.__name__}, one lane", f"{way.__name__}, two lanes"
        for _ in range(effort.turns):
            for threads, subject in ((1, one), (2, two)):
                with record.attempt(subject), ends(threads) as pair:
                    record.add(subject, SPEED, way(*pair))
        record.at_least(f"{two}, against one", record.ratio(two, one, SPEED), 1.5)
