"""The served probability: Bayesian probit regression on the other predictors' scores."""

import math

import numpy as np

from mistakebound.numerics.arrays import Floats, Record, layout, record
from mistakebound.numerics.compiler import compiled
from mistakebound.predictors import probit

INPUTS = 7
PERCEPTRON, AVERAGE, READOUT, LINEAR, STEADY_CURVES, QUICK_CURVES, CONSTANT = range(INPUTS)

_NOISE = 2.55
_PRIOR = 0.1
_WANDER = 1e-5  # The variance that each weight gains a round.

_BLEND = layout(mean=(np.float64, INPUTS), covariance=(np.float64, (INPUTS, INPUTS)))

# What was served for one example. A late label is judged against it, and teaches the blend through it.
FORECAST = layout(
    inputs=(np.float64, INPUTS),
    score=np.float64,
    probability=np.float64,
    positive=np.int32,
    previous_label=np.int32,
    decision=np.int16,  # Under a promise: a label, or 0 to abstain.
    bold=np.int16,
    promise=np.int32,  # The number of the promise that awaits its label, or 0.
)


def new_blend() -> Record:
    blend = record(_BLEND)
    # The Perceptron and the quick curves must earn their weight, as they do where the stream moves.
    blend["mean"][[AVERAGE, READOUT, LINEAR, STEADY_CURVES]] = 1 / 3
    blend["covariance"][:] = _PRIOR * np.eye(INPUTS)
    blend["covariance"][QUICK_CURVES, QUICK_CURVES] /= 10  # Its scores are large.
    return blend


@compiled
def _score_and_variance(blend: Record, inputs: Floats, s: Floats) -> tuple[float, float]:
    score, variance = 0.0, _NOISE
    for i in range(INPUTS):
        total = 0.0
        for j in range(INPUTS):
            total += blend.covariance[i, j] * inputs[j]
        s[i] = total
        score += blend.mean[i] * inputs[i]
        variance += total * inputs[i]
    return score, max(variance, _NOISE)


@compiled
def probability(blend: Record, inputs: Floats, s: Floats) -> float:
    score, variance = _score_and_variance(blend, inputs, s)
    return probit.cdf(score / math.sqrt(variance))


@compiled
def update(blend: Record, inputs: Floats, label: int, pace: float, s: Floats) -> None:
    score, variance = _score_and_variance(blend, inputs, s)
    pull, shrink = probit.step(label, score, variance)
    for i in range(INPUTS):
        blend.mean[i] += pull * s[i]
        for j in range(INPUTS):
            blend.covariance[i, j] -= shrink * (s[i] * s[j])
        if blend.covariance[i, i] < _PRIOR:  # An input that is always 0 would gain without end.
            blend.covariance[i, i] += pace * _WANDER
