"""Runs the commands of docs/guides as they stand in the text.

A test host has neither ssh nor systemd, so two commands have stand-ins: `scp` copies between the
hosts, and `systemctl enable --now wgd@NAME` starts wgd on that unit's file. So does `join`.
"""

import re
import shutil

from lab import ROOT, Wgd, built, wg_quick

GUIDES = ROOT / "docs" / "guides"
PROMPT = re.compile(r"^(\w+)[#$] ", re.MULTILINE)


class Reader:
    """Follows one guide, on the hosts that its prompts name."""

    def __init__(self, guide, directory=None, **hosts):
        self.hosts = hosts
        self.directory = directory
        self.commands = []
        self.daemons = {}
        self.token = None
        for block in re.findall(r"```console\n(.*?)```", (GUIDES / guide).read_text(), re.DOTALL):
            _, *parts = PROMPT.split(block)
            self.commands += zip(parts[::2], map(str.strip, parts[1::2]), strict=True)
        for host in hosts.values():
            for program in "wgd", "wgctl":
                host.path(f"/run/bin/{program}").unlink(missing_ok=True)
                host.path(f"/run/bin/{program}").symlink_to(built(program))

    def follow(self, until=None):
        """Runs the remaining commands, or those before the first that holds `until`."""
        while self.commands and not (until and until in self.commands[0][1]):
            name, command = self.commands.pop(0)
            self.run(name, command)
        assert bool(until) == bool(self.commands)

    def run(self, name, command):
        host = self.hosts[name]
        words = command.split()
        script = f"cd {self.directory or '.'}; {command.removesuffix('&')}"
        if words[0] == "scp":
            shutil.copy(*(self._place(host, word) for word in words[1:]))
        elif unit := re.fullmatch(r"systemctl enable --now wgd@(\w+)", command):
            self._start(host, unit[1])
        elif words[:2] == ["wgctl", "invite"]:
            self.token = host.sh(script)
        elif words[:2] == ["wgctl", "join"]:
            host.run("bash", "-ec", script, input=self.token)
            self._start(host, words[2])
        elif words[0] == "wg-quick":
            wg_quick(host, *words[1:])  # The real one, told where wireguard-go is.
        elif command.endswith("&"):
            host.spawn("bash", "-ec", script)
        else:
            host.sh(script)

    def _start(self, host, name):
        if host in self.daemons and self.daemons[host].process.running:
            return
        daemon = Wgd(host, "", name="unused")
        daemon.command = [built("wgd"), "-c", f"/etc/wireguard/{name}.conf"]
        daemon.socket_path = f"/run/wireguard/{name}.sock"
        self.daemons[host] = daemon.start()

    def _place(self, host, word):
        name, _, path = word.rpartition(":")
        host = self.hosts[name] if name else host
        if path.startswith("/"):
            return host.path(path)
        return host.path(f"{self.directory}/{path}") if self.directory else host.directory / path
