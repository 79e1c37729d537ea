"""Moving a model to a new budget."""

from mistakebound.learner.shared.growth import Build, Room, room_for
from mistakebound.learner.shared.state import AnyModel, Rules
from mistakebound.numerics import symmetric
from mistakebound.numerics.arrays import fill
from mistakebound.numerics.compiler import entry_point
from mistakebound.numerics.symmetric import Symmetric
from mistakebound.support import points


def moved(model: AnyModel, rules: Rules, size: int, build: Build) -> AnyModel:
    """With room for so many points, and for its budget."""
    support = model.memory.support
    # Products that wait might reach past the end of a smaller matrix.
    _settle(support.inverse.Q, support.readout.covariance)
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
