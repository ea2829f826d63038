"""What the daemon must not assume of the programs and the host around it."""

import os
import signal
import socket
import stat
import time

from lab import (
    Wgd,
    built,
    config,
    peer,
    ping,
    random_key,
    render,
    wait_for_ping,
)
from lab.programs import without_socket


def test_a_log_that_nobody_reads_stops_nothing(a, b):
    Wgd(b, config(b, peer(a, pq=False))).start()
    os.mkfifo(pipe := a.directory / "log")
    with open(os.open(pipe, os.O_RDWR | os.O_NONBLOCK), "wb", buffering=0) as full:
        wrapper = ["sh", "-c", 'exec "$@" 2>log', "sh"]
        wgd = Wgd(a, config(a, peer(b, pq=False)), wrapper=wrapper).start()
        wait_for_ping(a, b.inner4)
        while full.write(b"."):
            pass
        for port in (1, 2, 3):
            b.wg("set", "wg0", "listen-port", port)  # The engine logs each new endpoint.
            assert ping(b, a.inner4)
            wgd.wgctl("reload")
        assert wgd.status()["log_dropped"] >= 4
        assert "wgd_log_lines_dropped_total" in wgd.wgctl("metrics")


def test_a_device_that_hangs_does_not_hold_up_the_monitor(lab):
    a, b = lab.pair()
    device = Wgd(a, config(a, peer(b, pq=False), Address=None, ListenPort=None))
    device.start()
    own = {"RosenpassSecretKey": a.keys.pqsk, "RosenpassPublicKey": a.keys.pqpk}
    others = []
    for number in range(10):
        key = a.directory / f"{number}.pqpk"
        key.write_bytes(os.urandom(a.keys.pqpk.stat().st_size))
        others.append({"PublicKey": random_key(), "RosenpassPublicKey": key})
        a.wg("set", "wg0", "peer", others[-1]["PublicKey"])
    text = render(own | {"RosenpassDevice": "wg0"}, *others)
    keys = Wgd.keys_only(a, text).start()
    frozen = [device.process.pid, device.engine]
    for pid in frozen:
        os.kill(pid, signal.SIGSTOP)
    # The engine's keys go with it, so the device is to be told of each peer: 2 s each, in vain.
    began = time.monotonic()
    keys.kill_engine()
    assert len(keys.status()["peers"]) == 10
    assert time.monotonic() - began < 10
    for pid in frozen:
        os.kill(pid, signal.SIGCONT)


def test_a_kernel_without_nfnetlink_runs_a_split_tunnel_and_refuses_a_full_one(a, b):
    wrapper = without_socket(socket.AF_NETLINK, protocol=12)
    wgd = Wgd(a, config(a, peer(b, pq=False)), wrapper=wrapper).start()
    wgd.file.write_text(config(a, peer(b, pq=False, AllowedIPs="0.0.0.0/0")))
    assert "nftables" in a.wgctl("reload", "wg0", check=False).stderr
    wgd.stop()
    assert wgd.spawn().process.wait() == 1
    assert not a.has_link()


def test_the_umask_does_not_hide_other_users_sockets(a):
    Wgd(a, config(a), wrapper=["sh", "-c", 'umask 077; exec "$@"', "sh"]).start()
    assert stat.S_IMODE(a.path("/run/wireguard").stat().st_mode) == 0o755


def test_a_hook_has_the_descriptor_limit_that_wgd_was_given(a):
    Wgd(a, config(a, PostUp="ulimit -n >limit"), wrapper=["prlimit", "--nofile=1000:"]).start()
    assert (a.directory / "limit").read_text() == "1000\n"


def test_down_in_another_namespace_leaves_the_tunnel_alone(a):
    wgd = Wgd(a, config(a)).start()
    for _ in ("running", "crashed"):
        result = a.run("unshare", "--net", built("wgd"), "-c", wgd.file, "--down", check=False)
        assert (result.returncode, "another network namespace" in result.stderr) == (1, True)
        assert a.has_link()
        wgd.check_engine()
        wgd.kill()
    assert "adopted" in wgd.start().log
