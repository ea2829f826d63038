"""What happens to a packet. A name that starts with a law's id is that law's test."""

import socket
import time

import pytest

from lab import (
    PORT,
    Capture,
    Wgd,
    config,
    peer,
    ping,
    tcp_transfer,
    tunnel,
    udp_transfer,
    wait_for_ping,
    wait_until,
)
from lab.capture import INITIATION, TRANSPORT
from lab.network import EVERYTHING, FAR_ENDPOINT, WORLD, be_gateway, masquerade
from lab.programs import without_socket
from lab.usage import heap_kib
from lab.waiting import PATIENCE

LOW_ORDER_KEYS = [
    "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=",
    "4Ot6fDtBuK4WVuP68Z/EatoJjeucMrH9hmIFFl9JuAA=",
]


@pytest.mark.parametrize("mtu", [1420, 34736])
@pytest.mark.parametrize("outer", [4, 6])
def test_e1_ping_tcp_and_udp_pass_in_each_family(a, b, outer, mtu):
    tunnel(a, b, family=outer, MTU=mtu)
    for sender, receiver in ((a, b), (b, a)):
        for address in (receiver.inner4, receiver.inner6):
            assert ping(sender, address, "-M", "do", "-s", mtu - 48, count=3) == 3
            tcp_transfer(sender, receiver, address)
            udp_transfer(sender, receiver, address, (0, 1, mtu - 48, 60000))


def test_e2_bytes_are_counted_as_the_kernel_counts_them(a, b):
    Wgd(b, config(b, peer(a, pq=False))).start()
    Wgd(a, config(a, peer(b, pq=False), Hybrid="false")).start()
    before = int(time.time())
    assert ping(a, b.inner4, count=10) == 10
    _, received, sent = a.wg("show", "wg0", "transfer").split()
    assert received == "1372"
    assert sent in ("1428", "1460")
    assert before <= int(a.wg("show", "wg0", "latest-handshakes").split()[1]) <= time.time()


@pytest.mark.parametrize(("inner", "padded"), [(85, 96), (1296, 1296), (1297, 1300), (1300, 1300)])
def test_e3_padding_stops_at_the_mtu(a, b, inner, padded):
    client, _ = tunnel(a, b, pq=False, MTU=1300)
    assert ping(a, b.inner4, "-s", 1000)
    client.wait_for(path_mtu=1300)
    with Capture(a) as capture:
        assert ping(a, b.inner4, "-s", inner - 28)
    assert max(len(p.payload) for p in capture.of_type(TRANSPORT, outgoing=True)) == padded + 32


def test_e7_a_tunnel_runs_inside_a_tunnel(a, b):
    tunnel(a, b)
    for host, other, here, there in ((b, a, 2, 1), (a, b, 1, 2)):
        inner = peer(other, Endpoint=f"{other.inner4}:7", AllowedIPs=f"10.1.0.{there}")
        text = config(host, inner, ListenPort=7, Address=f"10.1.0.{here}/24", MTU=1340)
        Wgd(host, text, name="wg1").start()
    wait_for_ping(a, "10.1.0.2")
    tcp_transfer(a, b, "10.1.0.2")
    udp_transfer(b, a, "10.1.0.1")


def wait_until_quiet(wgd, timeout):
    def quiet():
        before = wgd.peer()["tx_bytes"]
        time.sleep(0.5)
        return wgd.peer()["tx_bytes"] == before

    wait_until(quiet, "the loop to die out", timeout)


def test_e7_a_routing_loop_across_namespaces_dies_out(lab):
    a, b, c = lab.lan(3)
    Wgd(b, config(b, peer(a, pq=False))).start()
    wgd = Wgd(a, config(a, peer(b, pq=False, AllowedIPs="10.0.0.0/8"))).start()
    wait_for_ping(a, b.inner4)
    # Our datagrams go to c, which readdresses them to the tunnel and hands them back.
    for host in (a, c):
        host.sysctl("net.ipv4.ip_forward", 1)
    c.ip(f"route add 10.0.0.0/8 via {a.outer4}")
    c.nft("""table ip bounce {
        chain pre { type nat hook prerouting priority dstnat; udp dport 7 dnat to 10.9.0.1; }
        chain post { type nat hook postrouting priority srcnat; masquerade; }
    }""")
    a.wg("set", "wg0", "peer", b.keys.public, "endpoint", f"{c.outer4}:7")
    before = wgd.peer()["tx_bytes"]
    assert not ping(a, b.inner4, count=10, wait=0.5)
    wait_until(lambda: wgd.status()["drops"]["wireguard"]["routing_loop"] >= 10, "the drops")
    wait_until_quiet(wgd, PATIENCE)
    assert wgd.peer()["tx_bytes"] - before < 70000


# Neither engine can recognise its own datagram under the other's cipher.
@pytest.mark.full
def test_e7_a_loop_through_two_tunnels_ends_with_their_sessions(lab):
    a, b, c = lab.lan(3)
    Wgd(b, config(b, peer(a, pq=False), peer(c, pq=False))).start()
    ours, theirs = (
        Wgd(host, config(host, peer(b, pq=False, AllowedIPs="10.0.0.0/8"))).start()
        for host in (a, c)
    )
    for host in (a, c):
        wait_for_ping(host, b.inner4)
    # Each host's endpoint now lies behind the other host's tunnel.
    for host, other in ((a, c), (c, a)):
        host.sysctl("net.ipv4.ip_forward", 1)
        host.ip(f"route add 10.9.0.{ord(host.name)} via {other.outer4}")
        host.wg("set", "wg0", "peer", b.keys.public, "endpoint", f"10.9.0.{ord(host.name)}:7")
    assert not ping(a, b.inner4, count=10, wait=0.5)
    assert theirs.peer()["tx_bytes"] > 10 * 128
    wait_until_quiet(ours, 200)


def test_e9_sockets_bound_to_the_link_work_when_a_firewall_marks_them(a, b):
    tunnel(a, b, Table="off")
    a.ip("route del 10.0.0.0/24")
    assert not ping(a, b.inner4)
    assert ping(a, b.inner4, "-I", "wg0")
    a.nft("table ip marks { chain out { type route hook output priority mangle; mark set 1; }; }")
    assert ping(a, b.inner4, "-I", "wg0")


def test_e10_a_peer_is_reached_through_another_peer(lab, a, b):
    c = lab.host()
    b.connect("eth1", c, "eth0")
    b.ip("addr add 10.5.0.2/24 dev eth1")
    b.sysctl("net.ipv4.ip_forward", 1)
    c.ip("addr add 10.5.0.3/24 dev eth0")
    Wgd(b, config(b, peer(a, AllowedIPs="10.4.0.1"))).start()
    c.ip("route add 10.4.0.1 via 10.5.0.2")
    Wgd(c, config(c, peer(a, Endpoint=None))).start()
    peers = peer(b, AllowedIPs="10.5.0.0/24"), peer(c, Endpoint=f"10.5.0.3:{PORT}")
    Wgd(a, config(a, *peers, Address="10.4.0.1/32, 10.0.0.1/32", MTU=1420)).start()
    wait_for_ping(a, c.inner4, "-I", a.inner4)
    assert ping(c, a.inner4, "-s", 3000, count=3) == 3


def test_e10_a_peer_routed_through_itself_does_no_harm(a, b):
    wgd, _ = tunnel(a, b, pq=False)
    before = heap_kib(wgd.engine)
    a.wg("set", "wg0", "peer", b.keys.public, "endpoint", f"{b.inner4}:{PORT}")
    assert not ping(a, b.inner4, count=10, wait=1)
    assert heap_kib(wgd.engine) - before < 16 << 10
    a.wg("set", "wg0", "peer", b.keys.public, "endpoint", b.endpoint())
    wait_for_ping(a, b.inner4)


@pytest.mark.parametrize("outer", [4, 6])
def test_e11_a_default_route_survives_flood_pings(a, b, outer):
    be_gateway(b, a)
    a.sysctl("net.ipv4.conf.all.rp_filter", 1)
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    Wgd(a, config(a, peer(b, AllowedIPs=EVERYTHING, Endpoint=FAR_ENDPOINT[outer]))).start()
    wait_for_ping(a, WORLD[4])
    with Capture(a) as capture:
        for address in WORLD.values():
            assert ping(a, address, "-f", "-i", 0, count=300) == 300
    assert len(capture.of_type(TRANSPORT)) > 2
    assert not [p for p in capture.packets if p.destination in WORLD.values()]


@pytest.mark.parametrize("family", [4, 6])
def test_e12_host_unreachable_gets_back_through_nat(a, b, family):
    Wgd(b, config(b)).start()
    masquerade(b, "wg0")
    a.ip(f"route add default via {b.outer(family)}")
    nobody = "10.0.0.9" if family == 4 else "fd00::9"
    said = a.run("ping", "-nc1", "-W5", nobody, check=False).stdout
    cause = "Destination Host Unreachable" if family == 4 else "Address unreachable"
    assert f"From {nobody} " in said
    assert cause in said


@pytest.mark.parametrize("key", LOW_ORDER_KEYS)
def test_e19_a_low_order_key_is_listed_and_sent_nothing(a, b, key):
    Wgd(a, config(a)).start()
    with Capture(a) as capture:
        a.wg(
            "set",
            "wg0",
            "peer",
            key,
            "allowed-ips",
            b.inner4,
            "endpoint",
            b.endpoint(),
            "persistent-keepalive",
            1,
        )
        assert not ping(a, b.inner4, wait=1.5)
    assert a.wg("show", "wg0", "peers") == key
    assert not [p for p in capture.packets if p.protocol == socket.IPPROTO_UDP]


@pytest.mark.parametrize("family", [4, 6])
def test_ecn_goes_outside_and_dscp_does_not(a, b, family):
    Wgd(b, config(b, peer(a, pq=False))).start()
    Wgd(a, config(a, peer(b, pq=False, family=family))).start()
    with Capture(a) as capture:
        assert ping(a, b.inner4, "-Q", 0xB8 | 2)
    assert capture.of_type(INITIATION)[0].traffic_class == 0x88
    data = [p for p in capture.of_type(TRANSPORT, outgoing=True) if len(p.payload) > 48]
    assert [p.traffic_class for p in data] == [2]


@pytest.mark.parametrize(("sent", "delivered"), [(0, 0), (1, 3), (2, 3)])
def test_congestion_outside_marks_only_packets_that_can_tell(a, b, sent, delivered):
    tunnel(a, b, pq=False)
    b.nft(
        "table ip ce { chain in { type filter hook input priority 0; iif eth0 ip ecn set ce; }; }"
    )
    with Capture(b, "wg0") as capture:
        assert ping(a, b.inner4, "-Q", sent)
    assert [p.traffic_class for p in capture.packets if p.source == a.inner4] == [delivered]


def test_a_link_local_endpoint_keeps_its_scope(a, b):
    b.ip("addr add fe80::2/64 dev eth0")
    server = Wgd(b, config(b, peer(a, Endpoint=None))).start()
    Wgd(a, config(a, peer(b, Endpoint=f"[fe80::2%eth0]:{PORT}"))).start()
    wait_for_ping(a, b.inner4)
    assert a.wg("show", "wg0", "endpoints").split()[1] == f"[fe80::2%eth0]:{PORT}"
    assert server.peer()["endpoint"].startswith("[fe80::")


def test_a_host_without_ipv6_runs(a, b):
    Wgd(b, config(b, peer(a))).start()
    wrapper = without_socket(socket.AF_INET6)
    text = config(a, peer(b, AllowedIPs=b.inner4), Address=f"{a.inner4}/24")
    Wgd(a, text, wrapper=wrapper).start()
    wait_for_ping(a, b.inner4)
    assert (a.sh("ss -H4ul | wc -l"), a.sh("ss -H6ul | wc -l")) == ("1", "0")


def test_bad_datagrams_are_counted_by_reason_and_never_answered_or_logged(a, b):
    wgd = Wgd(a, config(a, peer(b, Endpoint=None))).start()
    log = wgd.log

    def drops():
        layers = wgd.status()["drops"].items()
        return {(layer, why): n for layer, counts in layers for why, n in counts.items() if n}

    def message(kind, length):
        return bytes([kind, 0, 0, 0]) + b"x" * (length - 4)

    bad = [message(1, 147), message(1, 148), message(4, 64), message(0x81, 99), message(0x81, 1092)]
    reasons = set()
    with b.socket(socket.AF_INET, socket.SOCK_DGRAM) as stranger, Capture(a) as capture:
        for datagram in bad:
            before = drops()
            for _ in range(3):
                stranger.sendto(datagram, (a.outer4, PORT))

            def counted(before=before):
                return [why for why, n in drops().items() if n == before.get(why, 0) + 3]

            reasons.update(wait_until(counted, f"a count for {datagram[0]:#x} of {len(datagram)}"))
    assert len(reasons) == len(bad)
    assert not [p for p in capture.packets if p.outgoing and p.protocol == socket.IPPROTO_UDP]
    assert wgd.log == log
