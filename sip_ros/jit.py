"""How every kernel is compiled and cached.

Some of this is private to Numba, whose version is therefore capped. docs/development.md gives what each part gains.
"""

import hashlib
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TypeVar, cast

import numba
import numpy as np
from numba.core.base import BaseContext
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., object])

# Fused multiply-adds only: NaN and infinity keep their meaning, and sums keep their order.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache on disk where some folder is writable."""
    return _compile(function)


def lean(function: Function) -> Function:
    """A kernel that allocates nothing, so that passing arrays to it and from it costs no reference counts."""
    return _compile(function, _nrt=False)


def inner(function: Function) -> Function:
    """A `lean` kernel that only kernels may call. Python's way in takes longer to compile than the rest of it."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def inlined(function: Function) -> Function:
    """An `inner` kernel that is small and hot, and so is copied into its callers."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)


def without_dispatch(function: Function, *example: object) -> Function:
    """The kernel for arguments of exactly these types. It skips the type checks, which cost more than a lookup."""
    if not hasattr(function, "py_func"):  # the JIT is off
        return function
    return cast(Function, cast(CPUDispatcher, function).compile(tuple(map(numba.typeof, example))))


def _compile(function: Function, **options: bool) -> Function:
    # Numba notices a change to a kernel's own file, but not to the kernels and constants that it imports.
    # The name selects the cache entry, so it carries a digest of them all.
    function.__qualname__ += "_" + _digest(function.__module__)
    try:
        compiled = numba.njit(cache=True, **_OPTIONS, **options)(function)
    except RuntimeError:  # neither the install nor the home folder can be written
        compiled = numba.njit(**_OPTIONS, **options)(function)
    if isinstance(compiled, CPUDispatcher):  # unless the JIT is off
        _load_without_compiler(compiled)
        compiled.__class__ = _InnerKernel if options.get("no_cpython_wrapper") else _Kernel
    return cast(Function, compiled)


def _load_without_compiler(compiled: CPUDispatcher) -> None:
    """Numba starts its whole compiler before it reads the cache, which takes as long as the rest of a command.

    Cached code needs only the memory allocator.
    """
    store = compiled._cache
    if not hasattr(store, "_load_overload"):  # nothing is cached
        return

    def load(signature: object, context: BaseContext) -> object:
        rtsys.initialize(context)
        with store._guard_against_spurious_io_errors():
            return store._load_overload(signature, context)

    store.load_overload = load


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    def get_call_template(self, given: Sequence[numba.types.Type], named: object) -> object:
        """Numba would compile again for every width of integer, and every constant, that a kernel passes."""
        kinds = numba.types
        widest = [
            kinds.int64 if isinstance(k, kinds.Integer) and k.signed else kinds.unliteral(k) for k in given
        ]
        return super().get_call_template(tuple(widest), named)


class _InnerKernel(_Kernel):
    def __call__(self, *_: object) -> None:
        raise TypeError(f"only kernels can call {self.__name__}: declare it `lean` to call it from Python")


@cache
def _digest(name: str) -> str:
    """Of a module's source, its constants, and the modules of ours from which it has imported compiled code."""
    module = sys.modules[name]
    digest = hashlib.sha256(Path(module.__file__ or "").read_bytes())
    constants = [(key, value) for key, value in vars(module).items() if key.isupper() and _is_plain(value)]
    digest.update(repr([numba.config.BOUNDSCHECK or 0, *constants]).encode())
    used = {_home(value) for value in vars(module).values() if _is_compiled(value)}
    for other in sorted(used - {name}):
        if other.startswith("sip_ros."):
            digest.update(_digest(other).encode())
    return digest.hexdigest()[:10]


def _is_plain(value: object) -> bool:
    """Whether a kernel could read it as a constant. Such a value is printed alike in every process."""
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    return isinstance(value, int | float | str | np.generic | np.ndarray)


def _is_compiled(value: object) -> bool:
    is_record = isinstance(value, type) and issubclass(value, tuple)
    return is_record or isinstance(value, ModuleType) or hasattr(value, "py_func")


def _home(value: object) -> str:
    return str(value.__name__ if isinstance(value, ModuleType) else value.__module__)
