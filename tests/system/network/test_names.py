"""Endpoints that are names."""

import re
import socket
from pathlib import Path

import pytest

from lab import (
    PORT,
    Rosenpass,
    StockWireGuard,
    Unavailable,
    Wgd,
    config,
    holds_for,
    peer,
    ping,
    random_key,
    wait_for_ping,
    wait_until,
)
from lab.dns import NameServer
from lab.host import children
from lab.network import EVERYTHING, FAR, WORLD, be_gateway, install_resolvconf
from lab.programs import need_glibc
from lab.usage import status_field

NAME = "vpn.example.net"
RESOLVER = "203.0.113.53"
ELSEWHERE = "203.0.113.3"
SLOW = 75  # Noticing a silent peer takes 20 s, and each dead address takes some more.


@pytest.fixture
def dns(a, b):
    """A name server that a reaches by its default route."""
    be_gateway(b, a)
    b.ip(f"addr add {RESOLVER} dev lo")
    a.write("/etc/resolv.conf", f"nameserver {RESOLVER}\n", 0o644)
    with NameServer(b, RESOLVER, {NAME: [FAR[4]]}) as server:
        yield server


def move(dns, host):
    host.ip(f"addr del {FAR[4]}/32 dev lo", f"addr add {ELSEWHERE} dev lo")
    dns.names[NAME] = [ELSEWHERE]


@pytest.mark.parametrize("family", [4, 6])
def test_a_name_is_resolved(a, b, dns, family):
    dns.names[NAME] = [FAR[family]]
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    wgd = Wgd(a, config(a, peer(b, Endpoint=f"{NAME}:{PORT}"))).start()
    wait_for_ping(a, b.inner4)
    assert FAR[family] in wgd.peer()["endpoint"]


@pytest.mark.parametrize("trouble", ["silent", "no such name"])
def test_it_starts_before_the_name_resolves(a, b, dns, trouble):
    dns.silent, dns.names = trouble == "silent", {}
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    wgd = Wgd(a, config(a, peer(b, Endpoint=f"{NAME}:{PORT}"))).start()
    wait_until(lambda: NAME in dns.asked, "a question")
    assert wgd.peer()["reason"] == "no_endpoint"
    dns.silent, dns.names = False, {NAME: [FAR[4]]}
    wait_for_ping(a, b.inner4, timeout=SLOW)


def test_every_address_is_tried(a, b, dns):
    dns.names[NAME] = ["203.0.113.8", FAR[4], "2001:db8:ff::8"]
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    Wgd(a, config(a, peer(b, Endpoint=f"{NAME}:{PORT}"))).start()
    wait_for_ping(a, b.inner4, timeout=SLOW)


@pytest.mark.parametrize("pq", [True, False])
def test_a_silent_peer_is_resolved_again_while_the_full_tunnel_is_down(a, b, dns, pq):
    install_resolvconf(a)
    server = Wgd(b, config(b, peer(a, pq=pq, Endpoint=None))).start()
    section = peer(b, pq=pq, Endpoint=f"{NAME}:{PORT}", AllowedIPs=EVERYTHING)
    wgd = Wgd(a, config(a, section, DNS=b.inner4)).start()
    wait_for_ping(a, WORLD[4])
    server.stop()
    move(dns, b)
    server.start()
    wait_for_ping(a, WORLD[4], timeout=SLOW)
    assert wgd.peer()["endpoint"] == f"{ELSEWHERE}:{PORT}"


def test_a_name_server_that_comes_after_the_tunnel_took_over_dns_is_asked(a, b, dns):
    a.write("/etc/resolv.conf", "", 0o644)
    install_resolvconf(a)
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    section = peer(b, Endpoint=f"{NAME}:{PORT}", AllowedIPs=EVERYTHING)
    wgd = Wgd(a, config(a, section, DNS=b.inner4)).start()
    wgd.process.wait_for_log("cannot resolve")
    a.sh(f"""mkdir -p /run/resolvconf/interfaces
        echo nameserver {RESOLVER} >/run/resolvconf/interfaces/eth0.dhcp""")
    wait_for_ping(a, WORLD[4], timeout=SLOW)


def test_a_crashed_full_tunnel_returns_without_dns(a, b, dns):
    install_resolvconf(a)
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    section = peer(b, Endpoint=f"{NAME}:{PORT}", AllowedIPs=EVERYTHING)
    wgd = Wgd(a, config(a, section, DNS=b.inner4)).start()
    wait_for_ping(a, WORLD[4])
    dns.silent = True
    wgd.kill()
    wgd.start()
    wait_for_ping(a, WORLD[4])


def test_the_name_of_a_stock_rosenpass_is_resolved_again(a, b, dns):
    dns.names[NAME] = ["203.0.113.8"]
    StockWireGuard(b, config(b, peer(a, pq=False)))
    Rosenpass(b, a, device="wg0")
    wgd = Wgd(a, config(a, peer(b, RosenpassEndpoint=f"{NAME}:{Rosenpass.PORT}"))).start()
    wait_until(lambda: wgd.peer()["rosenpass"]["endpoint"], "the first address")
    assert not ping(a, b.inner4, wait=0.5)
    dns.names[NAME] = [b.outer4]
    wait_for_ping(a, b.inner4, timeout=SLOW)


def test_the_first_look_up_carries_the_mark(a, b, dns):
    chain = "type filter hook output priority 0; udp dport 53 meta mark != 7 drop;"
    a.nft(f"table ip own {{ chain out {{ {chain} }}; }}")
    wgd = Wgd(a, config(a, peer(b, Endpoint=f"{NAME}:{PORT}"), FwMark=7)).start()
    wgd.wait_for(endpoint=f"{FAR[4]}:{PORT}")
    assert "cannot resolve" not in wgd.log


class Cache(NameServer):
    """A resolver on 127.0.0.1 that passes every question on, by the ordinary routes."""

    def __init__(self, host):
        super().__init__(host, "127.0.0.1", {})
        self.host = host

    def _answer(self, query):
        with self.host.socket(socket.AF_INET, socket.SOCK_DGRAM) as upstream:
            upstream.settimeout(0.5)
            upstream.sendto(query, (RESOLVER, 53))
            return upstream.recv(1500)


@pytest.mark.parametrize("trouble", ["a cache", "a search list"])
def test_a_moved_endpoint_is_found_again_in_spite_of(a, b, dns, trouble):
    install_resolvconf(a)
    # As on any host with a firewall, the kernel tracks connections.
    a.nft("table ip own { chain in { type filter hook input priority 0; ct state new accept; }; }")
    if trouble == "a cache":
        a.write("/etc/resolv.conf", "nameserver 127.0.0.1\n", 0o644)
        name, keys = NAME, {}
    else:
        a.write("/etc/resolv.conf", f"nameserver {RESOLVER}\nsearch example.net\n", 0o644)
        name, keys = "vpn", {"DNS": f"{b.inner4}, corp.example"}
    server = Wgd(b, config(b, peer(a, pq=False, Endpoint=None))).start()
    section = peer(b, pq=False, Endpoint=f"{name}:{PORT}", AllowedIPs=EVERYTHING)
    with Cache(a):
        Wgd(a, config(a, section, **keys)).start()
        wait_for_ping(a, WORLD[4])
        server.stop()
        b.nft("""table ip own { chain in { type filter hook input priority 0;
            iifname wg0 udp dport 53 drop; }; }""")
        move(dns, b)
        server.start()
        wait_for_ping(a, WORLD[4], timeout=SLOW)


def test_a_name_that_only_the_c_library_knows_is_resolved(a, b, dns):
    need_glibc("it has no modules for names")
    if not list(Path("/usr/lib").glob("*/libnss_myhostname.so.2")):
        raise Unavailable("libnss-myhostname is not installed")
    a.write("/etc/nsswitch.conf", "hosts: files myhostname dns\n", 0o644)
    section = peer(b, pq=False, Endpoint=f"_gateway:{PORT}", AllowedIPs=EVERYTHING)
    Wgd(b, config(b, peer(a, pq=False, Endpoint=None))).start()
    install_resolvconf(a)
    dns.silent = True
    wgd = Wgd(a, config(a, DNS=b.inner4, FwMark=7)).start()
    wgd.reload(config(a, section, DNS=b.inner4, FwMark=7))
    wait_for_ping(a, WORLD[4], timeout=SLOW)


def strangers(names):
    return [{"PublicKey": random_key(), "Endpoint": f"{name}:{PORT}"} for name in names]


def test_no_name_waits_for_another(a, dns):
    good = {f"good{n}.example.net": [f"203.0.113.{100 + n}"] for n in range(20)}
    dns.names, dns.ignored = good, {f"slow{n}.example.net" for n in range(100)}
    wgd = Wgd(a, config(a, *strangers([*dns.ignored, *good]))).start()
    wait_until(lambda: sum(bool(p["endpoint"]) for p in wgd.status()["peers"]) == 20, "names", 10)


def test_a_thousand_absent_peers_are_asked_for_rarely(a, dns):
    dns.names = {f"absent{n}.example.net": [ELSEWHERE] for n in range(1000)}
    calling = [section | {"PersistentKeepalive": 1} for section in strangers(dns.names)]
    wgd = Wgd(a, config(a, *calling)).start()
    wait_until(lambda: all(each["endpoint"] for each in wgd.status()["peers"]), "every name")
    wait_until(lambda: wgd.status()["peers"][-1]["reason"] == "handshake_unanswered", "silence")
    asked = len(dns.asked)
    holds_for(lambda: len(dns.asked) - asked < 200, "few questions", 10)


def test_the_process_that_reads_answers_is_confined(a, b, dns):
    dns.silent = True
    wgd = Wgd(a, config(a, peer(b, Endpoint=f"{NAME}:{PORT}"))).start()

    def find():
        others = set(children(wgd.process.pid)) - {wgd.engine}
        return next((pid for pid in others if status_field(pid, "Seccomp") == "2"), None)

    child = wait_until(find, "a confined look-up")
    assert "0" not in status_field(child, "Uid").split()
    assert (int(status_field(child, "CapEff"), 16), status_field(child, "NoNewPrivs")) == (0, "1")


@pytest.mark.parametrize("source", ["hosts", "dns"])
def test_a_look_up_that_stays_root_without_landlock_opens_no_file(a, b, dns, source):
    if source == "hosts":
        a.sh(f"mount --bind {a.write('hosts', f'{dns.names.pop(NAME)[0]} {NAME}')} /etc/hosts")
    Wgd(b, config(b, peer(a, pq=False, Endpoint=None))).start()
    trace = "strace -Df -o trace -e inject=landlock_create_ruleset,setgroups:error=ENOSYS"
    absent = {"PublicKey": random_key(), "Endpoint": "absent.example.net:1"}
    text = config(a, peer(b, pq=False, Endpoint=f"{NAME}:{PORT}"), absent)
    Wgd(a, text, wrapper=trace.split()).start()
    wait_for_ping(a, b.inner4)
    refused = re.compile(r"open(at)?\(.*EPERM|open(at)? resumed.*EPERM")
    wait_until(lambda: refused.search((a.directory / "trace").read_text()), "a refusal")
