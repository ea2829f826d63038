"""The programs that take turns, and a tunnel between any two of them."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from lab import (
    Host,
    Lab,
    Process,
    StockWireGuard,
    Unavailable,
    Wgd,
    built,
    config,
    peer,
    peer_program,
    wait_for_ping,
    wait_until,
)
from lab.peers import FORK

GO = "wireguard-go"
TAILSCALE = "Tailscale's fork"
STOCK_PROGRAMS = {
    GO: "wireguard-go",
    TAILSCALE: FORK,
    "boringtun": "boringtun-cli",
    "GotaTun": "gotatun",
}
# Addresses that are set aside for benchmarks (RFC 2544).
MANY_ADDRESSES = "198.18.0.0/16"


def tool(name: str) -> Path:
    return built(f"tests/bench/bench_{name}")


def results_directory() -> Path:
    """Holds the last result of each suite."""
    return tool("cipher").with_name("results")


@contextmanager
def fresh_lab() -> Iterator[Lab]:
    with tempfile.TemporaryDirectory(prefix="wgd-bench-") as name, Lab(Path(name)) as lab:
        try:
            yield lab
        except Exception:
            print(lab.logs(15), file=sys.stderr)
            raise


def give_many_addresses(host: Host, server: Host) -> None:
    host.ip(f"route add local {MANY_ADDRESSES} dev lo")
    server.ip(f"route add {MANY_ADDRESSES} via {host.outer4}")


@dataclass
class End:
    """A running contender."""

    host: Host
    process: Process
    pids: list[int]
    daemon: Wgd | None = None

    def close(self) -> None:
        self.process.stop()
        wait_until(lambda: not self.host.has_link(), "the interface to go")

    @property
    def wgd(self) -> Wgd:
        assert self.daemon
        return self.daemon


@dataclass(frozen=True)
class Contender:
    name: str
    program: Path
    ours: bool = True
    env: Mapping[str, str] = field(default_factory=dict)

    def start(self, host: Host, text: str) -> End:
        if not self.ours:
            process = StockWireGuard(host, text, self.program.name).process
            return End(host, process, [process.pid])
        daemon = Wgd(host, text, env=self.env, program=str(self.program))
        process = daemon.start().process
        return End(host, process, [process.pid, daemon.engine], daemon)


def time_cipher(*batches: str) -> list[Any]:
    lines = subprocess.check_output([tool("cipher"), *batches], text=True).splitlines()
    return [json.loads(line) for line in lines]


@cache
def cipher_paths() -> list[str]:
    """This machine's vector paths, best first, or else libsodium alone."""
    paths = [line["path"] for line in reversed(time_cipher("1x0"))]
    return paths[:-1] or paths


def wgd(path: str | None = None) -> Contender:
    if path is None:
        return Contender("wgd", built("wgd"))
    return Contender(f"wgd, {path}", built("wgd"), env={"WGD_CIPHER": path})


def stock(name: str) -> Contender:
    return Contender(name, peer_program(STOCK_PROGRAMS[name]), ours=False)


@cache
def stock_contenders() -> list[Contender]:
    """wireguard-go, without which there are no ratios, and the others that are installed."""
    found = []
    for name in STOCK_PROGRAMS:
        try:
            found.append(stock(name))
        except Unavailable as reason:
            if name == GO:
                raise
            print(f"{name} is left out: {reason}", file=sys.stderr)
    return found


def stock_names() -> list[str]:
    return [each.name for each in stock_contenders()]


@contextmanager
def tunnel(
    sender: Contender, receiver: Contender, more: str = "", **keys: object
) -> Iterator[tuple[End, End]]:
    """A working tunnel, with Rosenpass if both ends have it. `more` ends both files."""
    pq = sender.ours and receiver.ours
    with fresh_lab() as lab:
        a, b = lab.pair()
        back = a.endpoint() if receiver.name == TAILSCALE else None  # It learns no endpoint.
        far = receiver.start(b, config(b, peer(a, pq=pq, Endpoint=back), **keys) + more)
        near = sender.start(a, config(a, peer(b, pq=pq), **keys) + more)
        wait_for_ping(a, b.inner4)
        if pq:
            near.wgd.wait_for(b, protection="post-quantum")
        yield near, far


def _version(program: Path) -> str:
    # Its --version is seldom raised, but the module's version is in the binary.
    found = re.search(rb"\nmod\t\S+\t(v\S+)\t", program.read_bytes())
    if found and "wireguard-go" in program.name:
        return found[1].decode()
    return subprocess.check_output([program, "--version"], text=True).splitlines()[0].split()[-1]


def setting() -> dict[str, str]:
    """The machine, and the version of each program."""
    lines = json.loads(subprocess.check_output(["lscpu", "--json"], env={"LC_ALL": "C"}))["lscpu"]
    cpu = {line["field"].rstrip(":"): line["data"] for line in lines}
    programs = {"wgd": built("wgd")} | {each.name: each.program for each in stock_contenders()}
    if (rosenpass := programs[GO].with_name("rosenpass")).exists():
        programs["Rosenpass"] = rosenpass
    return {
        "processor": f"{cpu['Model name']} (family {cpu.get('CPU family')}, model {cpu['Model']})",
        "cores": str(len(os.sched_getaffinity(0))),
        "Linux": os.uname().release.split("-")[0],
        "TCP": Path("/proc/sys/net/ipv4/tcp_congestion_control").read_text().strip(),
    } | {name: _version(program) for name, program in programs.items()}
