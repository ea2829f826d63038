"""Fixtures and rules that all system tests share."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

pytest.register_assert_rewrite("lab")

from lab import Lab, Unavailable, use_newer_tools  # noqa: E402
from lab.leaks import RESOLVER, be_site  # noqa: E402
from lab.network import be_gateway, install_resolvconf  # noqa: E402


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    """A test that cannot run here is a skip, but in CI every test must run."""
    report = (yield).get_result()
    in_ci = os.environ.get("CI") == "true"
    if call.excinfo and call.excinfo.errisinstance(Unavailable) and not in_ci:
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1] + 1, str(call.excinfo.value))
    elif report.skipped and in_ci:
        report.outcome = "failed"
    if report.failed and call.when == "call" and "lab" in getattr(item, "funcargs", {}):
        report.sections.append(("Logs of the hosts", item.funcargs["lab"].logs()))


@pytest.fixture
def lab():
    with TemporaryDirectory(prefix="wgd-") as directory, Lab(Path(directory)) as made:
        yield made
        for host in made.hosts:
            for check in host.final_checks:
                check()


@pytest.fixture
def pair(lab):
    return lab.pair()


@pytest.fixture
def a(pair):
    return pair[0]


@pytest.fixture
def b(pair):
    return pair[1]


@pytest.fixture(params=["older", "newer"])
def tools(request, a):
    """Runs a test with each version of wg and wg-quick on host a."""
    if request.param == "newer":
        use_newer_tools(a)
    return request.param


@pytest.fixture
def world(a, b):
    """Puts a behind b, so that whatever a's tunnel fails to take reaches b in the clear."""
    be_gateway(b, a)
    be_site(b)
    install_resolvconf(a)
    a.write("/etc/resolv.conf", f"nameserver {RESOLVER}\n", 0o644)
