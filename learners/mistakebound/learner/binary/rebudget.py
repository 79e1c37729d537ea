"""Carrying a model over to a new budget, or to or from having a readout."""

from mistakebound.learner.binary import accounts, perceptron
from mistakebound.learner.binary.state import Model, new_model
from mistakebound.learner.shared.budget import moved, room_to_move
from mistakebound.learner.shared.state import NO_BUDGET, Rules
from mistakebound.numerics.arrays import Floats, fill
from mistakebound.numerics.compiler import entry_point
from mistakebound.numerics.pinning import Pin
from mistakebound.numerics.vectors import Vector
from mistakebound.predictors import readout
from mistakebound.support import points
from mistakebound.support.points import Packed


def within_budget(model: Model, rules: Rules) -> Model:
    if model.rules.budget == NO_BUDGET:
        return _readmitted(model, rules)
    had_readout = model.rules.readout
    model = moved(model, rules, model.rules.budget + 1, new_model)
    if rules.budget != NO_BUDGET:
        Pin(_fit)(model, rules.readout and not had_readout)
    return model


def _readmitted(model: Model, rules: Rules) -> Model:
    """Without a budget there is no Q, and the set may be too large to invert: offer its points one by one."""
    accounts.settle(model)
    packed = points.pack(model.points)
    budgeted = new_model(rules, room_to_move(model, rules, 0, len(packed.values)))
    fill(budgeted.memory, model.memory._replace(support=budgeted.memory.support))
    budgeted.memory.status.overflowed = budgeted.memory.status.readout_errors = 0
    Pin(_readmit)(budgeted, packed, model.memory.support.a)
    budgeted.memory.support.average[:] = budgeted.memory.support.a
    return budgeted


@entry_point
def _fit(model: Model, new_readout: bool) -> None:
    support = model.memory.support
    if new_readout:
        model.memory.status.readout_errors = 0.0
        readout.restart(support.readout, support.inverse.Q)
    perceptron.keep_budget(model)


@entry_point
def _readmit(model: Model, packed: Packed, a: Floats) -> None:
    for i in range(len(packed.squared_norms)):
        start, end, squared_norm = packed.starts[i], packed.starts[i + 1], packed.squared_norms[i]
        x = Vector(packed.coordinates[start:end], packed.values[start:end], squared_norm)
        points.kernel_row(model.points, model.rules.kernel, x, model.scratch.row)
        perceptron.admit(model, x, a[i], 0.0)
        perceptron.keep_budget(model)
