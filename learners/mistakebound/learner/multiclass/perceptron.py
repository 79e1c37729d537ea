"""Kesler's update, as in Crammer and Singer's multiclass Perceptron, and the evictions that keep the budget.

Each eviction is one orthogonal projection, applied to every class's functions.
"""

import math

from mistakebound import kernels
from mistakebound.learner.multiclass import epochs
from mistakebound.learner.multiclass.state import Model
from mistakebound.learner.shared.budget import REDUNDANT, count_eviction, extend_matrices
from mistakebound.numerics import vectors
from mistakebound.numerics.arrays import Floats
from mistakebound.numerics.compiler import compiled, never_inline
from mistakebound.numerics.vectors import Vector
from mistakebound.predictors import readout
from mistakebound.support import inverse, points


@compiled
def admit(model: Model, x: Vector, y: int, rival: int) -> float:
    """Add K(x, ·) to f_y and take it from the rival's. Returns the prior variance left unexpressed."""
    rules, memory, row, e = model.rules, model.memory, model.scratch.row, model.scratch.e
    support, n = memory.support, model.points.counts.points
    self_kernel = kernels.evaluate(rules.kernel, x.squared_norm, x.squared_norm, x.squared_norm)
    r = inverse.residual(support.inverse, row, self_kernel, n, e)
    prior = readout.LATE_PRIOR if memory.tally.evictions else readout.PRIOR
    if memory.status.overflowed and (r < REDUNDANT or (n == rules.budget and _is_cheapest(model, e, r))):
        vectors.add_scaled(support.a[y], 1.0, e, n)
        vectors.add_scaled(support.a[rival], -1.0, e, n)
        count_eviction(model, r, 2)
        epochs.absorbed(model, y, rival, e)
        return prior * r
    extend_matrices(model, e, r, prior)
    points.append(model.points, x)
    support.a[y, n], support.a[rival, n], row[n] = 1.0, -1.0, self_kernel
    return 0.0


@compiled
def _column_norms(a: Floats, size: int, c: Floats) -> None:
    """cᵢ = Σⱼ aⱼᵢ²"""
    never_inline()
    vectors.clear(c)
    for j in range(len(a)):
        for i in range(size):
            c[i] += a[j, i] * a[j, i]


@compiled
def _is_cheapest(model: Model, e: Floats, r: float) -> bool:
    support, c, n, cheaper = model.memory.support, model.scratch.s, model.points.counts.points, 0
    _column_norms(support.a, n, c)
    for i in range(n):
        cheaper += c[i] <= 2.0 * (r * support.inverse.diagonal[i] + e[i] * e[i])
    return cheaper == 0


@compiled
def keep_budget(model: Model) -> None:
    """Evict until the support set fits. The first time, repeated points go too."""
    rules, status, support, counts = (
        model.rules,
        model.memory.status,
        model.memory.support,
        model.points.counts,
    )
    if counts.points <= rules.budget:
        return
    c, pruning = model.scratch.s, not status.overflowed
    if pruning:
        status.overflowed = 1
        inverse.rebuild(support.inverse, model.points, rules.kernel, model.scratch.factors)
    while counts.points > rules.budget or (pruning and counts.points > 0):
        _column_norms(support.a, counts.points, c)
        i, least = 0, math.inf
        for j in range(counts.points):
            cost = (1.0 if pruning else c[j]) / support.inverse.diagonal[j]
            if cost < least:
                i, least = j, cost
        if pruning and least >= REDUNDANT:
            pruning = False
        else:
            _drop(model, i, c[i])


@compiled
def _drop(model: Model, i: int, c: float) -> None:
    support, u, n = model.memory.support, model.scratch.e, model.points.counts.points
    count_eviction(model, 0.5 * c / inverse.drop(support.inverse, i, n, u), 2)
    epochs.dropped(model, i, u)
    for functions in (support.a, support.average, support.readout.g):
        for j in range(len(functions)):
            vectors.project_out(functions[j], i, n, u)
    if model.rules.readout:
        readout.drop_from_covariance(support.readout, i, n, u, model.scratch.s)
    epochs.keep_evicted(model, i)
    points.remove(model.points, i)
