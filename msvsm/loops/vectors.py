"""The machine's vectors as a type of numba's, for the `lanes` and `put` of `declaring`."""

from __future__ import annotations

import operator
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils

from msvsm.loops.declaring import LANES, lanes, put, sum_of

intrinsic: Any = extending.intrinsic  # its own type takes no account of the first parameter, which numba fills
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_ARITHMETIC = {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul", operator.truediv: "fdiv"}


class _Vector(numba.types.Type):
    pass


_VECTOR = _Vector("vector")
extending.register_model(_Vector)(lambda manager, kind: extending.models.PrimitiveModel(manager, kind, _FLOATS))


def _address(context: Any, builder: Any, kind: Any, array: Any, first: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(
        builder.gep(data, [first]), ir.VectorType(context.get_data_type(kind.dtype), LANES).as_pointer()
    )


@intrinsic
def _load(_: Any, array: Any, first: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = builder.load(_address(context, builder, array, *arguments), align=1)
        return builder.uitofp(vector, _FLOATS) if array.dtype == numba.uint8 else vector

    return _VECTOR(array, numba.intp), build


@intrinsic
def _store(_: Any, array: Any, first: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=1)
        return context.get_dummy_value()

    return numba.void(array, numba.intp, _VECTOR), build


@intrinsic
def _root(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32"), arguments)

    return _VECTOR(_VECTOR), build


@intrinsic
def _sum(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _FLOATS])
        add_up = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f32")
        return builder.call(add_up, [ir.FloatType()(-0.0), *arguments], fastmath=["reassoc"])

    return numba.float32(_VECTOR), build


def _spread(builder: Any, value: Any) -> Any:
    """A number in every lane. A vector stays as it is."""
    if value.type == _FLOATS:
        return value
    first = builder.insert_element(_FLOATS(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _teach(operation: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*(_spread(builder, one) for one in arguments), flags=["contract"])

        return _VECTOR(*(kind if kind == _VECTOR else numba.float32 for kind in (left, right))), build

    extending.overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if _VECTOR in (a, b) else None)


for operation, instruction in _ARITHMETIC.items():
    _teach(operation, instruction)
extending.overload(np.sqrt)(lambda vector: (lambda vector: _root(vector)) if vector == _VECTOR else None)
extending.overload(lanes)(lambda array, first: lambda array, first: _load(array, first))
extending.overload(put)(lambda array, first, vector: lambda array, first, vector: _store(array, first, vector))
extending.overload(sum_of)(lambda vector: lambda vector: _sum(vector))
