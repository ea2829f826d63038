"""The machine misbehaves under a running tunnel."""

import os
import signal
import time
from contextlib import ExitStack

import pytest

from lab import Stream, Wgd, config, peer, ping, random_key, tunnel, wait_for_ping, wait_until
from lab.shortage import full_disk, no_free_descriptors, small_disk
from lab.usage import cpu_seconds


def pid_of(wgd, process):
    return wgd.engine if process == "engine" else wgd.process.pid


def assert_not_spinning(pid):
    before = cpu_seconds(pid)
    time.sleep(1.5)
    assert cpu_seconds(pid) - before < 0.15


@pytest.mark.parametrize("process", ["engine", "monitor"])
def test_a_stopped_and_continued_process_goes_on(a, b, process):
    client, _ = tunnel(a, b)
    with Stream(a, b, b.inner4, 0.02) as stream:
        os.kill(pid_of(client, process), signal.SIGSTOP)
        time.sleep(2)
        if process == "monitor":
            stream.wait_until_flowing()
            assert client.peer()["protection"] == "post-quantum"
        os.kill(pid_of(client, process), signal.SIGCONT)
        stream.wait_until_flowing()
    assert stream.lost == []
    client.rekey()


def test_a_full_disk_does_not_leave_an_old_key_in_the_file(a, b):
    small_disk(a, "/run/disk")
    key = a.path("/run/disk/key")
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    wgd = Wgd(a, config(a, peer(b, RosenpassKeyOut="/run/disk/key"))).start()
    wait_for_ping(a, b.inner4)
    wait_until(key.exists, "the key file")
    first = key.read_text()
    with full_disk(a, "/run/disk"):
        wgd.rekey()
        wgd.process.wait_for_log("No space left")
        assert ping(a, b.inner4)
        wait_until(lambda: wgd.log.count(" exchanged") >= 2, "the next key")
        assert key.read_text() != first
        assert len(key.read_text()) == len(first)
        assert sorted(path.name for path in key.parent.iterdir()) == ["filler", "key"]


def test_a_full_disk_loses_no_configuration_file(a, b):
    small_disk(a, "/etc/wireguard")
    text = config(a, peer(b), SaveConfig="true")
    file = a.write("/etc/wireguard/wg0.conf", text)
    wgd = Wgd(a, "")
    wgd.command[-1] = "/etc/wireguard/wg0.conf"
    wgd.start()
    a.wg("set", "wg0", "peer", random_key(), "allowed-ips", "10.8.0.0/16")
    running = a.wg("showconf", "wg0")
    with full_disk(a, "/etc/wireguard"):
        assert wgd.process.stop() == 1
    assert "No space left" in wgd.log
    assert file.read_text() == text
    assert [path.name for path in file.parent.iterdir()] == ["wg0.conf"]

    wgd.start()
    assert "10.8.0.0/16" in file.read_text()
    assert a.wg("showconf", "wg0") == running


def test_a_full_run_directory_does_not_stop_the_tunnel(a, b):
    small_disk(a, "/run/wgd")
    client, _ = tunnel(a, b)
    added = random_key()
    with full_disk(a, "/run/wgd"):
        a.wg("set", "wg0", "peer", added)
        client.process.wait_for_log("No space left")
        client.kill_engine()
        wait_for_ping(a, b.inner4)
        assert added in a.wg("show", "wg0", "peers")
        client.stop()
    assert not a.has_link()


def test_an_engine_without_free_descriptors_keeps_the_tunnel(a, b):
    client, server = tunnel(a, b)
    with no_free_descriptors(client.engine), ExitStack() as clients:
        for _ in range(3):
            clients.enter_context(client.connect()).sendall(b"get=1\n\n")
        assert_not_spinning(client.engine)
        server.rekey()
        assert ping(a, b.inner4)
    assert a.wg("show", "wg0", "peers") == b.keys.public


def test_a_host_without_free_descriptors_refuses_a_reload_and_recovers(a, b):
    client, _ = tunnel(a, b)
    with no_free_descriptors(client.process.pid):
        said = a.wgctl("reload", "wg0", check=False).stderr
        assert "Too many open files" in said or "No file descriptors" in said
        assert ping(a, b.inner4)
        engine = client.engine
        os.kill(engine, signal.SIGKILL)
        assert_not_spinning(client.process.pid)
    client.wait_for_engine_after(engine)
    wait_for_ping(a, b.inner4)
    client.reload(client.file.read_text())


@pytest.mark.parametrize("damage", ["truncate -s 100", "shred", "rm"])
def test_damaged_key_files_do_not_reach_a_running_daemon(a, b, damage):
    client, server = tunnel(a, b)
    a.sh(f"{damage} {a.keys.pqsk} {a.keys.pqpk} {b.keys.pqpk}")
    client.rekey()
    server.rekey()
    client.kill_engine()
    wait_for_ping(a, b.inner4)
    assert "keys/pq" in a.wgctl("reload", "wg0", check=False).stderr
    client.rekey()
