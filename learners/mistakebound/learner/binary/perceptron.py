"""The kernelized Perceptron's update, and the evictions that keep it within its budget."""

from mistakebound.learner.binary import accounts
from mistakebound.learner.binary.state import Model
from mistakebound.learner.shared import support_set
from mistakebound.numerics import vectors
from mistakebound.numerics.compiler import compiled
from mistakebound.numerics.vectors import Vector


@compiled
def admit(model: Model, x: Vector, coefficient: float, u_of_x: float) -> float:
    """Add coefficient · K(x, ·) to f. Returns the readout's prior variance at x that is left unexpressed."""
    support, n = model.memory.support, model.points.counts.points
    absorbed, unexplained = support_set.offer(model, x, coefficient * coefficient)
    if absorbed:
        vectors.add_scaled(support.a, coefficient, model.scratch.e, n)
        accounts.absorbed(model, x, coefficient, u_of_x, model.scratch.e)
    else:
        support.a[n], support.u[n] = coefficient, u_of_x
    return unexplained


@compiled
def keep_budget(model: Model) -> None:
    while True:
        i = support_set.begin_eviction(model)
        if i == support_set.NONE:
            return
        accounts.dropped(model, i, model.scratch.e)
        support_set.end_eviction(model, i)
