"""Kafka's record batches, decoded to plain tuples.

The library's own decoder builds three objects a record, and costs more than learning from it.
"""

from typing import Any, Final, NamedTuple

from kafka.record.util import decode_varint

from perceptrond.errors import Failure


class Partition(NamedTuple):
    topic: str
    number: int


Headers = list[tuple[str, bytes]]
# Value, key, time in ms, offset, partition, and the headers, still encoded: only a dead letter needs them.
Message = tuple[bytes | None, bytes | None, int, int, Partition, bytes | None]
VALUE: Final = 0
TIME: Final = 2
OFFSET: Final = 3


def decode(batch: Any, partition: Partition) -> list[Message]:
    try:
        if not batch.validate_crc():
            raise ValueError("its checksum is wrong")
        if batch.magic < 2:
            return [(old.value, old.key, old.timestamp or 0, old.offset, partition, None) for old in batch]
        return _records(batch, partition)
    except Exception as error:  # Each codec has errors of its own.
        raise Failure(
            f"The batch at offset {batch.base_offset} of {partition.topic}, partition {partition.number}, "
            f"cannot be read: {error}. If a restart meets it again, the broker's copy is damaged: go past it "
            "with `inspect --save` and `restore --start-from`."
        ) from None


def _records(batch: Any, partition: Partition) -> list[Message]:
    batch._maybe_uncompress()
    data, at = bytes(batch._buffer), batch._pos
    base_offset, base_time = batch.base_offset, batch.first_timestamp
    append_time = batch.max_timestamp if batch.timestamp_type == batch.LOG_APPEND_TIME else None
    messages: list[Message] = []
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
        headers = data[at:end] if data[at] else None
        time = append_time or base_time + time_delta
        messages.append((value, key, time, base_offset + offset_delta, partition, headers))
        at = end
    if at != len(data):
        raise ValueError("its records do not add up to its length")
    return messages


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
