"""One end alone, with one lane and with two. The other end is a source or a sink that costs little."""

import os
import signal
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lab import PORT, Host, config, peer, wait_for_ping

from .contenders import End, fresh_lab, wgd
from .record import Effort, Record

SPEED = "Gb/s"
UDP_SEGMENT, UDP_GRO = 103, 104
PAYLOAD_LEN, DATAGRAM_LEN, TRAIN = 1392, 1452, 40
TRAINS = 8000
WINDOW = 32


@contextmanager
def _source(host: Host, address: tuple[str, int], segment_len: int) -> Iterator[socket.socket]:
    with host.socket(socket.AF_INET, socket.SOCK_DGRAM) as source:
        source.setsockopt(socket.SOL_UDP, UDP_SEGMENT, segment_len)
        source.connect(address)
        yield source


@contextmanager
def _sink(host: Host) -> Iterator[socket.socket]:
    """Once it is full, the kernel drops whole trains."""
    with host.socket(socket.AF_INET, socket.SOCK_DGRAM) as sink:
        sink.setsockopt(socket.SOL_UDP, UDP_GRO, 1)
        sink.bind(("", 0))
        yield sink


def _pump(send: Callable[[int], object], host: Host, link: str, counter: str) -> float:
    """Keeps a window of trains under way, by a counter of the link at which they come out."""
    with host.path(f"/sys/class/net/{link}/statistics/{counter}").open("rb") as file:
        before, start = int(file.read()), time.monotonic()

        def passed() -> float:
            return (int(os.pread(file.fileno(), 32, 0)) - before) / TRAIN / PAYLOAD_LEN

        sent = 0
        while sent < TRAINS:
            assert time.monotonic() < start + 20, "the trains stopped"
            for _ in range(min(int(passed()) + WINDOW, TRAINS) - sent):
                send(sent)
                sent += 1
            time.sleep(0.0002)
        return 8 * passed() * TRAIN * PAYLOAD_LEN / 1e9 / (time.monotonic() - start)


def sending(near: End, far: End) -> float:
    size = TRAIN * PAYLOAD_LEN
    with (
        open(os.memfd_create("plain"), "r+b", buffering=0) as plain,
        _source(near.host, (far.host.inner4, 9), PAYLOAD_LEN) as source,
    ):
        plain.write(bytes(size))
        os.kill(far.wgd.engine, signal.SIGSTOP)
        try:
            return _pump(
                lambda _: os.sendfile(source.fileno(), plain.fileno(), 0, size),
                *(near.host, "eth0", "tx_bytes"),
            )
        finally:
            os.kill(far.wgd.engine, signal.SIGCONT)


def receiving(near: End, far: End) -> float:
    """What the near end seals is recorded first, and then played to the far one."""
    a, b, size = near.host, far.host, TRAIN * DATAGRAM_LEN
    with (
        open(os.memfd_create("sealed"), "r+b", buffering=0) as sealed,
        _sink(b) as recorder,
        _sink(b) as sink,
        _source(a, (b.inner4, sink.getsockname()[1]), PAYLOAD_LEN) as source,
        _source(a, (b.outer4, PORT), DATAGRAM_LEN) as player,
    ):
        detour = b.endpoint(port=recorder.getsockname()[1])
        a.wg("set", "wg0", "peer", b.keys.public, "endpoint", detour)
        for number in range(TRAINS):
            source.send(bytes(TRAIN * PAYLOAD_LEN))
            while sealed.tell() < (number + 1) * size:
                if len(train := recorder.recv(65536)) % DATAGRAM_LEN == 0:
                    sealed.write(train)
        return _pump(
            lambda number: os.sendfile(player.fileno(), sealed.fileno(), number * size, size),
            *(b, "wg0", "rx_bytes"),
        )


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
