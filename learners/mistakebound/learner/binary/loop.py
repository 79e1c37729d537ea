"""The compiled loop for two classes: predict, count, learn."""

from typing import NamedTuple

from mistakebound import kernels
from mistakebound.bounds import sharp, tight, witnesses
from mistakebound.encoding.examples import UNLABELLED
from mistakebound.features.vocabulary import Index
from mistakebound.learner.binary import drift, epochs, perceptron
from mistakebound.learner.binary.state import Model
from mistakebound.learner.shared import growth, tally
from mistakebound.learner.shared.loop import LINEAR_WANDER, QUICK_WANDER, STEADY_WANDER, Batch, embedded
from mistakebound.monitoring import quality
from mistakebound.numerics.arrays import Floats, Ints, Record
from mistakebound.numerics.compiler import compiled, entry_point
from mistakebound.numerics.vectors import Vector, dot
from mistakebound.predictors import blend, codes, curves, linear, readout
from mistakebound.predictors.curves import CURVED_SLOTS

_COMPARABLE_AGE = 0.75


class Example(NamedTuple):
    """As each kind of predictor sees it."""

    x: Vector
    basis: Vector
    codes: Ints


@entry_point
def run(model: Model, index: Index, batch: Batch, first: int, end: int, pause_at: int) -> tuple[int, bool]:
    """Take examples from `first` to before `end`, but only up to round `pause_at` or a lack of room.

    Returns the next example to take, and whether it has paused.
    """
    rows, scratch = batch.rows, model.scratch
    for i in range(first, end):
        label, now = int(rows.labels[i]), batch.forecasts[i]
        if label != UNLABELLED and not growth.has_room(model, rows.starts[i + 1] - rows.starts[i]):
            return i, False
        x, basis = embedded(model, index, batch, i, CURVED_SLOTS)
        _forget_earlier_holders(model, batch.slots[rows.starts[i] : rows.starts[i + 1]])
        coded = codes.find(rows, i, scratch.codes) if blend.takes(model.memory.blend, blend.CODES) else 0
        example = Example(x, basis, scratch.codes[:coded])
        _predict(model, example, batch.beside[i, 0], now)
        if label != UNLABELLED:
            _learn(model, example, label, rows.weights[i], now, batch.forecasts[batch.served[i]])
            if model.memory.tally.rounds == pause_at:
                return i + 1, True
    return end, False


@compiled
def _forget_earlier_holders(model: Model, slots: Ints) -> None:
    """A slot that was given just now may have been another name's."""
    for k in range(len(slots)):
        if slots[k] < 0:
            slot = -slots[k]
            start, end = (
                curves.first_coordinate(slot, CURVED_SLOTS),
                curves.first_coordinate(slot + 1, CURVED_SLOTS),
            )
            linear.forget(model.memory.linear, 2 * slot, 2 * slot + 2)
            linear.forget(model.memory.steady_curves, start, end)
            linear.forget(model.memory.quick_curves, start, end)


@compiled
def _predict(model: Model, example: Example, forest: float, forecast: Record) -> None:
    rules, memory, row, n = model.rules, model.memory, model.scratch.row, model.points.counts.points
    forecast.score = dot(memory.support.a, row, n)
    inputs = forecast.inputs
    inputs[blend.PERCEPTRON] = forecast.score
    inputs[blend.AVERAGE] = dot(memory.support.average, row, n)
    inputs[blend.READOUT] = dot(memory.support.readout.g, row, n) if rules.readout else 0.0
    inputs[blend.LINEAR] = linear.score(memory.linear, example.x)
    if blend.takes(memory.blend, blend.STEADY_CURVES):
        inputs[blend.STEADY_CURVES] = linear.score(memory.steady_curves, example.basis)
    inputs[blend.QUICK_CURVES] = linear.score(memory.quick_curves, example.basis)
    inputs[blend.CONSTANT] = 1.0
    inputs[blend.FOREST] = forest
    inputs[blend.CODES] = codes.score(memory.codes, example.codes)
    forecast.probability = blend.probability(memory.blend, inputs, model.scratch.small)
    forecast.positive = forecast.probability > rules.threshold and memory.tally.rounds > 0
    forecast.previous_label, forecast.age = memory.status.previous_label, memory.tally.rounds + 1


@compiled
def _learn(model: Model, example: Example, label: int, weight: float, now: Record, served: Record) -> None:
    rules, memory, scratch, x = model.rules, model.memory, model.scratch, example.x
    mistake = label * now.score <= 0.0
    tally.count(memory.tally, served, label, mistake)
    quality.count(memory.quality, served.probability, label, weight)
    u_of_x = _observe_for_bounds(model, x, label, now.score)

    weight = tally.relative_weight(memory.status, memory.tally.rounds, weight)
    # What a far younger model served says little of today's predictors, and the blend is slow to unlearn it.
    judged = now if 0 < served.age < _COMPARABLE_AGE * now.age else served
    _teach_predictors(model, example, label, weight, now.inputs, judged.inputs)
    unexplained = perceptron.admit(model, x, float(label), u_of_x) if mistake else 0.0
    if rules.readout:
        n, score = model.points.counts.points, now.inputs[blend.READOUT]
        readout.update(memory.support.readout, scratch.row, n, label, score, unexplained, weight, scratch.s)
    if mistake:
        perceptron.keep_budget(model)
    drift.restart_if_behind(model, now.inputs, label, mistake)
    drift.average(model)
    if rules.readout and memory.tally.rounds % readout.RELAX_EVERY == 0:
        readout.relax(memory.support.readout, memory.support.inverse.Q)
    memory.status.previous_label = label


@compiled
def _teach_predictors(
    model: Model, example: Example, label: int, weight: float, now: Floats, served: Floats
) -> None:
    """Those that do not live on the support set."""
    memory, (x, basis, places), pace = model.memory, example, drift.pace(model)
    if memory.tally.rounds == memory.status.forest_at:
        blend.take_in(memory.blend, blend.FOREST)
    if len(places):
        codes.update(memory.codes, places, label, blend.with_codes_in_full(memory.blend, now), weight)
    blend.update(memory.blend, served, label, pace, weight, model.scratch.small)
    linear.update(memory.linear, x, label, now[blend.LINEAR], pace * LINEAR_WANDER, weight)
    if blend.takes(memory.blend, blend.STEADY_CURVES):
        linear.update(
            memory.steady_curves, basis, label, now[blend.STEADY_CURVES], pace * STEADY_WANDER, weight
        )
    linear.update(memory.quick_curves, basis, label, now[blend.QUICK_CURVES], pace * QUICK_WANDER, weight)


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
