"""One tunnel: throughput, delay, memory, rotation and rest."""

import statistics
import time
from contextlib import ExitStack
from dataclasses import replace

from lab import ROOT, Stream, peer_program

from . import meters
from .contenders import (
    GO,
    TAILSCALE,
    Contender,
    cipher_paths,
    stock,
    stock_contenders,
    stock_names,
    tool,
    tunnel,
    wgd,
)
from .record import Effort, Record

TCP_1, TCP_8 = "TCP, Gb/s", "TCP, 8 streams, Gb/s"
CPU = "CPU, s/GB"
UDP = "64-byte UDP, thousands/s"
IDLE_PING, BUSY_PING, BUSY_PING_99 = "ping, ms", "ping under load, ms", "its 99th percentile, ms"
MEMORY = "memory, MB"
CEILING = "wgd without a cipher"
ONE_LANE, RELEASE = "wgd, one lane", "wgd 0.1.0"
AGAINST_BEST = "wgd, as a ratio to the best peer"

# Against Tailscale's fork: the least throughput, and the most CPU for a byte.
GOALS = {"avx512": (2.0, 0.40), "avx2": (1.5, 0.67)}


def _measure(record: Record, contender: Contender, seconds: int) -> None:
    name = contender.name
    keys = {"Threads": 1} if name == ONE_LANE else {}
    with tunnel(contender, contender, **keys) as (near, far):
        a, b = near.host, far.host
        at_rest = meters.round_trips_ms(meters.start_pings(a, b.inner4, 0.005, 1))

        before = meters.cpu_seconds(near.pids + far.pids)
        speed, size = meters.tcp(a, b, seconds)
        spent = meters.cpu_seconds(near.pids + far.pids) - before
        record.add(name, TCP_1, speed)
        record.add(name, TCP_8, meters.tcp(a, b, seconds, streams=8)[0])
        record.add(name, CPU, spent / (size / 1e9))
        with meters.tcp_load(a, b, seconds):
            busy = meters.round_trips_ms(meters.start_pings(a, b.inner4, 0.002, seconds))
        record.add(name, UDP, meters.small_udp(a, b, seconds) / 1000)
        record.add(name, IDLE_PING, statistics.median(at_rest))
        record.add(name, BUSY_PING, statistics.median(busy))
        record.add(name, BUSY_PING_99, meters.percentile_99(busy))
        memory = max(meters.resident_bytes(end.pids) for end in (near, far))
        record.add(name, MEMORY, memory / meters.MB)


def _against_the_best(record: Record, name: str) -> None:
    """A row of ratios, each to the stock peer that does best in that column."""
    for metric in [figure.metric for figure in record.figures if figure.subject == name]:
        worst = min if metric in (TCP_1, TCP_8, UDP) else max
        record.add(AGAINST_BEST, metric, worst(record.ratios(name, stock_names(), metric)))


def _judge(record: Record, path: str) -> None:
    name = wgd(path).name
    throughput, cpu = GOALS[path]

    def against(other: str, metric: str) -> tuple[str, float]:
        claim = f"{path}: {metric.rpartition(',')[0]}, against {other}"
        return claim, record.ratio(name, other, metric)

    record.at_least(*against(TAILSCALE, TCP_1), throughput)
    record.at_most(*against(TAILSCALE, CPU), cpu)
    record.at_least(*against(TAILSCALE, UDP), 5)
    record.at_most(*against(GO, BUSY_PING), 0.5)
    if path == cipher_paths()[0]:
        record.at_least(*against(RELEASE, TCP_1), 1)
        record.at_most(*against(RELEASE, IDLE_PING), 1)


def speed(record: Record, effort: Effort) -> None:
    ours = [*map(wgd, cipher_paths()), replace(wgd(), name=ONE_LANE)]
    ours.append(Contender(RELEASE, peer_program("wgd-release/wgd")))
    for _ in range(effort.turns):
        for contender in (*ours, *stock_contenders(), Contender(CEILING, tool("no_cipher"))):
            with record.attempt(contender.name):
                _measure(record, contender, effort.seconds)
    _against_the_best(record, ours[0].name)
    for path in (path for path in cipher_paths() if path in GOALS):
        _judge(record, path)
    record.at_most(f"{ONE_LANE}: {MEMORY}", record.median(ONE_LANE, MEMORY), 8)


def mixed(record: Record, effort: Effort) -> None:
    """wgd against a stock peer, and wgd with no offloads."""
    go = stock(GO)
    others = [each for each in stock_contenders() if each.name in (GO, "boringtun")]
    pairs = {f"{each.name} at both ends": (each, each) for each in others}
    rivals = {}
    for ours in map(wgd, cipher_paths()):
        plain = replace(ours, env={**ours.env, "WGD_OFFLOADS": "none"})
        for subject, pair, rival in (
            (f"{ours.name} to {GO}", (ours, go), GO),
            (f"{GO} to {ours.name}", (go, ours), GO),
            (f"{ours.name}, no offloads", (plain, plain), "boringtun"),
        ):
            pairs[subject] = pair
            rivals[subject] = f"{rival} at both ends"
    for _ in range(effort.turns):
        for subject, pair in pairs.items():
            with record.attempt(subject), tunnel(*pair) as (near, far):
                record.add(subject, TCP_1, meters.tcp(near.host, far.host, effort.seconds)[0])
    for subject, rival in rivals.items():
        if rival in pairs:
            record.at_least(f"{subject}, against {rival}", record.ratio(subject, rival, TCP_1), 1)


def static(record: Record, effort: Effort) -> None:
    """The static program against the one that the package has."""
    alone = Contender("the static program", ROOT / "build/wgd-static/bin/wgd")
    for _ in range(effort.turns):
        for each in wgd(), alone:
            with tunnel(each, each) as (near, far):
                record.add(each.name, TCP_1, meters.tcp(near.host, far.host, effort.seconds)[0])
                record.add(each.name, UDP, meters.small_udp(near.host, far.host, 1) / 1e3)
    for metric in TCP_1, UDP:
        record.at_least(f"{metric}, against wgd", record.ratio(alone.name, "wgd", metric), 0.95)


def rotation(record: Record, effort: Effort) -> None:
    """One stream, in which every other second begins with a rotation."""
    steady, rotating, speed = "no rotation", "a rotation every second", "Gb/s in the tunnel"
    pairs = 3 * effort.turns
    with tunnel(wgd(), wgd()) as (near, far):
        with meters.tcp_load(near.host, far.host, 4 * pairs):
            for subject in (steady, rotating) * pairs:
                start, before = time.monotonic(), far.host.counter("wg0", "rx_bytes")
                if subject == rotating:
                    near.wgd.rekey()
                time.sleep(max(0, start + 1 - time.monotonic()))
                size = far.host.counter("wg0", "rx_bytes") - before
                record.add(subject, speed, 8 * size / 1e9 / (time.monotonic() - start))
        # A full queue drops packets whatever the keys do, so loss is counted on a quiet tunnel.
        with Stream(near.host, far.host, far.host.inner4, interval=0.0002) as stream:
            for _ in range(effort.turns + 2):
                near.wgd.rekey()
                time.sleep(1)
    claim = "throughput with a rotation every second, against none"
    record.at_least(claim, record.ratio(rotating, steady, speed), 0.97)
    claim = f"packets lost of {stream.sent:,}, across {effort.turns + 2} rotations"
    record.at_most(claim, len(stream.lost), 0)


def idle(record: Record, effort: Effort) -> None:
    """After WireGuard's one keepalive, only the host's check on the engine is due, every 5 s."""
    seconds = 5 * effort.seconds
    with ExitStack() as stack:
        ends = {
            each.name: stack.enter_context(tunnel(each, each))[0]
            for each in (wgd(), *stock_contenders())
        }
        time.sleep(16)
        before = {name: meters.wake_ups(end.pids) for name, end in ends.items()}
        time.sleep(seconds)
        for name, end in ends.items():
            record.add(name, "wake-ups/s", (meters.wake_ups(end.pids) - before[name]) / seconds)
            record.add(name, MEMORY, meters.resident_bytes(end.pids) / meters.MB)
    claim = "wake-ups/s, against 3 for each check on the engine"
    record.at_most(claim, record.median("wgd", "wake-ups/s"), 3 / 5)
