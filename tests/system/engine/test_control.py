"""docs/control.md is a promise to other programs, so a real daemon is held to it."""

import errno
import json
import re
from base64 import b64decode

from lab import ROOT, Wgd, config, peer, ping, render, tunnel, wait_for_ping, wait_until
from lab.network import dropping

PAGE = (ROOT / "docs/control.md").read_text()


def rows(title):
    """The names in each cell of the table with this heading."""
    table = re.search(rf"^\| {title} \|.*\n.*\n((?:\|.*\n)+)", PAGE, re.MULTILINE)[1]
    cells = (line.split("|")[1:-1] for line in table.splitlines())
    return [[re.findall(r"`([^`]+)`", cell) for cell in row] for row in cells]


def documented(title):
    return {name for row in rows(title) for name in row[0]}


def fields(status):
    return set(status) - {"rosenpass"} | {f"rosenpass.{name}" for name in status["rosenpass"]}


def key_line(host):
    return f"public_key={b64decode(host.keys.public).hex()}"


def refusal(number):
    return f"errno={-number}"


def test_status_has_exactly_the_documented_fields(a, b):
    status = tunnel(a, b)[0].status()
    assert fields(status.pop("peers")[0]) == documented("peer")
    assert set(status) == documented("interface")
    inner = {row[0][0]: set(row[1]) for row in rows("interface")}
    assert set(status["offloads"]) == inner["offloads"]
    assert set(status["sandbox"]) == inner["sandbox"]
    assert status["cipher"] in inner["cipher"]
    assert {layer: set(counts) for layer, counts in status["drops"].items()} == {
        layer: documented(layer) for layer in ("wireguard", "rosenpass", "engine")
    }


def test_every_reason_is_documented():
    source = (ROOT / "daemon/node/status.c").read_text()
    names = set(re.findall(r'\[REASON_\w+\] =\s+\{"(\w+)"', source))
    assert names - {"none"} == documented("reason")


def test_events_have_the_documented_fields(a, b):
    server = Wgd(b, config(b, peer(a, Endpoint=None))).start()
    with server.connect() as client, client.makefile() as lines:
        # The reply to the first request shows that the second, sent with it, has been read.
        client.sendall(b"set=1\n\nevents=1\n\n")
        assert lines.readline() + lines.readline() == "errno=0\n\n"
        caller = Wgd(a, config(a, peer(b))).start()
        wait_for_ping(a, b.inner4)
        with dropping("meta length > 1400", a):
            ping(b, a.inner4, "-s", 1392, wait=1)
            wait_until(lambda: server.peer()["path_mtu"], "the path to be measured")
        caller.stop()
        Wgd(a, config(a, peer(b), Hybrid="false")).start()
        seen = set()
        while seen != documented("event"):
            event = json.loads(lines.readline().removeprefix("event="))
            assert set(event) == {"time", "interface", "event", "peer"}
            assert fields(event["peer"]) == documented("peer") - {"allowed_ips"}
            seen.add(event["event"])


def test_rekey_names_what_is_in_its_way(lab, a, b):
    classical, stranger = lab.host(), lab.host()
    daemon = Wgd(a, config(a, peer(b, Endpoint=None), peer(classical, pq=False))).start()
    assert daemon.request("rekey=1") == [refusal(errno.EINVAL)]
    assert daemon.request("rekey=1", key_line(stranger)) == [refusal(errno.ENOENT)]
    assert daemon.request("rekey=1", key_line(classical)) == [refusal(errno.ENOTSUP)]
    assert daemon.request("rekey=1", key_line(b)) == [refusal(errno.EDESTADDRREQ)]
    a.ip("link set wg0 down")
    daemon.wait_for(b, reason="link_down")
    assert daemon.request("rekey=1", key_line(b)) == [refusal(errno.ENETDOWN)]


def test_rekey_gives_up_on_a_silent_peer(a, b):
    daemon = Wgd(a, config(a, peer(b))).start()
    assert daemon.request("rekey=1", key_line(b)) == [refusal(errno.ETIMEDOUT)]


def test_faulty_requests(a):
    daemon = Wgd(a, config(a)).start()
    assert daemon.request("nonsense=1") == []
    assert daemon.request("status=1", "x=1") == [refusal(errno.EINVAL)]
    assert daemon.request("rekey=1", "x") == [refusal(errno.EPROTO)]
    assert daemon.request("rekey=1", "public_key=x") == [refusal(errno.EINVAL)]
    daemon.file.write_text("[Interface]\nMTU = x\n")
    error, number = daemon.request("reload=1")
    assert error.startswith(f"error={daemon.file}:2: ")
    assert number == refusal(errno.EINVAL)


def test_keys_only_has_no_tunnel_to_describe_or_set(a, b):
    own = {"RosenpassSecretKey": a.keys.pqsk, "RosenpassPublicKey": a.keys.pqpk}
    its = {"RosenpassPublicKey": b.keys.pqpk, "RosenpassKeyOut": "key"}
    daemon = Wgd.keys_only(a, render(own, its)).start()
    status = daemon.status()
    assert [status[name] for name in ("public_key", "listen_port", "fwmark", "mtu")] == [None] * 4
    assert status["up"] and status["keys_only"] and status["rosenpass_port"]
    assert daemon.request("set=1") == [refusal(errno.ENOTSUP)]
