"""wgd-keys@.service under a real systemd: keys to files, and to a device of the kernel's."""

import json

import pytest

from lab import Rosenpass, Wgd, config, peer, ping, render, wait_for_ping, wait_until

pytestmark = pytest.mark.full

UNIT = "wgd-keys@rp.service"
FILE = "/etc/wgd/rp.conf"
SOCKET = "/run/wgd-keys/rp/rp.sock"
KEY_FILE = "/run/wgd-keys/rp/a.key"
OWN = {
    "RosenpassSecretKey": "%d/pqsk",
    "RosenpassPublicKey": "%d/pqpk",
    "RosenpassListenPort": Rosenpass.PORT,
}


@pytest.fixture
def keyed(a, b, installed):
    """Our key pair is where only root can read it."""
    installed.copy(b.keys.pqsk, "/etc/wgd/rp/pqsk")
    installed.copy(b.keys.pqpk, "/etc/wgd/rp/pqpk")
    installed.write("/etc/wgd/a.pqpk", a.keys.pqpk.read_bytes(), 0o644)
    installed.sh("chmod 700 /etc/wgd/rp")
    return installed


def test_a_dynamic_user_exchanges_keys_with_stock_rosenpass(a, b, keyed):
    theirs = {"RosenpassPublicKey": "a.pqpk", "RosenpassKeyOut": KEY_FILE}
    keyed.write(FILE, render(OWN), 0o644)
    keyed.run("systemctl", "start", UNIT)
    assert keyed.sh(f"ps -o uid= {keyed.unit(UNIT, 'MainPID')}") != "0"
    (status,) = json.loads(keyed.sh(f"wgctl status --json --socket {SOCKET}"))
    assert {layer for layer, active in status["sandbox"].items() if not active} <= {"user"}

    keyed.write(FILE, render(OWN, theirs), 0o644)
    keyed.run("systemctl", "reload", UNIT)
    stock = Rosenpass(a, b, endpoint=b.endpoint(4, Rosenpass.PORT))
    wait_until(
        lambda: stock.key and keyed.succeeds(f"grep -Fx '{stock.key}' {KEY_FILE}"), "one key"
    )
    assert keyed.sh(f"stat -c %a {KEY_FILE}") == "600"

    keyed.run("systemctl", "stop", UNIT)
    last = keyed.sh(f"cat {KEY_FILE}")
    assert len(last) == len(stock.key) and last != stock.key


def test_the_sidecar_keys_a_kernel_device(a, b, keyed):
    keyed.kernel_wireguard(config(b, peer(a, pq=False)))
    theirs = {"PublicKey": a.keys.public, "RosenpassPublicKey": "a.pqpk"}
    keyed.write(FILE, render(OWN | {"RosenpassDevice": "wg0"}, theirs), 0o640)
    keyed.run("chgrp", "wgd", FILE)
    keyed.add_drop_in(UNIT, "AmbientCapabilities")
    keyed.run("systemctl", "start", UNIT)
    keys = [keyed.preshared_key()]
    assert keys != ["(none)"], "the device works without Rosenpass until the first exchange"

    key_file = a.directory / "exchanged"
    sidecar = peer(b, RosenpassEndpoint=b.endpoint(4, Rosenpass.PORT), RosenpassKeyOut=key_file)
    wgd = Wgd(a, config(a, sidecar)).start()
    wait_for_ping(a, b.inner4, timeout=60)
    for _ in range(2):
        wgd.rekey()
        wait_until(lambda: keyed.preshared_key() == key_file.read_text().strip(), "one key")
        keys.append(keyed.preshared_key())
        assert ping(a, b.inner4, count=5) == 5

    keyed.run("systemctl", "stop", UNIT)
    keys.append(keyed.preshared_key())
    assert "(none)" not in keys and len(set(keys)) == 4
