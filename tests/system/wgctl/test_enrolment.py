"""wgctl's commands on files: init, card, peer, upgrade and import."""

import base64
import hashlib
import json
import os
import re
import shutil
import signal
import stat
from itertools import count
from pathlib import Path

import pytest

from lab import (
    PORT,
    Rosenpass,
    StockWireGuard,
    Stream,
    Unavailable,
    Wgd,
    built,
    config,
    peer,
    ping,
    random_key,
    wait_for_ping,
    wait_until,
    wg_quick,
)

PUBLIC_KEY_LEN = 524160
HOSTILE_NAMES = ['a"b', "a'b", "a\nPostUp = b", "$(touch x)", "../x", "a\x1b[2J", "a\u202eb", "a#b"]


class Site:
    """The files of wg0 on a host."""

    def __init__(self, host, directory=None):
        self.host = host
        self.directory = directory or host.directory / "site"
        self.here = host.path(str(self.directory))
        self.file, self.card = self.here / "wg0.conf", self.directory / "wg0.card"

    def command(self, verb, *words):
        return [built("wgctl"), *verb.split(), "--dir", self.directory, "wg0", *words]

    def run(self, verb, *words):
        return self.host.run(*self.command(verb, *words))

    def refuses(self, cause, verb, *words, status=2):
        """The command names the cause in one harmless line, and changes nothing."""
        before = self.contents()
        result = self.host.run(*self.command(verb, *words), check=False)
        last = result.stderr.splitlines()[-1:]
        assert (result.returncode, cause in "".join(last)) == (status, True), result.stderr
        assert result.stderr.replace("\n", "").isprintable()
        assert self.contents() == before

    def contents(self):
        files = (path for path in self.here.rglob("*") if path.is_file())
        return {str(path.relative_to(self.here)): path.read_bytes() for path in files}

    def init(self, *words):
        own = f"{self.host.inner4}/24,{self.host.inner6}/64"
        self.run("init", "--address", own, "--name", self.host.name, *words)
        return self

    def write(self, text):
        self.here.mkdir(exist_ok=True)
        self.file.write_bytes(text.encode())
        self.file.chmod(0o600)
        return self

    def peers(self):
        return {each["name"]: each for each in json.loads(self.run("peer list", "--json").stdout)}

    def start(self, *flags):
        daemon = Wgd(self.host, "")
        daemon.command = [built("wgd"), "-c", self.directory / "wg0.conf", *flags]
        return daemon.start()

    def forge(self, name="guest", addresses=("10.0.0.9/24",), key=None, pqpk=None, more=""):
        """A stranger's card, with a right checksum whatever it says."""
        pqpk = pqpk or os.urandom(PUBLIC_KEY_LEN)
        fields = f"Version: 1\nName: {name}\nPublicKey: {key or random_key()}\n"
        fields += "".join(f"Address: {each}\n" for each in addresses) + more
        checksum = blake2b(fields.encode() + blake2b(pqpk))[-8:].hex()
        text = f"{fields}Checksum: {checksum}\n\n{base64.encodebytes(pqpk).decode()}"
        text = f"-----BEGIN WGD CARD-----\n{text}-----END WGD CARD-----\n"
        return self.host.write(f"{checksum}.card", text)


def blake2b(data):
    return hashlib.blake2b(data, digest_size=32).digest()


def fingerprint(result):
    return re.search(r"^Fingerprint: ((?:[0-9a-f]{4}-){9}[0-9a-f]{4})$", result.stdout, re.M)[1]


def value(text, key):
    return re.search(rf"^{key} ?[=:] (.*)$", text, re.M)[1]


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def need(program):
    if not shutil.which(program):
        raise Unavailable(f"{program} is not installed")


@pytest.fixture
def hub(lab):
    return Site(lab.host()).init("--endpoint", f"192.0.2.1:{PORT}")


def test_three_commands_on_each_host_make_a_post_quantum_tunnel(a, b):
    made = a.wgctl("init", "wg0", "--address", f"{a.inner4}/24", "--endpoint", a.endpoint())
    server, client = Site(a, Path("/etc/wireguard")), Site(b).init()
    mailed = "".join(f"> {line}\r\n" for line in (server.here / "wg0.card").read_text().split("\n"))
    card = b.write("mail", f"Subject: my card\r\n\r\n{mailed}Regards\r\n")
    added = client.run("peer add", card, "--fingerprint", fingerprint(made).upper())
    assert fingerprint(added) == fingerprint(made)
    assert fingerprint(a.wgctl("peer", "add", "wg0", client.card)) == fingerprint(
        client.run("card")
    )

    daemon = server.start()
    client.start()
    wait_for_ping(b, a.inner4)
    assert {"name": "b", "protection": "post-quantum"}.items() <= daemon.peer().items()


def test_a_running_daemon_follows_each_edit(a, b):
    server, client = Site(a).init("--endpoint", a.endpoint()), Site(b).init()
    daemon = server.start()
    client.run("peer add", server.card)
    server.run("peer add", client.card, "--name", "laptop")
    client.start()
    wait_for_ping(b, a.inner4)
    a.wgctl("rekey", "wg0", "laptop")
    server.run("peer remove", "laptop")
    assert daemon.status()["peers"] == []
    assert not ping(b, a.inner4, wait=0.5)


def test_secrets_are_private_and_the_card_has_none(hub):
    files = hub.contents()
    assert sorted(files) == ["wg0.card", "wg0.conf", "wg0.pqpk", "wg0.pqsk"]
    assert [mode(hub.here / name) for name in ("", "wg0.conf", "wg0.pqsk")] == [0o700, 0o600, 0o600]
    head, body = files["wg0.card"].decode().split("\n\n")
    public = hub.host.wg("pubkey", input=value(hub.file.read_text(), "PrivateKey"))
    assert head.splitlines()[1:-1] == [
        "Version: 1",
        "Name: a",
        f"PublicKey: {public}",
        "Address: 10.0.0.1/24",
        "Address: fd00::1/64",
        f"Endpoint: 192.0.2.1:{PORT}",
    ]
    assert base64.b64decode(body.split("-----")[0]) == files["wg0.pqpk"]


def test_the_card_comes_out_the_same_until_a_field_changes(hub):
    before = hub.contents()
    hub.card.unlink()
    first = json.loads(hub.run("card", "--json").stdout)["fingerprint"]
    assert hub.contents() == before
    renamed = fingerprint(hub.run("card", "--name", "Zoë"))
    moved = fingerprint(hub.run("card", "--endpoint", "vpn.example.org:1"))
    assert len({first, renamed, moved}) == 3
    assert fingerprint(hub.run("card")) == moved


@pytest.mark.parametrize("name", ["wg0.conf", "wg0.pqsk", "wg0.pqpk"])
def test_init_never_overwrites_a_key(lab, name):
    site = Site(lab.host())
    site.here.mkdir()
    (site.here / name).write_text("precious")
    site.refuses(f"{name} exists", "init", "--address", "10.0.0.1/24", status=1)

    (site.here / name).unlink()
    (site.here / name).symlink_to("elsewhere")
    site.refuses(f"{name} exists", "init", "--address", "10.0.0.1/24", status=1)


def test_init_with_a_bad_option_leaves_nothing(lab):
    site = Site(lab.host())
    site.refuses("needs --address", "init")
    site.refuses("--address: prefix /33", "init", "--address", "10.0.0.1/33")
    site.refuses("--port", "init", "--address", "10.0.0.1/24", "--port", 65536)
    site.refuses("has no port", "init", "--address", "10.0.0.1/24", "--endpoint", "host")
    assert not site.here.exists()
    result = site.host.wgctl("init", "../wg0", "--address", "10.0.0.1/24", check=False)
    assert result.returncode == 2
    assert not site.host.path("/etc/wg0.conf").exists()


def test_a_damaged_card_is_refused_with_the_cause(hub):
    card = hub.forge()
    text = card.read_text()
    middle = text.index("\n", len(text) // 2) + 1
    for cause, damaged in [
        ("cut short", text[:middle]),
        ("wrong length", text[:middle] + text[middle + 77 :]),
        ("checksum", text[:middle] + text[middle : middle + 76][::-1] + text[middle + 76 :]),
        ("checksum", text.replace("10.0.0.9", "10.0.0.8")),
        ("a second card", text + text),
        ("not a card", hub.file.read_text()),
        ("not a card", ""),
    ]:
        hub.refuses(cause, "peer add", hub.host.write("damaged.card", damaged))
    hub.refuses("not a regular file", "peer add", "/dev/zero")
    for wrong in (fingerprint(hub.run("card")), ""):
        hub.refuses("not the one given", "peer add", card, "--fingerprint", wrong)
    hub.run("peer add", card)


def test_a_card_brings_nothing_but_its_own_single_addresses(hub):
    for more in ("PostUp: touch x\n", "AllowedIPs: 0.0.0.0/0\n", "RosenpassKeyOut: /etc/x\n"):
        hub.refuses("unknown field", "peer add", hub.forge(more=more))
    hub.refuses("Endpoint", "peer add", hub.forge(more="Endpoint: $(touch x):1\n"))
    hub.refuses("is our own", "peer add", hub.forge(addresses=["10.0.0.1/24"]))
    hub.refuses("no address in a subnet", "peer add", hub.forge(addresses=["0.0.0.0/0"]))

    wide = hub.forge(addresses=["10.0.0.9/0", "198.51.100.1/8", "fd00::9/0"])
    assert "198.51.100.1 is outside" in hub.run("peer add", wide).stderr
    assert hub.peers()["guest"]["allowed_ips"] == ["10.0.0.9/32", "fd00::9/128"]


def test_a_card_takes_nothing_from_another_peer(hub):
    key, pqpk = random_key(), os.urandom(PUBLIC_KEY_LEN)
    hub.run("peer add", hub.forge(key=key, pqpk=pqpk), "--allowed-ips", "172.16.0.0/16")
    first = hub.peers()["guest"]
    assert first["allowed_ips"] == ["172.16.0.0/16", "10.0.0.9/32"]

    free = ["10.0.0.10/24"]
    hub.refuses("overlaps 10.0.0.9/32 of the peer guest", "peer add", hub.forge())
    for prefix in ("172.16.1.0/24", "172.0.0.0/8"):
        hub.refuses("overlaps 172.16", "peer add", hub.forge("x", free), "--allowed-ips", prefix)
    hub.refuses("Rosenpass key of the peer guest", "peer add", hub.forge("x", free, pqpk=pqpk))
    hub.refuses("this host's own key", "peer add", hub.card)
    hub.refuses("called guest already", "peer add", hub.forge("x", free), "--name", "guest")
    hub.run("peer add", hub.forge("guest", free))
    assert list(hub.peers()) == ["guest", "guest-2"]

    hub.refuses("of the peer guest-2", "peer add", hub.forge("x", free, key=key), "--replace")
    rekeyed = hub.forge("x", key=key)
    hub.refuses("add --replace", "peer add", rekeyed)
    hub.run("peer add", rekeyed, "--replace")
    assert hub.peers()["guest"] == first
    assert pqpk not in hub.contents().values()


def test_cards_bring_back_key_files_that_are_lost_or_damaged(hub):
    cards = [hub.forge(f"guest{n}", [f"10.0.0.{n}/24"]) for n in (8, 9)]
    for card in cards:
        hub.run("peer add", card)
    before = hub.contents()

    next((hub.here / "wg0.peers").iterdir()).write_text("cut")
    for card in cards:
        hub.host.run(*hub.command("peer add", card), check=False)
    assert hub.contents() == before

    shutil.rmtree(hub.here / "wg0.peers")
    for card in cards:
        hub.run("peer add", card)
    assert hub.contents() == before


def test_an_old_card_does_not_undo_a_key_that_was_replaced_by_hand(hub):
    card = hub.forge()
    hub.run("peer add", card)
    (stored,) = (hub.here / "wg0.peers").iterdir()
    stored.write_bytes(stored.read_bytes()[::-1])
    hub.refuses("has another Rosenpass key", "peer add", card)


def test_a_card_does_not_take_over_a_classical_peer_unasked(hub):
    hub.run("peer new", "phone")
    phone, laptop = hub.peers()["phone"]["public_key"], random_key()
    hub.write(f"{hub.file.read_text()}\n[Peer]\n# Name = laptop\nPublicKey = {laptop}\n")
    card = hub.forge("phone", key=phone)
    hub.refuses("phone, which is marked classical", "peer add", card)
    hub.refuses("laptop, which has another name", "peer add", hub.forge("x", key=laptop))
    hub.run("peer add", hub.forge("laptop", key=laptop))
    hub.run("peer add", card, "--replace")
    assert [each["kind"] for each in hub.peers().values()] == ["post-quantum"] * 2
    assert "classical" not in hub.file.read_text()


def test_a_hostile_name_is_refused(lab, hub):
    card, empty = hub.forge(), Site(lab.host())
    for name in HOSTILE_NAMES:
        empty.refuses("a name", "init", "--address", "10.0.0.2/24", "--name", name)
        hub.refuses("a name", "card", "--name", name)
        hub.refuses("a name", "peer add", card, "--name", name)
        hub.refuses("a name", "peer new", name)
        hub.refuses("damaged" if "\n" in name else "a name", "peer add", hub.forge(name))
        hub.refuses("has no peer", "peer remove", name, status=1)
    hub.refuses("DNS", "peer new", "phone", "--dns", "10.0.0.1\nPostUp = touch x")


def test_a_hostile_name_in_the_file_stays_text(lab):
    names = ['"a" \\ $(touch x) ../y', "b\x1b[2J"]
    sections = (f"[Peer]\n# Name = {name}\nPublicKey = {random_key()}\n" for name in names)
    site = Site(lab.host()).write("".join(sections))
    assert list(site.peers()) == [names[0], None]
    table = site.run("peer list").stdout
    assert names[0] in table
    assert "\x1b" not in table
    site.run("peer remove", names[0])
    assert list(site.peers()) == [None]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_adding_and_removing_peers_gives_the_users_file_back(hub, line_end):
    text = f"# Mine.\n{hub.file.read_text()}mtu=1400 # why\n\n[peer] # Name = old\n"
    hub.write(f"{text}\tpublickey={random_key()}\n# The end.\n".replace("\n", line_end))
    before = hub.contents()
    hub.run("peer add", hub.forge(), "--keepalive", 25)
    hub.run("peer new", "phone")
    edited = hub.file.read_bytes()
    assert edited.startswith(before["wg0.conf"])
    assert edited.count(b"\n") == edited.count(line_end.encode())
    kinds = [line.split()[0:3:2] for line in hub.run("peer list").stdout.splitlines()[1:]]
    assert kinds == [["old", "classical"], ["guest", "post-quantum"], ["phone", "classical"]]

    hub.run("peer remove", hub.peers()["guest"]["public_key"])
    hub.run("peer remove", "phone")
    assert hub.contents() == before


def test_peer_new_takes_the_next_free_address_until_none_is_left(lab):
    site = Site(lab.host())
    site.run("init", "--address", "10.0.0.2/29", "--endpoint", "192.0.2.1:1")
    site.run("peer add", site.forge(addresses=["10.0.0.4/29"]), "--allowed-ips", "10.0.0.4/31")
    given = [value(site.run("peer new", name).stdout, "Address") for name in "abc"]
    assert given == ["10.0.0.1/32", "10.0.0.3/32", "10.0.0.6/32"]
    site.refuses("has a free address", "peer new", "d")
    site.refuses("our own", "peer new", "d", "--address", "10.0.0.2")
    site.run("peer remove", "b")
    site.refuses("called a already", "peer new", "a")
    assert value(site.run("peer new", "d").stdout, "Address") == "10.0.0.3/32"


def test_a_client_whose_file_is_not_delivered_is_not_added(hub):
    before = hub.contents()
    with open("/dev/full", "w") as full:
        result = hub.host.run(*hub.command("peer new", "phone"), stdout=full, check=False)
    assert result.returncode == 1
    assert hub.contents() == before
    hub.refuses("exists", "peer new", "phone", "--output", hub.directory / "wg0.pqsk", status=1)

    output = hub.host.directory / "phone.conf"
    hub.run("peer new", "phone", "--output", output)
    assert mode(output) == 0o600
    assert value(output.read_text(), "PrivateKey") not in hub.file.read_text()


def photograph(picture, scale=4):
    """The terminal's half blocks as a bitmap: light on dark."""
    rows = []
    for line in picture.splitlines():
        for light in ("\u2588\u2580", "\u2588\u2584"):
            rows += ["".join(("0" if c in light else "1") * scale for c in line)] * scale
    return f"P1\n{len(rows[0])} {len(rows)}\n" + "\n".join(rows) + "\n"


def test_stock_wg_quick_connects_with_the_qr_code(a, b):
    need("zbarimg")
    server = Site(a).init("--endpoint", a.endpoint())
    daemon = server.start()
    result = server.run("peer new", "phone", "--qr", "--keepalive", 25)
    assert "classical" in result.stderr
    image = b.write("code.pbm", photograph(result.stdout))
    text = b.run("zbarimg", "--quiet", "--raw", "--nodbus", image).stdout
    assert "classical" in text
    assert value(text, "PresharedKey") == value(server.file.read_text(), "PresharedKey")

    wg_quick(b, "up", b.write("wg0.conf", text))
    wait_for_ping(b, a.inner4)
    wait_for_ping(b, a.inner6)
    assert {"name": "phone", "protection": "classical"}.items() <= daemon.peer().items()


def test_stock_tools_accept_a_classical_file_with_names(a):
    site = Site(a).write(config(a))
    site.run("peer new", "phone", "--endpoint", a.endpoint())
    wg_quick(a, "up", site.directory / "wg0.conf")
    assert a.wg("show", "wg0", "peers") == site.peers()["phone"]["public_key"]


def test_no_edit_is_made_that_wg_quicks_saveconfig_would_undo(a):
    site = Site(a).write(config(a, SaveConfig="true"))
    wg_quick(a, "up", site.directory / "wg0.conf")
    site.refuses("stop it first", "upgrade")
    wg_quick(a, "down", site.directory / "wg0.conf")
    site.run("upgrade")


def test_an_edit_says_that_it_did_not_reach_a_link_without_a_socket(a):
    site = Site(a).write(config(a))
    assert "not reloaded" not in site.run("peer new", "one", "--endpoint", a.endpoint()).stderr
    a.sh("ip link add wg0 type veth; ip link set wg0 up; ip link set veth0 up")
    wait_until(lambda: a.ip_json("link show wg0")[0]["operstate"] == "UP", "a carrier")
    assert "not reloaded" in site.run("peer remove", "one").stderr


def test_a_live_classical_link_is_upgraded_in_place(a, b):
    psk, sites = random_key(), []
    for host, other in ((a, b), (b, a)):
        text = config(host, peer(other, pq=False, PresharedKey=f"{psk} # ours"))
        sites.append(Site(host).write(text))
    daemons = [site.start() for site in sites]
    wait_for_ping(a, b.inner4)
    old_lines = sites[0].file.read_text().splitlines()
    sites[0].refuses("run: wgctl upgrade wg0", "peer add", sites[0].forge())
    sites[0].refuses("run: wgctl upgrade wg0", "card")

    pairs = [sites, sites[::-1]]
    with Stream(a, b, b.inner4) as stream:
        for site in sites:
            site.run("upgrade", "--name", site.host.name)
        for site, other in pairs:
            assert "Upgraded" in site.run("peer add", other.card, "--optional").stdout
            stream.wait_until_flowing()
        for daemon in daemons:
            daemon.wait_for(layers=["x25519", "ml-kem-768", "rosenpass", "preshared-key"])
        for site, other in pairs:
            site.run("peer add", other.card)
        stream.wait_until_flowing()
    assert [each["kind"] for each in sites[0].peers().values()] == ["post-quantum"]
    new_lines = sites[0].file.read_text().splitlines()
    assert [line for line in new_lines if line in old_lines] == old_lines

    before = sites[0].contents()
    sites[0].run("upgrade")
    assert sites[0].contents() == before


def stock_pair(a, b, **options):
    """Stock Rosenpass on both hosts until they agree. Returns a's, stopped, and b's, running."""
    for host in (a, b):
        host.keys.make_with_rosenpass()
    remote = Rosenpass(b, a, **options)
    local = Rosenpass(a, b, endpoint=b.endpoint(port=Rosenpass.PORT), **options)
    wait_until(lambda: local.key and local.key == remote.key, "the stock programs to agree")
    local.process.stop()
    return local, remote


def wait_for_new_key(local, remote, old):
    wait_until(lambda: local.key == remote.key != old, "a new key on both sides")


def test_an_imported_toml_file_exchanges_keys_with_the_same_peer(a, b):
    local, remote = stock_pair(a, b, psk=random_key())
    old, site = local.key, Site(a)
    assert site.run("import", local.file).stdout.endswith("--keys-only\n")
    shutil.rmtree(a.keys.directory)
    site.start("--keys-only")
    wait_for_new_key(local, remote, old)
    site.refuses("wg0.conf exists", "import", local.file, status=1)


def test_an_imported_tunnel_carries_traffic_to_the_same_peer(a, b):
    text = "# Mine.\n" + config(a, peer(b, pq=False, PresharedKey=random_key()))
    stock = StockWireGuard(a, text)
    StockWireGuard(b, config(b, peer(a, pq=False, PresharedKey=random_key())))
    local, remote = stock_pair(a, b, device="wg0")
    stock.process.stop()
    old, site = local.key, Site(a).write(text)

    result = site.run("import", local.file, "--wireguard", site.directory / "wg0.conf")
    assert "PresharedKey" in result.stderr
    assert site.file.read_text().startswith("# Mine.\n")
    daemon = site.start()
    wait_for_new_key(local, remote, old)
    wait_for_ping(a, b.inner4)
    assert daemon.peer()["protection"] == "post-quantum"


def test_the_arguments_of_rp_give_a_tunnel_to_the_same_peer(a, b):
    """rp itself is not packaged. Host b is set up as rp would: WireGuard on the next port."""
    psk, port = random_key(), Rosenpass.PORT
    for host in (a, b):
        host.keys.make_with_rosenpass()
    a.write("keys/wgsk", f"{a.keys.private}\n")
    b.write("keys/wgpk", f"{b.keys.public}\n")
    b.write("keys/psk", psk)
    section = peer(a, pq=False, Endpoint=None, PresharedKey=random_key())
    StockWireGuard(b, config(b, section, ListenPort=port + 1))
    Rosenpass(b, a, device="wg0", psk=psk)

    words = f"rp exchange keys dev rp0 peer ../b/keys endpoint {b.endpoint(port=port)}".split()
    site = Site(a)
    site.run("import", "--address", f"{a.inner4}/24", *words, "allowed-ips", b.inner4)
    daemon = site.start()
    wait_for_ping(a, b.inner4)
    assert daemon.peer()["protection"] == "post-quantum"


@pytest.mark.parametrize("length", [188, 156])
def test_the_secret_key_tells_which_protocol_an_import_speaks(a, b, length):
    secret = a.keys.pqsk.read_bytes()
    if length == 156:  # The layout of round 4: a seed and pivots first, the rejection key last.
        a.keys.pqsk.write_bytes(bytes(32) + b"\xff" * 4 + bytes(4) + secret[576:] + secret[:576])
    text = "secret_key = 'keys/pqsk'\npublic_key = 'keys/pqpk'\n"
    text += f"[[peers]]\npublic_key = '{b.keys.pqpk}'\n"
    text += "protocol_version = 'V03'\nosk_organization = 'a.org'\nosk_label = ['b', 'c']\n"
    site = Site(a)
    warnings = site.run("import", a.write("rp.toml", text)).stderr
    settings = re.findall(r"^Rosenpass(?:Protocol|KeyLabel) = (.*)", site.file.read_text(), re.M)
    assert settings == [f"v03-{length}", "a.org,b,c"]
    assert ("ignores protocol_version" in warnings) == (length == 188)
    assert site.contents()["wg0.pqsk"] == a.keys.pqsk.read_bytes()


def test_an_import_that_fails_leaves_nothing(a, b):
    site = Site(a)
    top = f"secret_key = '{a.keys.pqsk}'\npublic_key = '{a.keys.pqpk}'\n"
    good = f"{top}[[peers]]\npublic_key = '{b.keys.pqpk}'\n"
    for cause, text, status in [
        ("rp.toml:5: colour", f"{good}colour = 'red'", 2),
        ("gone: No such file", f"{good}[[peers]]\npublic_key = 'gone'", 1),
        ("does not belong", top.replace(str(a.keys.pqpk), str(b.keys.pqpk)), 2),
        ("cannot hold #", f"{good}key_out = 'a#b'", 2),
    ]:
        site.refuses(cause, "import", a.write("rp.toml", text), status=status)
        assert not site.here.exists()


def test_edits_that_run_at_once_are_all_kept(hub):
    hub.run("peer new", "leaver")
    cards = [hub.forge(f"card{n}", [f"10.0.0.{100 + n}/24"]) for n in range(4)]
    commands = [hub.command("peer new", f"phone{n}") for n in range(8)]
    commands += [*(hub.command("peer add", c) for c in cards), hub.command("peer remove", "leaver")]
    running = [hub.host.spawn(*command) for command in commands]
    assert [process.wait(60) for process in running] == [0] * len(commands)
    peers = hub.peers()
    assert sorted(peers) == [f"card{n}" for n in range(4)] + [f"phone{n}" for n in range(8)]
    assert len({each["allowed_ips"][0] for each in peers.values()}) == len(peers)
    hub.host.run(built("wgd"), "-c", hub.directory / "wg0.conf", "--check")


def test_of_two_inits_at_once_one_wins_whole(lab):
    site = Site(lab.host())
    running = [site.host.spawn(*site.command("init", "--address", "10.0.0.1/24")) for _ in "12"]
    assert sorted(process.wait() for process in running) == [0, 1]
    before = site.contents()
    site.run("card")
    assert site.contents() == before


@pytest.fixture(params=["peer add", "peer new", "peer remove", "card", "upgrade", "import"])
def edit(request, lab):
    """A site on a small disk of its own, and the words of a command that changes its file."""
    host, verb = lab.host(), request.param
    host.sh("mkdir /run/disk; mount -t tmpfs -o size=4m tmpfs /run/disk")
    site = Site(host, Path("/run/disk"))
    if verb in ("upgrade", "import"):
        site.write(config(host))
    else:
        site.init("--endpoint", "192.0.2.1:1").run("peer add", site.forge("old", ["10.0.0.5/24"]))
    if verb == "import":
        toml = f"secret_key = '{host.keys.pqsk}'\npublic_key = '{host.keys.pqpk}'"
        return site, [verb, host.write("rp.toml", toml), "--wireguard", "/run/disk/wg0.conf"]
    words = {
        "peer add": [site.forge()],
        "peer new": ["phone"],
        "peer remove": ["old"],
        "card": ["--name", "renamed"],
    }
    return site, [verb, *words.get(verb, [])]


def test_a_full_disk_leaves_every_file_as_it_was(edit):
    site, words = edit
    before = site.file.read_bytes()
    site.host.run("dd", "if=/dev/zero", "of=/run/disk/filler", "bs=4k", "count=1024", check=False)
    site.refuses("No space left on device", *words, status=1)
    (site.here / "filler").unlink()
    site.run(*words)
    assert site.file.read_bytes() != before


def test_a_kill_at_any_step_leaves_the_old_file_or_the_new(edit):
    """strace kills the command at each call that finishes a file or changes a name."""
    need("strace")
    site, words = edit
    host, old = site.host, site.file.read_text()
    host.sh("cp -a /run/disk /run/before")
    outcomes = []
    for call in ("fsync", "linkat", "/^renameat"):
        for nth in count(1):
            host.sh("find /run/disk -mindepth 1 -delete; cp -a /run/before/. /run/disk")
            strace = ["strace", "-o/dev/null", f"--inject={call}:signal=KILL:when={nth}"]
            status = host.run(*strace, *site.command(*words), check=False).returncode
            outcomes.append(site.file.read_text())
            if status == 0:
                break
            assert status == -signal.SIGKILL
            host.run(built("wgd"), "-c", "/run/disk/wg0.conf", "--check")

    def shape(text):
        return re.sub(r"\S{43}=", "KEY", text)

    assert outcomes[-1] != old
    assert {shape(text) for text in outcomes} == {shape(old), shape(outcomes[-1])}


def test_slips_that_would_show_only_later_are_named(a):
    site = Site(a)
    assert "no subnet" in site.run("init", "--address", "10.7.0.1").stderr
    assert "no ListenPort" in site.run("card", "--endpoint", "192.0.2.1:51820").stderr
    words = ["init", "--dir", site.directory, "wg1.conf", "--address", "10.8.0.1/24"]
    assert "without .conf" in a.wgctl(*words, check=False).stderr
