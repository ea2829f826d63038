"""No setting is lost: to a reload, to SaveConfig, to a kill or to a restart."""

import base64
import signal

import pytest

from lab import Stream, Wgd, config, peer, ping, random_key, tunnel, wait_until


def edit(host, *words, check=True):
    return host.wgctl(*words, "--dir", host.directory, check=check)


def new_peer(host, name, *more, check=True):
    return edit(host, "peer", "new", "wg0", name, "--endpoint", "x.example:1", *more, check=check)


def shown(host, what):
    return dict(line.split("\t") for line in host.wg("show", "wg0", what).splitlines())


@pytest.mark.parametrize("save", ["true", "false"])
def test_a_preshared_key_from_a_hook_outlives_every_reload(a, b, save):
    key = random_key()
    hook = f"wg set %i peer {b.keys.public} preshared-key {a.write('psk', key)}"
    wgd = Wgd(a, config(a, peer(b, pq=False), PostUp=hook, SaveConfig=save)).start()
    wgd.wgctl("reload")
    new_peer(a, "phone")
    wgd.kill()
    wgd.start()
    assert shown(a, "preshared-keys")[b.keys.public] == key


@pytest.mark.parametrize("save", ["true", "false"])
@pytest.mark.parametrize("how", ["reload", "crash"])
def test_a_setting_that_is_deleted_from_the_file_is_cleared(a, b, save, how):
    full = peer(b, pq=False, PresharedKey=random_key(), PersistentKeepalive=9)
    wgd = Wgd(a, config(a, full, SaveConfig=save, FwMark=5)).start()
    bare = config(a, {"PublicKey": b.keys.public}, SaveConfig=save)
    if how == "reload":
        wgd.reload(bare)
    else:
        wgd.kill()
        wgd.file.write_text(bare)
        wgd.start()
    assert a.wg("showconf", "wg0").split("[Peer]")[1].split() == ["PublicKey", "=", b.keys.public]
    assert a.wg("show", "wg0", "fwmark") == "off"
    wgd.stop()
    assert wgd.file.read_text() == bare


def test_saveconfig_merges_an_edit_with_what_wg_changed(a):
    kept, by_wg, by_hand, revoked = (random_key() for _ in range(4))
    sections = [{"PublicKey": kept}, {"PublicKey": revoked}]
    wgd = Wgd(a, config(a, *sections, SaveConfig="true")).start()
    a.wg("set", "wg0", "peer", by_wg, "peer", kept, "allowed-ips", "10.8.0.0/16")
    wgd.reload(wgd.file.read_text().replace(revoked, by_hand))
    assert shown(a, "allowed-ips") == {kept: "10.8.0.0/16", by_wg: "(none)", by_hand: "(none)"}
    assert [key in wgd.file.read_text() for key in (by_wg, "10.8.0.0/16", revoked)] == [1, 1, 0]


def test_wgctl_edits_a_file_with_saveconfig_and_a_prefix_written_twice(a):
    twice = [{"PublicKey": random_key(), "AllowedIPs": "10.0.0.2/32"} for _ in range(2)]
    wgd = Wgd(a, config(a, *twice, SaveConfig="true")).start()
    added = random_key()
    a.wg("set", "wg0", "peer", added, "allowed-ips", "10.0.0.3/32")
    assert "Address = 10.0.0.4/32" in new_peer(a, "phone").stdout
    edit(a, "peer", "remove", "wg0", added)
    wgd.stop()
    assert (added in wgd.file.read_text(), "phone" in wgd.file.read_text()) == (False, True)


def test_what_wg_set_is_saved_before_it_is_acknowledged(a):
    wgd = Wgd(a, config(a)).start()
    keys = set()
    for _ in range(5):
        for _ in range(20):
            keys.add(key := random_key())
            assert wgd.request("set=1", f"public_key={base64.b64decode(key).hex()}") == ["errno=0"]
        wgd.kill()
        wgd.start()
        assert set(a.wg("show", "wg0", "peers").split()) == keys


@pytest.mark.parametrize("pq", [True, False])
@pytest.mark.parametrize("end", [signal.SIGUSR2, signal.SIGKILL])
@pytest.mark.parametrize("client", ["busy", "idle"])
def test_a_restarted_server_calls_its_clients(a, b, pq, end, client):
    _, server = tunnel(a, b, pq=pq)
    wait_until(lambda: a.outer4 in b.sh("cat /run/wgd/wg0.state"), "the endpoint to be kept")
    server.process.stop(end)
    server.start()
    if client == "busy":
        with Stream(a, b, b.inner4) as stream:
            stream.wait_until_flowing(10)  # It would ask by itself after 15 s.
    else:
        server.wait_for(protection="post-quantum", timeout=10)
        assert ping(b, a.inner4)


def test_the_state_file_has_no_secret_that_the_file_has(a, b):
    preshared = random_key()
    wgd = Wgd(a, config(a, peer(b, pq=False, PresharedKey=preshared))).start()
    a.run("bash", "-c", "wg syncconf wg0 <(wg showconf wg0)")
    state = a.sh("cat /run/wgd/wg0.state")
    assert base64.b64decode(b.keys.public).hex() in state
    for key in (a.keys.private, preshared):
        assert key[2:-3] not in state
        assert base64.b64decode(key).hex()[2:-2] not in state
    wgd.kill()
    wgd.start()
    assert a.wg("show", "wg0", "private-key") == a.keys.private
    assert shown(a, "preshared-keys") == {b.keys.public: preshared}


def test_a_file_that_wg_quick_save_has_stripped_is_noticed(a):
    edit(a, "init", "wg0", "--address", "10.0.0.1/24")
    wgd = Wgd(a, (a.directory / "wg0.conf").read_text()).start()
    a.run("wg-quick", "save", wgd.file)
    assert "wg-quick save" in a.wgctl("doctor", "wg0", check=False).stdout
    wgd.stop()
    assert "wg-quick save" in wgd.start().log


def test_a_killed_init_leaves_nothing_in_the_way(a):
    init = ["init", "wg0", "--address", "10.0.0.1/24", "--dir", "files"]
    program = Wgd(a, "").command[0].with_name("wgctl")
    kills = 0
    while True:
        a.sh("rm -rf files")
        injection = f"--inject=linkat,rename,renameat:signal=KILL:when={kills + 1}"
        if a.run("strace", "-o/dev/null", injection, program, *init, check=False).returncode == 0:
            break
        kills += 1
        a.wgctl(*init)
        assert a.sh("ls -A files").split() == ["wg0.card", "wg0.conf", "wg0.pqpk", "wg0.pqsk"]
    assert kills >= 4


def test_card_works_after_a_crash_under_saveconfig(a):
    edit(a, "init", "wg0", "--address", "10.0.0.1/24")
    wgd = Wgd(a, (a.directory / "wg0.conf").read_text() + "SaveConfig = true\n").start()
    a.wg("set", "wg0", "peer", added := random_key())
    wgd.kill()
    assert "Fingerprint" in edit(a, "card", "wg0", "--name", "renamed").stdout
    wgd.start()
    assert added in wgd.file.read_text()
    assert "renamed" in wgd.file.read_text()


def test_a_reload_says_that_changed_hooks_need_a_restart(a):
    wgd = Wgd(a, config(a, PostUp="true")).start()
    wgd.file.write_text(config(a, PostUp="touch new"))
    assert "restart" in a.wgctl("reload", "wg0").stderr
    assert not (a.directory / "new").exists()


def test_an_endpoint_that_is_deleted_does_not_come_back_with_a_restart(a, b):
    client, _ = tunnel(a, b, pq=False, SaveConfig="true")
    client.file.write_text(config(a, peer(b, pq=False, Endpoint=None), SaveConfig="true"))
    for _ in range(2):
        client.process.stop(signal.SIGUSR2)
        client.start()
    client.stop()
    assert "Endpoint" not in client.file.read_text()


def test_a_prefix_that_an_edit_gave_away_is_not_saved_for_its_old_holder(a):
    wgd = Wgd(a, config(a, SaveConfig="true")).start()
    a.wg("set", "wg0", "peer", old := random_key(), "allowed-ips", "10.0.0.44/32, 10.0.0.45/32")
    wgd.kill()
    new_peer(a, "phone", "--address", "10.0.0.44")
    wgd.start()
    allowed = shown(a, "allowed-ips")
    assert (allowed.pop(old), *allowed.values()) == ("10.0.0.45/32", "10.0.0.44/32")
