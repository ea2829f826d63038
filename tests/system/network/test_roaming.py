"""Endpoints and source addresses, as either end moves."""

import time

import pytest

from lab import (
    PORT,
    Capture,
    Wgd,
    config,
    peer,
    ping,
    random_key,
    tunnel,
    wait_for_ping,
    wait_until,
)
from lab.capture import TRANSPORT
from lab.network import addresses, masquerade, routes


def endpoint_on(host):
    return host.wg("show", "wg0", "endpoints").split()[1]


@pytest.mark.parametrize("family", [4, 6])
def test_e4_the_endpoint_follows_a_new_port_and_address(a, b, family):
    client, _ = tunnel(a, b, family=family)
    a.wg("set", "wg0", "listen-port", 9998)
    assert ping(a, b.inner4)
    assert endpoint_on(b) == a.endpoint(family, 9998)

    length, new = (24, "192.0.2.11") if family == 4 else (64, "2001:db8::11")
    a.ip(f"addr del {a.outer(family)}/{length} dev eth0", f"addr add {new}/{length} dev eth0")
    assert ping(a, b.inner4)
    assert endpoint_on(b) == (f"{new}:9998" if family == 4 else f"[{new}]:9998")
    client.rekey()
    b.wgctl("rekey", "wg0")


def test_e4_the_endpoint_follows_a_change_of_family(a, b):
    tunnel(a, b)
    a.wg("set", "wg0", "peer", b.keys.public, "endpoint", b.endpoint(6))
    assert ping(a, b.inner4)
    assert endpoint_on(b) == a.endpoint(6)


def test_e5_a_foreign_source_is_dropped_yet_roams_the_endpoint(a, b):
    _, server = tunnel(a, b, pq=False)
    other = random_key()
    b.wg("set", "wg0", "peer", a.keys.public, "allowed-ips", "10.0.0.0/24")
    b.wg("set", "wg0", "peer", other, "allowed-ips", a.inner4)
    a.wg("set", "wg0", "listen-port", 9997)
    delivered = b.counter("wg0", "rx_packets")
    assert not ping(a, b.inner4, wait=0.5)
    server.wait_for(a, endpoint=a.endpoint(4, 9997), foreign_source=a.inner4)
    assert b.counter("wg0", "rx_packets") == delivered
    b.wg("set", "wg0", "peer", other, "remove")
    assert ping(a, b.inner4)


def test_e8_a_persistent_keepalive_holds_a_nat_open(lab):
    nat, server = lab.pair()
    client = lab.host()
    nat.connect("eth1", client, "eth0")
    nat.ip("addr add 192.168.1.1/24 dev eth1")
    client.ip("addr add 192.168.1.2/24 dev eth0", "route add default via 192.168.1.1")
    masquerade(nat, "eth0")
    for name in ("udp_timeout", "udp_timeout_stream"):
        nat.sysctl(f"net.netfilter.nf_conntrack_{name}", 2)
    Wgd(server, config(server, peer(client, Endpoint=None))).start()
    Wgd(client, config(client, peer(server, PersistentKeepalive=1))).start()
    wait_for_ping(server, client.inner4)
    time.sleep(3)
    assert ping(server, client.inner4)
    server.wgctl("rekey", "wg0")  # The exchange uses the same mapping.

    client.wg("set", "wg0", "peer", server.keys.public, "persistent-keepalive", "off")
    time.sleep(3)
    assert not ping(server, client.inner4, wait=0.5)


def test_e13_a_deleted_source_address_is_replaced_at_once(a, b):
    tunnel(a, b, pq=False)
    a.sysctl("net.ipv4.conf.eth0.promote_secondaries", 1)
    a.ip("addr add 192.0.2.10/24 dev eth0", f"addr del {a.outer4}/24 dev eth0")
    assert ping(a, b.inner4)

    a.wg("set", "wg0", "peer", b.keys.public, "endpoint", b.endpoint(6))
    assert ping(a, b.inner4)
    a.ip("addr add 2001:db8::10/64 dev eth0", f"addr del {a.outer6}/64 dev eth0")
    assert ping(a, b.inner4)


@pytest.mark.parametrize("link", ["eth0", "lo"])
@pytest.mark.parametrize("address", ["203.0.113.9", "2001:db8:ff::9"])
def test_e14_replies_come_from_the_address_written_to(a, b, address, link):
    family = 6 if ":" in address else 4
    b.ip(f"addr add {address} dev {link}")
    a.ip(f"route add {address} via {b.outer(family)}")
    endpoint = f"{address}:{PORT}" if family == 4 else f"[{address}]:{PORT}"
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    with Capture(a) as capture:
        Wgd(a, config(a, peer(b, Endpoint=endpoint))).start()
        wait_for_ping(a, b.inner4)
    assert {p.source for p in capture.packets if p.type and not p.outgoing} == {address}
    assert endpoint_on(a) == endpoint


def test_e15_a_better_route_changes_the_source(a, b):
    a.connect("eth1", b, "eth1")
    a.ip("addr add 192.168.9.1/24 dev eth1")
    b.ip("addr add 192.168.9.2/24 dev eth1")
    tunnel(a, b, pq=False)
    assert endpoint_on(b) == a.endpoint()
    a.ip(f"route add {b.outer4}/32 via 192.168.9.2")
    with Capture(a, "eth1") as capture:
        assert ping(a, b.inner4, count=3) == 3
    assert capture.of_type(TRANSPORT, outgoing=True)[-1].source == "192.168.9.1"
    assert endpoint_on(b) == f"192.168.9.1:{PORT}"


@pytest.mark.parametrize("side", ["client", "server"])
def test_the_outer_link_and_its_addresses_may_go_and_return(a, b, side):
    client, _ = tunnel(a, b)
    host = a if side == "client" else b
    host.ip("link set eth0 down", "addr flush dev eth0")
    assert not ping(a, b.inner4, count=5, wait=0.5)
    host.ip("link set eth0 up")
    host.add_outer_addresses()
    wait_for_ping(a, b.inner4)
    client.rekey()


def test_the_tunnel_link_may_go_down_and_return(a, b):
    Wgd(b, config(b, peer(a))).start()
    wgd = Wgd(a, config(a, peer(b, AllowedIPs=f"{b.inner4}, {b.inner6}, 10.7.0.0/16"))).start()
    wait_for_ping(a, b.inner4)
    before = addresses(a), routes(a)
    a.ip("link set wg0 down")
    wgd.wait_for(protection="none", reason="link_down")
    assert not wgd.status()["up"]
    assert not ping(b, a.inner4, wait=0.5)

    a.ip("link set wg0 up")
    wait_for_ping(a, b.inner4)
    # The kernel forgot the routes and the IPv6 address.
    a.wgctl("reload", "wg0")
    wait_until(lambda: (addresses(a), routes(a)) == before, "the addresses and routes")
    wait_for_ping(a, b.inner6)
