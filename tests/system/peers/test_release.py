"""wgd 0.1.0, as a peer and as the author of files and of what a crash leaves."""

import signal

import pytest

from lab import Wgd, built, config, peer, peer_program, random_key, tcp_transfer, wait_for_ping
from lab.leaks import SITE_PREFIXES, Chatter, Judge, far_peer, serve, targets
from lab.network import EVERYTHING, snapshot


def old(name):
    return peer_program("wgd-release") / name


@pytest.mark.parametrize("pq", [True, False])
@pytest.mark.parametrize("caller", ["old", "new"])
def test_it_is_a_peer(a, b, pq, caller):
    programs = [old("wgd"), None][:: 1 if caller == "old" else -1]
    Wgd(b, config(b, peer(a, pq=pq, Endpoint=None)), program=programs[1]).start()
    Wgd(a, config(a, peer(b, pq=pq)), program=programs[0]).start()
    wait_for_ping(a, b.inner4)
    tcp_transfer(a, b, b.inner6)


def test_its_keys_cards_and_files_open(a, b):
    for host, wgctl in ((a, old("wgctl")), (b, built("wgctl"))):
        address = f"{host.inner4}/24"
        host.run(
            wgctl, "init", "wg0", "--address", address, "--endpoint", host.endpoint(), "--dir=."
        )
    a.run(old("wgctl"), "peer", "add", "wg0", b.directory / "wg0.card", "--dir=.")
    b.wgctl("peer", "add", "wg0", a.directory / "wg0.card", "--dir=.")
    daemons = [Wgd(host, (host.directory / "wg0.conf").read_text()).start() for host in (a, b)]
    wait_for_ping(a, b.inner4)
    assert daemons[0].peer()["protection"] == "post-quantum"


@pytest.mark.usefixtures("world")
@pytest.mark.parametrize("then", ["a start", "an edit and a start", "--down"])
@pytest.mark.parametrize("prefixes", [EVERYTHING, SITE_PREFIXES], ids=["full", "split"])
def test_an_upgrade_takes_over_its_tunnel(a, b, prefixes, then):
    """To it, the unit's signal for a restart is a crash."""
    before = snapshot(a)
    serve(b, a)
    revoked, by_wg = random_key(), random_key()
    keys = {"DNS": b.inner4, "PostUp": "echo up >>calls", "PostDown": "echo down >>calls"}
    text = config(a, far_peer(b, prefixes), {"PublicKey": revoked}, **keys)
    released = Wgd(a, text, program=old("wgd")).start()
    a.wg("set", "wg0", "peer", by_wg)
    wait_for_ping(a, b.inner4)
    a.sh("until [ $(grep -c ^public_key /run/wgd/wg0.state) = 3 ]; do sleep 0.1; done")
    judge = Judge(b)
    with Chatter(a, *targets(b, prefixes)):
        released.process.stop(signal.SIGUSR2)
        wgd = Wgd(a, config(a, far_peer(b, prefixes), **keys) if "edit" in then else text)
        if then != "--down":
            wgd.start()
            for address in targets(b, prefixes):
                wait_for_ping(a, address)
            peers = a.wg("show", "wg0", "peers")
            assert (revoked in peers, by_wg in peers) == (then == "a start",) * 2
    assert judge.count == 0
    wgd.stop() if then != "--down" else a.run(*wgd.command, "--down")
    assert (a.directory / "calls").read_text().split() == ["up", "down"]
    assert snapshot(a) == before
