"""Gateway: a is the gateway, b its peer, and each of `left` and `right` is on another link of a."""

import socket
import struct

import pytest

from lab import Capture, Stream, Wgd, built, config, peer, ping, wait_for_ping, wait_until
from lab.network import snapshot

LEFT = {4: "10.50.0.2", 6: "fd50::2"}
RIGHT = {4: "198.51.100.2", 6: "2001:db8:aa::2"}
BEYOND = "10.0.0.0/8, 198.51.100.0/24, fd00::/8, 2001:db8:aa::/64"

families = pytest.mark.parametrize("family", [4, 6])


def attach(lab, gateway, link, addresses):
    host = lab.host()
    gateway.connect(link, host, "eth0")
    for family, address in addresses.items():
        length, router = 24 if family == 4 else 64, address[:-1] + "1"
        gateway.ip(f"addr add {router}/{length} dev {link}")
        host.ip(f"addr add {address}/{length} dev eth0", f"route add default via {router}")
    return host


@pytest.fixture
def left(lab, a):
    return attach(lab, a, "left", LEFT)


@pytest.fixture
def right(lab, a):
    return attach(lab, a, "right", RIGHT)


def text(a, b, gateway, **keys):
    return config(a, peer(b, pq=False), Gateway=gateway, **keys)


def start(a, b, gateway, **keys):
    daemon = Wgd(a, text(a, b, gateway, **keys)).start()
    Wgd(b, config(b, peer(a, pq=False, AllowedIPs=BEYOND))).start()
    wait_for_ping(b, a.inner4)
    return daemon


def switches(host):
    return host.sh(
        "cd /proc/sys/net; grep -r . ipv?/conf/*/{*forwarding,accept_re*} ipv6/conf/*/accept_ra"
    )


def source_seen(sender, receiver, address):
    with Capture(receiver) as capture:
        assert ping(sender, address)
    return next(
        p.source for p in capture.packets if p.destination == address and p.payload[0] in (8, 128)
    )


def leaks(left, right, family):
    with Stream(left, right, RIGHT[family], interval=0.001) as stream:
        wait_until(lambda: stream.sent > 20, "some datagrams")
        return bool(stream.received)


@families
def test_it_follows_a_reload_and_is_undone_at_a_stop(a, b, left, right, family):
    before = snapshot(a), switches(a)
    daemon = start(a, b, None)
    assert not ping(b, RIGHT[family], wait=0.3)
    daemon.reload(text(a, b, "route"))
    assert source_seen(b, right, RIGHT[family]) == b.inner(family)
    assert ping(left, b.inner(family)) and ping(right, b.inner(family))
    daemon.reload(text(a, b, "nat"))
    assert source_seen(b, right, RIGHT[family]) == RIGHT[family][:-1] + "1"
    assert ping(left, b.inner(family)) and not ping(right, b.inner(family), wait=0.3)
    daemon.reload(text(a, b, "off"))
    assert not ping(b, RIGHT[family], wait=0.3) and "gateway" not in a.sh("nft list ruleset")
    daemon.reload(text(a, b, "nat"))
    daemon.stop()
    assert (snapshot(a), switches(a)) == before


@families
def test_the_other_links_stay_apart_throughout(lab, a, b, left, right, family):
    with Stream(left, right, RIGHT[family], interval=0.0005) as stream:
        daemon = start(a, b, "route")
        daemon.reload(text(a, b, "nat"))
        late = attach(lab, a, "late", {4: "10.60.0.2", 6: "fd60::2"})
        wait_for_ping(b, "10.60.0.2" if family == 4 else "fd60::2")
        assert not leaks(late, right, family)
        daemon.kill()
        daemon.start()
        wait_for_ping(b, LEFT[family], timeout=30)
        daemon.stop()
    assert stream.sent and not stream.received


@families
def test_it_is_kept(a, b, left, right, family):
    start(a, b, "nat")
    right.ip(f"route del {'0.0.0.0/0' if family == 4 else '::/0'}")
    a.sh("nft flush ruleset")
    wait_for_ping(b, RIGHT[family])
    assert not leaks(left, right, family)
    a.sysctl("net.ipv4.conf.wg0.forwarding" if family == 4 else "net.ipv6.conf.all.forwarding", 0)
    wait_for_ping(b, RIGHT[family])


def test_down_after_a_crash_undoes_it(a, b, left):
    before = snapshot(a), switches(a)
    daemon = start(a, b, "nat")
    daemon.kill()
    a.run(built("wgd"), "-c", daemon.file, "--down")
    assert (snapshot(a), switches(a)) == before


@families
@pytest.mark.parametrize("when", ["before", "meanwhile"])
def test_a_host_that_is_a_router_by_choice_stays_one(a, b, left, right, family, when):
    name = "net.ipv4.ip_forward" if family == 4 else "net.ipv6.conf.all.forwarding"
    if when == "before":
        a.sysctl(name, 1)
    daemon = start(a, b, "route")
    a.sysctl(name, 1)
    wait_for_ping(left, RIGHT[family])
    daemon.stop()
    assert ping(left, RIGHT[family])


@families
def test_a_second_gateway_works_beside_the_first_and_after_it(lab, a, b, left, right, family):
    before = switches(a)
    other = config(a, ListenPort=1, Address="10.9.0.1/24, fd09::1/64", Gateway="route")
    first = Wgd(a, other, name="wg1").start()
    second = start(a, b, "route")
    assert ping(b, LEFT[family]) and not leaks(left, right, family)
    first.stop()
    wait_for_ping(b, LEFT[family])
    assert not leaks(left, right, family)
    second.stop()
    assert switches(a) == before


def test_a_bridge_still_switches_and_does_not_route(lab):
    a, b, c = lab.lan(3)
    for table in "iptables", "ip6tables":
        a.sysctl(f"net.bridge.bridge-nf-call-{table}", 1)
    start(a, b, "nat")
    assert ping(c, b.outer4) and ping(c, b.outer6)
    a.ip("addr add 198.18.0.1/24 dev eth0")
    c.ip("addr flush dev eth0", "addr add 198.18.0.3/24 dev eth0", "route add 0/0 via 198.18.0.1")
    with Stream(c, b, b.outer4) as stream:
        assert ping(c, "198.18.0.1", count=5)
    assert stream.sent and not stream.received


def test_link_local_addresses_are_not_forwarded(lab, a, b):
    attach(lab, a, "local", {4: "169.254.7.2"})
    start(a, b, "nat")
    b.wg("set", "wg0", "peer", a.keys.public, "allowed-ips", "169.254.7.0/24")
    b.ip("route add 169.254.7.0/24 dev wg0")
    assert ping(b, "169.254.7.1") and not ping(b, "169.254.7.2", wait=0.3)


def test_a_kill_while_ipv6_is_switched_is_made_good(a, b, left, right):
    before = switches(a)
    setting = "/proc/sys/net/ipv6/conf/default/forwarding"
    kill = ["strace", "-o", "/dev/null", "-P", setting, "-e", "inject=write,writev:signal=KILL"]
    Wgd(a, text(a, b, "route"), wrapper=kill).spawn().process.wait()
    assert a.sh(f"cat {setting}") == "1"
    daemon = start(a, b, "route")
    assert ping(b, LEFT[6]) and not leaks(left, right, 6)
    daemon.stop()
    assert switches(a) == before


def advertise(router, lifetime):
    with (
        router.socket(socket.AF_INET6, socket.SOCK_RAW, socket.IPPROTO_ICMPV6) as raw,
        router.entered(),
    ):
        raw.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_HOPS, 255)
        message = struct.pack("!BBHBBHII", 134, 0, 0, 64, 0, lifetime, 0, 0)
        raw.sendto(message, ("ff02::1", 0, 0, socket.if_nametoindex("eth0")))


def test_the_host_keeps_its_router_advertisements(a, b):
    def lifetime():
        return sum(route["expires"] for route in a.ip_json("-6 route show default"))

    wait_until(lambda: "fe80" in b.sh("ip -6 addr show dev eth0"), "a link-local address")
    wait_until(lambda: advertise(b, 600) or lifetime(), "a default route")
    daemon = start(a, b, "nat")
    assert 0 < lifetime() <= 600
    advertise(b, 6000)
    wait_until(lambda: lifetime() > 600, "the next advertisement")
    daemon.stop()
    assert lifetime() > 600


def test_peers_are_not_told_to_talk_directly(lab):
    a, b, c = lab.lan(3)
    Wgd(a, config(a, peer(b, pq=False), peer(c, pq=False), Gateway="route")).start()
    for host in b, c:
        Wgd(host, config(host, peer(a, pq=False, AllowedIPs="10.0.0.0/24"))).start()
    with Capture(b, "wg0") as capture:
        wait_for_ping(b, c.inner4)
        assert ping(b, c.inner4, count=5) == 5
    assert [p for p in capture.packets if p.source == a.inner4] == []


def test_where_it_cannot_be_set_the_reload_is_refused(a, b):
    a.sh("mount --bind -o ro /proc/sys /proc/sys")
    daemon = start(a, b, None)
    refused = a.wgctl("set", "wg0", "--dir", a.directory, "--gateway", "nat", check=False)
    assert refused.returncode and "set net.ipv4.ip_forward=1" in refused.stderr
    assert "Gateway" not in daemon.file.read_text() and a.sh("nft list ruleset") == ""
