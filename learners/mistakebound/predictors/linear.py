"""A linear probit model over sparse vectors, with one variance a weight and no covariances.

This is AdPredictor (Graepel and others, ICML 2010). Its cost follows the record's length, and it has room
for all the rare words and categories that a support set has not.
"""

import numpy as np

from mistakebound.numerics.arrays import Records, layout
from mistakebound.numerics.compiler import compiled
from mistakebound.numerics.vectors import Vector
from mistakebound.predictors import probit

PRIOR = 30.0

WEIGHT = layout(mean=np.float64, certainty=np.float64)  # Its variance is the prior less its certainty.


@compiled
def score(weights: Records, x: Vector) -> float:
    total = 0.0
    for k in range(len(x.values)):
        total += weights[x.coordinates[k]].mean * x.values[k]
    return total


@compiled
def update(weights: Records, x: Vector, label: int, score: float, wander: float, importance: float) -> None:
    """`wander` is the variance that a weight regains at a full use: how fast the truth is taken to move."""
    doubt = 0.0
    for k in range(len(x.values)):
        doubt += (PRIOR - weights[x.coordinates[k]].certainty) * x.values[k] ** 2
    pull, shrink = probit.step(label, score, 1.0, doubt, importance)
    for k in range(len(x.values)):
        weight, value = weights[x.coordinates[k]], x.values[k]
        s = (PRIOR - weight.certainty) * value
        weight.mean += pull * s
        weight.certainty = max(weight.certainty + shrink * s * s - wander * value * value, 0.0)


@compiled
def forget(weights: Records, start: int, end: int) -> None:
    for coordinate in range(start, end):
        weights[coordinate].mean = weights[coordinate].certainty = 0.0
