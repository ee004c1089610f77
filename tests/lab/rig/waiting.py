# SPDX-License-Identifier: MIT
"""The one way that tests wait."""

import contextlib
import time
from typing import Callable, Iterator, Optional, TypeVar

T = TypeVar("T")

PATIENCE = 60.0  # seconds; generous, since it runs out only when a test fails

_least_timeout = 0.0


@contextlib.contextmanager
def patience(seconds: float) -> Iterator[None]:
    """No wait in this block gives up sooner. A sweep of a very large lab takes minutes."""
    global _least_timeout
    before, _least_timeout = _least_timeout, seconds
    try:
        yield
    finally:
        _least_timeout = before


def wait_until(condition: Callable[[], Optional[T]], what: str, timeout: float = PATIENCE) -> T:
    """Return the condition's first true value, or raise TimeoutError naming `what`."""
    timeout = max(timeout, _least_timeout)
    deadline = time.monotonic() + timeout
    pause = 0.001
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)
    return result
