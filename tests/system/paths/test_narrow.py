"""Paths that lose large datagrams, and an MTU that follows the route."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count, islice

import pytest

from lab import (
    StockWireGuard,
    Wgd,
    config,
    holds_for,
    peer,
    ping,
    tcp_transfer,
    tunnel,
    udp_transfer,
    wait_for_ping,
    wait_until,
)
from lab.doctor import Report
from lab.network import FAR, FAR_ENDPOINT, mtu
from lab.paths import FRAGMENTS, LARGE, join_by_router, losing, send_singly


def carries_everything(a, b):
    for sender, receiver in (a, b), (b, a):
        tcp_transfer(sender, receiver, receiver.inner4)
        tcp_transfer(sender, receiver, receiver.inner6)
        udp_transfer(sender, receiver, receiver.inner4, sizes=(1420 - 28, 5000))
        assert ping(sender, receiver.inner6, "-M", "do", "-s", 1420 - 48, count=20) == 20
        assert mtu(sender) == 1420


@pytest.mark.parametrize(("family", "fit"), [(4, 1216), (6, 1200)])
@pytest.mark.parametrize("pq", [True, False])
def test_P1_a_path_that_drops_large_datagrams(a, b, pq, family, fit):
    send_singly(a, b)
    with losing(LARGE, a, b):
        client, server = tunnel(a, b, pq=pq, family=family)
        carries_everything(a, b)
        client.wait_for(path_mtu=fit)
        server.wait_for(path_mtu=fit)
        assert f"path MTU: {fit} bytes" in client.log
        assert f"path MTU {fit}" in client.wgctl("status")
        report = Report(a)
        assert not report.causes
        assert any(f"over {fit} bytes" in note["text"] for note in report.notes)


def test_a_path_that_drops_only_fragments(lab):
    a, router, b = lab.host(), lab.host(), lab.host()
    join_by_router(a, router, b, 1400)
    with losing(FRAGMENTS, a, b):
        client, _ = tunnel(a, b)
        carries_everything(a, b)
        client.wait_for(path_mtu=1328)


def test_each_direction_has_its_own_limit(a, b):
    send_singly(a, b)
    with losing(LARGE, b):
        client, server = tunnel(a, b)
        carries_everything(a, b)
        client.wait_for(path_mtu=1216)
        server.wait_for(path_mtu=1420)


def test_a_limit_that_falls_in_mid_transfer(a, b):
    send_singly(a, b)
    client, _ = tunnel(a, b)
    a.run(
        "tc",
        "qdisc",
        "add",
        "dev",
        "eth0",
        "root",
        "tbf",
        "rate",
        "20mbit",
        "burst",
        "32k",
        "latency",
        "20ms",
    )
    with ThreadPoolExecutor(1) as pool:
        transfer = pool.submit(tcp_transfer, a, b, b.inner4, 12 << 20)
        client.wait_for(path_mtu=1420)
        with losing(LARGE, a, b):
            assert not transfer.done()
            transfer.result()
            client.wait_for(path_mtu=1216)


def test_tcp_goes_in_smaller_segments_rather_than_pieces(a, b):
    send_singly(a, b)
    with losing(LARGE, a, b):
        client, _ = tunnel(a, b)
        tcp_transfer(a, b, b.inner4)
        client.wait_for(path_mtu=1216)
        b.nft(
            "table inet t { counter halves {}; chain in { type filter hook input priority 0;"
            "iifname eth0 meta length 760-820 counter name halves; }; }"
        )
        before = b.counter("eth0", "rx_packets")
        tcp_transfer(a, b, b.inner4, 8 << 20)
        halves = int(b.sh("nft list counter inet t halves").split("packets ")[1].split()[0])
        assert halves < (b.counter("eth0", "rx_packets") - before) / 10


@pytest.mark.parametrize("is_slow", [False, True])
def test_pieces_keep_their_place_among_whole_packets(a, b, is_slow):
    send_singly(a, b)
    if is_slow:
        a.sh("tc qdisc add dev eth0 root tbf rate 2mbit burst 4k latency 2s")
    with (
        losing(LARGE, a, b),
        a.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender,
        b.socket(socket.AF_INET, socket.SOCK_DGRAM) as receiver,
    ):
        client, _ = tunnel(a, b)
        wait_for_ping(a, b.inner4, "-s", 1392)
        receiver.bind(("", 9))
        numbers, arrived = count(), []

        def burst():
            for n in islice(numbers, 12):
                sender.sendto(n.to_bytes(1392 if n % 3 else 100, "little"), (b.inner4, 9))
            arrived.append(receiver.recv(8))
            return client.peer()["paced"] or not is_slow

        wait_until(burst, "the queue to build up")
        burst()
        burst()
        receiver.settimeout(1)
        with suppress(TimeoutError):
            while True:
                arrived.append(receiver.recv(8))
    order = [int.from_bytes(each, "little") for each in arrived]
    assert len(order) >= 24
    assert order == sorted(order)


def test_doctor_finds_the_mtu_for_a_stock_peer(a, b):
    send_singly(a, b)
    StockWireGuard(b, config(b, peer(a, pq=False)))
    wgd = Wgd(a, config(a, peer(b, pq=False), Address=f"{a.inner4}/24")).start()
    with losing(LARGE, b):
        wait_for_ping(a, b.inner4)
        (finding,) = Report(a).findings
        assert (finding["symptom"], wgd.peer()["path_mtu"]) == ("large_packets_lost", None)
        assert "MTU = 1216" in finding["text"]
        a.wgctl(*finding["command"].split()[1:])
        tcp_transfer(a, b, b.inner4)
        assert not Report(a).causes


@pytest.fixture
def laptop(a, b):
    """Reaches b by Ethernet, and has a phone with a smaller MTU at hand."""
    a.connect("phone", b, "phone")
    a.ip("link set phone mtu 1400", "addr add 198.18.0.1/24 dev phone")
    b.ip("addr add 198.18.0.2/24 dev phone", f"addr add {FAR[4]} dev lo")
    a.ip(f"route add default via {b.outer4}")
    return lambda **keys: Wgd(a, config(a, peer(b, Endpoint=FAR_ENDPOINT[4]), **keys)).start()


def test_the_automatic_mtu_follows_the_route(a, b, laptop):
    wgd = laptop(Address=f"{a.inner4}/24", PostUp=f"ip addr add {a.inner6} dev %i")
    assert mtu(a) == 1420
    a.ip("route replace default via 198.18.0.2")
    wait_until(lambda: mtu(a) == 1320, "the phone's MTU")
    a.ip("link set phone mtu 1300")
    wait_until(lambda: mtu(a) == 1280, "the least that IPv6 takes")
    wgd.kill()
    wgd.start()
    a.ip(f"route replace default via {b.outer4}")
    wait_until(lambda: mtu(a) == 1420, "Ethernet's MTU")


@pytest.mark.parametrize("by", ["file", "hand"])
def test_an_mtu_that_somebody_chose_stays(a, laptop, by):
    laptop(MTU=1410 if by == "file" else None)
    a.ip("link set wg0 mtu 1410", "route replace default via 198.18.0.2")
    holds_for(lambda: mtu(a) == 1410, "the MTU", 1.5)
