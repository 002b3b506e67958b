"""Sixteen float32 lanes as one value in a kernel.

Numba will not keep a small array in registers, and the inner loop of every lookup needs just that. Each
function is written in NumPy, which is what runs with the JIT off, and again as the LLVM vector instruction
that kernels get. LLVM maps those to whatever the processor has: AVX-512, AVX2 or NEON.
"""

import math
from collections.abc import Callable, Sequence
from functools import wraps
from typing import TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import lower_builtin, models, register_model, type_callable

from sip_ros.arrays import Singles
from sip_ros.jit import Function

WIDTH = 16
_MANTISSA, _BIAS = 23, 127  # of float32
Lanes: TypeAlias = Singles

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)
_NOTHING = ir.Constant(_VECTOR, [-np.inf] * WIDTH)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: object, numba_type: types.Type) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = _LanesType("Lanes")


def _native(signature: Signature, emit: Callable[..., ir.Value]) -> Callable[[Function], Function]:
    """In kernels, replace the function by `emit(builder, *arguments)`. An array arrives as its address."""

    def lower(
        context: BaseContext, builder: ir.IRBuilder, call: Signature, values: Sequence[ir.Value]
    ) -> ir.Value:
        arguments = [
            context.make_array(given)(context, builder, value).data
            if isinstance(given, types.Array)
            else context.cast(builder, value, given, wanted)
            for value, given, wanted in zip(values, call.args, signature.args, strict=True)
        ]
        if context.enable_boundscheck and isinstance(call.args[0], types.Array):
            size = context.make_array(call.args[0])(context, builder, values[0]).nitems
            for lane in (0, WIDTH - 1):
                cgutils.do_boundscheck(context, builder, builder.add(arguments[1], size.type(lane)), size)
        return emit(builder, *arguments)

    def register(function: Function) -> Function:
        @wraps(function)
        def typer(*_: object) -> types.Type:
            return signature.return_type

        type_callable(function)(lambda _: typer)
        lower_builtin(function, types.VarArg(types.Any))(lower)
        return function

    return register


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    shape = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), arguments)


def _all(value: float) -> ir.Value:
    return ir.Constant(_INDICES if isinstance(value, int) else _VECTOR, [value] * WIDTH)


def _multiply_add(builder: ir.IRBuilder, *values: ir.Value) -> ir.Value:
    return _call(builder, f"llvm.fmuladd.v{WIDTH}f32", _VECTOR, *values)


def _splat(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    empty = ir.Constant(ir.VectorType(value.type, WIDTH), None)
    one = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(one, empty, ir.Constant(_INDICES, None))


def _load(builder: ir.IRBuilder, data: ir.Value, at: ir.Value) -> ir.Value:
    return builder.load(builder.bitcast(builder.gep(data, [at]), _VECTOR.as_pointer()), align=4)


def _store(builder: ir.IRBuilder, data: ir.Value, at: ir.Value, lanes: ir.Value) -> ir.Value:
    builder.store(lanes, builder.bitcast(builder.gep(data, [at]), _VECTOR.as_pointer()), align=4)
    return lanes


def _larger(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _raised(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    call = _call(builder, f"llvm.maxnum.v{WIDTH}f32", _VECTOR, a, b)
    call.fastmath.add("nnan")  # one instruction; a lane that serves no belief may then hold anything
    return call


def _greatest(builder: ir.IRBuilder, lanes: ir.Value) -> ir.Value:
    for half in (8, 4, 2, 1):
        swapped = ir.Constant(_INDICES, [lane ^ half for lane in range(WIDTH)])
        lanes = _larger(builder, lanes, builder.shuffle_vector(lanes, lanes, swapped))
    return builder.extract_element(lanes, ir.IntType(32)(0))


def _head(builder: ir.IRBuilder, lanes: ir.Value, count: ir.Value) -> ir.Value:
    inside = builder.icmp_signed("<", ir.Constant(_INDICES, list(range(WIDTH))), _splat(builder, count))
    return builder.select(inside, lanes, _NOTHING)


def _find(builder: ir.IRBuilder, lanes: ir.Value, value: ir.Value) -> ir.Value:
    equal = builder.bitcast(builder.fcmp_ordered("==", lanes, _splat(builder, value)), ir.IntType(WIDTH))
    return builder.zext(builder.cttz(equal, ir.IntType(1)(0)), ir.IntType(64))


def _polynomial(builder: ir.IRBuilder, x: ir.Value, coefficients: Sequence[float]) -> ir.Value:
    """From the highest power down."""
    total = _all(coefficients[0])
    for coefficient in coefficients[1:]:
        total = _multiply_add(builder, total, x, _all(coefficient))
    return total


def _exp(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """2^whole, which is written into the exponent's bits, times Taylor's series for the rest."""
    x = _larger(builder, x, _all(-80.0))
    whole = builder.fptosi(_multiply_add(builder, x, _all(1 / math.log(2)), _all(_BIAS + 0.5)), _INDICES)
    rest = _multiply_add(
        builder, builder.sitofp(builder.sub(whole, _all(_BIAS)), _VECTOR), _all(-math.log(2)), x
    )
    series = _polynomial(builder, rest, [1 / math.factorial(power) for power in range(7, -1, -1)])
    return builder.fmul(series, builder.bitcast(builder.shl(whole, _all(_MANTISSA)), _VECTOR))


def _log(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """With x = 2^whole·m and m within √2 of 1: whole·ln 2 + 2·artanh((m − 1) / (m + 1))."""
    bits, least = builder.bitcast(x, _INDICES), int(np.float32(math.sqrt(0.5)).view(np.int32))
    whole = builder.ashr(builder.sub(bits, _all(least)), _all(_MANTISSA))
    m = builder.bitcast(builder.sub(bits, builder.shl(whole, _all(_MANTISSA))), _VECTOR)
    ratio = builder.fdiv(builder.fsub(m, _all(1.0)), builder.fadd(m, _all(1.0)))
    series = _polynomial(builder, builder.fmul(ratio, ratio), [2 / 7, 2 / 5, 2 / 3, 2.0])
    return _multiply_add(
        builder, builder.sitofp(whole, _VECTOR), _all(math.log(2)), builder.fmul(series, ratio)
    )


@_native(_LANES(types.float32), _splat)
def splat(value: float) -> Lanes:
    return np.full(WIDTH, value, np.float32)


@_native(_LANES(types.float32[::1], types.int64), _load)
def load(data: Singles, at: int) -> Lanes:
    """The array must go on for `WIDTH` entries. As with any index, only NUMBA_BOUNDSCHECK=1 checks that."""
    return data[at : at + WIDTH]


@_native(
    _LANES(types.float32[::1], types.int64),
    lambda builder, data, at: _splat(builder, builder.load(builder.gep(data, [at]))),
)
def repeat(data: Singles, at: int) -> Lanes:
    """One entry in all lanes. Its index is checked as that of `load`."""
    return splat(data[at])


@_native(_LANES(types.float32[::1], types.int64, _LANES), _store)
def store(data: Singles, at: int, lanes: Lanes) -> Lanes:
    """Returns the lanes."""
    data[at : at + WIDTH] = lanes
    return lanes


@_native(_LANES(_LANES, _LANES, _LANES), _multiply_add)
def multiply_add(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    return a * b + c


@_native(_LANES(_LANES, _LANES), ir.IRBuilder.fadd)
def add(a: Lanes, b: Lanes) -> Lanes:
    return a + b


@_native(_LANES(_LANES, _LANES), ir.IRBuilder.fsub)
def subtract(a: Lanes, b: Lanes) -> Lanes:
    return a - b


@_native(_LANES(_LANES, _LANES), ir.IRBuilder.fdiv)
def divide(a: Lanes, b: Lanes) -> Lanes:
    return a / b


@_native(_LANES(_LANES), _exp)
def exp(lanes: Lanes) -> Lanes:
    """Of numbers that are not positive."""
    return np.exp(lanes)


@_native(_LANES(_LANES), _log)
def log(lanes: Lanes) -> Lanes:
    """Of positive, finite numbers."""
    return np.log(lanes)


@_native(
    types.float64(types.float64, types.float64), lambda builder, *two: builder.fadd(*two, flags=["reassoc"])
)
def add_in_any_order(total: float, term: float) -> float:
    """For a sum whose last digit does not matter, so that its loop can use all lanes."""
    return total + term


@_native(_LANES(_LANES, _LANES), _larger)
def larger(a: Lanes, b: Lanes) -> Lanes:
    return np.maximum(a, b)


@_native(_LANES(_LANES, _LANES), _raised)
def raised(old: Lanes, new: Lanes) -> Lanes:
    """`larger`, for storing where `old` came from. LLVM would make that a masked store, which delays the next load."""
    return np.maximum(old, new)


@_native(
    _LANES(_LANES, _LANES, _LANES, _LANES),
    lambda builder, old, new, a, b: builder.select(
        builder.fcmp_ordered("==", a, b), _larger(builder, old, new), old
    ),
)
def larger_where_equal(old: Lanes, new: Lanes, a: Lanes, b: Lanes) -> Lanes:
    return np.where(a == b, np.maximum(old, new), old)


@_native(types.float32(_LANES), _greatest)
def greatest(lanes: Lanes) -> float:
    return float(lanes.max())


@_native(_LANES(_LANES, types.int32), _head)
def head(lanes: Lanes, count: int) -> Lanes:
    """The first `count` lanes, and −∞ in the rest."""
    return np.where(np.arange(WIDTH) < count, lanes, np.float32(-np.inf))


@_native(
    _LANES(_LANES, _LANES, _LANES),
    lambda builder, lanes, a, b: builder.select(builder.fcmp_ordered("==", a, b), lanes, _NOTHING),
)
def where_equal(lanes: Lanes, a: Lanes, b: Lanes) -> Lanes:
    """The lanes in which `a` equals `b`, and −∞ in the rest."""
    return np.where(a == b, lanes, np.float32(-np.inf))


@_native(types.float32(_LANES, types.int64), lambda builder, lanes, at: builder.extract_element(lanes, at))
def lane(lanes: Lanes, at: int) -> float:
    return float(lanes[at])


@_native(types.int64(_LANES, types.float32), _find)
def find(lanes: Lanes, value: float) -> int:
    """The first lane that holds `value`, or `WIDTH`."""
    return int(np.argmax(np.append(lanes == value, True)))
