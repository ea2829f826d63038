"""Too much input is refused quickly, and a bad control client harms nobody else."""

import base64
import socket
from contextlib import ExitStack, suppress

import pytest

from lab import (
    Stream,
    Wgd,
    built,
    config,
    peer,
    ping,
    random_key,
    tunnel,
    wait_for_ping,
    wait_until,
)
from lab.usage import cpu_seconds, descriptors, heap_kib

MEMORY_CAP = ["prlimit", f"--as={256 << 20}"]
GIGABYTE = 1 << 30


@pytest.mark.parametrize(
    "make",
    [
        "truncate -s 1G wg0.conf",
        "ln -s /dev/zero wg0.conf",
        "mkfifo wg0.conf; (yes | tr -d '\\n' | head -c 1G >wg0.conf) >/dev/null 2>&1 &",
    ],
    ids=["a gigabyte", "a device", "an endless line"],
)
def test_an_oversized_file_is_refused_within_a_second_of_work(lab, make):
    host = lab.host()
    host.sh(make)
    result = host.run(
        *MEMORY_CAP, "--cpu=1", built("wgd"), "-c", "./wg0.conf", "--check", check=False
    )
    assert result.returncode == 2
    assert "wg0.conf" in result.stderr
    assert "memory" not in result.stderr


def test_a_file_of_100000_peers_is_read_without_quadratic_work(a, b):
    crowd = [
        {"PublicKey": random_key(), "AllowedIPs": f"fd01::{n >> 16:x}:{n & 0xFFFF:x}"}
        for n in range(100_000)
    ]
    text = config(a, *crowd, peer(b, pq=False), Table="off")
    # Work that grew with the square of the size would take far longer than this.
    result = a.run("prlimit", "--cpu=5", built("wgd"), "-c", a.write("big.conf", text), "--check")
    assert result.stdout.count("[Peer]") == 100_001


@pytest.mark.parametrize(
    "filler", [b"x", b"allowed_ip=10.1.0.0/16\n", b"fwmark=1\n"], ids=["line", "prefixes", "errors"]
)
def test_an_endless_request_is_refused_within_a_second_of_work(a, b, filler):
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    wgd = Wgd(a, config(a, peer(b)), wrapper=MEMORY_CAP).start()
    wait_for_ping(a, b.inner4)
    before, work = a.wg("showconf", "wg0"), cpu_seconds(wgd.engine)
    chunk = filler * (65536 // len(filler))
    with wgd.connect() as client, pytest.raises(ConnectionError):
        client.sendall(f"set=1\npublic_key={base64.b64decode(random_key()).hex()}\n".encode())
        for _ in range(GIGABYTE // len(chunk)):
            client.sendall(chunk)
    assert cpu_seconds(wgd.engine) - work < 1
    assert a.wg("showconf", "wg0") == before
    assert ping(a, b.inner4)


@pytest.mark.parametrize(
    "sent",
    [b"", b"set=1\nreplace_peers=true\nlisten_p", b"get=1\n\n" * 2000, b"events=1\n\n"],
    ids=["nothing", "half a request", "requests whose replies it never reads", "events"],
)
def test_clients_that_stall_and_then_vanish_harm_nobody(a, b, sent):
    wgd, _ = tunnel(a, b)
    open_before, heap = len(descriptors(wgd.engine)), heap_kib(wgd.engine)
    with Stream(a, b, b.inner4) as stream:
        with ExitStack() as clients:
            for _ in range(8):
                clients.enter_context(wgd.connect()).sendall(sent)
            wgd.rekey()
            a.wg("set", "wg0", "peer", b.keys.public, "persistent-keepalive", 25)
            assert heap_kib(wgd.engine) - heap < 16 << 10
        wait_until(lambda: len(descriptors(wgd.engine)) <= open_before, "the clients to be dropped")
    assert stream.lost == []
    assert wgd.peer()["persistent_keepalive"] == 25


@pytest.mark.parametrize(
    "request_", ["reload=1\n\n", "rekey=1\npublic_key={key}\n\n", "status=1\n\n"]
)
def test_a_client_may_vanish_before_its_reply(a, b, request_):
    wgd, _ = tunnel(a, b)
    for _ in range(20):
        with wgd.connect() as client:
            client.sendall(request_.format(key=base64.b64decode(b.keys.public).hex()).encode())
    wgd.reload(wgd.file.read_text())
    wgd.rekey()


def test_a_crowd_of_idle_clients_does_not_lock_wg_out(a, b):
    wgd, _ = tunnel(a, b)
    with ExitStack() as clients:
        for _ in range(500):
            client = clients.enter_context(socket.socket(socket.AF_UNIX))
            client.settimeout(1)
            with suppress(BlockingIOError):
                client.connect(str(a.path(wgd.socket_path)))
        assert ping(a, b.inner4)
        assert a.wg("show", "wg0", "peers") == b.keys.public


def test_a_flood_of_requests_loses_no_packet(a, b):
    wgd, _ = tunnel(a, b)
    with (
        Stream(a, b, b.inner4, 0.002) as stream,
        wgd.connect() as client,
        client.makefile() as lines,
    ):
        for _ in range(40):
            client.sendall(b"get=1\n\nstatus=1\n\n" * 100)
            replies = (line for line in lines if line.startswith("errno="))
            assert [next(replies) for _ in range(200)] == ["errno=0\n"] * 200
    assert stream.received
    assert stream.lost == []
