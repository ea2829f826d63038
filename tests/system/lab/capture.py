"""What crosses a link."""

import socket
import struct
from dataclasses import dataclass

from .background import Background
from .host import Host

ETH_P_ALL, ETH_P_IP, ETH_P_IPV6 = 0x0003, 0x0800, 0x86DD
SOL_PACKET, PACKET_STATISTICS, SO_RCVBUFFORCE = 263, 6, 33

# The first byte of a UDP payload.
INITIATION, RESPONSE, COOKIE_REPLY, TRANSPORT, PART = 1, 2, 3, 4, 0x41
INIT_HELLO, RESP_HELLO, INIT_CONF, EMPTY_DATA = 0x81, 0x82, 0x83, 0x84


@dataclass(frozen=True)
class Packet:
    """An IP packet. The ports are 0, and `payload` follows the IP header, unless it is UDP."""

    outgoing: bool
    source: str
    destination: str
    protocol: int
    traffic_class: int
    source_port: int
    destination_port: int
    payload: bytes

    @property
    def type(self) -> int | None:
        """The WireGuard or Rosenpass message type."""
        return self.payload[0] if self.protocol == socket.IPPROTO_UDP and self.payload else None


def _parse(data: bytes, outgoing: bool) -> Packet:
    if data[0] >> 4 == 4:
        family, addresses, body = socket.AF_INET, (data[12:16], data[16:20]), data[20:]
        protocol, traffic_class = data[9], data[1]
    else:
        family, addresses, body = socket.AF_INET6, (data[8:24], data[24:40]), data[40:]
        protocol, traffic_class = data[6], int.from_bytes(data[:2]) >> 4 & 0xFF
    source, destination = (socket.inet_ntop(family, address) for address in addresses)
    sport = dport = 0
    if protocol == socket.IPPROTO_UDP and len(body) >= 8:
        (sport, dport), body = struct.unpack_from("!HH", body), body[8:]
    return Packet(outgoing, source, destination, protocol, traffic_class, sport, dport, body)


class Capture(Background):
    """Collects a link's IP packets during a `with` block, and fails if it missed any."""

    def __init__(self, host: Host, link: str = "eth0") -> None:
        super().__init__()
        self.packets: list[Packet] = []
        self._socket = host.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 64 << 20)
        self._socket.settimeout(0.05)
        self._socket.bind((link, ETH_P_ALL))

    def _finish(self) -> None:
        _, missed = struct.unpack("II", self._socket.getsockopt(SOL_PACKET, PACKET_STATISTICS, 8))
        self._socket.close()
        assert missed == 0, f"the capture missed {missed} packets"

    def of_type(self, *types: int, outgoing: bool | None = None) -> list[Packet]:
        return [p for p in self.packets if p.type in types and outgoing in (None, p.outgoing)]

    def _run(self) -> None:
        last_round = False
        while True:
            if self._done.is_set() and not last_round:
                last_round = True
                self._socket.setblocking(False)
            try:
                data, (_, protocol, kind, *_) = self._socket.recvfrom(1 << 17)
            except TimeoutError:
                continue
            except BlockingIOError:
                return
            if protocol in (ETH_P_IP, ETH_P_IPV6):
                self.packets.append(_parse(data, kind == socket.PACKET_OUTGOING))
