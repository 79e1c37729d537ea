"""Kafka's record batches, decoded to columns.

The library's own decoder builds three objects a record, and costs more than learning from it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import reduce
from operator import attrgetter, iadd
from typing import Any

from kafka.record.util import decode_varint

from perceptrond.errors import Failure
from perceptrond.kafka.patches import records_of
from perceptrond.messages.batch import Batch, Partition

Headers = list[tuple[str, bytes]]
COLUMNS = len(fields(Batch))


def decode(batches: Iterable[Any], partition: Partition, start: int) -> Batch:
    """The messages from the offset `start` on. A fetch begins with a whole batch, which may be earlier."""
    cells: list[Any] = []  # A message after another, each in the order of a Batch's columns.
    for batch in batches:
        try:
            if not batch.validate_crc():
                raise ValueError("its checksum is wrong")
            if batch.magic >= 2:
                _add_records(cells, batch, partition, start)
                continue
            for old in batch:
                if old.offset >= start:
                    cells += old.value, old.offset, old.timestamp or 0, old.key, partition, None
        except Exception as error:  # Each codec has errors of its own.
            raise Failure(
                f"The batch at offset {batch.base_offset} of {partition.topic}, partition "
                f"{partition.number}, cannot be read: {error}. If a restart meets it again, the broker's "
                "copy is damaged: go past it with `inspect --save` and `restore --start-from`."
            ) from None
    return Batch(*(cells[column::COLUMNS] for column in range(COLUMNS)))


def joined(runs: Sequence[tuple[Batch, slice]]) -> Batch:
    columns = ([getattr(batch, field.name)[run] for batch, run in runs] for field in fields(Batch))
    return Batch(*(reduce(iadd, column, []) for column in columns))


def picked(messages: Sequence[tuple[Batch, int]]) -> Batch:
    columns = (attrgetter(field.name) for field in fields(Batch))
    return Batch(*([column(batch)[index] for batch, index in messages] for column in columns))


def _add_records(cells: list[Any], batch: Any, partition: Partition, start: int) -> None:
    data, at = records_of(batch), 0
    base_offset, base_time = batch.base_offset, batch.first_timestamp
    append_time = batch.max_timestamp if batch.timestamp_type == batch.LOG_APPEND_TIME else None
    for _ in range(batch.records_count):
        size, at = decode_varint(data, at)
        end = at + size
        time_delta, at = decode_varint(data, at + 1)
        offset_delta, at = decode_varint(data, at)
        key = value = None
        size, at = decode_varint(data, at)
        if size >= 0:
            key = data[at : at + size]
            at += size
        size, at = decode_varint(data, at)
        if size >= 0:
            value = data[at : at + size]
            at += size
        if (offset := base_offset + offset_delta) >= start:
            time = append_time or base_time + time_delta
            cells += value, offset, time, key, partition, data[at:end] if data[at] else None
        at = end
    if at != len(data):
        raise ValueError("its records do not add up to its length")


def decode_headers(encoded: bytes | None) -> Headers:
    """A header without a value gets an empty one, since the producer can send no other."""
    if encoded is None:
        return []
    count, at = decode_varint(encoded, 0)
    texts = []
    for _ in range(2 * count):
        size, at = decode_varint(encoded, at)
        texts.append(encoded[at : at + max(size, 0)])
        at += len(texts[-1])
    return [
        (name.decode(errors="replace"), value) for name, value in zip(texts[::2], texts[1::2], strict=True)
    ]
