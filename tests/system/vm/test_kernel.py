"""The Linux kernel's WireGuard as a peer."""

import base64
import hashlib
import os
import socket
import threading
from contextlib import contextmanager

import pytest

from lab import (
    PORT,
    Capture,
    Wgd,
    config,
    peer,
    peer_program,
    ping,
    random_key,
    wait_for_ping,
    wait_until,
)
from lab.capture import COOKIE_REPLY, INITIATION, RESPONSE

from . import BYSTANDER

pytestmark = pytest.mark.full

NO_MAC2 = bytes(16)
ROSENPASS_PORT = 9999


def assert_stream_comes_back_intact(a, machine, address):
    """Sends a megabyte to the machine, and has it sent back, through wgd's offloads both ways."""
    data = os.urandom(1 << 20)
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with a.socket(family, socket.SOCK_STREAM) as listener:
        listener.bind((address, 0))
        listener.listen()
        echo = f"exec 3<>/dev/tcp/{address}/{listener.getsockname()[1]}; cat <&3 >/tmp/echo"
        machine.run("systemd-run", "bash", "-c", f"{echo}; cat /tmp/echo >&3")
        with listener.accept()[0] as connection, connection.makefile("rb") as stream:
            connection.settimeout(120)
            connection.sendall(data)
            connection.shutdown(socket.SHUT_WR)
            assert hashlib.sha256(stream.read()).digest() == hashlib.sha256(data).digest()


@pytest.mark.parametrize("family", [4, 6])
@pytest.mark.parametrize("initiator", ["wgd", "kernel"])
def test_a_tunnel_in_either_role(a, b, machine, initiator, family):
    common = {"pq": False, "family": family, "PresharedKey": random_key()}
    calls, listens = common, common | {"Endpoint": None}
    ours, theirs = (calls, listens) if initiator == "wgd" else (listens, calls)
    machine.kernel_wireguard(config(b, peer(a, **theirs)))
    Wgd(a, config(a, peer(b, **ours))).start()
    with Capture(a) as capture:
        if initiator == "wgd":
            wait_for_ping(a, b.inner(family))
        else:
            machine.wait_for_ping(a.inner(family))
    assert {packet.outgoing for packet in capture.of_type(INITIATION)} == {initiator == "wgd"}
    assert_stream_comes_back_intact(a, machine, a.inner(family))


@contextmanager
def under_load(bystander, responder):
    """Keeps `responder` busy with initiations that pass its first check, mac1, and no other.

    Enters once it has begun to answer with cookies. Ends after 90 s whatever happens.
    """
    key = hashlib.blake2s(b"mac1----" + base64.b64decode(responder.keys.public)).digest()
    body = INITIATION.to_bytes(4, "little") + os.urandom(112)
    message = body + hashlib.blake2s(body, key=key, digest_size=16).digest() + NO_MAC2
    done = threading.Event()

    def send():
        for _ in range(450):
            for _ in range(1000):
                sender.sendto(message, (responder.outer4, PORT))
            if done.wait(0.2):
                return

    with bystander.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        sender.bind((BYSTANDER, 0))
        thread = threading.Thread(target=send)
        thread.start()
        try:
            assert sender.recv(256)[0] == COOKIE_REPLY
            yield
        finally:
            done.set()
            thread.join()


def assert_a_cookie_opened_the_tunnel(capture, initiator, responder):
    ends = {initiator.outer4, responder.outer4}
    between = [p for p in capture.packets if {p.source, p.destination} == ends]
    assert any(p.type == COOKIE_REPLY and p.source == responder.outer4 for p in between)
    answered = {p.payload[8:12] for p in between if p.type == RESPONSE}
    mac2s = [
        p.payload[-16:] for p in between if p.type == INITIATION and p.payload[4:8] in answered
    ]
    assert mac2s and NO_MAC2 not in mac2s


def test_wgd_obeys_the_cookie_of_a_kernel_under_load(a, b, machine):
    machine.kernel_wireguard(config(b, peer(a, pq=False, Endpoint=None)))
    Wgd(a, config(a, peer(b, pq=False))).start()
    with under_load(b, responder=b), Capture(a) as capture:
        wait_for_ping(a, b.inner4, timeout=60)
    assert_a_cookie_opened_the_tunnel(capture, initiator=a, responder=b)


def test_the_kernel_obeys_the_cookie_of_wgd_under_load(a, b, machine):
    machine.kernel_wireguard(config(b, peer(a, pq=False)))
    Wgd(a, config(a, peer(b, pq=False, Endpoint=None))).start()
    with under_load(b, responder=a), Capture(b, "machine") as capture:
        machine.wait_for(f"ping -nq -c 1 -W 1 {a.inner4}", timeout=60)
    assert_a_cookie_opened_the_tunnel(capture, initiator=b, responder=a)


def test_keys_rotate_with_stock_rosenpass_beside_the_kernel(a, b, machine):
    machine.kernel_wireguard(config(b, peer(a, pq=False)))
    machine.copy(peer_program("rosenpass"), "/usr/local/bin/rosenpass")
    for name, source in {"pqsk": b.keys.pqsk, "pqpk": b.keys.pqpk, "a.pqpk": a.keys.pqpk}.items():
        machine.copy(source, f"/etc/wireguard/{name}")
    machine.sh(f"""cd /etc/wireguard; systemd-run --unit=rosenpass --same-dir rosenpass exchange \\
        public-key pqpk secret-key pqsk listen {b.endpoint(4, ROSENPASS_PORT)} \\
        peer public-key a.pqpk wireguard wg0 {a.keys.public}""")
    machine.wait_for(f"ss -Hlun sport = :{ROSENPASS_PORT} | grep .")

    key_file = a.directory / "exchanged"
    theirs = peer(b, RosenpassEndpoint=b.endpoint(4, ROSENPASS_PORT), RosenpassKeyOut=key_file)
    wgd = Wgd(a, config(a, theirs)).start()
    wait_for_ping(a, b.inner4, timeout=60)
    keys = set()
    for _ in range(3):
        wgd.rekey()
        wait_until(lambda: machine.preshared_key() == key_file.read_text().strip(), "one key")
        keys.add(machine.preshared_key())
        assert wgd.peer()["protection"] == "post-quantum"
        assert ping(a, b.inner4, count=5) == 5
    assert len(keys) == 3
