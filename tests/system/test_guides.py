"""Each guide works as it is written."""

import re
from pathlib import Path

import pytest

from lab import ROOT, Stream, holds_for, peer_program, ping, tcp_transfer, wait_for_ping, wait_until
from lab.doctor import Report
from lab.network import masquerade
from lab.paths import losing, send_singly
from reader import GUIDES, Reader


def test_every_guide_has_a_test():
    for guide in GUIDES.iterdir():
        name = f"test_{guide.stem.replace('-', '_')}"
        assert name in globals() or any(Path(__file__).parent.glob(f"*/{name}.py"))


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


def lay_out_company(lab):
    """Laptops behind a NAT that forgets in 30 s, an office network, and the internet."""
    hub, office, contractor, phone, nat, spare = lab.lan(6)
    laptop, traveller, printer, internet = (lab.host() for _ in range(4))
    for number, host in enumerate((laptop, traveller)):
        nat.connect(f"lan{number}", host, "eth0")
        nat.ip(f"addr add 192.168.{number}.1/24 dev lan{number}")
        host.ip(f"addr add 192.168.{number}.2/24 dev eth0", f"route add 0/0 via 192.168.{number}.1")
    masquerade(nat, "eth0")
    for timeout in "udp_timeout", "udp_timeout_stream":
        nat.sysctl(f"net.netfilter.nf_conntrack_{timeout}", 30)
    for near, far, network in (office, printer, "10.30.0"), (hub, internet, "198.51.100"):
        near.connect("eth1", far, "eth0")
        near.ip(f"addr add {network}.1/24 dev eth1")
    printer.ip("addr add 10.30.0.5/24 dev eth0")
    internet.ip("addr add 198.51.100.7/24 dev eth0", "addr add 2001:db8:aa::7/64 dev eth0")
    hub.ip("addr add 2001:db8:aa::1/64 dev eth1")
    hosts = {"hub": hub, "office": office, "contractor": contractor, "phone": phone}
    return hosts | {"laptop": laptop, "traveller": traveller, "spare": spare}, printer, internet


def files_of(hosts):
    return [h.sh("find /etc/wireguard -type f -printf '%p %T@\\n' | sort") for h in hosts.values()]


def test_hub(lab):
    hosts, printer, internet = lay_out_company(lab)
    hub, office, contractor, phone, laptop, traveller, spare = hosts.values()
    reader = Reader("hub.md", **hosts)
    script = [(name, line) for name, line in reader.commands if line.startswith("wgctl")]
    assert not re.search(r"sed|sysctl|nft|Post", "".join(line for _, line in reader.commands))

    def twice(words):
        """Runs the guide up to the command with `words`, and then that one again."""
        reader.follow(until=words)
        name, command = reader.commands.pop(0)
        reader.run(name, command)
        before = files_of(hosts)
        reader.run(name, command)
        assert files_of(hosts) == before

    reader.follow(until="wgctl status")
    before = files_of(hosts)
    for name, command in script[: script.index(reader.commands[0])]:
        reader.run(name, command)
    assert files_of(hosts) == before
    assert Report(hub).findings == []

    tcp_transfer(phone, printer, "10.30.0.5")
    tcp_transfer(traveller, internet, "2001:db8:aa::7")
    assert not ping(laptop, "198.51.100.7", "-I", "wg0", wait=0.3)
    status = hub.wgctl("status").stdout
    assert re.search(r"\nlaptop +10.7.0.3 .* post-quantum +\d+s .*\ntraveller", status)
    contractor.wgctl("peer", "set", "wg0", "hub", "--add-ips", "10.7.0.0/24,fd07::/64,198.51.100.7")
    for address in "10.7.0.1", "10.7.0.3", "fd07::3", "198.51.100.7":
        assert not ping(contractor, address, wait=0.3)
    holds_for(lambda: laptop.counter("wg0", "tx_packets") < 20, "the laptop's silence", 33)
    assert ping(phone, "10.7.0.3")

    with Stream(laptop, hub, "10.7.0.1") as there, Stream(hub, laptop, "10.7.0.3") as back:
        twice("--name sales-laptop")
        assert reader.daemons[hub].status()["peers"][1]["name"] == "sales-laptop"
        office.ip(f"addr del {office.outer4}/24 dev eth0", "addr add 192.0.2.33/24 dev eth0")
        twice("--endpoint")
        wait_for_ping(phone, "10.30.0.5", timeout=5)
        twice("--disable")
        assert not ping(phone, "10.7.0.1", wait=0.3)
        twice("--enable")
        wait_for_ping(phone, "10.7.0.1", timeout=30)
        assert ping(contractor, "10.30.0.5")
        twice("--expires")
        wait_until(lambda: not ping(contractor, "10.30.0.5", wait=0.3), "the contractor's end")
        twice("peer remove")
        assert not ping(phone, "10.7.0.1", wait=0.3)
        reader.follow()
        assert not ping(traveller, "10.7.0.1", wait=0.3)
        tcp_transfer(spare, internet, "2001:db8:aa::7")
    assert there.lost == back.lost == []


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
    reader.follow(until="keys replace")
    assert not ping(b, "10.7.0.1", wait=0.5)
    reader.follow(until="--rosenpass-only")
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
    reader.follow(until="--mtu")
    send_singly(a, b)
    with losing(("meta length > 1400",), a):
        wait_until(lambda: "cut to fit" in b.wgctl("doctor", "wg0").stdout, "doctor's note")
        reader.follow(until="--down")
        assert b.wgctl("doctor", "wg0").stdout == "wg0: nothing wrong found\n"
    two_hosts[b].kill()
    assert b.ip_json("route show table all root 10.7.0.0/24")
    reader.follow()
    assert not b.ip_json("route show table all root 10.7.0.0/24")
