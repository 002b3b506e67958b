"""A range for loops of a few turns, which is what a lookup consists of.

LLVM prepares a loop over `range` for SIMD, and Numba tests each index for being negative. Over two
or three turns, that costs more than the loop's own work.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.imputils import RefType, iternext_impl
from numba.core.typing import Signature
from numba.extending import lower_builtin, models, register_model, type_callable

# In kernels, `int` keeps a number's type. These change it: to spare an index its test, or a callee another compiling.
unsigned, signed = (cast(Callable[[int], int], kind) for kind in (np.uint32, np.int64))


def few(start: int, stop: int) -> Iterable[int]:
    """As `range`, from a start that is not negative. In a kernel the numbers are uint32."""
    return range(start, stop)


class _FewType(types.SimpleIteratorType):  # type: ignore[misc]
    pass


@register_model(_FewType)
class _FewModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: object, kind: types.Type) -> None:
        super().__init__(
            manager, kind, [("next", types.EphemeralPointer(types.uint32)), ("stop", types.uint32)]
        )


_FEW = _FewType("few", types.uint32)
type_callable(few)(lambda _: lambda start, stop: _FEW)


@lower_builtin(few, types.Integer, types.Integer)  # type: ignore[untyped-decorator]
def _begin(
    context: BaseContext, builder: ir.IRBuilder, call: Signature, ends: Sequence[ir.Value]
) -> ir.Value:
    start, stop = (context.cast(builder, *end, types.uint32) for end in zip(ends, call.args, strict=True))
    state = context.make_helper(builder, _FEW)
    state.next, state.stop = cgutils.alloca_once_value(builder, start), stop
    return state._getvalue()


@lower_builtin("iternext", _FEW)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _advance(
    context: BaseContext, builder: ir.IRBuilder, _: Signature, given: Sequence[ir.Value], result: ir.Value
) -> None:
    state = context.make_helper(builder, _FEW, given[0])
    number = builder.load(state.next)
    result.set_valid(builder.icmp_signed("<", number, state.stop))
    result.yield_(number)
    # Empty assembly hides the step from LLVM, which then cannot count the turns.
    same = ir.FunctionType(number.type, [number.type])
    builder.store(builder.asm(same, "", "=r,0", [builder.add(number, number.type(1))], True), state.next)
