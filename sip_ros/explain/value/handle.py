"""A record of arrays that stays on the kernels' side.

Passing a record from Python converts each of its arrays at every call, which takes several times as long as a
lookup. A handle passes as one address.
"""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba._dispatcher import compute_fingerprint
from numba.core.base import BaseContext
from numba.core.registry import cpu_target
from numba.core.typing import Signature
from numba.extending import (
    NativeValue,
    lower_builtin,
    models,
    register_model,
    type_callable,
    typeof_impl,
    unbox,
)

from sip_ros.arrays import Ints
from sip_ros.jit import lean
from sip_ros.kernels.signatures import HandleType


class Handle(int):
    """The address of the record as kernels see it. It keeps that copy, and the arrays, alive."""

    record: object
    copy: Ints
    kind: HandleType


_KINDS: dict[bytes, tuple[HandleType, int]] = {}  # with their sizes, which take a millisecond to find


def wrap(record: tuple[Any, ...]) -> Handle:
    if (key := compute_fingerprint(record)) not in _KINDS:
        kind, context = numba.typeof(record), cpu_target.target_context
        _KINDS[key] = HandleType(kind), context.get_abi_sizeof(context.get_data_type(kind))
    kind, size = _KINDS[key]
    _copy(record, copy := np.empty(1 + size // 8, np.int64))
    handle = Handle(copy.ctypes.data)
    handle.record, handle.copy, handle.kind = record, copy, kind
    return handle


def content(handle: Handle) -> Any:
    """The record. Call it in a kernel."""
    return handle.record


def _write(record: object, out: Ints) -> None:
    """With the JIT off, nothing reads the copy."""


@lean
def _copy(record: object, out: Ints) -> None:
    _write(record, out)


register_model(HandleType)(models.OpaqueModel)
typeof_impl.register(Handle)(lambda handle, _: handle.kind)
unbox(HandleType)(lambda _, handle, call: NativeValue(call.pyapi.long_as_voidptr(handle)))
type_callable(content)(lambda _: lambda handle: handle.record)
type_callable(_write)(lambda _: lambda record, out: types.none)


@lower_builtin(_write, types.BaseTuple, types.Array)  # type: ignore[untyped-decorator]
def _lower_write(
    context: BaseContext, builder: ir.IRBuilder, call: Signature, given: Sequence[ir.Value]
) -> ir.Value:
    model, out = (
        context.data_model_manager[call.args[0]],
        context.make_array(call.args[1])(context, builder, given[1]),
    )
    builder.store(
        model.as_data(builder, given[0]), builder.bitcast(out.data, model.get_data_type().as_pointer())
    )
    return context.get_dummy_value()


@lower_builtin(content, HandleType)  # type: ignore[untyped-decorator]
def _lower_content(
    context: BaseContext, builder: ir.IRBuilder, call: Signature, given: Sequence[ir.Value]
) -> ir.Value:
    """Its arrays have no owner there, so no reference to them is counted."""
    model = context.data_model_manager[call.return_type]
    return model.load_from_data_pointer(
        builder, builder.bitcast(given[0], model.get_data_type().as_pointer())
    )
