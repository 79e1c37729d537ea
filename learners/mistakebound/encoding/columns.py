"""The fast path: many records with the same fields, read a column at a time, with no Python step a value.

It gives exactly what reading the records one by one gives. Whatever is unusual raises `Irregular`, and is
then left to that slower way, which can name the cause.
"""

import struct
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any

import msgspec
import numpy as np

from mistakebound.encoding.values import NameAllowance, check_field_count
from mistakebound.numerics.arrays import Floats
from mistakebound.rejection import MAX_DEPTH, MAX_FIELDS, Rejection

Columns = dict[str, Sequence[Any]]  # None stands for a field that a record lacks.


class Irregular(Exception):
    """These records must be read one by one."""


def columns_of(records: Sequence[dict[str, Any]]) -> Columns:
    names: set[str] = set().union(*records)
    if len(names) * len(records) > 2 * sum(map(len, records)):
        raise Irregular  # Sparse: most cells would be empty.
    return {name: list(map(dict.get, records, repeat(name))) for name in names}


def flatten(columns: Columns) -> Columns:
    """Nested objects and arrays as dotted names, where the first record has them."""
    try:
        return _flattened(columns, 1, NameAllowance())
    except Rejection:
        raise Irregular from None


def is_nested(cells: Sequence[Any]) -> bool:
    return not isinstance(cells, np.ndarray) and not {dict, list}.isdisjoint(map(type, cells))


def _flattened(columns: Columns, depth: int, allowance: NameAllowance) -> Columns:
    flat: Columns = {}
    for name, cells in columns.items():
        inner = {name: cells}
        if type(cells[0]) in (dict, list):
            if len(set(map(type, cells))) > 1 or depth >= MAX_DEPTH:
                raise Irregular
            nested = columns_of(cells) if type(cells[0]) is dict else _positions(cells)
            check_field_count(len(flat) + len(nested))
            allowance.spend(name, len(nested))
            inner = _flattened(
                {f"{name}.{key}": column for key, column in nested.items()}, depth + 1, allowance
            )
        if not flat.keys().isdisjoint(inner) or len(flat) + len(inner) > MAX_FIELDS:
            raise Irregular
        flat |= inner
    return flat


def _positions(arrays: Sequence[list[Any]]) -> Columns:
    if len(set(map(len, arrays))) > 1:
        raise Irregular
    return {str(position): column for position, column in enumerate(zip(*arrays, strict=True))}


def as_numbers(cells: Sequence[Any]) -> Floats | None:
    """A column of numbers, with NaN where one is missing. None if it has anything else."""
    if isinstance(cells, np.ndarray):
        return cells
    try:
        return np.frombuffer(struct.pack(f"{len(cells)}d", *cells))
    except (struct.error, OverflowError):
        pass
    try:  # With gaps, or from CSV. This takes a subset of the spellings that `values.meaning` does.
        return np.array(msgspec.convert(cells, list[float | None], strict=False), float)
    except msgspec.ValidationError:
        return None


def read_distinct(cells: Sequence[Any], read: Callable[[Any], Any]) -> tuple[list[Any], Any]:
    """Read each distinct cell once. Returns the readings, and each cell's place among them."""
    if isinstance(cells, np.ndarray):
        cells = cells.tolist()
    try:
        places = {cell: place for place, cell in enumerate(set(cells))}
        readings = list(map(read, places))
    except (TypeError, Rejection):
        raise Irregular from None
    return readings, np.frombuffer(struct.pack(f"{len(cells)}i", *map(places.__getitem__, cells)), np.int32)
