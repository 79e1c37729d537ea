"""The sharp bound: Theorem 10's argument with a learned comparator, epoch by epoch, valid under a budget.

At an epoch's start the averaged Perceptron is frozen as u, and the comparator is v = c·u. The proof is in
docs/internals/bounds.md, whose letters these are.
"""

from typing import NamedTuple

import numpy as np

from mistakebound.numerics.arrays import Floats, Record, layout, record
from mistakebound.numerics.compiler import compiled

FIRST_EPOCH = 32
SCALES = np.geomspace(0.01, 30.0, 48)  # The values of c.

_TERMS = 3  # Noise, learning and budget, in mistakes.
_EPOCH = layout(
    start=np.int64,
    end=np.int64,
    rounds=np.int64,
    N=np.float64,
    u_squared_norm=np.float64,
    u_dot_f0=np.float64,
    u_lost=np.float64,  # Σ ⟨δ, u⟩ over the parts δ of f that the epoch's evictions took.
    growth=np.float64,  # What its mistakes have added to ‖f‖², less what they took.
    hinge=(np.float64, len(SCALES)),  # H, for each c.
    closed=(np.float64, _TERMS),  # The sum over all closed epochs.
    last_closed=(np.float64, _TERMS),
)


class Terms(NamedTuple):
    noise: float
    learning: float
    budget: float


def new_epoch() -> Record:
    """The first has no comparator, and so counts each of its rounds as a mistake."""
    epoch = record(_EPOCH)
    epoch.end = FIRST_EPOCH
    return epoch


@compiled
def observe(epoch: Record, margin: float, mistake: bool, growth: float) -> None:
    """Count a round on which y u(x) is `margin`, and a mistake would add `growth` to ‖f‖²."""
    epoch.rounds += 1
    hinge = epoch.hinge
    for j in range(len(SCALES)):
        hinge[j] += max(0.0, 1.0 - SCALES[j] * margin)
    if mistake:
        epoch.growth += growth


def U(H: Floats, D: Floats | float, f0_dot_v: Floats, squared_norm: float, B: Floats) -> Floats:
    """The most mistakes that the epoch can have had, where `squared_norm` is at least ‖f₁‖²."""
    return H + D - f0_dot_v + np.sqrt(B * squared_norm)


def open_terms(epoch: Record, squared_norm: float) -> Terms:
    """The open epoch's bound at the best c."""
    length = float(epoch.rounds)
    if epoch.start == 0:
        return Terms(0.0, length, 0.0)
    H, B = epoch.hinge, SCALES**2 * max(epoch.u_squared_norm, 0.0)
    D = SCALES * epoch.u_lost
    with_evictions, without = (U(H, lost, SCALES * epoch.u_dot_f0, squared_norm, B) for lost in (D, 0.0))
    c = int(with_evictions.argmin())
    if not with_evictions[c] < length:
        noise = min(float(H[c]), length)
        return Terms(noise, length - noise, 0.0)
    return Terms(float(H[c]), float(without[c] - H[c]), float(with_evictions[c] - without[c]))


def close(epoch: Record, terms: Terms, window: int) -> None:
    """Bank the open epoch's bound, and begin the next: as long as the stream so far, up to the window."""
    epoch.closed += terms
    epoch.last_closed = terms
    epoch.start += epoch.rounds
    epoch.end = epoch.start + min(epoch.start, window)
    epoch.rounds = epoch.hinge = 0
