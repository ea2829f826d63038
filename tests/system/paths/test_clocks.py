"""Hosts whose clock is lost, or was far ahead.

A test may not set the machine's clock. A file from the future has the same effect as a clock that
has gone back, and faketime deceives the monitor alone.
"""

import shutil
import time

import pytest

from lab import Wgd, built, config, holds_for, peer, ping, wait_for_ping, wait_until
from lab.doctor import Report
from lab.network import WIREGUARD, dropping
from lab.programs import need_glibc

FILE = "/var/lib/wgd/wg0.clock"
YEAR = 366 * 86400


def fake(when):
    need_glibc("faketime cannot deceive it")
    return {
        "wrapper": ("env", "LD_PRELOAD=/usr/$LIB/faketime/libfaketime.so.1", f"FAKETIME={when}"),
        "env": {"FAKETIME_DONT_FAKE_MONOTONIC": "1"},
    }


def client_text(a, b):
    return config(a, peer(b, pq=False, PersistentKeepalive=25))


@pytest.fixture
def hub(a, b):
    return Wgd(b, config(b, peer(a, pq=False, Endpoint=None))).start()


def lose_power(wgd):
    wgd.kill()
    wgd.host.ip("link del wg0")
    shutil.rmtree(wgd.host.path("/run/wgd"))


@pytest.mark.parametrize("end", [Wgd.stop, lose_power])
def test_a_clock_that_goes_back_locks_nobody_out(a, b, hub, end):
    ahead = Wgd(a, client_text(a, b), **fake(f"+{20 * YEAR}")).start()
    wait_for_ping(a, b.inner4)
    end(ahead)
    for _ in range(2):
        wgd = Wgd(a, client_text(a, b)).start()
        wait_for_ping(a, b.inner4)
        assert hub.peer()["old_timestamp_age"] is None
        end(wgd)


def test_the_peer_names_the_cause_if_the_file_is_lost(a, b, hub):
    ahead = Wgd(a, client_text(a, b), **fake(f"+{YEAR}")).start()
    wait_for_ping(a, b.inner4)
    ahead.stop()
    a.path(FILE).unlink()
    b.ip("link set wg0 down")
    hub.wait_for(reason="link_down")  # The old session is over.
    b.ip("link set wg0 up")
    with dropping(WIREGUARD, a):  # As by a NAT. A call from the hub would mend it.
        Wgd(a, client_text(a, b)).start()
        hub.wait_for(reason="old_timestamp")
        hub.process.wait_for_log("its clock went back")
        assert "its clock went back" in hub.wgctl("status")
        wait_until(lambda: "peer_clock_went_back" in Report(b).causes, "doctor to say so", 40)


def test_a_clock_in_1970_is_shown(a, b, hub):
    Wgd(a, client_text(a, b)).start().stop()
    wgd = Wgd(a, client_text(a, b), **fake("@1970-01-02 00:00:00")).start()
    wait_for_ping(a, b.inner4)
    assert "the clock says 1970-01-02" in wgd.log
    assert "the clock is behind" in wgd.wgctl("status")
    assert Report(a).causes == {"clock_unset"}


def test_what_has_expired_stays_so_and_what_is_renewed_does_not(a, b):
    def text(seconds):
        when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + seconds))
        return config(b, peer(a, pq=False, Endpoint=None, Expires=when))

    soon = text(3600)
    lose_power(Wgd(b, soon, **fake("+3h")).start())
    hub = Wgd(b, soon).start()
    Wgd(a, client_text(a, b)).start()
    assert not ping(a, b.inner4, wait=1)
    assert hub.peer()["reason"] == "expired"
    hub.reload(text(7200))
    wait_for_ping(a, b.inner4)


def test_an_invitation_stays_expired(a, b):
    b.wgctl("init", "wg0", "--address", "10.7.0.1/24", "--endpoint", b.endpoint())
    token = b.wgctl("invite", "wg0", "laptop").stdout
    for options in fake("+2d"), {}:
        hub = Wgd(b, "", **options)
        hub.command[-1] = "/etc/wireguard/wg0.conf"
        hub.start()
        if options:
            hub.stop()
    assert "expired" in a.run(built("wgctl"), "join", "wg0", input=token, check=False).stderr


def test_the_file_is_seldom_written_and_may_be_damaged(a, b, hub):
    a.path(FILE).parent.mkdir()
    a.write(FILE, "stamp=99999999999999999999999\nreserve\n\0\xff")
    wgd = Wgd(a, client_text(a, b)).start()
    wait_for_ping(a, b.inner4)
    written = a.path(FILE).stat()
    wgd.kill_engine()
    wgd.reload(client_text(a, b))
    holds_for(lambda: a.path(FILE).stat().st_mtime_ns == written.st_mtime_ns, "the file", 7)


def test_the_file_is_beside_the_configuration_if_var_is_in_memory(a, b):
    a.run("mount", "-t", "tmpfs", "tmpfs", "/var/lib")
    Wgd(a, client_text(a, b)).start()
    wait_until((a.directory / ".wg0.clock").exists, "the file")
