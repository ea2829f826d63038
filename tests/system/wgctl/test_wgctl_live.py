"""wgctl's views of real daemons."""

import fcntl
import json
import os
import pty
import re
import select
import shutil
import struct
import subprocess
import termios
from pathlib import Path

from lab import (
    StockWireGuard,
    Wgd,
    built,
    config,
    peer,
    peer_program,
    random_key,
    tcp_transfer,
    tunnel,
    wait_for_ping,
    wait_until,
)


def test_wgctl_forbids_core_dumps(a):
    Wgd(a, config(a)).start()
    process = a.spawn("prlimit", "--core=unlimited", built("wgctl"), "events")
    limits = Path(f"/proc/{process.pid}/limits")
    wait_until(lambda: re.search(r"core file size +0 +0 ", limits.read_text()), "a limit of 0")


def test_check_and_events_follow_a_peer_that_comes_up(a, b):
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    assert b.wgctl("check", check=False).returncode == 1
    lines = b.spawn(built("wgctl"), "events")
    objects = b.spawn(built("wgctl"), "events", "wg0", a.keys.public, "--json")
    Wgd(a, config(a, peer(b))).start()
    wait_for_ping(a, b.inner4)
    assert b.wgctl("check").stdout == "wg0: 1 of 1 up\n"

    def both_saw_a_rotation():
        b.wgctl("rekey", "wg0")
        return f"wg0 {a.keys.public}: new key in use\n" in lines.log and "rotated" in objects.log

    wait_until(both_saw_a_rotation, "an event")
    event = json.loads(objects.log.splitlines()[0])
    assert (event["interface"], event["peer"]["public_key"]) == ("wg0", a.keys.public)


def test_events_show_roaming_and_end_when_the_daemon_does(a, b):
    _, daemon = tunnel(a, b, pq=False)
    events = b.spawn(built("wgctl"), "events")
    ports = iter(range(1000, 2000))

    def saw_a_move():
        a.wg("set", "wg0", "listen-port", next(ports))
        wait_for_ping(a, b.inner4)
        return f"now at {a.outer4}:1" in events.log

    wait_until(saw_a_move, "roaming")
    daemon.stop()
    assert events.wait() == 1


def test_metrics_of_two_interfaces_pass_promtool(a, b):
    tunnel(a, b)
    Wgd(a, config(a, ListenPort=None, Address=None), name="wg1").start()
    a.sh("echo stray >/dev/udp/10.0.0.99/9")
    text = a.wgctl("metrics").stdout
    subprocess.run([peer_program("promtool"), "check", "metrics"], input=text.encode(), check=True)
    samples = dict(line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#")
    labels = f'interface="wg0",public_key="{b.keys.public}",name=""'
    assert samples['wgd_peers{interface="wg1"}'] == "0"
    assert samples[f'wgd_peer_protection{{{labels},protection="post-quantum"}}'] == "1"
    assert int(samples[f"wgd_peer_received_bytes_total{{{labels}}}"]) > 0
    assert int(samples['wgd_drops_total{interface="wg0",layer="wireguard",reason="no_route"}']) > 0


def test_watch_redraws_with_rates_and_fits_the_terminal(a, b):
    idle = [{"PublicKey": random_key()} for _ in range(30)]
    Wgd(b, config(b, peer(a))).start()
    Wgd(a, config(a, *idle, peer(b))).start()
    ours, its = pty.openpty()
    fcntl.ioctl(its, termios.TIOCSWINSZ, struct.pack("4H", 12, 100, 0, 0))
    shown = bytearray()

    def busy_frame():
        tcp_transfer(a, b, b.inner4, 1 << 18)
        while select.select([ours], [], [], 0.1)[0]:
            shown.extend(os.read(ours, 1 << 16))
        frames = shown.decode(errors="replace").split("\x1b[H")[1:-1]
        return next((frame for frame in frames if "█" in frame and "iB/s" in frame), None)

    with a.popen(built("wgctl"), "status", "--watch", stdout=its) as watcher:
        try:
            frame = wait_until(busy_frame, "a rate")
        finally:
            watcher.kill()
            os.close(ours)
            os.close(its)
    assert frame.count("\n") < 12
    assert " more" in frame and b.inner4 in frame.splitlines()[2]


def test_another_implementation_is_named_and_passed_over(a, b):
    Wgd(a, config(a, peer(b))).start()
    StockWireGuard(a, config(a, ListenPort=1234, Address="10.9.0.1/24"), name="go0")
    result = a.wgctl("status", "--json")
    assert [interface["name"] for interface in json.loads(result.stdout)] == ["wg0"]
    assert "go0.sock: does not answer as wgd does" in result.stderr
    assert a.wgctl("reload", "go0", check=False).returncode == 1


def test_another_user_is_told_to_be_root(a, b):
    Wgd(a, config(a, peer(b))).start()
    shutil.copy(built("wgctl"), a.path("/run/bin"))
    result = a.run("setpriv", "--reuid=65534", "wgctl", "status", check=False)
    assert result.returncode == 1
    assert "run wgctl as root" in result.stderr


def test_reload_names_the_faulty_line(a, b):
    daemon = Wgd(a, config(a, peer(b))).start()
    daemon.file.write_text("[Interface]\nListenPort = x\n")
    result = a.wgctl("reload", "wg0", check=False)
    assert result.returncode == 2
    assert "wg0.conf:2:" in result.stderr


def test_an_edit_that_cannot_reach_the_daemon_says_so(a, b):
    daemon = Wgd(a, config(a, peer(b, pq=False)))
    daemon.command = [built("wgd"), "-f", "wg0"]
    daemon.start()
    result = a.wgctl("peer", "remove", "wg0", b.keys.public, "--dir", a.directory)
    assert "wg0 was not reloaded" in result.stderr


def test_hostile_names_in_the_file_stay_text(a):
    kept = ['a"b\\', "$(touch x) `y` ../z", "%s%n", '"} 1', "büro"]
    refused = ["\x1b[2J\x1b]0;t\x07", "\x9b2J", "a\bb", "\u202eab", "latin\udcfc"]
    daemon = Wgd(a, "")
    peers = [{"# Name": name, "PublicKey": random_key()} for name in kept + refused]
    daemon.file.write_text(config(a, *peers), errors="surrogateescape")
    daemon.start()
    (interface,) = json.loads(a.wgctl("status", "--json").stdout)
    assert [each["name"] for each in interface["peers"]] == kept + [None] * len(refused)
    for command in "status", "check", "metrics":
        shown = a.wgctl(command, check=False).stdout
        assert "$(touch x) `y` ../z" in shown
        assert shown.replace("\n", "").isprintable()
    assert daemon.log.replace("\n", "").isprintable()
    assert not (a.directory / "x").exists()
    metrics = a.wgctl("metrics").stdout.encode()
    subprocess.run([peer_program("promtool"), "check", "metrics"], input=metrics, check=True)
