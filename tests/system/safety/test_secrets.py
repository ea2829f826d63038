"""Keys leave the memory of both processes when their time is over.

The tests know session and ephemeral keys only by their effect: they try each run of 32 bytes that
looks random against a captured message. Each first finds the key while it is in use.
"""

import base64
import ctypes.util
import re
import time

import pytest

from lab import Capture, Wgd, config, peer, ping, random_key, wait_for_ping, wait_until
from lab.capture import INITIATION, RESPONSE, TRANSPORT
from lab.network import WIREGUARD, dropping
from lab.usage import writable_memory

sodium = ctypes.CDLL(ctypes.util.find_library("sodium"))
assert sodium.sodium_init() >= 0


def memory_of(wgd):
    return writable_memory(wgd.process.pid) + writable_memory(wgd.engine)


def candidates(memory):
    for used in re.finditer(rb"[^\0]+(?:\0{1,3}[^\0]+)*", memory):
        for start in range(used.start() & ~3, used.end() - 28, 4):
            if len(set(window := memory[start : start + 32])) >= 24:
                yield window


def holds_key(memory, key):
    raw = base64.b64decode(key)[1:-1]  # A private key is clamped at both ends.
    return any(form in memory for form in (raw, key.encode(), raw.hex().encode()))


def holds_session_key(memory, message):
    """Whether some key in memory opens this transport message."""
    nonce, sealed, size = bytes(4) + message[8:16], message[16:], ctypes.c_ulonglong
    out = ctypes.create_string_buffer(len(sealed))
    opens = sodium.crypto_aead_chacha20poly1305_ietf_decrypt
    return any(
        opens(out, None, None, sealed, size(len(sealed)), None, size(0), nonce, key) == 0
        for key in candidates(memory)
    )


def holds_ephemeral_key(memory, message):
    """Whether memory has the secret half of this handshake message's ephemeral key."""
    public = message[8:40] if message[0] == INITIATION else message[12:44]
    out = ctypes.create_string_buffer(32)
    return any(
        sodium.crypto_scalarmult_base(out, key) == 0 and out.raw == public
        for key in set(candidates(memory))
    )


class Secrets:
    """A tunnel, and the means to recognise the keys of its first session."""

    def __init__(self, a, b):
        self.server = Wgd(b, config(b, peer(a, Endpoint=None, RosenpassKeyOut="key"))).start()
        with Capture(a) as capture:
            self.client = Wgd(a, config(a, peer(b, RosenpassKeyOut="key"))).start()
            wait_for_ping(a, b.inner4)
            assert ping(a, b.inner4)  # Alone: those that had to wait are captured as one.
        wait_until((a.directory / "key").exists, "the key file")
        self.exchanged = (a.directory / "key").read_text()
        self.messages = [capture.of_type(TRANSPORT, outgoing=o)[-1].payload for o in (True, False)]

    def found_in(self, memory):
        sessions = [holds_session_key(memory, message) for message in self.messages]
        return [holds_key(memory, self.exchanged), *sessions]


def test_the_monitor_keeps_no_exchanged_or_session_key(a, b):
    secrets = Secrets(a, b)
    assert all(secrets.found_in(writable_memory(secrets.client.engine)))
    secrets.client.reload(secrets.client.file.read_text())
    assert not any(secrets.found_in(writable_memory(secrets.client.process.pid)))


@pytest.mark.parametrize("others", [0, 3000])
def test_no_key_can_be_swapped_out(a, b, others):
    secrets = Secrets(a, b)
    client, preshared = secrets.client, [random_key(), random_key()]
    crowd = "".join(f"[Peer]\nPublicKey = {random_key()}\n" for _ in range(others))
    last = f"[Peer]\nPublicKey = {random_key()}\nPresharedKey = {preshared[0]}\n"
    client.reload(f"{client.file.read_text()}\n{crowd}{last}")
    (a.directory / "psk").write_text(preshared[1])
    a.wg("set", "wg0", "peer", random_key(), "preshared-key", a.directory / "psk")
    hexadecimal = base64.b64decode(preshared[1]).hex()
    wait_until(lambda: hexadecimal in a.path("/run/wgd/wg0.state").read_text(), "the state file")
    client.status()

    keys = (a.keys.private, *preshared)
    for pid in (client.process.pid, client.engine):
        # A large buffer is not locked for the moment that the state file takes to write.
        def are_locked(pid=pid):
            unlocked = writable_memory(pid, without="lo")
            return not any(holds_key(unlocked, key) for key in keys)

        wait_until(are_locked, "the keys to be in locked memory alone", 5)
        assert all(holds_key(writable_memory(pid), key) for key in keys)
        assert not any(secrets.found_in(writable_memory(pid, without="lo")))


@pytest.mark.parametrize("change", ["another preshared key", "no such peer"])
def test_revoked_keys_are_gone(a, b, change):
    secrets = Secrets(a, b)
    for wgd, other in ((secrets.client, b), (secrets.server, a)):
        assert all(secrets.found_in(memory_of(wgd)))
        peers = [] if change == "no such peer" else [peer(other, PresharedKey=random_key())]
        wgd.reload(config(wgd.host, *peers))
        assert not any(secrets.found_in(memory_of(wgd)))


def test_ephemeral_keys_are_gone_once_the_handshake_completes(a, b):
    server = Wgd(b, config(b, peer(a, pq=False, Endpoint=None))).start()
    client = Wgd(a, config(a, peer(b, pq=False))).start()
    with Capture(a) as capture:
        with dropping(WIREGUARD, b):
            assert not ping(a, b.inner4, wait=0.1)
            memory = memory_of(client)
        wait_for_ping(a, b.inner4)
    initiations = [packet.payload for packet in capture.of_type(INITIATION)]
    assert any(holds_ephemeral_key(memory, message) for message in initiations)
    assert not any(holds_ephemeral_key(memory_of(client), message) for message in initiations)
    assert not holds_ephemeral_key(memory_of(server), capture.of_type(RESPONSE)[-1].payload)


@pytest.mark.full
def test_expired_keys_are_gone(a, b):
    secrets = Secrets(a, b)
    daemons = secrets.client, secrets.server
    assert all(all(secrets.found_in(memory_of(wgd))) for wgd in daemons)
    a.ip("link set eth0 down")
    time.sleep(182)
    assert not any(any(secrets.found_in(memory_of(wgd))) for wgd in daemons)
