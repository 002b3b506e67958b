"""A record of arrays that stays on the kernels' side.

Passing a record from Python converts each of its arrays at every call, which takes several times as long as a
lookup. A handle passes as one pointer.
"""

from types import SimpleNamespace
from typing import TypeAlias

from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.experimental import structref
from numba.extending import intrinsic, overload

Handle: TypeAlias = SimpleNamespace  # with the JIT off


@structref.register
class _HandleType(types.StructRef):  # type: ignore[misc]
    pass


class _Proxy(structref.StructRefProxy):  # type: ignore[misc]
    pass


structref.define_boxing(_HandleType, _Proxy)


def wrap(content: object) -> Handle:
    """Call it in a kernel. The record is the handle's `content`, which must not outlive the handle."""
    return SimpleNamespace(content=content)


@intrinsic  # type: ignore[untyped-decorator]
def _borrowed(_: object, record: types.Type) -> object:
    """The record with arrays that own nothing, so that reading it changes no reference count."""

    def disown(context: BaseContext, builder: ir.IRBuilder, kind: types.Type, value: ir.Value) -> ir.Value:
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, value)
            array.meminfo = array.meminfo.type(None)
            return array._getvalue()
        for k, part in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
            borrowed = disown(context, builder, part, builder.extract_value(value, k))
            value = builder.insert_value(value, borrowed, k)
        return value

    return record(record), lambda context, builder, _, values: disown(context, builder, record, values[0])


@overload(wrap)  # type: ignore[untyped-decorator]
def _wrap(content: types.Type) -> object:
    kind = _HandleType([("content", content), ("owner", content)])

    def build(content: types.Type) -> object:
        handle = structref.new(kind)
        handle.content, handle.owner = _borrowed(content), content
        return handle

    return build
