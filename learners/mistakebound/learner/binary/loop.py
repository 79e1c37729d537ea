"""The compiled loop for two classes: predict, count, learn."""

from typing import NamedTuple

from mistakebound import kernels
from mistakebound.bounds import sharp, witnesses
from mistakebound.encoding.examples import UNLABELLED
from mistakebound.features.vocabulary import Index
from mistakebound.learner.binary import drift, perceptron
from mistakebound.learner.binary.state import Model
from mistakebound.learner.shared import epochs, growth, support_set, tally
from mistakebound.learner.shared.loop import (
    LINEAR_WANDER,
    QUICK_WANDER,
    STEADY_WANDER,
    Batch,
    embedded,
    mending,
)
from mistakebound.learner.steps import LABELS_MISSED
from mistakebound.monitoring import quality
from mistakebound.numerics.arrays import Floats, Ints, Record
from mistakebound.numerics.compiler import compiled, entry_point
from mistakebound.numerics.vectors import Vector, dot
from mistakebound.predictors import blend, codes, curves, linear, readout
from mistakebound.predictors.curves import CURVED_SLOTS

_COMPARABLE_AGE = 0.75
_SUREST = 0.998  # However sure it is of a positive, the model must still hear of negatives.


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
        step, now = batch.steps[i], batch.forecasts[i]
        if step.learns and not growth.has_room(model, rows.starts[i + 1] - rows.starts[i]):
            return i, False
        served = batch.forecasts[step.served]
        if not step.predicts:
            _judge(model, step, served, rows.weights[i])
            continue
        x, basis = embedded(model, index, batch, i, CURVED_SLOTS)
        _forget_earlier_holders(model, batch.slots[rows.starts[i] : rows.starts[i + 1]])
        coded = codes.find(rows, i, scratch.codes) if blend.takes(model.memory.blend, blend.CODES) else 0
        example = Example(x, basis, scratch.codes[:coded])
        _predict(model, example, batch.beside[i, 0], now)
        if step.prior and _knows_no_negative(model.memory.tally):
            now.probability, now.positive, now.blind = step.prior, 0, 1
        _judge(model, step, served, rows.weights[i])
        if step.learns:
            _learn(model, example, step, rows.weights[i], now, served)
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
def _knows_no_negative(totals: Record) -> bool:
    return totals.rounds <= totals.true_positive + totals.false_negative and not (
        totals.true_negative + totals.false_positive
    )


@compiled
def _judge(model: Model, step: Record, served: Record, weight: float) -> None:
    """Hold what was served against the label, in place of any earlier one, in the spans of its record."""
    memory, totals, flagged = model.memory, model.memory.tally, served.positive != 0
    before = tally.spans_before(memory.marks, step)
    for sign in range(-1, 2 if step.judges else -1, 2):
        label = int(step.label if sign > 0 else step.judged)
        if label == UNLABELLED:
            continue
        positive = label > 0
        chance = served.probability if positive else 1.0 - served.probability
        majority = totals.true_positive + totals.false_negative > totals.true_negative + totals.false_positive
        errs = majority != positive, (served.previous_label > 0) != positive
        for k in range(before + 1):
            at = memory.marks[2 - k] if k else totals
            tally.count(at, sign, flagged == positive, flagged, chance, errs[0], errs[1])
        quality.count(memory.quality, quality.OPEN_EPOCH - before, served.probability, label, weight, sign)


@compiled
def _learn(model: Model, example: Example, step: Record, weight: float, now: Record, served: Record) -> None:
    rules, memory, scratch, x, label = model.rules, model.memory, model.scratch, example.x, int(step.label)
    mistake = label * now.score <= 0.0
    memory.tally.rounds += 1
    memory.tally.mistakes += mistake
    u_of_x = _observe_for_bounds(model, x, label, now.score)

    weight = tally.relative_weight(memory.status, memory.tally.rounds, weight)
    weight *= _trust(step, now.probability, served.probability)
    # What a far younger model served says little of today's predictors, and the blend is slow to unlearn it.
    judged = now if 0 < served.age < _COMPARABLE_AGE * now.age else served
    _teach_predictors(model, example, label, weight, now.inputs, judged.inputs)
    unexplained = perceptron.admit(model, x, float(label), u_of_x) if mistake else 0.0
    if rules.readout:
        n, score = model.points.counts.points, now.inputs[blend.READOUT]
        weight = readout.sampled_weight(memory.status, memory.tally.rounds, label * score, weight)
        readout.update(memory.support.readout, scratch.row, n, label, score, unexplained, weight, scratch.s)
    if mistake:
        perceptron.keep_budget(model)
    drift.restart_if_behind(model, now.inputs, label, mistake)
    support_set.average(model, 1)
    if rules.readout and memory.tally.rounds % readout.RELAX_EVERY == 0:
        readout.relax(memory.support.readout, memory.support.inverse.Q)
    if not step.taught:
        memory.status.previous_label = label


@compiled
def _trust(step: Record, now: float, served: float) -> float:
    """The weight of a label that may be wrong, or that replaces a wrong one."""
    if step.assumes:  # The chance that it is negative, given that no label has come yet.
        positive = min(now, served, _SUREST)
        return (1.0 - positive) / (1.0 - positive + LABELS_MISSED * positive)
    if step.taught and step.booked:
        return mending(min(now, served) if step.label > 0 else 1.0 - max(now, served))
    return 1.0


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
        witnesses.train(memory.witnesses, x, label, 2 * memory.features.vocabulary.counts.names + 2)
    epochs.write_evicted_row(model, x)
    u_of_x = epochs.comparator(model, 0)
    self_kernel = kernels.evaluate(rules.kernel, x.squared_norm, x.squared_norm, x.squared_norm)
    sharp.observe(memory.epoch, label * u_of_x, mistake, 2.0 * label * score + self_kernel)
    return u_of_x
