"""Shorter LLVM code than Numba writes for records and arrays. It runs alike, and compiles sooner."""

from collections import Counter
from functools import partial

from llvmlite.ir import Value
from numba import types
from numba.core import cgutils, ir, lowering
from numba.core.pythonapi import NativeValue, PythonAPI
from numba.core.typing import Signature


class Lowering(lowering.Lower):  # type: ignore[misc]
    """Numba copies a whole record or array header through memory at each use, which LLVM is slow to undo."""

    def init(self) -> None:
        super().init()
        self.context.get_python_api = partial(_Python, self.context)
        targets = {at: [a.target.name for a in b.find_insts(ir.Assign)] for at, b in self.blocks.items()}
        counts = Counter(name for names in targets.values() for name in names)
        # What is assigned only before the first branch, as arguments are, stays in registers until the return.
        first = (name for name in targets[self.firstblk] if counts[name] == 1)
        self._kept = [name for name in first if name not in self._singly_assigned_vars]
        self._singly_assigned_vars.update(self._kept)

    def setup_function(self, description: object) -> None:
        super().setup_function(description)
        if self.flags.no_cpython_wrapper and not self.flags.forceinline:
            self.function.attributes.add("noinline")

    def delvar(self, name: str) -> None:
        if self.context.enable_nrt and name not in self._kept:
            super().delvar(name)

    def lower_inst(self, instruction: ir.Inst) -> None:
        for name in self._kept if isinstance(instruction, ir.Return) else ():
            self.decref(self.typeof(name), self.loadvar(name))
        super().lower_inst(instruction)

    def lower_getitem(
        self, wanted: types.Type, expression: ir.Expr, array: ir.Var, index: ir.Var, signature: Signature
    ) -> Value:
        if (address := self._address(array, index)) is None:
            return super().lower_getitem(wanted, expression, array, index, signature)
        kind = self.typeof(array.name).dtype
        value = self.context.unpack_value(self.builder, kind, address)
        return self.context.cast(self.builder, value, kind, wanted)

    def lower_setitem(self, array: ir.Var, index: ir.Var, given: ir.Var, signature: Signature) -> None:
        if (address := self._address(array, index)) is None:
            super().lower_setitem(array, index, given, signature)
            return
        kind = self.typeof(array.name).dtype
        self.context.pack_value(self.builder, kind, self._cast_var(given, kind), address)

    def _address(self, array: ir.Var, index: ir.Var) -> Value | None:
        """Of one number in a contiguous array. None for all other indexing, and where indices are checked."""
        kind, by, builder = self.typeof(array.name), self.typeof(index.name), self.builder
        axes = [*by] if isinstance(by, types.BaseTuple) else [by]
        is_plain = isinstance(kind, types.Array) and kind.layout == "C" and kind.aligned
        if self.context.enable_boundscheck or not is_plain or not 0 < len(axes) == kind.ndim:
            return None
        if not isinstance(kind.dtype, types.Number) or not all(isinstance(a, types.Integer) for a in axes):
            return None
        header, indices = self.loadvar(array.name), self.loadvar(index.name)
        field, offset = self.context.data_model_manager[kind].get_field_position, None
        for k, axis in enumerate(axes):
            at = builder.extract_value(indices, k) if isinstance(by, types.BaseTuple) else indices
            at = self.context.cast(builder, at, axis, types.intp)
            size = builder.extract_value(header, [field("shape"), k])
            if axis.signed:
                at = builder.select(builder.icmp_signed("<", at, at.type(0)), builder.add(at, size), at)
            offset = at if offset is None else builder.add(builder.mul(offset, size), at)
        return builder.gep(builder.extract_value(header, field("data")), [offset])


class _Python(PythonAPI):  # type: ignore[misc]
    def to_native_value(self, kind: types.Type, given: Value) -> NativeValue:
        """A record is read in place, with one test for failure. Dispatch has checked its types."""
        if not isinstance(kind, types.BaseTuple) or not _is_plain(kind):
            return super().to_native_value(kind, given)
        record = cgutils.alloca_once(self.builder, self.context.get_value_type(kind))
        failed = self._read(kind, given, record)
        return NativeValue(self.builder.load(record), is_error=failed)

    def _read(self, kind: types.Type, given: Value, place: Value) -> Value:
        builder = self.builder
        if isinstance(kind, types.Array):
            adapt = (
                self.nrt_adapt_ndarray_from_python if self.context.enable_nrt else self.numba_array_adaptor
            )
            return cgutils.is_not_null(builder, adapt(given, builder.bitcast(place, self.voidptr)))
        if not isinstance(kind, types.BaseTuple):
            number = super().to_native_value(kind, given)
            builder.store(number.value, place)
            return number.is_error
        failed = cgutils.false_bit
        for k, part in enumerate(kind):
            field = cgutils.gep_inbounds(builder, place, 0, k)
            failed = builder.or_(failed, self._read(part, self.tuple_getitem(given, k), field))
        return failed


def _is_plain(kind: types.Type) -> bool:
    if isinstance(kind, types.BaseTuple):
        return all(map(_is_plain, kind))
    return isinstance(kind, types.Array | types.Number | types.Boolean)
