"""wg-quick's files mean the same to `wgd -c`."""

import re
import stat

import pytest

from lab import (
    PORT,
    ROOT,
    Wgd,
    built,
    config,
    outside_data,
    peer,
    ping,
    random_key,
    tunnel,
    wait_for_ping,
    wait_until,
    wg_quick,
)
from lab.network import (
    EVERYTHING,
    FAR_ENDPOINT,
    WORLD,
    addresses,
    be_gateway,
    install_resolvconf,
    mtu,
    routes,
    snapshot,
)

SAMPLES = """algo android bareaddr easycli easysrv handedit hooks longline notepad peerfirst pivpn
provider router saved sites windows""".split()  # noqa: SIM905
GUARD_TABLE = str(PORT ^ 0x10000000)
HALVES = "0.0.0.0/1, 128.0.0.0/1"
HOSTS = "192.0.2.99 vpn.example.net 7q2x9k.dyn.example.net\n"


def client_machine(lab):
    host = lab.host()
    host.ip(
        "link add eth0 up type veth peer name nowhere",
        "link set nowhere up",
        "addr add 172.31.255.2/24 dev eth0",
        "addr add 2001:db8:eeee::2/64 dev eth0",
        "route add default via 172.31.255.1",
        "route add default via 2001:db8:eeee::1",
    )
    host.write("/etc/hosts", HOSTS, 0o644)
    install_resolvconf(host)
    return host


def outcome(host, fixed_port):
    """What users can see of the tunnel, but for the link-local address that only TUN links get.

    A full tunnel has a guard table and its rule besides, and its rules carry more words.
    """
    shown = host.wg("showconf", "wg0")
    if not fixed_port:
        shown = re.sub(r"ListenPort = \d+\n", "", shown)
    listed = (host.ip_json(f"-{family} route show table all dev wg0") for family in (4, 6))
    return {
        "addresses": {each for each in addresses(host) if not each.startswith("fe80:")},
        "mtu": mtu(host),
        "routes": {
            (family, r.get("table"), r.get("type"), r["dst"], r.get("metric"), r.get("scope"))
            for family, found in zip((4, 6), listed, strict=True)
            for r in found
            if not r["dst"].startswith("fe80:") and r.get("table") != GUARD_TABLE
        },
        "rules": [
            (family, rule["priority"], rule["table"], rule.get("suppress_prefixlen"))
            for family in (4, 6)
            for rule in host.ip_json(f"-{family} rule")
            if rule["table"] != GUARD_TABLE
        ],
        "resolver": host.path("/etc/resolv.conf").read_text(),
        "src_valid_mark": host.sh("sysctl -n net.ipv4.conf.all.src_valid_mark"),
        "showconf": sorted(sorted(re.split(r"\n|, | = ", s)) for s in shown.split("\n\n")),
    }


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_file_does_what_it_does_under_wg_quick(lab, name):
    samples = outside_data("configs/accept")
    stock, ours = client_machine(lab), client_machine(lab)
    clean = (samples / f"{name}.clean.conf").read_text()
    # Under wg-quick two halves swallow their endpoint. To wgd they are the default route.
    whole = clean.replace("0.0.0.0/1", "0.0.0.0/1, 0.0.0.0/0")
    wg_quick(stock, "up", stock.write("wg0.conf", whole))
    if whole != clean:
        stock.sh("ip route del 0.0.0.0/1; ip route del 128.0.0.0/1")
        stock.wg("set", "wg0", "peer", stock.wg("show", "wg0", "peers"), "allowed-ips", HALVES)

    before = snapshot(ours)
    wgd = Wgd(ours, "")
    wgd.file.write_bytes((samples / f"{name}.conf").read_bytes())
    wgd.start()
    wait_until(
        lambda: ours.wg("showconf", "wg0").count("Endpoint") == clean.count("Endpoint"), "names"
    )
    assert outcome(ours, "ListenPort" in clean) == outcome(stock, "ListenPort" in clean)
    wgd.stop()
    assert snapshot(ours) == before


def test_every_sample_is_tried():
    found = outside_data("configs/accept").glob("*.clean.conf")
    assert sorted(path.name.removesuffix(".clean.conf") for path in found) == SAMPLES


def test_hooks_run_in_order_around_the_interface(a):
    def hook(name):
        return [
            f"echo {name} %i $(ip -o link show up | grep -c %i) >>calls",
            f"echo {name} >>calls",
        ]

    names = ["PreUp", "PostUp", "PreDown", "PostDown"]
    wgd = Wgd(a, config(a, **{name: hook(name) for name in names})).start()
    wgd.stop()
    calls = (a.directory / "calls").read_text().splitlines()
    assert calls[0::2] == ["PreUp wg0 0", "PostUp wg0 1", "PreDown wg0 1", "PostDown wg0 0"]
    assert calls[1::2] == names


@pytest.mark.parametrize("hook", ["PreUp", "PostUp"])
@pytest.mark.parametrize("command", ["false; touch went-on", "false | true; touch went-on"])
def test_a_failed_hook_undoes_the_start(a, b, hook, command):
    install_resolvconf(a)
    before = snapshot(a)
    keys = {hook: command, "DNS": b.inner4, "PreDown": "touch down", "PostDown": "touch down"}
    wgd = Wgd(a, config(a, peer(b, AllowedIPs=EVERYTHING), **keys)).spawn()
    assert wgd.process.wait() == 1
    assert hook in wgd.log
    assert not wgd.notified("READY=1")
    assert not {"went-on", "down"} & {path.name for path in a.directory.iterdir()}
    assert snapshot(a) == before


def test_a_hook_inherits_no_descriptor_or_blocked_signal(a):
    Wgd(a, config(a, PostUp="ls /proc/self/fd >fds; grep SigBlk /proc/self/status >mask")).start()
    assert (a.directory / "fds").read_text().split() == ["0", "1", "2", "3"]  # ls opens the last.
    assert int((a.directory / "mask").read_text().split()[1], 16) == 0


@pytest.mark.parametrize("hook", ["PreUp", "PostUp"])
def test_a_hook_may_set_the_private_key(a, b, hook):
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    a.write("private", a.keys.private)
    text = config(a, peer(b), PrivateKey=None, **{hook: "wg set %i private-key private"})
    wgd = Wgd(a, text).start()
    wait_for_ping(a, b.inner4)
    wgd.reload(text)
    assert a.wg("show", "wg0", "public-key") == a.keys.public
    assert ping(a, b.inner4)


def test_a_hook_may_set_the_mark(a):
    Wgd(a, config(a, PostUp="wg set %i fwmark 1")).start()
    assert a.wg("show", "wg0", "fwmark") == "0x1"


def test_dns_goes_through_resolvconf(a):
    install_resolvconf(a)
    wgd = Wgd(a, config(a, DNS=["10.0.0.53, example.net", "fd00::53, example.org"])).start()
    assert a.path("/etc/resolv.conf").read_text() == (
        "nameserver 10.0.0.53\nnameserver fd00::53\nsearch example.net example.org\n"
    )
    wgd.stop()
    assert a.path("/run/resolvconf.calls").read_text() == "-a wg0 -m 0 -x\n-d wg0 -f\n"


def test_dns_without_resolvconf_is_said_plainly(a):
    before = snapshot(a)
    wgd = Wgd(a, config(a, DNS="10.0.0.53"), env={"PATH": "/run/bin"}).spawn()
    assert wgd.process.wait() == 1
    assert re.search("DNS.*resolvconf|resolvconf.*DNS", wgd.log)
    assert snapshot(a) == before


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("link set eth0 mtu 1500", 1420),
        ("link set eth0 mtu 9000", 8920),
        ("route add 192.0.2.2/32 dev eth0 mtu 1400", 1320),
    ],
)
def test_the_automatic_mtu_follows_the_route_to_the_peer(a, b, change, expected):
    a.ip(change)
    wgd = Wgd(a, config(a, peer(b))).start()
    assert mtu(a) == wgd.status()["mtu"] == expected


@pytest.mark.parametrize("table", ["off", "1200"])
def test_table_puts_the_routes_elsewhere_and_adds_no_rules(a, b, table):
    rules = snapshot(a)["rules"]
    Wgd(a, config(a, peer(b, AllowedIPs="10.7.0.0/16, 0.0.0.0/0"), Table=table)).start()
    assert routes(a) == {"10.0.0.0/24", "fd00::/64"}
    assert routes(a, "1200") == ({"10.7.0.0/16", "default"} if table == "1200" else set())
    assert snapshot(a)["rules"] == rules


def test_a_default_route_hides_the_tunnel_address_from_the_outer_link(a, b):
    be_gateway(b, a)
    before = snapshot(a)
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    wgd = Wgd(a, config(a, peer(b, AllowedIPs=EVERYTHING, Endpoint=FAR_ENDPOINT[4]))).start()
    wait_for_ping(a, WORLD[6])
    assert a.wg("show", "wg0", "fwmark") == hex(PORT)
    assert ping(a, b.outer4)  # The local network stays outside.
    for family in (4, 6):
        b.ip(f"route add {a.inner(family)} via {a.outer(family)} metric 0 table 9")
        b.sh(f"ip -{family} rule add from {b.outer(family)} to {a.inner(family)} table 9")
        assert not ping(b, a.inner(family), "-I", b.outer(family), wait=0.5)
        assert ping(b, a.inner(family), "-I", b.inner(family))
    wgd.stop()
    assert snapshot(a) == before


def test_stopping_one_full_tunnel_leaves_the_rules_of_another(a, b):
    section = peer(b, pq=False, AllowedIPs=EVERYTHING)
    Wgd(a, config(a, section)).start()
    before = snapshot(a)
    second = Wgd(a, config(a, section, ListenPort=None, Address="10.1.0.1/24"), name="wg1").start()
    assert a.wg("show", "wg1", "fwmark") == hex(PORT + 1)
    second.stop()
    assert snapshot(a) == before


def test_saveconfig_keeps_changes_and_rosenpass_but_no_exchanged_key(a, b):
    client, _ = tunnel(a, b, SaveConfig="true", PostUp="true %i")
    added = random_key()
    a.wg("set", "wg0", "peer", added, "allowed-ips", "10.8.0.0/16")
    a.ip("addr add 10.9.0.1/24 dev wg0")
    client.stop()
    saved = client.file.read_text()
    assert "PostUp = true %i" in saved
    assert "PresharedKey" not in saved
    assert stat.S_IMODE(client.file.stat().st_mode) == 0o600

    client.start()
    wait_for_ping(a, b.inner4)
    assert client.peer(b)["protection"] == "post-quantum"
    assert f"{added}\t10.8.0.0/16" in a.wg("show", "wg0", "allowed-ips")
    assert "10.9.0.1/24" in addresses(a)


def test_without_saveconfig_the_file_is_left_alone(a, b):
    text = config(a, peer(b))
    wgd = Wgd(a, text).start()
    a.wg("set", "wg0", "peer", random_key())
    wgd.stop()
    assert wgd.file.read_text() == text


def test_stock_tools_refuse_a_post_quantum_file(a, b, tools):
    file = a.write("wg0.conf", config(a, peer(b)))
    result = wg_quick(a, "up", file, implementation=built("wgd"), check=False)
    assert result.returncode != 0
    assert "Rosenpass" in result.stderr


PEER = f"[Peer]\nPublicKey = {'B' * 42}A=\n"
REFUSED_BY_US = [
    "[Interface]\nListenPort = 70000",
    f"{PEER}PublicKey = {'C' * 42}A=",
    f"{PEER}Endpoint = 192.0.2.2:0",
    f"{PEER}Endpoint = 10.1:5",
    "[Interface]\nAddress = 10.1/16",
    "[Interface]\nDNS = 10.0.0",
    f"[Interface]\nTable = 010\n{PEER}AllowedIPs = 10.0.0.1",
    f"[Interface]\nTable = 0\n{PEER}AllowedIPs = 10.0.0.1",
    "# Nothing.",
]
REFUSED_BY_STOCK = [
    "\ufeff[Interface]",
    "[ Interface ]\nAddress = 10.0.0.1/24",
    f"[Interface]\nTable = Off\n{PEER}AllowedIPs = 10.0.0.1",
    "[Interface]\nFwMark = 0X10",
    "[Interface]\nAddress = 10.0.0.1/24, 10.0.0.1/24",
]


def test_files_are_read_differently_where_the_manual_says(a):
    install_resolvconf(a)
    for text in REFUSED_BY_US + REFUSED_BY_STOCK:
        file = a.write("wg0.conf", f"{text}\n")
        ours = a.run(built("wgd"), "-c", file, "--check", check=False)
        assert ours.returncode == (2 if text in REFUSED_BY_US else 0), text
        stock = wg_quick(a, "up", file, check=False)
        assert (stock.returncode == 0) == (text in REFUSED_BY_US), f"{text}\n{stock.stderr}"
        wg_quick(a, "down", file, check=False)
        wait_until(lambda: not any(a.path("/run/wireguard").iterdir()), "wireguard-go to end")


def test_a_failed_predown_does_not_keep_the_tunnel(a):
    before = snapshot(a)
    wgd = Wgd(a, config(a, PreDown="false", PostDown="echo $INTERFACE >down")).start()
    assert wgd.process.stop() == 1
    assert (a.directory / "down").read_text() == "wg0\n"
    assert snapshot(a) == before


def test_the_man_pages_have_every_key_and_option(a):
    daemon, file = ((ROOT / f"docs/man/{name}.scd").read_text() for name in ("wgd.8", "wgd.conf.5"))
    tables = "".join(path.read_text() for path in ROOT.glob("config/file/*_keys.c"))
    keys = re.findall(r'\{"(\w+)", read_', tables)
    options = re.findall(r"--[a-z-]+", a.run(built("wgd"), "--help").stdout)
    assert keys
    assert options
    assert [key for key in keys if not re.search(rf"^(\*.*)?\*{key}\*.* = ", file, re.M)] == []
    assert [option for option in options if f"*{option}*" not in daemon] == []


def test_the_example_in_the_man_page_runs(a, b):
    example = (ROOT / "docs/man/wgd.conf.5.scd").read_text().split("```")[1]
    files = {"wg0.pqsk": a.keys.pqsk, "wg0.pqpk": a.keys.pqpk, "laptop.pqpk": b.keys.pqpk}
    for name, key in files.items():
        (a.directory / name).symlink_to(key)
    wgd = Wgd(a, re.sub(r"[A-Z]+-KEY", lambda _: random_key(), example)).start()
    kinds = {each["name"]: each["rosenpass"]["enabled"] for each in wgd.status()["peers"]}
    assert kinds == {"laptop": True, "phone": False}
