"""The forest's arrays."""

from typing import NamedTuple

import numpy as np

from mistakebound.forest.bins import WIDTH, Bins, new_bins
from mistakebound.numerics.arrays import Floats, Ints, Record, Records, layout, record, zeros

TREES = 32
DEPTH = 4
LEAVES = 1 << DEPTH
ROWS = 8192  # A power of two.
SAMPLE_ROWS = 1024
SAMPLE_FEATURES = 1 << 17  # As many as one record may have.
FIRST_SURVEY = 8
GRAIN = 2.0**-20  # Leaves are multiples of this, so that their sums are exact in any order.

_STATUS = layout(
    rounds=np.int64,
    mean_weight=np.float64,
    taken=np.int64,  # Rows ever kept. The next goes to this place in the ring.
    kept=np.int64,  # Of those, the latest that still count.
    owed=np.float64,  # The sum of the rows' chances of being kept, less those that were.
    sampled=np.int64,
    survey_at=np.int64,  # A value of `taken`.
    refits=np.int64,
    refit_at=np.int64,  # A value of `rounds`.
    intercept=np.float64,
    usual_error=(np.float64, 2),  # On negatives, and on positives.
    surprise=np.float64,
    calm_at=np.int64,  # The value of `taken` when the surprise was last 0.
)
# A row goes to the second child if it has a bin from `low` to before `low + span`, which are all of one name.
SPLIT = layout(name=np.uint16, low=np.uint16, span=np.uint16, gain=np.float32)


class Trees(NamedTuple):
    """Node 1 is a root, node n has children 2n and 2n + 1, and node LEAVES is the first leaf."""

    splits: Records
    values: Floats


class Kept(NamedTuple):
    """A ring of labelled rows. One place is always free, for the row in hand."""

    cells: Ints  # Each row's bins, and then zeros.
    widths: Ints
    targets: Floats  # The label times the weight.
    rounds: Ints  # By which a correction finds it.
    leaves: Ints  # Where each tree puts the row. This and `scores` follow from the rest.
    scores: Floats  # Without the intercept.


class Sample(NamedTuple):
    """The latest kept rows as they came, from which a survey chooses names and bins."""

    starts: Ints
    keys: Ints
    values: Floats


class Scratch(NamedTuple):
    histograms: Ints  # By node and bin.
    sums: Ints  # By node, as are the counts.
    counts: Ints
    pulls: Ints  # By row, as are the nodes.
    nodes: Ints


class State(NamedTuple):
    status: Record
    bins: Bins
    trees: Trees
    kept: Kept
    sample: Sample
    scratch: Scratch


def new_state() -> State:
    status, bins = record(_STATUS), new_bins(np.zeros(0, np.uint64), [])
    status.survey_at = FIRST_SURVEY
    trees = Trees(zeros(TREES, LEAVES, dtype=SPLIT), zeros(TREES, LEAVES))
    return State(status, bins, trees, new_kept(ROWS), new_sample(SAMPLE_FEATURES), new_scratch(1, ROWS))


def new_kept(rows: int) -> Kept:
    return Kept(
        zeros(rows, WIDTH, dtype=np.uint16),
        zeros(rows, dtype=np.uint8),
        zeros(rows, dtype=np.float32),
        zeros(rows, dtype=np.int64),
        zeros(rows, TREES, dtype=np.uint8),
        zeros(rows),
    )


def new_sample(features: int) -> Sample:
    return Sample(np.zeros(SAMPLE_ROWS + 1, np.int64), np.zeros(features, np.uint64), np.zeros(features))


def new_scratch(bins: int, rows: int) -> Scratch:
    sums, counts = np.zeros((2, 2 * LEAVES), np.int64)
    return Scratch(
        np.zeros((LEAVES, bins), np.int64), sums, counts, np.zeros(rows, np.int64), np.zeros(rows, np.uint8)
    )


def latest(state: State, count: int) -> Ints:
    """The places of so many kept rows, the oldest first."""
    return np.arange(state.status.taken - count, state.status.taken) % ROWS
