"""./bootstrap rotation [MINUTES]: real time, real timers, and a ping that must lose nothing."""

import argparse
import itertools
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab import Lab, ping, tunnel

PINGS_PER_SECOND = 50
GAP_SECONDS = range(115, 132)  # The last responder calls at 120 s, and the last initiator at 130 s.


def run(lab: Lab, seconds: int) -> list[str]:
    a, b = lab.pair()
    client, _ = tunnel(a, b)
    start, exchanges, times = time.monotonic(), client.exchanges(), [0.0]
    count = seconds * PINGS_PER_SECOND
    with ThreadPoolExecutor(1) as pool:
        flags = ("-i", 1 / PINGS_PER_SECOND)
        answered = pool.submit(ping, a, b.inner4, *flags, count=count, timeout=2 * seconds)
        while not answered.done():
            time.sleep(0.25)
            if (now := client.exchanges()) != exchanges:
                exchanges = now
                times.append(time.monotonic() - start)
                print(f"{times[-1]:6.1f} s  key {exchanges}", flush=True)
    elapsed = time.monotonic() - start
    print(f"{answered.result()} of {count} pings answered in {elapsed:.0f} s")

    gaps = [int(later - earlier) for earlier, later in itertools.pairwise(times)]
    faults = [f"{gap} s between two keys" for gap in gaps if gap not in GAP_SECONDS]
    if elapsed - times[-1] >= GAP_SECONDS.stop:
        faults.append("the rotations stopped")
    if answered.result() != count:
        faults.append("pings were lost")
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=int, nargs="?", default=10)
    seconds = 60 * parser.parse_args().minutes
    with tempfile.TemporaryDirectory(prefix="wgd-") as directory, Lab(Path(directory)) as lab:
        if faults := run(lab, seconds):
            sys.exit(f"{lab.logs()}\nFailed: {'; '.join(faults)}")


if __name__ == "__main__":
    main()
