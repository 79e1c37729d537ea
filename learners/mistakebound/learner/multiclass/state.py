"""The arrays of a model of many classes. Here class j is the one whose label is j + 1."""

from typing import NamedTuple

import numpy as np

from mistakebound.bounds.sharp import new_epoch
from mistakebound.features.embedding import Features, new_features
from mistakebound.features.steady import new_steady
from mistakebound.learner.multiclass.blend import INPUTS, new_blend
from mistakebound.learner.multiclass.pairs import Pairs, new_pairs
from mistakebound.learner.shared import growth
from mistakebound.learner.shared.growth import Room
from mistakebound.learner.shared.state import STATUS, Rules, Scratch, new_scratch
from mistakebound.learner.shared.tally import TALLY
from mistakebound.numerics.arrays import Floats, Record, Records, layout, record, zeros
from mistakebound.predictors.curves import coordinates_for
from mistakebound.predictors.readout import Readout, new_readout
from mistakebound.promise.rule import PROMISE
from mistakebound.support.inverse import Inverse, new_inverse
from mistakebound.support.points import Packed, Points

CURVED_SLOTS = 256
MOST_PAIRS = {"linear": 1 << 19, "steady_curves": 1 << 17, "quick_curves": 1 << 17}  # After a sweep.

# `examples` counts rounds, and `judged` current labels.
# The weights are those of the class's examples: all, those that were found, and those of others called it.
_CLASS = layout(
    examples=np.int64,
    judged=np.int64,
    weight=np.float64,
    found=np.float64,
    mistaken=np.float64,
    scored=(np.float64, 3),
    taken_for=(np.int16, 16),  # Labels that were served in its place, as Misra and Gries count the commonest.
    times_taken=(np.int64, 16),
)


class Support(NamedTuple):
    """Coefficients have a row a class and a column a point."""

    a: Floats
    average: Floats
    comparator: Floats
    u: Floats  # The comparator's value at the point.
    inverse: Inverse
    readout: Readout


class Memory(NamedTuple):
    status: Record
    tally: Record  # A served prediction that was right is a true positive, and any other a false one.
    marks: Records
    features: Features
    steady: Records
    support: Support
    linear: Pairs
    steady_curves: Pairs
    quick_curves: Pairs
    blend: Record
    epoch: Record
    evicted_comparator: Floats
    budget_mark: Record
    promise: Record
    classes: Records  # One with no examples is not known yet.
    log_loss: Floats  # By span, as is each class's `scored` weight.


class Model(NamedTuple):
    rules: Rules
    memory: Memory
    points: Points
    evicted_points: Points
    scratch: Scratch
    by_class: Floats  # More scratch space: a row for each of the blend's inputs, and one for probabilities.


def coordinates(slots: int) -> dict[str, int]:
    return dict.fromkeys(MOST_PAIRS, coordinates_for(slots, CURVED_SLOTS)) | {"linear": 2 * slots}


def new_model(
    width: int,
    like: Memory | None,
    rules: Rules,
    room: Room,
    support: Packed | None = None,
    evicted: Packed | None = None,
) -> Model:
    """With room for `width` classes, and for as many pairs as `like` has."""
    capacity = room.capacity
    weights = (
        new_pairs(count, len(getattr(like, name).mean)) if like else new_pairs(count)
        for name, count in coordinates(room.slots).items()
    )
    a, average, comparator, u, g, on_evicted = (zeros(width, capacity) for _ in range(6))
    readout = Readout(g, new_readout(capacity if rules.readout else 0).covariance)
    memory = Memory(
        record(STATUS),
        record(TALLY),
        zeros(2, dtype=TALLY),
        new_features(room.slots),
        new_steady(),
        Support(a, average, comparator, u, new_inverse(capacity), readout),
        next(weights),
        next(weights),
        next(weights),
        new_blend(),
        new_epoch(),
        on_evicted,
        record(TALLY),
        record(PROMISE),
        zeros(width, dtype=_CLASS),
        zeros(3),
    )
    scratch = new_scratch(rules, room.slots, capacity)
    return Model(rules, memory, *growth.point_sets(room, support, evicted), scratch, zeros(INPUTS + 1, width))
