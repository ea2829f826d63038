"""A whole machine, with systemd-networkd, systemd-resolved and NetworkManager."""

from contextlib import closing, contextmanager

import pytest

from lab import Lab, Wgd, config, peer, peer_program
from lab.dns import NameServer
from lab.leaks import RESOLVER, SITE, SITE_PREFIXES, Judge, be_site, far_peer
from lab.network import EVERYTHING, FAR, WORLD

from . import Machine, package

pytestmark = pytest.mark.full

UNIT = "wgd@wg0.service"
FILE = "/etc/wireguard/wg0.conf"
NAME = "secret.example"
SNAPSHOT = """for f in -4 -6; do ip $f rule; ip $f route show table all | grep -Ev 'eth0|local'
done; nft list ruleset"""

# It begins as early as any service that uses the network may.
CHATTER = """[Unit]
DefaultDependencies=no
After=network-pre.target
Wants=network-pre.target
[Service]
ExecStart=bash -c 'while :; do for a in {addresses}; do echo x >/dev/udp/$$a/9; done; \\
    sleep 0.02; done 2>/dev/null'
[Install]
WantedBy=multi-user.target
"""
NETWORK = """[Match]
Name=eth0
[Network]
Address={b.outer4}/24
Address={b.outer6}/64
Gateway={a.outer4}
Gateway={a.outer6}
DNS={resolver}
LLMNR=no
MulticastDNS=no
IPv6AcceptRA=no
"""
TIDY_UP = f"""systemctl disable --now chatter {UNIT}; systemctl reset-failed
wgd -c {FILE} --down; rm {FILE}"""


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    with (
        Lab(tmp_path_factory.mktemp("hypervisor")) as lab,
        closing(Machine(lab.host(), whole=True)) as machine,
    ):
        machine.copy(package(), "/root/wgd.deb")
        machine.sh("""dpkg --install /root/wgd.deb; systemctl disable --now NetworkManager
            ln -sf /run/systemd/resolve/stub-resolv.conf /etc/resolv.conf
            systemctl enable --now systemd-networkd systemd-resolved nftables""")
        yield machine


@pytest.fixture
def machine(whole, a, b):
    """In the place of host b, behind a, which runs its server and both of its name servers."""
    a.ip(*(f"addr add {address} dev lo" for address in [*FAR.values(), *WORLD.values()]))
    be_site(a)
    Wgd(a, config(a, peer(b, pq=False, Endpoint=None))).start()
    with (
        whole.standing_in_for(b),
        NameServer(a, RESOLVER, {NAME: ["192.0.2.66"]}),
        NameServer(a, a.inner4, {NAME: [SITE[4]]}),
    ):
        text = NETWORK.format(a=a, b=b, resolver=RESOLVER)
        whole.write("/etc/systemd/network/eth0.network", text, 0o644)
        whole.sh("networkctl reload; networkctl reconfigure eth0")
        whole.wait_for_ping(WORLD[4])
        yield whole
        print(whole.journal())
        whole.sh(TIDY_UP)


def set_up(machine, a, b, prefixes=EVERYTHING, **keys):
    addresses = [*SITE.values(), *(WORLD.values() if prefixes == EVERYTHING else [])]
    machine.write(FILE, config(b, far_peer(a, prefixes), DNS=a.inner4, **keys))
    text = CHATTER.format(addresses=" ".join(addresses))
    machine.write("/etc/systemd/system/chatter.service", text, 0o644)
    machine.sh(f"systemctl daemon-reload; systemctl enable chatter {UNIT}")


def look_up(machine):
    query = f"resolvectl flush-caches; timeout 15 getent ahostsv4 {NAME} || true"
    return machine.sh(query).partition(" ")[0]


def wait_for_the_tunnel(machine, a):
    machine.wait_for(f"systemctl is-active {UNIT}")
    machine.wait_for_ping(a.inner4)
    assert look_up(machine) == SITE[4]


@contextmanager
def no_leak(machine, a):
    """Afterwards the same traffic is seen to leave, once the tunnel has been taken down."""
    judge = Judge(a, "ip saddr 192.0.2.200", "ip6 saddr fe80::/10 ip6 daddr ff02::/16")
    yield
    assert judge.count == 0
    machine.sh(f"systemctl stop {UNIT}; wgd -c {FILE} --down; sleep 1")
    assert judge.count > 0
    assert look_up(machine) == "192.0.2.66"


@pytest.mark.parametrize("prefixes", [EVERYTHING, SITE_PREFIXES], ids=["full", "split"])
def test_restarts_crashes_and_an_upgrade_leak_no_packet_and_no_query(a, b, machine, prefixes):
    set_up(machine, a, b, prefixes)
    machine.sh(f"systemctl start {UNIT}; systemctl start chatter")
    wait_for_the_tunnel(machine, a)
    with no_leak(machine, a):
        for deed in (
            f"systemctl restart {UNIT}",
            f"dpkg --install /root/wgd.deb; systemctl restart {UNIT}",
            "systemctl restart systemd-resolved; sleep 5",
            "systemctl restart nftables",
        ):
            machine.sh(deed)
            wait_for_the_tunnel(machine, a)
        machine.sh(f"""cp {FILE} /root/good; echo slip >>{FILE}
            kill -KILL $(systemctl show --value -p MainPID {UNIT})""")
        machine.wait_for(f"systemctl is-failed {UNIT}")
        assert look_up(machine) == ""
        machine.sh(f"cp /root/good {FILE}; systemctl start {UNIT}")
        wait_for_the_tunnel(machine, a)


def test_an_upgrade_from_the_first_release_leaks_nothing_and_a_purge_leaves_nothing(a, b, machine):
    machine.copy(peer_program("wgd-release-deb"), "/root/old.deb")
    machine.sh("dpkg --purge wgd; dpkg --install /root/old.deb")
    set_up(machine, a, b)
    machine.sh(f"systemctl start {UNIT}; systemctl start chatter")
    wait_for_the_tunnel(machine, a)
    with no_leak(machine, a):
        machine.sh("dpkg --install /root/wgd.deb")
        machine.wait_for("wgctl status --json | grep version | grep -v 0.1.0")
        wait_for_the_tunnel(machine, a)
    machine.wait_for_log("adopted after a crash")

    running = machine.unit(UNIT, "MainPID")
    machine.sh(f"echo Misspelt = 1 >>{FILE}; dpkg --install /root/wgd.deb; sleep 2")
    assert machine.unit(UNIT, "MainPID") == running
    machine.sh(f"sed -i /Misspelt/d {FILE}; systemctl stop chatter; dpkg --purge wgd")
    assert not machine.succeeds("ip link show wg0 || ls -d /var/lib/wgd || ls -d /usr/lib/wgd")
    machine.sh(f"test -s {FILE}; dpkg --install /root/wgd.deb")


def test_the_kill_switch_holds_from_power_on(a, b, machine):
    set_up(machine, a, b, KillSwitch="true", PreUp="sleep 5")
    machine.sh(f"systemctl start {UNIT}")
    with no_leak(machine, a):
        machine.power_cycle()
        wait_for_the_tunnel(machine, a)
        assert machine.unit("chatter", "ActiveState") == "active"
        machine.sh(f"systemctl stop {UNIT}; sleep 2")


@pytest.mark.parametrize("manager", ["systemd-networkd", "NetworkManager"])
@pytest.mark.parametrize("kill_switch", ["true", "false"])
def test_a_network_manager_removes_nothing_even_while_no_daemon_runs(
    a, b, machine, manager, kill_switch
):
    set_up(machine, a, b, KillSwitch=kill_switch, ExcludedIPs="172.16.0.0/12")
    watchdog = "[Service]\nWatchdogSec=0\n"
    machine.write(f"/run/systemd/system/{UNIT}.d/patient.conf", watchdog, 0o644)
    machine.sh("systemctl daemon-reload")
    machine.sh(f"systemctl start {UNIT}; systemctl kill --kill-whom=main -s STOP {UNIT}")
    machine.sh("ip rule add priority 7 to 203.0.113.99 lookup main")
    before = machine.sh(SNAPSHOT).splitlines()
    if manager == "systemd-networkd":
        machine.sh("systemctl restart systemd-networkd; networkctl reconfigure eth0")
        machine.wait_for("! ip rule | grep ^7:")  # So it has cleaned up.
    else:
        machine.sh(f"""systemctl start NetworkManager
            nmcli connection add type ethernet ifname eth0 con-name outer autoconnect no \\
                ip4 {b.outer4}/24 gw4 {a.outer4} ipv4.route-table 254 ipv6.method ignore
            nmcli connection up outer; nmcli device reapply eth0; nmcli connection down outer
            nmcli connection delete outer; systemctl stop NetworkManager""")
    after = machine.sh(SNAPSHOT).splitlines()
    machine.sh(f"systemctl kill --kill-whom=main -s CONT {UNIT}; ip rule del priority 7 || true")
    assert [line for line in before if line not in after and not line.startswith("7:")] == []


def test_the_link_can_be_moved_into_another_namespace(a, b, machine):
    set_up(machine, a, b, SITE_PREFIXES)
    machine.write(FILE, config(b, far_peer(a, SITE_PREFIXES)))
    machine.sh(f"""systemctl start {UNIT}; ip netns add inner; ip link set wg0 netns inner; sleep 2
        ip -n inner addr add {b.inner4}/24 dev wg0; ip -n inner link set wg0 up""")
    machine.wait_for(f"ip netns exec inner ping -c 1 -W 1 {a.inner4}")
    machine.sh(f"systemctl reload {UNIT}; systemctl stop {UNIT}; ip netns delete inner")
