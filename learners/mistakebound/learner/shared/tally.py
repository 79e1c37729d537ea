"""The counts of a model's life: its mistakes, the baselines', and what the budget has cost."""

import math
import operator
from typing import NamedTuple

from mistakebound.monitoring.quality import LEAST_PROBABILITY
from mistakebound.numerics.arrays import Record, Records, layout
from mistakebound.numerics.compiler import compiled

_WEIGHTS_REMEMBERED = 1 << 14


class Counts(NamedTuple):
    rounds: int  # One an example, and one more for each label that changed after it was learned.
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
    def examples(self) -> int:
        return self.true_positive + self.true_negative + self.served_mistakes

    @property
    def served_mistakes(self) -> int:
        return self.false_positive + self.false_negative


# The same counts, in the same order, as compiled code keeps them.
TALLY = layout(**dict(list(Counts.__annotations__.items())[:-1]))


@compiled
def spans_before(marks: Records, step: Record) -> int:
    """How many of the last two epochs began after the step's record was first judged."""
    if not step.judged:
        return 0
    return int(step.round <= marks[0].rounds) + int(step.round <= marks[1].rounds)


@compiled
def count(
    tally: Record, sign: int, right: bool, flagged: bool, chance: float, majority: bool, previous: bool
) -> None:
    """Add what was served for a record, or take it away. The last two say which baselines erred."""
    tally.majority_mistakes = max(tally.majority_mistakes + sign * majority, 0)
    tally.previous_mistakes += sign * previous
    tally.true_positive += sign * (flagged and right)
    tally.false_positive += sign * (flagged and not right)
    tally.true_negative += sign * (not flagged and right)
    tally.false_negative += sign * (not flagged and not right)
    tally.log_loss = max(tally.log_loss - sign * math.log(max(chance, LEAST_PROBABILITY)), 0.0)


@compiled
def relative_weight(status: Record, rounds: int, weight: float) -> float:
    """Against the recent mean, so that only the ratios of weights matter."""
    status.mean_weight += (weight - status.mean_weight) / min(rounds, _WEIGHTS_REMEMBERED)
    return weight / status.mean_weight if weight > 0.0 and status.mean_weight > 0.0 else 0.0
