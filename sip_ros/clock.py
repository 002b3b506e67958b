"""The clock of time limits. It stands still while a kernel is compiled, so a first run gets as far as a later one."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_lost = 0.0
_stopped_at: float | None = None


def now() -> float:
    return time.monotonic() - _lost if (stopped_at := _stopped_at) is None else stopped_at


@contextmanager
def stopped() -> Iterator[None]:
    """For one thread at a time, which may nest it."""
    global _lost, _stopped_at
    outer, _stopped_at = _stopped_at, now()
    try:
        yield
    finally:
        _lost = time.monotonic() - _stopped_at
        _stopped_at = outer
