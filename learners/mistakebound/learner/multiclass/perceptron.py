"""Kesler's update, as in Crammer and Singer's multiclass Perceptron, and what the sharp bound sees of it."""

from mistakebound import kernels
from mistakebound.bounds import sharp
from mistakebound.learner.multiclass.state import Model
from mistakebound.learner.shared import epochs, support_set
from mistakebound.numerics import vectors
from mistakebound.numerics.compiler import compiled
from mistakebound.numerics.vectors import Vector, dot


@compiled
def observe(model: Model, x: Vector, y: int, rival: int, own_lead: float, mistake: bool) -> None:
    """Count a round, given x's kernel row. On a mistake, u(x) goes in the place that x would take."""
    u, n = model.memory.support.u, model.points.counts.points
    epochs.write_evicted_row(model, x)
    for j in range(len(u) if mistake else 0):
        u[j, n] = epochs.comparator(model, j)
    self_kernel = kernels.evaluate(model.rules.kernel, x.squared_norm, x.squared_norm, x.squared_norm)
    lead = epochs.comparator(model, y) - epochs.comparator(model, rival)
    sharp.observe(model.memory.epoch, lead, mistake, 2.0 * (own_lead + self_kernel))


@compiled
def admit(model: Model, x: Vector, y: int, rival: int) -> float:
    """Add K(x, ·) to f_y and take it from the rival's. Returns the prior variance left unexpressed."""
    a, u, e, n = model.memory.support.a, model.memory.support.u, model.scratch.e, model.points.counts.points
    absorbed, unexplained = support_set.offer(model, x, 2.0)
    if absorbed:  # δ is K(x, ·) − Σ eᵢ K(sᵢ, ·) for y, and its negative for the rival.
        vectors.add_scaled(a[y], 1.0, e, n)
        vectors.add_scaled(a[rival], -1.0, e, n)
        lead = u[y, n] - u[rival, n]
        for j in range(len(u)):
            u[j, n] = 0.0
        model.memory.epoch.u_lost += lead - dot(e, u[y], n) + dot(e, u[rival], n)
    else:
        a[y, n], a[rival, n] = 1.0, -1.0
    return unexplained


@compiled
def keep_budget(model: Model) -> None:
    while True:
        i = support_set.begin_eviction(model)
        if i == support_set.NONE:
            return
        support_set.end_eviction(model, i)
