"""Ways to load a tunnel, and to read what that costs."""

import json
import re
import resource
import selectors
import socket
import statistics
import subprocess
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from lab import Host, Process, wait_until

MB = 1e6


def cpu_seconds(pids: Iterable[int]) -> float:
    """User and system time. The clock's id is made as clock_getcpuclockid(3) makes it."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def cpu_of(*command: str | Path) -> float:
    """Runs a program, and returns its user and system time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True, timeout=60)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _status_field(path: Path, name: str) -> int:
    (value,) = re.findall(rf"^{name}:\s*(\d+)", path.read_text(), re.MULTILINE)
    return int(value)


def resident_bytes(pids: Iterable[int]) -> int:
    """Pages that two of the processes share count twice."""
    return sum(1024 * _status_field(Path(f"/proc/{pid}/smaps_rollup"), "Rss") for pid in pids)


def unreclaimable_bytes(pids: Sequence[int]) -> int:
    """Anonymous memory, and all of each nameless file in memory, whether it is mapped or not."""
    files = {}
    for path in (path for pid in pids for path in Path(f"/proc/{pid}/fd").iterdir()):
        if str(path.readlink()).endswith("(deleted)"):
            kind = subprocess.check_output(["stat", "--file-system", "--format=%T", path])
            files[path.stat().st_ino] = 512 * path.stat().st_blocks * (kind == b"tmpfs\n")
    anonymous = (_status_field(Path(f"/proc/{pid}/status"), "RssAnon") for pid in pids)
    return 1024 * sum(anonymous) + sum(files.values())


def wake_ups(pids: Iterable[int]) -> int:
    threads = (path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/status"))
    return sum(_status_field(path, "voluntary_ctxt_switches") for path in threads)


def percentile_99(samples: Sequence[float]) -> float:
    return statistics.quantiles(samples, n=100, method="inclusive")[-1]


def start_pings(host: Host, address: str, interval: float, seconds: int) -> Process:
    return host.spawn("ping", "-n", "-i", interval, "-w", seconds, address)


def round_trips_ms(pings: Process) -> list[float]:
    """Waits for the pings to end."""
    pings.popen.wait()
    return [float(ms) for ms in re.findall(r"time=([\d.]+) ms", pings.log)]


@contextmanager
def _iperf_server(host: Host) -> Iterator[None]:
    server = host.spawn("iperf3", "--server", "--one-off", "--forceflush")
    server.wait_for_log("listening")
    try:
        yield
    finally:
        server.popen.kill()
        server.wait()


def _iperf(sender: Host, receiver: Host, seconds: int, *flags: object) -> Any:
    command = ["iperf3", "--client", receiver.inner4, "--time", seconds, "--json", *flags]
    with _iperf_server(receiver):
        report = json.loads(sender.run(*command, timeout=seconds + 30).stdout)
    assert "error" not in report, f"iperf3: {report['error']}"
    return report["end"]["sum_received"]


def tcp(
    sender: Host, receiver: Host, seconds: int, streams: int = 1, congestion: str = ""
) -> tuple[float, int]:
    """Gb/s and bytes, as the receiver counts them."""
    flags = ("--congestion", congestion) if congestion else ()
    received = _iperf(sender, receiver, seconds, "--parallel", streams, *flags)
    return received["bits_per_second"] / 1e9, received["bytes"]


def small_udp(sender: Host, receiver: Host, seconds: int) -> float:
    """Packets a second that reach the receiving program, of as many as the sender can send."""
    received = _iperf(sender, receiver, seconds, "--udp", "--length", 64, "--bitrate", 0)
    return float(received["bytes"] / 64 / received["seconds"])


@contextmanager
def tcp_load(sender: Host, receiver: Host, seconds: int) -> Iterator[None]:
    """One stream at full speed, for the block or for `seconds`, whichever is shorter."""
    with _iperf_server(receiver):
        before = receiver.counter("wg0", "rx_bytes")
        client = sender.spawn("iperf3", "--client", receiver.inner4, "--time", seconds + 5)
        wait_until(lambda: receiver.counter("wg0", "rx_bytes") > before + 10 * MB, "the stream")
        try:
            yield
        finally:
            client.stop()


def tcp_to_each(sender: Host, receiver: Host, addresses: Sequence[str], seconds: float) -> int:
    """Runs a stream to each address at once, and returns the bytes that arrived.

    Unlike iperf3 it takes many addresses, and ends on time however badly the tunnel does.
    """
    block = bytearray(1 << 17)
    received = 0
    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        listener = stack.enter_context(receiver.socket(socket.AF_INET, socket.SOCK_STREAM))
        listener.bind(("", 0))
        listener.listen(len(addresses))
        selector.register(listener, selectors.EVENT_READ, listener)
        for address in addresses:
            client = stack.enter_context(sender.socket(socket.AF_INET, socket.SOCK_STREAM))
            client.setblocking(False)
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, bytes([1]) + bytes(7))
            client.connect_ex((address, listener.getsockname()[1]))
            selector.register(client, selectors.EVENT_WRITE, client)
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            for key, _ in selector.select(left):
                if key.data is listener:
                    server = stack.enter_context(listener.accept()[0])
                    selector.register(server, selectors.EVENT_READ, server)
                elif key.events == selectors.EVENT_READ:
                    received += key.data.recv_into(block)
                else:
                    with suppress(BlockingIOError):
                        key.data.send(block)
    return received
