"""Finding the function that a user names as `file.py:function`, and reporting its failures as theirs."""

import importlib
import re
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from sip_ros.errors import InputError

_FUNCTION = re.compile(r"(.+):([^\W\d]\w*)")


def names_function(name: str) -> bool:
    """Whether it has the form `file.py:function` or `module:function`."""
    return bool(_FUNCTION.fullmatch(name))


def named_function(name: str) -> Callable[[], Any]:
    home, _, function = name.rpartition(":")
    is_file = home.lower().endswith(".py")
    if is_file and not Path(home).is_file():
        raise InputError(f"{home}: no such file")
    if not is_file and not all(part.isidentifier() for part in home.split(".")):
        raise InputError(f"{name} names no function; write file.py:function or module:function")
    # As when Python runs a script or a module, the user's own imports are found beside it.
    if (folder := str(Path(home).resolve().parent if is_file else Path.cwd())) not in sys.path:
        sys.path.append(folder)
    with blaming(f"loading {home}"):
        path = Path(home).resolve()
        names = vars(_script(path, path.read_bytes()) if is_file else importlib.import_module(home))
    found: Callable[[], object] | None = names.get(function)
    if not callable(found):
        raise InputError(f"{home} has no function {function!r}; name one that takes no argument")
    return found


@contextmanager
def blaming(what: str) -> Iterator[None]:
    """Report a failure in the user's code as theirs, with the line at which it happened."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise failure(what, error) from error


def failure(what: str, error: BaseException) -> InputError:
    """It points at the last line of the user's own that ran, and not into a library that the line called."""
    libraries = ("<", str(Path(__file__).parent), *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(libraries)]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return InputError(f"{what} failed with {type(error).__name__}: {error}{place}")


@cache
def _script(path: Path, source: bytes) -> ModuleType:
    """A file runs once, however many of its functions are named, and again if it has been edited."""
    module = sys.modules[f"<{path}>"] = ModuleType(f"<{path}>")
    module.__file__ = str(path)
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module
