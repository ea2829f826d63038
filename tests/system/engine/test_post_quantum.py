"""The built-in Rosenpass between two wgd."""

import json
import os
import socket

import pytest

from lab import (
    PORT,
    Capture,
    StockWireGuard,
    Stream,
    Wgd,
    config,
    holds_for,
    peer,
    ping,
    random_key,
    tunnel,
    wait_for_ping,
    wait_until,
)
from lab.capture import EMPTY_DATA, INIT_CONF, INIT_HELLO, RESP_HELLO, TRANSPORT
from lab.network import ROSENPASS, dropping

# With the length of InitHello.
PROFILES = {"v02-188": 1092, "v03-188": 1092, "v02-156": 1060, "v03-156": 1060}


def assert_no_data_passes(a, b):
    with Capture(a) as capture, Stream(a, b, b.inner4) as out, Stream(b, a, a.inner4) as back:
        wait_until(lambda: out.sent > 200, "a second of traffic")
    assert not out.received
    assert not back.received
    assert not capture.of_type(TRANSPORT)


def test_both_protocols_share_one_port(a, b):
    with Capture(a) as capture:
        tunnel(a, b)
    datagrams = [p for p in capture.packets if p.protocol == socket.IPPROTO_UDP]
    assert [p.type for p in datagrams[:4]] == [INIT_HELLO, RESP_HELLO, INIT_CONF, EMPTY_DATA]
    assert {(p.source_port, p.destination_port) for p in datagrams} == {(PORT, PORT)}


def test_wgctl_reports_a_protected_peer(a, b):
    wgd, _ = tunnel(a, b)
    (interface,) = json.loads(a.wgctl("status", "--json").stdout)
    (shown,) = interface["peers"]
    assert (interface["name"], interface["config"]) == ("wg0", str(wgd.file))
    assert (shown["public_key"], shown["protection"]) == (b.keys.public, "post-quantum")
    assert shown["rosenpass"]["exchanges"] == 1
    assert "post-quantum" in a.wgctl("status").stdout


def test_r13_rotations_from_either_side_lose_no_packet(a, b):
    client, server = tunnel(a, b)
    with Stream(a, b, b.inner4, 0.001) as out, Stream(b, a, a.inner6, 0.001) as back:
        for daemon in [client, server] * 4:
            before = daemon.exchanges()
            daemon.rekey()
            assert daemon.exchanges() == before + 1
    assert out.received
    assert out.lost == back.lost == []


def test_r10_nothing_passes_while_rosenpass_is_dropped(a, b):
    with dropping(ROSENPASS, a, b):
        daemons = [Wgd(a, config(a, peer(b))).start(), Wgd(b, config(b, peer(a))).start()]
        assert_no_data_passes(a, b)
        for daemon in daemons:
            wait_until(
                lambda d=daemon: d.peer()["reason"] in ("exchange_unanswered", "wireguard_only"),
                "the reason",
            )
        assert daemons[0].peer()["protection"] == "none"
        assert daemons[0].peer()["reason_text"] in a.wgctl("status").stdout
    wait_for_ping(a, b.inner4, timeout=40)


@pytest.mark.parametrize(
    ("fault", "reasons"),
    [
        ("RosenpassPublicKey", {"exchange_unanswered"}),
        ("PresharedKey", {"psk_differs"}),
        ("RosenpassProtocol", {"profile_differs"}),
    ],
)
def test_r1_a_wrong_key_or_profile_passes_nothing_and_status_says_why(lab, a, b, fault, reasons):
    wrong = {
        "RosenpassPublicKey": lab.host().keys.pqpk,
        "PresharedKey": random_key(),
        "RosenpassProtocol": "v03-156",
    }
    server = Wgd(b, config(b, peer(a, **{fault: wrong[fault]}))).start()
    Wgd(a, config(a, peer(b))).start()
    assert_no_data_passes(a, b)
    wait_until(lambda: server.peer()["reason"] in reasons, str(reasons))
    assert server.peer()["protection"] == "none"
    if fault == "RosenpassProtocol":
        assert server.peer()["rosenpass"]["profile_seen"] == "v02-188"
        for text in (server.log, b.wgctl("status").stdout):
            assert "v02-188" in text
            assert "v03-156" in text


@pytest.mark.full
def test_r10_traffic_stops_180_s_after_the_last_exchange_whatever_is_reloaded(a, b):
    client, _ = tunnel(a, b)
    with dropping(ROSENPASS, a, b):
        holds_for(lambda: ping(a, b.inner4), "the tunnel works", 165)
        client.reload(client.file.read_text())
        client.wait_for(protection="none", timeout=16)
        assert_no_data_passes(a, b)
    wait_for_ping(a, b.inner4)


def test_four_profiles_and_a_plain_peer_share_an_interface(lab):
    hub, plain, *spokes = lab.lan(6)
    profiles = dict(zip(spokes, PROFILES, strict=True))
    sections = [peer(s, RosenpassProtocol=p, Endpoint=None) for s, p in profiles.items()]
    wgd = Wgd(hub, config(hub, peer(plain, pq=False), *sections)).start()
    StockWireGuard(plain, config(plain, peer(hub, pq=False)))
    wait_for_ping(plain, hub.inner4)
    assert wgd.peer(plain)["protection"] == "classical"
    for spoke, profile in profiles.items():
        with Capture(spoke) as capture:
            Wgd(spoke, config(spoke, peer(hub, RosenpassProtocol=profile))).start()
            wait_for_ping(spoke, hub.inner4)
        assert len(capture.of_type(INIT_HELLO)[0].payload) == PROFILES[profile]
        wgd.rekey(spoke)
        assert wgd.peer(spoke)["protection"] == "post-quantum"
        assert wgd.peer(spoke)["rosenpass"]["profile"] == profile
    assert hub.wgctl("rekey", "wg0", plain.keys.public, check=False).returncode == 1


def test_a_live_link_is_converted_one_end_at_a_time(a, b):
    client, server = tunnel(a, b, pq=False)
    with Stream(a, b, b.inner4) as out, Stream(b, a, a.inner4) as back:
        client.reload(config(a, peer(b, RosenpassRequired="false")))
        out.wait_until_flowing()
        assert client.peer()["layers"] == ["x25519", "ml-kem-768"]
        client.process.wait_for_log("post-quantum: exchanging a Rosenpass key")

        server.reload(config(b, peer(a, RosenpassRequired="false")))
        for daemon in (client, server):
            daemon.wait_for(layers=["x25519", "ml-kem-768", "rosenpass"])
        client.reload(config(a, peer(b)))
        server.reload(config(b, peer(a)))
        back.wait_until_flowing()
    # The first session with Rosenpass wipes the one without, with what was in flight under it.
    for lost in (out.lost, back.lost):
        assert not lost or lost == list(range(lost[0], lost[0] + min(len(lost), 50)))
    assert client.peer()["rosenpass"]["required"]


def test_requiring_rosenpass_ends_a_classical_session(a, b):
    StockWireGuard(b, config(b, peer(a, pq=False)))
    wgd = Wgd(a, config(a, peer(b, RosenpassRequired="false"))).start()
    wait_for_ping(a, b.inner4)
    assert wgd.peer()["protection"] == "classical"
    wgd.reload(config(a, peer(b)))
    assert not ping(a, b.inner4, wait=1)
    assert not ping(b, a.inner4, wait=1)
    assert wgd.peer()["protection"] == "none"


def test_a_new_preshared_key_revokes_the_session(a, b):
    client, _ = tunnel(a, b)
    psk = random_key()
    a.wg("set", "wg0", "peer", b.keys.public, "preshared-key", "/dev/stdin", input=psk)
    assert client.peer()["protection"] == "none"
    assert not ping(b, a.inner4, wait=1)
    b.wg("set", "wg0", "peer", a.keys.public, "preshared-key", "/dev/stdin", input=psk)
    wait_for_ping(a, b.inner4)


def test_keys_from_keygen_make_a_tunnel(a, b):
    for host in (a, b):
        host.wgctl("keygen", host.keys.directory)
        host.keys.private = (host.keys.directory / "wgsk").read_text().strip()
        assert (host.keys.directory / "wgpk").read_text().strip() == host.keys.public
    pq = {"RosenpassSecretKey": "keys/pqsk", "RosenpassPublicKey": "keys/pqpk"}
    Wgd(b, config(b, peer(a))).start()
    text = config(a, peer(b, RosenpassPublicKey=os.path.relpath(b.keys.pqpk, a.directory)), **pq)
    Wgd(a, text, wrapper=["env", "--chdir=/"]).start()
    wait_for_ping(a, b.inner4)


def test_events_report_a_rotation_and_a_roam(a, b):
    client, server = tunnel(a, b)
    with server.connect() as listener, listener.makefile() as lines:
        listener.sendall(b"events=1\n\n")
        server.status()
        client.rekey()
        a.wg("set", "wg0", "listen-port", 9998)
        assert ping(a, b.inner4)
        events = (json.loads(line.removeprefix("event=")) for line in lines)
        assert next(e for e in events if e["event"] == "rotated")["interface"] == "wg0"
        roamed = next(e for e in events if e["event"] == "roamed")
        assert roamed["peer"]["endpoint"] == a.endpoint(4, 9998)


def test_the_log_has_a_line_for_a_change_of_state_and_none_for_packets(a, b):
    client, _ = tunnel(a, b)
    client.process.wait_for_log("post-quantum")
    log = client.log
    assert ping(a, b.inner4, "-i", 0, count=200) == 200
    assert client.log == log
    assert a.keys.private not in log
