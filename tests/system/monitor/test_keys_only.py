"""`--keys-only`: keys in files, or given to another WireGuard."""

import base64
import re
import socket
import stat

import pytest

from lab import (
    Rosenpass,
    StockWireGuard,
    Wgd,
    config,
    peer,
    ping,
    render,
    wait_for_ping,
    wait_until,
)
from lab.usage import status_field
from lab.users import AS_NOBODY, NOBODY, give_files_to_nobody, install_wgd


def keys_config(host, other, *, calls, interface=None, **keys):
    own = {
        "RosenpassSecretKey": host.keys.pqsk,
        "RosenpassPublicKey": host.keys.pqpk,
        "RosenpassListenPort": Rosenpass.PORT,
    }
    its = {
        "RosenpassPublicKey": other.keys.pqpk,
        "RosenpassEndpoint": other.endpoint(4, Rosenpass.PORT) if calls else None,
        "RosenpassKeyOut": "key",
    }
    return render(own | (interface or {}), its | keys)


def key_on(host):
    path = host.directory / "key"
    return path.read_text() if path.exists() else None


def same_key(a, b, unlike=None):
    return wait_until(lambda: (key := key_on(a)) == key_on(b) != unlike and key, "the same key")


def start_both(a, b, **keys):
    server = Wgd.keys_only(b, keys_config(b, a, calls=False, **keys)).start()
    return Wgd.keys_only(a, keys_config(a, b, calls=True, **keys)).start(), server


def psk_on(host):
    return host.wg("show", "wg0", "preshared-keys").split()[1]


def start_sidecar(host, other, *, calls):
    device = {"RosenpassDevice": "wg0"}
    text = keys_config(host, other, calls=calls, interface=device, PublicKey=other.keys.public)
    return Wgd.keys_only(host, text).start()


@pytest.mark.parametrize("held", ["port", "socket"])
def test_a_start_waits_for_what_a_dying_engine_still_holds(a, b, held):
    Wgd.keys_only(b, keys_config(b, a, calls=False)).start()
    client = Wgd.keys_only(a, keys_config(a, b, calls=True), env={"LOG_LEVEL": "verbose"})
    if held == "port":
        with a.entered():
            holder = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        holder.bind(("", Rosenpass.PORT))
    else:
        holder = socket.socket(socket.AF_UNIX)
        holder.bind(str(a.path(client.socket_path)))
        holder.listen()
    with holder:
        client.spawn()
        client.process.wait_for_log("waiting for an earlier")
    same_key(a, b)


def test_each_key_replaces_the_file_whole_with_mode_0600(a, b):
    client, _ = start_both(a, b)
    first = same_key(a, b)
    assert len(first) == 44
    assert len(base64.b64decode(first, validate=True)) == 32
    with (a.directory / "key").open() as reader:
        client.rekey()
        same_key(a, b, unlike=first)
        assert reader.read() == first
    assert stat.S_IMODE((a.directory / "key").stat().st_mode) == 0o600
    assert [link["ifname"] for link in a.ip_json("link")] == ["lo", "eth0"]
    assert not list(a.path("/run/wireguard").glob("*"))


def test_the_lines_are_those_of_the_stock_program(a, b):
    Rosenpass(b, a)
    wgd = Wgd.keys_only(a, keys_config(a, b, calls=True)).start()
    wgd.process.wait_for_log("exchanged\n")
    wgd.stop()
    Rosenpass(a, b, endpoint=b.endpoint(4, Rosenpass.PORT)).process.wait_for_log('" exchanged')
    stock_line = re.search(r"^output-key peer \S+ key-file ", a.processes[-1].log, re.M)[0]
    ours = [line for line in wgd.log.splitlines() if line.startswith("output-key")]
    assert ours[-2:] == [f'{stock_line}"key" exchanged', f'{stock_line}"key" stale']


def test_a_random_key_is_left_on_exit(a, b):
    client, _ = start_both(a, b)
    key = same_key(a, b)
    client.stop()
    assert key_on(a) != key
    assert len(set(base64.b64decode(key_on(a)))) > 16


@pytest.mark.full
def test_r10_an_expired_key_file_holds_a_random_key(a, b):
    client, server = start_both(a, b)
    key = same_key(a, b)
    server.kill()
    wait_until(lambda: key_on(a) != key, "the key to expire", 185)
    client.process.wait_for_log('" stale')
    assert len(set(base64.b64decode(key_on(a)))) > 16


def test_it_needs_no_root_and_is_sandboxed(lab, a, b):
    Wgd.keys_only(b, keys_config(b, a, calls=False)).start()
    options = {"wrapper": AS_NOBODY, "program": install_wgd(a), "name": "rp"}
    env = {"RUNTIME_DIRECTORY": str(a.directory)}
    wgd = Wgd(a, keys_config(a, b, calls=True), "--keys-only", env=env, **options)
    wgd.socket_path = str(a.directory / "rp.sock")
    give_files_to_nobody(lab)
    wgd.start()
    same_key(a, b)
    assert (a.directory / "key").stat().st_uid == NOBODY
    assert wgd.status()["keys_only"]
    assert wgd.status()["sandbox"]["seccomp"]
    assert status_field(wgd.engine, "Seccomp") == "2"


def test_a_label_gives_another_key_that_both_sides_share(a, b):
    client, server = start_both(a, b, RosenpassKeyLabel="example.com,backups")
    same_key(a, b)
    client.reload(keys_config(a, b, calls=True, RosenpassKeyLabel="example.com,mail"))
    wait_until(lambda: server.log.count('" exchanged') == 2, "another exchange")
    wait_until(lambda: client.log.count('" exchanged') == 2, "another exchange")
    assert key_on(a) != key_on(b)


@pytest.mark.parametrize("label", [None, "example.com,backups"])
def test_keys_are_written_beside_a_tunnel(a, b, label):
    keys = {"RosenpassKeyOut": "key", "RosenpassKeyLabel": label}
    Wgd(b, config(b, peer(a, Endpoint=None, **keys))).start()
    wgd = Wgd(a, config(a, peer(b, **keys))).start()
    wait_for_ping(a, b.inner4)
    first = same_key(a, b)
    wgd.rekey()
    same_key(a, b, unlike=first)


def test_a_sidecar_sets_a_random_key_at_start_and_on_exit(a, b):
    StockWireGuard(a, config(a, peer(b, pq=False)))
    StockWireGuard(b, config(b, peer(a, pq=False)))
    client = start_sidecar(a, b, calls=True)
    assert psk_on(a) != "(none)"
    assert not ping(a, b.inner4, wait=0.5)

    start_sidecar(b, a, calls=False)
    key = same_key(a, b)
    wait_until(lambda: psk_on(a) == psk_on(b) == key, "the key in both devices")
    wait_for_ping(a, b.inner4)
    client.rekey()
    key = same_key(a, b, unlike=key)
    wait_until(lambda: psk_on(a) == psk_on(b) == key, "the next key in both devices")
    client.stop()
    assert psk_on(a) not in (key, "(none)")


@pytest.mark.parametrize("other", ["wgd", "stock"])
def test_a_sidecar_for_wireguard_go_makes_a_tunnel(a, b, other):
    StockWireGuard(a, config(a, peer(b, pq=False)))
    if other == "wgd":
        Wgd(b, config(b, peer(a, Endpoint=None), RosenpassListenPort=Rosenpass.PORT)).start()
    else:
        StockWireGuard(b, config(b, peer(a, pq=False)))
        Rosenpass(b, a, device="wg0")
    start_sidecar(a, b, calls=True)
    wait_for_ping(a, b.inner4)
    assert psk_on(a) == key_on(a)


@pytest.mark.full
def test_a_sidecar_sets_a_random_key_on_expiry(a, b):
    StockWireGuard(a, config(a, peer(b, pq=False)))
    server = Wgd.keys_only(b, keys_config(b, a, calls=False)).start()
    start_sidecar(a, b, calls=True)
    key = same_key(a, b)
    wait_until(lambda: psk_on(a) == key, "the key in the device")
    server.kill()
    wait_until(lambda: psk_on(a) not in (key, "(none)"), "the key to expire", 185)


def test_a_key_never_replaces_what_is_not_a_file(a, b):
    a.sh("mkfifo key")
    client, _ = start_both(a, b)
    client.process.wait_for_log("cannot replace a key")
    client.stop()
    assert stat.S_ISFIFO((a.directory / "key").stat().st_mode)


def test_a_failed_reload_leaves_the_device_and_the_key_files_alone(a, b):
    StockWireGuard(a, config(a, peer(b, pq=False)))
    client, _ = start_both(a, b)
    other = a.write("other", "not yet ours")
    keys = {"calls": True, "PublicKey": b.keys.public, "RosenpassKeyOut": "other"}
    with a.socket(socket.AF_INET, socket.SOCK_DGRAM) as busy:
        busy.bind(("", 7))
        for own in ({"RosenpassListenPort": 7}, {"RosenpassDevice": "absent0"}):
            text = keys_config(a, b, interface={"RosenpassDevice": "wg0"} | own, **keys)
            client.file.write_text(text)
            assert a.wgctl("reload", "--socket", client.socket_path, check=False).returncode == 1
            assert (psk_on(a), other.read_text()) == ("(none)", "not yet ours")
    client.reload(keys_config(a, b, interface={"RosenpassDevice": "wg0"}, **keys))
    wait_until(lambda: psk_on(a) != "(none)", "the device to get a key")
    assert other.read_text() != "not yet ours"


def test_a_reload_keeps_the_key_of_a_daemon_started_by_a_relative_path(a, b):
    Wgd.keys_only(b, keys_config(b, a, calls=False)).start()
    client = Wgd.keys_only(a, keys_config(a, b, calls=True))
    client.command[client.command.index(client.file)] = client.file.name
    client.start()
    same_key(a, b)
    client.reload(client.file.read_text())
    assert "stale" not in client.log


def test_a_key_file_in_no_directory_is_refused_at_start(a, b):
    wgd = Wgd.keys_only(a, keys_config(a, b, calls=True, RosenpassKeyOut="absent/key"))
    assert wgd.spawn().process.wait() == 1
    assert "absent/key: No such file" in wgd.log
