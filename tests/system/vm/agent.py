"""Runs commands in a virtual machine through QEMU's guest agent, which needs no network."""

import base64
import json
import socket
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lab import wait_until

# Enough for a boot under software emulation on a busy machine.
SLOW = 600.0


class Agent:
    def __init__(self, path: Path) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(SLOW)
        wait_until(lambda: self._socket.connect_ex(str(path)) == 0, "qemu to start")
        self._replies = self._socket.makefile("rb")
        self._call("guest-ping")

    def close(self) -> None:
        self._replies.close()
        self._socket.close()

    def run(self, command: Sequence[str], data: bytes) -> "subprocess.CompletedProcess[str]":
        request = {"path": command[0], "arg": command[1:], "capture-output": True}
        if data:
            request["input-data"] = base64.b64encode(data).decode()
        process = self._call("guest-exec", request)

        def ended() -> Any:
            status = self._call("guest-exec-status", process)
            return status if status["exited"] else None

        status: Any = wait_until(ended, f"{command} to end", SLOW)
        out, err = (base64.b64decode(status.get(name, "")) for name in ("out-data", "err-data"))
        code = status["exitcode"] if "exitcode" in status else -status["signal"]
        return subprocess.CompletedProcess(command, code, out.decode(), err.decode())

    def _call(self, name: str, arguments: object = None) -> Any:
        self._socket.sendall(json.dumps({"execute": name, "arguments": arguments or {}}).encode())
        line = self._replies.readline()
        assert line, "the virtual machine has stopped"
        reply = json.loads(line)
        assert "return" in reply, f"{name}: {reply}"
        return reply["return"]
