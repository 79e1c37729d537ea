"""A linear softmax model over sparse vectors, with one variance a weight and no covariances."""

import math

import numpy as np

from mistakebound.learner.multiclass import pairs
from mistakebound.learner.multiclass.pairs import Pairs
from mistakebound.learner.multiclass.softmax import rival, softmax
from mistakebound.numerics.arrays import Floats, Records
from mistakebound.numerics.compiler import compiled, never_inline
from mistakebound.numerics.vectors import Vector
from mistakebound.predictors import probit
from mistakebound.predictors.linear import PRIOR

_LEAST_ERROR = 0.01  # A class that is nearer than this to its due probability learns nothing.
_CROWDING = 0.5


@compiled
def score(weights: Pairs, x: Vector, scores: Floats) -> None:
    never_inline()
    for j in range(len(scores)):
        scores[j] = 0.0
    for k in range(len(x.values)):
        run, value = weights.runs[x.coordinates[k]], x.values[k]
        start, count = np.uint64(run.start), np.uint64(run.count)
        if (
            count and weights.classes[run.start + run.count - 1] == run.count - 1
        ):  # With no gap it vectorizes.
            for at in range(start, start + count):
                scores[at - start] += weights.mean[at] * value
        else:
            for at in range(start, start + count):
                scores[np.uint16(weights.classes[at])] += weights.mean[at] * value


@compiled
def update(
    weights: Pairs,
    x: Vector,
    y: int,
    scores: Floats,
    classes: Records,
    wander: float,
    weight: float,
    p: Floats,
    rates: Floats,
) -> None:
    """A name that more records have than any one class can say little of it, so it learns at a lower rate.

    Otherwise, with hundreds of classes, each would first be known by its common words. The mean rate is 1.
    """
    never_inline()
    z, doubt, squares, spread, crowd = rival(scores, classes, y), 0.0, 0.0, 0.0, 0.0
    weights.runs[0].uses += 1.0  # The intercept's are every record's.
    for j in range(len(classes)):
        crowd += _CROWDING * (classes[j].examples > 0)
    crowd /= weights.runs[0].uses
    for k in range(len(x.values)):
        c, square = x.coordinates[k], x.values[k] ** 2
        weights.runs[c].uses += c > 0
        rates[k] = 1.0 / (1.0 + crowd * weights.runs[c].uses)
        squares, spread = squares + square, spread + rates[k] * square
        doubt += 0.1 * (_variance(weights, c, y) + _variance(weights, c, z)) * rates[k] * square
    scale = squares / max(spread, 1e-300)
    doubt *= scale
    d, times = math.sqrt(1.0 + doubt), probit.repeated(weight, doubt / (1.0 + doubt))
    softmax(scores, 1.0 / d, classes, p)
    for j in range(len(classes)):
        error = (j == y) - p[j]
        if abs(error) * max(weight, 1.0) <= _LEAST_ERROR:
            continue
        pull, shrink = times * error / d, times * p[j] * (1.0 - p[j]) / (d * d)
        for k in range(len(x.values)):
            at = pairs.find(weights, x.coordinates[k], j)
            at = at if at >= 0 else pairs.insert(weights, x.coordinates[k], j, ~at)
            if at != pairs.NONE:
                place = np.uint64(at)
                value, variance = x.values[k], PRIOR - weights.certainty[place]
                s = scale * rates[k] * variance * value
                weights.mean[place] += pull * s
                gained = min(shrink * s * variance * value, 0.5 * variance) - wander * value * value
                weights.certainty[place] = max(weights.certainty[place] + gained, 0.0)


@compiled
def _variance(weights: Pairs, coordinate: int, j: int) -> float:
    at = pairs.find(weights, coordinate, j)
    return PRIOR - (weights.certainty[at] if at >= 0 else 0.0)
