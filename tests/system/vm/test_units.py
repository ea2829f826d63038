"""wgd@.service under a real systemd, installed from the package."""

import json

import pytest

from lab import Capture, Stream, Wgd, built, config, peer, random_key, wait_for_ping, wait_until

pytestmark = pytest.mark.full

UNIT = "wgd@wg0.service"
FILE = "/etc/wireguard/wg0.conf"
HOOKS = {hook: f"echo {hook} >>/run/hooks" for hook in ("PreUp", "PostUp", "PreDown", "PostDown")}
# Host a has this address too. Without the tunnel, the machine's default route leads there.
FAR_AWAY = "198.51.100.1"


def hooks_run(machine):
    return machine.sh("cat /run/hooks").split()


def start_full_tunnel(a, b, machine):
    a.ip(f"addr add {FAR_AWAY}/32 dev lo")
    Wgd(a, config(a, peer(b, pq=False))).start()
    machine.sh(f"ip route add default via {a.outer4}")
    machine.write(FILE, config(b, peer(a, pq=False, AllowedIPs="0.0.0.0/0, ::/0"), **HOOKS))
    machine.run("systemctl", "start", UNIT)
    machine.wait_for_ping(FAR_AWAY)


def test_systemd_finds_no_fault_in_the_units(installed):
    units = ["wgd@wg0.service", "wgd-block@wg0.service", "wgd-keys@rp.service", "wgd.target"]
    result = installed.run("systemd-analyze", "verify", "--man=no", *units)
    assert result.stdout + result.stderr == ""


def test_a_post_quantum_tunnel_starts_sandboxed_and_stops_without_a_trace(a, b, installed):
    for name, source in {"pqsk": b.keys.pqsk, "pqpk": b.keys.pqpk, "a.pqpk": a.keys.pqpk}.items():
        installed.copy(source, f"/etc/wireguard/{name}")
    theirs = peer(a, AllowedIPs="0.0.0.0/0", RosenpassPublicKey="a.pqpk")
    own_keys = {"RosenpassSecretKey": "pqsk", "RosenpassPublicKey": "pqpk"}
    installed.write(FILE, config(b, theirs, **own_keys, **HOOKS))
    Wgd(a, config(a, peer(b, Endpoint=None))).start()
    network = "ip -brief link; ip rule; ip -4 route show table all"
    before = installed.sh(network)

    installed.run("systemctl", "enable", "--now", UNIT)
    assert hooks_run(installed) == ["PreUp", "PostUp"]
    installed.wait_for_ping(a.inner4)
    (status,) = json.loads(installed.sh("wgctl status wg0 --json"))
    assert status["peers"][0]["protection"] == "post-quantum"
    assert {layer for layer, active in status["sandbox"].items() if not active} == set()
    assert int(installed.sh("ps -o uid= -C wgd-engine")) > 1 << 30
    # The engine's lines, like the host's, give the journal a priority in place of a prefix.
    installed.wait_for_log(f"]: wg0: peer {a.keys.public}: post-quantum")

    installed.run("systemctl", "stop", UNIT)
    assert installed.unit(UNIT, "Result") == "success"
    assert hooks_run(installed) == list(HOOKS)
    assert installed.sh(network) == before
    assert not installed.succeeds("test -e /run/wgd/wg0.state")


def test_reload_applies_a_good_file_and_fails_on_a_bad_one(a, b, installed):
    Wgd(a, config(a, peer(b, pq=False))).start()
    installed.write(FILE, config(b))
    installed.run("systemctl", "start", UNIT)
    host = installed.unit(UNIT, "MainPID")

    installed.write(FILE, config(b, peer(a, pq=False)))
    installed.run("systemctl", "reload", UNIT)
    installed.wait_for_ping(a.inner4)

    installed.write(FILE, config(b, peer(a, pq=False), ListenPort=70000))
    assert not installed.succeeds(f"systemctl reload {UNIT}")
    installed.wait_for_log("wg0.conf:3: ListenPort")
    installed.wait_for_ping(a.inner4)
    assert installed.unit(UNIT, "MainPID") == host
    assert installed.unit(UNIT, "ActiveState") == "active"


def test_a_bad_file_is_not_tried_again(b, installed):
    installed.write(FILE, config(b, ListenPort=70000))
    assert not installed.succeeds(f"systemctl start {UNIT}")
    assert installed.unit(UNIT, "SubState") == "failed"
    assert installed.unit(UNIT, "NRestarts") == "0"
    installed.wait_for_log("wg0.conf:3: ListenPort")


@pytest.mark.parametrize(("signal", "result"), [("KILL", "signal"), ("STOP", "watchdog")])
def test_a_dead_or_hung_monitor_is_replaced_and_nothing_leaks(a, b, installed, signal, result):
    start_full_tunnel(a, b, installed)
    index = installed.sh("cat /sys/class/net/wg0/ifindex")
    secret = Stream.MARKER[:16]
    pings = ["ping", "-q", "-i", "0.2", "-w", "300", "-p", secret.hex(), FAR_AWAY]
    installed.run("systemd-run", "--unit=pings", *pings)
    with Capture(a) as outside, Capture(a, "wg0") as inside:
        installed.sh(f"kill -{signal} {installed.unit(UNIT, 'MainPID')}")
        wait_until(lambda: installed.unit(UNIT, "NRestarts") == "1", "a restart", 100)
        installed.wait_for(f"systemctl is-active {UNIT}")
        installed.wait_for_ping(FAR_AWAY)
    installed.run("systemctl", "stop", "pings")

    installed.wait_for_log(f"Failed with result '{result}'")
    assert any(secret in packet.payload for packet in inside.packets)
    assert not any(secret in packet.payload for packet in outside.packets)
    assert installed.sh("cat /sys/class/net/wg0/ifindex") == index
    assert hooks_run(installed) == ["PreUp", "PostUp"]


def test_a_healthy_monitor_feeds_the_watchdog(a, b, installed):
    start_full_tunnel(a, b, installed)
    fed = {installed.unit(UNIT, "WatchdogTimestampMonotonic")}
    wait_until(
        lambda: fed.add(installed.unit(UNIT, "WatchdogTimestampMonotonic")) or len(fed) > 2,
        "two signs of life",
        60,
    )
    assert installed.unit(UNIT, "NRestarts") == "0"


def test_an_engine_that_runs_out_of_memory_does_not_take_the_tunnel_down(a, b, installed):
    start_full_tunnel(a, b, installed)
    engine = installed.sh("pgrep -x wgd-engine")
    installed.sh(f"echo 1000 >/proc/{engine}/oom_score_adj; echo f >/proc/sysrq-trigger")
    installed.wait_for(f"pgrep -x wgd-engine | grep -vx {engine}")
    installed.wait_for_ping(FAR_AWAY)
    installed.wait_for_log("OOM killer")
    assert installed.unit(UNIT, "NRestarts") == "0"
    assert hooks_run(installed) == ["PreUp", "PostUp"]


def test_the_unit_takes_over_from_wg_quick_with_the_file_and_its_hooks_unchanged(a, b, installed):
    installed.write("/root/private-key", b.keys.private)
    hooks = [
        "wg set %i private-key /root/private-key",
        "sysctl -w net.ipv4.conf.%i.forwarding=1",
        "ip route add 203.0.113.0/24 dev %i",
        "runuser -u nobody -- true",
        f"ping -c 1 {a.outer4}",
    ]
    installed.write(
        FILE, config(b, peer(a, pq=False), PrivateKey=None, PostUp=hooks, ListenPort=53)
    )
    Wgd(a, config(a, peer(b, pq=False, Endpoint=None))).start()
    installed.run("systemctl", "start", "wg-quick@wg0")
    installed.wait_for_ping(a.inner4)

    installed.run("systemctl", "start", UNIT)
    assert installed.unit("wg-quick@wg0", "ActiveState") == "inactive"
    assert installed.succeeds("test -e /sys/class/net/wg0/tun_flags")
    installed.wait_for_ping(a.inner4)


def test_a_hook_gets_more_privileges_only_through_the_drop_in(b, installed):
    installed.write(FILE, config(b, PostUp="modprobe dummy numdummies=0; ip netns add %i"))
    assert not installed.succeeds(f"systemctl start {UNIT}")
    installed.run("systemctl", "stop", UNIT)
    installed.add_drop_in(UNIT, "ProtectSystem=no")
    installed.run("systemctl", "start", UNIT)
    installed.sh("ip -netns wg0 link; ip netns delete wg0")


def test_save_config_can_write_the_file(b, installed):
    added = random_key()
    installed.write(FILE, config(b, SaveConfig="true"))
    installed.sh(f"systemctl start {UNIT}; wg set wg0 peer {added}; systemctl stop {UNIT}")
    assert added in installed.sh(f"cat {FILE}")


def test_the_target_starts_and_stops_the_enabled_tunnels(b, installed):
    installed.write(FILE, config(b))
    installed.sh(f"systemctl enable {UNIT}; systemctl start wgd.target")
    installed.wait_for("ip link show wg0")
    installed.run("systemctl", "stop", "wgd.target")
    installed.wait_for("! ip link show wg0")


def test_an_upgrade_restarts_the_tunnel_and_removal_stops_it(a, b, installed):
    start_full_tunnel(a, b, installed)
    monitor = installed.unit(UNIT, "MainPID")
    installed.sh("dpkg --install /root/wgd.deb")
    wait_until(lambda: hooks_run(installed) == [*HOOKS, "PreUp", "PostUp"], "the restart", 120)
    installed.wait_for_ping(FAR_AWAY)
    assert installed.unit(UNIT, "MainPID") != monitor

    installed.sh("dpkg --purge wgd")
    assert hooks_run(installed) == 2 * list(HOOKS)
    assert installed.succeeds(f"test -f {FILE}")


def test_join_starts_the_unit(a, installed):
    a.wgctl("init", "wg0", "--address", "10.7.0.1/24", "--endpoint", a.endpoint())
    a.spawn(built("wgd"), "-c", FILE).wait_for_log("up, on UDP port")
    installed.write("/root/token", a.wgctl("invite", "wg0", "guest").stdout)
    assert json.loads(installed.sh("wgctl join wg0 --start --json </root/token"))["started"]
    installed.wait_for_ping("10.7.0.1")
    installed.run("systemctl", "is-enabled", UNIT)


def test_a_hub_under_the_unit_takes_a_guest(a, b, installed):
    installed.sh(f"wgctl init wg0 --address 10.7.0.1/24 --endpoint {b.endpoint()}")
    installed.run("systemctl", "start", UNIT)
    a.run(built("wgctl"), "join", "wg0", input=installed.sh("wgctl invite wg0 guest"))
    a.spawn(built("wgd"), "-c", FILE)
    wait_for_ping(a, "10.7.0.1")


def test_the_exporter_runs_without_root(a, b, installed):
    installed.write(FILE, config(b, peer(a, pq=False)))
    installed.sh(f"systemctl start {UNIT} wgd-metrics")
    request = r"exec 3<>/dev/tcp/127.0.0.1/9586; printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3"
    installed.wait_for(f"{request}; grep 'wgd_up.*wg0.* 1' <&3")
    installed.sh("systemctl stop wgd-metrics")


# Like Ubuntu's, it lets wg use the kernel's WireGuard and its own directory.
PROFILE = """include <tunables/global>
profile wg /usr/bin/wg flags=(attach_disconnected) {
  include <abstractions/base>
  capability net_admin,
  network netlink raw,
  /usr/bin/wg mr,
  /etc/wireguard/{,**} rw,
  include if exists <local/wg>
}
"""


def test_apparmor_is_named_and_the_package_gets_past_it(a, b, installed):
    installed.write(FILE, config(b, peer(a, pq=False, Endpoint=None)))
    installed.write("/etc/apparmor.d/wg", PROFILE, 0o644)
    installed.sh(f"apparmor_parser -r /etc/apparmor.d/wg; systemctl start {UNIT}")
    assert not installed.succeeds("wg show interfaces")
    (finding,) = json.loads(installed.run("wgctl", "doctor", "wg0", "--json", check=False).stdout)[
        "findings"
    ]
    installed.sh(f"{finding['command']}; wg show interfaces; wgctl doctor wg0")
    installed.sh("dpkg --remove wgd; ! grep wgd /etc/apparmor.d/local/wg")
    installed.sh(f"dpkg --install /root/wgd.deb; systemctl start {UNIT}; wg | grep wg0")
    installed.sh("apparmor_parser -R /etc/apparmor.d/wg; rm /etc/apparmor.d/wg")
