"""What is kept of each field to tell when it changes, and a sample of the latest records."""

from typing import NamedTuple

import numpy as np

from mistakebound.encoding.examples import KIND_BITS, NUMBER
from mistakebound.numerics.arrays import Floats, Ints, Record, Records, layout, record, zeros
from mistakebound.numerics.compiler import compiled

MAX_FIELDS = 256
EDGES = 24
NUMBER_BINS = 2 * EDGES + 1  # One between each two edges, and one on each, for a value that is common.
NAME_BINS = 64  # Categories and words share these by their keys.
SAMPLE_ROWS, SAMPLE_FEATURES = 128, 1 << 14
# A name is common once a tenth of the watched records have had it, within these limits.
FEWEST_TO_NAME, ENOUGH_TO_NAME = 30, 1000
WANTS_NAME = -1
MISSING, SHIFTED = 1, 2  # The bits of `warned`.
_BUCKETS = 4 * MAX_FIELDS

_STATUS = layout(
    records=np.int64,
    positives=np.int64,
    watched=np.int64,
    in_window=np.int64,
    fields=np.int64,  # The highest place in use.
    free=np.int64,  # Places below that which are not.
    sampled=(np.int64, 2),  # Records, and positives.
    row_room=np.int64,  # The features that each row of the sample has room for.
)
FIELD = layout(
    key=np.uint64,  # 0 for a free place.
    kinds=np.int64,  # A bit for each kind of name that it has given.
    by_kind=(np.int64, 4),  # How many of each.
    named_by=np.int64,  # Until it is named: WANTS_NAME, then 1 more than the batch's feature that has it.
    to_name=np.int64,  # Watched records that have had it, until it is common.
    common=np.int64,  # Only then is its name saved or public: a map's key may be someone's address.
    last_record=np.int64,
    most_in_record=np.int64,  # Of its categories or words.
    in_record=np.int64,
    seen=np.int64,  # Records of the open window that have it.
    windows=np.int64,
    odd_windows=np.int64,  # For which a warning has stood.
    warned=np.int64,
    missing=np.float64,
    usual_missing=np.float64,
    missing_swing=np.float64,  # How far a window's missing share usually is from the usual.
    comparisons=np.int64,
    shift=np.float64,
    usual_shift=np.float64,
    usual_count=np.float64,  # About how many values `usual` rests on.
    numbers=np.int64,  # That have been offered as edges.
    edge_count=np.int64,
    edges=(np.float64, EDGES),
    now=(np.float32, NUMBER_BINS + NAME_BINS),  # Counts.
    usual=(np.float32, NUMBER_BINS + NAME_BINS),  # Shares.
    last_number=(np.float64, NUMBER_BINS),  # In each bin.
    last_name=(np.uint64, NAME_BINS),
)


class Sample(NamedTuple):
    """Two rings of rows: the even ones are records, and the odd ones positives, which may be rare."""

    widths: Ints
    keys: Ints
    values: Floats
    owners: Ints


class State(NamedTuple):
    status: Record
    fields: Records  # Place 0 means "none".
    sample: Sample
    buckets: Ints  # A hash table of the fields, which can be rebuilt from their keys.


def new_state() -> State:
    keys, owners = (zeros(SAMPLE_FEATURES, dtype=np.uint64) for _ in range(2))
    sample = Sample(zeros(SAMPLE_ROWS, dtype=np.int64), keys, zeros(SAMPLE_FEATURES), owners)
    return State(record(_STATUS), zeros(MAX_FIELDS + 1, dtype=FIELD), sample, zeros(_BUCKETS, dtype=np.int32))


@compiled
def owner_of(key: np.uint64, value: float, owner_of_name: np.uint64) -> np.uint64:
    """A number's name is its field's."""
    return owner_of_name if value != value else key & ~KIND_BITS | np.uint64(NUMBER)


@compiled
def bucket_of(state: State, owner: np.uint64) -> int:
    """The one that has the owner's field, or else the empty one where it belongs."""
    bucket = int(np.int64(owner >> np.uint64(8))) & (_BUCKETS - 1)
    while state.buckets[bucket] and state.fields[state.buckets[bucket]].key != owner | KIND_BITS:
        bucket = (bucket + 1) & (_BUCKETS - 1)
    return bucket
