"""The arrays of a model of two classes."""

from typing import NamedTuple

from mistakebound.bounds.sharp import new_epoch
from mistakebound.bounds.tight import Sums, new_sums
from mistakebound.bounds.witnesses import Witnesses, new_witnesses
from mistakebound.features.embedding import Features, new_features
from mistakebound.features.steady import new_steady
from mistakebound.learner.shared.growth import Room, point_sets
from mistakebound.learner.shared.state import NO_BUDGET, STATUS, Rules, Scratch, new_scratch
from mistakebound.learner.shared.tally import TALLY
from mistakebound.monitoring.quality import Quality, new_quality
from mistakebound.numerics.arrays import Floats, Record, Records, record, zeros
from mistakebound.predictors.blend import new_blend
from mistakebound.predictors.codes import new_codes
from mistakebound.predictors.curves import CURVED_SLOTS, coordinates_for
from mistakebound.predictors.linear import WEIGHT
from mistakebound.predictors.readout import Readout, new_readout
from mistakebound.promise.rule import PROMISE
from mistakebound.support.inverse import Inverse, new_inverse
from mistakebound.support.points import Packed, Points


class Support(NamedTuple):
    """What is known of each support point, in the order of the points."""

    a: Floats  # The Perceptron: f(x) = Σ aᵢ K(sᵢ, x).
    average: Floats
    comparator: Floats  # u's coefficient: 0 for a point that has come since the epoch began.
    u: Floats  # The comparator's value at the point.
    lost: Floats  # Its coefficient in the sum of all that evictions took from f.
    inverse: Inverse
    readout: Readout


class Memory(NamedTuple):
    """All that was learned, but for the points. A smaller one is a corner of a larger."""

    status: Record
    tally: Record
    marks: Records  # The tally at the start of the last closed epoch, and of the open one.
    features: Features
    steady: Records
    support: Support
    linear: Records
    steady_curves: Records
    quick_curves: Records
    blend: Record
    witnesses: Witnesses
    epoch: Record
    evicted_comparator: Floats  # u's coefficients on the evicted points.
    sums: Sums
    budget_mark: Record  # The tally when the budget last changed.
    promise: Record
    quality: Quality
    codes: Records


class Model(NamedTuple):
    rules: Rules
    memory: Memory
    points: Points
    evicted_points: Points  # Those of the comparator's points that have left the support set.
    scratch: Scratch


def new_memory(rules: Rules, slots: int, capacity: int) -> Memory:
    square = capacity if rules.budget != NO_BUDGET else 0
    readout = new_readout(square if rules.readout else 0)
    a, average, comparator, u, lost = (zeros(capacity) for _ in range(5))
    return Memory(
        record(STATUS),
        record(TALLY),
        zeros(2, dtype=TALLY),
        new_features(slots),
        new_steady(),
        Support(a, average, comparator, u, lost, new_inverse(square), readout),
        zeros(2 * slots, dtype=WEIGHT),
        zeros(coordinates_for(slots, CURVED_SLOTS), dtype=WEIGHT),
        zeros(coordinates_for(slots, CURVED_SLOTS), dtype=WEIGHT),
        new_blend(),
        new_witnesses(2 * slots, len(rules.gammas)),
        new_epoch(),
        zeros(capacity),
        new_sums(len(rules.gammas)),
        record(TALLY),
        record(PROMISE),
        new_quality(),
        new_codes(),
    )


def new_model(
    rules: Rules, room: Room, support: Packed | None = None, evicted: Packed | None = None
) -> Model:
    """A model that has learned nothing, but may hold points."""
    memory, scratch = (
        new_memory(rules, room.slots, room.capacity),
        new_scratch(rules, room.slots, room.capacity),
    )
    return Model(rules, memory, *point_sets(room, support, evicted), scratch)
