"""wgd in a root that has nothing else, its tarball, and its build on other systems."""

import json
import os
import re
import shutil
import signal
import stat
import subprocess

import pytest

from lab import PORT, ROOT, Wgd, built, config, peer, tcp_transfer, wait_for_ping, wait_until
from lab.dns import NameServer
from lab.host import children
from lab.paths import TCP_PORT
from lab.tarball import furnish, unpack


def copy_build(root):
    for name in "wgd", "wgctl":
        shutil.copy(built(name), root)
        listed = subprocess.run(["ldd", built(name)], capture_output=True, text=True).stdout
        for library in re.findall(r"/\S+", listed):
            subprocess.run(["cp", "--parents", "-L", library, root], check=True)


def copy_tarball(root):
    shutil.copytree(unpack("x86_64", root.parent) / "bin", root, symlinks=True, dirs_exist_ok=True)


@pytest.mark.parametrize("copy", [copy_build, pytest.param(copy_tarball, marks=pytest.mark.full)])
def test_an_empty_root_runs_a_rosenpass_tunnel(a, b, copy):
    root = a.directory / "root"
    (root / "dev/net").mkdir(parents=True)
    os.mknod(root / "dev/net/tun", stat.S_IFCHR | 0o600, os.makedev(10, 200))
    copy(root)
    furnish(root, a, peer(b, Endpoint=f"hub.example:{PORT}"), TcpListenPort=TCP_PORT)
    Wgd(b, config(b, peer(a, Endpoint=None))).start()
    with NameServer(a, "127.0.0.1", {"hub.example": [b.outer4]}):
        wgd = a.spawn("chroot", root, "/wgd", "-c", "/wg0.conf")
        wait_for_ping(a, b.inner4)
    tcp_transfer(a, b, b.inner6)
    (status,) = json.loads(a.run("chroot", root, "/wgctl", "status", "--json").stdout)
    assert "rosenpass" in status["peers"][0]["layers"]
    assert all(status["sandbox"].values())
    for child in children(wgd.pid):
        os.kill(child, signal.SIGKILL)
    wait_until(lambda: len(children(wgd.pid)) >= 2, "a new engine and a new doorman")
    wait_for_ping(a, b.inner4)
    assert wgd.stop() == 0
    assert not a.has_link()
    a.run("chroot", root, "/wgctl", "init", "wg1", "--address", "10.9.0.1/24")


@pytest.mark.full
def test_the_tarball_installs_over_a_running_tunnel_and_removes_itself(a, b):
    top, prefix = unpack("x86_64", a.directory), "/run/opt"
    a.run(top / "install", prefix)
    a.sh("getent group wgd-status")
    unit = a.path(f"{prefix}/lib/systemd/system/wgd@.service").read_text()
    assert f"ExecStart={prefix}/bin/wgd " in unit
    licences = {path.name for path in a.path(f"{prefix}/share/doc/wgd/licenses").iterdir()}
    assert {"libmnl", "libseccomp", "qrencode", "musl", "libmceliece"} <= licences
    Wgd(b, config(b, peer(a))).start()
    wgd = Wgd(a, config(a, peer(b)), program=f"{prefix}/bin/wgd").start()
    a.run(top / "install", prefix)
    wgd.kill_engine()
    wait_for_ping(a, b.inner4)
    assert "wg0 is running" in a.run(top / "install", "--remove", prefix, check=False).stderr
    wgd.stop()
    a.run(top / "install", "--remove", prefix)
    assert a.sh(f"find {prefix} ! -type d") == ""


def cmake(host, *words, **env):
    return host.run("cmake", *words, check=False, env=env)


def test_cmake_names_all_that_is_missing(a):
    nothing = f"-DCMAKE_FIND_ROOT_PATH={a.directory}", "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY"
    crossing = "-DCMAKE_SYSTEM_NAME=Linux"
    said = cmake(a, "-S", ROOT, "-B", "tree", crossing, *nothing, PKG_CONFIG_LIBDIR="/none").stderr
    for name in "libsodium>=1.0.18", "libmnl", "libcares", "libev", "-DWGD_BUILD_MCELIECE=ON":
        assert name in said


def test_a_source_with_another_hash_is_refused(a):
    mirror = a.directory / "pool/main/libm/libmceliece"
    mirror.mkdir(parents=True)
    (mirror / "libmceliece_0~20241009.orig.tar.gz").write_text("another")
    words = "-DNAME=libmceliece", "-DINTO=tree", "-P", ROOT / "cmake/sources.cmake"
    result = cmake(a, *words, WGD_SOURCES="sources", WGD_DEBIAN_MIRROR=f"file://{a.directory}/")
    assert (result.returncode, "SHA-256" in result.stderr) == (1, True)
    assert not (a.directory / "tree").exists()


@pytest.mark.parametrize("system", ["Ubuntu", "Alpine"])
def test_bootstrap_gets_as_far_as_cmake_on_other_systems(a, system):
    tree = a.directory / "tree"
    for name in "bootstrap", "scripts":
        a.sh(f"mkdir -p {tree}/cmake /run/tools; cp -r {ROOT / name} {tree}")
    a.sh(f"rm /etc/os-release; echo 'NAME={system}; VERSION_ID=\"24.04\"' >/etc/os-release")
    a.sh("ln -s $(which bash cat dirname grep nproc realpath sed uname) /run/tools")
    stubs = {"/run/tools/cmake": "echo configured", "tree/cmake/build-mceliece": "echo built"}
    if system == "Ubuntu":
        stubs |= {
            "/run/tools/apt-get": "",
            "/run/tools/apt-cache": "echo '  Candidate: 0~20230612-4'",
            "/run/tools/dpkg-query": "echo installed",
        }
        a.sh("ln -s $(which dpkg) /run/tools")
    for path, script in stubs.items():
        a.write(path, f"#!/bin/sh\n{script}\n", 0o755)
    a.run("mount", "-t", "tmpfs", "tmpfs", "/usr/include")
    result = a.run(tree / "bootstrap", "build", env={"PATH": "/run/tools"})
    assert re.search("built.*configured", result.stdout, re.DOTALL)
    assert ("libsodium-dev" in result.stderr) == (system == "Alpine")
