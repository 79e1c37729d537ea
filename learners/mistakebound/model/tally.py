"""The counts of a model's life: its mistakes, the baselines', and what the budget has cost."""

import math

import numpy as np

from mistakebound.numerics.arrays import Record, layout
from mistakebound.numerics.compiler import compiled

_LEAST_PROBABILITY = 1e-15

TALLY = layout(
    rounds=np.int64,
    mistakes=np.int64,
    majority_mistakes=np.int64,
    previous_mistakes=np.int64,
    true_positive=np.int64,
    false_positive=np.int64,
    true_negative=np.int64,
    false_negative=np.int64,
    log_loss=np.float64,
    evictions=np.int64,
    evicted_weight=np.float64,
    restarts=np.int64,
)


@compiled
def count(tally: Record, served: Record, label: int, mistake: bool) -> None:
    positive, said_positive = label > 0, served.positive != 0
    positives = tally.true_positive + tally.false_negative
    tally.majority_mistakes += (2 * positives > tally.rounds) != positive
    tally.previous_mistakes += (served.previous_label > 0) != positive
    tally.rounds += 1
    tally.mistakes += mistake
    tally.true_positive += said_positive and positive
    tally.false_positive += said_positive and not positive
    tally.true_negative += not said_positive and not positive
    tally.false_negative += not said_positive and positive
    tally.log_loss -= math.log(
        max(served.probability if positive else 1.0 - served.probability, _LEAST_PROBABILITY)
    )
