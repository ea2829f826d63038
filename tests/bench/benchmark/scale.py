"""Many classical peers: loading them, listing them, and traffic among them."""

import signal
import time
from contextlib import closing
from ipaddress import IPv4Address

from lab import PORT, Host, Wgd, built, config, peer, random_key, render

from . import meters
from .contenders import GO, TAILSCALE, End, fresh_lab, stock, tunnel, wgd
from .record import Effort, Record
from .speed import MEMORY, TCP_1

LOAD = "start and load, s"
READ = "CPU to read the file, s"
ACTIVE_PEERS = 100
EDIT = "10,000 peers, s"
EDITS = {
    "invite": "guest --only 10.0.0.0/24 --endpoint 192.0.2.1:51820",
    "peer new": "phone --routes 10.0.0.0/8 --endpoint 192.0.2.1:51820",
    "peer add": f"--name router --public-key {random_key()}",
    "peer set": "phone --disable",
    "peer remove": "phone",
    "set": "--gateway route",
}


def absent_peers(count: int, prefixes_each: int = 1) -> str:
    """Sections whose prefixes are scattered, at several lengths, around the tunnel's own."""
    sections = []
    for number in range(count):
        prefixes = []
        for index in range(number * prefixes_each, (number + 1) * prefixes_each):
            slot = 256 + index * 40503 % 1_048_309  # The modulus is prime, so no slot recurs.
            prefixes.append(f"{IPv4Address('10.0.0.0') + 16 * slot}/{32 - index % 5}")
        sections.append(f"[Peer]\nPublicKey = {random_key()}\nAllowedIPs = {', '.join(prefixes)}\n")
    return "\n" + "\n".join(sections)


def _load_ours(record: Record, count: int) -> None:
    with fresh_lab() as lab:
        host = lab.host()
        daemon = Wgd(host, config(host, Table="off") + absent_peers(count))
        start = time.monotonic()
        daemon.spawn()
        while not daemon.notified("READY=1"):
            assert daemon.process.running and time.monotonic() < start + 60, "wgd did not start"
            time.sleep(0.001)
        record.add(f"wgd, {count:,} peers", LOAD, time.monotonic() - start)
        memory = meters.resident_bytes([daemon.process.pid, daemon.engine])
        record.add(f"wgd, {count:,} peers", MEMORY, memory / meters.MB)
        assert len(host.wg("show", "wg0", "peers").split()) == count


def _load_stock(record: Record, count: int) -> None:
    with fresh_lab() as lab:
        host = lab.host()
        text = config(host) + absent_peers(count)
        start = time.monotonic()
        end = stock(GO).start(host, text)
        record.add(f"{GO}, {count:,} peers", LOAD, time.monotonic() - start)
        record.add(f"{GO}, {count:,} peers", MEMORY, meters.resident_bytes(end.pids) / meters.MB)


def load(record: Record, effort: Effort) -> None:
    for _ in range(effort.turns):
        for count in (1000, 10_000, 65_000):
            with record.attempt(f"wgd, {count:,} peers"):
                _load_ours(record, count)
        with record.attempt(GO):
            _load_stock(record, 10_000)
    record.at_most("10,000 peers: seconds to load", record.median("wgd, 10,000 peers", LOAD), 0.3)
    record.at_most("10,000 peers: memory, MB", record.median("wgd, 10,000 peers", MEMORY), 40)
    for few, many in ((1000, 10_000), (10_000, 65_000)):
        for what, metric in (("time", LOAD), ("memory", MEMORY)):
            growth = record.ratio(f"wgd, {many:,} peers", f"wgd, {few:,} peers", metric)
            record.at_most(f"growth of {what} from {few:,} to {many:,} peers", growth, many / few)


def read(record: Record, effort: Effort) -> None:
    """Large files, read and checked by `wgd --check`."""
    shapes = {"peers": absent_peers, "prefixes of one peer": lambda count: absent_peers(1, count)}
    with fresh_lab() as lab:
        host = lab.host()
        for shape, sections in shapes.items():
            few, many = (f"{count:,} {shape}" for count in (10_000, 100_000))
            for subject, count in ((few, 10_000), (many, 100_000)):
                file = host.write("wg0.conf", config(host) + sections(count))
                for _ in range(effort.turns):
                    record.add(subject, READ, meters.cpu_of(built("wgd"), "--check", "-c", file))
            # Growth by the square would be 100. The rest is for the caches, which the few fit.
            record.at_most(
                f"growth from {few} to ten times that", record.ratio(many, few, READ), 15
            )


def lookup(record: Record, effort: Effort) -> None:
    tables = {"1 peer": "", "10,000 peers, 100,000 prefixes": absent_peers(10_000, 10)}
    for _ in range(effort.turns):
        for subject, more in tables.items():
            with tunnel(wgd(), wgd(), more, Table="off") as (near, far):
                record.add(subject, TCP_1, meters.tcp(near.host, far.host, effort.seconds)[0])
    small, large = tables
    record.at_least(f"{large}, against {small}", record.ratio(large, small, TCP_1), 0.9)


def _start_spokes(host: Host, hub: Host) -> list[dict[str, object]]:
    """Interfaces on one host, each with its own key. Returns the hub's sections for them."""
    sections: list[dict[str, object]] = []
    for number in range(ACTIVE_PEERS):
        private, port = random_key(), PORT + 1 + number
        own: dict[str, object] = {
            "PrivateKey": private,
            "ListenPort": port,
            "Address": f"10.1.{number}.2/24",
        }
        text = render(own, peer(hub, pq=False, AllowedIPs=f"10.1.{number}.1/32"))
        Wgd(host, text, name=f"wg{number}").start()
        sections.append(
            {
                "PublicKey": host.wg("pubkey", input=private),
                "AllowedIPs": f"10.1.{number}.2/32",
                "Endpoint": host.endpoint(port=port),
            }
        )
    return sections


def _through_hub(record: Record, name: str, hub: End, spokes: Host, seconds: int) -> None:
    addresses = [f"10.1.{number}.2" for number in range(ACTIVE_PEERS)]
    meters.tcp_to_each(hub.host, spokes, addresses, 0.5)  # For the handshakes.
    before = meters.cpu_seconds(hub.pids)
    size = meters.tcp_to_each(hub.host, spokes, addresses, seconds)
    record.add(name, TCP_1, 8 * size / 1e9 / seconds)
    record.add(name, "CPU of the hub, s/GB", (meters.cpu_seconds(hub.pids) - before) / size * 1e9)
    handshakes = hub.host.wg("show", "wg0", "latest-handshakes").split()[1::2]
    record.add(name, "peers reached", sum(when != "0" for when in handshakes))


def spread(record: Record, effort: Effort) -> None:
    """Each contender in turn is the hub that sends. The far ends are always wgd.

    They start afresh for each: after one program's timestamps, another's can count as replays.
    """
    addresses = ", ".join(f"10.1.{number}.1/24" for number in range(ACTIVE_PEERS))
    for _ in range(effort.turns):
        for contender in (wgd(), stock(TAILSCALE), stock(GO)):
            with record.attempt(contender.name), fresh_lab() as lab:
                hub, spokes = lab.pair()
                text = config(hub, *_start_spokes(spokes, hub), Address=addresses)
                with closing(contender.start(hub, text)) as end:
                    _through_hub(record, contender.name, end, spokes, effort.seconds)
    ours = record.find("wgd", TCP_1)
    slowest = min(ours.samples) / ours.median if ours else 0
    claim = f"100 active peers: the slowest run, against {TAILSCALE}"
    record.at_least(claim, slowest * record.ratio("wgd", TAILSCALE, TCP_1), 1.5)


def status(record: Record, effort: Effort) -> None:
    with tunnel(wgd(), wgd(), absent_peers(10_000), Table="off") as (near, far):
        for flags in ((), ("--json",)):
            subject = " ".join(("wgctl status", *flags))
            for _ in range(effort.turns):
                pings = meters.start_pings(far.host, near.host.inner4, 0.002, 60)
                pings.wait_for_log("time=")
                start = time.monotonic()
                near.host.wgctl("status", "wg0", *flags)
                record.add(subject, "10,000 peers, s", time.monotonic() - start)
                pings.send_signal(signal.SIGINT)
                record.add(subject, "slowest ping meanwhile, ms", max(meters.round_trips_ms(pings)))
            record.at_most(f"{subject}: seconds", record.median(subject, "10,000 peers, s"), 1)
            slowest = record.median(subject, "slowest ping meanwhile, ms")
            record.at_most(f"{subject}: slowest ping meanwhile, ms", slowest, 20)


def _time_edits(record: Record, host: Host) -> None:
    for command, rest in EDITS.items():
        start = time.monotonic()
        host.wgctl(*command.split(), "wg0", *rest.split(), "--dir", host.directory)
        record.add(command, EDIT, time.monotonic() - start)


def edits(record: Record, effort: Effort) -> None:
    """A gateway with 10,000 limited peers, beside one with a single peer: throughput, and edits."""
    limited = absent_peers(10_000).replace("[Peer]", "[Peer]\nAllowedDestinations = 10.0.0.0/24")
    small, large = "1 peer", "10,000 limited peers"
    for _ in range(effort.turns):
        for subject, more in ((small, ""), (large, limited)):
            with tunnel(wgd(), wgd(), more, Gateway="nat") as (near, far):
                record.add(subject, TCP_1, meters.tcp(near.host, far.host, effort.seconds)[0])
                if subject == large:
                    _time_edits(record, near.host)
    record.at_least(f"{large}, against {small}", record.ratio(large, small, TCP_1), 0.9)
    for command in EDITS:
        record.at_most(f"{command}: seconds", record.median(command, EDIT), 1)
