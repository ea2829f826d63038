"""A server under floods, all inside the benchmark's own namespaces.

Four hosts: the server, a client that keeps its tunnel, a peer that restarts, and the stranger.
"""

import json
import math
import socket
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import pairwise

from lab import (
    PORT,
    Capture,
    Host,
    Lab,
    Process,
    Rosenpass,
    config,
    peer,
    peer_program,
    ping,
    wait_for_ping,
    wait_until,
)
from lab.capture import INIT_HELLO

from . import meters
from .contenders import GO, Contender, End, fresh_lab, give_many_addresses, stock, tool, wgd
from .flood_kinds import KINDS, Kind, Overheard
from .record import Effort, Record
from .rosenpass import ON_TIME_SECONDS

RATE = 50_000
SECONDS = 150
RECONNECT_SECONDS = 10
IDLE_PORT = 9
Flood = tuple[Kind, int]  # With the number of its sources.
FLOODS = [(kind, sources) for kind in KINDS for sources in (1, 65_000)]

KEPT = "throughput kept, %"
RECONNECT = f"reconnect, s (given up at {RECONNECT_SECONDS})"
ANSWERED = "bytes answered, %"
OFFERED = "flood, thousands/s"
MEMORY = "memory, MB"
KEY_AGE = "oldest key, s"
GROWTH = "growth of memory, MB"


@dataclass
class Site:
    """A host with both protocols: wgd, or a stock WireGuard with Rosenpass beside it."""

    contender: Contender
    host: Host
    peers: list[Host]
    calls: bool
    end: End = field(init=False)
    sidecar: Process | None = None

    def start(self) -> None:
        sections = [
            peer(other, pq=self.contender.ours, Endpoint=other.endpoint() if self.calls else None)
            for other in self.peers
        ]
        self.end = self.contender.start(self.host, config(self.host, *sections))
        if not self.contender.ours:
            file = self.host.write("rosenpass.toml", self._sidecar_file())
            self.sidecar = self.host.spawn(peer_program("rosenpass"), "exchange-config", file)
            self.end.pids.append(self.sidecar.pid)

    def _sidecar_file(self) -> str:
        host = self.host
        text = f'public_key = "{host.keys.pqpk}"\nsecret_key = "{host.keys.pqsk}"\n'
        text += f'listen = ["{host.endpoint(port=Rosenpass.PORT)}"]\nverbosity = "Quiet"\n'
        for other in self.peers:
            text += f'[[peers]]\npublic_key = "{other.keys.pqpk}"\nkey_out = "{other.name}.key"\n'
            text += f'device = "wg0"\npeer = "{other.keys.public}"\nextra_params = []\n'
            if self.calls:
                text += f'endpoint = "{other.endpoint(port=Rosenpass.PORT)}"\n'
        return text

    def stop(self) -> None:
        if self.sidecar:
            self.sidecar.stop()
        self.end.close()

    def exchanges(self) -> int:
        return self.sidecar.log.count('" exchanged') if self.sidecar else self.end.wgd.exchanges()


class Scene:
    def __init__(self, lab: Lab, contender: Contender) -> None:
        server, client, visitor, self.stranger = lab.lan(4)
        give_many_addresses(self.stranger, server)
        self.server = Site(contender, server, [client, visitor], calls=False)
        self.client = Site(contender, client, [server], calls=True)
        self.visitor = Site(contender, visitor, [server], calls=True)
        self.server.start()
        with Capture(client) as capture:
            self.client.start()
            wait_until(self.client.exchanges, "the first exchange")
        self.key_times = [time.monotonic()]
        self.heard = Overheard(server, client, capture.of_type(INIT_HELLO)[0].payload)
        self.visitor.start()
        wait_until(self.visitor.exchanges, "the first exchange")
        for host in (client, visitor):
            wait_for_ping(host, server.inner4)

    @contextmanager
    def watching_keys(self) -> Iterator[None]:
        """Notes when the client gets each key, and at last the end of the watch."""
        done = threading.Event()

        def watch() -> None:
            seen = self.client.exchanges()
            while not done.wait(0.5):
                if (count := self.client.exchanges()) > seen:
                    self.key_times.append(time.monotonic())
                    seen = count

        with ThreadPoolExecutor(1) as pool:
            watcher = pool.submit(watch)
            try:
                yield
            finally:
                done.set()
            watcher.result()
        self.key_times.append(time.monotonic())

    def start_flood(self, kind: Kind, sources: int, seconds: float, port: int) -> Process:
        datagrams = kind.datagrams(self.heard)
        file = self.stranger.directory / "datagrams"
        file.write_bytes(b"".join(datagrams))
        number = self.server.host.outer4.rpartition(".")[2]
        limits = (sources, RATE, math.ceil(seconds))
        return self.stranger.spawn(tool("flood"), file, len(datagrams[0]), number, port, *limits)

    def throughput(self, seconds: int) -> int:
        server = self.server.host
        return meters.tcp_to_each(self.client.host, server, [server.inner4], seconds)

    def reconnect(self) -> float:
        self.visitor.stop()
        start = time.monotonic()
        self.visitor.start()
        while (spent := time.monotonic() - start) < RECONNECT_SECONDS:
            if ping(self.visitor.host, self.server.host.inner4, wait=0.1):
                return spent
        return RECONNECT_SECONDS


def _subject(contender: Contender, flood: Flood) -> str:
    kind, sources = flood
    return f"{contender.name}: {kind.name} from {sources:,}"


def _aim(
    record: Record, scene: Scene, flood: Flood, share: float, seconds: int
) -> tuple[int, float]:
    """One flood at the server. Returns the client's bytes, and the memory once it was under way."""
    contender = scene.server.contender
    subject = _subject(contender, flood)
    port = Rosenpass.PORT if flood[0].rosenpass and not contender.ours else PORT
    start = time.monotonic()
    process = scene.start_flood(*flood, share + seconds + RECONNECT_SECONDS + 5, port)
    size = scene.throughput(seconds)
    memory = meters.resident_bytes(scene.server.end.pids) / meters.MB
    record.add(subject, RECONNECT, scene.reconnect())
    time.sleep(max(0, start + share - time.monotonic()))
    process.stop()
    counts = json.loads(process.log)
    record.add(subject, OFFERED, counts["sent"] / counts["seconds"] / 1000)
    record.add(subject, ANSWERED, 100 * counts["answered_len"] / counts["sent_len"])
    record.add(subject, MEMORY, meters.resident_bytes(scene.server.end.pids) / meters.MB)
    return size, memory


def _endure(record: Record, contender: Contender, floods: list[Flood], seconds: int) -> None:
    """The floods share SECONDS among them. A lab of its own has them aimed at an idle port."""
    usual = []
    with fresh_lab() as lab:
        scene = Scene(lab, contender)
        with scene.server.host.socket(socket.AF_INET, socket.SOCK_DGRAM) as never_read:
            never_read.bind(("", IDLE_PORT))
            for flood in floods:
                process = scene.start_flood(*flood, seconds + 5, IDLE_PORT)
                usual.append(scene.throughput(seconds))
                process.stop()
                assert json.loads(process.log)["sent"], "no flood reached the idle port"
    with fresh_lab() as lab:
        scene = Scene(lab, contender)
        with scene.watching_keys():
            results = [_aim(record, scene, each, SECONDS / len(floods), seconds) for each in floods]
    for flood, (size, _), usual_size in zip(floods, results, usual, strict=True):
        record.add(_subject(contender, flood), KEPT, 100 * size / usual_size)
    most = max(record.median(_subject(contender, flood), MEMORY) for flood in floods)
    record.add(contender.name, GROWTH, most - results[0][1])
    record.add(contender.name, KEY_AGE, max(b - a for a, b in pairwise(scene.key_times)))


def _run(record: Record, effort: Effort, runs: list[list[Flood]]) -> None:
    for floods in runs:
        for contender in (wgd(), replace(stock(GO), name=f"{GO} and Rosenpass")):
            with record.attempt(contender.name):
                _endure(record, contender, floods, effort.seconds)

    def ours(metric: str) -> list[float]:
        figures = (f for f in record.figures if f.metric == metric and f.subject.startswith("wgd"))
        return [sample for figure in figures for sample in figure.samples] or [math.nan]

    record.at_least("slowest flood, thousands/s", min(ours(OFFERED)), 0.98 * RATE / 1000)
    record.at_least("least throughput kept, %", min(ours(KEPT)), 50)
    record.at_most("slowest reconnection, s", max(ours(RECONNECT)), RECONNECT_SECONDS - 0.1)
    record.at_most("most bytes answered, %", max(ours(ANSWERED)), 100)
    record.at_most(KEY_AGE, max(ours(KEY_AGE)), ON_TIME_SECONDS)
    record.at_most(GROWTH, max(ours(GROWTH)), 2)


def flood_short(record: Record, effort: Effort) -> None:
    _run(record, effort, [FLOODS])


def flood_long(record: Record, effort: Effort) -> None:
    _run(record, effort, [[each] for each in FLOODS])
