"""Kafka's record batches, decoded to columns.

The library's own decoder builds three objects a record, and costs more than learning from it.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mistakebound.rejection import MAX_RECORD_BYTES, Reason, Rejection
from perceptrond.errors import Failure
from perceptrond.kafka import scanning
from perceptrond.kafka.compression import BlockTooLarge, inflated
from perceptrond.kafka.patches import records_of
from perceptrond.messages.batch import Partition
from perceptrond.messages.headers import varint

# A larger message is passed over without being held. One between the two limits is still a whole dead letter.
LARGEST_MESSAGE = 16 * MAX_RECORD_BYTES
# About what a decoded message takes beyond its own bytes.
MESSAGE_OVERHEAD = 300
_PREFIX_BYTES = 32  # Enough for a record's size, attributes, time and offset.
_NO_TABLE = np.empty((len(scanning.FIELDS), 0), np.int64)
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


class _Found:
    """The messages of the piece that is being made, as places in the bytes that hold them."""

    def __init__(self) -> None:
        self._clear()

    def _clear(self) -> None:
        self._table = _NO_TABLE
        self._chunks: list[bytes] = []
        self._oversize: dict[int, int] = {}  # Their sizes.
        self._length = self.count = 0

    def _make_room(self, more: int) -> None:
        if self.count + more > self._table.shape[1]:
            old, self._table = self._table, np.empty((len(self._table), 2 * self.count + more), np.int64)
            self._table[:, : self.count] = old[:, : self.count]

    def scan(self, data: bytes, at: int, origin: tuple[int, int, int, int], most: int) -> tuple[int, int]:
        """Returns where the whole records end, and how many there were."""
        self._make_room(min(most, len(data) // scanning.SHORTEST_RECORD))
        at, passed, count = scanning.scan(data, at, origin, self._length, self._table, self.count)
        if at == scanning.DAMAGED:
            raise ValueError("a record's parts do not add up to its length")
        if count > self.count:
            self._chunks.append(data)
            self._length, self.count = self._length + len(data), count
        return at, passed

    def add(self, offset: int, time: int, key: bytes | None, value: bytes | None) -> None:
        cells = [offset, time, len(key or b"") + len(value or b"")]
        for part in (key, value, None):
            cells += self._length, -1 if part is None else len(part)
            self._chunks.append(part or b"")
            self._length += len(part or b"")
        self._make_room(1)
        self._table[:, self.count] = cells
        self.count += 1

    def add_oversize(self, offset: int, time: int, size: int) -> None:
        self._oversize[self.count] = size
        self.add(offset, time, None, None)

    def take(self) -> Piece:
        """It then holds nothing, since a thousand partitions may each be in the middle of a fetch."""
        data, table, oversize = b"".join(self._chunks), self._table[:, : self.count], self._oversize
        self._clear()
        offsets, times, sizes, key, key_size, value, value_size, headers, headers_size = table
        values: list[Any] = _parts(data, value, value_size)
        for index, size in oversize.items():
            values[index] = _oversize(size)
        return Piece(
            values,
            offsets.tolist(),
            times.tolist(),
            _parts(data, key, key_size),
            _parts(data, headers, headers_size),
            (sizes + MESSAGE_OVERHEAD).tolist(),
        )


def _parts(data: bytes, starts: scanning.Table, sizes: scanning.Table) -> list[bytes | None]:
    absent = np.flatnonzero(sizes < 0)
    if len(absent) == len(sizes):
        return [None] * len(sizes)
    spans = zip(starts.tolist(), (starts + sizes).tolist(), strict=True)
    parts: list[bytes | None] = [data[start:end] for start, end in spans]
    for index in absent.tolist():
        parts[index] = None
    return parts


def decode(batches: Iterable[Any], partition: Partition, start: int, piece_bytes: int) -> Iterator[Piece]:
    """The messages from the offset `start` on: a fetch begins with a whole batch, which may be earlier.

    A piece comes after about `piece_bytes` of work, so it is empty while much is being passed over.
    """
    found, work = _Found(), 0
    for batch in batches:
        try:
            if not batch.validate_crc():
                raise ValueError("its checksum is wrong")
            for done in (_add_records if batch.magic >= 2 else _add_old_records)(found, batch, start):
                work += done
                if work >= piece_bytes:
                    yield found.take()
                    work = 0
        except Exception as error:  # Each codec has errors of its own.
            raise _unreadable(error, batch, partition) from None
    if found.count:
        yield found.take()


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


def _add_old_records(found: _Found, batch: Any, start: int) -> Iterator[int]:
    """The format before Kafka 0.11."""
    for old in batch:
        if old.offset >= start:
            found.add(old.offset, old.timestamp or 0, old.key, old.value)
        yield len(old.value or b"") + len(old.key or b"") + MESSAGE_OVERHEAD


def _add_records(found: _Found, batch: Any, start: int) -> Iterator[int]:
    """Yields the work that each chunk was."""
    append_time = batch.max_timestamp if batch.timestamp_type == batch.LOG_APPEND_TIME else 0
    origin = base_offset, base_time, _, _ = batch.base_offset, batch.first_timestamp, append_time, start
    begun: list[bytes] = []  # Of a record that runs on into later chunks. Empty if it is passed over.
    missing, left = 0, batch.records_count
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
        at, passed = found.scan(data, at, origin, left)
        missing, rest = 0, data[at:]
        del data
        if len(rest) >= _PREFIX_BYTES:
            size, at = varint(rest, 0)
            missing = at + size - len(rest)
            if size > LARGEST_MESSAGE:
                time, at = varint(rest, at + 1)
                offset, rest, passed = base_offset + varint(rest, at)[0], b"", passed + 1
                if offset >= start:
                    found.add_oversize(offset, append_time or base_time + time, size)
        begun, left = [rest] if rest else [], left - passed
        yield work + passed * MESSAGE_OVERHEAD
    if begun or missing or left:
        raise ValueError("its records do not add up to its length")


def _oversize(size: int) -> Any:
    rejection = Oversize(
        Reason.TOO_LARGE, f"the message has {size:,} bytes, and the limit is {MAX_RECORD_BYTES:,}"
    )
    rejection.size = size
    return rejection
