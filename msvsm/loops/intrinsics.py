"""The machine's instructions for those functions of `declaring` that numba knows nothing of."""

from __future__ import annotations

import math
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils

from msvsm.loops.declaring import bits_in, prefetch, scratch

intrinsic: Any = extending.intrinsic  # its own type takes no account of the first parameter, which numba fills
_FOR_READING, _INTO_EVERY_CACHE, _AS_DATA = (ir.IntType(32)(value) for value in (0, 3, 1))


@intrinsic(prefer_literal=True)
def _on_the_stack(_: Any, shape: Any, dtype: Any) -> Any:
    def build(context: Any, builder: Any, *_: Any) -> Any:
        size = math.prod(length.literal_value for length in shape)
        return cgutils.alloca_once(builder, context.get_data_type(dtype.dtype), size)

    return numba.types.CPointer(dtype.dtype)(shape, dtype), build


@intrinsic
def _population(_: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def _fetch(_: Any, address: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [builder.inttoptr(arguments[0], cgutils.voidptr_t), _FOR_READING, _INTO_EVERY_CACHE, _AS_DATA]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), values)
        return context.get_dummy_value()

    return numba.void(numba.intp), build


@extending.overload(scratch, inline="always", prefer_literal=True, strict=False)
def _scratch(shape: Any, dtype: Any) -> Any:
    return lambda shape, dtype: numba.carray(_on_the_stack(shape, dtype), shape)


@extending.overload(bits_in, strict=False)
def _bits_in(word: Any) -> Any:
    return lambda word: _population(word)


@extending.overload(prefetch, strict=False)
def _prefetch(array: Any, index: Any) -> Any:
    return lambda array, index: _fetch(np.intp(array.ctypes.data) + index * array.itemsize)
