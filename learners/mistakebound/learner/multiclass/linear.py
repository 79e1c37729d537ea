"""A linear softmax model over sparse vectors, with one variance a weight and no covariances."""

import math
from typing import Any, NamedTuple

import numpy as np

from mistakebound.learner.multiclass.softmax import rival, softmax
from mistakebound.numerics.arrays import Floats, Records, zeros
from mistakebound.numerics.compiler import compiled, never_inline
from mistakebound.numerics.vectors import Vector
from mistakebound.predictors import probit
from mistakebound.predictors.linear import PRIOR

_LEAST_ERROR = 0.01  # A class that is nearer than this to its due probability learns nothing.


class Weights(NamedTuple):
    """By coordinate, then class, as float32. A coordinate past the end has no weight."""

    mean: Any
    certainty: Any  # The variance is the prior less this.


def new_weights(coordinates: int, width: int) -> Weights:
    return Weights(zeros(coordinates, width, dtype=np.float32), zeros(coordinates, width, dtype=np.float32))


@compiled
def score(weights: Weights, x: Vector, scores: Floats) -> None:
    never_inline()
    for j in range(len(scores)):
        scores[j] = 0.0
    for k in range(len(x.values)):
        if x.coordinates[k] < len(weights.mean):
            mean, value = weights.mean[x.coordinates[k]], x.values[k]
            for j in range(len(scores)):
                scores[j] += mean[j] * value


@compiled
def update(
    weights: Weights,
    x: Vector,
    y: int,
    scores: Floats,
    classes: Records,
    wander: float,
    weight: float,
    p: Floats,
) -> None:
    never_inline()
    (means, certainties), z, doubt = weights, rival(scores, classes, y), 0.0
    for k in range(len(x.values)):
        c = x.coordinates[k]
        if c < len(means):
            doubt += 0.1 * (2.0 * PRIOR - certainties[c, y] - certainties[c, z]) * x.values[k] ** 2
    d, times = math.sqrt(1.0 + doubt), probit.repeated(weight, doubt / (1.0 + doubt))
    softmax(scores, 1.0 / d, classes, p)
    for j in range(len(classes)):
        error = (j == y) - p[j]
        if abs(error) * max(weight, 1.0) <= _LEAST_ERROR:
            continue
        pull, shrink = times * error / d, times * p[j] * (1.0 - p[j]) / (d * d)
        for k in range(len(x.values)):
            c = x.coordinates[k]
            if c < len(means):
                value, variance = x.values[k], PRIOR - certainties[c, j]
                s = variance * value
                means[c, j] += pull * s
                gained = min(shrink * s * s, 0.5 * variance) - wander * value * value
                certainties[c, j] = max(certainties[c, j] + gained, 0.0)


@compiled
def forget(weights: Weights, start: int, end: int) -> None:
    never_inline()
    for c in range(start, min(end, len(weights.mean))):
        for j in range(weights.mean.shape[1]):
            weights.mean[c, j] = weights.certainty[c, j] = 0.0
