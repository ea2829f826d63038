"""The static program on other processors. qemu-user would ignore the seccomp filter."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from lab import PORT, ROOT, Wgd, config, peer, ping, wait_for_ping
from lab.dns import NameServer
from lab.paths import TCP_PORT
from lab.tarball import furnish, unpack

from .agent import SLOW
from .debian import need

pytestmark = pytest.mark.full

QEMU = {
    "arm64": ["qemu-system-aarch64", "-cpu", "cortex-a53"],
    "armhf": ["qemu-system-arm", "-cpu", "cortex-a7"],
}
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
for module in /modules/*; do insmod $module; done
ip link set lo up; ip link set eth0 up; ip addr add {address}/24 dev eth0
mkdir -p /empty/dev/net /empty/etc /dev
mknod /empty/dev/net/tun c 10 200; mknod /dev/null c 1 3
echo nameserver {resolver} >/empty/etc/resolv.conf
chroot /empty /wgd -c /wg0.conf &
until chroot /empty /wgctl check >/dev/null 2>&1; do sleep 1; done
chroot /empty /wgctl rekey wg0
echo "status: $(chroot /empty /wgctl status --json | tr -d ' \\n') end"
wait
"""


@pytest.mark.parametrize("target", list(QEMU))
def test_the_tarball_runs_rosenpass_tunnels_from_an_empty_root(lab, target):
    need(QEMU[target][0], "cpio")
    subprocess.run([Path(__file__).with_name("other-processor"), target], check=True)
    parts = ROOT / "build/debian" / target
    by_udp, by_tcp = lab.lan(2)
    guest = lab.host()  # Only for its keys and addresses.
    files = shutil.copytree(parts / "files", guest.directory / "files")
    shutil.copytree(unpack(target, guest.directory) / "bin", files / "empty", symlinks=True)
    peers = peer(by_udp, Endpoint=f"hub.example:{PORT}"), peer(by_tcp, Endpoint=None)
    furnish(files / "empty", guest, *peers, TcpListenPort=TCP_PORT)
    (files / "init").write_text(INIT.format(address=guest.outer4, resolver=by_udp.outer4))
    (files / "init").chmod(0o755)
    guest.sh("cd files; find . | cpio --quiet -o -H newc >../initrd")

    Wgd(by_udp, config(by_udp, peer(guest, Endpoint=None))).start()
    section = peer(guest, Endpoint=None, TcpEndpoint=guest.endpoint(4, TCP_PORT))
    Wgd(by_tcp, config(by_tcp, section | {"PersistentKeepalive": 5})).start()
    by_udp.ip("tuntap add tap0 mode tap", "link set tap0 master eth0 up")
    with NameServer(by_udp, by_udp.outer4, {"hub.example": [by_udp.outer4]}):
        machine = by_udp.spawn(
            *QEMU[target],
            *("-machine", "virt", "-smp", 2, "-m", 512, "-nodefaults", "-display", "none"),
            *("-serial", "stdio", "-kernel", parts / "vmlinuz", "-append", "console=ttyAMA0 quiet"),
            *("-initrd", guest.directory / "initrd"),
            *("-netdev", "tap,id=cable,ifname=tap0,script=no,downscript=no"),
            *("-device", "virtio-net-device,netdev=cable"),
        )
        machine.wait_for_log("] end", SLOW / 5)
    (status,) = json.loads(re.search(r"status: (.*) end", machine.log)[1])
    assert all(status["sandbox"].values()), status["sandbox"]
    assert status["cipher"] == ("neon" if target == "arm64" else "libsodium")
    assert [("rosenpass" in each["layers"]) for each in status["peers"]] == [True, True]
    for host in by_udp, by_tcp:
        wait_for_ping(host, guest.inner4)
        assert ping(host, guest.inner6, "-s", 5000, count=20, wait=20) == 20
    assert "starting another" not in machine.log
