"""Finds where each record's parts lie in a batch's bytes. It is compiled: varints cost more than learning."""

import numpy as np
from numpy.typing import NDArray

from mistakebound.numerics.compiler import compiled, entry_point

# The table has a row for each of these, and a column a record. A part that is absent has a size of -1.
FIELDS = OFFSET, TIME, SIZE, KEY, KEY_SIZE, VALUE, VALUE_SIZE, HEADERS, HEADERS_SIZE = range(9)
SHORTEST_RECORD = 7
DAMAGED = -1

Table = NDArray[np.int64]


@compiled
def _varint(data: bytes, at: int, end: int) -> tuple[int, int]:
    """The number, and where the next thing begins. That is past `end` if it does not fit."""
    zigzag = shift = 0
    while at < end and shift < 64:
        byte = data[at]
        zigzag |= (byte & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if byte < 0x80:
            return ((zigzag >> 1) & 0x7FFF_FFFF_FFFF_FFFF) ^ -(zigzag & 1), at
    return 0, end + 1


@compiled
def _part(data: bytes, at: int, end: int) -> tuple[int, int, int]:
    """A key's or a value's start and size, and where the next thing begins."""
    size, at = _varint(data, at, end)
    return at, size, at + min(max(size, 0), end)


@entry_point
def scan(
    data: bytes, at: int, origin: tuple[int, int, int, int], place: int, table: Table, kept: int
) -> tuple[int, int, int]:
    """Note the whole records from `at` on, after the `kept` that the table has. Positions count from `place`.

    `origin` is the batch's base offset and time, the time at which the broker appended it or 0, and the
    first offset to keep. Returns where it stopped or DAMAGED, the records passed, and those now kept.
    """
    base_offset, base_time, append_time, start = origin
    passed = 0
    while at < len(data):
        size, body = _varint(data, at, len(data))
        if size > len(data) - body:
            break
        end = body + max(size, 0)
        time, at = _varint(data, body + 1, end)
        offset, at = _varint(data, at, end)
        key, key_size, at = _part(data, at, end)
        value, value_size, at = _part(data, at, end)
        if at >= end or kept == table.shape[1]:
            return DAMAGED, passed, kept
        if base_offset + offset >= start:
            table[OFFSET, kept] = base_offset + offset
            table[TIME, kept] = append_time if append_time else base_time + time
            table[SIZE, kept] = size
            table[KEY, kept], table[KEY_SIZE, kept] = place + key, key_size
            table[VALUE, kept], table[VALUE_SIZE, kept] = place + value, value_size
            table[HEADERS, kept], table[HEADERS_SIZE, kept] = place + at, end - at if data[at] else -1
            kept += 1
        at, passed = end, passed + 1
    return at, passed, kept


def load() -> None:
    """Load the compiled code, or compile it."""
    scan(b"", 0, (0, 0, 0, 0), 0, np.empty((len(FIELDS), 0), np.int64), 0)
