"""`wgd [-f] NAME`, which stands where wireguard-go stands."""

import fcntl
import os
import signal
import socket
import struct
import subprocess

import pytest

from lab import (
    StockWireGuard,
    Wgd,
    built,
    config,
    peer,
    ping,
    tcp_transfer,
    wait_for_ping,
    wait_until,
    wg_quick,
)
from lab.host import children
from lab.network import EVERYTHING, FAR_ENDPOINT, WORLD, be_gateway, mtu, snapshot
from lab.usage import alive

SOCKET = "/run/wireguard/wg0.sock"
TUNSETIFF, IFF_TUN, IFF_NO_PI = 0x400454CA, 0x0001, 0x1000


def daemons(host):
    """The processes that went into the background on the host."""
    return [pid for pid in children(host.pid) if alive(pid)]


def wait_for_socket(host, name="wg0"):
    wait_until(lambda: host.wg("show", "interfaces") == name, "the control socket")


def connect_by_hand(a, b, name="wg0"):
    Wgd(b, config(b, peer(a, pq=False))).start()
    a.wg("setconf", name, "/dev/stdin", input=config(a, peer(b, pq=False), Address=None))
    a.ip(f"addr add {a.inner4}/24 dev {name}", f"link set {name} up")
    wait_for_ping(a, b.inner4)
    tcp_transfer(a, b, b.inner4)
    tcp_transfer(b, a, a.inner4)


def test_wg_quick_brings_a_full_tunnel_up_and_down(a, b, tools):
    be_gateway(b, a)
    StockWireGuard(b, config(b, peer(a, pq=False, Endpoint=None)))
    section = peer(b, pq=False, AllowedIPs=EVERYTHING, Endpoint=FAR_ENDPOINT[4])
    a.write("/etc/wireguard/wg0.conf", config(a, section))
    before = snapshot(a)
    wg_quick(a, "up", "wg0", implementation=built("wgd"))
    for address in WORLD.values():
        wait_for_ping(a, address)
    assert '"x25519"' in a.wgctl("status", "--json").stdout

    wg_quick(a, "save", "wg0")
    assert "fe80:" not in a.path("/etc/wireguard/wg0.conf").read_text()
    wg_quick(a, "down", "wg0")
    wait_until(lambda: not daemons(a), "wgd to end")
    assert snapshot(a) == before


def test_link_and_socket_exist_when_the_parent_exits(a, b):
    result = a.run(built("wgd"), "wg0")
    assert (result.stdout, result.stderr) == ("", "")
    assert a.path(SOCKET).is_socket()
    (link,) = a.ip_json("link show wg0")
    assert (link["mtu"], "UP" in link["flags"]) == (1420, False)
    assert int(a.wg("show", "wg0", "listen-port"))
    assert len(daemons(a)) == 1
    connect_by_hand(a, b)


@pytest.mark.parametrize(
    ("flags", "env"), [(["-f"], {}), (["--foreground"], {}), ([], {"WG_PROCESS_FOREGROUND": "1"})]
)
def test_it_can_stay_in_the_foreground(a, flags, env):
    process = a.spawn(built("wgd"), *flags, "wg0", env=env)
    wait_for_socket(a)
    assert a.wg("show", "wg0", "peers") == ""
    assert process.running
    assert not daemons(a)


@pytest.mark.parametrize("request_", ["SIGTERM", "SIGINT", "ip link del wg0", f"rm {SOCKET}"])
def test_each_stop_request_leaves_neither_link_nor_socket(a, request_):
    process = a.spawn(built("wgd"), "-f", "wg0")
    wait_for_socket(a)
    a.sh(f"wg show wg0; chmod 660 {SOCKET}; sleep 0.2; wg show wg0")
    if request_.startswith("SIG"):
        process.send_signal(signal.Signals[request_])
    else:
        a.sh(request_)
    assert process.wait() == 0
    assert not a.has_link()
    assert not a.path(SOCKET).exists()


def test_the_link_is_not_persistent_and_a_stale_socket_is_replaced(a):
    process = a.spawn(built("wgd"), "-f", "wg0")
    wait_for_socket(a)
    assert a.run(built("wgd"), "wg0", check=False).returncode == 1
    assert a.wg("show", "wg0", "peers") == ""
    process.stop(signal.SIGKILL)
    wait_until(lambda: not a.has_link(), "the link to go")
    a.run(built("wgd"), "wg0")
    assert a.wg("show", "wg0", "peers") == ""


@pytest.mark.parametrize("held", ["device", "socket"])
def test_a_start_waits_for_what_a_dying_engine_still_holds(a, held):
    a.sh("mkdir /run/wireguard")
    with a.entered():
        tun = os.open("/dev/net/tun", os.O_RDWR)
    with os.fdopen(tun), socket.socket(socket.AF_UNIX) as listener:
        if held == "device":
            fcntl.ioctl(tun, TUNSETIFF, struct.pack("16sH22x", b"wg0", IFF_TUN | IFF_NO_PI))
        else:
            listener.bind(str(a.path(SOCKET)))
            listener.listen()
        process = a.spawn(built("wgd"), "wg0", env={"LOG_LEVEL": "verbose"})
        process.wait_for_log("waiting for an earlier")
    assert process.wait() == 0, process.log
    assert a.wg("show", "wg0", "peers") == ""


@pytest.mark.parametrize(
    ("level", "speaks"), [(None, False), ("silent", False), ("error", False), ("verbose", True)]
)
def test_log_level_decides_what_the_background_says(a, b, level, speaks):
    process = a.spawn(built("wgd"), "wg0", env={"LOG_LEVEL": level} if level else {})
    assert process.wait() == 0
    connect_by_hand(a, b)
    assert bool(process.log) == speaks


def test_it_takes_an_open_tun_descriptor(a, b):
    with a.entered():
        tun = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tun, TUNSETIFF, struct.pack("16sH22x", b"given0", IFF_TUN | IFF_NO_PI))
    a.spawn(built("wgd"), "-f", "wg0", env={"WG_TUN_FD": str(tun)}, pass_fds=[tun])
    os.close(tun)
    wait_for_socket(a, "given0")
    assert not a.has_link("wg0")
    wait_until(lambda: mtu(a, "given0") == 1420, "the MTU")
    connect_by_hand(a, b, "given0")


def test_it_takes_a_listening_socket(a, b):
    a.sh("mkdir /run/wireguard")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(a.path(SOCKET)))
        listener.listen()
        inode = a.path(SOCKET).stat().st_ino
        number = listener.fileno()
        a.spawn(built("wgd"), "-f", "wg0", env={"WG_UAPI_FD": str(number)}, pass_fds=[number])
    wait_until(a.has_link, "the link")
    connect_by_hand(a, b)
    assert a.path(SOCKET).stat().st_ino == inode


def test_e20_a_moved_link_keeps_its_sockets_and_goes_with_its_namespace(lab, a, b):
    Wgd(b, config(b, peer(a, pq=False))).start()
    wgd = StockWireGuard(a, config(a, peer(b, pq=False)), built("wgd"))
    inside = lab.host()
    a.move_link("wg0", inside)
    inside.ip(f"addr add {a.inner4}/24 dev wg0", "link set wg0 up")
    wait_for_ping(inside, b.inner4)
    assert ping(b, a.inner4)
    tcp_transfer(inside, b, b.inner4)

    inside.close()
    assert wgd.process.wait() == 0
    assert not a.path(SOCKET).exists()
    assert a.sh("ss -Hlun") == ""


@pytest.mark.parametrize("program", ["wgd", "wgctl"])
def test_version(program):
    assert subprocess.check_output([built(program), "--version"], text=True).startswith(program)
