"""Finding a message's entry by its id, and telling whether it is that record again, another, or a label."""

import numpy as np

from mistakebound.encoding.examples import Rows
from mistakebound.join.state import GONE, OWN, State
from mistakebound.numerics.arrays import Ints, Record, Records
from mistakebound.numerics.compiler import compiled, entry_point

NOBODY = -1
_ONE, _FOUR_BITS = np.uint64(1), np.uint64(15)


@compiled
def find(state: State, key: np.uint64) -> int:
    at = state.buckets[_bucket(state, key)] - 1
    return at if key and at >= 0 and state.entries[at].state != GONE else NOBODY


@compiled
def note(state: State, at: int) -> None:
    if state.entries[at].key:
        state.buckets[_bucket(state, state.entries[at].key)] = at + 1


@compiled
def _bucket(state: State, key: np.uint64) -> int:
    last = len(state.buckets) - 1
    bucket = np.int64(key >> np.uint64(1)) & last
    while state.buckets[bucket] and state.entries[state.buckets[bucket] - 1].key != key:
        bucket = (bucket + 1) & last
    return int(bucket)


@entry_point
def index(state: State) -> None:
    for at in range(state.cursors.entries):
        note(state, at)


@entry_point
def describe(rows: Rows, bits: Ints, name_numbers: Ints, owners: Ints, described: Records) -> None:
    """Each example's size, fields and content. `bits` are those of its values."""
    for i in range(len(described)):
        fields = values = content = np.uint64(0)
        for k in range(rows.starts[i], rows.starts[i + 1]):
            is_number = rows.values[k] == rows.values[k]
            field = rows.keys[k] if is_number else owners[name_numbers[k]]
            value = _mixed(_mixed(rows.keys[k]) ^ (bits[k] if is_number else np.uint64(0)))
            fields |= _ONE << (field >> np.uint64(58)) | _ONE << (field >> np.uint64(52) & np.uint64(63))
            values ^= (_ONE + value % _FOUR_BITS) << (field >> np.uint64(44) & np.uint64(60))
            content += value
        described[i].size, described[i].content = (
            rows.starts[i + 1] - rows.starts[i],
            content >> np.uint64(32),
        )
        described[i].fields, described[i].values = fields, values


@compiled
def _mixed(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return bits ^ (bits >> np.uint64(29))


@compiled
def is_another_record(message: Record, entry: Record) -> bool:
    """A late label may bring fields of its own, such as who gave it, or its record with a few changes."""
    if message.content == entry.content or not entry.fields:
        return False
    if not message.label:
        return True
    if 2 * _count(message.fields & entry.fields) <= _count(entry.fields):
        return False
    same = changed = 0
    for shift in range(0, 64, 4):
        old, new = (
            entry.values >> np.uint64(shift) & _FOUR_BITS,
            message.values >> np.uint64(shift) & _FOUR_BITS,
        )
        same, changed = same + (old != 0 and old == new), changed + (old != 0 and old != new)
    return (
        entry.source == OWN
        or changed > same
        or (not changed and message.fields == entry.fields and same == 1)
    )


@compiled
def _count(bits: np.uint64) -> int:
    count = 0
    while bits:
        bits, count = bits & (bits - _ONE), count + 1
    return count
