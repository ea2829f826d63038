"""The hybrid handshake and the choice of it, with every kind of peer."""

import base64
import json

import pytest

from lab import (
    Capture,
    StockWireGuard,
    Wgd,
    built,
    config,
    peer,
    peer_program,
    ping,
    random_key,
    tcp_transfer,
    wait_for_ping,
    wait_until,
)
from lab.capture import INITIATION, PART, RESPONSE, TRANSPORT
from lab.doctor import Report
from lab.network import dropping
from lab.peers import FORK, set_hybrid
from lab.wgd import tunnel

CLASSICAL, HYBRID = ["x25519"], ["x25519", "ml-kem-768"]
both_roles = pytest.mark.parametrize("calls", [True, False], ids=["we call", "it calls"])


def text(host, other, **keys):
    return config(host, peer(other, pq=False), **keys)


def start_other(b, a, program):
    if program == "wgd-release":
        Wgd(b, text(b, a), program=peer_program(program) / "wgd").start()
    else:
        StockWireGuard(b, text(b, a), program)


def first_ping(a, b, calls):
    """No retry comes within a second, so this is the first try's."""
    return ping(a, b.inner4, wait=1) if calls else ping(b, a.inner4, wait=1)


@both_roles
@pytest.mark.parametrize("setting", [None, "true"])
def test_Y1_the_fork_with_its_own_ml_kem_makes_a_hybrid_session(a, b, calls, setting):
    psk = random_key()
    StockWireGuard(b, config(b, peer(a, pq=False, PresharedKey=psk)), FORK)
    set_hybrid(b, a.keys.public)
    wgd = Wgd(a, config(a, peer(b, pq=False, PresharedKey=psk, Hybrid=setting))).start()
    assert first_ping(a, b, calls)
    tcp_transfer(a, b, b.inner6)
    wgd.wait_for(protection="post-quantum", layers=[*HYBRID, "preshared-key"], reason=None)


def test_a_retry_of_the_forks_is_answered(a, b):
    StockWireGuard(b, text(b, a), FORK)
    set_hybrid(b, a.keys.public)
    ping(b, a.inner4, wait=0.2)
    with Capture(a) as capture:
        Wgd(a, config(a, peer(b, pq=False, Endpoint=None))).start().wait_for(layers=HYBRID)
    assert capture.of_type(INITIATION)[0].payload[:4] == b"\1\0\0\x80"


@both_roles
@pytest.mark.parametrize("program", [FORK, "wireguard-go", "boringtun-cli", "wgd-release"])
def test_Y5_a_classical_peer_connects_at_the_first_try(a, b, program, calls):
    start_other(b, a, program)
    wgd = Wgd(a, text(a, b)).start()
    with Capture(a) as capture:
        assert first_ping(a, b, calls)
    sent = [len(p.payload) for p in capture.of_type(INITIATION, RESPONSE, PART, outgoing=True)]
    assert sent == ([1348, 148] if calls else [92])
    wgd.wait_for(protection="classical", layers=CLASSICAL, reason=None)


def test_an_unchanged_file_is_post_quantum_and_everything_says_so(a, b):
    client, server = tunnel(a, b, pq=False)
    for wgd in (client, server):
        wgd.wait_for(protection="post-quantum", layers=HYBRID, hybrid="auto", reason=None)
    assert "post-quantum" in client.log
    assert client.wgctl("status").rstrip().endswith("X25519 + ML-KEM")
    samples = (line for line in client.wgctl("metrics").splitlines() if "peer_layer{" in line)
    assert [line.split('"')[-2] for line in samples if line.endswith(" 1")] == HYBRID
    assert json.loads(client.wgctl("check", "--json"))[0]["peers"][0]["layers"] == HYBRID


def test_Y7_rosenpass_stacks_on_it(a, b):
    tunnel(a, b)[0].wait_for(layers=[*HYBRID, "rosenpass"])


def test_Y3_a_firewall_that_drops_every_hybrid_initiation_yields_no_session(a, b):
    daemons = [Wgd(a, text(a, b)).start(), Wgd(b, text(b, a)).start()]
    with dropping("udp length { 706, 1356 }", a, b), Capture(a) as capture:
        assert not ping(a, b.inner4, wait=1)
        daemons[1].wait_for(protection="none", reason="hybrid_lost")
        assert "hybrid_lost" in Report(b).causes
    assert capture.of_type(PART)
    assert not capture.of_type(RESPONSE, TRANSPORT)


@pytest.mark.parametrize("family", [4, 6])
def test_Y4_a_path_that_drops_large_datagrams_yields_a_hybrid_session_at_once(a, b, family):
    Wgd(b, config(b, peer(a, pq=False, Endpoint=None))).start()
    wgd = Wgd(a, config(a, peer(b, pq=False, family=family))).start()
    with dropping("udp length > 1240", a, b):
        assert ping(a, b.inner4, wait=1)
        wgd.wait_for(layers=HYBRID, loses_large_handshakes=True)
        assert "loses large handshakes" in a.wgctl("doctor", "wg0", check=False).stdout


@both_roles
def test_true_refuses_a_stock_peer_and_says_why(a, b, calls):
    StockWireGuard(b, text(b, a))
    wgd = Wgd(a, text(a, b, Hybrid="true")).start()
    assert not first_ping(a, b, calls)
    wgd.wait_for(protection="none", reason="classical_only")
    assert Report(a).causes == {"hybrid_differs"}


def test_false_refuses_a_peer_that_requires_it_and_says_why(a, b):
    StockWireGuard(b, text(b, a), FORK)
    set_hybrid(b, a.keys.public)
    wgd = Wgd(a, text(a, b, Hybrid="false")).start()
    assert not ping(b, a.inner4, wait=1)
    wgd.wait_for(protection="none", reason="hybrid_only")
    assert "hybrid_differs" in Report(a).causes


def test_a_peers_value_overrides_the_interfaces_and_follows_a_reload(a, b):
    StockWireGuard(b, text(b, a))
    wgd = Wgd(a, config(a, peer(b, pq=False, Hybrid="Auto"), Hybrid="true")).start()
    assert ping(a, b.inner4)
    wgd.reload(text(a, b, Hybrid="true"))
    assert not ping(a, b.inner4, wait=0.5)


@pytest.mark.parametrize("section", ["Interface", "Peer"])
def test_only_the_file_sets_it(a, b, section):
    own, its = ({"Hybrid": "true"} if section == each else {} for each in ("Interface", "Peer"))
    wgd = Wgd(a, config(a, peer(b, pq=False, **its), **own)).start()
    key = f"public_key={base64.b64decode(b.keys.public).hex()}"
    assert wgd.request("set=1", key, "hybrid=false") == ["errno=-22"]
    a.wg("setconf", "wg0", "/dev/stdin", input=a.wg("showconf", "wg0"))
    assert wgd.peer()["hybrid"] == "true"
    wgd.kill_engine()
    assert wgd.peer()["hybrid"] == "true"


def test_without_a_file_the_forks_key_is_taken_and_printed(a, b):
    process = StockWireGuard(a, text(a, b), built("wgd")).process
    wgd = Wgd(a, "")
    wgd.process = process
    assert (wgd.peer()["hybrid"], "hybrid=true" in wgd.request("get=1")) == ("auto", False)
    set_hybrid(a, b.keys.public)
    wgd.kill_engine()
    assert (wgd.peer()["hybrid"], "hybrid=true" in wgd.request("get=1")) == ("true", True)
    assert a.wg("show", "wg0", "peers") == b.keys.public
    Wgd(b, text(b, a)).start()
    wait_for_ping(a, b.inner4)
    assert wgd.peer()["layers"] == HYBRID


def test_a_peer_that_goes_back_to_stock_works_and_is_logged(a, b):
    client, server = tunnel(a, b, pq=False)
    client.stop()
    StockWireGuard(a, text(a, b))
    wait_for_ping(a, b.inner4)
    wait_until(lambda: "was hybrid, and is now classical" in server.log, "the warning")
