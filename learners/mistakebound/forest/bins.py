"""The names that the trees may ask about, and each one's values cut into bins.

Bins are numbered through all the names, so that a row is a short list of them. A category or a word has one.
Name 0 and bin 0 mean "none".
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mistakebound.numerics.arrays import Floats, Ints
from mistakebound.numerics.compiler import compiled

MAX_NAMES = 256
MAX_BINS = 96  # Of one name.
WIDTH = 64  # The most names that count in one row.
_BUCKETS = 8 * MAX_NAMES


class Bins(NamedTuple):
    keys: Ints  # By name.
    first: Ints  # Name n has the bins from first[n] to before first[n + 1].
    edges: Floats  # Each bin's least value. A name's first bin also takes any less.
    names: Ints  # By bin.
    buckets: Ints  # A hash table of the names.
    in_hand: Ints  # By name, the bin of the row in hand. Otherwise zero.


def new_bins(keys: Ints, edges: Sequence[Floats]) -> Bins:
    counts = [1, *map(len, edges)]
    buckets = np.zeros(_BUCKETS, np.uint16)
    for name, bucket in enumerate((keys % _BUCKETS).tolist(), 1):
        while buckets[bucket]:
            bucket = (bucket + 1) % _BUCKETS
        buckets[bucket] = name
    return Bins(
        np.concatenate([np.zeros(1, np.uint64), keys]),
        np.cumsum([0, *counts]),
        np.concatenate([[0.0], *edges]),
        np.repeat(np.arange(len(counts), dtype=np.uint16), counts),
        buckets,
        np.zeros(len(counts), np.uint16),
    )


def edges_by_name(bins: Bins) -> list[Floats]:
    """With name 0's."""
    first = bins.first.tolist()
    return [bins.edges[start:end] for start, end in pairwise(first)]


@compiled
def read(bins: Bins, keys: Ints, values: Floats, cells: Ints) -> int:
    """Write a row's bins into `cells` and `in_hand`, and return how many they are."""
    for k in range(WIDTH):
        cells[k] = 0
    width = 0
    for k in range(len(keys)):
        bucket = np.int64(keys[k]) & (_BUCKETS - 1)
        while bins.buckets[bucket] and bins.keys[bins.buckets[bucket]] != keys[k]:
            bucket = (bucket + 1) & (_BUCKETS - 1)
        name = bins.buckets[bucket]
        if name and width < WIDTH and not bins.in_hand[name]:
            found = bins.first[name]
            among = bins.first[name + 1] - found
            while among > 1:
                half = among >> 1
                found += half * (bins.edges[np.uint64(found + half)] <= values[k])
                among -= half
            cells[width] = bins.in_hand[name] = found
            width += 1
    return width
