"""What the daemon must not assume of the programs and the host around it."""

import os
import re
import select
import signal
import socket
import stat

import pytest

from lab import (
    Wgd,
    built,
    config,
    peer,
    ping,
    random_key,
    render,
    wait_for_ping,
    wait_until,
)
from lab.leaks import far_peer, leaks, serve
from lab.network import WORLD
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


def test_a_device_that_hangs_does_not_hold_up_the_monitor(a, b):
    device = Wgd(a, config(a, peer(b, pq=False))).start()
    own = {"RosenpassSecretKey": a.keys.pqsk, "RosenpassPublicKey": a.keys.pqpk}
    other = {"PublicKey": b.keys.public, "RosenpassPublicKey": b.keys.pqpk}
    text = render(own | {"RosenpassDevice": "wg0"}, other)
    keys = Wgd.keys_only(a, text, env={"WATCHDOG_USEC": "100000"}).start()
    os.kill(device.engine, signal.SIGSTOP)
    with keys.connect() as client:
        client.sendall(b"reload=1\n\n")
        wait_until(lambda: keys.notified("RELOADING=1"), "the reload")
        signs = keys.notified("WATCHDOG=1")
        wait_until(lambda: keys.notified("WATCHDOG=1") > signs + 5, "signs of life")
        assert select.select([client], [], [], 0)[0] == [], "the reload no longer waits"
    os.kill(device.engine, signal.SIGCONT)


def test_a_kernel_without_nftables_runs_a_full_tunnel_and_says_what_it_lacks(a, b, world):
    serve(b, a)
    wrapper = without_socket(socket.AF_NETLINK, protocol=12)
    wgd = Wgd(a, config(a, far_peer(b)), wrapper=wrapper).start()
    wait_for_ping(a, WORLD[4])
    assert not leaks(a, b, *WORLD.values())
    assert "nothing guards DNS queries" in wgd.log
    assert "no firewall" in wgd.wgctl("status")
    wgd.file.write_text(config(a, far_peer(b), KillSwitch="true"))
    assert "nftables" in a.wgctl("reload", "wg0", check=False).stderr
    wgd.kill()
    assert not leaks(a, b, *WORLD.values())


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


def test_another_namespaces_tunnel_of_this_name_lends_no_peer(a):
    crashed = Wgd(a, config(a)).start()
    a.wg("set", "wg0", "peer", random_key())
    crashed.kill()
    a.sh("mkdir other")
    other = Wgd(a, config(a, SaveConfig="true"), name="other/wg0", wrapper=["unshare", "--net"])
    other.start().stop()
    assert "[Peer]" not in other.file.read_text()


def test_a_name_resolves_where_the_look_up_cannot_change_its_user(a, b):
    a.write("/etc/hosts", f"{b.outer4} hub.example\n", 0o644)
    wrapper = ["strace", "-Dfo", "trace", "--trace=landlock_restrict_self,landlock_create_ruleset"]
    wrapper += ["setpriv", "--bounding-set=-all,+net_admin,+dac_override"]
    wgd = Wgd(a, config(a, peer(b, pq=False, Endpoint="hub.example:7")), wrapper=wrapper).start()
    wgd.wait_for(endpoint=f"{b.outer4}:7")
    assert re.search("landlock.* = (0|-1 (ENOSYS|EOPNOTSUPP))", (a.directory / "trace").read_text())


@pytest.mark.parametrize(("typed", "is_up"), [(b"\x1aword\n", True), (b"\x03", False)])
def test_a_hook_can_ask_at_the_terminal(a, typed, is_up):
    keyboard, terminal = os.openpty()
    file = a.write("wg0.conf", config(a, PostUp="touch begun; read -r w; echo $w >answer"))
    with a.popen("setsid", "--ctty", "--wait", built("wgd"), "-c", file, stdin=terminal) as wgd:
        wait_until((a.directory / "begun").exists, "the hook")
        os.write(keyboard, typed)
        if is_up:
            answer = a.directory / "answer"
            wait_until(lambda: answer.exists() and answer.read_text() == "word\n", "the answer")
            wait_until(lambda: os.write(keyboard, b"\x03") and wgd.poll() is not None, "the stop")
        wgd.wait(10)
    assert not a.has_link()
    os.close(keyboard)
    os.close(terminal)
