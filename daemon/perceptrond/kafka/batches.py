"""Kafka's record batches, decoded to columns.

The library's own decoder builds three objects a record, and costs more than learning from it.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from kafka.record.util import decode_varint

from mistakebound.rejection import MAX_RECORD_BYTES, Reason, Rejection
from perceptrond.errors import Failure
from perceptrond.kafka.compression import BlockTooLarge, inflated
from perceptrond.kafka.patches import records_of
from perceptrond.messages.batch import Partition

Headers = list[tuple[str, bytes]]

# A larger message is passed over without being held. One between the two limits is still a whole dead letter.
LARGEST_MESSAGE = 16 * MAX_RECORD_BYTES
# About what a decoded message takes beyond its own bytes.
MESSAGE_OVERHEAD = 300
_PREFIX_BYTES = 32  # Enough for a record's size, attributes, time and offset.
_ONE_BYTE = [decode_varint(bytes([byte]))[0] if byte < 0x80 else None for byte in range(256)]
_GO_PAST = "go past it with `inspect --save` and `restore --start-from`"


class Oversize(Rejection):
    """Stands for the value of a message that is over LARGEST_MESSAGE."""

    size = 0


class Piece(NamedTuple):
    """Some messages of one partition, as columns."""

    values: list[bytes | Oversize | None]
    offsets: list[int]
    times: list[int]
    keys: list[bytes | None]
    headers: list[bytes | None]  # Still encoded: only a dead letter needs them.
    sizes: list[int]  # The memory that each takes.


_WIDTH = len(Piece._fields)


def piece_of(cells: list[Any]) -> Piece:
    """`cells` holds one message after another, each in the order of the columns."""
    return Piece._make([cells[column::_WIDTH] for column in range(_WIDTH)])


def decode(batches: Iterable[Any], partition: Partition, start: int, piece_bytes: int) -> Iterator[Piece]:
    """The messages from the offset `start` on: a fetch begins with a whole batch, which may be earlier.

    A piece comes after about `piece_bytes` of work, so it is empty while much is being passed over.
    """
    cells: list[Any] = []
    work = 0
    for batch in batches:
        try:
            if not batch.validate_crc():
                raise ValueError("its checksum is wrong")
            for done in (_add_records if batch.magic >= 2 else _add_old_records)(cells, batch, start):
                work += done
                if work >= piece_bytes:
                    yield piece_of(cells)
                    cells.clear()
                    work = 0
        except Exception as error:  # Each codec has errors of its own.
            raise _unreadable(error, batch, partition) from None
    if cells:
        yield piece_of(cells)


def _unreadable(error: Exception, batch: Any, partition: Partition) -> Exception:
    where = f"batch at offset {batch.base_offset} of {partition.topic}, partition {partition.number}"
    if isinstance(error, MemoryError) or "alloc" in str(error).lower():  # As zstd and lz4 say it.
        return MemoryError(f"reading the {where}")
    if isinstance(error, BlockTooLarge):
        return Failure(f"The {where}, has {error}. Have its producer send smaller batches, and {_GO_PAST}.")
    return Failure(
        f"The {where}, cannot be read: {error}. If a restart meets it again, the broker's copy is "
        f"damaged: {_GO_PAST}."
    )


def _add_old_records(cells: list[Any], batch: Any, start: int) -> Iterator[int]:
    """The format before Kafka 0.11."""
    for old in batch:
        size = len(old.value or b"") + len(old.key or b"") + MESSAGE_OVERHEAD
        if old.offset >= start:
            cells += old.value, old.offset, old.timestamp or 0, old.key, None, size
        yield size


def _add_records(cells: list[Any], batch: Any, start: int) -> Iterator[int]:
    """Yields the work that each chunk was."""
    base_offset, base_time = batch.base_offset, batch.first_timestamp
    append_time = batch.max_timestamp if batch.timestamp_type == batch.LOG_APPEND_TIME else None
    begun: list[bytes] = []  # Of a record that runs on into later chunks. Empty if it is passed over.
    missing = count = 0
    for data in inflated(batch.compression_type, records_of(batch)):
        work, at = len(data), 0
        if missing > work:
            missing -= work
            begun += [data] if begun else []
            yield work
            continue
        if begun:
            data, begun = b"".join([*begun, data]), []
        else:
            at = missing
        missing, length, counted = 0, len(data), count
        while (first := at) < length:
            try:
                size, at = decode_varint(data, at)
            except IndexError:
                begun = [data[first:]]
                break
            end = at + size
            if end > length and (size <= LARGEST_MESSAGE or length - first < _PREFIX_BYTES):
                begun, missing = [data[first:]], end - length if size <= LARGEST_MESSAGE else 0
                break
            # A call costs more than the rest of a step, so those that are usually one byte are looked up.
            if (time := _ONE_BYTE[data[at + 1]]) is None:
                time, at = decode_varint(data, at + 1)
            else:
                at += 2
            offset, at = decode_varint(data, at)
            key = value = headers = None
            if end > length:
                value, size, missing = _oversize(size), 0, end - length
            else:
                if (key_size := _ONE_BYTE[data[at]]) is None:
                    key_size, at = decode_varint(data, at)
                else:
                    at += 1
                if key_size >= 0:
                    key = data[at : (at := at + key_size)]
                value_size, at = decode_varint(data, at)
                if value_size >= 0:
                    value = data[at : (at := at + value_size)]
                if data[at]:
                    headers = data[at:end]
            if (offset := base_offset + offset) >= start:
                cells += value, offset, append_time or base_time + time, key, headers, size + MESSAGE_OVERHEAD
            if end <= first:
                raise ValueError("a record's length is negative")
            at, count = end, count + 1
        yield work + (count - counted) * MESSAGE_OVERHEAD
    if begun or missing or count != batch.records_count:
        raise ValueError("its records do not add up to its length")


def _oversize(size: int) -> Any:
    rejection = Oversize(
        Reason.TOO_LARGE, f"the message has {size:,} bytes, and the limit is {MAX_RECORD_BYTES:,}"
    )
    rejection.size = size
    return rejection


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
