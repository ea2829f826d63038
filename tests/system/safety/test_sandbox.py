"""What a hijacked engine could do: tried from inside the sandbox, and from outside for contrast."""

import errno

from lab.programs import built

TRIES = (
    "open_file",
    "run_program",
    "make_socket",
    "trace_host",
    "signal_host",
    "change_route",
    "call_ioctl",
    "map_code",
    "connect_stream",
)


def probe(host, layers):
    """How each try ended. The kernel's table must agree about the route."""
    host.ip("tuntap add probe0 mode tun", "link set probe0 up")
    lines = host.run(built("tests/unit/sandbox/sandbox_probe"), layers).stdout.split()
    pairs = (line.split("=") for line in lines)
    outcomes = {name: errno.errorcode.get(int(code), "done") for name, code in pairs}
    has_route = "198.51.100.0/24" in host.run("ip", "route").stdout
    assert has_route == (outcomes["change_route"] == "done")
    return outcomes


def test_every_try_succeeds_without_the_sandbox(a):
    assert probe(a, "none") == dict.fromkeys(TRIES, "done")


def test_every_try_fails_in_the_sandbox(a):
    assert probe(a, "all") == dict.fromkeys(TRIES, "EPERM")


def test_files_the_host_and_routes_are_out_of_reach_even_without_the_filter(a):
    outcomes = probe(a, "privileges")
    for name in ("open_file", "run_program"):
        assert outcomes[name] in ("ENOENT", "ESRCH")  # The root is a dead process's directory.
    for name in ("trace_host", "signal_host", "change_route"):
        assert outcomes[name] == "EPERM"
    assert outcomes["make_socket"] == "done"  # So the filter really is absent.
