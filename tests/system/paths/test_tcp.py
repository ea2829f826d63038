"""TCP, where UDP is blocked."""

import json
import os
import resource
import signal
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from lab import (
    StockWireGuard,
    Stream,
    Wgd,
    built,
    config,
    holds_for,
    peer,
    peer_program,
    ping,
    tcp_transfer,
    udp_transfer,
    wait_for_ping,
    wait_until,
)
from lab.dns import NameServer
from lab.doctor import Report
from lab.host import children
from lab.leaks import Chatter, Judge, far_peer
from lab.network import FAR, WORLD
from lab.paths import TCP_PORT, UDP, Relay, losing
from lab.usage import descriptors, heap_kib, status_field, writable_memory

CONF = "/etc/wireguard/wg0.conf"


def serve(hub, *clients, pq=True):
    peers = (peer(client, pq=pq, Endpoint=None) for client in clients)
    return Wgd(hub, config(hub, *peers, TcpListenPort=TCP_PORT)).start()


def call(client, hub, family=4, **keys):
    section = peer(hub, family=family, TcpEndpoint=hub.endpoint(family, TCP_PORT), **keys)
    return Wgd(client, config(client, section)).start()


def doorman(wgd):
    def find():
        names = {pid: Path(f"/proc/{pid}/comm").read_text() for pid in children(wgd.process.pid)}
        return next((pid for pid, name in names.items() if name == "wgd-doorman\n"), None)

    return wait_until(find, "a doorman")


def has_ended(stream):
    try:
        return stream.recv(1, socket.MSG_DONTWAIT) == b""
    except BlockingIOError:
        return False
    except ConnectionResetError:
        return True


def dial(host, hub, source=""):
    stream = host.socket(socket.AF_INET, socket.SOCK_STREAM)
    stream.bind((source, 0))
    stream.connect((hub.outer4, TCP_PORT))
    stream.settimeout(None)
    return stream


@pytest.mark.parametrize(("pq", "family"), [(True, 4), (False, 6)])
def test_the_tunnel_comes_up_without_udp(a, b, pq, family):
    with losing(UDP, a, b):
        server, client = serve(b, a, pq=pq), call(a, b, family, pq=pq)
        wait_for_ping(a, b.inner4)
        for wgd in server, client:
            assert wgd.peer()["transport"] == "tcp"
            assert "ml-kem-768" in wgd.peer()["layers"]
            assert ("rosenpass" in wgd.peer()["layers"]) == pq
        tcp_transfer(a, b, b.inner4, 20 << 20)
        tcp_transfer(b, a, a.inner6, 20 << 20)
        udp_transfer(a, b, b.inner4)
        assert f"{TCP_PORT}/tcp" in client.wgctl("status")
        # What wg saves must lead to a UDP port, or nowhere.
        assert a.wg("show", "wg0", "endpoints").split()[1] == b.endpoint(family)
        assert b.wg("show", "wg0", "endpoints").split()[1] == "(none)"
        report = Report(a)
        assert not report.causes
        assert any("over TCP" in note["text"] for note in report.notes)


def test_udp_comes_first(a, b):
    serve(b, a)
    client = call(a, b)
    wait_for_ping(a, b.inner4)
    assert (client.peer()["transport"], a.sh("ss -Htan")) == ("udp", "")


def test_it_leaves_udp_and_goes_back_without_loss(a, b):
    server, client = serve(b, a), call(a, b)
    wait_for_ping(a, b.inner4)
    with losing(UDP, b):  # The server is still heard, as behind a firewall for what goes out.
        b.spawn("ping", "-w", 40, a.inner4)
        holds_for(lambda: client.peer()["transport"] == "udp", "UDP", 3)  # So that it calls first.
        wait_for_ping(a, b.inner4, timeout=65)
        assert client.peer()["transport"] == "tcp"
    with Stream(a, b, b.inner4, 0.02) as up, Stream(b, a, a.inner4, 0.02) as down:
        client.wait_for(transport="udp", timeout=90)
        server.wait_for(transport="udp")
        wait_until(lambda: not a.sh("ss -Htn state established"), "the stream to be closed", 30)
    assert (up.lost, down.lost) == ([], [])


@pytest.mark.parametrize("deaf", ["client", "server"])
def test_udp_that_works_one_way_is_not_taken(a, b, deaf):
    with losing(UDP, a if deaf == "client" else b):
        server, client = serve(b, a), call(a, b)
        wait_for_ping(a, b.inner4)
        with Stream(a, b, b.inner4, 0.02) as up, Stream(b, a, a.inner4, 0.02) as down:
            a.wg("set", "wg0", "peer", b.keys.public, "endpoint", b.endpoint())  # Tries UDP now.
            holds_for(
                lambda: {w.peer()["transport"] for w in (client, server)} == {"tcp"}, "TCP", 2
            )
        assert (up.lost, down.lost) == ([], [])


def test_a_stream_is_made_again_after_any_crash(a, b):
    server, client = serve(b, a), call(a, b, Endpoint=None, PersistentKeepalive=1)
    for crash in (
        lambda: os.kill(doorman(server), signal.SIGKILL),
        client.kill_engine,
        server.kill_engine,
    ):
        wait_for_ping(a, b.inner4, timeout=40)
        crash()
    wait_for_ping(b, a.inner4, timeout=40)


def test_a_reload_opens_moves_and_closes_the_port(a, b):
    def text(port):
        return config(b, peer(a, Endpoint=None), TcpListenPort=port)

    def ports():
        return [line.split()[3].rpartition(":")[2] for line in b.sh("ss -Htln").splitlines()]

    server = Wgd(b, text(None)).start()
    server.reload(text(TCP_PORT))
    call(a, b, Endpoint=None)
    wait_for_ping(a, b.inner4)
    with b.socket(socket.AF_INET, socket.SOCK_STREAM) as other:
        other.bind(("", 999))
        other.listen()
        server.file.write_text(text(999))
        assert "TCP port 999" in b.wgctl("reload", "wg0", check=False).stderr
    assert ping(a, b.inner4)
    server.reload(text(998))
    wait_until(lambda: ports() == ["998"], "the new port alone")
    server.reload(text(None))
    wait_until(lambda: not ports() and not b.sh("ss -Htn state established"), "no TCP")


@pytest.mark.parametrize("kill_switch", ["true", None])
def test_a_full_tunnel_lets_its_stream_out_and_nothing_else(a, b, world, kill_switch):
    a.sysctl("net.ipv4.conf.all.rp_filter", 1)
    a.write("/etc/resolv.conf", f"nameserver {FAR[4]}\n", 0o644)
    serve(b, a, pq=False)
    section = far_peer(b, Endpoint=None, TcpEndpoint=f"vpn.example.net:{TCP_PORT}")
    with NameServer(b, FAR[4], {"vpn.example.net": [FAR[4]]}):
        Wgd(a, config(a, section, KillSwitch=kill_switch)).start()
        wait_for_ping(a, WORLD[4])
    judge = Judge(b, f"tcp dport {TCP_PORT}", f"ip daddr {FAR[4]} udp dport 53")
    with Chatter(a, *WORLD.values()):
        tcp_transfer(a, b, WORLD[4])
        b.run("ss", "-K", "state", "established")
        wait_for_ping(a, WORLD[6])
    assert judge.count == 0


def test_a_stock_client_behind_a_relay(a, b):
    server = serve(b, a, pq=False)
    with Relay(a, to=b.outer4) as relay:
        StockWireGuard(a, config(a, peer(b, pq=False, Endpoint=relay.udp_address)))
        wait_for_ping(a, b.inner4)
        tcp_transfer(b, a, a.inner4)
        assert server.peer()["transport"] == "tcp"


def test_a_stock_server_behind_a_relay_and_then_without(a, b):
    StockWireGuard(b, config(b, peer(a, pq=False, Endpoint=None)))
    with Relay(b):
        with losing(UDP, a, b):
            client = call(a, b, pq=False)
            wait_for_ping(a, b.inner4)
            tcp_transfer(a, b, b.inner4)
            assert client.peer()["transport"] == "tcp"
        a.wg("set", "wg0", "peer", b.keys.public, "endpoint", b.endpoint())
        client.wait_for(transport="udp")
    assert ping(b, a.inner4)


def test_P3_a_bad_length_ends_only_that_connection(a, b):
    serve(b, a)
    call(a, b, Endpoint=None)
    wait_for_ping(a, b.inner4)
    with dial(a, b) as bad, dial(a, b) as odd, dial(a, b) as idle:
        bad.sendall(bytes(64))
        odd.sendall(b"\0\x40" + bytes(64))
        wait_until(lambda: has_ended(bad), "the end of the bad one", 5)
        assert not has_ended(odd)
        with dial(a, b) as talkative, pytest.raises(ConnectionError):
            talkative.sendall((b"\0\x40" + bytes(64)) * 500_000)
        wait_until(lambda: has_ended(odd) and has_ended(idle), "the strangers' time to run out")
    assert ping(a, b.inner4, count=10) == 10


@pytest.mark.parametrize("first", [b"", b"\xff\xff" + bytes(100)], ids=["idle", "trickling"])
def test_ten_thousand_connections_keep_nobody_out(lab, first):
    hub, by_udp, by_tcp = lab.lan(3)
    server = serve(hub, by_udp, by_tcp)
    call(by_udp, hub)
    wait_for_ping(by_udp, hub.inner4)
    sources = [f"192.0.2.{n}" for n in range(100, 200)]
    by_tcp.ip(*(f"addr add {source}/32 dev eth0" for source in sources))
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    before = heap_kib(server.engine)
    with ExitStack() as crowd, Stream(by_udp, hub, hub.inner4, 0.02) as stream:
        for n in range(10_000):
            # Half of them come from the very address of the real peer.
            stranger = crowd.enter_context(
                dial(by_tcp, hub, sources[n // 2 % 100] if n % 2 else "")
            )
            with suppress(OSError):
                stranger.sendall(first)
            if n == 8000:
                client = call(by_tcp, hub, Endpoint=None, PersistentKeepalive=25)
        wait_for_ping(by_tcp, hub.inner4)
        assert client.peer()["transport"] == "tcp"
        assert len(descriptors(server.engine)) + len(descriptors(doorman(server))) < 1200
        assert heap_kib(server.engine) - before < 16 << 10
    assert stream.lost == []


def test_the_doorman_is_confined_and_holds_no_key(a, b):
    server = serve(b, a)
    call(a, b, Endpoint=None)
    wait_for_ping(a, b.inner4)
    pid = doorman(server)
    assert (status_field(pid, "Seccomp"), int(status_field(pid, "CapEff"), 16)) == ("2", 0)
    assert "0" not in status_field(pid, "Uid").split()
    assert not os.path.exists(f"/proc/{pid}/root/etc")
    assert b.keys.private.encode() not in writable_memory(pid)


def start(host):
    daemon = Wgd(host, "")
    daemon.file, daemon.command = host.path(CONF), [built("wgd"), "-c", CONF]
    return daemon.start()


def init(host, *flags):
    host.wgctl("init", "wg0", "--address", f"{host.inner4}/24", "--name", host.name, *flags)


@pytest.mark.parametrize("blocked", [True, False])
def test_join_works_over_tcp_and_sets_it_up(a, b, blocked):
    init(b, "--endpoint", b.endpoint(), "--tcp-port", TCP_PORT)
    start(b)
    token = b.wgctl("invite", "wg0", "laptop").stdout
    with losing(UDP if blocked else (), a, b):
        a.run(built("wgctl"), "join", "wg0", input=token)
        assert f"TcpEndpoint = {b.endpoint(4, TCP_PORT)}" in a.path(CONF).read_text()
        client = start(a)
        wait_for_ping(a, b.inner4)
        assert client.peer()["transport"] == ("tcp" if blocked else "udp")


def test_a_card_carries_the_port_only_if_there_is_one(a, b):
    def add(*flags, program=None):
        card = b.path("/etc/wireguard/wg0.card").read_text()
        command = program or built("wgctl"), "peer", "add", "wg0", a.write("card", card), *flags
        return a.run(*command).stdout

    init(a)
    init(b, "--endpoint", b.endpoint())
    add(program=peer_program("wgd-release") / "wgctl")
    b.wgctl("set", "wg0", "--tcp-port", TCP_PORT)
    assert json.loads(add("--json"))["differs"] == ["tcp_endpoint"]
    add("--replace")
    assert f"TcpEndpoint = {b.endpoint(4, TCP_PORT)}" in a.path(CONF).read_text()
    a.wgctl("peer", "set", "wg0", "b", "--tcp-endpoint", "none")
    assert "Tcp" not in a.path(CONF).read_text()


@pytest.mark.parametrize(
    ("lost", "is_blamed"), [(("meta l4proto udp",), True), (("ip saddr 0/0",), False), (UDP, False)]
)
def test_doctor_tells_no_udp_from_no_host(a, b, lost, is_blamed):
    serve(b, a, pq=False)
    with losing(lost, b):
        Wgd(a, config(a, peer(b, pq=False, PersistentKeepalive=1))).start()
        causes = Report(a).causes
    assert ("udp_blocked" in causes, "endpoint_unreachable" in causes) == (is_blamed, not is_blamed)


def test_doctor_tries_the_tcp_endpoint_while_udp_works(a, b):
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    call(a, b)
    wait_for_ping(a, b.inner4)
    assert Report(a).causes == {"tcp_closed"}
