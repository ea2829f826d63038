"""One virtual machine serves all of these tests, since it takes half a minute to boot."""

from contextlib import closing

import pytest

from lab import Lab

from . import Machine, package

TIDY_UP = """
units=('wgd@*' 'wgd-keys@*' 'wg-quick@*' 'rosenpass*' 'pings*')
systemctl stop "${units[@]}"
systemctl reset-failed
ip link del wg0 || true
rm -rf /etc/wireguard/* /etc/wgd /run/wgd* /run/private/wgd* /run/hooks
rm -f /etc/systemd/system/*.wants/wg*
# Only after a drop-in, since this takes longer than most of the tests.
if rm -r /run/systemd/system/wgd* 2>/dev/null; then systemctl daemon-reload; fi
"""


@pytest.fixture(scope="session")
def booted(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("hypervisor")) as lab, closing(Machine(lab.host())) as machine:
        machine.journal()
        yield machine


@pytest.fixture
def machine(booted, b):
    """The virtual machine, in the place of host b."""
    with booted.standing_in_for(b):
        yield booted
    print(booted.journal())  # pytest shows it if the test has failed.
    booted.sh(TIDY_UP)


@pytest.fixture
def installed(machine):
    """The same, with wgd installed from its package."""
    if not machine.succeeds("test -x /usr/bin/wgd"):
        machine.copy(package(), "/root/wgd.deb")
        machine.run("dpkg", "--install", "/root/wgd.deb")
    return machine
