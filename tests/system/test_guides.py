"""Runs the commands of docs/guides as they stand in the text.

A test host has neither ssh nor systemd, so two commands have stand-ins: `scp` copies between the
hosts, and `systemctl enable --now wgd@NAME` starts wgd on that unit's file.
"""

import re
import shutil

from lab import (
    ROOT,
    Wgd,
    built,
    peer_program,
    ping,
    tcp_transfer,
    wait_until,
    wg_quick,
)

GUIDES = ROOT / "docs" / "guides"
PROMPT = re.compile(r"^(\w+)[#$] ", re.MULTILINE)


class Reader:
    """Follows one guide, on the hosts that its prompts name."""

    def __init__(self, guide, directory=None, **hosts):
        self.hosts = hosts
        self.directory = directory
        self.commands = []
        for block in re.findall(r"```console\n(.*?)```", (GUIDES / guide).read_text(), re.DOTALL):
            _, *parts = PROMPT.split(block)
            self.commands += zip(parts[::2], map(str.strip, parts[1::2]), strict=True)
        for host in hosts.values():
            for program in "wgd", "wgctl":
                host.path(f"/run/bin/{program}").symlink_to(built(program))

    def follow(self, until=None):
        """Runs the remaining commands, or those before the first that holds `until`."""
        while self.commands and not (until and until in self.commands[0][1]):
            name, command = self.commands.pop(0)
            self._run(self.hosts[name], command)
        assert bool(until) == bool(self.commands)

    def _run(self, host, command):
        words = command.split()
        script = f"cd {self.directory or '.'}; {command.removesuffix('&')}"
        if words[0] == "scp":
            shutil.copy(*(self._place(host, word) for word in words[1:]))
        elif unit := re.fullmatch(r"systemctl enable --now wgd@(\w+)", command):
            daemon = Wgd(host, "", name="unused")
            daemon.command = [built("wgd"), "-c", f"/etc/wireguard/{unit[1]}.conf"]
            daemon.start()
        elif words[0] == "wg-quick":
            wg_quick(host, *words[1:])  # The real one, told where wireguard-go is.
        elif command.endswith("&"):
            host.spawn("bash", "-ec", script)
        else:
            host.sh(script)

    def _place(self, host, word):
        name, _, path = word.rpartition(":")
        host = self.hosts[name] if name else host
        if path.startswith("/"):
            return host.path(path)
        return host.path(f"{self.directory}/{path}") if self.directory else host.directory / path


def test_every_guide_has_a_test():
    for guide in GUIDES.iterdir():
        assert f"test_{guide.stem.replace('-', '_')}" in globals()


def test_two_hosts(a, b):
    Reader("two-hosts.md", office=a, home=b).follow()
    tcp_transfer(a, b, "10.7.0.2")
    assert "post-quantum" in a.wgctl("status").stdout


def test_hub(lab):
    hub, laptop, phone = lab.lan(3)
    reader = Reader("hub.md", hub=hub, laptop=laptop, phone=phone)
    reader.follow(until="peer remove")
    tcp_transfer(phone, laptop, "10.7.0.2")
    assert re.search(r"laptop .* post-quantum .*\nphone .* classical", hub.wgctl("status").stdout)
    reader.follow()
    assert not ping(phone, "10.7.0.1", wait=0.5)
    assert ping(laptop, "10.7.0.1")


def test_full_tunnel(lab, a, b):
    internet = lab.host()
    a.connect("eth1", internet, "eth0")
    a.ip("addr add 198.51.100.1/24 dev eth1")
    internet.ip("addr add 198.51.100.7/24 dev eth0")
    Reader("full-tunnel.md", gateway=a, laptop=b).follow()
    before = b.counter("wg0", "tx_bytes")
    tcp_transfer(b, internet, "198.51.100.7", 1 << 20)
    assert b.counter("wg0", "tx_bytes") - before > 1 << 20


def test_stock_rosenpass(a, b):
    b.path("/run/bin/rosenpass").symlink_to(peer_program("rosenpass"))
    Reader("stock-rosenpass.md", "/etc/wireguard", new=a, old=b).follow()
    tcp_transfer(b, a, "10.7.0.1")
    assert a.wgctl("doctor", "wg0").stdout == "wg0: nothing wrong found\n"
    assert "post-quantum" in a.wgctl("status").stdout


def test_keys_only(a, b):
    Reader("keys-only.md", left=a, right=b).follow()
    left, right = (host.directory / "shared.key" for host in (a, b))
    wait_until(lambda: right.exists() and left.read_text() == right.read_text(), "equal keys")
    assert len(left.read_text().strip()) == 44
