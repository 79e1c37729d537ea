"""The arrays that both kinds of forest have."""

from typing import Any, NamedTuple

import numpy as np

from mistakebound.forest.bins import WIDTH, Bins, new_bins
from mistakebound.numerics.arrays import Floats, Ints, Record, layout, record, zeros

ROWS = 8192  # A power of two.
SAMPLE_ROWS = 1024
SAMPLE_FEATURES = 1 << 17  # As many as one record may have.
FIRST_SURVEY = 8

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
SPLIT = {"name": np.uint16, "low": np.uint16, "span": np.uint16, "gain": np.float32}


class Kept(NamedTuple):
    """A ring of labelled rows. One place is always free, for the row in hand."""

    cells: Ints  # Each row's bins, and then zeros.
    widths: Ints
    targets: Floats  # The weight, negated for the negative label.
    rounds: Ints  # By which a correction finds it.
    classes: Ints  # The label, without its sign.


class Sample(NamedTuple):
    """The latest kept rows as they came, from which a survey chooses names and bins."""

    starts: Ints
    keys: Ints
    values: Floats


class State(NamedTuple):
    status: Record
    bins: Bins
    trees: Any  # With its `splits`. Each kind has its own group, as for the scratch space.
    kept: Kept
    sample: Sample
    scratch: Any


def new_state(trees: Any, scratch: Any) -> State:
    status, bins = record(_STATUS), new_bins(np.zeros(0, np.uint64), [])
    status.survey_at = FIRST_SURVEY
    return State(status, bins, trees, new_kept(ROWS), new_sample(SAMPLE_FEATURES), scratch)


def new_kept(rows: int) -> Kept:
    return Kept(
        zeros(rows, WIDTH, dtype=np.uint16),
        zeros(rows, dtype=np.uint8),
        zeros(rows, dtype=np.float32),
        zeros(rows, dtype=np.int64),
        zeros(rows, dtype=np.int16),
    )


def new_sample(features: int) -> Sample:
    return Sample(np.zeros(SAMPLE_ROWS + 1, np.int64), np.zeros(features, np.uint64), np.zeros(features))


def latest(state: State, count: int) -> Ints:
    """The places of so many kept rows, the oldest first."""
    return np.arange(state.status.taken - count, state.status.taken) % ROWS
