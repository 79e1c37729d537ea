"""Arrow's arrays as JSON's plain values, the same that a row has as Avro or Protobuf."""

from contextlib import suppress
from datetime import datetime, tzinfo
from decimal import Decimal
from itertools import islice
from typing import Any
from uuid import UUID

import pyarrow as pa
from pyarrow import types

from perceptrond.messages import plain
from perceptrond.messages.plain import MICROS, MILLIS, NANOS, Convert

_PER_SECOND = {"s": 1, "ms": MILLIS, "us": MICROS, "ns": NANOS}


def cells(array: Any) -> list[Any]:
    """None stands for null."""
    kind = array.type
    if isinstance(kind, pa.UuidType):
        return _each(array.storage.to_pylist(), lambda data: str(UUID(bytes=data)))
    if isinstance(kind, pa.BaseExtensionType):
        return cells(array.storage)
    if types.is_dictionary(kind):
        return cells(array.dictionary_decode())
    if types.is_struct(kind):
        rows = zip(*map(cells, array.flatten()), strict=True)
        present = zip(array.is_valid().to_pylist(), rows, strict=True)
        names = kind.names
        return [dict(zip(names, row, strict=True)) if valid else None for valid, row in present]
    if types.is_map(kind):
        entries = cells(array.view(pa.list_(kind.field(0))))
        return _each(entries, lambda pairs: {str(key): item for key, item in map(dict.values, pairs)})
    if types.is_nested(kind):
        items = iter(cells(array.flatten()))
        return _each(array.value_lengths().to_pylist(), lambda length: list(islice(items, length)))
    if types.is_temporal(kind):
        ticks = array.view(pa.int32() if kind.bit_width == 32 else pa.int64())
        return _each(ticks.to_pylist(), _of_ticks(kind))
    values = array.to_pylist()
    if types.is_decimal(kind):
        return _each(values, _of_decimal)
    first = next((value for value in values if value is not None), None)
    return _each(values, plain.of_bytes) if isinstance(first, bytes) else values


def _each(values: list[Any], convert: Convert) -> list[Any]:
    return [None if value is None else convert(value) for value in values]


def _of_ticks(kind: Any) -> Convert:
    if types.is_date(kind):  # Parquet stores days, whatever its writer had.
        return plain.of_date
    per_second = _PER_SECOND[kind.unit]
    if types.is_duration(kind):
        return plain.seconds(per_second)
    if types.is_time(kind):
        return lambda ticks: (plain.of_instant(ticks, per_second) or "")[len("1970-01-01T") : -1]
    if kind.tz in (None, "UTC"):
        return plain.instants(per_second)
    zone = pa.lib.string_to_tzinfo(kind.tz)
    return lambda ticks: _in_zone(plain.of_instant(ticks, per_second), zone)


def _in_zone(instant: str | None, zone: tzinfo) -> str | None:
    with suppress(OverflowError):
        return instant and datetime.fromisoformat(instant).astimezone(zone).isoformat()
    return instant


def _of_decimal(number: Decimal) -> int | float:
    """A whole one is exact, since it may be an id."""
    return whole if (whole := int(number)) == number else float(number)
