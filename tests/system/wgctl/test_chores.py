"""Second-day changes in one command each, as a script would make them."""

import json
import os
import signal

import pytest

from lab import Wgd, built, config, peer, random_key, wait_for_ping

ETC = "/etc/wireguard"
KEY = "ArJRRg9fOz64ZUM4HnJDOOXCas89KPV2etunHcHxVBA="


def ctl(host, line, input="", check=True):
    return host.run(built("wgctl"), *line.split(), input=input, check=check)


def ask(host, line, input=""):
    return json.loads(ctl(host, f"{line} --json", input).stdout)


def conf(host):
    return host.path(f"{ETC}/wg0.conf").read_text()


def stamps(host):
    return host.sh(f"find {ETC} -type f -printf '%p %T@\\n' | sort")


def card(host, address="10.7.0.2/24", more=""):
    """The card of a laptop that has just been installed."""
    host.sh(f"rm -rf {ETC}/*")
    ctl(host, f"init wg0 --name laptop --address {address} {more}")
    return host.path(f"{ETC}/wg0.card").read_text()


@pytest.fixture
def hub(a):
    ctl(a, f"init wg0 --name hub --address 10.7.0.1/24 --endpoint {a.endpoint()}")
    return a


@pytest.mark.parametrize(
    "line",
    [
        "init wg1 --address 10.8.0.1/24 --gateway nat --if-needed",
        "set wg0 --gateway route --mtu 1400",
        "card wg0 --endpoint example.org:1",
        "upgrade plain",
        f"keygen {ETC}/keys --if-needed",
        "invite wg0 guest --routes 0.0.0.0/0 --dns 10.7.0.1 --if-needed",
        "invite wg0 phone --replace --if-needed",
        "peer new wg0 tablet --only 10.7.0.1 --if-needed",
        f"peer add wg0 --public-key {KEY} --name router",
        f"peer add wg0 --public-key {KEY} --name phone --replace",
        "peer set wg0 phone --name tablet --expires 30d --if-needed",
        "peer remove wg0 phone --if-needed",
    ],
)
def test_a_second_run_changes_nothing(hub, line):
    hub.write(f"{ETC}/plain.conf", f"[Interface]\nPrivateKey = {random_key()}\n")
    ctl(hub, "peer new wg0 phone")
    assert ask(hub, line)["changed"] is True
    before = stamps(hub)
    assert ask(hub, line)["changed"] is False
    ctl(hub, line)
    assert stamps(hub) == before


@pytest.mark.parametrize(
    ("line", "option"),
    [
        ("init wg0 --address 10.8.0.1/24", "--address"),
        ("init wg0 --address 10.7.0.1/24 --gateway nat", "--gateway"),
        ("peer new wg0 phone --routes 0.0.0.0/0", "--routes"),
        ("peer new wg0 phone --only 10.7.0.1", "--only"),
        ("invite wg0 phone --address 10.7.0.9", "--address"),
    ],
)
def test_if_needed_does_not_pass_over_a_difference(hub, line, option):
    ctl(hub, "peer new wg0 phone")
    before = stamps(hub)
    result = ctl(hub, f"{line} --if-needed", check=False)
    assert (result.returncode, stamps(hub)) == (2, before) and f"another {option}" in result.stderr


def test_a_replacement_is_told_what_the_old_host_was_told(hub, b):
    ctl(hub, "invite wg0 laptop --routes 0.0.0.0/0 --dns 10.7.0.1 --endpoint 192.0.2.9:9")
    told = ask(b, "join wg0 --dry-run", ctl(hub, "invite wg0 laptop --replace").stdout)
    assert (told["routes"], told["dns"]) == (["0.0.0.0/0", "::/0"], "10.7.0.1")
    assert told["endpoint"] == "192.0.2.9:9"
    phone = ask(hub, "peer new wg0 laptop --replace --dns none")["config"]
    assert "AllowedIPs = 0.0.0.0/0, ::/0" in phone and "PersistentKeepalive = 25" in phone
    assert "DNS" not in phone + conf(hub) and "InvitedUntil" not in conf(hub)
    ctl(hub, "peer remove wg0 laptop")
    assert "Client" not in conf(hub)


def test_a_known_peers_card_says_what_differs_and_replace_takes_it(hub, b):
    ctl(hub, "peer add wg0 - --allowed-ips 10.9.0.0/24", card(b))
    b.sh(f"sed -i s/10.7.0.2/10.7.0.8/ {ETC}/wg0.conf")
    ctl(b, "card wg0 --endpoint example.org:7")
    moved = b.path(f"{ETC}/wg0.card").read_text()
    kept = ask(hub, "peer add wg0 -", moved)
    assert (kept["changed"], kept["differs"]) == (False, ["address", "endpoint"])
    assert ctl(hub, "peer add wg0 -", moved).stdout.startswith("Unchanged laptop")
    taken = ask(hub, "peer add wg0 - --replace", moved)
    assert (taken["changed"], taken["allowed_ips"]) == (True, ["10.9.0.0/24", "10.7.0.8/32"])
    assert "Endpoint = example.org:7" in conf(hub)


def test_new_keys_take_a_place_only_on_the_administrators_word(hub, b):
    old = ask(hub, "peer add wg0 - --only 10.7.0.1", card(b))["public_key"]
    new, before = card(b), stamps(hub)
    for options in "", "--replace", "--name laptop":
        assert ctl(hub, f"peer add wg0 - {options}", new, check=False).returncode == 2
    shown = ctl(hub, "peer add wg0 - --replace --name laptop --dry-run", new).stdout
    assert ask(b, "card wg0")["fingerprint"] in shown and "10.7.0.2/24" in shown
    assert stamps(hub) == before
    assert ask(hub, "peer add wg0 - --replace --name laptop", new)["allowed_ips"] == ["10.7.0.2/32"]
    assert old not in conf(hub) and "AllowedDestinations = 10.7.0.1/32" in conf(hub)
    assert len(list(hub.path(f"{ETC}/wg0.peers").iterdir())) == 1
    bare = ctl(hub, f"peer add wg0 --public-key {KEY} --name laptop --replace", check=False)
    assert "would lose" in bare.stderr


def test_a_card_gets_one_address_in_a_subnet(hub, b):
    greedy = card(b, "10.7.0.2/24,10.7.0.53/24,192.168.0.1/24")
    assert ask(hub, "peer add wg0 -", greedy)["allowed_ips"] == ["10.7.0.2/32"]
    assert ask(hub, "peer add wg0 - --replace", greedy)["changed"] is False


def test_a_stock_peer_is_enrolled_by_its_key(hub, b):
    added = ask(hub, f"peer add wg0 --public-key {b.keys.public} --name router")
    assert added["allowed_ips"] == ["10.7.0.2/32"]
    secret = random_key()
    ctl(hub, "peer set wg0 router --preshared-key -", f"{secret}\r\n")
    assert (
        secret not in ctl(hub, f"peer set wg0 router --preshared-key {secret}", check=False).stderr
    )
    hub.spawn(built("wgd"), "-c", f"{ETC}/wg0.conf")
    keys = {"PublicKey": ask(hub, "card wg0")["public_key"], "AllowedIPs": "10.7.0.1"}
    Wgd(
        b, config(b, peer(hub, pq=False, PresharedKey=secret, **keys), Address="10.7.0.2/24")
    ).start()
    wait_for_ping(b, "10.7.0.1")


@pytest.mark.parametrize("step", range(1, 7))
def test_replacing_our_keys_survives_a_kill(hub, step):
    old = ask(hub, "card wg0")
    line = f"keys replace wg0 --old-key {old['public_key']}"
    kill = ["strace", "-o", "/dev/null", "-e", f"inject=linkat:signal=KILL:when={step}"]
    assert hub.run(*kill, built("wgctl"), *line.split(), check=False).returncode == -signal.SIGKILL
    hub.run(built("wgd"), "-c", f"{ETC}/wg0.conf", "--check")
    new = ask(hub, line)
    assert new["public_key"] != old["public_key"]
    assert ask(hub, line) == new | {"changed": False}
    assert "next" not in conf(hub) + stamps(hub)
    hub.run(built("wgd"), "-c", f"{ETC}/wg0.conf", "--check")


def test_a_killed_smaller_job_does_not_pass_for_new_keys(hub):
    old = ask(hub, "card wg0")["public_key"]
    ctl(hub, "invite wg0 guest")
    kill = ["strace", "-o", "/dev/null", "-e", "inject=linkat:signal=KILL:when=5"]
    hub.run(*kill, built("wgctl"), "keys", "replace", "wg0", "--rosenpass-only", check=False)
    assert "pqsk.next" in conf(hub)
    assert ask(hub, "keys replace wg0")["public_key"] != old
    assert ask(hub, "peer list wg0")[0]["kind"] == "expired"


def test_limits_are_listed_and_a_second_run_does_not_widen_them(hub):
    line = "peer new wg0 guest --only 10.30.0.0/24 --if-needed"
    ctl(hub, line)
    ctl(hub, "peer set wg0 guest --only 10.30.0.5 --expires 2099-01-01T00:00:00Z --disable")
    ctl(hub, line)
    ctl(hub, "peer set wg0 guest --remove-ips 0.0.0.0/0")
    ctl(hub, "invite wg0 guest --replace")
    shown = "invited       10.7.0.2/32; only to 10.30.0.5/32; until 2099-01-01T00:00:00Z\n"
    assert ctl(hub, "peer list wg0").stdout.endswith(shown)


def test_a_new_port_goes_on_the_card_and_into_tokens(hub, b):
    ctl(hub, "set wg0 --port 4000")
    assert "Endpoint: 192.0.2.1:4000" in hub.path(f"{ETC}/wg0.card").read_text()
    token = ctl(hub, "invite wg0 guest").stdout
    assert ask(b, "join wg0 --dry-run", token)["endpoint"] == "192.0.2.1:4000"


def test_import_asks_where_a_peers_rosenpass_listens(a, b):
    own = f'public_key = "{a.keys.pqpk}"\nsecret_key = "{a.keys.pqsk}"\nlisten = ["0.0.0.0:9999"]\n'
    a.write("rp.toml", f'{own}[[peers]]\npublic_key = "{b.keys.pqpk}"\nkey_out = "key"\n')
    assert "give --rosenpass-endpoint" in ctl(a, "import one rp.toml").stderr
    line = "import wg0 rp.toml --rosenpass-endpoint 192.0.2.2:9999 --if-needed"
    assert [ask(a, line)["changed"] for _ in range(2)] == [True, False]
    assert "RosenpassEndpoint = 192.0.2.2:9999" in conf(a)
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"example.org:9\n")
    with a.popen(
        built("wgctl"), "import", "two", "rp.toml", stdin=terminal, stderr=terminal
    ) as asking:
        assert asking.wait(20) == 0
    assert b"Where does" in os.read(keyboard, 4096)
    assert "RosenpassEndpoint = example.org:9" in a.path(f"{ETC}/two.conf").read_text()


def test_bare_metrics_show_a_tunnel_that_should_be_running(a, b):
    daemon = Wgd(a, config(a, peer(b, pq=False))).start()
    a.sh("mkdir -p /etc/systemd/system/x.wants; cd $_; touch wgd@wg{0,1}.service")
    lines = a.wgctl("metrics", check=False).stdout.splitlines()
    assert [x for x in lines if x.startswith("wgd_up")] == [
        'wgd_up{interface="wg0"} 1',
        'wgd_up{interface="wg1"} 0',
    ]
    a.sh("rm -r /etc/systemd/system/x.wants")
    daemon.kill()
    a.sh("rm -f /run/wireguard/wg0.sock")
    crashed = a.wgctl("metrics", check=False)
    assert crashed.returncode == 1 and 'wgd_up{interface="wg0"} 0' in crashed.stdout


OTHERS = {
    "wg-easy": "\n# Client: {name} (5f1e-77)\n[Peer]\n{body}",
    "PiVPN": "### begin {name} ###\n[Peer]\n{body}### end {name} ###\n",
    "wireguard-ui": "\n# ID:   cq1\n# Name:   {name}\n# Email:  \n\n# Notes:\n# x\n[Peer]\n{body}",
    "exporter, packed": "[Peer]\n{body}# friendly_name = {name}\n",
    "exporter": "\n[Peer]\n# friendly_name = {name}\n{body}",
}


@pytest.mark.parametrize("program", OTHERS)
def test_names_come_from_other_programs_comments(hub, program):
    def names():
        return [each["name"] for each in ask(hub, "peer list wg0")]

    sections = (
        OTHERS[program].format(name=name, body=f"PublicKey = {random_key()}\n")
        for name in ("old (spare) laptop", "phone", "tablet")
    )
    hub.write(f"{ETC}/wg0.conf", conf(hub) + "".join(sections) + f"\n[Peer]\nPublicKey = {KEY}\n")
    assert names() == ["old (spare) laptop", "phone", "tablet", None]
    ctl(hub, "peer set wg0 phone --name handset")
    ctl(hub, "peer remove wg0 tablet")
    assert names() == ["old (spare) laptop", "handset", None] and "phone" in conf(hub)
