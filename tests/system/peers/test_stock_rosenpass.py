"""wgd against the Rosenpass program: in a tunnel to wireguard-go, and with keys only."""

import time

import pytest

from lab import (
    PORT,
    Capture,
    Rosenpass,
    StockWireGuard,
    Stream,
    Wgd,
    config,
    peer,
    ping,
    random_key,
    render,
    wait_for_ping,
    wait_until,
)
from lab.capture import INIT_CONF, RESP_HELLO
from lab.network import ROSENPASS, dropping

VERSIONS = ["rosenpass", pytest.param("rosenpass-oldest", marks=pytest.mark.full)]


class Link:
    """wgd on host a, and the stock programs on host b. `role` is wgd's in the first exchange."""

    def __init__(self, a, b, program, mode, role, psk=None, family=4):
        self.a, self.b, self.mode = a, b, mode
        self.key_file = a.directory / "key"
        b.keys.make_with_rosenpass(program)
        ours = {
            "RosenpassPublicKey": b.keys.pqpk,
            "RosenpassEndpoint": None if role == "responder" else b.endpoint(family, 9999),
            "RosenpassKeyOut": self.key_file,
            "PresharedKey": psk,
        }
        stock_options = {
            "endpoint": None if role == "initiator" else a.endpoint(family, 9999),
            "device": "wg0" if mode == "tunnel" else None,
            "psk": psk,
            "family": family,
            "program": program,
        }
        if mode == "tunnel":
            StockWireGuard(b, config(b, peer(a, pq=False, PresharedKey=random_key())))
            self.wgd = Wgd(a, config(a, peer(b, **ours), RosenpassListenPort=9999))
        else:
            own = {"RosenpassSecretKey": a.keys.pqsk, "RosenpassPublicKey": a.keys.pqpk}
            self.wgd = Wgd.keys_only(a, render(own | {"RosenpassListenPort": 9999}, ours))
        if role == "responder":
            self.wgd.start()
        self.stock = Rosenpass(b, a, **stock_options)
        if role != "responder":
            self.wgd.start()

    def agree(self, unlike=None, timeout=20):
        """Waits until both key files hold the same bytes and any tunnel works. Returns the key."""

        def key():
            ours = self.key_file.read_text() if self.key_file.exists() else None
            return ours if ours == self.stock.key != unlike else None

        found = wait_until(key, "the same key on both sides", timeout)
        if self.mode == "tunnel":
            wait_for_ping(self.a, self.b.inner4, timeout=max(timeout, 30))
            assert self.wgd.peer()["protection"] == "post-quantum"
        return found


@pytest.fixture(params=VERSIONS)
def program(request):
    return request.param


@pytest.fixture(params=["tunnel", "keys-only"])
def mode(request):
    return request.param


@pytest.fixture(params=["initiator", "responder"])
def role(request):
    return request.param


@pytest.mark.parametrize(("with_psk", "family"), [(False, 4), (True, 6)])
def test_r1_both_sides_hold_the_same_key(a, b, program, mode, role, with_psk, family):
    with Capture(a) as capture:
        link = Link(a, b, program, mode, role, random_key() if with_psk else None, family)
        key = link.agree()
    assert capture.of_type(RESP_HELLO)[0].outgoing == (role == "responder")
    if mode == "tunnel":
        assert b.wg("show", "wg0", "preshared-keys").split()[1] == key


def test_r13_traffic_continues_across_a_rotation(a, b, program, role):
    link = Link(a, b, program, "tunnel", role)
    first = link.agree()
    with Stream(a, b, b.inner4) as out, Stream(b, a, a.inner4) as back:
        link.wgd.rekey()
        second = link.agree(unlike=first)
        back.wait_until_flowing()
    assert out.lost == back.lost == []
    assert b.wg("show", "wg0", "preshared-keys").split()[1] == second


@pytest.mark.full
def test_r7_the_timed_rotation_loses_nothing(a, b, program, role):
    link = Link(a, b, program, "tunnel", role)
    first = link.agree()
    with Stream(a, b, b.inner4, 0.05) as out, Stream(b, a, a.inner4, 0.05) as back:
        link.agree(unlike=first, timeout=140)
        time.sleep(70)  # Past the end of the first key.
    assert out.lost == back.lost == []


@pytest.mark.parametrize("restarted", ["wgd", "stock"])
def test_a_restart_of_the_initiator_brings_a_new_key(a, b, program, mode, restarted):
    link = Link(a, b, program, mode, "initiator" if restarted == "wgd" else "responder")
    first = link.agree()
    if restarted == "wgd":
        link.wgd.stop()
        link.wgd.start()
    else:
        link.stock.process.stop()
        link.stock.start()
    link.agree(unlike=first)


@pytest.mark.parametrize("restarted", ["wgd", "stock"])
def test_a_restart_of_the_responder_heals(a, b, program, mode, restarted):
    link = Link(a, b, program, mode, "responder" if restarted == "wgd" else "initiator")
    first = link.agree()
    if restarted == "wgd":
        # The stock program calls again only at its next rotation, so wgd needs its endpoint.
        link.wgd.stop()
        with link.wgd.file.open("a") as file:
            file.write(f"RosenpassEndpoint = {b.endpoint(4, 9999)}\n")
        link.wgd.start()
    else:
        link.stock.process.stop()
        link.stock.start()
        link.wgd.rekey()
    link.agree(unlike=first)


def test_exchanges_complete_when_a_fifth_of_the_datagrams_are_lost(a, b, program, mode, role):
    # One exchange is two datagrams each way, so three exchanges lose some on both sides.
    with dropping(f"{ROSENPASS} numgen inc mod 5 == 1", a, b):
        link = Link(a, b, program, mode, role)
        key = link.agree(timeout=60)
        for _ in range(2):
            if role == "initiator":
                link.wgd.stop()
                link.wgd.start()
            else:
                link.stock.process.stop()
                link.stock.start()
            key = link.agree(unlike=key, timeout=60)


def test_r11_crossed_start_ups_end_in_one_key(a, b, program, mode):
    # No InitConf gets through until each side has answered the other's InitHello.
    with Capture(a) as capture, dropping(f"meta l4proto udp @th,64,8 {INIT_CONF}", a, b):
        link = Link(a, b, program, mode, "both")
        wait_until(lambda: len({p.outgoing for p in capture.of_type(INIT_CONF)}) == 2, "a crossing")
    link.agree()
    time.sleep(3)  # Either could still change its mind.
    link.agree()


def test_the_layout_of_rp_has_wireguard_on_the_next_port(a, b, program):
    b.keys.make_with_rosenpass(program)
    a.keys.make_with_rosenpass(program)
    StockWireGuard(b, config(b, peer(a, pq=False, Endpoint=None), ListenPort=10000))
    Rosenpass(b, a, device="wg0", program=program)
    section = peer(b, Endpoint=b.endpoint(4, 10000), RosenpassEndpoint=b.endpoint(4, 9999))
    wgd = Wgd(a, config(a, section)).start()
    wait_for_ping(a, b.inner4)
    assert wgd.peer()["endpoint"] == b.endpoint(4, 10000)
    assert wgd.peer()["rosenpass"]["endpoint"] == b.endpoint(4, 9999)


def test_the_stock_program_may_call_the_shared_port(a, b, program):
    StockWireGuard(b, config(b, peer(a, pq=False, PresharedKey=random_key())))
    wgd = Wgd(a, config(a, peer(b, Endpoint=None))).start()
    stock = Rosenpass(b, a, device="wg0", endpoint=a.endpoint(), program=program)
    wait_until(lambda: stock.exchanges, "an exchange")
    assert wgd.peer()["endpoint"] is None
    wait_for_ping(b, a.inner4)
    assert wgd.peer()["endpoint"] == b.endpoint(4, PORT)


def test_r10_wireguard_go_without_its_rosenpass_is_not_let_in(a, b):
    StockWireGuard(b, config(b, peer(a, pq=False)))
    wgd = Wgd(a, config(a, peer(b))).start()
    assert not ping(b, a.inner4, count=3, wait=2)
    wgd.wait_for(protection="none", reason="wireguard_only")
    assert a.counter("wg0", "rx_packets") == 0
