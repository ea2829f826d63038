"""The daemon under test."""

import json
import os
import signal
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from .config import config, peer
from .host import Host, Process, children
from .programs import built
from .traffic import wait_for_ping
from .waiting import PATIENCE, wait_until


class Wgd:
    """`wgd -c NAME.conf` on a host, with `text` as the file. `wrapper` precedes the command."""

    process: Process

    def __init__(
        self,
        host: Host,
        text: str,
        *flags: object,
        name: str = "wg0",
        env: Mapping[str, str] | None = None,
        wrapper: Sequence[object] = (),
        program: str | None = None,
    ) -> None:
        self.host = host
        self.name = name
        self.file = host.write(f"{name}.conf", text)
        self.command = [*wrapper, program or built("wgd"), "-c", self.file, *flags]
        self.env = dict(env or {})
        self.socket_path = f"/run/wireguard/{name}.sock"
        self._expected_engine: int | None = None
        host.final_checks.append(self.check_engine)

    @classmethod
    def keys_only(cls, host: Host, text: str, **options: Any) -> Self:
        daemon = cls(host, text, "--keys-only", "--socket", "/run/rp.sock", name="rp", **options)
        daemon.socket_path = "/run/rp.sock"
        return daemon

    def start(self) -> Self:
        """Returns once the daemon has reported that it is ready, which is after PostUp."""
        self.spawn()
        wait_until(lambda: self.notified("READY=1") or not self.process.running, "wgd to be ready")
        assert self.process.running, f"wgd ended with {self.process.wait()}:\n{self.log}"
        self._expected_engine = self.engine
        return self

    def spawn(self) -> Self:
        address = f"/run/notify-{len(self.host.processes)}"
        self._expected_engine = None
        self._notices: list[str] = []
        self._notify = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._notify.bind(str(self.host.path(address)))
        self.host.path(address).chmod(0o666)
        self.process = self.host.spawn(*self.command, env={"NOTIFY_SOCKET": address} | self.env)
        return self

    def notified(self, line: str) -> int:
        """How often the daemon has sent this line to the service manager."""
        with suppress(BlockingIOError):
            while True:
                self._notices += self._notify.recv(4096).decode().splitlines()
        return self._notices.count(line)

    def stop(self) -> None:
        self.check_engine()
        status = self.process.stop()
        assert status == 0, f"wgd ended with {status}:\n{self.log}"

    def kill(self) -> None:
        self.process.stop(signal.SIGKILL)

    @property
    def log(self) -> str:
        return self.process.log

    def find_engine(self) -> int | None:
        for child in children(self.process.pid):
            with suppress(FileNotFoundError, ProcessLookupError):
                if Path(f"/proc/{child}/comm").read_text() == "wgd-engine\n":
                    return child
        return None

    @property
    def engine(self) -> int:
        return wait_until(self.find_engine, "an engine")

    def kill_engine(self) -> None:
        """Returns once another engine has taken its place."""
        old = self.engine
        os.kill(old, signal.SIGKILL)
        self.wait_for_engine_after(old)

    def wait_for_engine_after(self, old: int, timeout: float = PATIENCE) -> None:
        wait_until(lambda: self.find_engine() not in (old, None), "another engine", timeout)
        self._expected_engine = self.engine

    def check_engine(self) -> None:
        """An engine that crashes is replaced, which must not hide the crash from a test."""
        if self._expected_engine and self.process.popen.returncode is None:
            assert self.process.running, f"wgd ended by itself:\n{self.log}"
            assert self.find_engine() == self._expected_engine, f"the engine died:\n{self.log}"

    def connect(self) -> socket.socket:
        client = socket.socket(socket.AF_UNIX)
        client.connect(str(self.host.path(self.socket_path)))
        client.settimeout(PATIENCE)
        return client

    def request(self, *lines: str) -> list[str]:
        """Sends one control request. Returns the lines of the reply, the last being errno=N."""
        with self.connect() as client, client.makefile() as reply:
            client.sendall("".join(f"{line}\n" for line in [*lines, ""]).encode())
            return list(iter(lambda: reply.readline().rstrip("\n"), ""))

    def status(self) -> Any:
        """The interface with its peers, as `wgctl status --json` has it, without running wgctl."""
        first, *peers, errno = self.request("status=1")
        assert errno == "errno=0"
        interface = json.loads(first.removeprefix("interface="))
        return interface | {"peers": [json.loads(line.removeprefix("peer=")) for line in peers]}

    def peer(self, other: Host | None = None) -> Any:
        """The status of the peer that is `other`, or of the only one."""
        peers = self.status()["peers"]
        (found,) = (p for p in peers if not other or p["public_key"] == other.keys.public)
        return found

    def wait_for(self, other: Host | None = None, timeout: float = PATIENCE, **fields: Any) -> None:
        """Waits until the peer's status has these values."""
        wanted = fields.items()
        wait_until(lambda: bool(wanted <= self.peer(other).items()), str(fields), timeout)

    def exchanges(self, other: Host | None = None) -> int:
        return int(self.peer(other)["rosenpass"]["exchanges"])

    def rekey(self, other: Host | None = None) -> None:
        self.wgctl("rekey", *([other.keys.public] if other else []))

    def reload(self, text: str) -> None:
        self.file.write_text(text)
        self.wgctl("reload")

    def wgctl(self, command: str, *words: object) -> str:
        where = ["--socket", self.socket_path] if "--socket" in self.command else [self.name]
        return self.host.wgctl(command, *where, *words).stdout


def tunnel(a: Host, b: Host, *, pq: bool = True, family: int = 4, **keys: Any) -> tuple[Wgd, Wgd]:
    """A working tunnel between two wgd, of which only `a` is given an endpoint."""
    server = Wgd(b, config(b, peer(a, pq=pq, Endpoint=None), **keys)).start()
    client = Wgd(a, config(a, peer(b, pq=pq, family=family), **keys)).start()
    wait_for_ping(a, b.inner4)
    return client, server
