"""Random blows to a tunnel under a stream of pings and queries."""

import random
import signal
import time

import pytest

from lab import config, wait_for_ping, wait_until
from lab.leaks import SITE_PREFIXES, Chatter, Judge, connect, far_peer, targets
from lab.network import EVERYTHING, snapshot

pytestmark = pytest.mark.usefixtures("world")

# After these, a tunnel without KillSwitch is open until its repair.
OPENING = {"flush_rules", "flush_holds"}


class Storm:
    def __init__(self, wgd, server, prefixes, chance):
        self.wgd, self.host, self.server = wgd, wgd.host, server
        self.prefixes, self.chance = prefixes, chance
        self.whole = self.layers()
        self.outer = self.host.outer4

    def layers(self):
        listing = "for f in -4 -6; do ip $f rule; ip $f route show table all type unreachable; done"
        return self.host.sh(f"{listing}; nft list tables | grep ' ip6\\? ' | sort || true")

    def flush(self, script):
        """Two layers that are flushed before either is repaired may leak, so each waits."""
        self.host.sh(script)
        wait_until(lambda: self.layers() == self.whole, "the repair", 5)

    def kill(self):
        self.wgd.kill()
        time.sleep(self.chance.uniform(0, 0.02))
        self.wgd.start()

    def kill_engine(self):
        self.wgd.kill_engine()

    def restart(self):
        assert self.wgd.process.stop(signal.SIGUSR2) == 0
        self.wgd.start()

    def reload(self):
        text = self.wgd.file.read_text().split("[Peer]")[0]
        section = far_peer(self.server, self.prefixes, PersistentKeepalive=self.chance.randrange(9))
        self.wgd.reload(text + "[Peer]" + config(self.host, section).split("[Peer]")[1])

    def link_down_and_up(self):
        pause = self.chance.uniform(0, 0.05)
        self.host.sh(f"ip link set wg0 down; sleep {pause:.3f}; ip link set wg0 up")

    def flush_routes(self):
        self.host.sh("for f in -4 -6; do ip $f route flush table all dev wg0 || true; done")

    def flush_holds(self):
        listing = "ip $f route show table all type unreachable | sed 's/^/route del /'"
        self.flush(f"for f in -4 -6; do {listing} | tac | ip $f -force -batch - || true; done")

    def flush_rules(self):
        listing = "ip $f rule | awk -F: '$1 && $1 < 32766 { print \"rule del priority \" $1 }'"
        self.flush(f"for f in -4 -6; do {listing} | ip $f -batch -; done")

    def flush_ruleset(self):
        self.flush("nft flush ruleset")

    def change_address(self):
        old, self.outer = self.outer, f"192.0.2.{self.chance.randrange(10, 250)}"
        self.host.ip(
            f"addr del {old}/24 dev eth0",
            f"addr add {self.outer}/24 dev eth0",
            f"route replace default via {self.server.outer4}",
        )

    STEPS = (
        kill,
        kill_engine,
        restart,
        reload,
        link_down_and_up,
        flush_routes,
        flush_holds,
        flush_rules,
        flush_ruleset,
        change_address,
    )


@pytest.mark.parametrize("steps", [60, pytest.param(1000, marks=pytest.mark.full)])
@pytest.mark.parametrize("kill_switch", ["true", "false"])
@pytest.mark.parametrize("prefixes", [EVERYTHING, SITE_PREFIXES], ids=["full", "split"])
def test_a_storm(a, b, prefixes, kill_switch, steps):
    a.sysctl("net.ipv4.conf.all.rp_filter", 1)
    before = snapshot(a)
    wgd = connect(a, b, prefixes, DNS=b.inner4, KillSwitch=kill_switch)
    storm = Storm(wgd, b, prefixes, random.Random(f"{prefixes} {kill_switch}"))
    addresses = targets(b, prefixes)
    judge, seen, windows = Judge(b), 0, []
    with Chatter(a, *addresses) as chatter:
        began = time.monotonic()
        for number in range(steps):
            step = storm.chance.choice(Storm.STEPS)
            step(storm)
            leaked = judge.count - seen
            seen += leaked
            if kill_switch == "false" and step.__name__ in OPENING:
                windows.append(leaked)
            else:
                assert leaked == 0, f"step {number}, {step.__name__}"
        ended = time.monotonic()
        for address in addresses:
            wait_for_ping(a, address, timeout=5 if steps > 100 else 20)
    back = time.monotonic() - ended
    print(f"{steps} steps, {chatter.rounds} rounds of traffic, back after {back:.2f} s")
    if windows:
        # Each round sends two packets to each address of the family whose rules are missing.
        per_second = chatter.rounds * len(addresses) / (ended - began)
        windows.sort()
        middle, most = (1000 * n / per_second for n in (windows[len(windows) // 2], windows[-1]))
        print(f"{len(windows)} deletions: open for {middle:.1f} ms (median), {most:.1f} at most")
    wgd.stop()
    a.run(*wgd.command, "--down")
    after = snapshot(a)
    assert [after[part] for part in ("rules", "firewall", "files")] == [
        before[part] for part in ("rules", "firewall", "files")
    ]
    assert "unreachable" not in after["routes"]
