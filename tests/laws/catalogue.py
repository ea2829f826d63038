"""What the tree holds of each law: its harnesses, its proofs and the faults that it must catch."""

import configparser
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent

LAW_ID = r"[A-DF-Z][0-9]+"  # E numbers the scenarios of the system tests.
DEFINITIONS = {
    ".c": r"^LAW\((\w+),\s+(\w+),|^static void\s+(\w+)\(void \*\*",
    ".py": r"^def test_(\w+)\(",
}


def laws_of(harness: str) -> list[str]:
    """A name begins with the laws that it checks: K3_R10_Y7_no_fault..., or rule1_R10_nothing..."""
    prefix = re.match(rf"(?:rule\d_)?((?:{LAW_ID}_)*)", harness)
    return re.findall(LAW_ID, prefix[1]) if prefix else []


def harnesses() -> dict[str, Path]:
    """Each LAW(), and each other test that is named for a law, with its file."""
    found = {}
    for suffix, pattern in DEFINITIONS.items():
        for path in sorted((ROOT / "tests").rglob(f"*{suffix}")):
            for match in re.finditer(pattern, path.read_text(), re.MULTILINE):
                name = "_".join(filter(None, match.groups()))
                if laws_of(name):
                    found[name] = path.relative_to(ROOT)
    return found


def sections(pattern: str, *required: str) -> Iterator[configparser.SectionProxy]:
    for path in sorted(HERE.glob(pattern)):
        table = configparser.ConfigParser(interpolation=None)
        table.read_string(path.read_text(), str(path))
        for name in table.sections():
            for key in required:
                if not table[name].get(key):
                    sys.exit(f"{path}: [{name}] needs '{key}'")
            yield table[name]


@dataclass(frozen=True)
class Proof:
    """A section of a proofs.ini, which ./prove describes."""

    name: str
    sources: list[str]
    options: str
    quick: bool
    bounds: str
    assumes: str


def proofs() -> list[Proof]:
    return [
        Proof(
            row.name,
            row["sources"].split(),
            row.get("options", ""),
            bool(row.getboolean("quick")),
            " ".join(row["bounds"].split()),
            " ".join(row["assumes"].split()),
        )
        for row in sections("*/proofs.ini", "sources", "quick", "bounds", "assumes")
    ]


@dataclass(frozen=True)
class Fault:
    """A section of a file in faults/, which ./mutate describes."""

    name: str
    file: str
    right: str
    wrong: str
    harness: str

    def planted(self, root: Path = ROOT) -> str:
        """The text of the file under @root, with the fault in it."""
        text = (root / self.file).read_text()
        places = list(re.finditer(r"\s+".join(map(re.escape, self.right.split())), text))
        if len(places) != 1:
            sys.exit(f"[{self.name}]: {self.file} has {len(places)} places that read: {self.right}")
        return text[: places[0].start()] + self.wrong + text[places[0].end() :]


def faults() -> list[Fault]:
    return [
        Fault(row.name, row["file"], row["right"], row.get("wrong", ""), row["caught by"])
        for row in sections("faults/*.ini", "file", "right", "caught by")
    ]
