"""Scores by class: the rival among them, and their probabilities. Only known classes take part."""

import math

from mistakebound.numerics.arrays import Floats, Records
from mistakebound.numerics.compiler import compiled, never_inline

NOBODY = -1
_FLOOR = 30.0  # Under the greatest exponent.


@compiled
def rival(scores: Floats, classes: Records, y: int) -> int:
    """The highest-scoring class other than y. Ties go to the earliest."""
    never_inline()
    best = NOBODY
    for j in range(len(classes)):
        if classes[j].examples and j != y and (best == NOBODY or scores[j] > scores[best]):
            best = j
    return best


@compiled
def softmax(scores: Floats, scale: float, classes: Records, p: Floats) -> None:
    """Some class must be known. `p` may be `scores`."""
    never_inline()
    top, total = scores[rival(scores, classes, NOBODY)], 0.0
    for j in range(len(classes)):
        exponent = scale * (scores[j] - top)
        p[j] = (
            (math.exp(exponent) if exponent > -_FLOOR else math.exp(-_FLOOR)) if classes[j].examples else 0.0
        )
        total += p[j]
    for j in range(len(classes)):
        p[j] /= total
