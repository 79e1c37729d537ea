"""The one compiled loop: predict, count, learn."""

from typing import NamedTuple

from mistakebound import kernels
from mistakebound.bounds import sharp, tight, witnesses
from mistakebound.encoding.examples import UNLABELLED, Rows
from mistakebound.features import embedding, vocabulary
from mistakebound.features.vocabulary import Index
from mistakebound.model import drift, epochs, perceptron, tally
from mistakebound.model.state import Model
from mistakebound.numerics.arrays import Ints, Record, Records
from mistakebound.numerics.compiler import compiled, entry_point
from mistakebound.numerics.vectors import Vector, dot, vector_in
from mistakebound.predictors import blend, curves, linear, readout
from mistakebound.support import points

_STEADY_WANDER, _LINEAR_WANDER, _QUICK_WANDER = 1e-3, 1e-2, 0.3


class Batch(NamedTuple):
    rows: Rows
    slots: Ints  # Filled with each feature's slot.
    forecasts: Records  # Filled for each example. Any after those are from earlier batches.
    served: Ints  # For each example, the forecast that was served for it: its own, unless its label is late.


@entry_point
def run(model: Model, index: Index, batch: Batch, first: int, pause_at: int) -> tuple[int, bool]:
    """Take examples from `first` on, up to round `pause_at` or a lack of room.

    Returns the next example to take, and whether it has paused.
    """
    rules, memory, scratch, rows = model.rules, model.memory, model.scratch, batch.rows
    for i in range(first, len(rows.labels)):
        label, start, end = int(rows.labels[i]), rows.starts[i], rows.starts[i + 1]
        if label != UNLABELLED and not _has_room(model, end - start):
            return i, False
        embedding.find_slots(memory.features, index, rows, i, batch.slots)
        _forget_earlier_holders(model, batch.slots[start:end])
        length, squared_norm = embedding.embed(
            memory.features, rules.standard, rows, i, batch.slots, scratch.x
        )
        x = vector_in(scratch.x, length, squared_norm)
        basis = curves.expand(batch.slots[start:end], scratch.x.z_scores, scratch.basis)
        _predict(model, x, basis, batch.forecasts[i])
        if label != UNLABELLED:
            _learn(model, x, basis, label, batch.forecasts[i], batch.forecasts[batch.served[i]])
            if memory.tally.rounds == pause_at:
                return i + 1, True
    return len(rows.labels), False


@compiled
def _has_room(model: Model, names: int) -> bool:
    known, counts = model.memory.features.vocabulary, model.points.counts
    return (
        min(known.counts.names + 1 + names, vocabulary.MAX_SLOTS) <= len(known.slots)
        and counts.points < len(model.memory.support.a)
        and counts.entries + 2 * names + 1 < len(model.points.entries)
    )


@compiled
def _forget_earlier_holders(model: Model, slots: Ints) -> None:
    """A slot that was given just now may have been another name's."""
    for k in range(len(slots)):
        if slots[k] < 0:
            slot = -slots[k]
            linear.forget(model.memory.linear, 2 * slot, 2 * slot + 2)
            for weights in (model.memory.steady_curves, model.memory.quick_curves):
                linear.forget(weights, curves.first_coordinate(slot), curves.first_coordinate(slot + 1))


@compiled
def _predict(model: Model, x: Vector, basis: Vector, forecast: Record) -> None:
    rules, memory, row, n = model.rules, model.memory, model.scratch.row, model.points.counts.points
    points.kernel_row(model.points, rules.kernel, x, row)
    forecast.score = dot(memory.support.a, row, n)
    inputs = forecast.inputs
    inputs[blend.PERCEPTRON] = forecast.score
    inputs[blend.AVERAGE] = dot(memory.support.average, row, n)
    inputs[blend.READOUT] = dot(memory.support.readout.g, row, n) if rules.readout else 0.0
    inputs[blend.LINEAR] = linear.score(memory.linear, x)
    inputs[blend.STEADY_CURVES] = linear.score(memory.steady_curves, basis)
    inputs[blend.QUICK_CURVES] = linear.score(memory.quick_curves, basis)
    inputs[blend.CONSTANT] = 1.0
    forecast.probability = blend.probability(memory.blend, inputs, model.scratch.small)
    forecast.positive = forecast.probability > rules.threshold and memory.tally.rounds > 0
    forecast.previous_label = memory.status.previous_label


@compiled
def _learn(model: Model, x: Vector, basis: Vector, label: int, now: Record, served: Record) -> None:
    rules, memory, scratch = model.rules, model.memory, model.scratch
    mistake = label * now.score <= 0.0
    tally.count(memory.tally, served, label, mistake)
    u_of_x = _observe_for_bounds(model, x, label, now.score)

    pace = drift.pace(memory.tally)
    blend.update(memory.blend, served.inputs, label, pace, scratch.small)
    linear.update(memory.linear, x, label, now.inputs[blend.LINEAR], pace * _LINEAR_WANDER)
    linear.update(memory.steady_curves, basis, label, now.inputs[blend.STEADY_CURVES], pace * _STEADY_WANDER)
    linear.update(memory.quick_curves, basis, label, now.inputs[blend.QUICK_CURVES], pace * _QUICK_WANDER)
    unexplained = perceptron.admit(model, x, float(label), u_of_x) if mistake else 0.0
    if rules.readout:
        n, score = model.points.counts.points, now.inputs[blend.READOUT]
        readout.update(memory.support.readout, scratch.row, n, label, score, unexplained, scratch.s)
    if mistake:
        perceptron.keep_budget(model)
    drift.restart_if_behind(model, now.inputs, label, mistake)
    drift.average(model)
    if rules.readout and memory.tally.rounds % readout.RELAX_EVERY == 0:
        readout.relax(memory.support.readout, memory.support.inverse.Q)
    memory.status.previous_label = label


@compiled
def _observe_for_bounds(model: Model, x: Vector, label: int, score: float) -> float:
    """Show the round to the witnesses and the comparator, and return u(x)."""
    rules, memory, scratch = model.rules, model.memory, model.scratch
    mistake = label * score <= 0.0
    if len(rules.gammas):
        witnesses.observe(memory.witnesses, rules.gammas, x, label, scratch.small)
        if mistake:
            tight.observe_mistake(memory.sums, scratch.small)
        witnesses.train(memory.witnesses, x, label, 2 * memory.features.vocabulary.counts.names + 2)
    u_of_x = epochs.comparator(model, x)
    self_kernel = kernels.evaluate(rules.kernel, x.squared_norm, x.squared_norm, x.squared_norm)
    sharp.observe(memory.epoch, label * u_of_x, mistake, 2.0 * label * score + self_kernel)
    return u_of_x
