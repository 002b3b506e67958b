"""Temporary files and folders that go when their process does, however that ends.

Each is locked while it is in use. One that nobody holds was left by SIGKILL or a power loss, and the next run in
that folder removes it.
"""

import fcntl
import os
import re
import secrets
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_NAME = re.compile(r"\.sip_ros-[0-9a-f]{16}\.part")
_in_use: set[Path] = set()


@contextmanager
def scratch(parent: Path, *, folder: bool = False) -> Iterator[Path]:
    """A new hidden file in `parent`, or a folder that only this user can read."""
    sweep(parent)
    with ExitStack() as stack:
        stack.enter_context(_discarding_at_signals())
        while True:
            path = parent / f".sip_ros-{secrets.token_hex(8)}.part"
            _in_use.add(path)
            stack.callback(_in_use.discard, path)
            stack.callback(_remove, path)
            path.mkdir(0o700) if folder else path.touch(exist_ok=False)
            with suppress(FileNotFoundError):
                handle = os.open(path, os.O_RDONLY if folder else os.O_RDWR)
                stack.callback(os.close, handle)
                with suppress(OSError):  # where there are no locks, nothing is swept either
                    fcntl.flock(handle, fcntl.LOCK_EX)
            if path.exists():  # or else another run swept it before it was locked
                break
        yield path


def sweep(parent: Path) -> None:
    """Remove what killed runs left in this folder."""
    with suppress(OSError):
        for name in filter(_NAME.fullmatch, os.listdir(parent)):  # noqa: PTH208 (a Path for each is slow)
            with suppress(OSError), ExitStack() as stack:
                mode = os.O_RDONLY if (parent / name).is_dir() else os.O_RDWR
                handle = os.open(parent / name, mode | os.O_NOFOLLOW)
                stack.callback(os.close, handle)
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _remove(parent / name)


def discard_all() -> None:
    """For a process that is about to end without unwinding."""
    for path in list(_in_use):
        _remove(path)


def _remove(path: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


@contextmanager
def _discarding_at_signals() -> Iterator[None]:
    """Only at those that would kill the process outright, which they then still do."""
    main = threading.current_thread() is threading.main_thread()
    stopping = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT) if main else ()
    fatal = [number for number in stopping if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, _discard_and_die)
    try:
        yield
    finally:
        for number in stopping:
            if not _in_use and signal.getsignal(number) is _discard_and_die:
                signal.signal(number, signal.SIG_DFL)


def _discard_and_die(number: int, _: object) -> None:
    discard_all()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
