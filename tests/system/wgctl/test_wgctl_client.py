"""wgctl's command line and output, against a scripted socket. None of this needs root."""

import base64
import json
import os
import pty
import re
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from lab import ROOT, built, peer_program

HOSTILE = ['a"b\\', "a\nb\r", "$(touch x) `y` ../z", "\x1b[2J\x1b]0;t\x07", "\x9b2J", "\u202eab"]


def wgctl(*words, **options):
    options.setdefault("stdout", subprocess.PIPE)
    command = [built("wgctl"), *words]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, timeout=60, **options)


def make_peer(number, name=None, **fields):
    return {
        "public_key": base64.b64encode(number.to_bytes(32)).decode(),
        "name": name,
        "endpoint": "192.0.2.2:51820",
        "allowed_ips": [],
        "protection": "post-quantum",
        "reason": None,
        "rx_bytes": 2048,
        "tx_bytes": 100,
        "rosenpass": {"enabled": True, "required": True, "exchanges": 7, "key_age": 65},
    } | fields


def status_reply(peers):
    interface = {"name": "wg0", "up": True, "drops": {"wireguard": {"replay": 3}}}
    lines = [f"interface={json.dumps(interface)}", *(f"peer={json.dumps(p)}" for p in peers)]
    return "\n".join([*lines, "errno=0", "", ""])


class Scripted:
    """Answers each request with the reply that is set for its first word, and hangs up."""

    def __init__(self, path):
        self.path = path
        self.replies = {}
        self.requests = []
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(str(path))
        self.listener.listen()

    def serve(self, *peers, **replies):
        self.replies = {"status": status_reply(peers)} | replies
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self):
        with suppress(OSError):
            while True:
                with self.listener.accept()[0] as client:
                    self.requests.append(client.recv(4096).decode())
                    client.sendall(self.replies[self.requests[-1].split("=")[0]].encode())

    def wgctl(self, *words, **options):
        return wgctl(*words, "--socket", self.path, **options)


@pytest.fixture
def daemon():
    with tempfile.TemporaryDirectory() as short_path:
        made = Scripted(Path(short_path, "wg0.sock"))
        yield made
        with suppress(OSError):
            made.listener.shutdown(socket.SHUT_RDWR)
        made.listener.close()


def command_names():
    listing = wgctl("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [line[2:14].strip() for line in listing.splitlines()]


def test_every_command_has_help_with_an_example():
    assert {"keygen", "status", "doctor"} <= set(command_names())
    for name in command_names():
        result = wgctl(*name.split(), "--help")
        assert result.returncode == 0
        assert f"wgctl {name}" in result.stdout.split("Examples:")[1]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "Usage"),
        (["nonsense"], "unknown command"),
        (["status", "--nonsense"], "unknown option --nonsense"),
        (["status", "--json=1"], "takes no value"),
        (["status", "--socket"], "needs a value"),
        (["status", "--json", "--json"], "twice"),
        (["status", "a", "b"], "unexpected argument"),
        (["status", "../x"], "not an interface name"),
        (["rekey"], "name an interface"),
        (["keygen"], "takes DIR"),
    ],
)
def test_wrong_usage_is_status_2(words, complaint):
    result = wgctl(*words)
    assert (result.returncode, result.stdout) == (2, "")
    assert complaint in result.stderr


def test_output_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "w") as full:
        assert wgctl("--version", stdout=full).returncode == 1


def test_keygen_writes_the_formats_of_rp(tmp_path):
    assert wgctl("keygen", tmp_path / "k", umask=0).returncode == 0
    found = {
        f.name: (f.stat().st_size, f.stat().st_mode & 0o777) for f in (tmp_path / "k").iterdir()
    }
    assert found == {
        "wgsk": (45, 0o600),
        "wgpk": (45, 0o644),
        "pqsk": (13568, 0o600),
        "pqpk": (524160, 0o644),
    }
    public = subprocess.check_output(["wg", "pubkey"], input=(tmp_path / "k/wgsk").read_bytes())
    assert public == (tmp_path / "k/wgpk").read_bytes()


@pytest.mark.parametrize("name", ["wgsk", "pqpk"])
def test_keygen_writes_nothing_beside_an_existing_key(tmp_path, name):
    (tmp_path / name).write_text("precious")
    assert wgctl("keygen", tmp_path).returncode == 1
    assert {f.name: f.read_text() for f in tmp_path.iterdir()} == {name: "precious"}


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        ("", "another WireGuard implementation"),
        ("errno=5\n\n", "another WireGuard implementation"),
        ("interface={\nerrno=0\n\n", "malformed"),
        ("peer={}\nerrno=0\n\n", "malformed"),
        ("interface={}\npeer={", "closed the connection"),
    ],
)
def test_a_bad_reply_gets_one_clear_line(daemon, reply, complaint):
    daemon.serve(status=reply)
    result = daemon.wgctl("status")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert complaint in result.stderr


def test_an_endless_line_is_refused(daemon):
    daemon.serve(status="x" * (65 << 20))
    assert "longer than 64 MiB" in daemon.wgctl("status").stderr


def test_a_stale_or_missing_socket_is_named(daemon):
    daemon.listener.close()
    assert "has died" in daemon.wgctl("status").stderr
    daemon.path.unlink()
    assert "not running" in daemon.wgctl("status").stderr


def test_a_hung_daemon_is_given_up_on(daemon):
    result = daemon.wgctl("check")
    assert result.returncode == 1
    assert "stopped or hung" in result.stderr


def test_ten_thousand_peers_are_all_shown(daemon):
    peers = [make_peer(number) for number in range(10_000)]
    daemon.serve(*peers)
    assert json.loads(daemon.wgctl("status", "--json").stdout)[0]["peers"] == peers
    assert daemon.wgctl("status").stdout.count("post-quantum") == len(peers)


def test_status_shows_each_column_and_the_reason(daemon):
    blocked = make_peer(2, "b", protection="none", reason="idle", reason_text="it is resting")
    daemon.serve(
        make_peer(1, "a", allowed_ips=["10.9.0.0/24", "10.0.0.2/32"], heard_age=3), blocked
    )
    _, _, first, second = (" ".join(x.split()) for x in daemon.wgctl("status").stdout.splitlines())
    assert first == "a 10.0.0.2 192.0.2.2:51820 post-quantum 3s 2.0 KiB 100 B"
    assert second.endswith(" it is resting")
    assert "3s 1m05s - 7 2.0 KiB" in " ".join(daemon.wgctl("status", "--wide").stdout.split())


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_unless_it_is_declined(daemon, env, coloured):
    daemon.serve(make_peer(1))
    ours, its = pty.openpty()
    daemon.wgctl("status", stdout=its, env=env)
    assert (b"\x1b[32mpost-quantum" in os.read(ours, 4096)) == coloured
    os.close(ours)
    os.close(its)


@pytest.mark.parametrize("command", ["status", "check", "metrics", "events", "rekey", "reload"])
def test_hostile_names_stay_text_on_screen(daemon, command):
    peers = [
        make_peer(number, name, protection="none", reason=name, reason_text=name, endpoint=name)
        for number, name in enumerate(HOSTILE)
    ]
    events = [json.dumps({"event": "state", "interface": "wg0", "peer": p}) for p in peers]
    daemon.serve(
        *peers,
        events="".join(f"event={event}\n" for event in events),
        rekey="errno=-110\n\n",
        reload=f"error={HOSTILE[3]}{HOSTILE[4]}\nerrno=-22\n\n",
    )
    result = daemon.wgctl(command)
    shown = result.stdout + result.stderr
    assert "x1b[2J" in shown
    assert shown.replace("\n", "").isprintable()
    assert "a\nb" not in shown


@pytest.mark.parametrize("command", ["status", "check"])
def test_hostile_names_survive_json(daemon, command):
    daemon.serve(*(make_peer(number, name) for number, name in enumerate(HOSTILE)))
    text = daemon.wgctl(command, "--json").stdout
    assert text.isascii()
    assert [peer["name"] for peer in json.loads(text)[0]["peers"]] == HOSTILE


def test_promtool_accepts_metrics_with_hostile_names(daemon):
    daemon.serve(*(make_peer(number, name, reason=name) for number, name in enumerate(HOSTILE)))
    text = daemon.wgctl("metrics").stdout
    assert 'wgd_drops_total{interface="wg0",layer="wireguard",reason="replay"} 3\n' in text
    assert r'name="a\"b\\"} 2048' in text
    subprocess.run([peer_program("promtool"), "check", "metrics"], input=text.encode(), check=True)


def test_metrics_say_that_a_daemon_is_gone(daemon):
    daemon.listener.close()
    result = daemon.wgctl("metrics")
    assert result.returncode == 1
    assert 'wgd_up{interface="wg0"} 0\n' in result.stdout


@pytest.mark.parametrize(
    ("protection", "rosenpass", "status"),
    [
        ("post-quantum", {"enabled": True, "required": True}, 0),
        ("classical", {"enabled": True, "required": True}, 1),
        ("classical", {"enabled": True, "required": False}, 0),
        ("classical", {"enabled": False}, 0),
        ("none", {"enabled": False}, 1),
    ],
)
def test_check_demands_the_required_protection(daemon, protection, rosenpass, status):
    daemon.serve(make_peer(1, "good"), make_peer(2, protection=protection, rosenpass=rosenpass))
    assert daemon.wgctl("check").returncode == status
    assert daemon.wgctl("check", "wg0", "good").returncode == 0
    assert daemon.wgctl("check", "wg0", "missing").returncode == 1


def test_check_fails_with_no_peers(daemon):
    daemon.serve()
    assert daemon.wgctl("check").returncode == 1


def test_a_name_cannot_stand_in_for_a_key_or_for_two_peers(daemon):
    key = make_peer(4)["public_key"]
    peers = [make_peer(1, key), make_peer(2, "twin"), make_peer(3, "twin"), make_peer(4)]
    daemon.serve(*peers, rekey="errno=0\n\n")
    assert daemon.wgctl("rekey", "wg0", key).returncode == 0
    assert daemon.requests[-1] == f"rekey=1\npublic_key={4:064x}\n\n"
    assert "2 peers named" in daemon.wgctl("rekey", "wg0", "twin").stderr


def test_rekey_asks_once_for_every_rosenpass_peer(daemon):
    classical = make_peer(99, rosenpass={"enabled": False})
    daemon.serve(classical, *(make_peer(number) for number in range(20)), rekey="errno=0\n\n")
    assert daemon.wgctl("rekey").returncode == 0
    assert daemon.requests[1:] == [f"rekey=1\npublic_key={n:064x}\n\n" for n in range(20)]


def test_the_man_page_has_every_command_option_and_metric(daemon):
    page = (ROOT / "docs/man/wgctl.1.scd").read_text()
    daemon.serve()
    wanted = re.findall(r"# TYPE (\w+)", daemon.wgctl("metrics").stdout)
    for name in command_names():
        options = re.findall(r"^  (--[-a-z]+)", wgctl(*name.split(), "--help").stdout, re.M)
        wanted += [f"## {name} ", *(f"*{option}*" for option in options)]
    assert [word for word in wanted if word not in page] == []
