"""What users other than root can see and do, and who the engine is."""

import http.client
import json
import shutil
import signal
import socket
from contextlib import ExitStack

import pytest

from lab import Wgd, built, config, peer, peer_program, random_key, tunnel, wait_until
from lab.usage import status_field

GID = 4242
SOCKET = "/run/wgd-status/wg0.sock"
MEMBER = ["setpriv", "--reuid=4241", "--regid=4241", f"--groups={GID}", "wgctl"]
OTHER = ["setpriv", "--reuid=4241", "--regid=4241", "--clear-groups", "wgctl"]


@pytest.fixture
def wgd(a, b):
    a.sh(f"sed -i /^wgd-status:/d /etc/group; echo wgd-status:x:{GID}: >>/etc/group")
    shutil.copy(built("wgctl"), a.path("/run/bin"))
    return tunnel(a, b)[0]


def connect(host):
    client = socket.socket(socket.AF_UNIX)
    client.connect(str(host.path(SOCKET)))
    client.settimeout(20)
    return client


def test_a_member_can_look(a, b, wgd):
    assert b.inner4 in a.run(*MEMBER, "status").stdout
    assert json.loads(a.run(*MEMBER, "check", "wg0", "--json").stdout)[0]["ok"]
    assert 'wgd_up{interface="wg0"} 1' in a.run(*MEMBER, "metrics").stdout
    events = a.spawn(*MEMBER, "events")
    wait_until(lambda: wgd.rekey() or "new key" in events.log, "an event")
    assert "wgd-status" in a.run(*OTHER, "status", check=False).stderr


@pytest.mark.parametrize("command", ["reload", "rekey"])
def test_a_member_can_change_nothing(a, wgd, command):
    result = a.run(*MEMBER, command, "wg0", check=False)
    assert (result.returncode, "as root" in result.stderr) == (1, True)


@pytest.mark.parametrize("name", ["get", "set", "rekey", "reload", "save"])
def test_the_socket_refuses_every_other_request(a, wgd, name):
    with connect(a) as client, client.makefile() as reply:
        client.sendall(f"status=1\n\n{name}=1\nlisten_port=7\n\n".encode())
        said = reply.read()
    assert said.endswith("errno=0\n\nerrno=-1\n\n")
    assert a.keys.private not in said
    assert wgd.status()["listen_port"] != 7


def test_members_cannot_crowd_root_out(a, wgd):
    with wgd.connect() as root, ExitStack() as crowd:
        root.sendall(b"set=1\n")
        for _ in range(200):
            crowd.enter_context(connect(a))
        a.run(*MEMBER, "status")
        root.sendall(b"\n")
        assert root.recv(64) == b"errno=0\n\n"


def test_the_socket_follows_the_daemon(a, wgd):
    a.path(SOCKET).unlink()
    wait_until(a.path(SOCKET).exists, "a new socket")
    wgd.kill_engine()
    a.run(*MEMBER, "status")
    wgd.kill()
    assert 'wgd_up{interface="wg0"} 0' in a.run(*MEMBER, "metrics", check=False).stdout
    a.run(built("wgd"), "-c", wgd.file, "--down")
    assert not a.path(SOCKET).exists()


def test_a_member_sees_a_tunnel_that_is_held_until_it_is_stopped(a, wgd):
    wgd.process.send_signal(signal.SIGUSR2)
    wgd.process.wait()
    assert 'wgd_up{interface="wg0"} 0' in a.run(*MEMBER, "metrics", check=False).stdout
    wgd.start()
    assert 'wgd_up{interface="wg0"} 1' in a.run(*MEMBER, "metrics").stdout
    wgd.stop()
    assert "wg0" not in a.run(*MEMBER, "metrics").stdout


def get(host, address, port, path="/metrics"):
    connection = http.client.HTTPConnection(address, port, timeout=20)
    with host.entered():
        connection.connect()
    connection.request("GET", path)
    response = connection.getresponse()
    return response.status, response.read().decode()


@pytest.mark.parametrize(
    ("words", "address", "port"),
    [
        (["--listen"], "127.0.0.1", 9586),
        (["--listen", "wg0"], "127.0.0.1", 9586),
        (["wg0", "--listen", "9100"], "127.0.0.1", 9100),
        (["--listen=[::1]:9100"], "::1", 9100),
    ],
)
def test_metrics_are_served_on_loopback(a, b, wgd, words, address, port):
    a.spawn(*MEMBER, "metrics", *words).wait_for_log("serving")
    with a.entered(), socket.create_connection((address, port)):  # This one never asks.
        status, text = get(a, address, port)
    assert (status, 'wgd_up{interface="wg0"} 1' in text) == (200, True)
    a.run(peer_program("promtool"), "check", "metrics", input=text)
    assert get(a, address, port, "/metricsx")[0] == 404
    with pytest.raises(ConnectionRefusedError):
        get(b, a.outer4, port)


@pytest.mark.parametrize(
    ("place", "status"), [("localhost:1", 2), ("99999", 2), ("192.0.2.9:1", 1)]
)
def test_a_bad_place_to_listen_is_named(a, place, status):
    result = a.wgctl("metrics", "--listen", place, check=False)
    assert (result.returncode, "listen" in result.stderr) == (status, True)


def test_each_engine_has_ids_of_its_own(a):
    texts = [f"[Interface]\nPrivateKey = {random_key()}\n" for _ in range(2)]
    engines = [Wgd(a, text, name=f"wg{n}").start().engine for n, text in enumerate(texts)]
    for field in "Uid", "Gid":
        first, second = ({int(n) for n in status_field(pid, field).split()} for pid in engines)
        assert first.isdisjoint(second)
        assert min(first | second) > 1 << 30


def test_status_says_that_an_older_program_runs(a, b):
    old = Wgd(a, config(a, peer(b)), program=peer_program("wgd-release") / "wgd").start()
    assert "restart it: it runs 0.1.0" in old.wgctl("status")
    old.stop()
    assert "restart" not in Wgd(a, config(a, peer(b))).start().wgctl("status")
