"""The decorators of kernels. `kernels/` compiles and stores them."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from types import FunctionType
from typing import TypeVar, cast

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from sip_ros import clock
from sip_ros.kernels.pipeline import Pipeline
from sip_ros.kernels.store import Store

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
    """A `lean` kernel that only kernels may call. It compiles far sooner, and is never copied into its callers."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True, forceinline=False)


def inlined(function: Function) -> Function:
    """An `inner` kernel that is small and hot, and so is copied into its callers."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)


def without_dispatch(function: Function, *example: object) -> Function:
    """The kernel for arguments of exactly these types. It skips the type checks, which cost more than a lookup."""
    if not hasattr(function, "py_func"):  # the JIT is off
        return function
    return cast(Function, cast(CPUDispatcher, function).compile(tuple(map(numba.typeof, example))))


@contextmanager
def compiling() -> Iterator[None]:
    """Time limits wait for the compiler. So does the garbage collector, which would take a tenth of its time."""
    with global_compiler_lock, clock.stopped():
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if was_collecting:
                gc.enable()


def _compile(function: Function, **options: bool) -> Function:
    compiled = numba.njit(pipeline_class=Pipeline, **_OPTIONS, **options)(function)
    if not isinstance(compiled, CPUDispatcher):  # the JIT is off
        return function
    if options.get("no_cpython_wrapper"):
        compiled.__class__ = _InnerKernel
    else:
        compiled.__class__ = Kernel
        compiled.store = compiled._cache = Store(cast(FunctionType, function))
        compiled.options = options
    return cast(Function, compiled)


class Kernel(CPUDispatcher):  # type: ignore[misc]
    """One that Python may call."""

    store: Store
    options: dict[str, bool]

    def compile(self, signature: object) -> object:
        with compiling():
            return super().compile(signature)

    @property
    def _numba_type_(self) -> numba.types.Type:
        """What another kernel calls in its place."""
        return numba.typeof(self._inner)

    @cached_property
    def _inner(self) -> object:
        return _compile(self.py_func, no_cpython_wrapper=True, forceinline=True, **self.options)


class _InnerKernel(CPUDispatcher):  # type: ignore[misc]
    def __call__(self, *_: object) -> None:
        raise TypeError(f"only kernels can call {self.__name__}: declare it `lean` to call it from Python")

    def get_call_template(self, given: Sequence[numba.types.Type], named: object) -> object:
        """Numba would compile again for every width of integer, and every constant, that a kernel passes."""
        kinds = numba.types
        widest = [
            kinds.int64 if isinstance(k, kinds.Integer) and k.signed else kinds.unliteral(k) for k in given
        ]
        return super().get_call_template(tuple(widest), named)
