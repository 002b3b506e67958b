"""Compiled kernels on disk, one file for each signature.

Numba's own cache is not read from a folder that cannot be written, loses entries when processes compile side by
side, misses a change to an imported kernel, and starts the whole compiler before it loads anything.
"""

import hashlib
import json
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.base import BaseContext
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from sip_ros.atomic import replacing
from sip_ros.kernels.signatures import Description, describe

Types = tuple[numba.types.Type, ...]


class Store(NullCache):  # type: ignore[misc]
    """One kernel's files. Each holds a line that describes the arguments, and then the code."""

    def __init__(self, function: FunctionType) -> None:
        self._source = Path(function.__code__.co_filename).absolute()
        self._name, self._digest = f"{self._source.stem}.{function.__name__}", _digest(function.__module__)

    def has(self, arguments: Description) -> bool:
        return any(os.access(path, os.R_OK) for path in self._paths(arguments))

    def can_save(self) -> bool:
        for folder in self._folders():
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                if os.access(folder, os.W_OK):
                    return True
        return False

    def saved(self) -> Iterator[tuple[Description, int]]:
        """The arguments and the size of each file of the present source."""
        for folder in self._folders():
            for path in folder.glob(f"{self._name}.{self._digest}.*.kernel"):
                content = path.read_bytes()
                yield json.loads(content.partition(b"\n")[0]), len(content)

    def load_overload(self, arguments: Types, context: BaseContext) -> CompileResult | None:
        for path in self._paths(describe(tuple(arguments))):
            with suppress(OSError, EOFError, pickle.UnpicklingError):  # absent or cut short
                parts = pickle.loads(path.read_bytes().partition(b"\n")[2])
                rtsys.initialize(context)  # compiled code needs only the memory allocator
                return CompileResult._rebuild(context, *parts)
        return None

    def save_overload(self, arguments: Types, result: CompileResult) -> None:
        if result.library.has_dynamic_globals:  # addresses in this process
            return
        description = describe(tuple(arguments))
        code = serialize.dumps(result._replace(type_annotation="")._reduce())
        for path in self._paths(description):
            with suppress(OSError):
                with replacing(path) as draft:
                    draft.write_bytes(json.dumps(description).encode() + b"\n" + code)
                for older in set(path.parent.glob(path.name.replace(self._digest, "*"))) - {path}:
                    older.unlink(missing_ok=True)
                return

    def _paths(self, arguments: Description) -> list[Path]:
        key = _hash(json.dumps([arguments, _setting()]).encode())
        return [folder / f"{self._name}.{self._digest}.{key}.kernel" for folder in self._folders()]

    def _folders(self) -> list[Path]:
        """Beside the source, and else the user's own. NUMBA_CACHE_DIR takes the place of both."""
        own = f"{self._source.parent.name}_{_hash(os.fsencode(self._source.parent))}"
        if numba.config.CACHE_DIR:
            return [Path(numba.config.CACHE_DIR, own)]
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (never fails)
        return [self._source.parent / "__pycache__", *[Path(home, "sip_ros", own)] * Path(home).is_absolute()]


@cache
def _setting() -> str:
    """All else that machine code depends on: the processor, the libraries, and how we compile."""
    versions = (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__)
    options = (numba.config.BOUNDSCHECK or 0, numba.config.OPT)
    return repr(
        (cpu_target.target_context.codegen().magic_tuple(), versions, options, _digest("sip_ros.jit"))
    )


@cache
def _digest(name: str) -> str:
    """Of a module's source, its constants, and the modules of ours from which it has imported compiled code."""
    module = sys.modules[name]
    constants = [(key, value) for key, value in vars(module).items() if key.isupper() and _is_plain(value)]
    used = {_home(value) for value in vars(module).values() if _is_compiled(value)}
    others = [_digest(other) for other in sorted(used - {name}) if other.startswith("sip_ros.")]
    return _hash(Path(module.__file__ or "").read_bytes() + repr([constants, others]).encode())


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _is_plain(value: object) -> bool:
    """Whether a kernel could read it as a constant. Such a value is printed alike in every process."""
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    return isinstance(value, int | float | str | np.generic | np.ndarray)


def _is_compiled(value: object) -> bool:
    is_record = isinstance(value, type) and issubclass(value, tuple)
    if is_record or isinstance(value, ModuleType) or hasattr(value, "py_func"):
        return True
    return callable(value) and _extends_numba(_home(value))


@cache
def _extends_numba(name: str) -> bool:
    """Such a module gives plain functions a meaning in kernels."""
    homes = map(_home, vars(sys.modules[name]).values()) if name.startswith("sip_ros.") else ()
    return any(home.startswith("numba") for home in homes)


def _home(value: object) -> str:
    return str(value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", ""))
