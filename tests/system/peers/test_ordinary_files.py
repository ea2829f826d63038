"""Files from public reports, which read well and give other programs a dead tunnel."""

import re

import pytest

from lab import Wgd, built, config, outside_data, peer, ping, random_key, wait_for_ping
from lab.doctor import Report
from lab.leaks import leaks
from lab.network import FAR_ENDPOINT, WORLD, addresses, routes

pytestmark = pytest.mark.usefixtures("world")

PROVIDER = "Provider_Europe_UDP-1637-Entry3"


def sample(name, a, *peer_keys):
    """The sample, with our keys and endpoint in place of its own."""
    text = outside_data(f"configs/run/{name}.conf").read_text()
    keys = iter(peer_keys)
    text = re.sub(r"(?m)^PrivateKey = .*", lambda _: f"PrivateKey = {a.keys.private}", text)
    text = re.sub(r"(?m)^PublicKey = .*", lambda _: f"PublicKey = {next(keys)}", text)
    text = re.sub(r"(?m)^PresharedKey = .*\n", "", text)
    return re.sub(r"(?m)^Endpoint = .*", f"Endpoint = {FAR_ENDPOINT[4]}", text)


def serve(b, a):
    section = peer(a, pq=False, Endpoint=None, AllowedIPs="10.8.0.2, 10.140.1.2")
    Wgd(b, config(b, section, Address="10.8.0.1/24")).start()


def lines_of(text, word):
    return [number for number, line in enumerate(text.splitlines(), 1) if word in line]


def what_is_said(wgd):
    checked = wgd.host.run(*wgd.command, "--check").stderr
    return [wgd.log, checked, Report(wgd.host).text]


def test_the_default_route_as_two_halves(a, b):
    serve(b, a)
    Wgd(a, sample("halves", a, b.keys.public)).start()
    wait_for_ping(a, WORLD[4])
    assert not leaks(a, b, *WORLD.values(), "8.8.8.8")


def test_our_own_key_as_the_peers(a):
    text = sample("ownkey", a, a.keys.public)
    wgd = Wgd(a, text).start()
    assert ping(a, WORLD[4])
    (line,) = lines_of(text, "PublicKey")
    assert all(f"wg0.conf:{line}: " in said for said in what_is_said(wgd))
    assert a.wgctl("check", "wg0", check=False).returncode == 1


def test_one_prefix_for_two_peers(a, b):
    text = sample("sameprefix", a, b.keys.public, random_key())
    wgd = Wgd(a, text + "[Interface]\nListenPort=51820\n")
    wgd.start()
    section = peer(a, pq=False, AllowedIPs="10.8.0.1", PersistentKeepalive=5)
    Wgd(b, config(b, section, Address="10.8.0.2/24")).start()
    wgd.wait_for(b, protection="post-quantum")
    first, second = lines_of(text, "AllowedIPs")
    assert all(re.search(f"conf:{first}: .*line {second}", said) for said in what_is_said(wgd))
    checked = a.wgctl("check", "wg0", "phone", check=False)
    assert (checked.returncode, "loses 10.8.0.0/24" in checked.stdout) == (1, True)


def test_one_key_in_two_sections(a, b):
    text = config(a, *(peer(b, pq=False, AllowedIPs=f"10.{n}.0.0/16") for n in (8, 9)))
    wgd = Wgd(a, text).start()
    first, second = lines_of(text, "10.8.")[0], lines_of(text, "[Peer]")[1]
    assert all(re.search(f"conf:{first}: .*line {second}", said) for said in what_is_said(wgd)[:2])


def test_hooks_that_move_the_link(a, b):
    serve(b, a)
    a.ip("netns add inner")
    text = sample("netns", a, b.keys.public)
    wgd = Wgd(a, text).start()
    a.sh("ip netns exec inner ping -c 1 -w 20 10.8.0.1")
    wgd.reload(text.replace("10.8.0.0/24", "10.8.0.0/25"))
    assert wgd.peer()["allowed_ips"] == ["10.8.0.0/25"]
    wgd.reload(text.split("[Peer]")[0])
    assert wgd.status()["peers"] == []


@pytest.mark.parametrize("name", ["netmask", "comma"])
def test_another_spelling(a, b, name):
    serve(b, a)
    Wgd(a, sample(name, a, b.keys.public)).start()
    assert (addresses(a), routes(a)) == ({"10.8.0.2/24"}, {"10.8.0.0/24"})
    wait_for_ping(a, "10.8.0.1")


def test_a_downloads_name(a, b):
    wgd = Wgd(a, sample(PROVIDER, a, b.keys.public), "--interface", "vpn", name=PROVIDER)
    for more in ([], ["--check"]):
        result = a.run(built("wgd"), "-c", wgd.file, *more, check=False)
        assert (result.returncode, "--interface" in result.stderr) == (2, True)
    a.run(*wgd.command, "--check")
    wgd.start()
    assert "10.140.1.2/32" in addresses(a, "vpn")
    a.run(*wgd.command, "--down")
    assert (wgd.process.wait(), a.has_link("vpn")) == (0, False)
