"""wgctl invite and wgctl join, between real programs."""

import fcntl
import json
import os
import pty
import re
import select
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from subprocess import DEVNULL, PIPE

import pytest

from lab import (
    Capture,
    StockWireGuard,
    Stream,
    Wgd,
    built,
    config,
    peer,
    peer_program,
    ping,
    random_key,
    wait_for_ping,
    wait_until,
)
from lab.capture import TRANSPORT
from lab.network import dropping, masquerade
from lab.programs import need_glibc

CONF = "/etc/wireguard/wg0.conf"
HUB = "10.7.0.1"


def start(host):
    daemon = Wgd(host, "")
    daemon.file, daemon.command = host.path(CONF), [built("wgd"), "-c", CONF]
    return daemon.start()


def make_hub(host, *flags):
    host.wgctl("init", "wg0", "--address", f"{HUB}/24", "--endpoint", host.endpoint(), *flags)
    return start(host)


def invite(hub, name="laptop", *flags):
    return hub.host.wgctl("invite", "wg0", name, *flags).stdout


def join(host, token, *flags):
    return host.run(built("wgctl"), "join", "wg0", *flags, input=token, check=False, timeout=120)


def begin_join(host, token):
    process = host.popen(built("wgctl"), "join", "wg0", stdin=PIPE, stdout=DEVNULL, stderr=PIPE)
    process.stdin.write(token.encode())
    process.stdin.close()
    return process


def wait_for_step(process, step):
    said = b""
    while step.encode() not in said:
        more = os.read(process.stderr.fileno(), 4096)
        assert more, said
        said += more


@contextmanager
def locked(directory):
    descriptor = os.open(directory, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    yield
    os.close(descriptor)


def files(host):
    return sorted(path.name for path in host.path("/etc/wireguard").iterdir())


def kinds(hub):
    listed = json.loads(hub.host.wgctl("peer", "list", "wg0", "--json").stdout)
    return {each["name"]: each["kind"] for each in listed}


def joined(host, token):
    result = join(host, token)
    assert result.returncode == 0, result.stderr
    daemon = start(host)
    wait_for_ping(host, HUB, timeout=60)
    return daemon


@pytest.fixture
def hub(a):
    return make_hub(a, "--name", "hub")


def test_one_line_makes_a_post_quantum_tunnel(hub, b):
    token = invite(hub)
    assert re.fullmatch(r"wgd1_[\w-]{1,394}\n", token)
    assert kinds(hub) == {"laptop": "invited"}
    result = join(b, token, "--start")
    assert result.returncode == 0, result.stderr
    fingerprint = json.loads(hub.host.wgctl("card", "wg0", "--json").stdout)["fingerprint"]
    for shown in (fingerprint, "10.7.0.2/32", "10.7.0.0/24", f"wgd -c {CONF}"):
        assert shown in result.stdout
    guest = start(b)
    wait_for_ping(b, HUB)
    assert ping(hub.host, "10.7.0.2")
    for end in (hub, guest):
        assert end.peer()["layers"] == ["x25519", "ml-kem-768", "rosenpass"]
    assert guest.peer()["persistent_keepalive"] == 25
    assert kinds(hub) == {"laptop": "post-quantum"}
    assert not re.search("InvitedUntil|PresharedKey", hub.file.read_text())
    assert b.path(CONF).stat().st_mode & 0o777 == 0o600
    assert token[5:40] not in hub.log + result.stdout + result.stderr
    again = json.loads(join(b, token, "--json").stdout)
    assert (again["joined"], again["started"]) == (True, True)
    assert again["public_key"] == hub.peer()["public_key"]


def test_an_inviter_without_rosenpass_gives_a_hybrid_peer(a, b):
    hub = Wgd(a, config(a, Address=f"{HUB}/24", RosenpassSecretKey=None, RosenpassPublicKey=None))
    hub.start()
    flags = ("--dir", hub.file.parent, "--endpoint", a.endpoint())
    guest = joined(b, invite(hub, "laptop", *flags))
    assert files(b) == ["wg0.conf"]
    for end in (hub, guest):
        assert end.peer()["layers"] == ["x25519", "ml-kem-768"]
        assert "Hybrid = true" in end.file.read_text()


def test_defaults_reach_other_peers_networks_but_spare_the_guests_own(hub, b):
    with hub.file.open("a") as file:
        file.write(f"[Peer]\nPublicKey = {b.keys.public}\n")
        file.write("AllowedIPs = 10.7.0.2, 10.30.0.0/24, 192.168.1.0/24, 172.16.0.0/12\n")
    b.ip("address add 192.168.1.5/24 dev eth0", "address add 172.17.0.1/16 dev eth0")
    result = join(b, invite(hub, "laptop", "--dns", f"{HUB}, corp.example"), "--dry-run", "--json")
    shown = json.loads(result.stdout)
    assert shown["addresses"] == ["10.7.0.3/32"]
    assert shown["routes"] == ["10.7.0.0/24", "10.30.0.0/24", "172.16.0.0/12"]
    assert shown["routes_left_out"] == ["192.168.1.0/24"]
    assert (shown["dns"], shown["joined"]) == (f"{HUB}, corp.example", False)
    assert "192.168.1.0/24 is left out" in result.stderr
    assert files(b) == []


def test_a_token_is_read_as_mail_and_chat_leave_it(hub, b):
    token = invite(hub).strip()
    lines = [token[at : at + 60] for at in range(0, len(token), 60)]
    mailed = "\ufeffHere it is:\r\n" + "".join(f"> `{line}`\u00a0\r\n" for line in lines) + "Bye"
    assert join(b, mailed, "--dry-run").stdout == join(b, token, "--dry-run").stdout != ""


def test_a_token_that_is_pasted_at_a_terminal_needs_no_end_of_file(hub, b):
    token = invite(hub)
    ours, theirs = pty.openpty()
    with b.popen(built("wgctl"), "join", "wg0", stdin=theirs, stdout=PIPE, stderr=PIPE) as process:
        os.write(ours, f"{token[:100]}\n{token[100:]}reboot\n".encode())
        assert b"Joined" in process.communicate(timeout=60)[0]
    assert select.select([theirs], [], [], 0)[0] == [], "the shell would run the rest"
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda token: token[:-30], "cut short"),
        (lambda token: token[:50] + "AB"[token[50] == "A"] + token[51:], "mistyped"),
        (lambda token: token[5:], "no token"),
        (lambda token: "", "no token"),
    ],
)
def test_a_spoilt_token_is_named_and_leaves_no_file(hub, b, spoil, said):
    result = join(b, spoil(invite(hub)))
    assert (result.returncode, said in result.stderr, files(b)) == (2, True, [])


def test_a_token_in_the_arguments_or_another_fingerprint_is_refused(hub, b):
    token = invite(hub)
    result = join(b, token, token.strip())
    assert (result.returncode, token[5:40] in result.stderr) == (2, False)
    assert "not the one given" in join(b, token, "--fingerprint", "0000").stderr
    assert files(b) == []


def test_J3_an_expired_token_is_refused_whatever_the_guests_clock_says(hub, b):
    token = invite(hub, "laptop", "--expires", "1s")
    wait_until(lambda: kinds(hub) == {"laptop": "expired"}, "the token to expire")
    assert "expired at" in join(b, token).stderr
    need_glibc("faketime cannot deceive it")
    early = ("faketime", "-f", "-1h", built("wgctl"), "join", "wg0")
    result = b.run(*early, input=token, check=False, env={"FAKETIME_DONT_FAKE_MONOTONIC": "1"})
    assert (result.returncode, "says that the token has expired" in result.stderr) == (1, True)
    assert files(b) == []
    assert "10.7.0.2/32" in join(b, invite(hub), "--dry-run").stdout


@pytest.mark.parametrize("fate", ["used", "revoked", "stopped"])
def test_J3_a_dead_token_or_inviter_leaves_no_file(hub, b, fate):
    token = invite(hub)
    if fate == "used":
        assert join(b, token, "--dir", "/run/first").returncode == 0
    elif fate == "revoked":
        hub.host.wgctl("peer", "remove", "wg0", "laptop")
    else:
        hub.stop()
    before = hub.file.read_text()
    result = join(b, token)
    assert (result.returncode, files(b), hub.file.read_text()) == (1, [], before)
    assert "no answer from" in result.stderr
    assert "used or revoked" in result.stderr


def test_join_never_overwrites_a_file(hub, b):
    b.path(CONF).write_text("mine")
    result = join(b, invite(hub))
    assert (result.returncode, "never overwritten" in result.stderr) == (1, True)
    assert (files(b), b.path(CONF).read_text()) == (["wg0.conf"], "mine")


def test_replace_cuts_off_the_old_host_and_keeps_name_and_addresses(lab):
    first, old, new = lab.lan(3)
    hub = make_hub(first)
    old_token = invite(hub, "laptop", "--address", "10.7.0.9")
    joined(old, old_token)
    assert "--replace" in first.wgctl("invite", "wg0", "laptop", check=False).stderr
    token = invite(hub, "laptop", "--replace")
    assert not ping(old, HUB, wait=0.5)
    assert list(first.path("/etc/wireguard/wg0.peers").iterdir()) == []
    assert join(old, old_token).returncode == 1
    joined(new, token)
    assert (hub.peer()["name"], hub.peer()["allowed_ips"]) == ("laptop", ["10.7.0.9/32"])
    assert not ping(old, HUB, wait=0.5)


def test_wg_neither_sees_an_invitation_nor_loses_its_own_peers_to_a_join(hub, b):
    token, added = invite(hub), random_key()
    hub.host.wg("set", "wg0", "peer", added)
    assert hub.host.wg("show", "wg0", "peers") == added
    joined(b, token)
    assert added in hub.host.wg("show", "wg0", "peers").split()


def test_a_guest_cannot_take_the_key_of_a_peer_that_wg_has_added(hub, b):
    token = invite(hub)
    with locked(hub.file.parent), begin_join(b, token) as process:
        wait_for_step(process, "Waiting")
        process.kill()
        hub.kill_engine()  # So that the offer is forgotten.
        secret = re.search(r"PrivateKey = (\S+)", b.path(CONF).read_text())[1]
        wait_until(hub.status, "a new engine")
        hub.host.wg("set", "wg0", "peer", b.wg("pubkey", input=secret))
    assert "has one of this host's keys" in join(b, token).stderr
    assert kinds(hub) == {"laptop": "invited"}


def test_a_local_network_keeps_its_addresses_and_gets_no_queries(hub, b):
    b.ip("address add 10.30.0.9/24 dev eth0")
    token = invite(hub, "laptop", "--routes", "10.7.0.0/24,10.30.0.0/24", "--dns", "10.30.0.1")
    assert json.loads(join(b, token, "--dry-run", "--json").stdout)["dns"] is None
    b.ip("address add 10.7.0.20/27 dev eth0")
    assert "lies in 10.7.0.0/27" in join(b, invite(hub, "other", "--address", "10.7.0.99")).stderr
    assert files(b) == []


def test_a_full_tunnel_takes_both_families(hub, b):
    result = join(b, invite(hub, "laptop", "--routes", "0.0.0.0/0"), "--dry-run", "--json")
    assert json.loads(result.stdout)["routes"] == ["0.0.0.0/0", "::/0"]


def test_the_name_of_another_interface_does_not_use_up_the_token(hub, b):
    result = b.run(built("wgctl"), "join", "eth0", input=invite(hub), check=False)
    assert ("eth0 exists" in result.stderr, kinds(hub)) == (True, {"laptop": "invited"})


def test_an_invitation_does_not_make_the_hub_unhealthy(hub, b):
    joined(b, invite(hub))
    invite(hub, "phone")
    hub.host.wgctl("check", "wg0")
    hub.host.wgctl("doctor", "wg0")
    assert "waiting for it to join" in hub.host.wgctl("status").stdout


def test_J2_an_invited_peer_passes_no_packet_whatever_wg_sets(a, b):
    hub = Wgd(a, config(a, peer(b, pq=False, InvitedUntil="2100-01-01T00:00:00Z"))).start()
    other = Wgd(b, config(b, peer(a, pq=False))).start()
    for _ in range(2):
        with Capture(a, "wg0") as inside, Capture(b, "wg0") as outside:
            assert not ping(b, a.inner4, count=5, wait=1)
            assert not ping(a, b.inner4, wait=0.3)
        assert other.peer()["protection"] == "post-quantum", "there was no session to abuse"
        assert [p for p in inside.packets + outside.packets if not p.outgoing] == []
        a.wg("set", "wg0", "peer", b.keys.public, "remove")
        a.wg("set", "wg0", "peer", b.keys.public, "allowed-ips", "0.0.0.0/0")
        other.stop()
        other.start()
    hub.reload(config(a, peer(b, pq=False)))
    wait_for_ping(b, a.inner4)


@pytest.mark.parametrize("initiator", [0, 1])
@pytest.mark.parametrize("other", ["wireguard-go", "0.1.0", "wgd"])
def test_J1_only_another_wgd_gets_a_frame(a, b, other, initiator):
    text = config(b, peer(a, pq=False))
    if other == "wireguard-go":
        StockWireGuard(b, text)
    else:
        Wgd(b, text, program=other == "0.1.0" and str(peer_program("wgd-release/wgd"))).start()
    Wgd(a, config(a, peer(b, pq=False))).start()
    with Capture(a) as capture, Capture(a, "wg0") as inside:
        wait_for_ping(*((a, b.inner4), (b, a.inner4))[initiator])
        time.sleep(2.2)
    # A keepalive has 32 bytes, and the shortest IP packet makes 64.
    frames = [p for p in capture.of_type(TRANSPORT, outgoing=True) if len(p.payload) == 48]
    assert len(frames) == (other == "wgd")
    assert {p.protocol for p in inside.packets} <= {socket.IPPROTO_ICMP, socket.IPPROTO_ICMPV6, 0}


def test_a_guest_joins_from_behind_a_nat_and_other_peers_lose_no_packet(lab):
    first, router, member = lab.lan(3)
    guest = lab.host()
    router.connect("lan0", guest, "eth0")
    router.ip("address add 192.168.5.1/24 dev lan0")
    guest.ip("address add 192.168.5.2/24 dev eth0", "route add default via 192.168.5.1")
    masquerade(router, "eth0")
    hub = make_hub(first)
    joined(member, invite(hub, "member"))
    with Stream(member, first, HUB, interval=0.002) as stream:
        joined(guest, invite(hub))
    assert stream.lost == []


def test_a_guest_joins_over_a_lossy_link(hub, b):
    token = invite(hub)
    with dropping("meta l4proto udp numgen random mod 10 == 0", hub.host, b):
        joined(b, token)


def test_J3_fifty_hosts_get_fifty_addresses(hub, b):
    with ThreadPoolExecutor(50) as pool:
        tokens = list(pool.map(lambda number: invite(hub, f"host{number}"), range(50)))
        flags = [("--json", "--dir", f"/run/host{number}") for number in range(50)]
        results = list(pool.map(lambda token, more: join(b, token, *more), tokens, flags))
    assert [each.stderr for each in results if each.returncode] == []
    guests = {(j["public_key"], *j["addresses"]) for j in (json.loads(r.stdout) for r in results)}
    assert guests == {(each["public_key"], *each["allowed_ips"]) for each in hub.status()["peers"]}
    assert len({address for _, address in guests}) == 50


def test_J3_of_two_hosts_with_one_token_exactly_one_gets_in(lab):
    first, *racers = lab.lan(3)
    hub = make_hub(first)
    token = invite(hub)
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda host: join(host, token, "--json"), racers))
    loser, winner = sorted(results, key=lambda each: -each.returncode)
    assert (loser.returncode, winner.returncode, "used" in loser.stderr) == (1, 0, True)
    assert hub.peer()["public_key"] == json.loads(winner.stdout)["public_key"]


@pytest.mark.parametrize("victim", ["guest", "engine", "monitor"])
@pytest.mark.parametrize("step", ["Calling", "Making keys", "Sending", "Waiting", "Trying"])
def test_J4_after_a_kill_at_any_step_joining_again_completes(hub, b, victim, step):
    token, before = invite(hub), hub.file.read_text()
    with begin_join(b, token) as process:
        wait_for_step(process, step)
        if victim == "engine":
            hub.kill_engine()
        elif victim == "monitor":
            hub.kill()
        else:
            process.kill()
        assert hub.file.read_text() == before or kinds(hub) == {"laptop": "post-quantum"}
        if victim == "monitor":
            hub.start()
        assert victim == "guest" or process.wait(60) == 0, process.stderr.read()
    kept = b.path(CONF).read_text() if "wg0.conf" in files(b) else None
    joined(b, token)
    assert kept in (None, b.path(CONF).read_text())
    assert files(b) == ["wg0.conf", "wg0.peers", "wg0.pqpk", "wg0.pqsk"]


def test_the_process_that_reads_the_network_is_confined(hub, b):
    token = invite(hub)
    hub.stop()
    with begin_join(b, token) as process:
        wait_for_step(process, "Calling")

        def confined():
            found = b.sh("cat /proc/[0-9]*/status || true").split("Name:")
            return [each for each in found if "wgctl" in each and "Seccomp:\t2" in each]

        wait_until(confined, "a confined process")
        assert re.search(r"Uid:\t\d{10}\t.*CapEff:\t0{16}", confined()[0], re.DOTALL)
        process.kill()
