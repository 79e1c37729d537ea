"""The life of the sharp bound's comparator u: the averaged Perceptron, as it was when the epoch began.

Most of its points are still in the support set, whose kernel row is at hand. It keeps its own copy only of
those that have been evicted since.
"""

import math

import numpy as np

from mistakebound.bounds import sharp
from mistakebound.learner.binary.state import Model
from mistakebound.learner.shared import epochs
from mistakebound.monitoring import quality
from mistakebound.numerics import vectors
from mistakebound.numerics.arrays import Floats
from mistakebound.numerics.compiler import compiled
from mistakebound.numerics.vectors import Vector, vector_in
from mistakebound.support import gram, inverse, points


@compiled
def comparator(model: Model, x: Vector) -> float:
    """u(x), given x's kernel row in the scratch space."""
    memory, scratch, evicted = model.memory, model.scratch, model.evicted_points
    total = vectors.dot(memory.support.comparator, scratch.row, model.points.counts.points)
    if evicted.counts.points:
        points.kernel_row(evicted, model.rules.kernel, x, scratch.s)
        total += vectors.dot(memory.evicted_comparator, scratch.s, evicted.counts.points)
    return total


@compiled
def keep_evicted(model: Model, i: int) -> None:
    """Keep u whole, though point i is about to leave the support set."""
    memory, buffer, evicted = model.memory, model.scratch.point, model.evicted_points
    if memory.support.comparator[i] != 0.0:
        memory.evicted_comparator[evicted.counts.points] = memory.support.comparator[i]
        length = points.read(model.points, i, buffer.coordinates, buffer.values)
        points.append(evicted, vector_in(buffer, length, model.points.squared_norms[i]))
    vectors.remove(memory.support.comparator, i, model.points.counts.points - 1)


def open_terms(model: Model) -> sharp.Terms:
    return epochs.open_terms(model, _squared_norm)


def _squared_norm(model: Model) -> float:
    a = model.memory.support.a
    return _inner(a, gram.values(model.points, model.points, model.rules.kernel, a))


def _inner(a: Floats, b: Floats) -> float:
    """It is exact, so that spare room leaves no trace."""
    return math.fsum((a * b).tolist())


def close(model: Model) -> None:
    epochs.bank(model, open_terms(model))
    quality.close_epoch(model.memory.quality)


def begin(model: Model) -> Model:
    """Freeze the average as the comparator."""
    support, epoch, both = model.memory.support, model.memory.epoch, (model.points, model.points)
    support.comparator[:], model.memory.evicted_comparator[:] = support.average, 0.0
    support.u[:], f = gram.values(*both, model.rules.kernel, np.stack([support.average, support.a]))
    epoch.N = _inner(support.a, f + inverse.LAMBDA * support.a)
    epoch.u_squared_norm, epoch.u_dot_f0 = _inner(support.average, support.u), _inner(support.a, support.u)
    epochs.open_accounts(model)
    return model._replace(evicted_points=points.empty_like(model.points))
