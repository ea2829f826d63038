"""The stock programs: wireguard-go, boringtun, wg-quick and Rosenpass."""

import base64
import json
import socket
import subprocess
from collections.abc import Mapping
from pathlib import Path

from .host import Host
from .programs import peer_program
from .waiting import PATIENCE, wait_until

FORK = "tailscale-wireguard-go"

# wg-quick prefers the kernel's WireGuard where there is one. This hides it.
IP_WITHOUT_WIREGUARD = """#!/bin/sh
case "$*" in "link add "*" type wireguard") exit 2 ;; esac
PATH=${PATH##*/run/bin:} exec ip "$@"
"""


def listens(host: Host, name: str) -> bool:
    """Asking wg(8) would not do: it deletes a socket that is bound but does not listen yet."""
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(str(host.path(f"/run/wireguard/{name}.sock"))) == 0


class StockWireGuard:
    """Runs a userspace WireGuard, and sets it up from `text` as wg(8) and ip(8) users do.

    `program` is a name in build/peers, or the path of anything that takes `-f NAME`.
    """

    def __init__(
        self,
        host: Host,
        text: str,
        program: str | Path = "wireguard-go",
        name: str = "wg0",
        mtu: int = 1420,
    ) -> None:
        path = peer_program(program) if isinstance(program, str) else program
        flags = ["--disable-drop-privileges"] if program in ("boringtun-cli", "gotatun") else []
        self.host = host
        self.process = host.spawn(path, *flags, "-f", name)
        wait_until(lambda: listens(host, name), f"{path.name} to start")
        lines = text.splitlines()
        own = [line for line in lines if line.startswith("Address")]
        host.wg("setconf", name, "/dev/stdin", input="\n".join(x for x in lines if x not in own))
        addresses = [address for line in own for address in line.split("=")[1].split(",")]
        host.ip(*(f"addr add {a} dev {name}" for a in addresses), f"link set {name} mtu {mtu} up")


def set_hybrid(host: Host, *public_keys: str, name: str = "wg0") -> None:
    """Turns on the hybrid handshake of Tailscale's fork, for which wg(8) has no word."""
    keys = (base64.b64decode(key).hex() for key in public_keys)
    request = "".join(f"public_key={key}\nhybrid=true\n" for key in keys)
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(PATIENCE)
        client.connect(str(host.path(f"/run/wireguard/{name}.sock")))
        client.sendall(f"set=1\n{request}\n".encode())
        assert client.recv(64).startswith(b"errno=0\n")


def use_newer_tools(host: Host) -> None:
    """From now on the host's wg and wg-quick are those of Debian unstable."""
    host.run("cp", *peer_program("wireguard-tools").iterdir(), "/run/bin")


def wg_quick(
    host: Host,
    *words: object,
    implementation: Path | None = None,
    check: bool = True,
) -> "subprocess.CompletedProcess[str]":
    """Runs wg-quick over `implementation`, by default wireguard-go."""
    if not host.path("/run/bin/ip").exists():
        host.write("/run/bin/ip", IP_WITHOUT_WIREGUARD, 0o755)
        host.run("mount", "-t", "tmpfs", "tmpfs", "/sys/module")
        # wg-quick puts its own directory first on the path.
        host.sh("[ -e /run/bin/wg-quick ] || cp /usr/bin/wg-quick /run/bin")
    program = implementation or peer_program("wireguard-go")
    env = {"WG_QUICK_USERSPACE_IMPLEMENTATION": str(program)}
    return host.run("wg-quick", *words, env=env, check=check)


class Rosenpass:
    """Stock Rosenpass on `host`, with `other` as its peer.

    Each key goes to `key_file`, and with `device` to that WireGuard interface too. Without an
    `endpoint` it only responds. `more` are further settings of the peer.
    """

    PORT = 9999

    def __init__(
        self,
        host: Host,
        other: Host,
        *,
        endpoint: str | None = None,
        device: str | None = None,
        psk: str | None = None,
        port: int = PORT,
        family: int = 4,
        program: str = "rosenpass",
        more: Mapping[str, object] | None = None,
    ) -> None:
        self.host = host
        self.port = port
        self.program = peer_program(program)
        self.key_file = host.directory / f"rosenpass-{other.name}.key"
        own: dict[str, object] = {
            "public_key": host.keys.pqpk,
            "secret_key": host.keys.pqsk,
            "listen": [host.endpoint(family, port)],
            "verbosity": "Verbose",
        }
        its: dict[str, object] = {
            "public_key": other.keys.pqpk,
            "key_out": self.key_file,
            "endpoint": endpoint,
            "pre_shared_key": psk and host.write(f"psk-{other.name}", psk),
            "device": device,
            "peer": device and other.keys.public,
            "extra_params": [] if device else None,
            **(more or {}),
        }
        own_lines, its_lines = (
            "".join(f"{k} = {json.dumps(v, default=str)}\n" for k, v in t.items() if v is not None)
            for t in (own, its)
        )
        self.file = host.write(f"rosenpass-{other.name}.toml", f"{own_lines}[[peers]]\n{its_lines}")
        self.start()

    def start(self) -> None:
        env = {"RUST_LOG": "info"}
        self.process = self.host.spawn(self.program, "exchange-config", self.file, env=env)
        listening = f"ss -Hlun sport = :{self.port}"
        wait_until(lambda: self.host.sh(listening), "Rosenpass to listen")

    @property
    def exchanges(self) -> int:
        return self.process.log.count('" exchanged')

    @property
    def key(self) -> str | None:
        return self.key_file.read_text() if self.key_file.exists() else None
