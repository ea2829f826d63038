"""What doctor finds on a gateway while no traffic flows, and that its commands mend it."""

import pytest

from lab import Wgd, built, config, peer, ping, wait_for_ping
from lab.doctor import Report

WORLD = "198.51.100.7"

# What matters of Docker's rules.
DOCKER = """
iptables -P FORWARD DROP; iptables -N DOCKER-USER; iptables -A DOCKER-USER -j RETURN
iptables -A FORWARD -j DOCKER-USER
iptables -A FORWARD -o docker0 -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT
iptables -A FORWARD -i docker0 ! -o docker0 -j ACCEPT
iptables -t nat -A POSTROUTING -s 172.17.0.0/16 ! -o docker0 -j MASQUERADE
"""
IPTABLES = """
iptables -A INPUT -m state --state ESTABLISHED -j ACCEPT; iptables -A INPUT -i lo -j ACCEPT
iptables -A INPUT -p udp -m multiport --dports 53,60000:61000 -m comment --comment x -j ACCEPT
iptables -A INPUT -j REJECT
iptables -A FORWARD -i wg0 -j ACCEPT; iptables -P FORWARD DROP
"""
# Zones, as firewalld has them.
ZONES = """nft 'table inet zones {
    chain public { udp dport { 53, 1000-2000 } ct state { new, untracked } accept; }
    chain trusted { accept; }
    chain admit {
        ct state { established, related } accept; ct status dnat accept
        iifname vmap { "lo": goto trusted, "eth0": goto public }
    }
    chain in { type filter hook input priority 10; jump admit; reject; }
    chain through { type filter hook forward priority 10; jump admit; reject; }
}'"""
UFW = "ufw --force enable"


@pytest.fixture
def start(lab, a, b):
    """Starts the exit a. Its client b does not run yet."""
    internet = lab.host()
    a.connect("eth1", internet, "eth0")
    a.ip("addr add 198.51.100.1/24 dev eth1")
    internet.ip(f"addr add {WORLD}/24 dev eth0")
    a.path("/run/bin/wgctl").symlink_to(built("wgctl"))

    def starter(**keys):
        client = peer(b, pq=False, Endpoint=None, AllowedIPs=b.inner4)
        return Wgd(a, config(a, client | {"# ClientRoutes": "0.0.0.0/0"}, **keys)).start()

    return starter


def mend(a, b, *symptoms):
    findings = Report(a).findings
    assert [finding["symptom"] for finding in findings] == list(symptoms)
    Wgd(b, config(b, peer(a, pq=False, AllowedIPs="0.0.0.0/0"))).start()
    assert not ping(b, WORLD, wait=0.5)
    for finding in findings:
        a.sh(finding["command"])
    assert Report(a).findings == []
    wait_for_ping(b, WORLD)


def test_forwarding_that_is_off(a, b, start):
    start()
    mend(a, b, "not_forwarding")


def test_an_exit_with_no_nat(a, b, start):
    a.sh(DOCKER + "iptables -P FORWARD ACCEPT")
    start(Gateway="route")
    mend(a, b, "no_nat")


@pytest.mark.parametrize(
    ("firewall", "symptoms"),
    [(DOCKER, ["forwarding_blocked"])]
    + [(each, ["port_blocked", "forwarding_blocked"]) for each in (IPTABLES, ZONES, UFW)],
    ids=["docker", "iptables", "zones", "ufw"],
)
def test_a_firewall(a, b, start, firewall, symptoms):
    a.sh(firewall)
    start(Gateway="nat")
    mend(a, b, *symptoms)


@pytest.mark.parametrize(
    "rule",
    [
        "udp dport 51000-52000 accept",
        "meta l4proto . th dport { udp . 51820 } accept",
        "ip saddr 192.0.2.0/24 accept",
        "udp dport != { 53, 54 } limit rate 5/second accept",
    ],
)
def test_a_firewall_that_may_let_calls_in_is_not_blamed(a, start, rule):
    a.nft(
        f"table inet f {{ chain i {{ type filter hook input priority 0; policy drop; {rule}; }}; }}"
    )
    a.sh("iptables -t nat -A POSTROUTING -s 10.0.0.0/24 -j MASQUERADE")
    start(Gateway="route")
    assert Report(a).findings == []


def test_peers_that_meet_need_forwarding_unless_the_file_says_off(lab):
    a, b, c = lab.lan(3)
    peers = [peer(host, pq=False, Endpoint=None) for host in (b, c)]
    daemon = Wgd(a, config(a, *peers)).start()
    assert Report(a).causes == {"forwarding_off"}
    daemon.reload(config(a, *peers, Gateway="off"))
    assert Report(a).findings == []
