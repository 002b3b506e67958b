"""The cores that this process may use."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(
    job: Callable[[Item], Result], items: Sequence[Item], most: int | None = None
) -> Iterator[Result]:
    """The results in order, from a thread per core. After an error, the items not yet begun are dropped."""
    threads = min(cores(), len(items), most or len(items))
    if threads < 2:
        yield from map(job, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(job, items)


@contextmanager
def beside(job: Callable[[], Result]) -> Iterator[Future[Result]]:
    """Do the job during the block or, with only one core, before it."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(job)
        if cores() < 2:
            future.result()
        yield future
