"""A crash of either process leaks nothing, and the tunnel returns."""

import os
import random
import signal
import stat
import time

import pytest

from lab import (
    Capture,
    Stream,
    Wgd,
    built,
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
    be_gateway,
    install_resolvconf,
    route_by_default,
    snapshot,
)
from lab.usage import alive

HOOKS = {name: f"echo {name} >>calls" for name in ("PreUp", "PostUp", "PreDown", "PostDown")}


def full_tunnel(a, b, **keys):
    """A client with a default route, and its server. Without wgd both would send in the clear."""
    server = Wgd(b, config(b, peer(a, Endpoint=None))).start()
    section = peer(b, AllowedIPs=EVERYTHING, Endpoint=FAR_ENDPOINT[4])
    client = Wgd(a, config(a, section, **keys)).start()
    wait_for_ping(a, WORLD[4])
    return client, server


def in_the_clear(capture):
    return [packet for packet in capture.packets if Stream.MARKER in packet.payload]


def calls(host):
    return (host.directory / "calls").read_text().split()


def down(wgd):
    return wgd.host.run(built("wgd"), "-c", wgd.file, "--down")


@pytest.fixture(autouse=True)
def _world(a, b):
    be_gateway(b, a)
    route_by_default(b, a)
    install_resolvconf(a)


@pytest.mark.parametrize("family", [4, 6])
def test_a_dead_monitor_leaks_nothing_until_it_is_taken_down(a, b, family):
    before = snapshot(a)
    client, _ = full_tunnel(a, b, DNS=b.inner4, **HOOKS)
    engine = client.engine
    with Stream(a, b, WORLD[family]) as stream:
        with Capture(a) as capture:
            stream.wait_until_flowing()
            client.kill()
            wait_until(lambda: not alive(engine), "the engine to follow its monitor")
            assert not ping(a, WORLD[family], wait=1)
        assert not in_the_clear(capture)
        assert stat.S_IMODE(a.path("/run/wgd/wg0.state").stat().st_mode) == 0o600

        down(client)
        with Capture(a) as capture:
            stream.wait_until_flowing()
        assert in_the_clear(capture)
    assert snapshot(a) == before
    assert calls(a) == list(HOOKS)


def test_the_next_start_adopts_the_interface_and_runs_no_hook_twice(a, b):
    clean = snapshot(a)
    a.write("private", a.keys.private)
    hooks = HOOKS | {"PostUp": [HOOKS["PostUp"], "wg set %i private-key private"]}
    client, _ = full_tunnel(a, b, DNS=b.inner4, PrivateKey=None, **hooks)
    running, index = snapshot(a), a.ip_json("link show wg0")[0]["ifindex"]
    client.kill()
    client.start()
    wait_for_ping(a, WORLD[4])
    assert (snapshot(a), a.ip_json("link show wg0")[0]["ifindex"]) == (running, index)
    client.stop()
    assert calls(a) == list(HOOKS)
    assert snapshot(a) == clean


def test_a_hook_that_a_crash_cut_short_is_named(a):
    wgd = Wgd(a, config(a, PreUp="true", PostUp=["true", "kill -9 $PPID"]))
    assert wgd.spawn().process.wait() != 0
    assert "may not have finished" not in wgd.log
    assert "PostUp 2 may not have finished" in wgd.start().log


def test_a_hook_that_fails_after_a_crash_is_not_skipped_by_the_next_start(a, b):
    wgd = Wgd(a, config(a, peer(b), PostUp="kill -9 $PPID"))
    assert wgd.spawn().process.wait() != 0
    wgd.file.write_text(config(a, peer(b), PostUp=["true", "test -e good"]))
    for _ in range(2):
        assert wgd.spawn().process.wait() == 1
        assert "PostUp 2 of 2" in wgd.log
    a.write("good", "")
    wgd.start()


def test_the_next_start_follows_a_file_that_changed_meanwhile(a, b):
    rules = snapshot(a)["rules"]
    client, _ = full_tunnel(a, b, DNS=b.inner4)
    client.kill()
    client.file.write_text(config(a, peer(b)))
    client.start()
    wait_for_ping(a, b.inner4)
    assert snapshot(a)["rules"] == rules
    assert b.inner4 not in snapshot(a)["resolver"]


def test_a_start_waits_for_a_dying_monitor(a):
    old = Wgd(a, config(a)).start()
    new = Wgd(a, config(a), env={"LOG_LEVEL": "verbose"}).spawn()
    new.process.wait_for_log("waiting for an earlier")
    old.kill()
    new.process.wait_for_log("adopted after a crash")


def test_a_start_that_waited_for_a_stop_runs_what_that_saved(a):
    revoked, added = random_key(), random_key()
    text = config(a, {"PublicKey": revoked}, SaveConfig="true")
    old = Wgd(a, text).start()
    a.wg("set", "wg0", "peer", revoked, "remove", "peer", added)
    new = Wgd(a, text, env={"LOG_LEVEL": "verbose"}).spawn()
    new.process.wait_for_log("waiting for an earlier")
    old.stop()
    wait_until(lambda: new.notified("READY=1"), "wgd to be ready")
    assert a.wg("show", "wg0", "peers").split() == [added]


@pytest.mark.parametrize("fault", ["bad file", "port in use"])
def test_a_failed_restart_keeps_the_routes(a, b, fault):
    client, _ = full_tunnel(a, b)
    engine = client.engine
    client.kill()
    wait_until(lambda: not alive(engine), "the engine to follow its monitor")
    if fault == "bad file":
        client.file.write_text("[Interface]\nMTU = large\n")
    else:
        Wgd(a, config(a, Address=None), name="wg1").start()
    assert client.spawn().process.wait() != 0
    assert a.ip_json(f"route get {WORLD[4]}")[0]["dev"] == "wg0"
    down(client)
    assert not a.has_link()


def test_down_runs_the_hooks_though_a_key_file_is_gone(a, b):
    client, _ = full_tunnel(a, b, **HOOKS)
    client.kill()
    a.sh(f"rm {a.keys.pqsk}")
    a.run(*client.command, "--down")
    assert calls(a) == list(HOOKS)
    assert not a.has_link()


@pytest.mark.parametrize("at_start", ["true", "false"])
@pytest.mark.parametrize("then", ["a start", "--down", "--down with a typo"])
def test_what_wg_added_is_merged_with_an_edit_made_after_the_crash(a, then, at_start):
    added = random_key()
    wgd = Wgd(a, config(a, SaveConfig=at_start)).start()
    a.wg("set", "wg0", "peer", added)
    wgd.kill()
    edited = config(a, SaveConfig="true", MTU=1300)
    if "typo" in then:
        wgd.file.write_text(edited.replace("1300", "l300"))
        assert a.run(*wgd.command, "--down", check=False).returncode == 1
        assert not a.has_link()
    wgd.file.write_text(edited)
    if then == "--down":
        down(wgd)
    else:
        wgd.start().stop()
    assert wgd.file.read_text() == f"{edited}\n[Peer]\nPublicKey = {added}\n"


def test_what_wg_added_is_saved_though_there_was_a_crash(a):
    added = random_key()
    wgd = Wgd(a, config(a, SaveConfig="true")).start()
    a.wg("set", "wg0", "peer", added)
    wgd.kill()
    wgd.start().stop()
    assert added in wgd.file.read_text()


@pytest.mark.parametrize(("at_start", "at_stop"), [("false", "true"), ("true", "false")])
def test_saveconfig_counts_as_it_stands_at_the_stop(a, at_start, at_stop):
    added = random_key()
    wgd = Wgd(a, config(a, SaveConfig=at_start)).start()
    a.wg("set", "wg0", "peer", added)
    wgd.file.write_text(config(a, SaveConfig=at_stop))
    wgd.stop()
    assert (added in wgd.file.read_text()) == (at_stop == "true")


def test_what_wg_added_waits_for_the_next_start_if_saveconfig_is_mistyped_at_the_stop(a):
    added = random_key()
    wgd = Wgd(a, config(a)).start()
    a.wg("set", "wg0", "peer", added)
    wgd.file.write_text(config(a, SaveConfig="ture"))
    assert wgd.process.stop() == 1
    assert "kept until the next start" in wgd.log
    wgd.file.write_text(config(a, SaveConfig="true"))
    wgd.start()
    assert added in wgd.file.read_text()


def test_a_crash_after_the_save_saves_nothing_twice(a):
    added = random_key()
    wgd = Wgd(a, config(a, SaveConfig="true", PostDown="kill -9 $PPID")).start()
    a.wg("set", "wg0", "peer", added)
    assert wgd.process.stop() == -signal.SIGKILL
    down(wgd)
    assert wgd.file.read_text().count(added) == 1


def test_down_leaves_a_link_that_is_not_ours(a):
    a.ip("tuntap add wg0 mode tun")
    result = a.run(*Wgd(a, config(a)).command, "--down", check=False)
    assert (result.returncode, "has no record of it" in result.stderr) == (1, True)
    assert a.has_link()


@pytest.mark.parametrize("then", ["a start", "--down"])
def test_a_container_with_a_fresh_run_finds_what_it_left(a, b, then):
    clean = snapshot(a)
    client, _ = full_tunnel(a, b, DNS=b.inner4)
    running, index = snapshot(a), a.ip_json("link show wg0")[0]["ifindex"]
    with Capture(a) as capture, Stream(a, b, WORLD[4]) as stream:
        client.kill()
        a.sh("rm -r /run/wgd /run/wireguard")
        if then == "a start":
            client.start()
            stream.wait_until_flowing()
            assert (snapshot(a), a.ip_json("link show wg0")[0]["ifindex"]) == (running, index)
    assert not in_the_clear(capture)
    down(client)
    client.process.wait()
    assert snapshot(a) == clean


def test_down_stops_a_running_daemon_and_may_be_repeated(a, b):
    before = snapshot(a)
    client, _ = full_tunnel(a, b, DNS=b.inner4, **HOOKS)
    down(client)
    assert snapshot(a) == before
    assert client.process.wait() == 0
    down(client)
    assert calls(a) == list(HOOKS)


@pytest.mark.parametrize("victim", ["engine", "monitor"])
def test_what_wg_set_changed_survives(a, b, victim):
    client, _ = tunnel(a, b)
    psk = a.write("psk", random_key())
    a.wg("set", "wg0", "listen-port", 9998, "fwmark", 5)
    a.wg("set", "wg0", "peer", random_key(), "allowed-ips", "10.8.0.0/16", "preshared-key", psk)
    before = a.wg("showconf", "wg0")
    if victim == "engine":
        client.kill_engine()
    else:
        client.kill()
        client.start()
    wait_for_ping(a, b.inner4)
    assert a.wg("showconf", "wg0") == before
    assert client.peer(b)["protection"] == "post-quantum"


def test_a_hung_engine_is_replaced(a, b):
    client, _ = full_tunnel(a, b)
    engine = client.engine
    with Capture(a) as capture, Stream(a, b, WORLD[4], 0.02) as stream:
        os.kill(engine, signal.SIGSTOP)
        client.wait_for_engine_after(engine, 60)
        stream.wait_until_flowing()
    assert not alive(engine)
    assert not in_the_clear(capture)


def test_a_hung_engine_does_not_hold_up_a_stop(a, b):
    before = snapshot(a)
    client, _ = full_tunnel(a, b)
    os.kill(client.engine, signal.SIGSTOP)
    client.stop()
    assert snapshot(a) == before


def test_an_engine_that_keeps_dying_is_started_ever_more_slowly(a, b):
    client, _ = full_tunnel(a, b)
    deadline, starts = time.monotonic() + 4, 0
    while time.monotonic() < deadline:
        client.kill_engine()
        starts += 1
    assert 2 <= starts <= 12
    wait_for_ping(a, WORLD[4])


def crash(wgd, victim, chance):
    if victim == "engine":
        wgd.kill_engine()
        return
    wgd.kill()
    if chance.random() < 0.5:  # And again, somewhere in the middle of starting.
        wgd.spawn()
        time.sleep(chance.uniform(0, 0.06))
        wgd.kill()
    wgd.start()


# Each round kills each process on each side once: 4 kills here, and 200 in the full run.
@pytest.mark.parametrize(
    ("seed", "rounds"),
    [(0, 1), *(pytest.param(n, 5, marks=pytest.mark.full) for n in range(1, 11))],
)
def test_kills_at_random_moments_show_no_plaintext(a, b, seed, rounds):
    chance = random.Random(seed)
    client, server = full_tunnel(a, b)
    kills = [
        (side, victim) for side in (client, server) for victim in ("engine", "monitor")
    ] * rounds
    chance.shuffle(kills)
    limit = 3 if rounds > 1 else 20  # The ordinary suite must pass on a busy machine.
    with (
        Capture(a) as capture,
        Stream(a, b, WORLD[4 if seed % 2 else 6], 0.01) as out,
        Stream(b, a, a.inner4, 0.01) as back,
    ):
        for wgd, victim in kills:
            time.sleep(chance.uniform(0, 1.5))
            crash(wgd, victim, chance)
            out.wait_until_flowing(limit if wgd is client else 20)
            back.wait_until_flowing(limit)
    assert len(capture.packets) > len(out.received) / 64
    assert not in_the_clear(capture)


def test_a_down_hook_can_ask_wg_after_a_crash(a, b):
    client, _ = full_tunnel(a, b, PreDown="wg show %i fwmark >mark")
    client.kill()
    down(client)
    assert (a.directory / "mark").read_text() == "0xca6c\n"
    assert not a.has_link()


def test_a_stop_that_a_crash_cut_short_is_finished_before_the_next_start(a, b):
    once = "test -e killed || { touch killed; kill -9 $PPID; }"
    client, _ = full_tunnel(a, b, **HOOKS | {"PreDown": [HOOKS["PreDown"], once]})
    assert client.process.stop() == -signal.SIGKILL
    client.start()
    wait_for_ping(a, WORLD[4])
    assert calls(a) == [*HOOKS, "PreUp", "PostUp"]
