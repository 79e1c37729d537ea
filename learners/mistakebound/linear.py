"""A linear probit model with one variance a coordinate (Graepel and others' AdPredictor, ICML 2010).

The support set can hold only so many rare words or categories. This model holds them all, at a cost that
follows the record's length.
"""

import numpy as np

from mistakebound import probit
from mistakebound.arrays import Records, layout
from mistakebound.compiler import compiled
from mistakebound.points import Vector

_PRIOR = 10.0
_FORGETTING = 1e-4  # The share of its evidence that a weight loses at each use, so that it never sets.

WEIGHT = layout(mean=np.float64, evidence=np.float64)  # Its precision is 1 / prior + evidence.


@compiled
def score(weights: Records, x: Vector) -> float:
    total = 0.0
    for k in range(len(x.values)):
        total += weights[x.coordinates[k]].mean * x.values[k]
    return total


@compiled
def update(weights: Records, x: Vector, label: int, score: float) -> None:
    variance = 1.0
    for k in range(len(x.values)):
        variance += x.values[k] ** 2 / (1.0 / _PRIOR + weights[x.coordinates[k]].evidence)
    pull, shrink = probit.step(label, score, variance)
    for k in range(len(x.values)):
        weight, value = weights[x.coordinates[k]], x.values[k]
        s = value / (1.0 / _PRIOR + weight.evidence)
        weight.mean += pull * s
        weight.evidence += shrink * value * value / (1.0 - shrink * s * value) - _FORGETTING * weight.evidence


@compiled
def forget(weights: Records, start: int, end: int) -> None:
    for coordinate in range(start, end):
        weights[coordinate].mean = weights[coordinate].evidence = 0.0
