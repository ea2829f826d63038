"""The time from `wgctl join` to the first answered ping."""

import time
from contextlib import nullcontext

from lab import built, wait_for_ping
from lab.network import dropping

from .contenders import fresh_lab
from .record import Effort, Record

TIME = "join, start and first ping, s"
CONF = "/etc/wireguard/wg0.conf"
LOSS = "meta l4proto udp numgen random mod 10 == 0"


def _join(is_lossy: bool) -> float:
    with fresh_lab() as lab:
        hub, guest = lab.pair()
        hub.wgctl("init", "wg0", "--address", "10.7.0.1/24", "--endpoint", hub.endpoint())
        hub.spawn(built("wgd"), "-c", CONF).wait_for_log("up, on UDP port")
        token = hub.wgctl("invite", "wg0", "guest").stdout
        with dropping(LOSS, hub, guest) if is_lossy else nullcontext():
            start = time.monotonic()
            guest.run(built("wgctl"), "join", "wg0", input=token, timeout=120)
            guest.spawn(built("wgd"), "-c", CONF).wait_for_log("up, on UDP port")
            wait_for_ping(guest, "10.7.0.1", timeout=60)
            return time.monotonic() - start


def join(record: Record, effort: Effort) -> None:
    for subject, is_lossy, aim in (("a quiet link", False, 3), ("10% loss each way", True, 60)):
        times = [_join(is_lossy) for _ in range(effort.turns)]
        for each in times:
            record.add(subject, TIME, each)
        record.at_most(f"{subject}: the slowest, s", max(times), aim)
