"""The life of the sharp bound's comparator u: the averaged Perceptron, as it was when the epoch began.

Most of its points are still in the support set, whose kernel row is at hand. It keeps its own copy only of
those that have been evicted since.
"""

from mistakebound.bounds import sharp
from mistakebound.kernels import Kernel
from mistakebound.learner.binary.state import Model
from mistakebound.learner.shared import epochs
from mistakebound.monitoring import quality
from mistakebound.numerics import vectors
from mistakebound.numerics.arrays import Floats, zeros
from mistakebound.numerics.compiler import compiled, entry_point
from mistakebound.numerics.vectors import Buffer, Vector, new_buffer, vector_in
from mistakebound.support import inverse, points
from mistakebound.support.points import Points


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
    """With its own scratch space, any thread may call it."""
    a, buffer = model.memory.support.a, new_buffer(len(model.scratch.point.z_scores))
    return _gram_form(model.points, model.rules.kernel, a, buffer, zeros(len(a)))


@entry_point
def _gram_form(support: Points, kernel: Kernel, a: Floats, buffer: Buffer, row: Floats) -> float:
    """aᵀ G a"""
    total = 0.0
    for i in range(support.counts.points):
        inverse.gram_row(support, kernel, i, buffer, row)
        total += a[i] * vectors.dot(a, row, support.counts.points)
    return total


def close(model: Model) -> None:
    epochs.bank(model, open_terms(model))
    quality.close_epoch(model.memory.quality)


def begin(model: Model) -> Model:
    """Freeze the average as the comparator."""
    _measure(model)
    epochs.open_accounts(model)
    return model._replace(evicted_points=points.empty_like(model.points))


@entry_point
def _measure(model: Model) -> None:
    """Take the new epoch's constants in one pass over G."""
    rules, memory, scratch, n = model.rules, model.memory, model.scratch, model.points.counts.points
    support, epoch = memory.support, memory.epoch
    vectors.assign(support.comparator, 1.0, support.average)
    vectors.clear(memory.evicted_comparator)
    epoch.N = inverse.LAMBDA * vectors.dot(support.a, support.a, n)
    for i in range(n):
        inverse.gram_row(model.points, rules.kernel, i, scratch.point, scratch.row)
        support.u[i] = vectors.dot(support.average, scratch.row, n)
        epoch.N += support.a[i] * vectors.dot(support.a, scratch.row, n)
    epoch.u_squared_norm = vectors.dot(support.average, support.u, n)
    epoch.u_dot_f0 = vectors.dot(support.a, support.u, n)
