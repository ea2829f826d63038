"""The rights that wgd needs, and those that its engine is left with."""

from pathlib import Path

import pytest

from lab import Wgd, config, peer, tunnel, wait_for_ping
from lab.network import EVERYTHING, FAR_ENDPOINT, WORLD, be_gateway, snapshot
from lab.usage import status_field
from lab.users import AS_NOBODY, NOBODY, give_files_to_nobody, install_wgd

# As in a container: /proc/sys is read-only, and there is no program to call.
CONTAINER = """
mount --bind -o ro /proc/sys /proc/sys
for tool in ip sysctl wg nft; do mount --bind /dev/null "$(command -v $tool)"; done
exec "$@"
"""
IN_CONTAINER = ["unshare", "--mount", "bash", "-ec", CONTAINER, "container"]
ONLY_NET_ADMIN = ["--bounding-set=-all,+net_admin", "--inh-caps=-all,+net_admin", "--no-new-privs"]


def contained(a, b, wrapper):
    be_gateway(b, a)
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    text = config(a, peer(b, AllowedIPs=EVERYTHING, Endpoint=FAR_ENDPOINT[4]))
    return Wgd(a, text, wrapper=[*IN_CONTAINER, *wrapper], program=install_wgd(a))


def assert_no_capabilities(pid):
    for name in ("CapInh", "CapPrm", "CapEff", "CapAmb"):
        assert int(status_field(pid, name), 16) == 0
    assert status_field(pid, "NoNewPrivs") == "1"
    for thread in Path(f"/proc/{pid}/task").iterdir():
        assert status_field(int(thread.name), "Seccomp") == "2"


def test_the_engine_is_as_confined_as_status_says(a, b):
    wgd, _ = tunnel(a, b)
    assert all(wgd.status()["sandbox"].values()), wgd.status()["sandbox"]
    assert_no_capabilities(wgd.engine)
    assert (
        "0" not in status_field(wgd.engine, "Uid").split() + status_field(wgd.engine, "Gid").split()
    )
    # Its root is a directory of a process that has ended.
    with pytest.raises((ProcessLookupError, FileNotFoundError)):
        list(Path(f"/proc/{wgd.engine}/root").iterdir())
    for pid in (wgd.process.pid, wgd.engine):
        assert status_field(pid, "VmLck") != "0 kB"
        for name in ("cmdline", "environ"):
            assert a.keys.private.encode() not in Path(f"/proc/{pid}/{name}").read_bytes()


@pytest.mark.parametrize("user", ["root", "nobody"])
def test_cap_net_admin_and_the_tun_device_are_enough(lab, a, b, user):
    a.sysctl("net.ipv4.conf.all.src_valid_mark", 1)
    become = ["setpriv"] if user == "root" else [*AS_NOBODY, "--ambient-caps=+net_admin"]
    wgd = contained(a, b, [*become, *ONLY_NET_ADMIN])
    if user == "nobody":
        give_files_to_nobody(lab)
        a.sh(f"""install -d -o {NOBODY} /run/wgd /run/wireguard
            mount -t tmpfs tmpfs /dev/net; mknod -m 666 /dev/net/tun c 10 200""")
    before = snapshot(a)
    wgd.start()
    for address in WORLD.values():
        wait_for_ping(a, address)
    assert_no_capabilities(wgd.engine)
    assert not wgd.status()["sandbox"]["user"]
    wgd.reload(wgd.file.read_text())
    wgd.kill_engine()
    wait_for_ping(a, WORLD[4])
    wgd.stop()
    assert snapshot(a) == before


def test_a_read_only_setting_that_is_wrong_is_named(a, b):
    wgd = contained(a, b, ["setpriv", *ONLY_NET_ADMIN])
    before = snapshot(a)
    assert wgd.spawn().process.wait() == 1
    assert "src_valid_mark" in wgd.log
    assert snapshot(a) == before
