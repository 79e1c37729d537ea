"""The boosted trees' arrays."""

from typing import NamedTuple

import numpy as np

from mistakebound.forest.state import SPLIT
from mistakebound.numerics.arrays import Floats, Ints, Records, layout, zeros

TREES = 32
DEPTH = 4
LEAVES = 1 << DEPTH
GRAIN = 2.0**-20  # Leaves are multiples of this, so that their sums are exact in any order.


class Trees(NamedTuple):
    """Node 1 is a root, node n has children 2n and 2n + 1, and node LEAVES is the first leaf."""

    splits: Records
    values: Floats


class Scratch(NamedTuple):
    leaves: Ints  # Where each tree puts each kept row. This and `scores` follow from the rest.
    scores: Floats  # Without the intercept.
    histograms: Ints  # By node and bin.
    sums: Ints  # By node, as are the counts.
    counts: Ints
    pulls: Ints  # By row, as are the nodes.
    nodes: Ints


def new_trees() -> Trees:
    return Trees(zeros(TREES, LEAVES, dtype=layout(**SPLIT)), zeros(TREES, LEAVES))


def new_scratch(bins: int, rows: int) -> Scratch:
    sums, counts = np.zeros((2, 2 * LEAVES), np.int64)
    return Scratch(
        zeros(rows, TREES, dtype=np.uint8),
        zeros(rows),
        np.zeros((LEAVES, bins), np.int64),
        sums,
        counts,
        np.zeros(rows, np.int64),
        np.zeros(rows, np.uint8),
    )
