"""The fast path: many records with the same fields, read a column at a time, with no Python step a value.

It gives exactly what reading the records one by one gives. Whatever is unusual raises `Irregular`, and is
then left to that slower way, which can name the cause.
"""

import math
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, compress, count, groupby, repeat, starmap
from operator import length_hint
from typing import Any

import msgspec
import numpy as np

from mistakebound.encoding.bags import MOST_CELLS, bag_table, numbered, word_table
from mistakebound.encoding.examples import MISSING
from mistakebound.encoding.readings import AGE, Features, Reading, tags, words_in
from mistakebound.encoding.rows import BALL_TOLERANCE, NameAllowance, check_field_count
from mistakebound.encoding.texts import Texts
from mistakebound.encoding.times import LEAST_EPOCH
from mistakebound.encoding.values import NO_NUMBER
from mistakebound.numerics.arrays import Floats, Ints
from mistakebound.rejection import MAX_DEPTH, MAX_FIELDS, MAX_NAME_CHARACTERS, Rejection

Columns = dict[str, Sequence[Any]]  # None stands for a field that a record lacks.


class Irregular(Exception):
    """These records must be read one by one."""


def features(fields: Columns, size: int, reading: Reading, in_ball: bool) -> tuple[list[str], Ints, Floats]:
    """The names, and two tables with a column a record: each feature's place among them, and value."""
    fields, names = flatten(fields, reading), list[str]()
    parts: list[tuple[Ints, Floats]] = []
    depth = characters = 0
    for part, length in _parts(fields, size, reading, names):
        parts.append(part)
        depth, characters = depth + len(part[0]), characters + length
        if depth > MAX_FIELDS or characters > MAX_NAME_CHARACTERS or depth * size > MOST_CELLS:
            raise Irregular
    numbers, table = np.empty((size, depth), np.int32).T, np.empty((size, depth)).T  # As examples lie.
    if parts:
        np.concatenate([places for places, _ in parts], out=numbers)
        np.concatenate([values for _, values in parts], out=table)
    if reading.event_time:
        _count_ages(names, numbers, table, fields.get(reading.event_time, [None] * size), reading)
    if np.isinf(table).any() or (in_ball and not _well_inside_ball(table, numbers)):
        raise Irregular
    return names, numbers, table


def _roles(fields: Columns, reading: Reading) -> dict[str, str | None]:
    """Of the fields that give features, in their order."""
    roles = {name: reading.role_of(name) for name in sorted(fields)}
    for name in [name for name, role in roles.items() if role == "ignore"]:
        if is_nested(fields[name]):
            raise Irregular
        del roles[name]
    # With these marks, a field's name might be that of another's category or word.
    marked, lengths = [name for name in fields if ":" in name or "#" in name], set(map(len, roles))
    starts = (name[:at] for name in marked for at in lengths if name.startswith((":", "#"), at))
    if "=" in "".join(roles) or not roles.keys().isdisjoint(starts):
        raise Irregular
    return roles


def _parts(
    fields: Columns, size: int, reading: Reading, names: list[str]
) -> Iterator[tuple[tuple[Ints, Floats], int]]:
    """Rows of the two tables, with the characters of their fields' names. Plain numbers go as blocks."""
    roles = _roles(fields, reading)
    read = ((name, as_numbers(fields[name])) for name, role in roles.items() if role is None)
    numeric = {name: column for name, column in read if column is not None}
    block = np.array(list(numeric.values()), float).reshape(len(numeric), size)
    has_epoch: Any = (block >= LEAST_EPOCH).any(axis=1)
    plain = dict(compress(zip(numeric, count()), (~has_epoch).tolist()))
    for is_plain, group in groupby(roles, plain.__contains__):
        run = list(group)
        if is_plain:
            values = block[plain[run[0]] : plain[run[-1]] + 1]
            places = np.arange(len(names), len(names) + len(run), dtype=np.int32)[:, None]
            names += run
            yield (np.where(np.isnan(values), np.int32(MISSING), places), values), sum(map(len, run))
        for name in () if is_plain else run:
            try:
                part = _column(name, roles[name], fields[name], reading, names)
            except (TypeError, Rejection):
                raise Irregular from None
            yield part, len(name) * len(part[0])


def _count_ages(
    names: list[str], numbers: Ints, table: Floats, when: Sequence[Any], reading: Reading
) -> None:
    dates = np.array([*(name.endswith(AGE) for name in names), False])[numbers] & ~np.isnan(table)
    if dates.any():
        days, places = read_distinct(when, reading.today)
        np.subtract(np.array(days)[places], table, table, where=dates)
        numbers[dates & np.isnan(table)] = MISSING


def _column(
    name: str, role: str | None, cells: Sequence[Any], reading: Reading, names: list[str]
) -> tuple[Ints, Floats]:
    """One field's rows of the two tables. Its names are added to `names`."""
    if role == "text" or _is_list(_first(cells)):
        numbers = _bags(name, role, cells, names)
        return numbers, np.broadcast_to(NO_NUMBER, numbers.shape)
    if (
        role == "categorical"
        and not isinstance(cells, Texts)
        and bool in (kinds := set(map(type, cells)))
        and kinds & {int, float}
    ):
        raise Irregular  # To a dict, true is 1.

    def read(cell: Any) -> Features:
        if reading.opened(name, cell) is not cell:
            raise Irregular
        return reading.features(name, role, cell)

    found, places = read_distinct(cells, read)
    widths = np.fromiter(map(len, found), np.int64, len(found))
    if (depth := int(widths.max())) * len(places) > MOST_CELLS:
        raise Irregular
    filled = np.arange(depth) < widths[:, None]
    numbers, table = np.full(filled.shape, MISSING, np.int32), np.zeros(filled.shape)
    if depth:
        named, table[filled] = zip(*chain.from_iterable(found), strict=True)
        numbers[filled] = numbered(named, names)
    return numbers.T.take(places, 1), table.T.take(places, 1)


def _bags(name: str, role: str | None, cells: Sequence[Any], names: list[str]) -> Ints:
    kinds = {str} if isinstance(cells, Texts) else set(map(type, cells)) - {type(None)}
    size = (cells.ends - cells.starts).sum() if isinstance(cells, Texts) else sum(map(length_hint, cells))
    if len(kinds) > 1 or isinstance(cells, np.ndarray) or size > MOST_CELLS // 4:  # Rows go a few at a time.
        raise Irregular
    if role != "text":
        table = bag_table(f"{name}=", [tags(name, cell or ()) for cell in cells], names)
    elif kinds == {str}:
        texts = cells if isinstance(cells, Texts) else Texts.of([cell or "" for cell in cells])
        table = word_table(f"{name}:", texts, names)
    else:
        table = bag_table(f"{name}:", [words_in(name, cell) for cell in cells], names)
    if table is None:
        raise Irregular
    return table


def _first(cells: Sequence[Any]) -> Any:
    """None for a column that cannot hold objects or lists."""
    return (
        None
        if isinstance(cells, np.ndarray | Texts)
        else next((cell for cell in cells if cell is not None), None)
    )


def _is_list(cell: Any) -> bool:
    return type(cell) is list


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


def flatten(columns: Columns, reading: Reading) -> Columns:
    """Nested objects and arrays as dotted names, where the first record with that field has them."""
    try:
        return _flattened(columns, 1, NameAllowance(), reading)
    except Rejection:
        raise Irregular from None


def is_nested(cells: Sequence[Any]) -> bool:
    return not isinstance(cells, np.ndarray | Texts) and not {dict, list}.isdisjoint(map(type, cells))


def _flattened(columns: Columns, depth: int, allowance: NameAllowance, reading: Reading) -> Columns:
    if len(columns) <= MAX_FIELDS and set(map(type, columns.values())) == {np.ndarray}:
        return columns
    flat: Columns = {}
    for name, cells in columns.items():
        first = cells[0] if isinstance(cells, Texts) else _first(cells)
        if reading.opened(name, first) is not first:
            cells = [None if cell == "" else reading.opened(name, cell) for cell in cells]
            first = _first(cells)
        inner = {name: cells}
        if type(first) in (dict, list) and not _are_bags(name, cells, type(first), depth, reading):
            blank = {} if type(first) is dict else [None] * len(first or ())
            cells = [blank if cell is None else cell for cell in cells]
            nested = columns_of(cells) if type(first) is dict else _positions(cells, reading.is_unnamed(name))
            check_field_count(len(flat) + len(nested))
            allowance.spend(name, len(nested))
            inner = _flattened(
                {f"{name}.{key}": column for key, column in nested.items()}, depth + 1, allowance, reading
            )
        if not flat.keys().isdisjoint(inner) or len(flat) + len(inner) > MAX_FIELDS:
            raise Irregular
        flat |= inner
    return flat


def _are_bags(name: str, cells: Sequence[Any], kind: type, depth: int, reading: Reading) -> bool:
    """Raises Irregular unless the cells are all objects, all bags, or all lists with places."""
    if set(map(type, cells)) - {kind, type(None)} or depth >= MAX_DEPTH:
        raise Irregular
    lists = [cell for cell in cells if cell is not None] if kind is list else []
    verdicts = {reading.is_bag(name, cell) for cell in lists} or {False}
    if len(verdicts) > 1 or (False in verdicts and any(reading.is_gathered(name, cell) for cell in lists)):
        raise Irregular
    return verdicts.pop()


def _positions(arrays: Sequence[list[Any]], as_floats: bool) -> Columns:
    if len(set(map(len, arrays))) > 1:
        raise Irregular
    columns: Iterable[Any] = zip(*arrays, strict=True)
    if as_floats and arrays[0]:
        with suppress(struct.error, OverflowError):  # An embedding goes straight into an array.
            packed = b"".join(starmap(struct.Struct(f"{len(arrays[0])}d").pack, arrays))
            columns = np.frombuffer(packed).reshape(len(arrays), -1).T
    return {str(position): column for position, column in enumerate(columns)}


def as_numbers(cells: Sequence[Any]) -> Floats | None:
    """A column of numbers, with NaN where one is missing. None if it has anything else."""
    if isinstance(cells, np.ndarray):
        return cells
    if isinstance(cells, Texts):
        return cells.numbers()
    with suppress(struct.error, OverflowError):
        return _packed(cells)
    if type(_first(cells)) is not str:
        with suppress(struct.error, OverflowError):
            return _packed([math.nan if cell is None else cell for cell in cells])
    try:  # From CSV. This takes a subset of the spellings that `values.meaning` does.
        column = np.array(msgspec.convert(cells, list[float | None], strict=False), float)
        return None if np.isinf(column).any() else column
    except msgspec.ValidationError:
        return None


def _packed(numbers: Sequence[Any]) -> Floats:
    return np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers))


def read_distinct(cells: Sequence[Any], read: Callable[[Any], Any]) -> tuple[list[Any], Any]:
    """Read each distinct cell once, in order. Returns the readings, and each cell's place among them."""
    try:
        distinct, places = cells.distinct if isinstance(cells, Texts) else _numbered(cells)
        return list(map(read, distinct)), places
    except (TypeError, Rejection):
        raise Irregular from None


def _numbered(cells: Sequence[Any]) -> tuple[Iterable[Any], Ints]:
    places: dict[Any, int] = defaultdict(count().__next__)
    cells = cells.tolist() if isinstance(cells, np.ndarray) else cells
    return places, np.frombuffer(struct.pack(f"{len(cells)}i", *map(places.__getitem__, cells)), np.int32)
