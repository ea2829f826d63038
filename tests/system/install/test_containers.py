"""The image, run as the guide's Compose files say."""

import re
import shlex

import pytest
from container import Container, Image

from lab import ROOT, Wgd, config, peer, ping, tcp_transfer, wait_for_ping, wait_until
from lab.dns import NameServer
from lab.leaks import RESOLVER, leaks
from lab.network import WORLD, route_by_default
from lab.tarball import furnish

pytestmark = pytest.mark.full

GUIDE = (ROOT / "docs/guides/containers.md").read_text()


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return Image(tmp_path_factory.mktemp("image"))


@pytest.fixture(scope="module")
def services():
    yaml = pytest.importorskip("yaml")
    files = [yaml.safe_load(text) for text in re.findall(r"```yaml\n(.*?)```", GUIDE, re.DOTALL)]
    return files[0]["services"] | files[1]["services"]


def typed_after(lead):
    return shlex.split(re.search(rf"docker compose {lead} ([^>\n]*)", GUIDE)[1])


def test_a_sidecar_routes_through_a_hub(lab, image, services):
    router, server, client = lab.lan(3)
    router.ip(f"addr add {WORLD[4]} dev lo")
    for host in server, client:
        route_by_default(host, router)
    client.write("/etc/resolv.conf", f"nameserver {router.outer4}\n", 0o644)

    hub = Container(server, image, services["hub"])
    hub.run(*typed_after("run --rm hub"))
    hub.up()
    wait_until(hub.is_healthy, "a healthy hub")
    client.write("wg0.token", hub.exec(*typed_after("exec hub")).stdout, 0o444)

    # The app has the same network, which here is the host's.
    assert services["app"]["network_mode"] == "service:vpn"
    sidecar = Container(client, image, services["vpn"])
    router.nft(
        "table ip t { chain in { type filter hook input priority 0; "
        f"ip daddr {WORLD[4]} ip saddr != {server.outer4} drop; }}; }}"
    )
    with NameServer(router, router.outer4, {"vpn.example.org": [server.outer4]}):
        for _ in range(2):
            sidecar.root = image.new_root()
            sidecar.up()
            wait_until(sidecar.is_healthy, "a healthy sidecar")
            assert sidecar.resolv_conf.read_text().startswith(f"nameserver {RESOLVER}\n#")
            tcp_transfer(client, router, WORLD[4])
            assert sidecar.stop() == 0
            assert not leaks(client, router, *WORLD.values())
    assert hub.stop() == 0
    assert not server.has_link()


def test_a_file_comes_from_a_secret(a, b, image, services):
    furnish(a.directory, a, peer(b))
    secrets = ["wg0.conf", "key0", "key1", "key2"]
    container = Container(a, image, services["hub"] | {"secrets": secrets})
    Wgd(b, config(b, peer(a))).start()
    container.up()
    wait_for_ping(a, b.inner4)
    assert container.stop() == 0
    assert not ping(a, b.inner4, wait=0.5)


def test_it_stops_in_the_middle_of_a_join(a, b, image, services):
    b.wgctl("init", "wg0", "--address", "10.7.0.1/24", "--endpoint", b.endpoint())
    a.write("wg0.token", b.wgctl("invite", "wg0", "app").stdout)
    container = Container(a, image, services["vpn"])
    container.up()
    container.process.wait_for_log("Calling the inviter")
    assert not container.is_healthy()
    assert container.stop() == 0
