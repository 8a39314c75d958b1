"""Declaring a loop, and calling its machine code."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import cache, wraps
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from msvsm.loops.loading import address_of

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

# An array has one axis, unless it is annotated with another number of them.
Values = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indices = NDArray[np.int64]
Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Table = Annotated[Values, 2]
Images = Annotated[Values, 3]

signed: Any = np.int64  # for numba, unsigned and signed numbers together make a float

LANES = 8
NOUGHTS = np.zeros(LANES, np.float32)

LOOPS: list[Callable[..., Any]] = []
PARTS: list[Callable[..., Any]] = []


class Kind(NamedTuple):
    """A parameter's type. A number has no axes."""

    dtype: np.dtype
    axes: int


def compiled(loop: Callable[..., T]) -> Callable[..., T]:
    """Run a function of numbers and C-contiguous arrays as machine code. It returns an int or nothing.

    An array that it writes must not overlap another.
    """
    LOOPS.append(loop)

    @wraps(loop)
    def call(*arguments: Any) -> Any:
        values: list[float] = []
        for (dtype, axes), one in zip(kinds_of(loop), arguments, strict=True):
            if axes and not (one.dtype == dtype and one.ndim == axes and one.flags.c_contiguous):
                raise TypeError(f"{loop.__name__} needs a contiguous array of {dtype} with {axes} axes")
            values += (one.ctypes.data, *one.shape) if axes else (one,)
        return _entry(loop)(*values)

    return call


def inlined(part: F) -> F:
    """Mark a function that loops may call."""
    PARTS.append(part)
    return part


def scratch(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """A small array for a loop's own use, on its stack. The shape must be a constant."""
    return np.empty(shape, dtype)


def lanes(array: np.ndarray, first: int) -> Values:
    """`LANES` elements of a flat array of floats or bytes, as one vector. Vectors have + - * / and `np.sqrt`."""
    return array[first : first + LANES].astype(np.float32)


def put(array: Values, first: int, vector: np.ndarray) -> None:
    array[first : first + LANES] = vector


def sum_of(vector: Values) -> np.float32:
    return vector.sum()


def bits_in(word: np.uint64) -> int:
    return int(word).bit_count()


def prefetch(array: np.ndarray, index: int) -> None:
    """Have the processor fetch an element that a loop will soon read."""


@inlined
def greater(one: Any, other: Any) -> Any:
    """One instruction, which `max` is not. If either is not a number, this is `other`."""
    return one if one > other else other


@inlined
def lesser(one: Any, other: Any) -> Any:
    return one if one < other else other


def name_of(loop: Callable[..., Any]) -> str:
    return f"{loop.__module__}.{loop.__name__}"


def returns(loop: Callable[..., Any]) -> bool:
    return loop.__annotations__["return"] != "None"


@cache
def kinds_of(loop: Callable[..., Any]) -> list[Kind]:
    return [_kind(hint) for name, hint in get_type_hints(loop, include_extras=True).items() if name != "return"]


def _kind(hint: Any) -> Kind:
    if hint in (int, float):
        return Kind(np.dtype(hint), 0)
    array, axes = get_args(hint) if get_origin(hint) is Annotated else (hint, 1)
    scalar = get_args(array)[-1]
    return Kind(np.dtype(get_args(scalar)[0] if get_origin(scalar) else scalar), axes)


@cache
def _entry(loop: Callable[..., Any]) -> Callable[..., Any]:
    """It takes an array as an address and then a shape."""
    numbers: dict[str, Any] = {"f": ctypes.c_double, "i": ctypes.c_int64}
    types = ([ctypes.c_void_p, *[ctypes.c_int64] * n] if n else [numbers[dtype.kind]] for dtype, n in kinds_of(loop))
    prototype = ctypes.CFUNCTYPE(ctypes.c_int64 if returns(loop) else None, *(one for own in types for one in own))
    return prototype(address_of(name_of(loop)))
