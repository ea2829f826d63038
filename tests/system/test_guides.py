"""Runs the commands of docs/guides as they stand in the text.

A test host has neither ssh nor systemd, so two commands have stand-ins: `scp` copies between the
hosts, and `systemctl enable --now wgd@NAME` starts wgd on that unit's file. So does `join`.
"""

import re
import shutil

import pytest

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
        self.daemons = {}
        self.token = None
        for block in re.findall(r"```console\n(.*?)```", (GUIDES / guide).read_text(), re.DOTALL):
            _, *parts = PROMPT.split(block)
            self.commands += zip(parts[::2], map(str.strip, parts[1::2]), strict=True)
        for host in hosts.values():
            for program in "wgd", "wgctl":
                host.path(f"/run/bin/{program}").unlink(missing_ok=True)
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
            self._start(host, unit[1])
        elif words[:2] == ["wgctl", "invite"]:
            self.token = host.sh(script)
        elif words[:2] == ["wgctl", "join"]:
            host.run("bash", "-ec", script, input=self.token)
            self._start(host, words[2])
        elif words[0] == "wg-quick":
            wg_quick(host, *words[1:])  # The real one, told where wireguard-go is.
        elif command.endswith("&"):
            host.spawn("bash", "-ec", script)
        else:
            host.sh(script)

    def _start(self, host, name):
        daemon = Wgd(host, "", name="unused")
        daemon.command = [built("wgd"), "-c", f"/etc/wireguard/{name}.conf"]
        daemon.socket_path = f"/run/wireguard/{name}.sock"
        self.daemons[host] = daemon.start()

    def _place(self, host, word):
        name, _, path = word.rpartition(":")
        host = self.hosts[name] if name else host
        if path.startswith("/"):
            return host.path(path)
        return host.path(f"{self.directory}/{path}") if self.directory else host.directory / path


def test_every_guide_has_a_test():
    for guide in GUIDES.iterdir():
        assert f"test_{guide.stem.replace('-', '_')}" in globals()


@pytest.fixture
def two_hosts(a, b):
    """The daemons of the first guide, from which others go on."""
    reader = Reader("two-hosts.md", office=a, home=b)
    reader.follow()
    return reader.daemons


def test_the_readme(a, b):
    b.path("/etc/hosts").write_text(f"{a.outer4} vpn.example.org\n")
    Reader(ROOT / "README.md", hub=a, laptop=b).follow()
    assert re.search("ana-laptop .* post-quantum", a.wgctl("status").stdout)


def test_two_hosts(a, b, two_hosts):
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


def test_replacing_keys(a, b, two_hosts):
    def known_to_office():
        peer = two_hosts[a].peer()
        assert (peer["name"], peer["protection"]) == ("home", "post-quantum")
        return peer["public_key"], peer["rosenpass"]["peer_id"]

    first = known_to_office()
    reader = Reader("replacing-keys.md", "/etc/wireguard", office=a, home=b)
    reader.follow(until="keygen")
    assert not ping(b, "10.7.0.1", wait=0.5)
    reader.follow(until="peer add")
    reader.follow(until="keygen")
    second = known_to_office()
    assert not set(first) & set(second)
    reader.follow()
    third = known_to_office()
    assert third[0] == second[0] and third[1] != second[1]
    assert b.sh("stat -c %a /etc/wireguard/wg0.conf /etc/wireguard/wg0.pqsk") == "600\n600"


def test_backup(a, b, two_hosts):
    reader = Reader("backup.md", office=a, home=b)
    reader.follow(until="-xzf")
    assert a.sh("stat -c %a wireguard.tar.gz") == "600"
    two_hosts[a].stop()
    a.sh("rm -r /etc/wireguard /run/wgd")
    reader.follow(until="peer add")
    assert reader.daemons[a].peer()["protection"] == "post-quantum"
    (key,) = a.path("/etc/wireguard/wg0.peers").iterdir()
    key.write_text("damaged")
    a.wgctl("reload", "wg0", check=False)
    reader.follow()
    assert key.read_bytes() == b.path("/etc/wireguard/wg0.pqpk").read_bytes()


def test_troubleshooting(a, b, two_hosts):
    reader = Reader("troubleshooting.md", office=a, home=b)
    reader.follow(until="MTU")
    a.nft("""table inet narrow {
        chain in { type filter hook input priority 0; iifname eth0 meta length > 1400 drop; }
    }""")
    assert "get through" in b.wgctl("doctor", "wg0", check=False).stdout
    reader.follow(until="--down")
    assert b.wgctl("doctor", "wg0").stdout == "wg0: nothing wrong found\n"
    two_hosts[b].kill()
    assert b.ip_json("route show table all root 10.7.0.0/24")
    reader.follow()
    assert not b.ip_json("route show table all root 10.7.0.0/24")
