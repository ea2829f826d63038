"""A NAT that is stuck, a hub that has rebooted, and an address family that is dead."""

import shutil

import pytest

from lab import PORT, Capture, Wgd, config, holds_for, peer, wait_for_ping, wait_until
from lab.capture import INIT_HELLO, INITIATION
from lab.doctor import Report
from lab.leaks import far_peer, serve
from lab.paths import UDP, losing


def test_only_a_port_that_nobody_chose_is_given_up(lab):
    other, hub, drawn, fixed, heard = lab.lan(5)
    callers = [peer(host, Endpoint=None) for host in (drawn, fixed, heard)]
    for server in hub, other:
        Wgd(server, config(server, *callers)).start()
    ours, its = peer(hub, PersistentKeepalive=1), peer(other, PersistentKeepalive=120)
    clients = [
        Wgd(drawn, config(drawn, ours, ListenPort=None)).start(),
        Wgd(fixed, config(fixed, ours)).start(),
        Wgd(heard, config(heard, ours, its, ListenPort=None)).start(),
    ]

    def ports():
        return [client.status()["listen_port"] for client in clients]

    before = ports()
    wait_for_ping(drawn, hub.inner4)
    with losing(tuple(f"udp sport {port}" for port in before), hub):
        wait_for_ping(drawn, hub.inner4, timeout=120)
        assert ports()[0] != before[0]
        holds_for(lambda: ports()[1:] == before[1:], "the other ports", 8)


@pytest.mark.parametrize("pq", [True, False])
def test_an_idle_client_notices_that_its_hub_has_rebooted(a, b, pq):
    hub = Wgd(b, config(b, peer(a, pq=pq, Endpoint=None))).start()
    Wgd(a, config(a, peer(b, pq=pq, PersistentKeepalive=3))).start()
    wait_for_ping(a, b.inner4)
    holds_for(lambda: hub.peer()["endpoint"], "the session", 12)  # Until nothing awaits an answer.
    hub.kill()
    b.ip("link del wg0")
    shutil.rmtree(b.path("/run/wgd"))
    assert not hub.start().peer()["endpoint"]
    wait_for_ping(b, a.inner4, timeout=3 + 15 + 10)


@pytest.mark.parametrize("dead", ["ip", "ip6"])
@pytest.mark.parametrize("pq", [True, False])
def test_the_other_family_is_tried_before_the_first_again(a, b, pq, dead):
    a.write("/etc/hosts", f"{b.outer4} hub.example\n{b.outer6} hub.example\n", 0o644)
    Wgd(b, config(b, peer(a, pq=pq, Endpoint=None))).start()
    section = peer(b, pq=pq, Endpoint=f"hub.example:{PORT}", PersistentKeepalive=25)
    with losing((f"{dead} version 0-15 udp dport {PORT}",), b), Capture(a) as capture:
        client = Wgd(a, config(a, section)).start()
        wait_until(lambda: client.peer()["latest_handshake"], "a handshake")
    calls = capture.of_type(INIT_HELLO if pq else INITIATION, outgoing=True)
    # One try is two initiations, or the InitHellos of 750 ms.
    assert sum((":" in call.destination) == (dead == "ip6") for call in calls) <= 2
    assert ("[" in client.peer()["endpoint"]) == (dead == "ip")
    wait_for_ping(a, b.inner4)


def test_a_full_tunnel_whose_hub_has_gone_is_not_called_healthy(a, b, world):
    serve(b, a)
    Wgd(a, config(a, far_peer(b), Address=f"{a.inner4}/32")).start()
    wait_for_ping(a, b.inner4)
    with losing(UDP, a, b):
        assert "endpoint_unreachable" in Report(a).causes
        a.spawn("ping", "-w", 60, b.inner4)
        wait_until(lambda: a.wgctl("check", check=False).returncode == 1, "check to fail", 45)
