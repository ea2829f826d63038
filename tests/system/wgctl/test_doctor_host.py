"""doctor and check look at the kernel and the file."""

import pytest

from lab import Wgd, config, peer, random_key, wait_for_ping, wait_until
from lab.doctor import Report
from lab.leaks import SITE_PREFIXES, connect, far_peer, serve
from lab.network import EVERYTHING, FAR, dropping

pytestmark = pytest.mark.usefixtures("world")


def check(host):
    result = host.wgctl("check", "wg0", check=False)
    return result.returncode, result.stdout


@pytest.mark.parametrize("keys", [{}, {"KillSwitch": "true", "ExcludedIPs": "10.8.7.0/24"}])
@pytest.mark.parametrize("prefixes", [EVERYTHING, SITE_PREFIXES], ids=["full", "split"])
def test_a_healthy_tunnel_has_nothing_to_report(a, b, prefixes, keys):
    a.ip("addr add 10.8.9.1/24 dev eth0")
    if not keys:
        a.ip(f"route add 172.20.0.0/16 via {b.outer4}")
    connect(a, b, prefixes, **keys)
    report = Report(a)
    assert (report.findings, report.notes, check(a)[0]) == ([], [], 0)


@pytest.mark.parametrize(
    ("prefixes", "commands", "named"),
    [
        (SITE_PREFIXES, ["route add 10.8.3.0/24 via 192.0.2.2"], "10.8.3.0/24 via 192.0.2.2"),
        (SITE_PREFIXES, ["route add fd08::/16 via 2001:db8::2 metric 1"], "fd08::/16 via"),
        (SITE_PREFIXES, ["rule add to 10.8.3.0/24 prohibit priority 9"], "priority 9"),
        (EVERYTHING, ["rule add lookup main priority 9"], "priority 9"),
        (
            EVERYTHING,
            ["route add default via 192.0.2.2 table 7", "rule add to 9.9.9.9 table 7 priority 9"],
            "table 7, because of the rule with priority 9",
        ),
    ],
)
def test_what_takes_an_allowed_prefix_elsewhere_is_named(a, b, prefixes, commands, named):
    connect(a, b, prefixes)
    a.ip(*commands)
    status, said = check(a)
    assert (status, named in said) == (1, True)
    if "lookup main" not in commands[0]:
        report = Report(a)
        assert (report.causes, named in report.text) == ({"other_route"}, True)


def test_a_route_that_lost_is_named(a, b):
    connect(a, b)
    a.ip(f"route add 128.0.0.0/1 via {b.outer4}")
    report = Report(a)
    assert report.findings == []
    assert f"128.0.0.0/1 via {b.outer4} dev eth0 has lost" in str(report.notes)


@pytest.mark.parametrize("change", ["the MTU", "a new peer", "a prefix", "a peer by wg"])
def test_a_daemon_that_differs_from_its_file(a, b, change):
    wgd = connect(a, b, SITE_PREFIXES)
    if change == "a peer by wg":
        a.wg("set", "wg0", "peer", random_key())
    else:
        sections = [far_peer(b, SITE_PREFIXES + ", 10.9.0.0/16" * (change == "a prefix"))]
        sections += [{"PublicKey": random_key()}] * (change == "a new peer")
        wgd.file.write_text(config(a, *sections, MTU=1400))
    assert Report(a).causes == {"not_reloaded"}
    assert check(a)[0] == (change != "the MTU")
    wgd.wgctl("reload")
    assert Report(a).causes == set()


def test_a_hook_that_hangs(a):
    wgd = Wgd(a, config(a, PostUp=["true", "sleep 60"])).spawn()
    wait_until(a.path("/run/wireguard/wg0.sock").exists, "the socket")
    wait_until(lambda: (wgd.status()["hook"] or {}).get("age", 0) >= 5, "the hook to be late")
    report = Report(a)
    assert (report.causes, "PostUp 2" in report.text) == ({"hook_hangs"}, True)


def test_hooks_that_have_changed(a):
    wgd = Wgd(a, config(a, PostUp="true")).start()
    wgd.reload(config(a, PostUp="true; true"))
    assert Report(a).causes == {"hooks_changed"}


def test_a_routing_loop(a, b):
    section = far_peer(b, "203.0.113.0/24")
    Wgd(a, config(a, section, Table="off", PostUp="ip route add 203.0.113.0/24 dev %i")).start()
    status, said = check(a)
    assert (status, "routing loop" in said, FAR[4] in said) == (1, True, True)
    assert "routing_loop" in Report(a).causes


@pytest.mark.parametrize("sign", ["no port", "a keepalive", "a packet"])
def test_two_ends_with_no_endpoint(a, b, sign):
    serve(b, a)
    section = peer(b, pq=False, Endpoint=None, PersistentKeepalive=25 * (sign == "a keepalive"))
    Wgd(a, config(a, section, ListenPort=0 if sign == "no port" else 7)).start()
    if sign == "a packet":
        a.run("ping", "-c1", "-W0.2", b.inner4, check=False)
    assert Report(a).causes == {"no_endpoint"}


def test_a_full_tunnel_for_ipv4_alone(a, b):
    wgd = connect(a, b, "0.0.0.0/0")
    assert Report(a).causes == {"ipv6_outside"}
    wgd.reload(config(a, far_peer(b, "0.0.0.0/0"), KillSwitch="true"))
    assert Report(a).causes == set()


def test_the_mtu_is_not_blamed_when_small_packets_fail_too(a, b):
    connect(a, b, SITE_PREFIXES, MTU=1500)
    assert Report(a).causes == {"path_mtu"}
    with dropping("udp dport 51820", b):
        causes = Report(a).causes
    assert ("endpoint_unreachable" in causes, "path_mtu" in causes) == (True, False)
    wait_for_ping(a, b.inner4)


def test_another_tunnels_block_is_named(a, b):
    stopped = Wgd(a, config(a, far_peer(b), KillSwitch="true", Address=None), name="wg1")
    a.run(*stopped.command, "--block")
    assert "blocked" in str(Report(a, "--dir", a.directory, name="wg1").notes)
    Wgd(a, config(a, far_peer(b))).start()
    assert "other_block" in Report(a).causes


def test_a_table_that_nothing_leads_to_is_noted(a, b):
    connect(a, b, Table=1234)
    assert "Table is not auto" in str(Report(a).notes)
