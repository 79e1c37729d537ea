"""Everything that the compiled loop reads and changes, in named groups."""

from typing import Any, NamedTuple

import numpy as np

from mistakebound.bounds.sharp import new_epoch
from mistakebound.bounds.tight import Sums, new_sums
from mistakebound.bounds.witnesses import Witnesses, new_witnesses
from mistakebound.features.embedding import Features, new_features
from mistakebound.kernels import Kernel
from mistakebound.model.tally import TALLY
from mistakebound.monitoring.quality import Quality, new_quality
from mistakebound.numerics.arrays import Floats, Ints, Record, Records, copied, layout, record, zeros
from mistakebound.numerics.vectors import Buffer, new_buffer
from mistakebound.predictors.blend import new_blend
from mistakebound.predictors.codes import MOST_IN_RECORD, new_codes
from mistakebound.predictors.curves import CURVED_SLOTS, coordinates_for
from mistakebound.predictors.linear import WEIGHT
from mistakebound.predictors.promise import PROMISE
from mistakebound.predictors.readout import Readout, new_readout
from mistakebound.support.inverse import Inverse, new_inverse
from mistakebound.support.points import Points

NO_BUDGET = 0
_SMALL = 32  # Room for a number a witness, or for the sums of either blend.
AnyModel = Any  # Of two classes or of more. Both have these groups, and most of their parts.

STATUS = layout(
    first_width=np.int64,  # The features of the first record, if they were many.
    overflowed=np.int64,
    previous_label=np.int64,
    rounds_averaged=np.int64,
    average_handicap=np.float64,  # The recent mean of (the average errs) − (the Perceptron errs).
    readout_handicap=np.float64,
    mean_weight=np.float64,
    forest_at=np.int64,  # The round at which a blend that was saved without the forest takes it in.
)


class Rules(NamedTuple):
    """What never changes as a model learns."""

    kernel: Kernel
    standard: bool
    robust: bool  # Whether numbers have fences, as they do not under the first reading.
    budget: int
    readout: bool
    window: int
    threshold: float
    gammas: Floats  # The edges of the witnesses' bins. Empty where a linear witness proves nothing.


class Support(NamedTuple):
    """What is known of each support point, in the order of the points."""

    a: Floats  # The Perceptron: f(x) = Σ aᵢ K(sᵢ, x).
    average: Floats
    comparator: Floats  # u's coefficient: 0 for a point that has come since the epoch began.
    u: Floats  # The comparator's value at the point.
    inverse: Inverse
    readout: Readout


class Memory(NamedTuple):
    """All that was learned, but for the points. A smaller one is a corner of a larger."""

    status: Record
    tally: Record
    marks: Records  # The tally at the start of the last closed epoch, and of the open one.
    features: Features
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


class Scratch(NamedTuple):
    """Working space. Nothing in it outlives a round."""

    x: Buffer
    basis: Buffer
    point: Buffer
    row: Floats
    e: Floats
    s: Floats
    small: Floats
    factors: Floats
    codes: Ints


class Model(NamedTuple):
    rules: Rules
    memory: Memory
    points: Points
    evicted_points: Points  # Those of the comparator's points that have left the support set.
    scratch: Scratch


def new_memory(rules: Rules, slots: int, capacity: int) -> Memory:
    square = capacity if rules.budget != NO_BUDGET else 0
    readout = new_readout(square if rules.readout else 0)
    return Memory(
        record(STATUS),
        record(TALLY),
        zeros(2, dtype=TALLY),
        new_features(slots),
        Support(
            zeros(capacity), zeros(capacity), zeros(capacity), zeros(capacity), new_inverse(square), readout
        ),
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


def new_scratch(rules: Rules, slots: int, capacity: int) -> Scratch:
    square = capacity if rules.budget != NO_BUDGET else 0
    return Scratch(
        x=new_buffer(slots),
        basis=new_buffer(slots),
        point=new_buffer(slots),
        row=zeros(capacity),
        e=zeros(capacity),
        s=zeros(capacity),
        small=zeros(_SMALL),
        factors=zeros(2, square, square),
        codes=zeros(MOST_IN_RECORD, dtype=np.uint32),
    )


def for_scoring(model: AnyModel) -> AnyModel:
    """A copy without the large matrices, which neither scoring nor a report reads."""
    support = model.memory.support
    support = support._replace(
        inverse=new_inverse(0), readout=support.readout._replace(covariance=new_readout(0).covariance)
    )
    scratch = new_scratch(
        model.rules._replace(budget=NO_BUDGET), len(model.scratch.x.z_scores), len(model.points.squared_norms)
    )
    return model._replace(
        memory=copied(model.memory._replace(support=support)), points=copied(model.points), scratch=scratch
    )
