"""How the support set gains a point and loses one, for any number of classes.

The Perceptron, its average and the readout are functions over the same points, with a row for each
class, or one for two. An eviction is one orthogonal projection, applied to them all.
"""

import math

from mistakebound import kernels
from mistakebound.learner.shared.state import NO_BUDGET, AnyModel
from mistakebound.numerics import symmetric, vectors
from mistakebound.numerics.arrays import Floats
from mistakebound.numerics.compiler import compiled, never_inline
from mistakebound.numerics.vectors import Vector, vector_in
from mistakebound.numerics.views import as_rows
from mistakebound.predictors import readout
from mistakebound.support import inverse, points

NONE = -1
REDUNDANT = 1e-4  # A point whose squared distance from the others' span is less adds nothing to them.
_ROUNDING = 0.01  # Allowed in ‖f‖² for each eviction, whose projection is only as exact as Q.
_PRUNING = 2  # As `overflowed`, until the repeated points have gone.


@compiled
def offer(model: AnyModel, x: Vector, squares: float) -> tuple[bool, float]:
    """Append x, whose coefficients' squares add up to `squares`, and extend its kernel row.

    If it would be the first to go, it is absorbed: the caller adds the shares in the scratch space's e in its
    place. Returns whether it was, and the readout's prior variance at x that the set then cannot express.
    """
    rules, memory, row, e = model.rules, model.memory, model.scratch.row, model.scratch.e
    support, n = memory.support, model.points.counts.points
    self_kernel = kernels.evaluate(rules.kernel, x.squared_norm, x.squared_norm, x.squared_norm)
    if rules.budget != NO_BUDGET:
        r = inverse.residual(support.inverse, row, self_kernel, n, e)
        prior = readout.LATE_PRIOR if memory.tally.evictions else readout.PRIOR
        if memory.status.overflowed and (
            r < REDUNDANT or (n == rules.budget and _is_cheapest(model, squares, r))
        ):
            _count_eviction(model, squares * r)
            return True, prior * r
        # A redundant point joins only until Q is rebuilt at the first overflow, and gets a private coordinate
        # of length 1. At their true distances, a few hundred such would multiply the rounding without limit.
        e[n], r = -1.0, r if r >= REDUNDANT else 1.0
        inverse.add_outer(support.inverse, 1.0 / r, e, n + 1)
        if rules.readout:
            symmetric.add_outer(support.readout.covariance, prior / r, e, n + 1)
    points.append(model.points, x)
    row[n] = self_kernel
    return False, 0.0


@compiled
def _is_cheapest(model: AnyModel, squares: float, r: float) -> bool:
    """Whether x, if it were appended, would have the least cᵢ / Qᵢᵢ."""
    support, c, e, cheaper = model.memory.support, model.scratch.s, model.scratch.e, 0
    _write_squares(as_rows(support.a), model.points.counts.points, c)
    for i in range(model.points.counts.points):
        cheaper += c[i] <= squares * (r * support.inverse.diagonal[i] + e[i] * e[i])
    return cheaper == 0


@compiled
def _write_squares(a: Floats, size: int, c: Floats) -> None:
    """cᵢ = Σⱼ aⱼᵢ²"""
    never_inline()
    vectors.clear(c)
    for j in range(len(a)):
        for i in range(size):
            c[i] += a[j, i] * a[j, i]


@compiled
def _count_eviction(model: AnyModel, lost: float) -> None:
    """`lost` is ‖δ‖². The tally has it by function: a mistake changes one, or with many classes two."""
    model.memory.tally.evictions += 1
    model.memory.tally.evicted_weight += lost / model.memory.support.a.ndim
    model.memory.epoch.growth += _ROUNDING - lost


@compiled
def begin_eviction(model: AnyModel) -> int:
    """The point that must go, or NONE. f will lose δⱼ = aⱼᵢ Σ eₖ K(sₖ, ·), with the scratch space's e."""
    i, support, n = _cheapest(model), model.memory.support, model.points.counts.points
    if i != NONE:
        a, u, shares = as_rows(support.a), as_rows(support.u), model.scratch.e
        _count_eviction(model, model.scratch.s[i] / inverse.drop(support.inverse, i, n, shares))
        for j in range(len(a)):
            model.memory.epoch.u_lost += a[j, i] * vectors.dot(shares, u[j], n)
    return i


@compiled
def _cheapest(model: AnyModel) -> int:
    """It leaves each point's c in the scratch space's s."""
    rules, status, held = model.rules, model.memory.status, model.memory.support.inverse
    n, c = model.points.counts.points, model.scratch.s
    if not status.overflowed and rules.budget != NO_BUDGET and n > rules.budget:
        status.overflowed = _PRUNING  # Until now even a repeated point was appended, as in the textbook.
        inverse.rebuild(held, model.points, rules.kernel, model.scratch.factors)
    while rules.budget != NO_BUDGET and (n > rules.budget or status.overflowed == _PRUNING):
        _write_squares(as_rows(model.memory.support.a), n, c)
        i, least, pruning = 0, math.inf, status.overflowed == _PRUNING
        for j in range(n):
            cost = (1.0 if pruning else c[j]) / held.diagonal[j]
            if cost < least:
                i, least = j, cost
        if not pruning or least < REDUNDANT:
            return i
        status.overflowed = 1
    return NONE


@compiled
def end_eviction(model: AnyModel, i: int) -> None:
    """Project every function onto the span of the other points."""
    support, shares, n = model.memory.support, model.scratch.e, model.points.counts.points
    _project_out(as_rows(support.a), i, n, shares)
    _project_out(as_rows(support.average), i, n, shares)
    if model.rules.readout:
        _project_out(as_rows(support.readout.g), i, n, shares)
        readout.drop_from_covariance(support.readout, i, n, shares, model.scratch.s)
    # The comparator stays whole: it keeps its own copy of a point that it uses.
    comparator, u, evicted, used = (
        as_rows(support.comparator),
        as_rows(support.u),
        model.evicted_points,
        False,
    )
    for j in range(len(u)):
        if comparator[j, i] != 0.0:
            as_rows(model.memory.evicted_comparator)[j, evicted.counts.points], used = comparator[j, i], True
        vectors.remove(comparator[j], i, n - 1)
        vectors.remove(u[j], i, n - 1)
    if used:
        buffer = model.scratch.point
        length = points.read(model.points, i, buffer.coordinates, buffer.values)
        points.append(evicted, vector_in(buffer, length, model.points.squared_norms[i]))
    points.remove(model.points, i)


@compiled
def _project_out(functions: Floats, i: int, size: int, shares: Floats) -> None:
    for j in range(len(functions)):
        vectors.project_out(functions[j], i, size, shares)


@compiled
def average(model: AnyModel, every: int) -> None:
    """Move the average towards the Perceptron, once in so many rounds."""
    status, support = model.memory.status, model.memory.support
    status.rounds_averaged += 1
    if model.memory.tally.rounds % every == 0:
        share = min(4.0 * every / min(status.rounds_averaged + 3, model.rules.window), 1.0)
        a, mean = as_rows(support.a), as_rows(support.average)
        for j in range(len(a)):
            for i in range(model.points.counts.points):
                mean[j, i] += share * (a[j, i] - mean[j, i])
