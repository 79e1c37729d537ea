"""The fast path: many records with the same fields, read a column at a time, with no Python step a value.

It gives exactly what reading the records one by one gives. Whatever is unusual raises `Irregular`, and is
then left to that slower way, which can name the cause.
"""

import struct
from collections.abc import Callable, Sequence
from functools import partial
from itertools import repeat
from typing import Any

import msgspec
import numpy as np

from mistakebound.encoding import values
from mistakebound.encoding.examples import MISSING
from mistakebound.encoding.rows import BALL_TOLERANCE, NameAllowance, RoleOf, check_field_count
from mistakebound.numerics.arrays import Floats, Ints
from mistakebound.rejection import MAX_DEPTH, MAX_FIELDS, Rejection

Columns = dict[str, Sequence[Any]]  # None stands for a field that a record lacks.


class Irregular(Exception):
    """These records must be read one by one."""


def features(fields: Columns, size: int, role_of: RoleOf, in_ball: bool) -> tuple[list[str], Ints, Floats]:
    """The names, and by field and record each feature's place among them and its value."""
    fields = flatten(fields)
    names: list[str] = []
    numbers, table = np.empty((len(fields), size), np.int32), np.zeros((len(fields), size))
    for row, name in enumerate(sorted(fields)):
        numbers[row], table[row] = _column(name, role_of(name), fields[name], names)
    if np.isinf(table).any() or (in_ball and not _well_inside_ball(table, numbers)):
        raise Irregular
    return names, numbers, table


def _column(name: str, role: str | None, cells: Sequence[Any], names: list[str]) -> tuple[Any, Any]:
    """Each cell's place in `names`, which this extends, and its value."""
    if role == "ignore" and not is_nested(cells):
        return MISSING, 0.0
    if role in ("text", "ignore") or "=" in name:  # With "=", a name might be that of a category.
        raise Irregular
    if role is None and (column := as_numbers(cells)) is not None:
        names.append(name)
        return np.where(np.isnan(column), MISSING, len(names) - 1), column
    if role == "categorical" and bool in (kinds := set(map(type, cells))) and kinds & {int, float}:
        raise Irregular  # To a set, true is 1.
    found, places = read_distinct(cells, partial(values.feature, name, role))
    numbers = np.array([len(names) + k if feature else MISSING for k, feature in enumerate(found)])
    names += [feature[0] if feature else "" for feature in found]
    return numbers[places], np.array([feature[1] if feature else 0.0 for feature in found])[places]


def _well_inside_ball(table: Floats, numbers: Ints) -> bool:
    """So far inside the tolerance that no rounding could make the reference path disagree."""
    lengths = np.where(numbers == MISSING, 0.0, np.nan_to_num(table, nan=1.0).clip(-2, 2))
    return bool(((lengths**2).sum(axis=0) <= 1 + BALL_TOLERANCE / 2).all())


def columns_of(records: Sequence[Any]) -> Columns:
    if isinstance(records[0], Rejection):
        raise Irregular
    names: set[str] = set().union(*records)
    if len(names) * len(records) > 2 * sum(map(len, records)):
        raise Irregular  # Sparse: most cells would be empty.
    return {name: list(map(dict.get, records, repeat(name))) for name in names}


def flatten(columns: Columns) -> Columns:
    """Nested objects and arrays as dotted names, where the first record with that field has them."""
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
        first = next((cell for cell in cells if cell is not None), None)
        if type(first) in (dict, list):
            if set(map(type, cells)) - {type(first), type(None)} or depth >= MAX_DEPTH:
                raise Irregular
            blank = {} if type(first) is dict else [None] * len(first or ())
            cells = [blank if cell is None else cell for cell in cells]
            nested = columns_of(cells) if type(first) is dict else _positions(cells)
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
