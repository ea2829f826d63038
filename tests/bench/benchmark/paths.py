"""A path that loses large datagrams, and one that loses all."""

import socket
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

from lab import Host, Wgd, config, peer, tcp_transfer, wait_for_ping
from lab.paths import FRAGMENTS, LARGE, TCP_PORT, UDP, join_by_router, losing, send_singly

from . import meters
from .contenders import GO, fresh_lab, stock, tunnel
from .record import Effort, Record
from .uplink import SHAPER

SPEED, WAIT, PING = "TCP, Gb/s", "until it flows, s", "ping beside an upload at 50 Mb/s, ms"
OVER_TCP = "wgd over TCP"
NARROW = ("over 1,280 bytes", "fragments", "one direction")


@contextmanager
def _narrow(kind: str, mtu: int | None, is_late: bool = False) -> Iterator[tuple[Host, Host]]:
    with fresh_lab() as lab:
        if kind == "fragments":
            a, b = lab.host(), lab.host()
            join_by_router(a, lab.host(), b, 1280)
        else:
            a, b = lab.pair()
            send_singly(a, b)
        deaf = (b,) if kind == "one direction" else (a, b)
        with (
            nullcontext() if is_late else losing(FRAGMENTS if kind == "fragments" else LARGE, *deaf)
        ):
            for host, other in (b, a), (a, b):
                Wgd(host, config(host, peer(other), Address=f"{host.inner4}/24", MTU=mtu)).start()
            wait_for_ping(a, b.inner4)
            yield a, b


def _stall_in_mid_transfer() -> float:
    """From the fall of the limit until a stream has delivered more than any buffer held."""
    with (
        _narrow(NARROW[0], None, is_late=True) as (a, b),
        b.socket(socket.AF_INET, socket.SOCK_STREAM) as listener,
    ):
        listener.bind(("", 9))
        listener.listen()
        a.spawn("bash", "-c", f"exec head -c 20G /dev/zero >/dev/tcp/{b.inner4}/9")
        with listener.accept()[0] as stream, stream.makefile("rb") as data:
            stream.settimeout(30)
            data.read(100 << 20)
            with losing(LARGE, b):
                start = time.monotonic()
                data.read(20 << 20)
                return time.monotonic() - start


def narrow(record: Record, effort: Effort) -> None:
    for _ in range(effort.turns):
        for kind in NARROW:
            for subject, mtu in (kind, None), (f"{kind}, MTU by hand", 1216):
                with _narrow(kind, mtu) as (a, b):
                    start = time.monotonic()
                    tcp_transfer(a, b, b.inner4, 1 << 20)
                    record.add(subject, WAIT, time.monotonic() - start)
                    record.add(subject, SPEED, meters.tcp(a, b, effort.seconds)[0])
        record.add("in mid-transfer", WAIT, _stall_in_mid_transfer())
    for kind in NARROW:
        (share,) = record.ratios(kind, [f"{kind}, MTU by hand"], SPEED)
        record.at_least(f"{kind}: TCP, against an MTU by hand", share, 0.8)
    for kind in *NARROW, "in mid-transfer":
        record.at_most(f"{kind}: {WAIT}", record.median(kind, WAIT), 3)


def _ping_beside_upload(a: Host, b: Host, seconds: int) -> float:
    a.sh(SHAPER)
    with ThreadPoolExecutor(1) as pool:
        upload = pool.submit(meters.tcp, a, b, seconds + 2, congestion="cubic")
        time.sleep(1)
        delays = meters.round_trips_ms(meters.start_pings(a, b.inner4, 0.01, seconds + 1))
        upload.result()
    return statistics.median(delays)


def stream(record: Record, effort: Effort) -> None:
    for _ in range(effort.turns):
        with fresh_lab() as lab:
            a, b = lab.pair()
            with losing(UDP, a, b):
                Wgd(b, config(b, peer(a, Endpoint=None), TcpListenPort=TCP_PORT)).start()
                Wgd(a, config(a, peer(b, TcpEndpoint=b.endpoint(4, TCP_PORT)))).start()
                start = time.monotonic()
                wait_for_ping(a, b.inner4)
                record.add(OVER_TCP, WAIT, time.monotonic() - start)
                record.add(OVER_TCP, SPEED, meters.tcp(a, b, effort.seconds)[0])
                record.add(OVER_TCP, PING, _ping_beside_upload(a, b, effort.seconds))
        with tunnel(stock(GO), stock(GO)) as (near, far):
            record.add(GO, SPEED, meters.tcp(near.host, far.host, effort.seconds)[0])
            record.add(GO, PING, _ping_beside_upload(near.host, far.host, effort.seconds))
    record.at_most(WAIT, record.median(OVER_TCP, WAIT), 12)
    (ratio,) = record.ratios(OVER_TCP, [GO], SPEED)
    record.at_least("TCP, against wireguard-go over UDP", ratio, 1)
