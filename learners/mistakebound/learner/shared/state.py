"""Everything that the compiled loop reads and changes, in named groups."""

from typing import Any, NamedTuple

import numpy as np

from mistakebound.kernels import Kernel
from mistakebound.numerics.arrays import Floats, Ints, copied, layout, zeros
from mistakebound.numerics.vectors import Buffer, new_buffer
from mistakebound.predictors.codes import MOST_IN_RECORD
from mistakebound.predictors.readout import new_readout
from mistakebound.support.inverse import new_inverse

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
    readout_errors=np.float64,  # The sum of its recent shortfalls from a sure margin.
    mean_weight=np.float64,
    forest_at=np.int64,  # The round at which a blend that was saved without the forest takes it in.
)


class Rules(NamedTuple):
    """What never changes as a model learns."""

    kernel: Kernel
    standard: bool
    budget: int
    readout: bool
    window: int
    threshold: float
    gammas: Floats  # The edges of the witnesses' bins. Empty where a linear witness proves nothing.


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
