"""A reload makes the running tunnel follow its file."""

import os
import shutil
import signal
import socket
import time
from pathlib import Path

import pytest

from lab import (
    Keys,
    Stream,
    Unavailable,
    Wgd,
    config,
    peer,
    ping,
    random_key,
    tunnel,
    wait_for_ping,
    wait_until,
)
from lab.network import (
    EVERYTHING,
    FAR_ENDPOINT,
    WORLD,
    addresses,
    be_gateway,
    install_resolvconf,
    mtu,
    routes,
    snapshot,
)
from lab.usage import descriptors


def test_adding_and_removing_a_peer_100_times_loses_no_packet(lab, a, b):
    client, _ = tunnel(a, b)
    without, with_c = (
        config(a, peer(b)),
        config(a, peer(b), peer(lab.host(), AllowedIPs="10.3.0.0/16")),
    )
    before = client.peer(b)
    open_before = len(descriptors(client.process.pid))
    with Stream(a, b, b.inner4, 0.002) as out, Stream(b, a, a.inner4, 0.002) as back:
        for _ in range(100):
            client.reload(with_c)
            assert len(client.status()["peers"]) == 2
            client.reload(without)
            assert len(client.status()["peers"]) == 1
    assert out.received
    assert out.lost == back.lost == []
    assert client.peer()["latest_handshake"] == before["latest_handshake"]
    assert client.exchanges() == before["rosenpass"]["exchanges"]
    assert len(descriptors(client.process.pid)) == open_before


@pytest.mark.parametrize("how", ["wgctl", "SIGHUP"])
def test_addresses_routes_dns_and_mtu_follow_the_file(a, b, how):
    install_resolvconf(a)
    clean = snapshot(a)
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    first = config(
        a, peer(b, AllowedIPs=f"{b.inner4}, 10.7.0.0/16"), DNS="10.0.0.53", PostUp="echo >>ups"
    )
    wgd = Wgd(a, first).start()
    wait_for_ping(a, b.inner4)
    started = snapshot(a)

    def reload(text):
        if how == "wgctl":
            return wgd.reload(text)
        wgd.file.write_text(text)
        done = wgd.notified("READY=1")
        wgd.process.send_signal(signal.SIGHUP)
        return wait_until(lambda: wgd.notified("READY=1") > done, "the reload")

    section = peer(b, AllowedIPs=f"{b.inner4}, 10.8.0.0/16, fd08::/16")
    reload(config(a, section, Address="10.0.0.1/24, fd01::1/64", DNS="10.0.0.54", MTU=1300))
    assert addresses(a) == {"10.0.0.1/24", "fd01::1/64"}
    assert routes(a) == {"10.0.0.0/24", "10.8.0.0/16", "fd01::/64", "fd08::/16"}
    assert a.path("/etc/resolv.conf").read_text() == "nameserver 10.0.0.54\n"
    assert mtu(a) == 1300
    wait_until(lambda: wgd.status()["mtu"] == 1300, "the engine to know the MTU")
    assert ping(a, b.inner4)

    reload(first)
    assert snapshot(a) == started
    assert mtu(a) == 1420
    reload(config(a, peer(b)))
    assert snapshot(a)["resolver"] == clean["resolver"]
    assert wgd.exchanges() == 1
    assert (a.directory / "ups").read_text() == "\n"
    wgd.stop()
    assert snapshot(a) == clean


def test_a_default_route_can_come_and_go_and_keeps_its_mark_and_port(a, b):
    be_gateway(b, a)
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    split = config(a, peer(b, Endpoint=FAR_ENDPOINT[4]), ListenPort=None)
    full = config(a, peer(b, Endpoint=FAR_ENDPOINT[4], AllowedIPs=EVERYTHING), ListenPort=None)
    wgd = Wgd(a, split).start()
    wait_for_ping(a, b.inner4)
    before, port = snapshot(a), wgd.status()["listen_port"]
    with Stream(a, b, b.inner4) as stream:
        for _ in range(2):
            wgd.reload(full)
            assert a.ip_json(f"route get {WORLD[4]}")[0]["dev"] == "wg0"
            assert ping(a, WORLD[6])
        wgd.reload(split)
    assert stream.lost == []
    assert wgd.status()["listen_port"] == port
    assert snapshot(a) == before


def test_a_new_address_never_lets_the_default_route_lapse(a, b):
    be_gateway(b, a)
    for link in ("all", "default"):
        a.sysctl(f"net.ipv4.conf.{link}.promote_secondaries", 0)
    section = peer(b, Endpoint=FAR_ENDPOINT[4], AllowedIPs=EVERYTHING)
    wgd = Wgd(a, config(a, section, Address="10.0.0.1/24")).start()
    # The kernel flushes routes without a notice, so mark ours: one made anew lacks the mark.
    a.ip("route change default dev wg0 table 51820 mtu 1399")
    wgd.reload(config(a, section, Address="10.0.0.9/24"))
    assert "mtu 1399" in a.sh("ip route show table 51820")
    assert "10.0.0.1/" not in a.sh("ip address show wg0")


def test_a_reload_that_fails_late_leaves_the_firewall_whole(a, b):
    section = peer(b, AllowedIPs=EVERYTHING)
    wgd = Wgd(a, config(a, section, Address="10.0.0.1/24, 10.1.0.1/24")).start()
    before = snapshot(a)
    with a.socket(socket.AF_INET, socket.SOCK_DGRAM) as busy:
        busy.bind(("", 7))
        wgd.file.write_text(config(a, section, Address="10.0.0.1/24", ListenPort=7))
        assert "port 7" in a.wgctl("reload", "wg0", check=False).stderr
    assert snapshot(a) == before


@pytest.mark.parametrize("mark", [254, 255, 100])
def test_a_mark_from_wg_never_puts_the_default_route_into_anothers_table(a, b, mark):
    a.ip("route add 198.18.0.0/24 dev eth0 table 100")
    wgd = Wgd(a, config(a, peer(b))).start()
    a.wg("set", "wg0", "fwmark", mark)
    before = snapshot(a)
    wgd.file.write_text(config(a, peer(b, AllowedIPs=EVERYTHING)))
    assert f"fwmark {mark}" in a.wgctl("reload", "wg0", check=False).stderr
    assert snapshot(a) == before


def test_an_mtu_too_small_for_ipv6_is_named(a, b):
    wgd = Wgd(a, config(a, peer(b), MTU=1220))
    assert wgd.spawn().process.wait() == 1
    assert "set MTU = 1280" in wgd.log


@pytest.mark.parametrize("replaced", ["PrivateKey", "RosenpassSecretKey"])
def test_keys_follow_the_file(a, b, replaced):
    client, server = tunnel(a, b)
    old, a.keys = a.keys, Keys(a.directory / "new-keys")
    if replaced == "PrivateKey":
        a.keys.directory = old.directory
    else:
        a.keys.private = old.private
    client.reload(config(a, peer(b)))
    assert not ping(a, b.inner4, wait=0.5)
    server.reload(config(b, peer(a, Endpoint=None)))
    wait_for_ping(a, b.inner4, timeout=30)
    assert server.peer(a)["protection"] == "post-quantum"


def test_a_reload_reads_only_the_peers_keys_that_changed(lab):
    a, b, c = (lab.host() for _ in range(3))
    file, other = (a.directory / name for name in ("peer.pk", "other.pk"))
    for path, host in ((file, b), (other, c)):
        shutil.copy(peer(host)["RosenpassPublicKey"], path)
    time.sleep(3.1)  # A file that has just changed is always read.
    text = config(a, peer(b, RosenpassPublicKey=file, Endpoint=None))
    daemon = Wgd(a, text).start()

    def keys_read_by_a_reload():
        def count():
            return int(Path(f"/proc/{daemon.process.pid}/io").read_text().split()[1])

        before = count()
        daemon.reload(text)
        return (count() - before) // file.stat().st_size

    assert keys_read_by_a_reload() == 1, "our own alone, to check it against the secret key"
    times = file.stat()
    file.write_bytes(other.read_bytes())
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert keys_read_by_a_reload() == 3, "the new one too, to hash it and to copy it"


@pytest.mark.parametrize("has_disk", [True, False])
def test_public_keys_lie_on_a_disk_if_there_is_one(a, b, has_disk):
    if not has_disk:
        a.sh("mount -t tmpfs -o ro tmpfs /var/tmp")
    elif shutil.disk_usage("/var/tmp").free < 2 << 30:
        raise Unavailable("/var/tmp has little room")
    client, _ = tunnel(a, b)
    maps = Path(f"/proc/{client.engine}/maps").read_text()
    assert ("/var/tmp/#" in maps, "memfd:rosenpass" in maps) == (has_disk, not has_disk)


def test_a_reload_undoes_wg_set_and_keeps_a_roamed_endpoint(a, b):
    client, _ = tunnel(a, b)
    b.wg("set", "wg0", "listen-port", 9998)
    assert ping(b, a.inner4)
    a.wg("set", "wg0", "peer", random_key(), "peer", b.keys.public, "allowed-ips", "10.9.0.0/16")
    client.reload(client.file.read_text())
    assert client.peer()["endpoint"] == b.endpoint(4, 9998)
    assert client.peer()["allowed_ips"] == [f"{b.inner4}/32", f"{b.inner6}/128"]


@pytest.mark.parametrize(
    ("keys", "status", "said"),
    [
        ({"MTU": "large"}, 2, "wg0.conf:7: "),
        ({"RosenpassSecretKey": "lost"}, 2, "lost"),
        ({"ListenPort": 4000}, 1, "4000"),
    ],
)
def test_a_bad_file_changes_nothing_and_wgctl_says_why(a, b, keys, status, said):
    client, _ = tunnel(a, b)
    Wgd(a, config(a, ListenPort=4000, Address=None), name="wg1").start()
    before = snapshot(a), a.wg("showconf", "wg0")
    client.file.write_text(config(a, peer(b, AllowedIPs="10.7.0.0/16"), **keys))
    result = a.wgctl("reload", "wg0", check=False)
    assert result.returncode == status
    assert said in result.stderr
    lines = client.log.count(said)
    client.process.send_signal(signal.SIGHUP)
    wait_until(lambda: client.log.count(said) > lines, "the reason in the log")
    assert (snapshot(a), a.wg("showconf", "wg0")) == before
    assert ping(a, b.inner4)


def test_a_route_that_clashes_changes_nothing(a, b):
    client, _ = tunnel(a, b)
    a.ip(f"route add 10.7.0.0/16 via {b.outer4}")
    before = snapshot(a), a.wg("showconf", "wg0")
    client.file.write_text(config(a, peer(b, AllowedIPs=f"{b.inner4}, 10.7.0.0/16, 10.8.0.0/24")))
    result = a.wgctl("reload", "wg0", check=False)
    assert result.returncode == 1
    assert "10.7.0.0/16" in result.stderr
    assert (snapshot(a), a.wg("showconf", "wg0")) == before
