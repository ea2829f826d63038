"""A removed peer is out, whatever else is wrong; and an edit that is refused is undone."""

import base64
import os
import shutil
import signal
from pathlib import Path

import pytest

from lab import Wgd, built, config, peer, ping, random_key, wait_for_ping, wait_until
from lab.network import snapshot
from lab.shortage import full_disk, no_free_descriptors, small_disk


class Hub:
    """Host a, with b as a classical peer that is connected."""

    def __init__(self, a, b, *others, flags=(), **keys):
        self.a, self.b = a, b
        text = config(a, peer(b, pq=False, Endpoint=None), *others, **keys)
        self.wgd = Wgd(a, text, *flags)
        if flags:
            self.wgd.socket_path = f"/run/wireguard/{flags[1]}.sock"
        self.wgd.start()
        Wgd(b, config(b, peer(a, pq=False))).start()
        wait_for_ping(b, a.inner4)

    def edit(self, *words, check=True):
        command = [built("wgctl"), "peer", words[0], "wg0", *words[1:], "--dir", self.a.directory]
        return self.a.run(*command, check=check)

    def remove(self, check=True):
        result = self.edit("remove", self.b.keys.public, check=check)
        assert not ping(self.b, self.a.inner4, wait=0.5)
        assert self.b.keys.public not in self.wgd.file.read_text()
        return result


def post_quantum_stranger(host, number):
    key = host.directory / f"{number}.pqpk"
    key.write_bytes(os.urandom(host.keys.pqpk.stat().st_size))
    address = f"10.0.0.{100 + number}"
    return {"PublicKey": random_key(), "AllowedIPs": address, "RosenpassPublicKey": key}


@pytest.mark.parametrize("what", ["/run/wireguard/wg0.sock", "/run/wireguard"])
def test_the_control_socket_was_deleted(a, b, what):
    hub = Hub(a, b)
    a.sh(f"mv {what} /run/gone; rm -r /run/gone")
    hub.remove()
    assert a.wg("show", "wg0", "peers") == ""


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_text("cut")])
def test_another_peers_key_file_is_damaged(a, b, damage):
    other = post_quantum_stranger(a, 1)
    hub = Hub(a, b, other)
    damage(other["RosenpassPublicKey"])
    hub.wgd.stop()
    assert "1.pqpk" in hub.wgd.start().log
    wait_for_ping(b, a.inner4)
    checked = a.run(*hub.wgd.command, "--check", check=False)
    reloaded = a.wgctl("reload", "wg0", check=False)
    assert [(r.returncode, "1.pqpk" in r.stderr) for r in (checked, reloaded)] == [(2, True)] * 2
    assert "1.pqpk" in hub.remove().stderr
    assert hub.wgd.peer()["reason"] == "key_unusable"


def test_a_blocked_peer_passes_nothing_until_its_key_is_back(a, b):
    copy = shutil.copy(b.keys.pqpk, a.directory / "b.pqpk")
    section = peer(b, RosenpassPublicKey=copy, RosenpassRequired="false")
    wgd = Wgd(a, config(a, section)).start()
    Wgd(b, config(b, peer(a, RosenpassRequired="false"))).start()
    wait_for_ping(b, a.inner4)
    copy.unlink()
    assert a.wgctl("reload", "wg0", check=False).returncode == 2
    assert not ping(b, a.inner4, wait=1)
    shutil.copy(b.keys.pqpk, copy)
    wgd.wgctl("reload")
    wait_for_ping(a, b.inner4)


def test_our_own_key_file_is_damaged(a, b):
    hub = Hub(a, b, post_quantum_stranger(a, 1))
    a.keys.pqsk.write_text("cut")
    result = hub.remove(check=False)
    assert (result.returncode, "pqsk" in result.stderr) == (2, True)


def test_run_is_full(a, b):
    small_disk(a, "/run/wgd")
    others = [{"PublicKey": random_key()} for _ in range(100)]
    hub = Hub(a, b, *others)
    with full_disk(a, "/run/wgd"):
        hub.remove()
        a.wg("set", "wg0", "peer", others[0]["PublicKey"], "remove")
        hub.wgd.kill()
        hub.wgd.start()
        assert b.keys.public not in a.wg("show", "wg0", "peers")
        stale = a.sh("cat /run/wgd/wg0.state")
    wait_until(lambda: a.sh("cat /run/wgd/wg0.state") != stale, "the save to be tried again")


def test_the_engine_is_stopped_for_a_while(a, b):
    hub = Hub(a, b)
    engine = hub.wgd.engine
    os.kill(engine, signal.SIGSTOP)
    hub.remove()
    hub.wgd.wait_for_engine_after(engine)


def test_a_hook_has_moved_the_link_to_another_namespace(a, b):
    a.ip("netns add inner")
    hooks = [
        "ip link set %i netns inner",
        f"ip -n inner addr add {a.inner4}/24 dev %i",
        "ip -n inner link set %i up",
    ]
    hub = Hub(a, b, Table="off", PostUp=hooks)
    hub.edit("new", "phone", "--endpoint", "x.example:1")
    assert ping(b, a.inner4)
    hub.remove()
    assert [each["name"] for each in hub.wgd.status()["peers"]] == ["phone"]


def test_descriptors_run_short(a, b):
    hub = Hub(a, b, *(post_quantum_stranger(a, n) for n in range(40)))
    with no_free_descriptors(hub.wgd.process.pid, spare=12):
        hub.remove()


def test_the_interface_has_another_name_than_the_file(a, b):
    Hub(a, b, flags=("--interface", "other")).remove()


def test_a_hook_hangs(a, b):
    wgd = Wgd(a, config(a, peer(b, pq=False), PostUp="touch begun; sleep 60")).spawn()
    wait_until((a.directory / "begun").exists, "the hook")
    a.wgctl("peer", "remove", "wg0", b.keys.public, "--dir", a.directory)
    assert wgd.status()["peers"] == []


def test_an_edit_that_the_daemon_refuses_is_undone(a, b):
    hub = Hub(a, b, post_quantum_stranger(a, 1))
    a.wgctl("init", "guest", "--address", "10.0.0.9/24", "--dir", "guest")
    before = hub.wgd.file.read_text()
    result = hub.edit("add", "guest/guest.card", "--allowed-ips", "192.0.2.0/24", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "192.0.2.0/24" in result.stderr
    assert hub.wgd.file.read_text() == before
    assert not (a.directory / "wg0.peers").exists()
    assert ping(b, a.inner4)


@pytest.mark.parametrize("output", [(), ("--output", "phone.conf"), ("--qr",)])
def test_peer_new_hands_over_no_file_for_a_peer_that_it_could_not_add(a, b, output):
    hub = Hub(a, b, post_quantum_stranger(a, 1))
    a.keys.pqsk.write_text("cut")
    before = hub.wgd.file.read_text()
    result = hub.edit("new", "phone", "--endpoint", "x.example:1", *output, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert hub.wgd.file.read_text() == before
    assert not (a.directory / "phone.conf").exists()


def test_a_peer_whose_file_could_not_be_printed_is_taken_out_again(a, b):
    hub = Hub(a, b)
    before = hub.wgd.file.read_text()
    new = f"{built('wgctl')} peer new wg0 phone --endpoint x.example:1 --dir . >/dev/full"
    assert a.run("sh", "-c", new, check=False).returncode == 1
    assert (hub.wgd.file.read_text(), a.wg("show", "wg0", "peers")) == (before, b.keys.public)


def test_a_stale_state_brings_no_peer_back(a):
    small_disk(a, "/run/wgd")
    wgd = Wgd(a, config(a, SaveConfig="true")).start()
    a.wg("set", "wg0", "peer", revoked := random_key())
    with full_disk(a, "/run/wgd"):
        a.wgctl("peer", "remove", "wg0", revoked, "--dir", a.directory)
        wgd.kill()
    wgd.start()
    assert revoked not in wgd.file.read_text() + a.wg("show", "wg0", "peers")


def test_down_removes_what_a_stale_state_has_missed(a, b):
    small_disk(a, "/run/wgd")
    before = snapshot(a)
    wgd = Wgd(a, config(a, peer(b, pq=False))).start()
    with full_disk(a, "/run/wgd"):
        wgd.reload(config(a, peer(b, pq=False, AllowedIPs="0.0.0.0/0")))
        wgd.kill()
    a.run(*wgd.command, "--down")
    assert snapshot(a) == before


def test_a_peer_that_is_removed_during_preup_never_gets_in(a, b):
    hooks = {"PreUp": "touch begun; until [ -e go ]; do sleep 0.05; done"}
    wgd = Wgd(a, config(a, peer(b, pq=False), PostUp="wg show %i peers >peers", **hooks)).spawn()
    wait_until((a.directory / "begun").exists, "the hook")
    a.wgctl("peer", "remove", "wg0", b.keys.public, "--dir", a.directory)
    a.write("go", "")
    wait_until(lambda: wgd.notified("READY=1"), "the start")
    assert (a.directory / "peers").read_text() == ""


def test_a_full_run_and_a_crash_lose_only_what_was_revoked(a):
    small_disk(a, "/run/wgd")
    wgd = Wgd(a, config(a)).start()
    gone, kept = random_key(), random_key()
    a.wg("set", "wg0", "peer", gone, "allowed-ips", "10.0.0.7")
    a.wg("set", "wg0", "peer", kept, "allowed-ips", "10.0.0.8,10.0.0.9")
    with full_disk(a, "/run/wgd"):
        wait_until(lambda: "cannot save the state" in wgd.log or fill_state(a, kept), "no room")
        a.wg("set", "wg0", "peer", gone, "remove")
        hexed = base64.b64decode(kept).hex()
        assert wgd.request("set=1", f"public_key={hexed}", "allowed_ip=-10.0.0.9/32") == ["errno=0"]
        wgd.kill()
    wgd.start()
    assert a.wg("show", "wg0", "allowed-ips") == f"{kept}\t10.0.0.8/32"


def fill_state(host, key):
    host.run("wg", "set", "wg0", "peer", key, "persistent-keepalive", "0", check=False)
    return False


@pytest.mark.parametrize(
    "slip",
    [
        lambda text, key: text + "AlowedIPs = 10.0.0.9\n",
        lambda text, key: text.replace(key, key[:30] + key[31:]),
        lambda text, key: text.replace(key, "!" + key[1:]),
        lambda text, key: text.replace(f"PublicKey = {key}", f"PublicKy {key}"),
    ],
)
def test_the_file_has_a_typing_error(a, b, slip):
    other = {"PublicKey": random_key()}
    hub = Hub(a, b, other)
    text = config(a, other) + f"# {b.keys.public}\n"
    hub.wgd.file.write_text(slip(text, other["PublicKey"]))
    assert a.wgctl("reload", "wg0", check=False).returncode == 2
    assert a.wg("show", "wg0", "peers") == other["PublicKey"]


def test_a_file_that_is_no_configuration_removes_no_peer(a, b):
    Hub(a, b).wgd.file.write_text("not found\n")
    assert a.wgctl("reload", "wg0", check=False).returncode == 2
    assert ping(b, a.inner4)
