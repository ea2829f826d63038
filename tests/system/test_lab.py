"""The harness keeps its promises, and its checks can fail."""

import subprocess
import sys
from pathlib import Path

import pytest

from lab import Capture, Stream, ping, tcp_transfer, udp_transfer, wait_until
from lab.usage import alive

ABANDONED_LAB = """
import pathlib, sys, time
from lab import Lab
host = Lab(pathlib.Path(sys.argv[1])).host()
print(host.spawn("sleep", 60).pid, host.pid, flush=True)
time.sleep(60)
"""


def test_hosts_vanish_when_the_run_is_killed(lab):
    command = [sys.executable, "-c", ABANDONED_LAB, lab.directory]
    with subprocess.Popen(command, cwd=Path(__file__).parent, stdout=subprocess.PIPE) as run:
        sleeper, init = map(int, run.stdout.readline().split())
        assert alive(sleeper)
        run.kill()
    wait_until(lambda: not alive(sleeper), "the host's programs to end")
    wait_until(lambda: not Path(f"/proc/{init}/ns/net").exists(), "the namespace to go")


@pytest.mark.parametrize("path", ["/run/private-to-a", "/etc/private-to-a"])
def test_run_and_etc_are_private(a, b, path):
    a.sh(f"touch {path}")
    assert a.path(path).exists()
    assert not b.path(path).exists()
    assert not Path(path).exists()


@pytest.mark.parametrize("family", [4, 6])
def test_hosts_on_a_lan_reach_each_other(lab, family):
    _, b, c = lab.lan(3)
    assert ping(b, c.outer(family), count=3) == 3
    tcp_transfer(b, c, c.outer(family))
    udp_transfer(b, c, c.outer(family))


def test_loss_and_plaintext_are_noticed(a, b):
    b.nft("""table inet loss { chain in { type filter hook input priority 0
        meta l4proto udp numgen inc mod 1000000 == 1 drop; icmp type echo-request drop; }; }""")
    with Capture(a) as capture, Stream(a, b, b.outer4) as stream:
        wait_until(lambda: stream.sent > 5, "some datagrams")
    assert stream.lost == [1]
    assert sum(Stream.MARKER in packet.payload for packet in capture.packets) == stream.sent
    assert ping(a, b.outer4, wait=0.2) == 0
