"""Where a new promise's threshold starts: where it would have met its target on the model's latest scores.

It only steers, as the tracker does. The guard and its debt know nothing of it.
"""

from collections.abc import Iterable

import numpy as np

from mistakebound.numerics.arrays import Floats, Record
from mistakebound.promise.rule import ERROR, FLAGS, RECALL

Past = tuple[Floats, Floats]  # The log-odds that were served, and the negatives and positives that got each.

_ENOUGH, _LEAST = 10.0, 1.0  # Bad records that the target allows.


def from_past(promise: Record, pasts: Iterable[Past]) -> None:
    """Each past is longer than the last. The shortest that is enough is most like the model of today."""
    for past in pasts:
        threshold, allowed = _best(promise, *past)
        if allowed >= _LEAST:
            promise.m = threshold
        if allowed >= _ENOUGH:
            return


def _best(promise: Record, log_odds: Floats, counts: Floats) -> tuple[float, float]:
    """The boldest threshold on z that meets the target, and the bad records that it was allowed."""
    seen = counts.any(axis=1)
    log_odds, (negatives, positives) = log_odds[seen], counts[seen].T
    records = negatives + positives
    if promise.kind == ERROR:
        z, bad = -abs(log_odds), np.where(log_odds > 0, negatives, positives)
    elif promise.kind == RECALL:
        z, bad = log_odds, positives
    else:
        z, bad = -log_odds, records if promise.kind == FLAGS else negatives
    order = np.argsort(z, kind="stable")
    z, counted = z[order], records[order].cumsum()
    if promise.kind in (FLAGS, RECALL):
        counted[:] = bad.sum()
    met = np.flatnonzero(bad[order].cumsum() <= promise.epsilon * counted)
    if not len(met):
        return 0.0, 0.0
    return float(z[met[-1] : met[-1] + 2].mean()), float(promise.epsilon * counted[met[-1]])
