"""Bash completion, driven the way that readline drives it."""

import shlex
from pathlib import Path

import pytest

from lab import ROOT, Unavailable, Wgd, built, config, random_key

LIBRARY = Path("/usr/share/bash-completion/bash_completion")
NAMES = ["laptop", "$(touch pwned)", 'a "b" c\\d', "büro"]


def complete(host, program, *words):
    if not LIBRARY.exists():
        raise Unavailable("bash-completion is not installed")
    script = f"""
        . {LIBRARY}; . {ROOT}/completion/{program}.bash
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE=$* COMP_POINT=${{#COMP_LINE}}
        _{program}; printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    result = host.run("bash", "-c", script, "-", built(program), *words, env={"LC_ALL": "C.UTF-8"})
    return set(shlex.split(result.stdout))


@pytest.fixture
def host(lab):
    return lab.host()


def test_commands_and_options(host):
    assert {"init", "peer", "status", "doctor"} <= complete(host, "wgctl", "")
    assert complete(host, "wgctl", "re") == {"rekey", "reload"}
    assert complete(host, "wgctl", "peer", "") == {"add", "list", "new", "remove", "set"}
    assert complete(host, "wgctl", "status", "-") == {
        "--json",
        "--watch",
        "--wide",
        "--socket",
        "--help",
    }
    assert complete(host, "wgd", "--k") == {"--keys-only"}


def test_files(host):
    host.write("x.conf", "")
    host.write("x.card", "")
    assert complete(host, "wgd", "-c", "x") == {"x.conf"}
    assert "x.card" in complete(host, "wgctl", "peer", "add", "wg0", "x")


def test_interfaces_and_peers_are_offered_as_text(host):
    nameless = random_key()
    named = [{"# Name": name, "PublicKey": random_key()} for name in NAMES]
    Wgd(host, config(host, *named, {"PublicKey": nameless})).start()
    host.write("/etc/wireguard/other.conf", "")
    assert complete(host, "wgctl", "doctor", "") == {"wg0", "other"}
    assert complete(host, "wgctl", "rekey", "wg0", "") == {*NAMES, nameless}
    assert complete(host, "wgctl", "check", "--json", "wg0", "lap") == {"laptop"}
    remove = ["peer", "remove", "--dir", host.directory, "wg0", ""]
    assert complete(host, "wgctl", *remove) == {*NAMES, nameless}
    assert not (host.directory / "pwned").exists()
