"""How the support set gains a point, counts a lost one, and moves to a new budget."""

from mistakebound.learner.shared.growth import Build, Room, room_for
from mistakebound.learner.shared.state import AnyModel, Rules
from mistakebound.numerics import symmetric
from mistakebound.numerics.arrays import Floats, fill
from mistakebound.numerics.compiler import compiled, entry_point
from mistakebound.numerics.symmetric import Symmetric
from mistakebound.support import inverse, points

REDUNDANT = 1e-4  # A point whose squared distance from the others' span is less adds nothing to them.
_ROUNDING = 0.01  # Allowed in ‖f‖² for each eviction, whose projection is only as exact as Q.


@compiled
def extend_matrices(model: AnyModel, e: Floats, r: float, prior: float) -> None:
    """Q and Σ gain the point that is about to be appended.

    A redundant one, which joins only until Q is rebuilt at the first overflow, is given a private coordinate
    of length 1. At its true distance, a few hundred such points would multiply the rounding without limit.
    """
    support, n = model.memory.support, model.points.counts.points
    e[n], r = -1.0, r if r >= REDUNDANT else 1.0
    inverse.add_outer(support.inverse, 1.0 / r, e, n + 1)
    if model.rules.readout:
        symmetric.add_outer(support.readout.covariance, prior / r, e, n + 1)


@compiled
def count_eviction(model: AnyModel, lost: float, functions: int) -> None:
    """`lost` is ‖δ‖², over the number of functions that a mistake changes."""
    model.memory.tally.evictions += 1
    model.memory.tally.evicted_weight += lost
    model.memory.epoch.growth += _ROUNDING - functions * lost


def moved(model: AnyModel, rules: Rules, size: int, build: Build) -> AnyModel:
    """With room for so many points, and for its budget."""
    support = model.memory.support
    _settle(
        support.inverse.Q, support.readout.covariance
    )  # Products that wait might reach past the end of a smaller matrix.
    packed = points.pack(model.points)
    new = build(rules, room_to_move(model, rules, size), packed, None)
    fill(new.memory, model.memory)
    return new


def room_to_move(model: AnyModel, rules: Rules, size: int, entries: int = 0) -> Room:
    names = model.memory.features.vocabulary.counts.names
    return room_for(rules, model.memory.status.first_width, names, size, entries)


@entry_point
def _settle(Q: Symmetric, covariance: Symmetric) -> None:
    symmetric.settle(Q)
    symmetric.settle(covariance)
