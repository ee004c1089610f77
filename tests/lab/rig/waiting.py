# SPDX-License-Identifier: MIT
"""The one way that tests wait."""

import time
from typing import Callable, Optional, TypeVar

T = TypeVar("T")

PATIENCE = 60.0  # seconds; generous, since it runs out only when a test fails


def wait_until(condition: Callable[[], Optional[T]], what: str, timeout: float = PATIENCE) -> T:
    """Return the condition's first true value, or raise TimeoutError naming `what`."""
    deadline = time.monotonic() + timeout
    pause = 0.001
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)
    return result
