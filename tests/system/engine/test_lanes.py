"""Lanes: how many there are, and that they keep each peer's order whatever changes meanwhile."""

import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count, pairwise
from pathlib import Path

import pytest

from lab import Capture, Wgd, config, peer, wait_for_ping, wait_until
from lab.capture import SO_RCVBUFFORCE, TRANSPORT

UDP_SEGMENT = 103
INNER_LEN, OUTER_LEN = 1000, 1072


def working_threads(daemon):
    """How many of the engine's threads have run for a millisecond."""
    files = Path(f"/proc/{daemon.engine}/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[0]) > 1e6 for file in files)


class Flow:
    """Numbered datagrams, in bursts that are too long for one lane."""

    def __init__(self, sender, receiver):
        self.arrived = []
        self._numbers = count()
        self._server = receiver.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._server.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 64 << 20)
        self._server.setblocking(False)
        self._server.bind(("", 0))
        self._client = sender.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._client.setsockopt(socket.SOL_UDP, UDP_SEGMENT, INNER_LEN)
        self._target = (receiver.inner4, self._server.getsockname()[1])

    def burst(self):
        trains = [
            b"".join(next(self._numbers).to_bytes(INNER_LEN, "little") for _ in range(40))
            for _ in range(20)
        ]
        with suppress(OSError):  # A peer that is removed has no route.
            for train in trains:
                self._client.sendto(train, self._target)

    def collect(self):
        with suppress(BlockingIOError):
            while True:
                self.arrived.append(int.from_bytes(self._server.recv(8), "little"))
        return self.arrived

    def close(self):
        self._client.close()
        self._server.close()


def counters_by_session(capture, host):
    sessions = {}
    for packet in capture.of_type(TRANSPORT, outgoing=True):
        for at in range(0, len(packet.payload), OUTER_LEN):
            if packet.destination == host.outer4:
                counter = int.from_bytes(packet.payload[at + 8 : at + 16], "little")
                sessions.setdefault(packet.payload[at + 4 : at + 8], []).append(counter)
    return sessions


def test_L1_L2_eight_lanes_keep_order_through_rekeys_reloads_and_removals(lab):
    hosts = _, a, b, c = lab.lan(4)
    # A veth hands a packet on from the processor that sent it, and so can reorder by itself.
    for host in hosts:
        host.sh("for q in /sys/class/net/*/queues/rx-0; do echo 1 >$q/rps_cpus; done")
    with_c, without_c = config(a, peer(b), peer(c), Threads=8), config(a, peer(b), Threads=8)
    others = [Wgd(host, config(host, peer(a), Threads=8)).start() for host in (b, c)]
    hub = Wgd(a, with_c).start()
    for host in (b, c):
        wait_for_ping(a, host.inner4)
    flows = out, back, _, _ = Flow(a, b), Flow(b, a), Flow(a, c), Flow(c, a)

    def change():
        for _ in range(3):
            hub.rekey(b)
            hub.reload(without_c)
            hub.status()
            hub.reload(with_c)

    with Capture(a) as capture, ThreadPoolExecutor(1) as pool:
        changes = pool.submit(change)
        for _ in range(20):
            for flow in flows:
                flow.burst()
            time.sleep(0.02)
        changes.result()
    for flow in (out, back):
        wait_until(lambda flow=flow: len(flow.collect()) > 4000, "a quarter of the datagrams")
        assert [pair for pair in pairwise(flow.arrived) if pair[0] >= pair[1]] == []
    for flow in flows:
        flow.close()
    sessions = counters_by_session(capture, b)
    assert len(sessions) > 1
    for counters in sessions.values():
        assert [pair for pair in pairwise(counters) if pair[0] >= pair[1]] == []
    assert working_threads(hub) > 3, "the loop and Rosenpass's worker had no help"
    for daemon in (hub, *others):
        daemon.stop()
        assert "Sanitizer" not in daemon.log


@pytest.mark.parametrize(("setting", "expected"), [("auto", 1), (3, 3)])
def test_auto_counts_only_the_cores_that_the_daemon_may_use(a, setting, expected):
    wrapper = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    daemon = Wgd(a, config(a, Threads=setting), wrapper=wrapper).start()
    assert daemon.status()["threads"] == expected


@pytest.mark.parametrize(("quota", "most"), [("150000 100000", 1), ("max 100000", 8)])
def test_auto_keeps_within_the_quota_of_its_control_group(a, quota, most):
    groups = a.write("cgroup", "0::/outer/inner\n")
    a.sh(
        "mount -t tmpfs none /sys/fs/cgroup && mkdir -p /sys/fs/cgroup/outer/inner && "
        f"echo {quota} >/sys/fs/cgroup/outer/cpu.max"
    )
    wrapper = ["sh", "-c", f'mount --bind {groups} /proc/$$/cgroup && exec "$@"', "sh"]
    daemon = Wgd(a, config(a), wrapper=wrapper).start()
    assert daemon.status()["threads"] == min(most, len(os.sched_getaffinity(0)))


def test_a_peer_behind_a_slow_link_is_paced_until_the_load_ends(lab):
    _, a, b, c = lab.lan(4)
    a.sh(
        "tc qdisc add dev eth0 root handle 1: htb && "
        "tc class add dev eth0 parent 1: classid 1:1 htb rate 20mbit && "
        "tc filter add dev eth0 parent 1: protocol ip u32 "
        f"match ip dst {b.outer4} flowid 1:1"
    )
    for host in (b, c):
        Wgd(host, config(host, peer(a, pq=False))).start()
    hub = Wgd(a, config(a, peer(b, pq=False), peer(c, pq=False))).start()
    for host in (b, c):
        wait_for_ping(a, host.inner4)
    slow, fast = Flow(a, b), Flow(a, c)

    def is_paced():
        slow.burst()
        fast.burst()
        return hub.peer(b)["paced"]

    wait_until(is_paced, "pacing to begin")
    assert not hub.peer(c)["paced"]
    hub.wait_for(b, paced=False)
    assert all(earlier < later for earlier, later in pairwise(slow.collect()))
    wait_for_ping(a, b.inner4)
    slow.close()
    fast.close()
