"""The served probability: Bayesian probit regression on the other predictors' scores."""

import math

import numpy as np

from mistakebound.numerics.arrays import Floats, Record, layout, record
from mistakebound.numerics.compiler import compiled
from mistakebound.predictors import probit

INPUTS = 9
PERCEPTRON, AVERAGE, READOUT, LINEAR, STEADY_CURVES, QUICK_CURVES, CONSTANT, FOREST, CODES = range(INPUTS)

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
    blind=np.int16,  # The probability is only the share of positives so far.
    age=np.int64,  # The round that it was, or would have been, learned in. 0 in a receipt of format 1.
    known=np.int32,  # How many of its names the model had learned.
    promise=np.int32,  # The number of the promise that awaits its label, or 0.
)


def new_blend() -> Record:
    """An input with no weight and no variance is left out for good: the average and the steady curves."""
    blend = record(_BLEND)
    # The Perceptron must earn its weight. The quick curves carry a model that is too young for trees.
    blend["mean"][[READOUT, LINEAR, QUICK_CURVES, FOREST, CODES]] = 0.4, 0.4, 0.2, 0.3, 1.0
    earning = [PERCEPTRON, READOUT, LINEAR, QUICK_CURVES, CONSTANT, FOREST, CODES]
    blend["covariance"][earning, earning] = _PRIOR
    blend["covariance"][QUICK_CURVES, QUICK_CURVES] /= 10  # Its scores are large.
    return blend


def do_without_forest(blend: Record) -> None:
    """In a new blend. Only a forest makes those two idle."""
    blend["mean"][[AVERAGE, READOUT, LINEAR, STEADY_CURVES]] = 1 / 3
    blend["mean"][[QUICK_CURVES, FOREST]] = 0.0
    blend["covariance"][AVERAGE, AVERAGE] = blend["covariance"][STEADY_CURVES, STEADY_CURVES] = _PRIOR


@compiled
def take_in(blend: Record, predictor: int) -> None:
    """At no weight, and with little enough variance that no probability jumps."""
    blend.covariance[predictor, predictor] += _PRIOR / 100


@compiled
def takes(blend: Record, predictor: int) -> bool:
    return blend.covariance[predictor, predictor] > 0.0


@compiled
def _score_and_variance(blend: Record, inputs: Floats, s: Floats) -> tuple[float, float]:
    score, variance = 0.0, 0.0
    for i in range(INPUTS):
        total = 0.0
        for j in range(INPUTS):
            total += blend.covariance[i, j] * inputs[j]
        s[i] = total
        score += blend.mean[i] * inputs[i]
        variance += total * inputs[i]
    return score, max(variance, 0.0)


@compiled
def probability(blend: Record, inputs: Floats, s: Floats) -> float:
    score, variance = _score_and_variance(blend, inputs, s)
    return min(max(probit.cdf(score / math.sqrt(_NOISE + variance)), probit.DOUBT), 1.0 - probit.DOUBT)


@compiled
def with_codes_in_full(blend: Record, inputs: Floats) -> float:
    """The score in probits, were the codes' effects simply added to the others' blend."""
    others = 0.0
    for i in range(CODES):
        others += blend.mean[i] * inputs[i]
    return others / math.sqrt(_NOISE) + inputs[CODES]


@compiled
def update(blend: Record, inputs: Floats, label: int, pace: float, weight: float, s: Floats) -> None:
    score, variance = _score_and_variance(blend, inputs, s)
    pull, shrink = probit.step(label, score, _NOISE, variance, weight)
    for i in range(INPUTS):
        blend.mean[i] += pull * s[i]
        for j in range(INPUTS):
            blend.covariance[i, j] -= shrink * (s[i] * s[j])
        if 0.0 < blend.covariance[i, i] < _PRIOR:  # An input that is always 0 would gain without end.
            blend.covariance[i, i] += pace * _WANDER
