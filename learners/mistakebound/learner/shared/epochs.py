"""What happens between two epochs of the sharp bound, for any number of classes."""

from collections.abc import Callable

from mistakebound.bounds import sharp
from mistakebound.kernels import Kernel
from mistakebound.learner.shared.state import NO_BUDGET, AnyModel, Scratch
from mistakebound.numerics import symmetric, vectors
from mistakebound.numerics.compiler import entry_point
from mistakebound.support import inverse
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
    if model.rules.budget != NO_BUDGET and model.memory.status.overflowed:
        _check_inverse(model.memory.support.inverse, model.points, model.rules.kernel, model.scratch)


@entry_point
def _check_inverse(held: Inverse, support: Points, kernel: Kernel, scratch: Scratch) -> None:
    """Try Q against G on one vector, and work it out again if rounding has built up."""
    probe, image, n = scratch.e, scratch.s, support.counts.points
    vectors.clear(probe)
    vectors.clear(image)
    for i in range(n):
        probe[i] = 1.0 if i * i % 7 < 2 else -1.0
    for i in range(n):
        inverse.gram_row(support, kernel, i, scratch.point, scratch.row)
        image[i] = vectors.dot(probe, scratch.row, n) + inverse.LAMBDA * probe[i]
    symmetric.multiply(held.Q, image, n, scratch.row)
    for i in range(n):
        if not abs(scratch.row[i] - probe[i]) <= _MAX_ROUNDING:
            inverse.rebuild(held, support, kernel, scratch.point, scratch.factors)
            return
