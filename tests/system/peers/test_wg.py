"""Stock wg, in both versions, on the control socket."""

import base64
import ipaddress
import stat

import pytest

from lab import (
    PORT,
    Keys,
    StockWireGuard,
    Stream,
    Wgd,
    config,
    peer,
    ping,
    random_key,
    render,
    tunnel,
    wait_for_ping,
)

pytestmark = pytest.mark.usefixtures("tools")


def plain(host, *peers, **keys):
    """The file that wg itself takes."""
    return config(host, *peers, Address=None, **keys)


def apply(host, verb, text, name="wg0"):
    host.wg(verb, name, "/dev/stdin", input=text)


def dump(host, name):
    """`wg show dump`, in an order that does not depend on the implementation."""
    first, *peers = (line.split("\t") for line in host.wg("show", name, "dump").splitlines())
    return first[:2] + first[3:], sorted([*p[:3], sorted(p[3].split(",")), p[7]] for p in peers)


def prefixes(host):
    lines = (line.split("\t") for line in host.wg("show", "wg0", "allowed-ips").splitlines())
    return {key: set(listed.split()) - {"(none)"} for key, listed in lines}


def test_u1_requests_mean_what_they_mean_to_wireguard_go(a):
    Wgd(a, plain(a)).start()
    StockWireGuard(a, plain(a, ListenPort=None), name="wg1")
    one, two, three = (random_key() for _ in range(3))
    psk = a.write("psk", random_key())
    file = plain(
        a,
        {"PublicKey": one, "AllowedIPs": ["10.1.2.3/16", "fd01::1/48"], "Endpoint": "[::1]:5"},
        {"PublicKey": two, "AllowedIPs": "10.2.0.0/16", "PresharedKey": random_key()},
        ListenPort=None,
        FwMark="0x20",
    )
    extra = render({}, {"PublicKey": three, "AllowedIPs": "10.2.0.0/16"}, {"PublicKey": one})
    steps = [
        ("setconf", a.write("first", file)),
        ("set", "peer", one, "preshared-key", psk, "persistent-keepalive", 25),
        ("set", "fwmark", "off", "peer", two, "endpoint", "127.0.0.1:9", "allowed-ips", "::/0"),
        ("addconf", a.write("extra", extra)),
        ("set", "peer", three, "remove", "peer", random_key(), "remove"),
        ("syncconf", "first"),
        ("set", "peer", two, "allowed-ips", "", "preshared-key", "/dev/null"),
        ("syncconf", a.write("last", plain(a, {"PublicKey": three}, ListenPort=None))),
        ("setconf", "first"),
    ]
    for verb, *words in steps:
        for name in ("wg0", "wg1"):
            a.wg(verb, name, *words)
        assert dump(a, "wg0") == dump(a, "wg1"), (verb, *words)


def test_u1_showconf_then_setconf_keeps_the_configuration(a, b):
    section = peer(b, pq=False, family=6, PresharedKey=random_key(), PersistentKeepalive=25)
    Wgd(a, config(a, section, {"PublicKey": random_key()}, FwMark=7)).start()
    shown = a.wg("showconf", "wg0")
    for key, value in section.items():
        assert value is None or f"{key} = {value}\n" in shown
    apply(a, "setconf", "")
    assert a.wg("show", "wg0", "peers") == ""
    apply(a, "setconf", shown)
    assert a.wg("showconf", "wg0") == shown


@pytest.mark.parametrize("pq", [True, False])
def test_u2_syncconf_of_an_unchanged_file_loses_nothing(a, b, pq):
    wgd, _ = tunnel(a, b, pq=pq, FwMark=7)
    text = plain(a, peer(b, pq=False), FwMark=7)
    before = wgd.peer()
    with Stream(a, b, b.inner4, 0.001) as out, Stream(b, a, a.inner6, 0.001) as back:
        for _ in range(30):
            apply(a, "syncconf", text)
    assert out.received
    assert out.lost == back.lost == []
    for field in ("latest_handshake", "protection"):
        assert wgd.peer()[field] == before[field]
    assert wgd.exchanges() == before["rosenpass"]["exchanges"]


@pytest.mark.parametrize("verb", ["setconf", "syncconf", "addconf"])
def test_wg_never_turns_a_post_quantum_peer_classical(a, b, verb):
    wgd, server = tunnel(a, b)
    a.wg("set", "wg0", "peer", b.keys.public, "remove")
    apply(a, verb, plain(a, peer(b, pq=False)))
    wait_for_ping(a, b.inner4)
    assert wgd.peer()["protection"] == "post-quantum"

    server.stop()
    Wgd(b, config(b, peer(a, pq=False))).start()
    apply(a, "setconf", plain(a))
    apply(a, verb, plain(a, peer(b, pq=False)))
    assert not ping(a, b.inner4, wait=1)
    assert not ping(b, a.inner4, wait=1)
    assert wgd.peer()["protection"] == "none"


def test_wg_shows_the_configured_key_and_never_an_exchanged_one(a, b):
    psk = random_key()
    Wgd(b, config(b, peer(a, PresharedKey=psk, Endpoint=None))).start()
    Wgd(a, config(a, peer(b, PresharedKey=psk))).start()
    wait_for_ping(a, b.inner4)
    assert a.wg("show", "wg0", "preshared-keys").split()[1] == psk
    assert "latest handshake" in a.wg("show")
    assert a.wg("show", "interfaces") == "wg0"
    assert stat.S_IMODE(a.path("/run/wireguard/wg0.sock").stat().st_mode) == 0o600


def test_e6_a_new_private_key_handshakes_at_once(a, b):
    tunnel(a, b, pq=False)
    new = Keys(a.directory)
    b.wg("set", "wg0", "peer", a.keys.public, "remove", "peer", new.public, "allowed-ips", a.inner4)
    a.wg("set", "wg0", "private-key", "/dev/stdin", input=new.private)
    assert ping(a, b.inner4, wait=4)


def test_e16_long_lists_are_listed_whole(a):
    Wgd(a, plain(a)).start()
    many = [f"{x}.{y}.0.0/16" for x in range(1, 256) for y in range(256)]
    many += [f"{x:x}:{y:x}::/32" for x in range(1, 256) for y in range(256)]
    lists = {random_key(): many, random_key(): []}
    lists |= {random_key(): [f"0.{x}.{y}.0/24" for y in range(52)] for x in range(40)}
    assert len(many) == 130560
    apply(a, "setconf", plain(a, *({"PublicKey": k, "AllowedIPs": v} for k, v in lists.items())))
    assert prefixes(a) == {
        key: {str(ipaddress.ip_network(each)) for each in listed} for key, listed in lists.items()
    }


def test_e16_single_prefixes_can_be_removed(a, tools):
    one, two = random_key(), random_key()
    peers = {one: "10.1.0.0/16, 10.1.0.0/24, fd01::/16", two: "10.2.0.0/16"}
    text = plain(a, *({"PublicKey": k, "AllowedIPs": v} for k, v in peers.items()), Table="off")
    wgd = Wgd(a, text).start()
    gone = ["10.1.0.0/16", "fd01::/16", "10.2.0.0/16"]
    if tools == "newer":
        a.wg("set", "wg0", "peer", one, "allowed-ips", ",".join(f"-{each}" for each in gone))
    else:
        lines = [f"public_key={base64.b64decode(one).hex()}", *(f"allowed_ip=-{x}" for x in gone)]
        assert wgd.request("set=1", *lines) == ["errno=0"]
    assert prefixes(a) == {one: {"10.1.0.0/24"}, two: {"10.2.0.0/16"}}


def test_e17_keys_read_back_and_clear(a):
    Wgd(a, plain(a)).start()
    other, psk = random_key(), random_key()
    a.wg("set", "wg0", "private-key", a.write("key", base64.b64encode(b"\xff" * 32).decode()))
    assert base64.b64decode(a.wg("show", "wg0", "private-key")) == b"\xf8" + b"\xff" * 30 + b"\x7f"
    a.wg("set", "wg0", "peer", other, "preshared-key", a.write("psk", psk))
    assert a.wg("show", "wg0", "preshared-keys") == f"{other}\t{psk}"
    a.wg("set", "wg0", "private-key", "/dev/null", "peer", other, "preshared-key", "/dev/null")
    assert a.wg("show", "wg0", "private-key") == "(none)"
    assert a.wg("show", "wg0", "preshared-keys") == f"{other}\t(none)"


def test_e17_our_own_key_is_never_a_peer(a, b):
    Wgd(a, plain(a)).start()
    a.wg("set", "wg0", "peer", a.keys.public, "peer", b.keys.public)
    assert a.wg("show", "wg0", "peers") == b.keys.public
    a.wg("set", "wg0", "private-key", "/dev/stdin", input=b.keys.private)
    assert a.wg("show", "wg0", "peers") == ""
    assert a.run("wg", "show", "wg1", check=False).returncode == 1
    assert a.wgctl("status", "wg1", check=False).returncode == 1


def test_e18_nested_prefixes_can_be_replaced_by_the_default(a):
    Wgd(a, plain(a)).start()
    key = random_key()
    for nested, whole in (
        ("0.0.0.0/0,10.0.0.0/8,10.1.0.0/16,100.0.0.0/10,172.16.0.0/12", "0.0.0.0/0"),
        ("::/0,1700::/111,5000::/4,e000::/37,9000::/75", "::/0"),
    ):
        a.wg("set", "wg0", "peer", key, "allowed-ips", nested)
        assert prefixes(a) == {key: set(nested.split(","))}
        a.wg("set", "wg0", "peer", key, "allowed-ips", whole)
        assert prefixes(a) == {key: {whole}}


def test_a_refused_request_changes_nothing(a, b):
    wgd, _ = tunnel(a, b)
    StockWireGuard(a, render({"ListenPort": 4000}), name="wg1")
    before = a.wg("showconf", "wg0")
    words = ["listen-port", 4000, "peer", b.keys.public, "remove"]
    assert "Address already in use" in a.run("wg", "set", "wg0", *words, check=False).stderr
    assert wgd.request("set=1", "replace_peers=true", "nonsense=1") == ["errno=-22"]
    assert wgd.request("set=1", "replace_peers=true", "nonsense") == ["errno=-71"]
    assert a.wg("showconf", "wg0") == before
    assert wgd.status()["listen_port"] == PORT
    assert ping(a, b.inner4)
