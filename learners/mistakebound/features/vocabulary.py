"""The names that a model knows, in bounded memory. A name's 64-bit key leads to its slot.

When every slot is taken, a new name takes that of one that has been rare of late (the CLOCK policy).
It passes over the names that support points have, or the new name would inherit their score. No vector is
changed, so the bounds hold: they are about the vectors that the Perceptron saw.
"""

from typing import NamedTuple

import numpy as np

from mistakebound.numerics.arrays import Ints, Record, Records, layout, record, zeros
from mistakebound.numerics.compiler import compiled, entry_point, never_inline
from mistakebound.support.points import Points, uses

MAX_SLOTS = 1 << 17  # More than any one record may have. Slot 0 is the bias's, and means "none".
_MAX_CREDIT = 255
_FEW_PASSED = 32  # For one new name, where the points may have nearly every name, as with no budget.

_SLOT = layout(key=np.uint64, last_round=np.int64, credit=np.int32)
_COUNTS = layout(names=np.int64, hand=np.int64, recycled=np.int64)


class Index(NamedTuple):
    """A chained hash table, which can be rebuilt from the keys."""

    first_in_bucket: Ints
    next_in_bucket: Ints
    in_record: Ints  # Marks the slots of the record in hand, and is otherwise zero.


class Vocabulary(NamedTuple):
    counts: Record
    slots: Records


def new_vocabulary(slots: int) -> Vocabulary:
    return Vocabulary(record(_COUNTS), zeros(slots, dtype=_SLOT))


def new_index(vocabulary: Vocabulary) -> Index:
    slots = len(vocabulary.slots)
    index = Index(zeros(slots, dtype=np.int32), zeros(slots, dtype=np.int32), zeros(slots, dtype=np.int8))
    _fill(vocabulary, index)
    return index


@entry_point
def _fill(vocabulary: Vocabulary, index: Index) -> None:
    for slot in range(1, vocabulary.counts.names + 1):
        _link(index, vocabulary.slots[slot].key, slot)


@compiled
def _bucket(index: Index, key: int) -> int:
    return int(np.int64(key) >> 8) & (len(index.first_in_bucket) - 1)


@compiled
def _link(index: Index, key: int, slot: int) -> None:
    bucket = _bucket(index, key)
    index.next_in_bucket[slot] = index.first_in_bucket[bucket]
    index.first_in_bucket[bucket] = slot


@compiled
def _unlink(index: Index, key: int, slot: int) -> None:
    bucket = _bucket(index, key)
    before = index.first_in_bucket[bucket]
    if before == slot:
        index.first_in_bucket[bucket] = index.next_in_bucket[slot]
        return
    while index.next_in_bucket[before] != slot:
        before = index.next_in_bucket[before]
    index.next_in_bucket[before] = index.next_in_bucket[slot]


@compiled
def find(vocabulary: Vocabulary, index: Index, key: int) -> int:
    slot = index.first_in_bucket[_bucket(index, key)]
    while slot and vocabulary.slots[slot].key != key:
        slot = index.next_in_bucket[slot]
    return slot


@compiled
def use(vocabulary: Vocabulary, slot: int, round_number: int) -> None:
    held = vocabulary.slots[slot]
    held.last_round, held.credit = round_number, min(held.credit + 1, _MAX_CREDIT)


@compiled
def add(
    vocabulary: Vocabulary, index: Index, support: Points, key: int, round_number: int, width: int
) -> int:
    """Give a new name a slot, never one that this round uses. `width` is its record's."""
    counts = vocabulary.counts
    if counts.names < MAX_SLOTS - 1:
        slot = counts.names = counts.names + 1
    else:
        slot = _rare_slot(vocabulary, support, round_number, width)
        _unlink(index, vocabulary.slots[slot].key, slot)
        counts.recycled += 1
    held = vocabulary.slots[slot]
    held.key, held.last_round, held.credit = key, round_number, 0
    _link(index, key, slot)
    return slot


@compiled
def _rare_slot(vocabulary: Vocabulary, support: Points, round_number: int, width: int) -> int:
    never_inline()
    counts, supported = vocabulary.counts, support.counts.entries + support.counts.dense_used // 2
    passes = MAX_SLOTS if supported + width < 0.95 * MAX_SLOTS else _FEW_PASSED
    while True:
        counts.hand = counts.hand % counts.names + 1
        held = vocabulary.slots[counts.hand]
        if held.credit == 0 and held.last_round != round_number:
            if not passes or not (uses(support, 2 * counts.hand) or uses(support, 2 * counts.hand + 1)):
                return counts.hand
            passes -= 1
        held.credit //= 2
