"""The pace of Python's garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_UNCOLLECTED = (
    100_000  # objects: more than a crowd's tick makes and frees again, and few enough to walk within one
)


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """Imports, ticks and replays make many small objects with no cycles, which it would walk again and again."""
    usual = gc.get_threshold()
    gc.set_threshold(max(usual[0], _UNCOLLECTED), *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)
