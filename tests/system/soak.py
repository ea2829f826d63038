"""./bootstrap soak [MINUTES]: traffic, reloads, roaming and fast rotation must leave no trace."""

import argparse
import itertools
import sys
import tempfile
import time
from pathlib import Path

from lab import Lab, Wgd, config, peer, tcp_transfer, tunnel, udp_transfer
from lab.usage import descriptors, heap_kib

SAMPLES = 10
ALLOWED_GROWTH_KIB = 256  # From the second sample, when all buffers have been used, to the last.
NAMES = ["client host", "client engine", "server host", "server engine"]


def churn(client: Wgd, server: Wgd, visitor: dict[str, object], turn: int) -> None:
    a, b = client.host, server.host
    family = 4 if turn % 2 else 6
    client.reload(config(a, peer(b, family=family), ListenPort=20000 + turn % 1000))
    tcp_transfer(a, b, b.inner(family), 1 << 20)
    server.reload(config(b, peer(a, Endpoint=None), *([visitor] if turn % 2 else [])))
    udp_transfer(b, a, a.inner(family))
    if turn % 3:
        client.rekey(b)
    else:
        server.rekey(a)


def run(lab: Lab, seconds: float) -> list[str]:
    daemons = client, server = tunnel(*lab.pair())
    visitor = peer(lab.host(), AllowedIPs="10.3.0.0/16", RosenpassKeyOut="visitor.key")
    pids = [pid for wgd in daemons for pid in (wgd.process.pid, wgd.engine)]
    start, turns, samples = time.monotonic(), itertools.count(), []
    print("minute  turns" + "".join(f"{name:>20}" for name in NAMES))
    for sample in range(1, SAMPLES + 1):
        # An even number of turns, so that each sample sees the same configuration.
        while (turn := next(turns)) % 2 or time.monotonic() - start < seconds * sample / SAMPLES:
            churn(client, server, visitor, turn)
            time.sleep(0.2)
        churn(client, server, visitor, turn)
        time.sleep(0.5)
        samples.append([(heap_kib(pid), len(descriptors(pid))) for pid in pids])
        cells = "".join(f"{kib:>9} KiB {fds:>3} fd" for kib, fds in samples[-1])
        print(f"{(time.monotonic() - start) / 60:6.1f} {turn:6}{cells}", flush=True)
    for wgd in daemons:
        wgd.stop()
    return [
        f"the {name} grew from {early} to {late} (KiB, descriptors)"
        for name, early, late in zip(NAMES, samples[1], samples[-1], strict=True)
        if late[0] > early[0] + ALLOWED_GROWTH_KIB or late[1] > early[1]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float, nargs="?", default=30)
    seconds = 60 * parser.parse_args().minutes
    with tempfile.TemporaryDirectory(prefix="wgd-") as directory, Lab(Path(directory)) as lab:
        if faults := run(lab, seconds):
            sys.exit(f"Failed: {'; '.join(faults)}")


if __name__ == "__main__":
    main()
