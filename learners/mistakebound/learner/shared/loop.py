"""What a round begins with, in either loop."""

from typing import NamedTuple

from mistakebound.encoding.examples import Rows
from mistakebound.features import embedding
from mistakebound.features.vocabulary import Index
from mistakebound.learner.shared.state import AnyModel
from mistakebound.numerics.arrays import Floats, Ints, Records
from mistakebound.numerics.compiler import compiled
from mistakebound.numerics.vectors import Vector, vector_in
from mistakebound.predictors import curves
from mistakebound.support import points

STEADY_WANDER, LINEAR_WANDER, QUICK_WANDER = 1e-3, 1e-2, 0.3


class Batch(NamedTuple):
    rows: Rows
    slots: Ints  # Filled with each feature's slot.
    forecasts: Records  # Filled for each example. Any after those are from earlier batches.
    served: Ints  # For each example, the forecast that was served for it: its own, unless its label is late.
    beside: Floats  # A row an example: the forest's score, or room for every class's probability.


@compiled
def embedded(model: AnyModel, index: Index, batch: Batch, i: int, curved: int) -> tuple[Vector, Vector]:
    """Example i in the unit ball, and in the curves' basis. Its kernel row goes in the scratch space."""
    rules, features, scratch, rows = model.rules, model.memory.features, model.scratch, batch.rows
    slots = batch.slots[rows.starts[i] : rows.starts[i + 1]]
    batch.forecasts[i].known = embedding.find_slots(features, index, rows, i, batch.slots)
    length, squared_norm = embedding.embed(
        features, rules.standard, rules.robust, rows, i, batch.slots, scratch.x
    )
    x = vector_in(scratch.x, length, squared_norm)
    points.kernel_row(model.points, rules.kernel, x, scratch.row)
    return x, curves.expand(slots, scratch.x.z_scores, curved, scratch.basis)


_RECENCY = 1 / 256
HANDICAP = 0.1


@compiled
def follow(handicap: float, errs: bool, perceptron_errs: bool) -> float:
    handicap += (int(errs) - int(perceptron_errs) - handicap) * _RECENCY
    return handicap if abs(handicap) > 1e-100 else 0.0  # Subnormal numbers are slow.
