"""A record of arrays that stays on the kernels' side.

Passing a record from Python converts each of its arrays at every call, which takes several times as long as a
lookup. A handle passes as one pointer.
"""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.imputils import impl_ret_borrowed
from numba.core.runtime.nrtdynmod import _meminfo_struct_type
from numba.core.typing import Signature
from numba.experimental import structref
from numba.extending import NativeValue, lower_builtin, overload, type_callable, unbox

Handle: TypeAlias = SimpleNamespace  # with the JIT off


class _Boxed(types.StructRef):  # type: ignore[misc]
    pass


@structref.register
class _HandleType(_Boxed):
    pass


class _Proxy(structref.StructRefProxy):  # type: ignore[misc]
    pass


structref.define_boxing(_Boxed, _Proxy)


@unbox(_HandleType)  # type: ignore[untyped-decorator]
def _unbox(kind: _HandleType, proxy: ir.Value, call: Any) -> NativeValue:
    """As Numba does, which makes the attribute's name anew at every call."""
    builder, api = call.builder, call.pyapi
    name = cgutils.add_global_variable(builder.module, api.pyobj, builder.module.get_unique_name("attribute"))
    name.linkage, name.initializer = "internal", api.pyobj(None)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(name))):
        intern = ir.FunctionType(api.pyobj, [api.cstring])
        intern = cgutils.get_or_insert_function(builder.module, intern, "PyUnicode_InternFromString")
        builder.store(
            builder.call(intern, [call.context.insert_const_string(builder.module, "_meminfo")]), name
        )
    owner, handle = api.object_getattr(proxy, builder.load(name)), call.context.make_helper(builder, kind)
    handle.meminfo = call.unbox(types.MemInfoPointer(types.voidptr), owner).value
    api.decref(owner)
    return NativeValue(handle._getvalue())


def wrap(record: object) -> Handle:
    """Call it in a kernel."""
    return SimpleNamespace(record=record)


def content(handle: Handle) -> Any:
    """The record. Call it in a kernel that allocates nothing: others would count a reference to each array."""
    return handle.record


@overload(wrap)  # type: ignore[untyped-decorator]
def _wrap(record: types.Type) -> object:
    kind = _HandleType([("record", record)])

    def build(record: types.Type) -> object:
        handle = structref.new(kind)
        handle.record = record
        return handle

    return build


type_callable(content)(lambda _: lambda handle: handle.field_dict["record"])


@lower_builtin(content, _HandleType)  # type: ignore[untyped-decorator]
def _content(
    context: BaseContext, builder: ir.IRBuilder, call: Signature, given: Sequence[ir.Value]
) -> ir.Value:
    """Numba's own way to a field needs its allocator."""
    owner, model = context.make_helper(builder, call.args[0], given[0]).meminfo, context.data_model_manager
    data = builder.extract_value(builder.load(builder.bitcast(owner, _meminfo_struct_type.as_pointer())), 3)
    address = builder.bitcast(data, model[call.return_type].get_data_type().as_pointer())
    record = model[call.return_type].load_from_data_pointer(builder, address)
    return impl_ret_borrowed(context, builder, call.return_type, record)
