"""Compiling listed kernels before their first call, on several cores. Those already on disk cost nothing."""

import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial

from numba.core.errors import NumbaError
from numba.core.registry import cpu_target

from sip_ros.cores import cores
from sip_ros.errors import InputError
from sip_ros.jit import Kernel, compiling
from sip_ros.kernels.signatures import Listed, described, listed, named

MOST_PROCESSES = 8  # each takes about 300 MB, and the longest kernel is an eighth of the work
PATIENCE = 1800  # seconds, after which a process is taken to be stuck
_SOLVER = ("sip_ros.solve.", "sip_ros.precompute.beliefs.")


def compile_all() -> None:
    if not _can_save(rows := _missing(listed())):
        raise InputError(
            "there is nowhere to keep compiled kernels: set NUMBA_CACHE_DIR to a folder of yours"
        )
    _compile_together(rows)


@cache
def compile_for_build() -> None:
    _compile_together(_missing(row for row in listed() if row.for_build))


def compile_imported() -> None:
    """Every kernel that this process has imported, on one core."""
    for row in _missing(row for row in listed() if row.kernel.rpartition(".")[0] in sys.modules):
        _compile(row)


def _missing(rows: Iterable[Listed]) -> list[Listed]:
    return [row for row in rows if (kernel := _kernel(row)) and not kernel.store.has(row.arguments)]


def _can_save(rows: list[Listed]) -> bool:
    return all((kernel := _kernel(row)) and kernel.store.can_save() for row in rows)


def _kernel(row: Listed) -> Kernel | None:
    """None if it is gone, if its module needs an extra that is absent, or if the JIT is off."""
    with suppress(ImportError, AttributeError):
        return kernel if isinstance(kernel := named(row.kernel), Kernel) else None
    return None


def _compile(row: Listed) -> None:
    with suppress(ImportError, AttributeError, TypeError, NumbaError):  # the list is out of date
        if kernel := _kernel(row):
            kernel.compile(tuple(described(row.arguments)))


def _compile_together(rows: list[Listed]) -> None:
    """Numba compiles under one lock, so this takes processes. They are forked, which saves each a second.

    The compiler's memory ends with them. Whatever they leave undone is compiled at its first call.
    """
    if not rows or not _can_save(rows):
        return
    # The solver's kernels share inner ones, as do the rest. So each kind is begun from its own end of the work.
    solver = [place for place, row in enumerate(rows) if row.kernel.startswith(_SOLVER)]
    order = solver + [place for place in reversed(range(len(rows))) if place not in solver]
    turns, *ends = queues = [_queue(order), _queue(order), _queue(reversed(order))]

    def work(end: int) -> None:
        while os.read(turns, 2):
            _compile(rows[int.from_bytes(os.read(end, 2), "big")])

    children = []
    try:
        with compiling():
            cpu_target.target_context.refresh()
            for k in range(min(cores(), len(rows), MOST_PROCESSES) if sys.platform == "linux" else 0):
                with suppress(OSError):  # then the others do its part
                    children.append(_forked(partial(work, ends[k % 2])))
            while children:
                _wait(children[-1])
                children.pop()
            work(ends[0])
    finally:
        for queue in queues:
            os.close(queue)
        for child in children:
            os.kill(child, signal.SIGKILL)
            _wait(child)


def _queue(numbers: Iterable[int]) -> int:
    """A pipe from which each is read once, by whichever process comes first."""
    queue, filling = os.pipe()
    os.write(filling, b"".join(number.to_bytes(2, "big") for number in numbers))
    os.close(filling)
    return queue


def _forked(work: Callable[[], None]) -> int:
    with warnings.catch_warnings():
        # Python warns of locks that other threads hold. The child needs only the compiler's, which is ours.
        warnings.simplefilter("ignore", DeprecationWarning)
        if child := os.fork():
            return child
    try:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(PATIENCE)
        work()
    finally:
        os._exit(0)


def _wait(child: int) -> None:
    with suppress(ChildProcessError):  # the program reaps its children itself
        os.waitpid(child, 0)
