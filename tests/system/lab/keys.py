"""A host's keys, each made when it is first asked for."""

import base64
import os
import subprocess
from functools import cached_property
from pathlib import Path

from .programs import built, peer_program


def random_key() -> str:
    return base64.b64encode(os.urandom(32)).decode()


class Keys:
    """`private` and `public` are WireGuard's, in base64; `pqsk` and `pqpk` are Rosenpass files."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    @cached_property
    def private(self) -> str:
        return subprocess.check_output(["wg", "genkey"], text=True).strip()

    @cached_property
    def public(self) -> str:
        return subprocess.check_output(["wg", "pubkey"], input=self.private, text=True).strip()

    @property
    def pqsk(self) -> Path:
        return self._rosenpass_file("pqsk")

    @property
    def pqpk(self) -> Path:
        return self._rosenpass_file("pqpk")

    def make_with_rosenpass(self, program: str = "rosenpass") -> None:
        """Has the stock program make the Rosenpass pair, in place of wgctl."""
        self.directory.mkdir()
        files = ["--public-key", "pqpk", "--secret-key", "pqsk"]
        command = [str(peer_program(program)), "gen-keys", *files]
        subprocess.run(command, cwd=self.directory, umask=0o077, check=True)

    def _rosenpass_file(self, name: str) -> Path:
        if not self.directory.exists():
            command = [built("wgctl"), Path("keygen"), self.directory]
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        return self.directory / name
