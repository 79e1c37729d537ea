"""The life of the sharp bound's comparator u: the averaged Perceptron, as it was when the epoch began.

Most of its points are still in the support set, whose kernel row is at hand. It keeps its own copy only of
those that have been evicted since.
"""

import math

import numpy as np

from mistakebound.bounds import sharp
from mistakebound.kernels import Kernel
from mistakebound.learner.shared.state import NO_BUDGET, AnyModel, Scratch
from mistakebound.numerics import symmetric, vectors
from mistakebound.numerics.arrays import Floats
from mistakebound.numerics.compiler import compiled, entry_point
from mistakebound.numerics.vectors import Vector
from mistakebound.numerics.views import as_rows
from mistakebound.support import gram, inverse, points
from mistakebound.support.inverse import Inverse
from mistakebound.support.points import Points

_MAX_ROUNDING = 1e-3
_NORM_ROUNDING = 1e-13  # Of (Σ |aᵢ|)², which is the size of the sum's terms.


@compiled
def write_evicted_row(model: AnyModel, x: Vector) -> None:
    """x's kernel row among the evicted points, into the scratch space's s."""
    if model.evicted_points.counts.points:
        points.kernel_row(model.evicted_points, model.rules.kernel, x, model.scratch.s)


@compiled
def comparator(model: AnyModel, j: int) -> float:
    """uⱼ(x), given both of x's kernel rows."""
    memory, scratch = model.memory, model.scratch
    total = vectors.dot(as_rows(memory.support.comparator)[j], scratch.row, model.points.counts.points)
    return total + vectors.dot(
        as_rows(memory.evicted_comparator)[j], scratch.s, model.evicted_points.counts.points
    )


def open_terms(model: AnyModel) -> sharp.Terms:
    """The bound on the open epoch's mistakes. Measuring ‖f‖² can take back an allowance, and adds nothing."""
    memory, epoch = model.memory, model.memory.epoch
    squared_norm = float(epoch.N + epoch.growth)
    if memory.tally.evictions > memory.marks[1].evictions:
        squared_norm = min(squared_norm + 2 * inverse.LAMBDA * epoch.rounds, _squared_norm(model))
    rounding = _NORM_ROUNDING * float((abs(memory.support.a).sum(axis=-1) ** 2).sum())
    return sharp.open_terms(epoch, max(squared_norm, 0.0) + rounding)


def close(model: AnyModel) -> None:
    memory = model.memory
    sharp.close(memory.epoch, open_terms(model), model.rules.window)
    memory.marks[0] = memory.marks[1]
    memory.marks[1] = memory.tally


def begin(model: AnyModel) -> AnyModel:
    """Freeze the average as the comparator."""
    support, epoch = model.memory.support, model.memory.epoch
    support.comparator[:], model.memory.evicted_comparator[:] = support.average, 0.0
    support.u[:], f = _values(model, np.stack([support.average, support.a]), model.points)
    epoch.u_squared_norm, epoch.u_dot_f0 = _inner(support.average, support.u), _inner(support.a, support.u)
    epoch.N = _inner(support.a, f + inverse.LAMBDA * support.a)
    epoch.growth = epoch.u_lost = 0.0
    if model.rules.budget != NO_BUDGET and model.memory.status.overflowed:
        held, kernel, places = model.points, model.rules.kernel, np.arange(len(model.scratch.row))
        probe = np.where(places * places % 7 < 2, 1.0, -1.0) * (places < held.counts.points)
        image = gram.values(held, held, kernel, probe) + inverse.LAMBDA * probe
        _check_inverse(support.inverse, held, kernel, probe, image, model.scratch)
    return model._replace(evicted_points=points.empty_like(model.points))


def take_stock(model: AnyModel) -> None:
    """Begin the accounts in mid-epoch, where `u_lost` is what ⟨f, u⟩ would be with no eviction."""
    memory, support = model.memory, model.memory.support
    support.u[:] = _values(model, support.comparator, model.points)
    support.u[:] += _values(model, memory.evicted_comparator, model.evicted_points)
    memory.epoch.u_lost -= _inner(support.a, support.u)
    memory.epoch.N = _squared_norm(model) + inverse.LAMBDA * _inner(support.a, support.a)


def _squared_norm(model: AnyModel) -> float:
    return _inner(model.memory.support.a, _values(model, model.memory.support.a, model.points))


def _inner(coefficients: Floats, values: Floats) -> float:
    """Σⱼ ⟨fⱼ, vⱼ⟩. It is exact, so that spare room leaves no trace."""
    return math.fsum((coefficients * values)[coefficients != 0].tolist())


def _values(model: AnyModel, v: Floats, points_of_v: Points) -> Floats:
    """vⱼ(sᵢ)"""
    return gram.values(model.points, points_of_v, model.rules.kernel, v)


@entry_point
def _check_inverse(
    held: Inverse, support: Points, kernel: Kernel, probe: Floats, image: Floats, scratch: Scratch
) -> None:
    """Q must take the probe's image under G back to it. If rounding has built up, work Q out again."""
    n = support.counts.points
    symmetric.multiply(held.Q, image, n, scratch.row)
    for i in range(n):
        if not abs(scratch.row[i] - probe[i]) <= _MAX_ROUNDING:
            inverse.rebuild(held, support, kernel, scratch.factors)
            return
