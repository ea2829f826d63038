"""Bad paths between two hosts, and a relay between TCP and UDP."""

import select
import socket
from contextlib import AbstractContextManager, suppress

from .background import Background
from .host import PORT, Host
from .network import drop_table

TCP_PORT = 4430
# What nftables matches, ahead of reassembly.
LARGE = ("meta l4proto udp meta length > 1280",)
FRAGMENTS = ("ip frag-off & 0x3fff != 0", "exthdr frag exists")
UDP = (f"udp dport {PORT}", f"udp sport {PORT}")


def send_singly(*hosts: Host) -> None:
    """A veth passes a batch of datagrams as one packet, which no real path does."""
    for host in hosts:
        host.run("ethtool", "-K", "eth0", "tx-udp-segmentation", "off")


def losing(matches: tuple[str, ...], *hosts: Host) -> AbstractContextManager[None]:
    return drop_table("path", "prerouting priority -500", matches, hosts)


def join_by_router(a: Host, router: Host, b: Host, mtu: int) -> None:
    """Gives two hosts their outer IPv4 addresses, and a path that is narrow only in its middle."""
    router.sysctl("net.ipv4.ip_forward", 1)
    for host in a, b:
        link = f"to-{host.name}"
        router.connect(link, host, "eth0")
        router.ip(
            f"addr add {router.outer4}/32 dev {link}",
            f"route add {host.outer4} dev {link} mtu lock {mtu}",
        )
        host.ip(
            f"addr add {host.outer4} peer {router.outer4} dev eth0",
            f"route add default via {router.outer4}",
        )
    send_singly(a, b)


class Relay(Background):
    """During a `with` block, carries datagrams over one stream: each after its length in two bytes.

    With `to` it dials that address, and takes datagrams at `udp_address`. Otherwise it listens, and
    sends them on to the host's own WireGuard.
    """

    def __init__(self, host: Host, to: str | None = None) -> None:
        super().__init__()
        self._udp = host.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._udp.bind(("127.0.0.1", 0))
        self.udp_address = f"127.0.0.1:{self._udp.getsockname()[1]}"
        self._tcp = host.socket(socket.AF_INET, socket.SOCK_STREAM)
        self._to = to
        if to:
            self._tcp.connect((to, TCP_PORT))
        else:
            self._tcp.bind(("", TCP_PORT))
            self._tcp.listen()

    def _finish(self) -> None:
        self._udp.close()
        self._tcp.close()

    def _run(self) -> None:
        wireguard, rest = ("127.0.0.1", PORT), b""
        with suppress(OSError), self._tcp if self._to else self._tcp.accept()[0] as stream:
            while not self._done.is_set():
                ready = select.select([stream, self._udp], [], [], 0.05)[0]
                if self._udp in ready:
                    datagram = self._udp.recv(65535)
                    stream.sendall(len(datagram).to_bytes(2) + datagram)
                if stream in ready:
                    rest += stream.recv(1000)
                while len(rest) >= (end := 2 + int.from_bytes(rest[:2])):
                    self._udp.sendto(rest[2:end], wireguard)
                    rest = rest[end:]
