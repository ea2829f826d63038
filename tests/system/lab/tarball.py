"""The static program, as `./bootstrap package` has left it."""

import shutil
import subprocess
from pathlib import Path

from .config import config
from .host import Host
from .programs import ROOT, Unavailable, built


def unpack(target: str, directory: Path) -> Path:
    """Returns the tarball's top directory."""
    version = subprocess.check_output([built("wgd"), "--version"], text=True).split()[1]
    name = f"wgd-{version}-{target}"
    if not (tarball := ROOT / "build" / f"{name}.tar.gz").exists():
        raise Unavailable(f"there is no {tarball.name}: run ./bootstrap package {target}")
    shutil.unpack_archive(tarball, directory)
    return directory / name


def furnish(root: Path, host: Host, *peers: dict[str, object], **keys: object) -> None:
    """Puts the host's file into `root` as /wg0.conf, with every key file that it names."""
    text = config(host, *peers, **keys)
    for number, word in enumerate(
        {word for word in text.split() if word.endswith(("pqpk", "pqsk"))}
    ):
        shutil.copy(word, root / f"key{number}")
        text = text.replace(word, f"key{number}")
    (root / "wg0.conf").write_text(text)
    (root / "wg0.conf").chmod(0o600)
