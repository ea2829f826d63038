"""./bootstrap demo: a post-quantum tunnel between two hosts that exist only for this run."""

import shlex
import sys
import tempfile
import time
from pathlib import Path

from lab import Host, Lab, Unavailable, Wgd, built, config, peer, tcp_transfer

TRANSFER_BYTES = 100_000_000


def heading(text: str) -> None:
    print(f"\n== {text}", flush=True)


def show(host: Host, *command: str) -> None:
    """Runs a command as a user of that host would."""
    print(f"{host.name}# {shlex.join(command)}", flush=True)
    program = built("wgctl") if command[0] == "wgctl" else command[0]
    result = host.run(program, *command[1:])
    print(result.stdout + result.stderr, end="", flush=True)


def demo(lab: Lab) -> None:
    heading("Two hosts, a and b, each with fresh keys and a file like this")
    a, b = lab.pair()
    daemons = [Wgd(b, config(b, peer(a, Endpoint=None))), Wgd(a, config(a, peer(b)))]
    text = daemons[1].file.read_text().replace(a.keys.private, "(hidden)")
    print(text.replace(f"{a.directory}/", "").replace(str(lab.directory), ".."), end="")

    heading("Starting them")
    for daemon in daemons:
        print(f"{daemon.host.name}# wgd -c wg0.conf &")
        daemon.start()
    show(a, "ping", "-c", "3", "-i", "0.2", "-w", "20", b.inner4)

    heading("A transfer over TCP")
    start = time.monotonic()
    tcp_transfer(a, b, b.inner4, TRANSFER_BYTES)
    print(
        f"{TRANSFER_BYTES // 10**6} MB made, sent and compared in {time.monotonic() - start:.1f} s"
    )

    heading("A key rotation, which otherwise happens every two minutes")
    show(a, "wgctl", "rekey", "wg0")
    show(a, "ping", "-c", "1", "-w", "20", b.inner6)
    show(a, "wgctl", "status")

    for daemon in daemons:
        daemon.stop()


def main() -> None:
    try:
        with tempfile.TemporaryDirectory(prefix="wgd-") as directory, Lab(Path(directory)) as lab:
            demo(lab)
    except (Unavailable, AssertionError) as error:
        sys.exit(f"demo: {error}")
    heading("Done. The hosts and their keys are gone")


if __name__ == "__main__":
    main()
