"""A model's state is named groups of plain arrays, all zero at first. These make and copy them."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Record = Any  # A few named numbers, which compiled code and Python change in place.
Records = Any  # An array of them.
Arrays = dict[str, NDArray[Any]]

_CACHE_LINE = 64


def zeros(*shape: int, dtype: DTypeLike = np.float64) -> Any:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def layout(**fields: Any) -> np.dtype[Any]:
    """The type of a record, from its fields' names and types."""
    return np.dtype((np.record, list(fields.items())), align=True)


def record(dtype: np.dtype[Any]) -> Record:
    return np.zeros(1, dtype)[0]


def copied(group: Any) -> Any:
    """A deep copy of an array, a record or a group."""
    if isinstance(group, tuple):
        return type(group)(*map(copied, group))
    if isinstance(group, np.void):
        return np.array([group], group.dtype)[0]
    copy = zeros(*group.shape, dtype=group.dtype)
    copy.view(np.uint8)[...] = group.view(np.uint8)  # As bytes, since numpy copies records field by field.
    return copy


def fill(group: Any, source: Any) -> None:
    """Copy into a group what it has room for from another of its kind."""
    if isinstance(group, tuple):
        for part, source_part in zip(group, source, strict=True):
            fill(part, source_part)
    elif isinstance(group, np.void):
        group.base[0] = source  # type: ignore[index]
    else:
        corner = tuple(map(slice, map(min, group.shape, source.shape)))
        group[corner] = source[corner]
