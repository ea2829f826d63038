"""What cannot work gets one clear line, and changes nothing."""

import signal

import pytest

from lab import PORT, Wgd, built, config, outside_data, peer, ping, tunnel
from lab.network import snapshot
from lab.users import AS_NOBODY, give_files_to_nobody, install_wgd

REFUSED = ["amnezia", "apps", "emptypsk", "lostpeer", "noport", "prefix", "shortkey", "wrongsec"]


def refusal(wgd, status):
    """Starts the daemon, which must fail without a trace. Returns the line that it printed."""
    before = snapshot(wgd.host)
    assert wgd.spawn().process.wait() == status, wgd.log
    assert snapshot(wgd.host) == before
    (line,) = wgd.log.splitlines()
    return line


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_sample_names_its_line(lab, name):
    samples = outside_data("configs/refuse")
    wgd = Wgd(lab.host(), "")
    wgd.file.write_bytes((samples / f"{name}.conf").read_bytes())
    number, word = (samples / f"{name}.expect").read_text().split()
    line = refusal(wgd, 2)
    assert line.startswith(f"{wgd.file}:{number}: ")
    assert word in line.lower()


def test_a_bad_file_runs_no_hook_and_repeats_no_secret(a):
    wgd = Wgd(a, config(a, PrivateKey=a.keys.private[:-1], PreUp="touch ran"))
    line = refusal(wgd, 2)
    assert line.startswith(f"{wgd.file}:2: ")
    assert a.keys.private[:20] not in line
    assert not (a.directory / "ran").exists()


def test_a_missing_file(a):
    wgd = Wgd(a, "")
    wgd.file.unlink()
    assert "wg0.conf: No such file" in refusal(wgd, 2)


@pytest.mark.parametrize("key", ["RosenpassSecretKey", "RosenpassPublicKey"])
@pytest.mark.parametrize(("size", "said"), [(None, "No such file"), (1000, "1000")])
def test_a_missing_or_wrong_sized_key_file(a, b, key, size, said):
    if size:
        a.write("the-key", "x" * size)
    line = refusal(Wgd(a, config(a, peer(b), **{key: "the-key"})), 2)
    assert "the-key" in line
    assert said in line


def test_no_permission(lab, a):
    wgd = Wgd(a, config(a), wrapper=AS_NOBODY, program=install_wgd(a))
    give_files_to_nobody(lab)
    line = refusal(wgd, 1)
    assert "CAP_NET_ADMIN" in line or "root" in line


def test_no_tun_device(a):
    a.sh("mount -t tmpfs tmpfs /dev/net")
    assert "/dev/net/tun" in refusal(Wgd(a, config(a)), 1)


@pytest.mark.parametrize("keys", [{}, {"ListenPort": None, "RosenpassListenPort": PORT}])
def test_a_port_in_use(a, b, keys):
    Wgd(a, config(a, Address=None), name="wg1").start()
    line = refusal(Wgd(a, config(a, peer(b), **keys)), 1)
    assert str(PORT) in line
    assert "in use" in line


def test_a_second_daemon_leaves_the_first_alone(a, b):
    client, _ = tunnel(a, b)
    assert "wg0" in refusal(Wgd(a, client.file.read_text()), 1)
    assert ping(a, b.inner4)


def test_a_link_that_is_not_ours_is_left_alone(a):
    a.ip("tuntap add wg0 mode tun")
    wgd = Wgd(a, config(a))
    assert "wg0" in refusal(wgd, 1)
    a.run(built("wgd"), "-c", wgd.file, "--down", check=False)
    assert a.has_link()


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["--nonsense"],
        ["-c"],
        ["wg0", "wg1"],
        ["wg0.conf"],
        ["-c", "typo.conf", "--down"],
        ["-c", "x.conf", "--check", "--down"],
    ],
)
def test_wrong_usage(lab, words):
    result = lab.host().run(built("wgd"), *words, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr


def test_check_needs_no_root_and_no_dns_and_hides_secrets(lab, a, b):
    file = a.write("wg0.conf", config(a, peer(b, Endpoint="vpn.example.net:1")), 0o644)
    program = install_wgd(a)
    give_files_to_nobody(lab)
    result = a.run(*AS_NOBODY, program, "-c", file, "--check")
    assert "vpn.example.net:1" in result.stdout
    assert a.keys.private not in result.stdout
    assert "wg0.conf" in result.stderr  # Others can read it.
    assert not a.has_link()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_leaves_nothing_behind(a, b, number):
    before = snapshot(a)
    client, _ = tunnel(a, b)
    assert client.process.stop(number) == 0
    assert client.notified("STOPPING=1")
    assert snapshot(a) == before
    assert a.sh("ss -Hlun; pgrep wgd || true") == ""


AS_SERVICE = ["sh", "-c", 'SYSTEMD_EXEC_PID=$$ exec "$@"', "service"]


def test_systemd_is_told_not_to_undo_a_stop_whose_hook_fails(a):
    wgd = Wgd(a, config(a, PreDown="false"), wrapper=AS_SERVICE).start()
    assert wgd.process.stop() == 2
    assert not a.has_link()


def test_systemd_is_told_not_to_undo_a_stop_during_a_start_after_a_crash(a):
    hooks = ["kill -9 $PPID", "kill $PPID; sleep 5"]
    wgd = Wgd(a, config(a, PostUp=hooks), wrapper=AS_SERVICE)
    wgd.spawn().process.wait()
    assert wgd.spawn().process.wait() == 2
    assert not a.has_link()


def test_systemd_is_told_not_to_repeat_the_hooks_of_a_failed_start(a):
    wgd = Wgd(a, config(a, PostUp=["true", "false"]), wrapper=AS_SERVICE)
    assert wgd.spawn().process.wait() == 2
