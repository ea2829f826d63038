"""Hosts in throwaway namespaces, and the real programs that run on them.

    with Lab(directory) as lab:
        a, b = lab.pair()
        Wgd(a, config(a, peer(b))).start()
        Wgd(b, config(b, peer(a))).start()
        wait_for_ping(a, b.inner4)

It needs root and does not need pytest, so the demo and the benchmark use it too.
"""

from .capture import Capture, Packet
from .config import config, peer, render
from .host import PORT, Host, Lab, Process
from .keys import Keys, random_key
from .peers import Rosenpass, StockWireGuard, use_newer_tools, wg_quick
from .programs import ROOT, Unavailable, built, outside_data, peer_program
from .traffic import Stream, ping, tcp_transfer, udp_transfer, wait_for_ping
from .waiting import holds_for, wait_until
from .wgd import Wgd, tunnel

__all__ = [
    "PORT",
    "ROOT",
    "Capture",
    "Host",
    "Keys",
    "Lab",
    "Packet",
    "Process",
    "Rosenpass",
    "StockWireGuard",
    "Stream",
    "Unavailable",
    "Wgd",
    "built",
    "config",
    "holds_for",
    "outside_data",
    "peer",
    "peer_program",
    "ping",
    "random_key",
    "render",
    "tcp_transfer",
    "tunnel",
    "udp_transfer",
    "use_newer_tools",
    "wait_for_ping",
    "wait_until",
    "wg_quick",
]
