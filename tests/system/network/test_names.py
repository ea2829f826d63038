"""Endpoints that are names."""

import pytest

from lab import PORT, Rosenpass, StockWireGuard, Wgd, config, peer, ping, wait_for_ping, wait_until
from lab.dns import NameServer
from lab.network import EVERYTHING, FAR, WORLD, be_gateway, install_resolvconf

NAME = "vpn.example.net"
RESOLVER = "203.0.113.53"
ELSEWHERE = "203.0.113.3"
SLOW = 75  # Noticing a silent peer takes 20 s, and each dead address takes some more.


@pytest.fixture
def dns(a, b):
    """A name server that a reaches by its default route."""
    be_gateway(b, a)
    b.ip(f"addr add {RESOLVER} dev lo")
    a.write("/etc/resolv.conf", f"nameserver {RESOLVER}\n", 0o644)
    with NameServer(b, RESOLVER, {NAME: [FAR[4]]}) as server:
        yield server


def move(dns, host):
    host.ip(f"addr del {FAR[4]}/32 dev lo", f"addr add {ELSEWHERE} dev lo")
    dns.names[NAME] = [ELSEWHERE]


@pytest.mark.parametrize("family", [4, 6])
def test_a_name_is_resolved(a, b, dns, family):
    dns.names[NAME] = [FAR[family]]
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    wgd = Wgd(a, config(a, peer(b, Endpoint=f"{NAME}:{PORT}"))).start()
    wait_for_ping(a, b.inner4)
    assert FAR[family] in wgd.peer()["endpoint"]


@pytest.mark.parametrize("trouble", ["silent", "no such name"])
def test_it_starts_before_the_name_resolves(a, b, dns, trouble):
    dns.silent, dns.names = trouble == "silent", {}
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    wgd = Wgd(a, config(a, peer(b, Endpoint=f"{NAME}:{PORT}"))).start()
    wait_until(lambda: NAME in dns.asked, "a question")
    assert wgd.peer()["reason"] == "no_endpoint"
    dns.silent, dns.names = False, {NAME: [FAR[4]]}
    wait_for_ping(a, b.inner4, timeout=SLOW)


def test_every_address_is_tried(a, b, dns):
    dns.names[NAME] = ["203.0.113.8", FAR[4], "2001:db8:ff::8"]
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    Wgd(a, config(a, peer(b, Endpoint=f"{NAME}:{PORT}"))).start()
    wait_for_ping(a, b.inner4, timeout=SLOW)


@pytest.mark.parametrize("pq", [True, False])
def test_a_silent_peer_is_resolved_again_while_the_full_tunnel_is_down(a, b, dns, pq):
    install_resolvconf(a)
    server = Wgd(b, config(b, peer(a, pq=pq, Endpoint=None))).start()
    section = peer(b, pq=pq, Endpoint=f"{NAME}:{PORT}", AllowedIPs=EVERYTHING)
    wgd = Wgd(a, config(a, section, DNS=b.inner4)).start()
    wait_for_ping(a, WORLD[4])
    server.stop()
    move(dns, b)
    server.start()
    wait_for_ping(a, WORLD[4], timeout=SLOW)
    assert wgd.peer()["endpoint"] == f"{ELSEWHERE}:{PORT}"


def test_a_name_server_that_comes_after_the_tunnel_took_over_dns_is_asked(a, b, dns):
    a.write("/etc/resolv.conf", "", 0o644)
    install_resolvconf(a)
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    section = peer(b, Endpoint=f"{NAME}:{PORT}", AllowedIPs=EVERYTHING)
    wgd = Wgd(a, config(a, section, DNS=b.inner4)).start()
    wgd.process.wait_for_log("cannot resolve")
    a.sh(f"""mkdir -p /run/resolvconf/interfaces
        echo nameserver {RESOLVER} >/run/resolvconf/interfaces/eth0.dhcp""")
    wait_for_ping(a, WORLD[4], timeout=SLOW)


def test_a_crashed_full_tunnel_returns_without_dns(a, b, dns):
    install_resolvconf(a)
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    section = peer(b, Endpoint=f"{NAME}:{PORT}", AllowedIPs=EVERYTHING)
    wgd = Wgd(a, config(a, section, DNS=b.inner4)).start()
    wait_for_ping(a, WORLD[4])
    dns.silent = True
    wgd.kill()
    wgd.start()
    wait_for_ping(a, WORLD[4])


def test_the_name_of_a_stock_rosenpass_is_resolved_again(a, b, dns):
    dns.names[NAME] = ["203.0.113.8"]
    StockWireGuard(b, config(b, peer(a, pq=False)))
    Rosenpass(b, a, device="wg0")
    wgd = Wgd(a, config(a, peer(b, RosenpassEndpoint=f"{NAME}:{Rosenpass.PORT}"))).start()
    wait_until(lambda: wgd.peer()["rosenpass"]["endpoint"], "the first address")
    assert not ping(a, b.inner4, wait=0.5)
    dns.names[NAME] = [b.outer4]
    wait_for_ping(a, b.inner4, timeout=SLOW)
