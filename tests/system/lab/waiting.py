"""Waiting for a condition instead of for a time."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Far more than any step needs, so that a busy machine fails no test.
PATIENCE = 20.0


def wait_until(condition: Callable[[], T | None], what: str, timeout: float = PATIENCE) -> T:
    """Returns the first true value of `condition`, or fails naming `what`."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while True:
        late = time.monotonic() > deadline
        if value := condition():
            return value
        if late:
            raise AssertionError(f"waited {timeout:g} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)


def holds_for(condition: Callable[[], object], what: str, seconds: float) -> None:
    """Fails if `condition` is false at any look during `seconds`."""
    deadline = time.monotonic() + seconds
    while True:
        if not condition():
            raise AssertionError(f"no longer true: {what}")
        if time.monotonic() > deadline:
            return
        time.sleep(0.2)
