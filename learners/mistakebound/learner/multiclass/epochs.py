"""The sharp bound for many classes. Its comparator u is the average, frozen as each epoch begins."""

import math

from mistakebound import kernels
from mistakebound.bounds import sharp
from mistakebound.learner.multiclass.state import Model
from mistakebound.learner.shared import epochs
from mistakebound.monitoring.quality import CLOSED_EPOCH, OPEN_EPOCH
from mistakebound.numerics import vectors
from mistakebound.numerics.arrays import Floats
from mistakebound.numerics.compiler import compiled
from mistakebound.numerics.vectors import Vector, dot, vector_in
from mistakebound.support import gram, inverse, points
from mistakebound.support.points import Points


@compiled
def observe(model: Model, x: Vector, y: int, rival: int, own_lead: float, mistake: bool) -> None:
    """Count a round, given x's kernel row. On a mistake, u(x) goes in the place that x would take."""
    memory, scratch, n = model.memory, model.scratch, model.points.counts.points
    if model.evicted_points.counts.points:
        points.kernel_row(model.evicted_points, model.rules.kernel, x, scratch.s)
    for j in range(len(memory.support.u) if mistake else 0):
        memory.support.u[j, n] = _comparator(model, j)
    self_kernel = kernels.evaluate(model.rules.kernel, x.squared_norm, x.squared_norm, x.squared_norm)
    lead = _comparator(model, y) - _comparator(model, rival)
    sharp.observe(memory.epoch, lead, mistake, 2.0 * (own_lead + self_kernel))


@compiled
def _comparator(model: Model, j: int) -> float:
    memory, scratch = model.memory, model.scratch
    total = dot(memory.support.comparator[j], scratch.row, model.points.counts.points)
    return total + dot(memory.evicted_comparator[j], scratch.s, model.evicted_points.counts.points)


@compiled
def absorbed(model: Model, y: int, rival: int, e: Floats) -> None:
    """Book δ: K(x, ·) − Σ eᵢ K(sᵢ, ·) for y, and its negative for the rival."""
    u, n = model.memory.support.u, model.points.counts.points
    lead = u[y, n] - u[rival, n]
    for j in range(len(u)):
        u[j, n] = 0.0
    model.memory.epoch.u_lost += lead - dot(e, u[y], n) + dot(e, u[rival], n)


@compiled
def dropped(model: Model, i: int, shares: Floats) -> None:
    """Book δⱼ = aⱼᵢ Σ sharesₖ K(sₖ, ·), as point i is about to leave."""
    support, n = model.memory.support, model.points.counts.points
    for j in range(len(support.u)):
        model.memory.epoch.u_lost += support.a[j, i] * dot(shares, support.u[j], n)
        vectors.remove(support.u[j], i, n - 1)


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
    return epochs.open_terms(model, _squared_norm)


def close(model: Model) -> None:
    epochs.bank(model, open_terms(model))
    for by_span in (model.memory.log_loss, model.memory.classes["scored"].T):
        by_span[CLOSED_EPOCH], by_span[OPEN_EPOCH] = by_span[OPEN_EPOCH], 0


def begin(model: Model) -> Model:
    support, epoch = model.memory.support, model.memory.epoch
    support.comparator[:], model.memory.evicted_comparator[:] = support.average, 0.0
    support.u[:] = _values(model, support.average, model.points)
    epoch.u_squared_norm, epoch.u_dot_f0 = _inner(support.average, support.u), _inner(support.a, support.u)
    epoch.N = _squared_norm(model) + inverse.LAMBDA * _inner(support.a, support.a)
    epochs.open_accounts(model)
    return model._replace(evicted_points=points.empty_like(model.points))


def take_stock(model: Model) -> None:
    """Begin the accounts in mid-epoch, where `u_lost` is what ⟨f, u⟩ would be with no eviction."""
    memory, support = model.memory, model.memory.support
    support.u[:] = _values(model, support.comparator, model.points)
    support.u[:] += _values(model, memory.evicted_comparator, model.evicted_points)
    memory.epoch.u_lost -= _inner(support.a, support.u)
    memory.epoch.N = _squared_norm(model) + inverse.LAMBDA * _inner(support.a, support.a)


def _squared_norm(model: Model) -> float:
    return _inner(model.memory.support.a, _values(model, model.memory.support.a, model.points))


def _inner(coefficients: Floats, values: Floats) -> float:
    """Σⱼ ⟨fⱼ, vⱼ⟩. It is exact, so that spare room leaves no trace."""
    return math.fsum((coefficients * values)[coefficients != 0].tolist())


def _values(model: Model, v: Floats, points_of_v: Points) -> Floats:
    """vⱼ(sᵢ)"""
    return gram.values(model.points, points_of_v, model.rules.kernel, v)
