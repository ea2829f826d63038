"""KillSwitch, --block and ExcludedIPs."""

import signal
import socket

import pytest

from lab import PORT, Capture, Wgd, config, ping, wait_for_ping, wait_until
from lab.dns import NameServer
from lab.leaks import (
    RESOLVER,
    SITE,
    SITE_PREFIXES,
    Chatter,
    Judge,
    connect,
    far_peer,
    leaks,
    serve,
    targets,
)
from lab.network import EVERYTHING, FAR, WORLD, snapshot

pytestmark = pytest.mark.usefixtures("world")

FLUSH_RULES = """for f in -4 -6; do
    ip $f -j rule | grep -o '"priority":[0-9]*' | cut -d: -f2 | while read -r p; do
        [ "$p" = 0 ] || [ "$p" -ge 32766 ] || ip $f rule del priority "$p"
    done
done"""
FLUSH_HOLDS = "for f in -4 -6; do ip $f route flush table all type unreachable; done"


def everywhere(b):
    return [*targets(b, EVERYTHING), b.outer4, b.outer6, FAR[4], RESOLVER]


def blocked(a, b, prefixes=EVERYTHING, **keys):
    """As at boot: the block is up, and no daemon has run."""
    wgd = Wgd(a, config(a, far_peer(b, prefixes), KillSwitch="true", **keys))
    a.run(*wgd.command, "--block")
    return wgd


@pytest.mark.parametrize("prefixes", [EVERYTHING, "0.0.0.0/0"])
def test_the_block_lasts_from_before_the_start_until_down(a, b, prefixes):
    before = snapshot(a)
    serve(b, a)
    wgd = blocked(a, b, prefixes)
    judge = Judge(b)
    with Chatter(a, *everywhere(b)), Chatter(a, *everywhere(b), device="eth0"):
        for end in (signal.SIGTERM, signal.SIGKILL, signal.SIGUSR2):
            wgd.start()
            wait_for_ping(a, WORLD[4])
            wgd.process.stop(end)
            a.run(*wgd.command, "--block")
    assert judge.count == 0
    a.run(*wgd.command, "--down")
    assert snapshot(a) == before
    assert all(leaks(a, b, address) for address in everywhere(b))
    assert leaks(a, b, WORLD[4], device="eth0")


@pytest.mark.parametrize("prefixes", [EVERYTHING, SITE_PREFIXES], ids=["full", "split"])
@pytest.mark.parametrize("flush", ["nft flush ruleset", FLUSH_RULES, FLUSH_HOLDS])
def test_no_single_flush_opens_it_without_a_daemon(a, b, prefixes, flush):
    blocked(a, b, prefixes)
    a.sh(flush)
    assert not leaks(a, b, *(everywhere(b) if prefixes == EVERYTHING else targets(b, prefixes)))


def test_a_split_tunnel_blocks_only_its_own_prefixes(a, b):
    blocked(a, b, SITE_PREFIXES)
    assert not leaks(a, b, *SITE.values(), device="eth0")
    assert ping(a, WORLD[4])
    assert ping(a, b.outer6)


def test_the_link_still_gets_an_address_and_finds_its_neighbours(a, b):
    a.sysctl("net.ipv4.conf.all.rp_filter", 1)
    serve(b, a)
    wgd = Wgd(a, config(a, far_peer(b, Endpoint=f"[{FAR[6]}]:{PORT}"), KillSwitch="true"))
    a.run(*wgd.command, "--block")
    with Capture(b) as capture, a.socket(socket.AF_INET, socket.SOCK_DGRAM) as dhcp:
        dhcp.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        dhcp.bind(("", 68))
        dhcp.sendto(b"renew", (b.outer4, 67))
        dhcp.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"eth0")
        dhcp.sendto(b"discover", ("255.255.255.255", 67))
        wait_until(lambda: sum(p.destination_port == 67 for p in capture.packets) == 2, "DHCP")
    for host in (a, b):
        host.ip("neigh flush dev eth0")
    wgd.start()
    wait_for_ping(a, WORLD[4])
    wgd.reload(config(a, far_peer(b), KillSwitch="true"))
    wait_for_ping(a, WORLD[4])


@pytest.mark.parametrize("resolver", [RESOLVER, "192.0.2.2"])
def test_the_endpoint_is_looked_up_through_the_block(a, b, resolver):
    a.write("/etc/resolv.conf", f"nameserver {resolver}\n", 0o644)
    serve(b, a)
    section = far_peer(b, Endpoint=f"vpn.example.net:{PORT}")
    wgd = Wgd(a, config(a, section, KillSwitch="true", DNS=b.inner4))
    a.run(*wgd.command, "--block")
    with NameServer(b, resolver, {"vpn.example.net": [FAR[4]]}) as dns, Chatter(a, resolver):
        judge = Judge(b, "udp dport 53 @th,160,32 0x0376706e")
        wgd.start()
        wait_for_ping(a, WORLD[4])
    assert (judge.count, "vpn.example.net" in dns.asked) == (0, True)


def test_a_reload_turns_it_on_and_off(a, b):
    before = snapshot(a)
    wgd = connect(a, b)
    running = snapshot(a)
    wgd.reload(config(a, far_peer(b), KillSwitch="true"))
    assert not leaks(a, b, b.outer4, WORLD[4], device="eth0")
    wgd.reload(config(a, far_peer(b)))
    assert snapshot(a) == running
    wgd.stop()
    assert snapshot(a) == before


def test_block_does_nothing_without_the_key(a, b):
    before = snapshot(a)
    a.run(*Wgd(a, config(a, far_peer(b))).command, "--block")
    assert snapshot(a) == before


def test_a_slip_in_the_file_does_not_open_the_network_at_boot(a, b):
    before = snapshot(a)
    serve(b, a)
    wgd = Wgd(a, config(a, far_peer(b), KillSwitch="true", MTU="large"))
    result = a.run(*wgd.command, "--block", check=False)
    assert (result.returncode, "MTU" in result.stderr) == (2, True)
    assert not leaks(a, b, *everywhere(b))
    wgd.file.write_text(config(a, far_peer(b), KillSwitch="true"))
    wgd.start()
    wait_for_ping(a, WORLD[4])
    a.run(*wgd.command, "--down")
    assert (wgd.process.wait(), snapshot(a)) == (0, before)


@pytest.mark.parametrize("kill_switch", ["true", "false"])
@pytest.mark.parametrize("prefixes", [EVERYTHING, SITE_PREFIXES], ids=["full", "split"])
def test_excluded_prefixes_keep_their_ordinary_routes(a, b, prefixes, kill_switch):
    before = snapshot(a)
    excluded = ["10.8.0.0/24, 192.0.2.0/24", "fd08::/64"]
    wgd = connect(a, b, prefixes, ExcludedIPs=excluded, KillSwitch=kill_switch)
    for _ in ("running", "crashed"):
        assert all(leaks(a, b, address) for address in (*SITE.values(), b.outer4))
        assert ping(a, SITE[4])
        assert not leaks(a, b, "10.8.1.1", "fd08:1::1", b.inner4)
        wgd.kill()
    a.run(*wgd.command, "--down")
    assert snapshot(a) == before


def test_a_narrower_route_needs_no_firewall_to_lose_to_a_split_tunnel(a, b):
    a.ip(f"route add 10.8.0.0/24 via {b.outer4}")
    wgd = connect(a, b, SITE_PREFIXES, KillSwitch="true")
    assert ping(a, SITE[4])
    wgd.stop()
    a.nft("flush ruleset")
    assert not leaks(a, b, SITE[4])


def test_the_block_lasts_while_one_server_is_exchanged_for_another(a, b):
    wgd = connect(a, b, KillSwitch="true")
    a.wgctl("peer", "remove", "wg0", b.keys.public, "--dir", a.directory)
    wgd.process.stop(signal.SIGUSR2)
    wgd.start()
    assert not leaks(a, b, *everywhere(b))
    wgd.reload(config(a, far_peer(b, SITE_PREFIXES), KillSwitch="true"))
    assert ping(a, WORLD[4])


def test_a_key_without_its_equals_sign_blocks_too(a, b):
    wgd = Wgd(a, config(a, far_peer(b)) + "[Interface]\nKillSwitch true\n")
    assert a.run(*wgd.command, "--block", check=False).returncode == 2
    assert not leaks(a, b, WORLD[4])
