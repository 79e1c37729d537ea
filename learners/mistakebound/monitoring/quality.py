"""How well the served probability ranks and is calibrated, from a histogram of it for each label.

Unlike a mistake rate, none of this depends on the threshold, so it still means something for rare positives.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, TypedDict

import numpy as np

from mistakebound.numerics.arrays import Floats, Records, layout, zeros
from mistakebound.numerics.compiler import compiled

THRESHOLDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
LIFE, CLOSED_EPOCH, OPEN_EPOCH = range(3)
RECENT = CLOSED_EPOCH, OPEN_EPOCH
LEAST_PROBABILITY = 1e-15

_SPAN = layout(
    positives=np.int64, negative_weight=np.float64, positive_weight=np.float64, log_loss=np.float64
)


def _edges() -> Floats:
    """Even in log-odds, but for those that are moved onto the thresholds, whose rows are then exact."""
    edges = 1.0 / (1.0 + np.exp(-np.arange(-511, 512) / 32))
    edges[np.searchsorted(edges, THRESHOLDS)] = THRESHOLDS
    return edges


_EDGES = _edges()


class Quality(NamedTuple):
    spans: Records
    histograms: Floats  # Weights by bin, span and label. Bin b ends at edge b, and includes it.


class Scores(TypedDict):
    auc: float | None
    average_precision: float | None
    log_loss: float | None
    baseline_log_loss: float | None
    positives: int | None
    thresholds: list[dict[str, Any]] | None


def new_quality() -> Quality:
    return Quality(zeros(3, dtype=_SPAN), zeros(len(_EDGES) + 1, 3, 2))


@compiled
def count(quality: Quality, epoch: int, probability: float, label: int, weight: float, sign: int) -> None:
    """Add a record to its life and its epoch, or take it away. One from before the recent epochs has LIFE."""
    place, step, positive = 0, len(quality.histograms) // 2, int(label > 0)
    while step:
        place += step * (_EDGES[place + step - 1] < probability)
        step //= 2
    weight *= sign
    loss = -weight * math.log(max(probability if positive else 1.0 - probability, LEAST_PROBABILITY))
    for span in range(LIFE, epoch + 1, max(epoch, 1)):
        totals = quality.spans[span]
        totals.positives += sign * positive
        # Rounding must not leave less than nothing.
        quality.histograms[place, span, positive] = max(quality.histograms[place, span, positive] + weight, 0)
        totals.positive_weight = max(totals.positive_weight + positive * weight, 0.0)
        totals.negative_weight = max(totals.negative_weight + (1 - positive) * weight, 0.0)
        totals.log_loss = max(totals.log_loss + loss, 0.0)


def close_epoch(quality: Quality) -> None:
    for array in (quality.spans, quality.histograms.swapaxes(0, 1)):
        array[CLOSED_EPOCH], array[OPEN_EPOCH] = array[OPEN_EPOCH], 0


def scores(quality: Quality, *spans: int) -> Scores:
    totals = {name: quality.spans[name][list(spans)].sum().item() for name in _SPAN.names or ()}
    by_label = totals["negative_weight"], totals["positive_weight"]
    weight = sum(by_label)
    # The likeliest first, so that a running sum is what a threshold would flag.
    negatives, positives = quality.histograms[::-1, list(spans)].sum(axis=1).T
    false, true = negatives.cumsum(), positives.cumsum()
    auc = average_precision = None
    if false[-1] and true[-1]:
        auc = min(float((negatives / false[-1]) @ ((true - positives / 2) / true[-1])), 1.0)
        some = positives > 0
        average_precision = min(
            float((positives[some] / true[-1]) @ (true[some] / (true + false)[some])), 1.0
        )
    return {
        "auc": auc,
        "average_precision": average_precision,
        "log_loss": totals["log_loss"] / weight if weight else None,
        "baseline_log_loss": entropy(np.array(by_label)),
        "positives": totals["positives"],
        "thresholds": _table(false, true) if false[-1] + true[-1] else [],
    }


def pasts(quality: Quality, negatives: int) -> Iterator[tuple[Floats, Floats]]:
    """Each bin's log-odds and records by label, over ever longer spans. `negatives` is its life's count."""
    life, edges = quality.spans[LIFE], np.log(_EDGES / (1.0 - _EDGES))
    middles = np.concatenate([edges[:1], (edges[:-1] + edges[1:]) / 2, edges[-1:]])
    weights = np.array([life["negative_weight"], life["positive_weight"]])
    a_weight = np.divide([negatives, life["positives"]], weights, out=np.zeros(2), where=weights > 0)
    for spans in [OPEN_EPOCH], list(RECENT), [LIFE]:
        yield middles, quality.histograms[:, spans].sum(axis=1) * a_weight


def entropy(weights: Floats) -> float | None:
    """The log loss of always giving each label its share."""
    if not weights.any():
        return None
    shares = weights / weights.sum()
    shares = shares[shares > 0]
    return abs(float(shares @ np.log(shares)))


def _table(false: Floats, true: Floats) -> list[dict[str, Any]]:
    above = len(_EDGES) - 1 - np.searchsorted(_EDGES, THRESHOLDS)
    positive, total = float(true[-1]), float(true[-1] + false[-1])
    return [
        {
            "threshold": threshold,
            "precision": found / flagged if flagged else None,
            "recall": found / positive if positive else None,
            "flag_ratio": flagged / total,
        }
        for threshold, found, flagged in zip(
            THRESHOLDS, true[above].tolist(), (true + false)[above].tolist(), strict=True
        )
    ]
