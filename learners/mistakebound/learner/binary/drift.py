"""The restart of the slow predictors when the concept changes.

The Perceptron is noisy but quick. On a steady stream the others beat it, so when one falls well behind it,
what that one remembers no longer holds.
"""

from mistakebound.learner.binary.state import Model
from mistakebound.learner.shared.loop import HANDICAP, follow
from mistakebound.monitoring.quality import LIFE
from mistakebound.numerics.arrays import Floats
from mistakebound.numerics.compiler import compiled
from mistakebound.predictors import linear, readout
from mistakebound.predictors.blend import AVERAGE, READOUT


@compiled
def pace(model: Model) -> float:
    """How fast to forget: 1 with balanced labels. Where one is rare, its evidence must last longer."""
    life, one = model.memory.quality.spans[LIFE], max(model.memory.status.mean_weight, 1e-300)
    share = (life.positive_weight + one) / (life.positive_weight + life.negative_weight + 2.0 * one)
    return 4.0 * share * (1.0 - share)


@compiled
def restart_if_behind(model: Model, inputs: Floats, label: int, mistake: bool) -> None:
    memory, status = model.memory, model.memory.status
    status.average_handicap = follow(status.average_handicap, label * inputs[AVERAGE] <= 0, mistake)
    if model.rules.readout:
        status.readout_handicap = follow(status.readout_handicap, label * inputs[READOUT] <= 0, mistake)
    if status.average_handicap > HANDICAP:
        status.rounds_averaged, status.average_handicap = 0, 0.0
    elif status.readout_handicap <= HANDICAP:
        return
    memory.tally.restarts += 1
    status.readout_handicap = status.readout_errors = 0.0
    linear.forget(memory.linear, 0, len(memory.linear))
    linear.forget(memory.steady_curves, 0, len(memory.steady_curves))
    if model.rules.readout:
        readout.restart(memory.support.readout, memory.support.inverse.Q)
