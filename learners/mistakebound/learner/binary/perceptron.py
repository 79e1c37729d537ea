"""The kernelized Perceptron's update, and the evictions that keep it within its budget.

The average and the readout are functions over the same points, so each change to the set carries them along.
"""

import math

from mistakebound import kernels
from mistakebound.learner.binary import accounts, epochs
from mistakebound.learner.binary.state import Model
from mistakebound.learner.shared.budget import REDUNDANT, count_eviction, extend_matrices
from mistakebound.learner.shared.state import NO_BUDGET
from mistakebound.numerics import vectors
from mistakebound.numerics.arrays import Floats
from mistakebound.numerics.compiler import compiled
from mistakebound.numerics.vectors import Vector
from mistakebound.predictors import readout
from mistakebound.support import inverse, points


@compiled
def admit(model: Model, x: Vector, coefficient: float, u_of_x: float) -> float:
    """Add coefficient · K(x, ·) to f, and extend the kernel row in the scratch space if x joins the set.

    Returns the readout's prior variance at x that the set cannot express.
    """
    rules, memory, row, e = model.rules, model.memory, model.scratch.row, model.scratch.e
    support, n = memory.support, model.points.counts.points
    self_kernel = kernels.evaluate(rules.kernel, x.squared_norm, x.squared_norm, x.squared_norm)
    if rules.budget != NO_BUDGET:
        r = inverse.residual(support.inverse, row, self_kernel, n, e)
        prior = readout.LATE_PRIOR if memory.tally.evictions else readout.PRIOR
        # Absorbing x equals appending and then dropping it, at no cost in Q and Σ.
        if memory.status.overflowed and (
            r < REDUNDANT or (n == rules.budget and _is_cheapest(model, coefficient, e, r))
        ):
            vectors.add_scaled(support.a, coefficient, e, n)
            count_eviction(model, coefficient * coefficient * r, 1)
            accounts.absorbed(model, x, coefficient, u_of_x, e)
            return prior * r
        extend_matrices(model, e, r, prior)
    points.append(model.points, x)
    support.a[n], support.u[n], row[n] = coefficient, u_of_x, self_kernel
    return 0.0


@compiled
def _is_cheapest(model: Model, coefficient: float, e: Floats, r: float) -> bool:
    """Whether x, if it were appended, would have the least aᵢ² / Qᵢᵢ."""
    a, diagonal = model.memory.support.a, model.memory.support.inverse.diagonal
    cheaper = 0
    for i in range(model.points.counts.points):
        cheaper += a[i] * a[i] <= coefficient * coefficient * (r * diagonal[i] + e[i] * e[i])
    return cheaper == 0


@compiled
def keep_budget(model: Model) -> None:
    """Evict until the support set fits."""
    rules, status, support, counts = (
        model.rules,
        model.memory.status,
        model.memory.support,
        model.points.counts,
    )
    if rules.budget == NO_BUDGET or counts.points <= rules.budget:
        return
    diagonal, pruning = support.inverse.diagonal, not status.overflowed
    if pruning:  # Until now even a repeated point was appended, to equal the textbook algorithm.
        status.overflowed = 1
        inverse.rebuild(support.inverse, model.points, rules.kernel, model.scratch.factors)
    while counts.points > rules.budget or (pruning and counts.points > 0):
        i, least = 0, math.inf
        for j in range(counts.points):
            cost = (1.0 if pruning else support.a[j] ** 2) / diagonal[j]
            if cost < least:
                i, least = j, cost
        if pruning and least >= REDUNDANT:
            pruning = False
        else:
            _drop(model, i)


@compiled
def _drop(model: Model, i: int) -> None:
    """Project every function onto the span of the other points."""
    support, u, n = model.memory.support, model.scratch.e, model.points.counts.points
    Qii = inverse.drop(support.inverse, i, n, u)
    count_eviction(model, support.a[i] ** 2 / Qii, 1)
    accounts.dropped(model, i, u)
    for coefficients in (support.a, support.average):
        vectors.project_out(coefficients, i, n, u)
    if model.rules.readout:
        readout.drop(support.readout, i, n, u, model.scratch.s)
    vectors.remove(support.u, i, n - 1)
    epochs.keep_evicted(model, i)
    points.remove(model.points, i)
