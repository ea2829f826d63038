"""Traffic between hosts, always bounded, and checked on arrival."""

import random
import re
import socket
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from .background import Background
from .host import Host
from .waiting import PATIENCE, wait_until


def family_of(address: str) -> int:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def ping(
    host: Host, address: str, *flags: object, count: int = 1, wait: float = 5, timeout: float = 60
) -> int:
    """Sends `count` pings, and returns how many were answered."""
    command = ["ping", "-nq", "-i", "0.01", "-c", count, "-W", wait, *flags, address]
    # After a first answer ping waits only two round trips for the rest, so count by the kernel.
    before = _echo_replies(host)
    result = host.run(*command, check=False, timeout=timeout)
    answered = re.search(r"(\d+) received", result.stdout)
    if not answered or answered[1] == "0":
        return 0
    with suppress(AssertionError):
        wait_until(lambda: _echo_replies(host) - before >= count, "late answers", wait)
    return min(count, _echo_replies(host) - before)


def _echo_replies(host: Host) -> int:
    with open(f"/proc/{host.pid}/net/snmp") as v4, open(f"/proc/{host.pid}/net/snmp6") as v6:
        names, values = (line.split() for line in v4 if line.startswith("Icmp:"))
        counters = dict(zip(names, values, strict=True)) | dict(line.split() for line in v6)
    return int(counters["InEchoReps"]) + int(counters["Icmp6InEchoReplies"])


def wait_for_ping(host: Host, address: str, *flags: object, timeout: float = PATIENCE) -> None:
    what = f"{address} to answer {host.name}"
    wait_until(lambda: ping(host, address, *flags, wait=0.5), what, timeout)


def tcp_transfer(sender: Host, receiver: Host, address: str, size: int = 2 << 20) -> None:
    """Sends random bytes to `receiver` at `address`, and fails unless they arrive intact."""
    data = random.Random(size).randbytes(size)
    family = family_of(address)
    with (
        receiver.socket(family, socket.SOCK_STREAM) as listener,
        sender.socket(family, socket.SOCK_STREAM) as client,
        ThreadPoolExecutor(1) as pool,
    ):
        listener.bind((address, 0))
        listener.listen()
        client.connect(listener.getsockname())
        with listener.accept()[0] as server, server.makefile("rb") as stream:
            server.settimeout(PATIENCE)
            client.settimeout(3 * PATIENCE)
            received = pool.submit(stream.read, size)
            client.sendall(data)
            if received.result() != data:
                raise AssertionError("the TCP stream arrived changed")


def udp_transfer(
    sender: Host, receiver: Host, address: str, sizes: Sequence[int] = (0, 1, 512, 1372, 5000)
) -> None:
    """Sends a datagram of each size, and fails unless each arrives intact."""
    family = family_of(address)
    with (
        receiver.socket(family, socket.SOCK_DGRAM) as server,
        sender.socket(family, socket.SOCK_DGRAM) as client,
    ):
        server.bind((address, 0))
        for size in sizes:
            data = random.Random(size).randbytes(size)
            client.sendto(data, server.getsockname())
            if server.recv(65536) != data:
                raise AssertionError(f"a datagram of {size} bytes arrived changed")


class Stream(Background):
    """Numbered datagrams, sent steadily during a `with` block. Afterwards `lost` lists the missing.

    Each holds MARKER, so a capture can tell whether one travelled in the clear.
    """

    MARKER = b"plaintext that only the tunnel may carry"

    def __init__(self, sender: Host, receiver: Host, address: str, interval: float = 0.005) -> None:
        super().__init__()
        self.sent = 0
        self.received: set[int] = set()
        self.lost: list[int] = []
        self._interval = interval
        self._client = sender.socket(family_of(address), socket.SOCK_DGRAM)
        self._server = receiver.socket(family_of(address), socket.SOCK_DGRAM)
        self._client.setblocking(False)
        self._server.setblocking(False)
        self._server.bind(("", 0))
        self._target = (address, self._server.getsockname()[1])

    def _finish(self) -> None:
        deadline = time.monotonic() + 2
        while len(self.received) < self.sent and time.monotonic() < deadline:
            time.sleep(0.01)
            self._drain()
        self.lost = sorted(set(range(self.sent)) - self.received)
        self._client.close()
        self._server.close()

    def wait_until_flowing(self, timeout: float = PATIENCE) -> None:
        """Waits for a datagram that is sent after this call."""
        now = self.sent
        wait_until(lambda: max(self.received.copy(), default=-1) > now, "the stream", timeout)

    def _run(self) -> None:
        while not self._done.wait(self._interval):
            with suppress(OSError):  # With no route, say. It counts as lost.
                self._client.sendto(self.MARKER + self.sent.to_bytes(8), self._target)
            self.sent += 1
            self._drain()

    def _drain(self) -> None:
        with suppress(BlockingIOError):
            while True:
                self.received.add(int.from_bytes(self._server.recv(256)[-8:]))
