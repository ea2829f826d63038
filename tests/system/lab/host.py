"""Hosts: each has its own network, mount and process namespaces.

No namespace has a name. A host lives while a pipe from this process stays open, so it vanishes
with all that runs on it even if this process is killed. Process ids here are the machine's.
"""

import ctypes
import json
import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from socket import socket as Socket
from typing import Any, Self

from .keys import Keys
from .programs import Unavailable, built
from .waiting import PATIENCE, wait_until

PORT = 51820
PATH = "/run/bin:/usr/sbin:/usr/bin:/sbin:/bin"
PASSED_ON = ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS", "GCOV_PREFIX", "LLVM_PROFILE_FILE")

_libc = ctypes.CDLL(None, use_errno=True)


def _setns(descriptor: int) -> None:
    if _libc.setns(descriptor, 0) != 0:
        raise OSError(ctypes.get_errno(), "setns")


def children(pid: int) -> list[int]:
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


class Process:
    """A program in the background, with both of its outputs in one file."""

    def __init__(self, popen: subprocess.Popen[bytes], log_path: Path) -> None:
        self.popen = popen
        self.pid = popen.pid
        self.log_path = log_path

    @property
    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    @property
    def running(self) -> bool:
        return self.popen.poll() is None

    def wait_for_log(self, text: str, timeout: float = PATIENCE) -> None:
        wait_until(lambda: text in self.log, f"{text!r} in {self.log_path.name}", timeout)

    def send_signal(self, number: int) -> None:
        self.popen.send_signal(number)

    def wait(self, timeout: float = PATIENCE) -> int:
        return self.popen.wait(timeout)

    def stop(self, number: int = signal.SIGTERM) -> int:
        self.send_signal(number)
        return self.wait()


class Host:
    """Host number N is 192.0.2.N and 2001:db8::N outside the tunnel, 10.0.0.N and fd00::N inside.

    Commands run in `directory`, which both the host and the caller see. /run/bin comes first on
    their path.
    """

    def __init__(self, name: str, number: int, directory: Path) -> None:
        self.name = name
        self.directory = directory
        self.outer4, self.outer6 = f"192.0.2.{number}", f"2001:db8::{number}"
        self.inner4, self.inner6 = f"10.0.0.{number}", f"fd00::{number}"
        self.keys = Keys(directory / "keys")
        self.processes: list[Process] = []
        self.final_checks: list[Callable[[], None]] = []  # What a test must leave true.
        directory.mkdir()
        init = str(Path(__file__).with_name("init.sh"))
        self._holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc", "bash", init],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={"PATH": PATH},
            text=True,
            start_new_session=True,
        )
        assert self._holder.stdout
        if (answer := self._holder.stdout.readline()) != "ready\n":
            self._holder.communicate()
            raise Unavailable(f"cannot make namespaces: {answer.strip()}")
        (self.pid,) = children(self._holder.pid)

    def close(self) -> None:
        for process in self.processes:
            process.stop(signal.SIGKILL)
        if self._holder.returncode is None:
            self._holder.communicate()

    def outer(self, family: int) -> str:
        return self.outer4 if family == 4 else self.outer6

    def inner(self, family: int) -> str:
        return self.inner4 if family == 4 else self.inner6

    def endpoint(self, family: int = 4, port: int = PORT) -> str:
        return f"{self.outer4}:{port}" if family == 4 else f"[{self.outer6}]:{port}"

    def path(self, inside: str) -> Path:
        """How the caller reaches the host's file at an absolute path without links."""
        return Path(f"/proc/{self.pid}/root{inside}")

    def write(self, name: str, text: str, mode: int = 0o600) -> Path:
        """Writes a file in `directory`, or at an absolute path in the host's /run or /etc."""
        path = self.path(name) if name.startswith("/") else self.directory / name
        path.write_text(text)
        path.chmod(mode)
        return path

    @contextmanager
    def entered(self, kind: str = "net") -> Iterator[None]:
        """Moves the calling thread into the host's `net` namespace, or its children into `pid`."""
        with (
            open(f"/proc/thread-self/ns/{kind}") as ours,
            open(f"/proc/{self.pid}/ns/{kind}") as its,
        ):
            _setns(its.fileno())
            try:
                yield
            finally:
                _setns(ours.fileno())

    def socket(self, family: int, kind: int, protocol: int = 0) -> Socket:
        with self.entered():
            made = Socket(family, kind, protocol)
        made.settimeout(PATIENCE)
        return made

    def popen(
        self, *command: object, env: Mapping[str, str] | None = None, **options: Any
    ) -> "subprocess.Popen[Any]":
        enter = [
            "/usr/bin/nsenter",
            f"--target={self.pid}",
            "--net",
            "--mount",
            f"--wdns={self.directory}",
        ]
        environment = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
        environment |= {"PATH": PATH, "LC_ALL": "C", **(env or {})}
        options.setdefault("stdin", subprocess.DEVNULL)
        with self.entered("pid"):
            return subprocess.Popen([*enter, *map(str, command)], env=environment, **options)

    def run(
        self,
        *command: object,
        check: bool = True,
        input: str = "",
        timeout: float = 3 * PATIENCE,
        **options: Any,
    ) -> "subprocess.CompletedProcess[str]":
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with self.popen(*command, text=True, **(pipes | options)) as popen:
            try:
                out, err = popen.communicate(input, timeout)
            finally:
                popen.kill()
        if check and popen.returncode != 0:
            words = " ".join(map(str, command))[:200]
            raise AssertionError(f"{self.name}: {words}: status {popen.returncode}\n{out}{err}")
        return subprocess.CompletedProcess(popen.args, popen.returncode, out, err)

    def spawn(self, *command: object, **options: Any) -> Process:
        log_path = self.directory / f"{len(self.processes)}-{Path(str(command[0])).name}.log"
        with log_path.open("ab") as log:
            process = Process(self.popen(*command, stdout=log, stderr=log, **options), log_path)
        self.processes.append(process)
        return process

    def sh(self, script: str) -> str:
        return self.run("bash", "-euo", "pipefail", "-c", script).stdout.strip()

    def ip(self, *lines: str) -> None:
        self.run("ip", "-batch", "-", input="\n".join(lines) + "\n")

    def ip_json(self, words: str) -> Any:
        return json.loads(self.run("ip", "-json", *words.split()).stdout or "[]")

    def wg(self, *words: object, input: str = "") -> str:
        return self.run("wg", *words, input=input).stdout.strip()

    def wgctl(self, *words: object, check: bool = True) -> "subprocess.CompletedProcess[str]":
        return self.run(built("wgctl"), *words, check=check)

    def nft(self, script: str) -> None:
        self.run("nft", "-f", "-", input=script + "\n")

    def sysctl(self, name: str, value: object) -> None:
        with self.entered():
            Path("/proc/sys", name.replace(".", "/")).write_text(str(value))

    def has_link(self, name: str = "wg0") -> bool:
        return self.path(f"/sys/class/net/{name}").exists()

    def counter(self, link: str, name: str) -> int:
        return int(self.path(f"/sys/class/net/{link}/statistics/{name}").read_text())

    def connect(self, link: str, other: "Host", other_link: str) -> None:
        """Lays a cable to `other` and brings both ends up, with no addresses."""
        self.ip(f"link add {link} type veth peer name cable")
        self.move_link("cable", other)
        other.ip(f"link set cable name {other_link}", f"link set {other_link} up")
        self.ip(f"link set {link} up")

    def move_link(self, link: str, other: "Host") -> None:
        with self.entered():
            command = ["ip", "link", "set", link, "netns", str(other.pid)]
            subprocess.run(command, env={"PATH": PATH}, check=True)

    def add_outer_addresses(self, link: str = "eth0") -> None:
        self.ip(*(f"addr add {a} dev {link}" for a in (f"{self.outer4}/24", f"{self.outer6}/64")))


class Lab:
    """Makes hosts named a, b, c and so on, keeps their files in `directory`, and removes them."""

    def __init__(self, directory: Path) -> None:
        if os.geteuid() != 0:
            raise Unavailable("making namespaces needs root")
        if not Path("/dev/net/tun").exists():
            raise Unavailable("there is no /dev/net/tun")
        self.directory = directory.resolve()
        self.hosts: list[Host] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for host in self.hosts:
            host.close()

    def host(self) -> Host:
        """A host with nothing but loopback."""
        name = chr(ord("a") + len(self.hosts))
        self.hosts.append(Host(name, len(self.hosts) + 1, self.directory / name))
        return self.hosts[-1]

    def pair(self) -> tuple[Host, Host]:
        """Two hosts whose eth0 are joined by a cable."""
        a, b = self.host(), self.host()
        a.connect("eth0", b, "eth0")
        a.add_outer_addresses()
        b.add_outer_addresses()
        return a, b

    def lan(self, count: int) -> list[Host]:
        """Hosts on one network. The first one's eth0 is the switch."""
        first, *others = hosts = [self.host() for _ in range(count)]
        first.ip("link add eth0 address 02:00:00:00:00:01 up type bridge mcast_snooping 0")
        for other in others:
            first.connect(f"to-{other.name}", other, "eth0")
            first.ip(f"link set to-{other.name} master eth0")
        for host in hosts:
            host.add_outer_addresses()
        return hosts

    def logs(self, lines: int = 60) -> str:
        """The end of every background program's output."""
        return "\n".join(
            f"--- {host.name}/{process.log_path.name}\n"
            + "\n".join(process.log.splitlines()[-lines:])
            for host in self.hosts
            for process in host.processes
        )
