"""Shapes of network, faults in it, and what a tunnel changes on a host."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from .host import PORT, Host

# What nftables matches each protocol's datagrams by: the first byte of the payload.
ROSENPASS = "meta l4proto udp @th,64,8 0x81-0x86"
WIREGUARD = "meta l4proto udp @th,64,8 { 1-4, 0x41 }"

# See be_gateway().
FAR = {4: "203.0.113.2", 6: "2001:db8:ff::2"}
FAR_ENDPOINT = {4: f"{FAR[4]}:{PORT}", 6: f"[{FAR[6]}]:{PORT}"}
WORLD = {4: "198.51.100.7", 6: "2001:db8:aa::7"}
EVERYTHING = "0.0.0.0/0, ::/0"

# Keeps what it is given in /run/resolvconf and, as the real one does with -x, in resolv.conf alone.
RESOLVCONF = """#!/bin/bash
set -e
PATH=/usr/bin:/bin
mkdir -p /run/resolvconf
echo "$*" >>/run/resolvconf.calls
[ -e /run/resolv.before ] || cp /etc/resolv.conf /run/resolv.before
case $1 in
-a) tee "/run/resolvconf/$2" >/etc/resolv.conf ;;
-d) rm -f "/run/resolvconf/$2" && cp /run/resolv.before /etc/resolv.conf ;;
-l) cat "/run/resolvconf/$2" ;;
esac
"""


def install_resolvconf(host: Host) -> None:
    host.write("/run/bin/resolvconf", RESOLVCONF, 0o755)


def route_by_default(host: Host, gateway: Host) -> None:
    host.ip(*(f"route add default via {gateway.outer(family)}" for family in (4, 6)))


def be_gateway(gateway: Host, client: Host) -> None:
    """Gives `gateway` addresses that `client` reaches only by its default route.

    FAR is for an endpoint, and WORLD stands for the rest of the internet.
    """
    gateway.ip(*(f"addr add {address} dev lo" for address in [*FAR.values(), *WORLD.values()]))
    route_by_default(client, gateway)


def masquerade(host: Host, link: str) -> None:
    """Makes the host a router that hides its clients behind the address of `link`."""
    host.sysctl("net.ipv4.ip_forward", 1)
    host.sysctl("net.ipv6.conf.all.forwarding", 1)
    chain = f"chain out {{ type nat hook postrouting priority 100; oif {link} masquerade; }}"
    host.nft(f"table inet nat {{ {chain}; }}")


@contextmanager
def drop_table(
    name: str, hook: str, matches: tuple[str, ...], hosts: tuple[Host, ...]
) -> Iterator[None]:
    rules = "".join(f"iifname eth0 {match} drop; " for match in matches)
    for host in hosts:
        host.nft(f"table inet {name} {{ chain in {{ type filter hook {hook}; {rules}}}; }}")
    yield
    for host in hosts:
        host.nft(f"delete table inet {name}")


def dropping(match: str, *hosts: Host) -> AbstractContextManager[None]:
    """Loses what arrives at the hosts' eth0 and fits `match`, without the sender knowing."""
    return drop_table("loss", "input priority 0", (match,), hosts)


def addresses(host: Host, link: str = "wg0") -> set[str]:
    (found,) = host.ip_json(f"addr show dev {link}")
    return {f"{each['local']}/{each['prefixlen']}" for each in found["addr_info"]}


def routes(host: Host, table: str = "main", link: str = "wg0") -> set[str]:
    """The destinations that are routed to the link."""
    listed = (host.ip_json(f"-{family} route show table all dev {link}") for family in (4, 6))
    return {r["dst"] for family in listed for r in family if r.get("table", "main") == table}


def mtu(host: Host, link: str = "wg0") -> int:
    return int(host.path(f"/sys/class/net/{link}/mtu").read_text())


def snapshot(host: Host) -> dict[str, Any]:
    """All that a tunnel may change on a host, and must put back."""
    return {
        "links": [link["ifname"] for link in host.ip_json("link")],
        "routes": host.sh(
            "for f in -4 -6; do ip $f route show table all | grep -v 'fe80:\\|ff00:'; done"
        ),
        "rules": host.sh("ip -4 rule; ip -6 rule"),
        "firewall": sorted(("\n" + host.sh("nft list ruleset")).split("\ntable ")),
        "resolver": host.path("/etc/resolv.conf").read_text(),
        "files": [p.name for d in ("wgd", "wireguard") for p in host.path(f"/run/{d}").glob("*")],
    }
