"""Traffic that only a tunnel may carry, and the judge of whether any left in the clear."""

import json
import socket
import threading
from contextlib import suppress

from .background import Background
from .config import Section, config, peer
from .host import PORT, Host
from .network import EVERYTHING, FAR_ENDPOINT, WORLD
from .traffic import family_of, wait_for_ping
from .wgd import Wgd

# Networks behind the server. be_site() gives it an address in each, which a client without the
# tunnel reaches by its default route.
SITE = {4: "10.8.0.5", 6: "fd08::5"}
SITE_PREFIXES = "10.0.0.0/24, fd00::/64, 10.8.0.0/16, fd08::/16"
RESOLVER = "203.0.113.53"  # The outer network's.

QUERY = b"\0\1\1\0\0\1\0\0\0\0\0\0\6secret\7example\0\0\1\0\1"
ECHO = {socket.AF_INET: (1, b"\x08\0\xf7\xff\0\0\0\0"), socket.AF_INET6: (58, b"\x80" + bytes(7))}

# A closed port's answer quotes only the datagram that it refuses.
JUDGE = """table inet judge {{
    counter clear {{}}
    chain in {{
        type filter hook prerouting priority -500;
        iifname != "eth0" accept
        udp dport {port} accept
        icmp type destination-unreachable accept
        icmpv6 type {{ destination-unreachable, 131-136, 143 }} accept
        {allowed}
        counter name clear
    }}
}}"""


class Judge:
    """Counts, at the far end of the outer link, each packet that the link itself does not need
    and that is no datagram of the tunnel's. `allowed` are matches for more that do not count."""

    def __init__(self, gateway: Host, *allowed: str) -> None:
        self._gateway = gateway
        rules = "\n".join(f"{match} accept" for match in allowed)
        gateway.nft("table inet judge; delete table inet judge")
        gateway.nft(JUDGE.format(port=PORT, allowed=rules))

    @property
    def count(self) -> int:
        listed = json.loads(self._gateway.sh("nft -j list counter inet judge clear"))
        return int(listed["nftables"][1]["counter"]["packets"])


class Chatter(Background):
    """A ping and a DNS query to each address, every millisecond of a `with` block."""

    def __init__(self, host: Host, *addresses: str, device: str | None = None) -> None:
        super().__init__()
        self.rounds = 0
        self._sends: list[tuple[socket.socket, bytes, tuple[str, int]]] = []
        for address in addresses:
            family = family_of(address)
            protocol, echo = ECHO[socket.AddressFamily(family)]
            self._sends.append((host.socket(family, socket.SOCK_RAW, protocol), echo, (address, 0)))
            self._sends.append((host.socket(family, socket.SOCK_DGRAM), QUERY, (address, 53)))
        for sender, _, _ in self._sends:
            sender.setblocking(False)
            if device:
                sender.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, device.encode())

    def _finish(self) -> None:
        self.send()
        for sender, _, _ in self._sends:
            sender.close()

    def send(self) -> None:
        for sender, payload, target in self._sends:
            with suppress(OSError):  # Which is what a block looks like.
                sender.sendto(payload, target)
        self.rounds += 1

    def _run(self) -> None:
        while not self._done.wait(0.001):
            self.send()


def leaks(host: Host, gateway: Host, *addresses: str, device: str | None = None) -> bool:
    """Whether what is sent to the addresses right now leaves in the clear."""
    judge = Judge(gateway)
    with Chatter(host, *addresses, device=device):
        threading.Event().wait(0.1)
    return judge.count > 0


def be_site(server: Host) -> None:
    server.ip(*(f"addr add {address} dev lo" for address in [*SITE.values(), RESOLVER]))


def far_peer(server: Host, prefixes: str = EVERYTHING, **keys: object) -> Section:
    """A classical peer that lies beyond the default route."""
    return peer(server, pq=False, AllowedIPs=prefixes, Endpoint=FAR_ENDPOINT[4]) | keys


def serve(server: Host, client: Host) -> Wgd:
    return Wgd(server, config(server, peer(client, pq=False, Endpoint=None))).start()


def connect(client: Host, server: Host, prefixes: str = EVERYTHING, **keys: object) -> Wgd:
    """Starts both ends of a tunnel for `prefixes`, and returns the client's."""
    serve(server, client)
    wgd = Wgd(client, config(client, far_peer(server, prefixes), **keys)).start()
    wait_for_ping(client, server.inner4)
    return wgd


def targets(server: Host, prefixes: str) -> list[str]:
    """Addresses of each kind that a tunnel for `prefixes` is to carry."""
    beyond = WORLD.values() if prefixes != SITE_PREFIXES else []
    return [server.inner4, server.inner6, *SITE.values(), *beyond]
