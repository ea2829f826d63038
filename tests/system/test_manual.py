"""The manual's links lead somewhere, and the tests and files that it names exist."""

import re

import pytest

from lab import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("tests/*/README.md")])
MAN_PAGES = sorted(ROOT.glob("docs/man/*.scd"))
SOURCE_PATH = r"(?:base|config|crypto|daemon|docs|rosenpass|scripts|tests|tun)/[\w./-]*\w"


def name_of(page):
    return str(page.relative_to(ROOT))


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text())
    assert [link for link in links if not leads_somewhere(page, link)] == []


@pytest.mark.parametrize("page", PAGES + MAN_PAGES, ids=name_of)
def test_named_files_exist(page):
    paths = re.findall(rf"(?:`|\s_)({SOURCE_PATH})/?[`_]", page.read_text())
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_each_promise_names_a_test_that_exists():
    sources = [path for kind in ("c", "py") for path in ROOT.glob(f"tests/**/*.{kind}")]
    functions = {name for path in sources for name in re.findall(r"(\w+)\(", path.read_text())}
    page = (ROOT / "docs/security.md").read_text()
    tables = re.findall(r"^\| promise \| test \|\n.*\n((?:\|.*\n)+)", page, re.MULTILINE)
    assert tables
    for row in "".join(tables).splitlines():
        cell = row.split("|")[2]
        names = re.findall(r"`([^`]+)`", cell)
        assert names or re.search(r"laws? [A-Z]\d", cell), row
        assert [name for name in names if name not in functions and "/" not in name] == []
