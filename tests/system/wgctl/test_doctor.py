"""Each fault is staged for real, and `wgctl doctor` must name it, and not the excluded causes."""

import time

import pytest

from lab import (
    StockWireGuard,
    Wgd,
    built,
    config,
    peer,
    peer_program,
    ping,
    random_key,
    render,
    tunnel,
    wait_for_ping,
    wait_until,
)
from lab.doctor import Report

ROSENPASS_CAUSES = {
    "no_rosenpass",
    "wrong_rosenpass_key",
    "preshared_key_differs",
    "profile_differs",
}


def keep_pinging(host, address):
    host.spawn("ping", "-nq", "-i", "0.2", "-w", "60", address)


def wait_for_a_rosenpass_drop(daemon):
    wait_until(lambda: any(daemon.status()["drops"]["rosenpass"].values()), "a first message")


def drop(host, match):
    chain = f"chain c {{ type filter hook prerouting priority -500; {match} drop; }}"
    host.nft(f"table inet t {{ {chain}; }}")


@pytest.mark.parametrize(("pq", "family"), [(True, 4), (True, 6), (False, 4)])
def test_a_healthy_tunnel_has_no_findings(a, b, pq, family):
    tunnel(a, b, pq=pq, family=family)
    for host in a, b:
        assert host.wgctl("doctor", "wg0").stdout == "wg0: nothing wrong found\n"


def test_a_healthy_full_tunnel_has_no_findings(a, b):
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    Wgd(a, config(a, peer(b, AllowedIPs="0.0.0.0/0"), Address="10.0.0.3/24")).start()
    b.ip("addr add 10.0.0.1/24 dev wg0")
    b.wg("set", "wg0", "peer", a.keys.public, "allowed-ips", "10.0.0.3/32")
    assert a.wgctl("doctor", "wg0").stdout == "wg0: nothing wrong found\n"


def test_a_healthy_stock_peer_has_no_findings(a, b):
    StockWireGuard(b, config(b, peer(a, pq=False, Endpoint=None)))
    Wgd(a, config(a, peer(b, pq=False))).start()
    assert a.wgctl("doctor", "wg0").stdout == "wg0: nothing wrong found\n"


def test_a_peer_that_ignores_pings_is_no_finding(a, b):
    tunnel(a, b)
    b.sysctl("net.ipv4.icmp_echo_ignore_all", 1)
    b.sysctl("net.ipv6.icmp.echo_ignore_all", 1)
    report = Report(a)
    assert not report.findings
    assert "does not answer pings" in report.notes[0]["text"]


def test_a_closed_port(a, b):
    Wgd(a, config(a, peer(b))).start()
    report = Report(a)
    assert report.causes == {"endpoint_unreachable"}
    assert f"{b.endpoint()}: nothing listens" in report.text


def test_silence_gets_every_cause_that_it_could_have(a, b):
    drop(b, "udp dport 51820")
    Wgd(a, config(a, peer(b))).start()
    assert Report(a).causes == {"endpoint_unreachable"} | ROSENPASS_CAUSES


def test_a_peer_that_died_while_its_session_lives(a, b):
    client, _ = tunnel(a, b)
    drop(b, "udp dport 51820")
    assert client.peer()["protection"] == "post-quantum"
    assert Report(a).causes == {"endpoint_unreachable", "wrong_wireguard_key"}


def test_a_peer_that_stopped_while_its_key_lives(a, b):
    def start(host, other, endpoint):
        own = {"RosenpassSecretKey": host.keys.pqsk, "RosenpassPublicKey": host.keys.pqpk}
        its = {"RosenpassPublicKey": other.keys.pqpk, "RosenpassEndpoint": endpoint}
        text = render(own | {"RosenpassListenPort": 9999}, its | {"RosenpassKeyOut": "key"})
        return Wgd.keys_only(host, text).start()

    server = start(b, a, None)
    client = start(a, b, b.endpoint(port=9999))
    client.wait_for(protection="post-quantum")
    assert not Report(a, "--socket", client.socket_path, name="rp").findings
    server.stop()
    report = Report(a, "--socket", client.socket_path, name="rp")
    assert report.causes == {"endpoint_unreachable"}
    assert ":9999: nothing listens" in report.text


@pytest.mark.parametrize("wrong_on", ["caller", "called"])
def test_a_wrong_wireguard_key(lab, a, b, wrong_on):
    wrong = {"PublicKey": lab.host().keys.public}
    Wgd(b, config(b, peer(a, Endpoint=None, **(wrong if wrong_on == "called" else {})))).start()
    Wgd(a, config(a, peer(b, **(wrong if wrong_on == "caller" else {})))).start()
    assert Report(a).causes == {"wrong_wireguard_key", "hybrid_lost", "our_clock_went_back"}
    assert Report(b).causes == {"wrong_wireguard_key"}


@pytest.mark.parametrize(
    ("wrong_on", "seen_by_called"),
    [("caller", {"wrong_rosenpass_key", "profile_differs"}), ("called", {"wrong_rosenpass_key"})],
)
def test_a_wrong_rosenpass_key(lab, a, b, wrong_on, seen_by_called):
    wrong = {"RosenpassPublicKey": lab.host().keys.pqpk}
    caller = peer(a, Endpoint=None, **(wrong if wrong_on == "called" else {}))
    server = Wgd(b, config(b, caller)).start()
    Wgd(a, config(a, peer(b, **(wrong if wrong_on == "caller" else {})))).start()
    wait_for_a_rosenpass_drop(server)
    assert Report(b).causes == seen_by_called
    assert "wrong_rosenpass_key" in Report(a).causes


def test_a_preshared_key_that_differs(a, b):
    server = Wgd(b, config(b, peer(a, Endpoint=None))).start()
    Wgd(a, config(a, peer(b, PresharedKey=random_key()))).start()
    server.wait_for(reason="psk_differs")
    assert Report(b).causes == {"preshared_key_differs"}


def test_a_classical_preshared_key_that_differs(a, b):
    Wgd(b, config(b, peer(a, pq=False, Endpoint=None))).start()
    Wgd(a, config(a, peer(b, pq=False, PresharedKey=random_key()))).start()
    assert Report(a).causes == {"preshared_key_differs", "one_way_loss"}


@pytest.mark.parametrize("profile", ["v03-188", "v02-156"])
def test_a_profile_that_differs(a, b, profile):
    server = Wgd(b, config(b, peer(a, Endpoint=None))).start()
    Wgd(a, config(a, peer(b, RosenpassProtocol=profile))).start()
    wait_for_a_rosenpass_drop(server)
    causes = Report(b).causes
    assert "profile_differs" in causes
    assert causes <= {"profile_differs", "wrong_rosenpass_key"}


def test_a_peer_without_rosenpass(a, b):
    daemon = Wgd(a, config(a, peer(b, Endpoint=None))).start()
    StockWireGuard(b, config(b, peer(a, pq=False)))
    keep_pinging(b, a.inner4)
    daemon.wait_for(reason="wireguard_only")
    assert Report(a).causes == ROSENPASS_CAUSES


def test_calling_a_peer_without_rosenpass(a, b):
    StockWireGuard(b, config(b, peer(a, pq=False, Endpoint=None)))
    Wgd(a, config(a, peer(b, RosenpassEndpoint=b.endpoint(port=9999)))).start()
    assert Report(a).causes == {"no_rosenpass", "endpoint_unreachable"}


def test_packets_from_outside_allowed_ips(a, b):
    tunnel(a, b)
    a.ip("addr add 10.5.5.5/32 dev wg0")
    assert not ping(a, b.inner4, "-I", "10.5.5.5", wait=0.3)
    report = Report(b)
    assert report.causes == {"outside_allowed_ips"}
    assert "10.5.5.5" in report.text
    assert "cause: the peer sends from" in b.wgctl("doctor", "wg0", check=False).stdout


@pytest.mark.parametrize("family", [4, 6])
def test_a_path_that_loses_large_packets(a, b, family):
    allowed = {"AllowedIPs": f"{b.inner(family)}"}
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    Wgd(a, config(a, peer(b, **allowed), Hybrid="false")).start()  # So nothing is probed.
    drop(b, "iifname eth0 meta length > 1400")
    report = Report(a)
    assert report.causes == {"path_mtu"}
    assert "1420 bytes are lost; 1328 get through" in report.text


def test_a_router_with_a_small_mtu(lab):
    a, router, b = lab.host(), lab.host(), lab.host()
    router.connect("left", a, "eth0")
    router.connect("right", b, "eth0")
    router.sysctl("net.ipv4.ip_forward", 1)
    router.ip(f"addr add {router.outer4} dev lo", "link set right mtu 1300")
    for host, link in (a, "left"), (b, "right"):
        router.ip(f"route add {host.outer4} dev {link}")
        host.ip(
            f"addr add {host.outer4} dev eth0",
            f"route add default via {router.outer4} dev eth0 onlink",
        )
    b.ip("link set eth0 mtu 1300")
    tunnel(a, b, MTU=1420)
    report = Report(a)
    assert report.causes == {"path_mtu"}
    assert "1240 would fit" in report.text


def test_a_clock_that_went_back(a, b):
    server = Wgd(b, config(b, peer(a, pq=False, Endpoint=None))).start()
    text = config(a, peer(b, pq=False))
    first = StockWireGuard(a, text, "boringtun-cli")
    wait_for_ping(a, b.inner4)
    first.process.stop()
    program = f"{peer_program('boringtun-cli')} --disable-drop-privileges"
    late = f'#!/bin/sh\nexec faketime -f -1h {program} "$@"\n'
    StockWireGuard(a, text, a.write("boringtun-an-hour-late", late, 0o755))
    keep_pinging(a, b.inner4)

    def refused_well_after_the_handshake():
        status = server.peer()
        age = status["old_timestamp_age"]
        return age is not None and time.time() - age > status["latest_handshake"] + 4

    wait_until(refused_well_after_the_handshake, "an old timestamp")
    assert Report(b).causes == {"peer_clock_went_back", "replay"}


@pytest.mark.parametrize(
    ("family", "setting"), [(4, "ipv4.ip_forward"), (6, "ipv6.conf.all.forwarding")]
)
def test_a_hub_that_does_not_forward(lab, family, setting):
    hub, left, right = lab.lan(3)
    callers = peer(left, Endpoint=None), peer(right, Endpoint=None)
    Wgd(hub, config(hub, *callers, Gateway="off")).start()
    for host in left, right:
        Wgd(host, config(host, peer(hub, AllowedIPs="10.0.0.0/24, fd00::/64"))).start()
        wait_for_ping(host, hub.inner4)
    assert not Report(hub).findings
    assert not ping(left, right.inner(family), wait=0.3)
    keep_pinging(left, right.inner(family))
    report = Report(hub)
    assert report.causes == {"forwarding_off"}
    assert setting in report.text
    hub.sysctl(f"net.{setting}", 1)
    assert not Report(hub).findings


def test_a_gateway_with_nat_that_does_not_forward(a, b):
    nat = "nft 'table ip t { chain c { type nat hook postrouting priority 100; masquerade; }; }'"
    Wgd(a, config(a, peer(b, Endpoint=None), PostUp=nat)).start()
    assert Report(a).causes == {"forwarding_off"}


@pytest.mark.parametrize("running", [True, False])
def test_a_name_that_does_not_resolve(a, b, running):
    daemon = Wgd(a, config(a, peer(b, Endpoint="hub.invalid:51820")))
    if running:
        daemon.start()
    report = Report(a, "--dir", a.directory)
    assert report.causes == {"name_unresolved"} | (set() if running else {"not_running"})
    assert "hub.invalid" in report.text


def test_a_key_file_that_keeps_the_daemon_from_starting(a, b):
    Wgd(a, config(a, peer(b), RosenpassSecretKey="absent.pqsk"))
    report = Report(a, "--dir", a.directory)
    assert report.causes == {"not_running", "bad_file"}
    assert "absent.pqsk" in report.text


def test_a_key_file_that_would_block_its_peer_at_the_next_start(a, b):
    daemon, _ = tunnel(a, b)
    daemon.file.write_text(config(a, peer(b, RosenpassPublicKey="absent.pqpk")))
    report = Report(a)
    assert (report.causes, "absent.pqpk" in report.text) == ({"bad_file", "not_reloaded"}, True)


@pytest.mark.parametrize("key", ["RosenpassSecretKey", "RosenpassPublicKey"])
def test_credentials_are_noted_and_the_other_key_files_still_checked(a, b, key):
    daemon, _ = tunnel(a, b)
    daemon.file.write_text(config(a, peer(b), **{key: "%d/key"}))
    report = Report(a)
    assert (report.causes, "key files not checked" in str(report.notes)) == (set(), True)
    daemon.file.write_text(config(a, peer(b, RosenpassPublicKey="absent.pqpk"), **{key: "%d/key"}))
    report = Report(a)
    assert (report.causes, "absent.pqpk" in report.text) == ({"bad_file"}, True)


@pytest.mark.parametrize("key", ["RosenpassSecretKey", "Table"])
def test_a_credential_hides_no_other_fault(a, b, key):
    Wgd(a, config(a, peer(b), RosenpassPublicKey="%d/key", **{key: "absent"}))
    report = Report(a, "--dir", a.directory)
    assert ("bad_file" in report.causes, key in report.text) == (True, True)


def test_a_key_file_that_doctor_may_not_read_is_no_fault(a, b):
    secret = a.write("closed.pqsk", "", mode=0)
    Wgd(a, config(a, peer(b), RosenpassSecretKey=secret))
    powerless = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", built("wgctl")]
    said = a.run(*powerless, "doctor", "wg0", "--json", "--dir", a.directory, check=False).stdout
    assert ("bad_file" in said, "key files not checked" in said) == (False, True)


def test_a_link_that_is_down_and_a_file_that_broke(a, b):
    daemon = Wgd(a, config(a, peer(b, Endpoint=None))).start()
    a.ip("link set wg0 down")
    daemon.file.write_text("[Interface]\nMTU = x\n")
    daemon.wait_for(reason="link_down")
    assert Report(a).causes == {"link_down", "bad_file"}
