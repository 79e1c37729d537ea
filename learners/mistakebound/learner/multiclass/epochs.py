"""The sharp bound for many classes. Its comparator u is the average, frozen as each epoch begins."""

import numpy as np

from mistakebound.bounds import sharp
from mistakebound.kernels import Kernel
from mistakebound.learner.multiclass.state import Model
from mistakebound.learner.shared import epochs
from mistakebound.monitoring.quality import CLOSED_EPOCH, OPEN_EPOCH
from mistakebound.numerics import vectors
from mistakebound.numerics.arrays import Floats
from mistakebound.numerics.compiler import compiled, entry_point
from mistakebound.numerics.vectors import Buffer, Vector, dot, new_buffer, vector_in
from mistakebound.support import points
from mistakebound.support.points import Points


@compiled
def lead(model: Model, x: Vector, y: int, rival: int) -> float:
    """u_y(x) − u_rival(x), given x's kernel row in the scratch space."""
    u, row, n = model.memory.support.comparator, model.scratch.row, model.points.counts.points
    total = dot(u[y], row, n) - dot(u[rival], row, n)
    gone = model.evicted_points.counts.points
    if gone:
        u, row = model.memory.evicted_comparator, model.scratch.s
        points.kernel_row(model.evicted_points, model.rules.kernel, x, row)
        total += dot(u[y], row, gone) - dot(u[rival], row, gone)
    return total


@compiled
def keep_evicted(model: Model, i: int) -> None:
    """Keep u whole, though point i is about to leave the support set."""
    u, buffer, evicted, used = (
        model.memory.support.comparator,
        model.scratch.point,
        model.evicted_points,
        False,
    )
    for j in range(len(u)):
        used |= u[j, i] != 0.0
    if used:
        for j in range(len(u)):
            model.memory.evicted_comparator[j, evicted.counts.points] = u[j, i]
        length = points.read(model.points, i, buffer.coordinates, buffer.values)
        points.append(evicted, vector_in(buffer, length, model.points.squared_norms[i]))
    for j in range(len(u)):
        vectors.remove(u[j], i, model.points.counts.points - 1)


def open_terms(model: Model) -> sharp.Terms:
    memory, a = model.memory, model.memory.support.a
    squared_norm = max(_inner(model, a, a, model.points), 0.0)
    squared_norm += epochs.NORM_ROUNDING * float((abs(a).sum(axis=1) ** 2).sum())
    u_dot_f1 = None
    if epochs.has_evicted(model):
        u_dot_f1 = _inner(model, a, memory.support.comparator, model.points)
        u_dot_f1 += _inner(model, a, memory.evicted_comparator, model.evicted_points)
    return sharp.open_terms(memory.epoch, squared_norm, u_dot_f1)


def close(model: Model) -> None:
    epochs.bank(model, open_terms(model))
    for by_span in (model.memory.log_loss, model.memory.classes["scored"].T):
        by_span[CLOSED_EPOCH], by_span[OPEN_EPOCH] = by_span[OPEN_EPOCH], 0


def begin(model: Model) -> Model:
    support, epoch = model.memory.support, model.memory.epoch
    support.comparator[:], model.memory.evicted_comparator[:] = support.average, 0.0
    epoch.u_squared_norm = _inner(model, support.average, support.average, model.points)
    epoch.u_dot_f0 = _inner(model, support.a, support.average, model.points)
    epochs.check_inverse(model)
    return model._replace(evicted_points=points.empty_like(model.points))


def _inner(model: Model, f: Floats, v: Floats, points_of_v: Points) -> float:
    """Σⱼ ⟨fⱼ, vⱼ⟩, where f lies on the support set. With its own scratch space, any thread may call it."""
    buffer, row = new_buffer(len(model.scratch.point.z_scores)), np.zeros(f.shape[1])
    return _gram_form(model.points, points_of_v, model.rules.kernel, f, v, buffer, row)


@entry_point
def _gram_form(
    support: Points, others: Points, kernel: Kernel, f: Floats, v: Floats, buffer: Buffer, row: Floats
) -> float:
    total = 0.0
    for i in range(support.counts.points):
        length = points.read(support, i, buffer.coordinates, buffer.values)
        points.kernel_row(others, kernel, vector_in(buffer, length, support.squared_norms[i]), row)
        for j in range(len(f)):
            total += f[j, i] * dot(v[j], row, others.counts.points)
    return total
