"""The datagrams of each flood. All those of one flood have the same length."""

import base64
import os
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import blake2b, blake2s

from lab import Capture, Host, ping
from lab.capture import INIT_HELLO, INITIATION, PART, TRANSPORT

# More than a cache of answers or a replay window holds.
DISTINCT = 10_000
FULL_TRANSPORT_LEN = 1420 + 32


@dataclass(frozen=True)
class Overheard:
    """What a stranger on the path knows: public keys, and what the client sends."""

    server: Host
    client: Host
    init_hello: bytes

    def transport(self) -> bytes:
        with Capture(self.client) as capture:
            ping(self.client, self.server.inner4, "-s", 1392, wait=0.2)
        # What is left of a TCP stream may be there too, as one datagram of many segments.
        sent = (p.payload for p in capture.of_type(TRANSPORT, outgoing=True))
        return next(payload for payload in sent if len(payload) == FULL_TRANSPORT_LEN)


def _random(_: Overheard) -> list[bytes]:
    return [os.urandom(148) for _ in range(DISTINCT)]


def _signed(heard: Overheard, head: bytes, length: int, mac2: bytes) -> list[bytes]:
    key = blake2s(b"mac1----" + base64.b64decode(heard.server.keys.public)).digest()
    bodies = (head + os.urandom(length - len(head) - 16 - len(mac2)) for _ in range(DISTINCT))
    return [body + blake2s(body, key=key, digest_size=16).digest() + mac2 for body in bodies]


def _initiations(heard: Overheard, length: int = 148) -> list[bytes]:
    return _signed(heard, INITIATION.to_bytes(4, "little"), length, bytes(16))


def _keyed_hash(key: bytes, *parts: bytes) -> bytes:
    """That of Rosenpass 0.2."""
    for part in parts:
        inner = blake2b(part, key=bytes(byte ^ 0x36 for byte in key), digest_size=32).digest()
        key = blake2b(inner, key=bytes(byte ^ 0x5C for byte in key), digest_size=32).digest()
    return key


def _forged_hellos(heard: Overheard) -> list[bytes]:
    protocol = b"Rosenpass v1 mceliece460896 Kyber512 ChaChaPoly1305 BLAKE2s"
    key = _keyed_hash(bytes(32), protocol, b"mac", heard.server.keys.pqpk.read_bytes())
    real_body, real_mac = heard.init_hello[:-32], heard.init_hello[-32:-16]
    assert _keyed_hash(key, real_body)[:16] == real_mac, "our macs would be wrong"
    header = INIT_HELLO.to_bytes(4, "little")
    bodies = (header + os.urandom(len(real_body) - 4) for _ in range(DISTINCT))
    return [body + _keyed_hash(key, body)[:16] + bytes(16) for body in bodies]


def _forged_transport(heard: Overheard) -> list[bytes]:
    real = heard.transport()
    counters = range(1 << 40, (1 << 40) + DISTINCT)
    return [real[:8] + n.to_bytes(8, "little") + os.urandom(len(real) - 16) for n in counters]


@dataclass(frozen=True)
class Kind:
    name: str
    datagrams: Callable[[Overheard], list[bytes]]
    rosenpass: bool = False


# In a short run the timed rotation falls in the last two, which compete with it the most.
# Forged InitHellos come last, or they would still fill the queue when the replayed ones arrive.
KINDS = [
    Kind("random datagrams", _random),
    Kind("replayed transport", lambda heard: [heard.transport()]),
    Kind("forged transport", _forged_transport),
    Kind("initiations with a good mac1", _initiations),
    Kind("hybrid initiations with a good mac1", lambda heard: _initiations(heard, 1348)),
    Kind("parts with a good mac1", lambda heard: _signed(heard, bytes([PART, 0, 0, 0]), 698, b"")),
    Kind("replayed InitHellos", lambda heard: [heard.init_hello], rosenpass=True),
    Kind("forged InitHellos", _forged_hellos, rosenpass=True),
]
