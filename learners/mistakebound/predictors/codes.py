"""An effect for each value of a whole-number field, which may be a code, such as a merchant's.

Every other predictor takes such a number for a quantity. These effects learn only what the others leave
unexplained, under a narrow prior, so they stay near 0 where it is one. Values share a table of fixed size.
"""

import math

import numpy as np

from mistakebound.encoding.examples import Rows
from mistakebound.numerics.arrays import Ints, Records, layout, zeros
from mistakebound.numerics.compiler import compiled
from mistakebound.predictors import probit

PRIOR = 0.3
MOST_IN_RECORD = 64
_BITS = 15
_WANDER = 1e-5

_EFFECT = layout(mean=np.float32, certainty=np.float32)


def new_codes() -> Records:
    return zeros(1 << _BITS, dtype=_EFFECT)


@compiled
def find(rows: Rows, i: int, places: Ints) -> int:
    """Write the places of example i's whole numbers, and return how many it has. 0 and 1 need no effect."""
    count = 0
    for k in range(rows.starts[i], rows.starts[i + 1]):
        value = rows.values[k]
        if 2.0 <= abs(value) < 2.0**62 and value == math.floor(value) and count < MOST_IN_RECORD:
            mixed = (rows.keys[k] + np.uint64(np.int64(value))) * np.uint64(0x9E3779B97F4A7C15)
            places[count] = mixed >> np.uint64(64 - _BITS)
            count += 1
    return count


@compiled
def score(effects: Records, places: Ints) -> float:
    total = 0.0
    for place in places:
        total += effects[place].mean
    return total


@compiled
def update(effects: Records, places: Ints, label: int, score: float, weight: float) -> None:
    """`score` is theirs plus the other predictors', in probits."""
    variance = 0.0
    for place in places:
        variance += PRIOR - effects[place].certainty
    pull, shrink = probit.step(label, score, 1.0, variance, weight)
    for place in places:
        effect = effects[place]
        s = PRIOR - effect.certainty
        effect.mean += pull * s
        effect.certainty = min(max(effect.certainty + shrink * s * s - _WANDER, 0.0), PRIOR)
