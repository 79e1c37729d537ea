"""The compiled loop for many classes: predict, count, learn. docs/internals/classes.md has the rule."""

import math

from mistakebound.features.vocabulary import Index
from mistakebound.learner.multiclass import blend, linear, pairs, perceptron, tally
from mistakebound.learner.multiclass.softmax import NOBODY, rival
from mistakebound.learner.multiclass.state import CURVED_SLOTS, Memory, Model
from mistakebound.learner.shared import growth, support_set
from mistakebound.learner.shared.loop import (
    HANDICAP,
    LINEAR_WANDER,
    QUICK_WANDER,
    STEADY_WANDER,
    Batch,
    embedded,
    follow,
    mending,
)
from mistakebound.learner.shared.tally import relative_weight
from mistakebound.numerics import symmetric, vectors
from mistakebound.numerics.arrays import Floats, Ints, Record
from mistakebound.numerics.compiler import compiled, entry_point
from mistakebound.numerics.vectors import Vector, dot
from mistakebound.predictors import curves, probit, readout

_AVERAGE_EVERY = 16  # Only the bound uses it.


@entry_point
def run(model: Model, index: Index, batch: Batch, first: int, end: int, pause_at: int) -> tuple[int, bool]:
    """As the loop for two classes. A new class, too, may lack room."""
    rows, p = batch.rows, model.by_class[blend.INPUTS]
    for i in range(first, end):
        step, start, stop = batch.steps[i], rows.starts[i], rows.starts[i + 1]
        if step.learns and (step.label > len(p) or not growth.has_room(model, stop - start)):
            return i, False
        served = batch.forecasts[step.served]
        if not step.predicts:
            tally.judge(model.memory, step, served, rows.weights[i], 0.0)
            continue
        x, basis = embedded(model, index, batch, i, CURVED_SLOTS)
        _forget_earlier_holders(model, batch.slots[start:stop])
        _predict(model, x, basis, batch.beside[i], batch.forecasts[i])
        for j in range(min(batch.beside.shape[1], len(p))):
            batch.beside[i, j] = p[j]
        if step.learns:
            _learn(model, x, basis, step, rows.weights[i], served, step.served != i)
            if model.memory.tally.rounds == pause_at or _needs_sweep(model.memory):
                return i + 1, True
    return end, False


@compiled
def _needs_sweep(memory: Memory) -> bool:
    return (
        pairs.is_crowded(memory.linear)
        or pairs.is_crowded(memory.steady_curves)
        or pairs.is_crowded(memory.quick_curves)
    )


@compiled
def _forget_earlier_holders(model: Model, slots: Ints) -> None:
    for k in range(len(slots)):
        if slots[k] < 0:
            slot = -slots[k]
            start, end = (
                curves.first_coordinate(slot, CURVED_SLOTS),
                curves.first_coordinate(slot + 1, CURVED_SLOTS),
            )
            pairs.forget(model.memory.linear, 2 * slot, 2 * slot + 2)
            pairs.forget(model.memory.steady_curves, start, end)
            pairs.forget(model.memory.quick_curves, start, end)


@compiled
def _predict(model: Model, x: Vector, basis: Vector, votes: Floats, forecast: Record) -> None:
    memory, inputs, row, n = model.memory, model.by_class, model.scratch.row, model.points.counts.points
    for j in range(len(memory.classes)):
        examples = memory.classes[j].examples
        inputs[blend.PERCEPTRON, j] = dot(memory.support.a[j], row, n) if examples else 0.0
        inputs[blend.READOUT, j] = (
            dot(memory.support.readout.g[j], row, n) if examples and model.rules.readout else 0.0
        )
        inputs[blend.FREQUENCY, j], inputs[blend.INPUTS, j] = blend.frequency(examples), 0.0
        inputs[blend.FOREST, j] = blend.of_votes(votes[j]) if j < len(votes) else 0.0
    linear.score(memory.linear, x, inputs[blend.LINEAR])
    if blend.takes(memory.blend, blend.STEADY_CURVES):
        linear.score(memory.steady_curves, basis, inputs[blend.STEADY_CURVES])
    linear.score(memory.quick_curves, basis, inputs[blend.QUICK_CURVES])
    forecast.probability, forecast.previous_label = 0.5, memory.status.previous_label
    if rival(inputs[blend.PERCEPTRON], memory.classes, NOBODY) != NOBODY:
        blend.serve(memory.blend, inputs, memory.classes, forecast)


@compiled
def _learn(
    model: Model, x: Vector, basis: Vector, step: Record, weight: float, served: Record, late: bool
) -> None:
    label = int(step.label)
    rules, memory, y, f = model.rules, model.memory, label - 1, model.by_class[blend.PERCEPTRON]
    other, place = rival(f, memory.classes, y), blend.place_of(served, label)
    is_new = not memory.classes[y].examples
    mistake = is_new or (other != NOBODY and f[y] <= f[other])
    chance = tally.late_chance(served, label) if late and not is_new else model.by_class[blend.INPUTS, y]
    tally.judge(memory, step, served, weight, chance)
    memory.tally.rounds += 1
    memory.tally.mistakes += mistake
    memory.classes[y].examples += 1
    weight = relative_weight(memory.status, memory.tally.rounds, weight)
    if step.taught:
        weight *= mending(min(chance, model.by_class[blend.INPUTS, y]))
    else:
        memory.status.previous_label = label
    if other == NOBODY:  # Only this class is known.
        memory.epoch.rounds += 1
        return
    perceptron.observe(model, x, y, other, f[y] - f[other], mistake)
    if chance > 0.0 and served.classes > 1:
        blend.update(memory.blend, served, place, weight, model.scratch.small)
    _teach_linear(model, x, basis, y, weight)
    unexplained = perceptron.admit(model, x, y, other) if mistake else 0.0
    readout_errs = rules.readout and _teach_readout(model, y, unexplained, weight)
    if mistake:
        perceptron.keep_budget(model)
    if rules.readout:
        _restart_if_behind(model, readout_errs, mistake)
    support_set.average(model, _AVERAGE_EVERY)
    if rules.readout and memory.tally.rounds % readout.RELAX_EVERY == 0:
        readout.relax(memory.support.readout, memory.support.inverse.Q)


@compiled
def _teach_linear(model: Model, x: Vector, basis: Vector, y: int, weight: float) -> None:
    memory, scores, p = model.memory, model.by_class, model.by_class[blend.INPUTS]
    classes, rates = memory.classes, model.scratch.point.values
    linear.update(memory.linear, x, y, scores[blend.LINEAR], classes, LINEAR_WANDER, weight, p, rates)
    if blend.takes(memory.blend, blend.STEADY_CURVES):
        linear.update(
            memory.steady_curves,
            basis,
            y,
            scores[blend.STEADY_CURVES],
            classes,
            STEADY_WANDER,
            weight,
            p,
            rates,
        )
    linear.update(
        memory.quick_curves, basis, y, scores[blend.QUICK_CURVES], classes, QUICK_WANDER, weight, p, rates
    )


@compiled
def _teach_readout(model: Model, y: int, unexplained: float, weight: float) -> bool:
    """Returns whether it erred. Sharing Σ is an approximation, and the root was found by trial."""
    (g, covariance), classes = model.memory.support.readout, model.memory.classes
    scores, row, s, n = (
        model.by_class[blend.READOUT],
        model.scratch.row,
        model.scratch.s,
        model.points.counts.points,
    )
    z, others = rival(scores, classes, y), -1
    margin = scores[y] - scores[z]
    if margin < readout.SURE_MARGIN:
        symmetric.multiply(covariance, row, n, s)
        doubt = dot(row, s, n)
        if doubt > 0.0:
            for j in range(len(classes)):
                others += classes[j].examples > 0
            pull, shrink = probit.step(1, margin, 1.0 + 2.0 * unexplained, 2.0 * doubt, weight)
            vectors.add_scaled(g[y], pull, s, n)
            vectors.add_scaled(g[z], -pull, s, n)
            symmetric.add_outer(covariance, -2.0 * shrink / math.sqrt(others), s, n)
    return margin <= 0.0


@compiled
def _restart_if_behind(model: Model, readout_errs: bool, mistake: bool) -> None:
    memory, status = model.memory, model.memory.status
    status.readout_handicap = follow(status.readout_handicap, readout_errs, mistake)
    if status.readout_handicap > HANDICAP:
        memory.tally.restarts += 1
        status.rounds_averaged, status.readout_handicap = 0, 0.0
        pairs.forget(memory.linear, 0, len(memory.linear.runs))
        pairs.forget(memory.steady_curves, 0, len(memory.steady_curves.runs))
        readout.restart(memory.support.readout, memory.support.inverse.Q)


@entry_point
def fit_budget(model: Model, new_readout: bool) -> None:
    """After a change of rules."""
    if new_readout:
        readout.restart(model.memory.support.readout, model.memory.support.inverse.Q)
    perceptron.keep_budget(model)
