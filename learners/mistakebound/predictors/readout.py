"""The readout: Bayesian probit regression on the Perceptron's kernel row, with mean g and covariance Σ.

It is a sparse Gaussian process whose basis is the support set. It never changes the Perceptron.
"""

import math
from typing import NamedTuple

from mistakebound.numerics import symmetric, vectors
from mistakebound.numerics.arrays import Floats, Record, zeros
from mistakebound.numerics.compiler import compiled
from mistakebound.numerics.symmetric import Symmetric, new_symmetric
from mistakebound.predictors import probit

# Prior variances, as multiples of the kernel. A point that joins a full set gets the smaller,
# since the readout has already learned from its neighbours.
PRIOR = 30.0
LATE_PRIOR = 10.0
SURE_MARGIN = 2.0  # Beyond it, an example teaches too little to be worth n² work.
RELAX_EVERY = 1024
_MEMORY = 3e6  # The rounds over which Σ would return to the prior.
_LESSONS, _RECENT = 2048, 32768  # At most about so many of so many rounds teach an old readout.
_WORST_SHORTFALL = 3.0  # A round that is further off is as likely noise as news.
_GOLDEN = (math.sqrt(5.0) - 1.0) / 2.0  # Its multiples spread evenly, whatever period the stream has.


class Readout(NamedTuple):
    g: Floats
    covariance: Symmetric


def new_readout(capacity: int) -> Readout:
    return Readout(zeros(capacity), new_symmetric(capacity))


@compiled
def sampled_weight(status: Record, round_number: int, margin: float, weight: float) -> float:
    """The weight at which a round teaches, or 0 if it is passed over.

    A round's chance is its share of the recent shortfalls from a sure margin. So a young readout, or one that
    seldom errs, takes nearly all, and where there is much noise it takes those that it got most wrong.
    """
    shortfall = min(max(SURE_MARGIN - margin, 0.0), _WORST_SHORTFALL)
    status.readout_errors += shortfall - status.readout_errors / _RECENT
    if shortfall == 0.0:
        return 0.0
    kept = min(_LESSONS * shortfall / status.readout_errors, 1.0)
    chance = min(kept * max(weight, 1.0), 1.0)  # A heavy record is as many copies, each with that chance.
    return weight * kept / chance if round_number * _GOLDEN % 1.0 < chance else 0.0


@compiled
def update(
    readout: Readout,
    row: Floats,
    size: int,
    label: int,
    score: float,
    unexplained: float,
    weight: float,
    s: Floats,
) -> None:
    """Learn a round whose g·k is `score`. `unexplained` is prior variance that the basis cannot express."""
    if weight == 0.0:
        return
    symmetric.multiply(readout.covariance, row, size, s)
    variance = vectors.dot(row, s, size)
    if variance > 0.0:  # Always, but for rounding.
        pull, shrink = probit.step(label, score, 1.0 + unexplained, variance, weight)
        vectors.add_scaled(readout.g, pull, s, size)
        symmetric.add_outer(readout.covariance, -shrink, s, size)


@compiled
def drop_from_covariance(readout: Readout, i: int, size: int, u: Floats, w: Floats) -> None:
    """Σ becomes P Σ Pᵀ, with P = I − u δᵢᵀ."""
    # With w = Σ[i] − Σᵢᵢ u / 2, Σ loses u wᵀ + w uᵀ, which is ((w + t u)² − (w − t u)²) / 2t for any t.
    symmetric.read_row(readout.covariance, i, size, w)
    vectors.add_scaled(w, -0.5 * w[i], u, size)
    t = math.sqrt(vectors.dot(w, w, size) / vectors.dot(u, u, size))  # Equal lengths cancel the least.
    if t > 0.0:
        vectors.add_scaled(w, t, u, size)
        symmetric.add_outer(readout.covariance, -0.5 / t, w, size)
        vectors.add_scaled(w, -2.0 * t, u, size)
        symmetric.add_outer(readout.covariance, 0.5 / t, w, size)
    symmetric.remove(readout.covariance, i, size - 1)


@compiled
def restart(readout: Readout, Q: Symmetric) -> None:
    for i in range(readout.g.size):  # With many classes it has a row for each.
        readout.g.flat[i] = 0.0
    symmetric.clear(readout.covariance)
    symmetric.mix(readout.covariance, 0.0, PRIOR, Q)


@compiled
def relax(readout: Readout, Q: Symmetric) -> None:
    """Grow a little less sure, so that an old readout follows a slow change as a young one does."""
    share = RELAX_EVERY / _MEMORY
    symmetric.mix(readout.covariance, 1.0 - share, share * PRIOR, Q)
