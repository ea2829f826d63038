"""A name server just large enough for the tests (RFC 1035, section 4.1)."""

import socket
import struct
from contextlib import suppress

from .background import Background
from .host import Host
from .traffic import family_of

RECORD_TYPES = {socket.AF_INET: 1, socket.AF_INET6: 28}
ANSWER_FLAGS, NO_SUCH_NAME, NAME_OF_QUESTION, CLASS_IN = 0x8580, 3, 0xC00C, 1


class NameServer(Background):
    """Answers from `names` during a `with` block, unless `silent`. `asked` lists the questions."""

    def __init__(self, host: Host, address: str, names: dict[str, list[str]]) -> None:
        super().__init__()
        self.names = names
        self.silent = False
        self.ignored: set[str] = set()  # Names that get no answer.
        self.asked: list[str] = []
        self._socket = host.socket(family_of(address), socket.SOCK_DGRAM)
        self._socket.settimeout(0.1)
        self._socket.bind((address, 53))

    def _finish(self) -> None:
        self._socket.close()

    def _run(self) -> None:
        while not self._done.is_set():
            with suppress(OSError):
                query, client = self._socket.recvfrom(1500)
                answer = self._answer(query)
                if not self.silent and self.ignored.isdisjoint(self.asked[-1:]):
                    self._socket.sendto(answer, client)

    def _answer(self, query: bytes) -> bytes:
        labels, at = [], 12
        while length := query[at]:
            labels.append(query[at + 1 : at + 1 + length].decode().lower())
            at += 1 + length
        name, wanted = ".".join(labels), int.from_bytes(query[at + 1 : at + 3])
        self.asked.append(name)
        records = []
        for address in self.names.get(name, []):
            if RECORD_TYPES[family_of(address)] == wanted:
                data = socket.inet_pton(family_of(address), address)
                head = struct.pack("!HHHIH", NAME_OF_QUESTION, wanted, CLASS_IN, 0, len(data))
                records.append(head + data)
        flags = ANSWER_FLAGS | (0 if name in self.names else NO_SUCH_NAME)
        header = query[:2] + struct.pack("!5H", flags, 1, len(records), 0, 0)
        return header + query[12 : at + 5] + b"".join(records)
