"""What evictions took from f, booked as they happen. The bounds read this, and never what is left of f.

An eviction takes δ = Σ cᵢ K(sᵢ, ·). The cᵢ add up in `support.lost`, and go to the witnesses' sums as their
point leaves.
"""

import math

import numpy as np

from mistakebound import kernels
from mistakebound.bounds import tight, witnesses
from mistakebound.learner.binary.state import Model
from mistakebound.numerics import vectors
from mistakebound.numerics.arrays import Floats
from mistakebound.numerics.compiler import compiled
from mistakebound.numerics.vectors import Vector, vector_in
from mistakebound.support import inverse, points


@compiled
def absorbed(model: Model, x: Vector, coefficient: float, u_of_x: float, e: Floats) -> None:
    """δ = coefficient · (K(x, ·) − Σ eᵢ K(sᵢ, ·))"""
    support, n = model.memory.support, model.points.counts.points
    vectors.add_scaled(support.lost, -coefficient, e, n)
    _off_support(model, x, coefficient)
    model.memory.epoch.u_lost += coefficient * (u_of_x - vectors.dot(e, support.u, n))


@compiled
def dropped(model: Model, i: int, shares: Floats) -> None:
    """δ = aᵢ Σ sharesⱼ K(sⱼ, ·), and point i is about to leave."""
    support, buffer = model.memory.support, model.scratch.point
    vectors.add_scaled(support.lost, support.a[i], shares, model.points.counts.points)
    length = points.read(model.points, i, buffer.coordinates, buffer.values)
    _off_support(model, vector_in(buffer, length, model.points.squared_norms[i]), support.lost[i])
    vectors.remove(support.lost, i, model.points.counts.points - 1)


@compiled
def _off_support(model: Model, x: Vector, coefficient: float) -> None:
    witnesses.project(model.memory.witnesses, x, 1, model.scratch.small)
    tight.book(model.memory.sums, model.scratch.small, coefficient)


def open_for(model: Model, witness: int) -> None:
    """A new witness's account begins at −⟨f, v⟩."""
    support, sums = model.memory.support, model.memory.sums
    sums.powers[witness] = -_powers(model, support.a + support.lost)[witness]
    sums.unsummed[witness] = 0


def settle(model: Model) -> None:
    """Book on the witnesses all that is booked on the support points."""
    model.memory.sums.powers[:] += _powers(model, model.memory.support.lost)
    model.memory.support.lost[:] = 0.0


def for_theorem10(model: Model) -> tight.Accounts:
    memory, tally = model.memory, model.memory.tally
    lost = memory.sums.powers + _powers(model, memory.support.lost)
    if not tally.evictions:
        return tight.Accounts(lost, 0.0, kernels.Bx, 0.0)
    b = kernels.Bx + inverse.LAMBDA
    # Going from no budget to one is not one projection, and may raise ‖f‖. It begins an epoch.
    X = max(float(memory.epoch.N - b * memory.marks[1].mistakes), 0.0)
    return tight.Accounts(lost, math.sqrt(tally.evictions * max(tally.evicted_weight, 0.0)), b, X)


def _powers(model: Model, coefficients: Floats) -> Floats:
    pool, z = model.memory.witnesses, np.zeros((model.points.counts.points, witnesses.POOL))
    for w in np.flatnonzero(pool.frozen_at):
        z[:, w] = points.inner_products(model.points, pool.frozen[:, w])
    return tight.powers_of(coefficients, z)
