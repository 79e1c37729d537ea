"""What the two loops share of a round."""

from typing import NamedTuple

from mistakebound.encoding.examples import Rows
from mistakebound.features import embedding, steady
from mistakebound.features.vocabulary import Index
from mistakebound.learner.shared.state import AnyModel
from mistakebound.numerics.arrays import Floats, Ints, Records
from mistakebound.numerics.compiler import compiled
from mistakebound.numerics.vectors import Vector, vector_in
from mistakebound.predictors import curves
from mistakebound.support import points

STEADY_WANDER, LINEAR_WANDER, QUICK_WANDER = 1e-3, 1e-2, 0.3
HANDICAP, _RECENCY = 0.1, 1 / 256
_MOST_MENDING = 32.0


class Batch(NamedTuple):
    rows: Rows
    fields: Ints  # Each feature's owner, where labels lag. Otherwise empty.
    slots: Ints  # Filled with each feature's slot.
    forecasts: Records  # Filled for each example. Any after those are receipts from earlier batches.
    steps: Records
    beside: Floats  # A row an example: the forest's score, or each class's votes and then its probability.


@compiled
def embedded(model: AnyModel, index: Index, batch: Batch, i: int, curved: int) -> tuple[Vector, Vector]:
    """Example i in the unit ball, and in the curves' basis. Its kernel row goes in the scratch space."""
    rules, features, scratch, rows = model.rules, model.memory.features, model.scratch, batch.rows
    slots = batch.slots[rows.starts[i] : rows.starts[i + 1]]
    batch.forecasts[i].known = embedding.find_slots(features, index, model.points, rows, i, batch.slots)
    if len(batch.fields):
        steady.stand_in(model.memory.steady, features.vocabulary, index, rows, i, batch.fields, batch.slots)
    length, squared_norm = embedding.embed(features, rules.standard, True, rows, i, batch.slots, scratch.x)
    x = vector_in(scratch.x, length, squared_norm)
    points.kernel_row(model.points, rules.kernel, x, scratch.row)
    return x, curves.expand(slots, scratch.x.z_scores, curved, scratch.basis)


@compiled
def follow(handicap: float, errs: bool, perceptron_errs: bool) -> float:
    handicap += (int(errs) - int(perceptron_errs) - handicap) * _RECENCY
    return handicap if abs(handicap) > 1e-100 else 0.0  # Subnormal numbers are slow.


@compiled
def mending(chance: float) -> float:
    """The weight of a label that replaces a wrong one, where the model gives it this chance.

    It steps by 1 − chance, and the wrong one stepped by about `chance` the other way, so 1 / (1 − chance)
    would undo that. It is taken in full only where the model is sure: elsewhere it would chase the past.
    """
    return 1.0 + chance**4 / max(1.0 - chance, 1.0 / _MOST_MENDING)
