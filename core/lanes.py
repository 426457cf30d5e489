"""Sixteen float32s as one value inside a kernel, held in the processor's vector registers.

numba vectorises only an innermost loop, and keeps its results in memory. These operations let a
kernel keep several vectors of sums in registers, which a matrix product needs in order to be fast.
LLVM maps them to whatever vector instructions the processor has. They work only inside kernels,
on C-contiguous float32 arrays, and check no bounds.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from .arrays import Floats

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
# numba passes an operation a first argument that its callers do not.
_operation: Callable[[Any], Callable[..., Any]] = intrinsic


class _LanesType(types.Type):
    """The type that numba gives to such a value."""


_LANES = _LanesType("lanes")
register_model(_LanesType)(partial(models.PrimitiveModel, be_type=_VECTOR))


def padded(array: Floats) -> Floats:
    """Return a C-contiguous `array` with zeros after each row, up to a whole number of lanes."""
    width = array.shape[-1]
    if width % LANES == 0:
        return np.ascontiguousarray(array, np.float32)
    wider = np.zeros((*array.shape[:-1], width + -width % LANES), np.float32)
    wider[..., :width] = array
    return wider


@_operation
def load(_: Any, array: Any, index: Any) -> Any:
    """`load(array, index)` returns the lanes that start at a flat `index`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return _LANES(array, types.intp), emit


@_operation
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`store(array, index, lanes)` writes the lanes from a flat `index` on."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    return types.none(array, types.intp, lanes), emit


@_operation
def add_scaled(_: Any, sums: Any, factor: Any, lanes: Any) -> Any:
    """`add_scaled(sums, factor, lanes)` returns `sums + factor * lanes`, for a scalar `factor`."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        product = builder.fmul(_repeated(builder, values[1]), values[2], flags=["contract"])
        return builder.fadd(values[0], product, flags=["contract"])

    return _LANES(sums, types.float32, lanes), emit


@_operation
def at_least(_: Any, lanes: Any, floor: Any) -> Any:
    """`at_least(lanes, floor)` returns the greater of each lane and a scalar `floor`."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        floors = _repeated(builder, values[1])
        return builder.select(builder.fcmp_ordered(">", values[0], floors), values[0], floors)

    return _LANES(lanes, types.float32), emit


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _VECTOR.as_pointer())


def _repeated(builder: Any, scalar: Any) -> Any:
    """Emit the vector that has `scalar` in every lane."""
    first = builder.insert_element(_VECTOR(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
