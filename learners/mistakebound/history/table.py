"""The entities, by key: what is known of each, and finding, adding and evicting them."""

from typing import Any, NamedTuple

import numpy as np

from mistakebound.numerics.arrays import Floats, Ints, Record, Records, layout
from mistakebound.numerics.compiler import compiled, entry_point

MAX_NUMBERS = 8
DOUBT = 0.5  # The variance of a new entity's rating.
NOBODY = -1

ENTITY = layout(
    key=np.uint64,
    sighting=np.int64,  # Its latest, among all the entities'.
    seen=np.float64,  # In seconds, or in records where there is no time.
    count=np.int32,
    hits=np.float32,  # Fading counts of its positive labels, and of all.
    labels=np.float32,
    rating=np.float32,
    doubt=np.float32,
    last=np.int16,
    has=np.uint8,  # A bit for each number of which it has a usual value.
    changed=np.bool_,  # Since the last commit.
)
STATUS = layout(
    entities=np.int64,
    records=np.int64,
    sightings=np.int64,
    evicted=np.int64,  # Every entity that was last sighted at or before this is gone.
    evictions=np.int64,
    late_returns=np.float64,  # The recent share of sightings that were half way to eviction.
    timed=np.int64,
    now=np.float64,
    labelled=np.int64,
    base=np.float64,  # The share of positives.
    rating=np.float64,  # The one that all records share.
    doubt=np.float64,
    candidates=(np.uint64, 4 * MAX_NUMBERS),  # Numbers that may turn out common, and their credit.
    credits=(np.int64, 4 * MAX_NUMBERS),
    followed=np.int64,
    numbers=(np.uint64, MAX_NUMBERS),  # The keys of those whose usual values are kept.
)


class Table(NamedTuple):
    status: Record
    entities: Records
    usual: Floats  # A row a number, so that one which is never used takes no memory.
    buckets: Ints  # A hash table: 1 more than each key's place.


def new_table(status: Record, room: int) -> Table:
    buckets = np.zeros(1 << (3 * room // 2).bit_length(), np.int32)
    return Table(status, np.zeros(room, ENTITY), np.zeros((MAX_NUMBERS, room), np.float32), buckets)


@compiled
def find(table: Table, key: np.uint64) -> int:
    return table.buckets[_bucket(table, key)] - 1


@compiled
def found_or_added(table: Table, key: np.uint64) -> int:
    bucket = _bucket(table, key)
    if not table.buckets[bucket]:
        new = table.entities[table.status.entities]
        new.key, new.count, new.last, new.has = key, 0, 0, 0
        new.hits, new.labels, new.rating, new.doubt = 0.0, 0.0, 0.0, DOUBT
        table.buckets[bucket] = table.status.entities = table.status.entities + 1
    return table.buckets[bucket] - 1


@compiled
def _bucket(table: Table, key: np.uint64) -> int:
    last = len(table.buckets) - 1
    bucket = np.int64(key >> np.uint64(1)) & last
    while table.buckets[bucket] and table.entities[table.buckets[bucket] - 1].key != key:
        bucket = (bucket + 1) & last
    return int(bucket)


@entry_point
def put(table: Table, entities: Records, usual: Any, count: int) -> None:
    """Add these, or replace them, but for the evicted. They may be the table's own, once it is emptied."""
    for i in range(count):
        if entities[i].sighting > table.status.evicted:
            bucket = _bucket(table, entities[i].key)
            if not table.buckets[bucket]:
                table.buckets[bucket] = table.status.entities = table.status.entities + 1
            at = table.buckets[bucket] - 1
            table.entities[at] = entities[i]
            for j in range(table.status.followed):
                table.usual[j, at] = usual[j, i]
