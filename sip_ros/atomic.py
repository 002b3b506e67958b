"""Writing a file so that a reader, or a crash, sees the old one or the new one and never a part."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sip_ros.scratch import scratch


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block ends without an error.

    Missing folders are made only then. An OSError that names no other file is given the name `path`.
    """
    target = Path(path).resolve()
    try:
        with scratch(nearest_folder(target)) as draft:
            yield draft
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(target)
    except OSError as error:
        if error.filename is None or str(error.filename).endswith(".part"):
            raise failure(path, error) from None
        raise


def nearest_folder(path: Path) -> Path:
    return next(parent for parent in path.resolve().parents if parent.exists())


def failure(path: str | os.PathLike[str], error: Exception) -> OSError:
    """A library's failure to write, with the path that the user gave and the system's words for the cause."""
    number = getattr(error, "errno", None)
    return OSError(number, f"cannot be written: {os.strerror(number) if number else error}", os.fspath(path))
