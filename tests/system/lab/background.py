"""Work that goes on beside a test."""

import threading
from abc import ABC, abstractmethod
from typing import Self


class Background(ABC):
    """Runs `_run` in a thread during a `with` block, and `_finish` once that has ended."""

    def __init__(self) -> None:
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()
        self._finish()

    @abstractmethod
    def _run(self) -> None:
        """Returns soon after `_done` is set."""

    @abstractmethod
    def _finish(self) -> None: ...
