"""What a peer may reach and for how long, and wgctl peer set."""

import json
import socket

import pytest

from lab import (
    Capture,
    Stream,
    Wgd,
    config,
    peer,
    ping,
    tcp_transfer,
    wait_for_ping,
    wait_until,
)

OPEN, SHUT = ("10.30.0.1", "fd30::1"), ("10.40.0.1", "fd40::1")
ONLY = "10.30.0.0/24, fd30::/64"
UDP_SEGMENT = 103


def peer_set(daemon, *flags, name="guest", check=True):
    return daemon.host.wgctl(
        "peer", "set", "wg0", name, "--dir", daemon.file.parent, *flags, check=check
    )


def start(a, b, *, pq=False, **keys):
    """b routes all of a's networks to it, as a peer may whatever it was told."""
    a.ip(*(f"address add {address} dev lo" for address in OPEN + SHUT))
    text = config(a, peer(b, pq=pq, **keys)).replace("[Peer]\n", "[Peer]\n# Name = guest\n")
    hub = Wgd(a, text).start()
    Wgd(b, config(b, peer(a, pq=pq, AllowedIPs="10.0.0.0/8, fd00::/8"))).start()
    return hub


@pytest.mark.parametrize("family", [0, 1])
def test_A1_a_restricted_peer_reaches_nothing_else(a, b, family):
    hub = start(a, b, AllowedDestinations=ONLY)
    allowed, other, own = OPEN[family], SHUT[family], (b.inner4, b.inner6)[family]
    wait_for_ping(b, allowed)
    tcp_transfer(b, a, allowed)
    with Capture(a, "wg0") as at_hub, Capture(b, "wg0") as at_peer:
        with Stream(b, a, other, interval=0.001), Stream(b, a, allowed) as stream:
            for _ in range(5):
                hub.reload(hub.file.read_text())
        assert not ping(b, other, "-s", 4000, wait=0.3)
        with b.socket((socket.AF_INET, socket.AF_INET6)[family], socket.SOCK_DGRAM) as merged:
            merged.setsockopt(socket.SOL_UDP, UDP_SEGMENT, 1000)
            merged.sendto(bytes(20000), (other, 9))
        assert not ping(a, own, "-I", other, wait=0.3)
        a.wg("set", "wg0", "peer", b.keys.public, "remove")
        a.wg("set", "wg0", "peer", b.keys.public, "allowed-ips", own, "endpoint", b.endpoint())
        wait_for_ping(a, own, "-I", allowed)
        assert not ping(b, other, wait=0.3)
    assert stream.lost == []
    assert {p.destination for p in at_hub.packets if not p.outgoing} == {allowed}
    assert {p.source for p in at_peer.packets if not p.outgoing} == {allowed}


def test_A1_errors_about_its_own_packets_reach_a_restricted_peer(a, b):
    start(a, b, AllowedDestinations=ONLY)
    a.sysctl("net.ipv4.ip_forward", 1)
    a.sysctl("net.ipv4.icmp_errors_use_inbound_ifaddr", 1)
    a.ip("route add unreachable 10.30.0.9")
    wait_for_ping(b, OPEN[0])
    assert f"From {a.inner4}" in b.run("ping", "-nc1", "-W2", "10.30.0.9", check=False).stdout


@pytest.mark.parametrize("pq", [False, True])
@pytest.mark.parametrize(
    ("pause", "reason", "resume"),
    [(["--disable"], "disabled", ["--enable"]), (["--expires=2s"], "expired", ["--expires=none"])],
)
def test_A2_a_paused_peer_passes_nothing_until_it_is_resumed(a, b, pq, pause, reason, resume):
    hub = start(a, b, pq=pq)
    wait_for_ping(b, a.inner4)
    peer_set(hub, *pause)
    hub.wait_for(b, reason=reason, protection="none")
    assert hub.log.count("reloaded") == 1
    assert not ping(b, a.inner4, wait=0.5)
    a.wg("set", "wg0", "peer", b.keys.public, "remove")
    a.wg("set", "wg0", "peer", b.keys.public, "allowed-ips", b.inner4, "endpoint", b.endpoint())
    assert not ping(a, b.inner4, wait=0.5)
    hub.kill_engine()
    assert not ping(a, b.inner4, wait=0.5)
    assert hub.peer(b)["reason"] == reason
    peer_set(hub, *resume)
    wait_for_ping(b, a.inner4, timeout=5)


@pytest.mark.parametrize("limit", [["--disable", "--name", "gone"], ["--only", ONLY]])
def test_A1_A2_a_reload_that_fails_still_takes_access_away(a, b, limit):
    hub = start(a, b)
    wait_for_ping(b, SHUT[0])
    with a.socket(socket.AF_INET, socket.SOCK_DGRAM) as busy:
        busy.bind(("", 7))
        hub.file.write_text(hub.file.read_text().replace("ListenPort = 51820", "ListenPort = 7"))
        assert "keeps the change" in peer_set(hub, *limit, check=False).stderr
        assert not ping(b, SHUT[0], wait=0.5)
    hub.reload(hub.file.read_text())
    assert hub.peer(b)["allowed_ips"]


def test_a_prefix_that_is_removed_does_not_fall_to_another_peer(lab, a, b):
    sections = [peer(each, pq=False, AllowedIPs="10.9.0.0/24") for each in (lab.host(), b)]
    hub = Wgd(a, config(a, *sections))
    peer_set(hub, "--remove-ips", "10.9.0.0/24", name=b.keys.public)
    assert "10.9.0.0" not in hub.file.read_text()


def test_peer_set_keeps_the_session_and_the_comments_and_can_be_run_twice(a, b):
    hub = start(a, b, pq=True)
    hub.reload(hub.file.read_text() + "# Her desk is by the window.\n")
    wait_for_ping(b, a.inner4)
    changes = ("--add-ips", "10.9.0.0/24", "--remove-ips", b.inner6, "--keepalive", 25, "--json")
    with Stream(b, a, a.inner4) as stream:
        runs = [json.loads(peer_set(hub, *changes).stdout)["changed"] for _ in range(2)]
        peer_set(hub, "--name", "ana")
    assert (runs, stream.lost, hub.exchanges(b) <= 2) == ([True, False], [], True)
    now = hub.peer(b)
    assert (now["name"], now["persistent_keepalive"]) == ("ana", 25)
    assert set(now["allowed_ips"]) == {f"{b.inner4}/32", "10.9.0.0/24"}
    assert "by the window" in hub.file.read_text()


def test_only_restricts_a_running_peer_and_none_lifts_that(a, b):
    hub = start(a, b)
    wait_for_ping(b, SHUT[0])
    peer_set(hub, "--only", ONLY)
    assert (ping(b, OPEN[0]), ping(b, SHUT[0], wait=0.3)) == (1, 0)
    peer_set(hub, "--only", "none")
    wait_until(lambda: ping(b, SHUT[0], wait=0.3), "the rest to answer again")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ((), "say what to change"),
        (("--only", ""), "needs an address"),
        (("--expires", "soon"), "not a time"),
        (("--keepalive", "1\nPostUp = id"), "control character"),
        (("--endpoint", "nowhere"), "nothing was written"),
        (("--remove-ips", "10.9.0.5"), "part of a wider prefix"),
        (("--disable", "--enable"), "not both"),
    ],
)
def test_a_bad_change_leaves_the_file_alone(a, b, flags, said):
    text = config(a, peer(b, pq=False, AllowedIPs="10.9.0.0/24"))
    hub = Wgd(a, text)
    result = peer_set(hub, *flags, name=b.keys.public, check=False)
    assert (result.returncode, said in result.stderr, hub.file.read_text()) == (2, True, text)


def test_a_new_client_gets_routes_that_match_its_restriction(a, b):
    a.wgctl("init", "wg0", "--address", "10.7.0.1/24", "--endpoint", a.endpoint())
    phone = a.wgctl("peer", "new", "wg0", "phone", "--only", "10.30.0.0/24").stdout
    assert "AllowedIPs = 10.30.0.0/24\n" in phone
    for flags in (("--only", "10.31.0.0/24"), ("--replace",)):
        assert "route to us: 10.31.0.0/24\n" in a.wgctl("invite", "wg0", "guest", *flags).stderr
    assert a.path("/etc/wireguard/wg0.conf").read_text().count("AllowedDestinations") == 2


def test_by_default_a_client_stays_in_reach_and_reaches_the_office(a, b):
    file = "/etc/wireguard/wg0.conf"
    a.wgctl("init", "wg0", "--address", "10.7.0.1/24", "--endpoint", a.endpoint())
    b.wgctl("init", "wg0", "--address", "10.7.0.2/24")
    for host, other, flags in ((a, b, ["--allowed-ips", "10.30.0.0/24"]), (b, a, [])):
        card = host.write("card", other.path("/etc/wireguard/wg0.card").read_text())
        host.wgctl("peer", "add", "wg0", card, *flags)
    assert "PersistentKeepalive = 25" in b.path(file).read_text()
    assert "PersistentKeepalive" not in a.path(file).read_text()
    assert "AllowedIPs = 10.7.0.0/24, 10.30.0.0/24\n" in a.wgctl("peer", "new", "wg0", "p").stdout


def test_A1_save_config_does_not_let_wg_erase_a_peers_limits(a, b):
    start(a, b, AllowedDestinations=ONLY).stop()
    hub = Wgd(a, config(a, peer(b, pq=False, AllowedDestinations=ONLY), SaveConfig="true")).start()
    a.wg("set", "wg0", "peer", b.keys.public, "remove")
    hub.request("save=1")
    a.wg("set", "wg0", "peer", b.keys.public, "allowed-ips", b.inner4, "endpoint", b.endpoint())
    a.wgctl("reload", "wg0")
    assert ONLY in hub.file.read_text()
    assert hub.peer(b)["reason"] == "disabled"
    assert not ping(b, SHUT[0], wait=0.5)
