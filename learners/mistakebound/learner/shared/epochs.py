"""What happens between two epochs of the sharp bound, for any number of classes."""

from collections.abc import Callable

import numpy as np

from mistakebound.bounds import sharp
from mistakebound.kernels import Kernel
from mistakebound.learner.shared.state import NO_BUDGET, AnyModel, Scratch
from mistakebound.numerics import symmetric
from mistakebound.numerics.arrays import Floats
from mistakebound.numerics.compiler import entry_point
from mistakebound.support import gram, inverse
from mistakebound.support.inverse import Inverse
from mistakebound.support.points import Points

_MAX_ROUNDING = 1e-3
_NORM_ROUNDING = 1e-13  # Of (Σ |aᵢ|)², which is the size of the sum's terms.


def open_terms(model: AnyModel, measure: Callable[[AnyModel], float]) -> sharp.Terms:
    """The bound on the open epoch's mistakes. Measuring ‖f‖² can take back an allowance, and adds nothing."""
    memory, epoch = model.memory, model.memory.epoch
    squared_norm = float(epoch.N + epoch.growth)
    if memory.tally.evictions > memory.marks[1].evictions:
        squared_norm = min(squared_norm + 2 * inverse.LAMBDA * epoch.rounds, measure(model))
    rounding = _NORM_ROUNDING * float((abs(memory.support.a).sum(axis=-1) ** 2).sum())
    return sharp.open_terms(epoch, max(squared_norm, 0.0) + rounding)


def bank(model: AnyModel, terms: sharp.Terms) -> None:
    memory = model.memory
    sharp.close(memory.epoch, terms, model.rules.window)
    memory.marks[0] = memory.marks[1]
    memory.marks[1] = memory.tally


def open_accounts(model: AnyModel) -> None:
    """As an epoch begins, once ‖f₀‖ and u are measured."""
    model.memory.epoch.growth = model.memory.epoch.u_lost = 0.0
    if model.rules.budget != NO_BUDGET:
        support, kernel, places = model.points, model.rules.kernel, np.arange(len(model.scratch.row))
        probe = np.where(places * places % 7 < 2, 1.0, -1.0) * (places < support.counts.points)
        image = gram.values(support, support, kernel, probe) + inverse.LAMBDA * probe
        _check_inverse(model.memory.support.inverse, support, kernel, probe, image, model.scratch)


@entry_point
def _check_inverse(
    held: Inverse, support: Points, kernel: Kernel, probe: Floats, image: Floats, scratch: Scratch
) -> None:
    """Q must take the probe's image under G back to it. If rounding has built up, work Q out again."""
    n = support.counts.points
    symmetric.multiply(held.Q, image, n, scratch.row)
    for i in range(n):
        if not abs(scratch.row[i] - probe[i]) <= _MAX_ROUNDING:
            inverse.rebuild(held, support, kernel, scratch.factors)
            return
