"""wgd on a bare Debian 13: from its package, from a clone, and through ./bootstrap."""

import shutil
import subprocess
from pathlib import Path

import pytest

from lab import ROOT, Wgd, config, peer, tcp_transfer, wait_for_ping

from . import Layer, package
from .debian import need

pytestmark = pytest.mark.full

COMPANIONS = [
    "share/man/man8/wgd.8*",
    "share/man/man5/wgd.conf.5*",
    "share/man/man1/wgctl.1*",
    "share/bash-completion/completions/wgd",
    "share/bash-completion/completions/wgctl",
    "share/doc/wgd/README.md",
    "lib/systemd/system/wgd.target",
    "lib/sysusers.d/wgd.conf",
    "lib/wgd/setup",
]


@pytest.fixture
def layer(tmp_path):
    yield Layer(tmp_path / "debian")
    shutil.rmtree(tmp_path / "debian")


def assert_complete(layer, prefix):
    layer.sh(f"cd {prefix}; ls {' '.join(COMPANIONS)}")
    for unit in ("wgd@", "wgd-block@", "wgd-keys@"):
        layer.sh(f"grep '^ExecStart={prefix}/bin/wgd ' {prefix}/lib/systemd/system/{unit}.service")
    assert layer.sh("wgd --version").startswith("wgd ")


def assert_runs_a_tunnel(a, b, layer):
    """The layer's wgd, with keys from the layer's wgctl, runs in host b's network."""
    layer.sh("mkdir -p /etc/wireguard; wgctl keygen /etc/wireguard/keys")
    shutil.copytree(layer.path("/etc/wireguard/keys"), b.keys.directory)
    shutil.copy(a.keys.pqpk, layer.path("/etc/wireguard/a.pqpk"))
    own = {"RosenpassSecretKey": "keys/pqsk", "RosenpassPublicKey": "keys/pqpk"}
    text = config(b, peer(a, RosenpassPublicKey="a.pqpk"), **own)
    layer.path("/etc/wireguard/wg0.conf").write_text(text)

    ours = Wgd(a, config(a, peer(b))).start()
    theirs = b.spawn(*layer.wrapper, "wgd", "-c", "/etc/wireguard/wg0.conf")
    wait_for_ping(a, b.inner4)
    tcp_transfer(a, b, b.inner4)
    assert ours.peer()["protection"] == "post-quantum"
    assert theirs.stop() == 0


def test_the_package_brings_all_that_it_needs(a, b, layer):
    shutil.copy(package(), layer.path("/root/wgd.deb"))
    layer.sh("apt-get update; apt-get install -y --no-install-recommends /root/wgd.deb")
    layer.sh("getent group wgd wgd-status; dpkg --verify wgd")
    assert_complete(layer, "/usr")
    assert_runs_a_tunnel(a, b, layer)


def test_an_install_from_a_clone_outlives_the_checkout(a, b, layer):
    subprocess.run(["git", "clone", "-q", ROOT.as_uri(), layer.path("/root/wgd")], check=True)
    layer.sh("cd /root/wgd; ./bootstrap build; cmake --install build; cd /; rm -r /root/wgd")
    assert_complete(layer, "/usr/local")
    assert_runs_a_tunnel(a, b, layer)


def test_the_demo_and_the_tests_pass_with_nothing_installed():
    need("debootstrap", "git")
    subprocess.run([Path(__file__).with_name("bare")], check=True)
