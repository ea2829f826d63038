"""Traffic meant for the tunnel goes through it or nowhere, until a deliberate stop."""

import errno
import signal
import socket
from contextlib import suppress

import pytest

from lab import Wgd, config, holds_for, peer, ping, random_key, wait_for_ping, wait_until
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
from lab.network import EVERYTHING, FAR, WORLD, routes, snapshot

pytestmark = pytest.mark.usefixtures("world")
both_kinds = pytest.mark.parametrize("prefixes", [EVERYTHING, SITE_PREFIXES], ids=["full", "split"])

HOOKS = {name: f"echo {name} >>calls" for name in ("PreUp", "PostUp", "PreDown", "PostDown")}


def wait_for_all(host, addresses):
    for address in addresses:
        wait_for_ping(host, address)


def way_to(host, address):
    return host.ip_json(f"route get {address}")[0]["dev"]


@both_kinds
def test_the_judge_sees_every_kind_of_traffic_once_the_tunnel_is_stopped(a, b, prefixes):
    before = snapshot(a)
    connect(a, b, prefixes).stop()
    assert snapshot(a) == before
    assert all(leaks(a, b, address) for address in targets(b, prefixes))


@both_kinds
@pytest.mark.parametrize(
    "deed",
    [
        "ip link set wg0 down; sleep 0.3; ip link set wg0 up",
        "ip route flush dev wg0; ip -6 route flush dev wg0",
        "ip route flush table all dev wg0; ip -6 route flush table all dev wg0",
        "ip addr flush dev wg0",
    ],
)
def test_the_link_loses_its_routes(a, b, prefixes, deed):
    connect(a, b, prefixes)
    judge = Judge(b)
    with Chatter(a, *targets(b, prefixes)):
        a.sh(deed)
        wait_for_all(a, targets(b, prefixes))
    assert judge.count == 0


def test_rules_that_are_deleted_come_back_in_their_place(a, b):
    connect(a, b)
    running = snapshot(a)
    for family in (4, 6):
        for rule in a.ip_json(f"-{family} rule")[1:]:
            if rule["priority"] < 32766:
                a.sh(f"ip -{family} rule del priority {rule['priority']}")
    wait_until(lambda: snapshot(a) == running, "the rules")
    assert not leaks(a, b, *targets(b, EVERYTHING))


def test_whatever_lies_off_the_link_has_the_protocol_that_network_managers_spare(a, b):
    listings = [f"-{f} -d {what}" for f in (4, 6) for what in ("rule", "route show table all")]

    def everything():
        return [each for words in listings for each in a.ip_json(words) if "dev" not in each]

    before = everything()
    connect(a, b, KillSwitch="true", ExcludedIPs="192.168.0.0/16")
    Wgd(a, config(a, Address="10.1.0.1/24", ListenPort=None), name="wg1").start()
    added = [each for each in everything() if each not in before]
    assert {each["protocol"] for each in added} == {"kernel"}


@both_kinds
def test_a_restart_runs_the_hooks_and_holds_the_traffic(a, b, prefixes):
    before = snapshot(a)
    wgd = connect(a, b, prefixes, DNS=b.inner4, **HOOKS)
    judge = Judge(b)
    with Chatter(a, *targets(b, prefixes)):
        assert wgd.process.stop(signal.SIGUSR2) == 0
        assert not a.has_link()
        wgd.start()
        wait_for_all(a, targets(b, prefixes))
    assert judge.count == 0
    wgd.stop()
    assert (a.directory / "calls").read_text().split() == [*HOOKS, *HOOKS]
    assert snapshot(a) == before


@both_kinds
def test_a_restart_that_fails_holds_the_traffic_until_down(a, b, prefixes):
    before = snapshot(a)
    wgd = connect(a, b, prefixes, PostUp="test ! -e broken")
    wgd.process.stop(signal.SIGUSR2)
    a.write("broken", "")
    assert wgd.spawn().process.wait() == 1
    assert not leaks(a, b, *targets(b, prefixes))
    a.run(*wgd.command, "--down")
    assert snapshot(a) == before


@both_kinds
@pytest.mark.parametrize("then", ["true", "ip link del wg0"])
def test_a_crash_where_routes_without_carrier_are_ignored(a, b, prefixes, then):
    for name in ("ipv4.conf.all", "ipv6.conf.all", "ipv4.conf.default", "ipv6.conf.default"):
        a.sysctl(f"net.{name}.ignore_routes_with_linkdown", 1)
    wgd = connect(a, b, prefixes)
    judge = Judge(b)
    with Chatter(a, *targets(b, prefixes)):
        wgd.kill()
        wait_until(lambda: "NO-CARRIER" in a.sh("ip link show wg0"), "the carrier to go")
        a.sh(f"sleep 1; {then}")
        wgd.start()
        wait_for_all(a, targets(b, prefixes))
    assert judge.count == 0


@both_kinds
def test_a_link_that_is_deleted_under_the_daemon_is_a_stop(a, b, prefixes):
    before = snapshot(a)
    wgd = connect(a, b, prefixes)
    a.ip("link del wg0")
    assert wgd.process.wait() == 0
    assert snapshot(a) == before


@pytest.mark.parametrize("meanwhile", ["true", "ip link del wg1"])
def test_cleaning_up_a_crashed_full_tunnel_leaves_another_whole(a, b, meanwhile):
    stranger = far_peer(b, PublicKey=random_key())
    crashed = Wgd(a, config(a, stranger, ListenPort=None, Address="10.1.0.1/24"), name="wg1")
    crashed.start().kill()
    a.sh(meanwhile)
    serve(b, a)
    Wgd(a, config(a, far_peer(b))).start()
    judge = Judge(b)
    with Chatter(a, *targets(b, EVERYTHING)):
        a.run(*crashed.command, "--down")
        wait_for_all(a, targets(b, EVERYTHING))
    assert judge.count == 0


@pytest.mark.parametrize("daemon", ["running", "crashed"])
@pytest.mark.parametrize(
    "route",
    [
        "128.0.0.0/1 via 192.0.2.2",
        "128.0.0.0/1 dev eth0",
        "198.0.0.0/8 dev eth0",
        "10.8.0.5/32 dev eth0",
        "198.51.100.7/32 via 192.0.2.2 proto dhcp",
        "198.51.100.0/24 dev eth0 proto dhcp",
        "2000::/3 via 2001:db8::2 proto ra",
        "10.0.0.2/32 via 192.0.2.2",
        "10.8.0.5/32 via 192.0.2.2",
    ],
)
def test_a_route_that_dhcp_could_have_sent_loses(a, b, daemon, route):
    wgd = connect(a, b, DNS=SITE[4])
    if daemon == "crashed":
        wgd.kill()
    judge = Judge(b)
    with Chatter(a, *targets(b, EVERYTHING)):
        a.ip(f"route add {route}")
        holds_for(lambda: judge.count == 0, "no leak", 0.5)


@pytest.mark.parametrize(
    ("route", "keys"),
    [
        ("198.51.100.0/24 via 192.0.2.2 proto static", {}),
        ("198.51.100.0/24 via 192.0.2.2", {"ExcludedIPs": "198.51.100.0/24"}),
        (None, {"PostUp": "ip route add 198.51.100.0/24 via 192.0.2.2"}),
        (None, {"PreUp": "net=198.51.100; ip route add $net.0/24 via 192.0.2.2"}),
    ],
)
def test_a_route_that_is_the_users_own_wins_even_after_a_crash(a, b, route, keys):
    wgd = connect(a, b, **keys)
    if route:
        a.ip(f"route add {route}")
    wait_until(lambda: way_to(a, WORLD[4]) == "eth0", "the route to win")
    wgd.kill()
    wgd.start()
    assert (way_to(a, WORLD[4]), way_to(a, "198.51.101.1")) == ("eth0", "wg0")


def test_connected_networks_and_private_space_keep_their_routes(a, b):
    connect(a, b)
    a.ip(f"route add 172.20.0.0/16 via {b.outer4}", f"route add fd20::/16 via {b.outer6}")
    a.ip("addr add 198.18.7.1/24 dev eth0")
    for address in ("172.20.0.1", "fd20::1", "198.18.7.2", b.outer4, b.outer6):
        wait_until(lambda at=address: way_to(a, at) == "eth0", f"{address} to stay outside")
    a.ip("route del 172.20.0.0/16")
    assert way_to(a, "172.20.0.1") == "wg0"


def test_a_cached_path_is_not_taken_for_a_route(a, b):
    wgd = connect(a, b, "10.0.0.2, 10.8.0.0/16, 10.9.0.0/16")
    with (
        a.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender,
        b.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_ICMP) as router,
    ):
        sender.connect((SITE[4], 9))
        addresses = socket.inet_aton(a.inner4) + socket.inet_aton(SITE[4])
        ports = sender.getsockname()[1].to_bytes(2) + (9).to_bytes(2)
        message = bytes.fromhex("0304 0000 0000 0500 4500 0578 0000 4000 4011 0000")
        message += addresses + ports + bytes(4)
        total = sum(int.from_bytes(message[i : i + 2]) for i in range(0, len(message), 2))
        checksum = (0xFFFF - total % 0xFFFF).to_bytes(2)
        router.sendto(message[:2] + checksum + message[4:], (a.inner4, 0))
        wait_until(lambda: SITE[4] in a.sh("ip route show cache"), "the cached path")
    wgd.reload(config(a, far_peer(b, f"10.0.0.2, {SITE[4]}/32, 10.9.0.0/16")))
    assert way_to(a, SITE[4]) == "wg0"
    assert not leaks(a, b, SITE[4])


def test_a_flushed_ruleset_comes_back_where_replies_need_it(a, b):
    a.sysctl("net.ipv4.conf.all.rp_filter", 1)
    connect(a, b)
    running = snapshot(a)
    a.nft("flush ruleset")
    wait_for_ping(a, WORLD[4], timeout=5)
    assert snapshot(a) == running


@both_kinds
@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGUSR2])
def test_queries_do_not_fall_back_to_the_outer_resolver(a, b, prefixes, end):
    """systemd-resolved asks each link's server through a socket that is bound to that link."""

    def outer_query_leaks():
        judge = Judge(b)
        with a.socket(socket.AF_INET, socket.SOCK_DGRAM) as resolved, suppress(OSError):
            resolved.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"eth0")
            resolved.sendto(b"query", (b.outer4, 53))
        return judge.count > 0

    wgd = connect(a, b, prefixes, DNS=b.inner4)
    assert outer_query_leaks() == (prefixes == SITE_PREFIXES)
    wgd.process.stop(end)
    assert not outer_query_leaks()
    with a.socket(socket.AF_INET, socket.SOCK_STREAM) as resolved:
        resolved.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"eth0")
        with b.socket(socket.AF_INET, socket.SOCK_STREAM) as server:
            server.bind(("", 53))
            server.listen()
            assert resolved.connect_ex((b.outer4, 53)) == errno.ECONNREFUSED
    assert RESOLVER not in a.path("/etc/resolv.conf").read_text()
    a.run(*wgd.command, "--down")
    assert outer_query_leaks()


def test_a_peer_that_preup_adds_gets_its_routes(a, b):
    serve(b, a)
    hook = f"wg set %i peer {b.keys.public} endpoint {FAR[4]}:51820 allowed-ips 10.8.0.0/16"
    Wgd(a, config(a, PreUp=hook)).start()
    assert "10.8.0.0/16" in routes(a)
    wait_for_ping(a, SITE[4])


def test_a_route_that_a_hook_adds_is_held_and_kept(a, b):
    connect(a, b, SITE_PREFIXES, Table="off", PostUp="ip route add 10.8.0.0/16 dev %i")
    judge = Judge(b)
    with Chatter(a, SITE[4]):
        a.sh("ip link set wg0 down; sleep 0.2; ip link set wg0 up")
        wait_for_ping(a, SITE[4])
    assert judge.count == 0


def test_ipv6_is_taken_up_once_it_is_turned_on(a, b):
    for scope in ("all", "default"):
        a.sysctl(f"net.ipv6.conf.{scope}.disable_ipv6", 1)
    wgd = connect(a, b)
    assert "IPv6 is disabled" in wgd.log
    assert ping(a, WORLD[4])
    for scope in ("all", "default"):
        a.sysctl(f"net.ipv6.conf.{scope}.disable_ipv6", 0)
    wait_for_ping(a, WORLD[6])
    assert way_to(a, WORLD[6]) == "wg0"


@pytest.mark.parametrize("prefixes", ["0.0.0.0/1, 128.0.0.0/1", "10.0.0.2, 203.0.113.0/24"])
def test_datagrams_go_round_prefixes_that_hold_their_endpoint(a, b, prefixes):
    before = snapshot(a)
    wgd = connect(a, b, prefixes)
    assert ping(a, RESOLVER)
    assert not leaks(a, b, RESOLVER, FAR[4])
    wgd.stop()
    assert snapshot(a) == before


@pytest.mark.parametrize("first_hop", ["10.0.0.2, 10.8.0.0/16", "10.8.0.0/16, 203.0.113.0/24"])
def test_an_endpoint_behind_another_peer_is_a_second_hop(lab, a, b, first_hop):
    c = lab.host()
    b.connect("eth1", c, "eth0")
    b.ip("addr add 10.8.1.1/24 dev eth1")
    c.ip("addr add 10.8.1.3/24 dev eth0", "route add default via 10.8.1.1")
    b.sysctl("net.ipv4.ip_forward", 1)
    serve(b, a)
    Wgd(c, config(c, peer(a, pq=False, AllowedIPs="10.1.0.1"), Address="10.1.0.3/24")).start()
    second = peer(c, pq=False, AllowedIPs="10.1.0.3", Endpoint="10.8.1.3:51820")
    judge = Judge(b)
    Wgd(a, config(a, far_peer(b, first_hop), second, Address="10.0.0.1/24, 10.1.0.1/24")).start()
    wait_for_ping(a, "10.1.0.3")
    assert way_to(a, "10.8.1.3") == "wg0"
    assert judge.count == 0


@pytest.mark.parametrize("address", ["192.0.2.9/1", "2001:db8::9/3"])
def test_half_the_world_is_no_connected_network(a, b, address):
    connect(a, b)
    a.ip(f"addr add {address} dev eth0")
    holds_for(lambda: {way_to(a, at) for at in WORLD.values()} == {"wg0"}, "the tunnel", 0.5)


def test_prefixes_that_add_up_to_everything_are_a_full_tunnel(a, b):
    connect(a, b, "0.0.0.0/1, 128.0.0.0/2, 192.0.0.0/2")
    a.ip(f"route add 198.51.100.0/24 via {b.outer4}")
    holds_for(lambda: way_to(a, WORLD[4]) == "wg0", "the tunnel", 0.5)


def test_another_tunnels_routes_win(a, b):
    connect(a, b)
    other = {"PublicKey": random_key(), "AllowedIPs": "198.51.100.0/24"}
    Wgd(a, config(a, other, Address="10.1.0.1/24", ListenPort=None), name="wg1").start()
    wait_until(lambda: way_to(a, WORLD[4]) == "wg1", "the other tunnel's route")


@pytest.mark.parametrize("hook", ["PreUp", "PostUp"])
@pytest.mark.parametrize("add", ["ip route add $1 via $2", "route add -net $1 gw $2"])
def test_a_route_that_comes_while_a_hook_runs_wins_only_if_it_is_the_hooks(a, b, hook, add):
    serve(b, a)
    script = a.write("add", add)
    wait = "touch begun; until [ -e go ]; do sleep 0.02; done"
    line = f"n=198.18; sh {script} $n.0.0/24 {b.outer4}; {wait}"
    wgd = Wgd(a, config(a, far_peer(b), **{hook: line})).spawn()
    wait_until((a.directory / "begun").exists, "the hook")
    a.run("sh", script, "198.51.100.0/24", b.outer4)
    a.write("go", "")
    wait_until(lambda: wgd.notified("READY=1"), "the start")
    assert (way_to(a, "198.18.0.1"), way_to(a, WORLD[4])) == ("eth0", "wg0")


def test_a_route_that_came_during_a_hook_is_forgotten_at_a_restart(a, b):
    once = "test -e ran || ip route add 198.51.100.0/24 via 192.0.2.2; touch ran"
    wgd = connect(a, b, PostUp=f"sh {a.write('up', once)}")
    assert way_to(a, WORLD[4]) == "eth0"
    wgd.process.stop(signal.SIGUSR2)
    wgd.start()
    assert way_to(a, WORLD[4]) == "wg0"


@pytest.mark.parametrize("hook", ["PreUp", "PostUp"])
def test_the_subnet_of_an_address_from_a_hook_is_held_and_kept(a, b, hook):
    before = snapshot(a)
    keys = {hook: "ip addr add 10.8.0.1/24 dev %i"}
    wgd = connect(a, b, "10.0.0.2", **keys)
    judge = Judge(b)
    with Chatter(a, SITE[4]):
        a.ip("route flush dev wg0")
        wait_until(lambda: "10.8.0.0/24" in routes(a), "the route")
        wgd.process.stop(signal.SIGUSR2)
        wgd.start()
    assert judge.count == 0
    wgd.stop()
    assert snapshot(a) == before


def test_a_private_route_does_not_take_what_a_hook_routes_into_a_full_tunnel(a, b):
    connect(a, b, PostUp="ip route add 10.8.0.0/16 dev %i")
    a.ip(f"route add 10.8.0.0/24 via {b.outer4}")
    holds_for(lambda: way_to(a, SITE[4]) == "wg0", "the tunnel", 0.5)


@pytest.mark.parametrize("rule", ["to 198.51.100.0/24", "not fwmark 7"])
@pytest.mark.parametrize("then", ["a start", "--down"])
def test_a_restart_holds_what_a_hooks_rule_leads_to_the_table(a, b, rule, then):
    before = snapshot(a)
    hooks = {
        "PostUp": f"ip rule add {rule} table 1234",
        "PreDown": f"ip rule del {rule} table 1234",
    }
    wgd = connect(a, b, Table=1234, FwMark=7, **hooks)
    judge = Judge(b)
    with Chatter(a, WORLD[4]):
        assert wgd.process.stop(signal.SIGUSR2) == 0
        if then == "a start":
            wgd.start()
            wait_for_ping(a, WORLD[4])
            assert a.sh("ip rule").count("1234") == 1
            wgd.process.stop(signal.SIGUSR2)
    assert judge.count == 0
    a.run(*wgd.command, "--down")
    assert snapshot(a) == before


def test_a_reload_keeps_the_peer_that_a_hook_added(a, b):
    serve(b, a)
    hook = f"wg set %i peer {b.keys.public} endpoint {FAR[4]}:51820 allowed-ips 0.0.0.0/0"
    wgd = Wgd(a, config(a, PreUp=hook)).start()
    a.wg("set", "wg0", "peer", random_key())
    for _ in range(2):
        wgd.wgctl("reload")
        assert (a.wg("show", "wg0", "peers"), way_to(a, WORLD[4])) == (b.keys.public, "wg0")
        wgd.kill()
        wgd.start()


@pytest.mark.parametrize("keys", [{}, {"FwMark": 5}])
def test_the_rules_and_the_sockets_agree_after_wg_sets_a_mark(a, b, keys):
    connect(a, b, **keys)
    a.wg("set", "wg0", "fwmark", 7)
    wait_for_ping(a, WORLD[4], timeout=5)


def test_two_tunnels_with_dns_leave_each_other_alone(a, b):
    connect(a, b, DNS=b.inner4)
    other = {"PublicKey": random_key(), "AllowedIPs": "10.1.0.2"}
    text = config(a, other, Address="10.1.0.1/24", ListenPort=None, DNS="10.1.0.2")
    Wgd(a, text, name="wg1").start()
    judge = Judge(b)
    with a.socket(socket.AF_INET, socket.SOCK_DGRAM) as resolver, suppress(OSError):
        resolver.sendto(b"query", (b.outer4, 53))
    assert judge.count == 0
    calls = a.path("/run/resolvconf.calls")
    holds_for(lambda: calls.read_text().count("-a") == 2, "peace", 2.5)


def test_dns_comes_back_when_another_program_overwrites_it(a, b):
    connect(a, b, DNS=b.inner4)
    a.write("/etc/resolv.conf", f"nameserver {RESOLVER}\n", 0o644)
    wait_until(lambda: b.inner4 in a.path("/etc/resolv.conf").read_text(), "our server")
