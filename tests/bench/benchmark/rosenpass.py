"""What an exchange costs the responder, and a hub of live post-quantum peers."""

import base64
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

from lab import PORT, Host, Rosenpass, Wgd, built, config, peer, render, wait_for_ping, wait_until

from . import meters
from .contenders import fresh_lab, give_many_addresses, tool, wgd
from .record import Effort, Record

PER_CPU_SECOND = "exchanges for a CPU second"
PING_99 = "99th percentile of ping, ms"
HUB_PEERS = 1000
HUB_ROTATIONS = 3
KEPT = "memory that cannot be reclaimed, MB"
# The protocol rotates after 120 or 130 s. The rest is for jitter and the exchange itself.
ON_TIME_SECONDS = 140


def _keys_only(host: Host, other: Host, endpoint: str | None) -> Wgd:
    own: dict[str, object] = {
        "RosenpassSecretKey": host.keys.pqsk,
        "RosenpassPublicKey": host.keys.pqpk,
        "RosenpassListenPort": Rosenpass.PORT,
    }
    its: dict[str, object] = {
        "PublicKey": other.keys.public,
        "RosenpassPublicKey": other.keys.pqpk,
        "RosenpassEndpoint": endpoint,
        "RosenpassKeyOut": "/run/exchanged.key",
    }
    return Wgd.keys_only(host, render(own, its)).start()


def _respond(record: Record, name: str, count: int) -> None:
    with fresh_lab() as lab:
        a, b = lab.pair()
        if name == "wgd":
            responder = _keys_only(b, a, None)
            pids = [responder.process.pid, responder.engine]
        else:
            pids = [Rosenpass(b, a).process.pid]
        initiator = _keys_only(a, b, b.endpoint(port=Rosenpass.PORT))
        key = base64.b64decode(b.keys.public).hex()

        def exchange() -> None:
            assert initiator.request("rekey=1", f"public_key={key}") == ["errno=0"]

        exchange()
        before = meters.cpu_seconds(pids)
        for _ in range(count):
            exchange()
        record.add(name, PER_CPU_SECOND, count / (meters.cpu_seconds(pids) - before))


def exchanges(record: Record, effort: Effort) -> None:
    for _ in range(effort.turns):
        for name in ("wgd", "Rosenpass"):
            with record.attempt(name):
                _respond(record, name, 10 * effort.seconds)
    ratio = record.ratio("wgd", "Rosenpass", PER_CPU_SECOND)
    record.at_least(f"{PER_CPU_SECOND} as responder, against Rosenpass", ratio, 2)


def _crowd_keys() -> Path:
    """They are slow to make and fill 540 MB, so they stay in the build directory."""
    keys = tool("crowd").with_name("crowd-keys")
    keys.mkdir(exist_ok=True)

    def make(number: int) -> None:
        with tempfile.TemporaryDirectory(dir=keys) as scratch:
            made = Path(scratch, "keys")
            subprocess.run([built("wgctl"), "keygen", made], stdout=subprocess.DEVNULL, check=True)
            made.rename(keys / str(number))

    missing = [number for number in range(HUB_PEERS) if not (keys / str(number)).exists()]
    print(f"hub: making {len(missing)} key pairs", file=sys.stderr)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(make, missing))
    return keys


def _member(keys: Path, number: int) -> dict[str, object]:
    return {
        "PublicKey": (keys / f"{number}/wgpk").read_text().strip(),
        "AllowedIPs": f"10.1.{number // 250}.{number % 250 + 1}/32",
        "RosenpassPublicKey": keys / f"{number}/pqpk",
    }


def _rotation_times(log: str) -> dict[str, list[float]]:
    times = defaultdict(list)
    for number, when in map(str.split, log.splitlines()):
        times[number].append(float(when))
    return times


def _wait_until_quiet(pids: list[int]) -> None:
    """A hub hashes all its peers' keys after it starts."""
    for _ in range(240):
        before = meters.cpu_seconds(pids)
        time.sleep(0.5)
        if meters.cpu_seconds(pids) - before < 0.01:
            return
    raise AssertionError("the hub does not come to rest")


def hub(record: Record, effort: Effort) -> None:
    keys = _crowd_keys()
    seconds = HUB_PEERS // 50 + HUB_ROTATIONS * ON_TIME_SECONDS
    quiet, live = "peers absent", f"{HUB_PEERS:,} live peers"
    with fresh_lab() as lab:
        server, probe, crowd = lab.lan(3)
        give_many_addresses(crowd, server)
        wgd().start(probe, config(probe, peer(server)))
        alone = wgd().start(server, config(server, peer(probe), Table="off"))
        wait_for_ping(probe, server.inner4)
        memory_alone = meters.unreclaimable_bytes(alone.pids)
        alone.close()

        members = (_member(keys, number) for number in range(HUB_PEERS))
        end = wgd().start(server, config(server, peer(probe), *members, Table="off"))
        wait_for_ping(probe, server.inner4)
        _wait_until_quiet(end.pids)
        pings = meters.start_pings(probe, server.inner4, 0.01, 5 * effort.seconds)
        record.add(quiet, PING_99, meters.percentile_99(meters.round_trips_ms(pings)))

        (server.keys.directory / "wgpk").write_text(server.keys.public)
        arguments = (keys, HUB_PEERS, server.keys.directory, server.outer4, PORT, seconds)
        # The crowd stands for other machines, so it must not keep the hub from a core.
        process = crowd.spawn(
            "prlimit", "--nofile=4096", "chrt", "--idle", 0, tool("crowd"), *arguments
        )
        wait_until(lambda: process.log, "the first peer to join, which needs an idle core")
        pings = meters.start_pings(probe, server.inner4, 0.01, seconds)
        before = meters.cpu_seconds(end.pids)
        while True:
            time.sleep(2)
            running, times = process.running, _rotation_times(process.log.rpartition("\n")[0])
            done = sum(len(each) > HUB_ROTATIONS for each in times.values())
            if done == HUB_PEERS or not running:
                break
        pings.send_signal(signal.SIGINT)
        record.add(live, PING_99, meters.percentile_99(meters.round_trips_ms(pings)))
        record.add(live, "CPU of the hub in all, s", meters.cpu_seconds(end.pids) - before)
        memory = meters.unreclaimable_bytes(end.pids)
        record.add(live, KEPT, memory / meters.MB)
        record.add(live, "resident memory, MB", meters.resident_bytes(end.pids) / meters.MB)
        start = time.monotonic()
        server.wgctl("reload", "wg0")
        record.add(live, "a reload, s", time.monotonic() - start)

    gaps = [b - a for each in times.values() for a, b in pairwise(each)]
    record.at_least(f"peers that rotated {HUB_ROTATIONS} times", done, HUB_PEERS)
    record.at_most("longest time between two keys, s", max(gaps, default=math.nan), ON_TIME_SECONDS)
    slow, fast = (record.median(each, PING_99) for each in (live, quiet))
    record.at_most("rise of the 99th percentile of ping, ms", slow - fast, 2)
    record.at_most(KEPT, memory / meters.MB, 60)
    record.at_most("of that, for each peer, KB", (memory - memory_alone) / HUB_PEERS / 1000, 8)
