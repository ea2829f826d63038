"""Traffic between wgd and other implementations, over each path that a packet can take."""

import random
import re
import socket
import subprocess
from pathlib import Path

import pytest

from lab import (
    Capture,
    StockWireGuard,
    Wgd,
    config,
    peer,
    ping,
    random_key,
    tcp_transfer,
    udp_transfer,
    wait_for_ping,
)
from lab.capture import INITIATION, TRANSPORT

OFFLOADS = ["tso", "uso", "gso", "gro"]
UDP_SEGMENT = 103
FULL_DATAGRAM = 1420 + 32


def exchange_all_kinds(a, b):
    for sender, receiver in ((a, b), (b, a)):
        for address in (receiver.inner4, receiver.inner6):
            assert ping(sender, address, count=3) == 3
            tcp_transfer(sender, receiver, address)
            udp_transfer(sender, receiver, address)


def beside_wireguard_go(a, b, family=4, **env):
    StockWireGuard(b, config(b, peer(a, pq=False, Endpoint=None)))
    wgd = Wgd(a, config(a, peer(b, pq=False, family=family), MTU=1420), env=env).start()
    wait_for_ping(a, b.inner4)
    return wgd


def send_udp_burst(sender, receiver):
    """One send that the kernel may hand to the interface whole, and that must arrive in parts."""
    parts = [random.Random(i).randbytes(1000) for i in range(20)] + [b"the short one"]
    with (
        receiver.socket(socket.AF_INET, socket.SOCK_DGRAM) as server,
        sender.socket(socket.AF_INET, socket.SOCK_DGRAM) as client,
    ):
        server.bind((receiver.inner4, 0))
        client.setsockopt(socket.SOL_UDP, UDP_SEGMENT, 1000)
        client.sendto(b"".join(parts), server.getsockname())
        assert [server.recv(65536) for _ in parts] == parts


@pytest.mark.parametrize("family", [4, 6])
@pytest.mark.parametrize("role", ["initiator", "responder"])
@pytest.mark.parametrize("program", ["wireguard-go", "boringtun-cli"])
def test_ping_tcp_and_udp_pass(a, b, program, role, family):
    ours = peer(b, pq=False, family=family)
    theirs = peer(a, pq=False, family=family)
    (theirs if role == "initiator" else ours)["Endpoint"] = None
    StockWireGuard(b, config(b, theirs), program)
    wgd = Wgd(a, config(a, ours)).start()
    with Capture(a) as capture:
        wait_for_ping(*((a, b.inner4) if role == "initiator" else (b, a.inner4)))
    assert capture.of_type(INITIATION)[0].outgoing == (role == "initiator")
    exchange_all_kinds(a, b)
    assert wgd.peer()["protection"] == "classical"
    assert wgd.peer()["endpoint"] == b.endpoint(family)


@pytest.mark.parametrize("same", [True, False])
def test_the_preshared_key_must_match(a, b, same):
    key = random_key()
    StockWireGuard(b, config(b, peer(a, pq=False, PresharedKey=key if same else random_key())))
    wgd = Wgd(a, config(a, peer(b, pq=False, PresharedKey=key))).start()
    assert ping(a, b.inner4, wait=5 if same else 1) == same
    wgd.wait_for(reason=None if same else "handshake_refused")


@pytest.mark.parametrize(
    "enabled",
    [OFFLOADS, []]
    + [[one] for one in OFFLOADS]
    + [[name for name in OFFLOADS if name != one] for one in OFFLOADS],
    ids=lambda names: ",".join(names) or "none",
)
def test_each_offload_can_be_on_or_off(a, b, enabled):
    wgd = beside_wireguard_go(a, b, WGD_OFFLOADS=",".join(enabled) or "none")
    in_use = {name for name, used in wgd.status()["offloads"].items() if used}
    # USO needs Linux 6.2, and is offered to the interface only together with TSO.
    assert set(enabled) - {"uso"} <= in_use <= set(enabled)

    with Capture(a) as outside, Capture(a, "wg0") as inside:
        tcp_transfer(a, b, b.inner4)
    assert any(p.outgoing and len(p.payload) > 1420 for p in inside.packets) == ("tso" in in_use)
    joined = any(len(p.payload) > FULL_DATAGRAM for p in outside.of_type(TRANSPORT, outgoing=True))
    assert joined == ("gso" in in_use)

    exchange_all_kinds(a, b)
    send_udp_burst(a, b)
    send_udp_burst(b, a)


@pytest.mark.parametrize("family", [4, 6])
@pytest.mark.parametrize("refusal", ["EIO", "too long"])
def test_a_link_that_refuses_joined_sends_still_carries_everything(a, b, refusal, family):
    """Only older kernels say EIO where a link has no checksum offload, so strace says it."""
    if refusal == "too long":
        a.ip("link set eth0 mtu 1300")
    wgd = beside_wireguard_go(a, b, family)
    trace = a.directory / "trace"
    injection = ["--inject=sendmmsg:error=EIO"] if refusal == "EIO" else []
    command = ["strace", "--failed-only", "--trace=sendmmsg", *injection, "-fo", trace]
    with subprocess.Popen([*command, "-p", str(wgd.engine)], stderr=subprocess.PIPE) as strace:
        try:
            assert b"attached" in strace.stderr.readline()
            tcp_transfer(a, b, b.inner4)
            send_udp_burst(a, b)
        finally:
            strace.terminate()
    assert re.search("SOL_UDP.* = -1 (EIO|EINVAL|EMSGSIZE)", trace.read_text())


@pytest.mark.parametrize("cipher", ["libsodium", "avx2", "avx512"])
def test_each_cipher_path_talks_to_wireguard_go_unless_the_processor_lacks_it(a, b, cipher):
    needs = {"libsodium": set(), "avx2": {"avx2"}, "avx512": {"avx512f", "avx512bw"}}[cipher]
    if not needs <= set(Path("/proc/cpuinfo").read_text().split()):
        wgd = Wgd(a, config(a, peer(b, pq=False)), env={"WGD_CIPHER": cipher})
        wgd.spawn()
        assert wgd.process.wait() == 2
        assert "where the processor has them" in wgd.log
        return
    wgd = beside_wireguard_go(a, b, WGD_CIPHER=cipher)
    assert wgd.status()["cipher"] == cipher
    exchange_all_kinds(a, b)
