"""The counts of a model's life: its mistakes, the baselines', and what the budget has cost."""

import math
import operator
from typing import NamedTuple

import numpy as np

from mistakebound.monitoring.quality import LEAST_PROBABILITY
from mistakebound.numerics.arrays import Record, layout
from mistakebound.numerics.compiler import compiled

_WEIGHTS_REMEMBERED = 1 << 14


class Counts(NamedTuple):
    examples: int
    mistakes: int
    majority_mistakes: int
    previous_mistakes: int
    true_positive: int
    false_positive: int
    true_negative: int
    false_negative: int
    log_loss: float
    evictions: int
    evicted_weight: float
    restarts: int
    names_recycled: int = 0

    def __sub__(self, earlier: "Counts") -> "Counts":
        return Counts(*map(operator.sub, self, earlier))

    @property
    def served_mistakes(self) -> int:
        return self.false_positive + self.false_negative


# The same counts, in the same order, as compiled code keeps them.
TALLY = layout(rounds=np.int64, **dict(list(Counts.__annotations__.items())[1:-1]))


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
        max(served.probability if positive else 1.0 - served.probability, LEAST_PROBABILITY)
    )


@compiled
def relative_weight(status: Record, rounds: int, weight: float) -> float:
    """Against the recent mean, so that only the ratios of weights matter."""
    status.mean_weight += (weight - status.mean_weight) / min(rounds, _WEIGHTS_REMEMBERED)
    return weight / status.mean_weight if weight > 0.0 and status.mean_weight > 0.0 else 0.0
