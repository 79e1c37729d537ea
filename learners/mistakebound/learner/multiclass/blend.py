"""The served probabilities: a softmax of the predictors' scores, with weights that all classes share.

A forecast keeps the likeliest classes one by one, and the rest as one, with their mean inputs. So a record
that waits for its label takes the same room however many classes there are.
"""

import math

import numpy as np

from mistakebound.learner.multiclass.softmax import softmax
from mistakebound.numerics.arrays import Floats, Record, Records, layout, record
from mistakebound.numerics.compiler import compiled
from mistakebound.predictors.probit import DOUBT

INPUTS = 7
PERCEPTRON, READOUT, LINEAR, STEADY_CURVES, QUICK_CURVES, FREQUENCY, FOREST = range(INPUTS)
LISTED = 10
OTHERS = LISTED

_PRIOR = 0.1
_WANDER = 1e-5
_LEAST_CHANCE = 0.01  # A less likely class does not narrow the covariance.
_BLEND = layout(mean=(np.float64, INPUTS), covariance=(np.float64, (INPUTS, INPUTS)))

FORECAST = layout(
    probability=np.float64,  # Of the likeliest class. It is ½ while none is known.
    others=np.float64,  # What the rest have in log-odds, beyond what their mean inputs give.
    score=np.float64,  # The Perceptron's, for that class.
    chances=(np.float64, LISTED + 1),
    inputs=(np.float32, (LISTED + 1, INPUTS)),
    labels=(np.int16, LISTED),  # The likeliest first, and then zeros.
    previous_label=np.int16,
    classes=np.int16,  # How many were known.
    decision=np.int16,
    bold=np.int16,
    blind=np.int16,
    promise=np.int32,
    known=np.int32,
)


def new_blend() -> Record:
    """Beside a forest the steady curves gain too little for their cost."""
    blend = record(_BLEND)
    blend["mean"][[READOUT, LINEAR]] = 0.6, 0.4
    blend["covariance"][:] = np.diag(_PRIOR * (np.arange(INPUTS) != STEADY_CURVES))
    return blend


def do_without_forest(blend: Record) -> None:
    blend["mean"][[LINEAR, STEADY_CURVES]] = 0.2
    blend["covariance"][STEADY_CURVES, STEADY_CURVES] = _PRIOR


@compiled
def takes(blend: Record, predictor: int) -> bool:
    return blend.covariance[predictor, predictor] > 0.0


@compiled
def serve(blend: Record, by_class: Floats, classes: Records, forecast: Record) -> None:
    """From the inputs' rows, write the probabilities in the last row, and the forecast."""
    p = by_class[INPUTS]
    for j in range(len(classes)):
        p[j] = 0.0
    for i in range(INPUTS):
        for j in range(len(classes)):
            p[j] += blend.mean[i] * by_class[i, j]
    softmax(p, 1.0, classes, p)
    for j in range(len(classes)):
        p[j] = min(p[j], 1.0 - DOUBT)
    _list_likeliest(p, forecast)
    last = forecast.labels[LISTED - 1] - 1
    least = p[last]
    for place in range(min(forecast.classes, LISTED)):
        forecast.chances[place] = p[forecast.labels[place] - 1]
        for i in range(INPUTS):
            forecast.inputs[place, i] = by_class[i, forecast.labels[place] - 1]
    for i in range(INPUTS if forecast.classes > LISTED else 0):
        mass = total = 0.0
        for j in range(len(classes)):
            share = p[j] if p[j] < least or (p[j] == least and j > last) else 0.0
            mass, total = mass + share, total + share * by_class[i, j]
        forecast.chances[OTHERS], forecast.inputs[OTHERS, i] = mass, total / mass
    best = forecast.labels[0] - 1
    forecast.probability, forecast.score = p[best], by_class[PERCEPTRON, best]
    if forecast.classes > LISTED:
        lead = _logit(blend, forecast, 0) - _logit(blend, forecast, OTHERS)
        forecast.others = math.log(forecast.chances[OTHERS] / p[best]) + lead


@compiled
def _logit(blend: Record, forecast: Record, place: int) -> float:
    total = forecast.others if place == OTHERS else 0.0
    for i in range(INPUTS):
        total += blend.mean[i] * forecast.inputs[place, i]
    return total


@compiled
def _rescore(blend: Record, served: Record, p: Floats) -> None:
    """Under today's weights. Late labels would otherwise all correct an error that the first has mended."""
    places, top, total = min(served.classes, LISTED + 1), -math.inf, 0.0
    for place in range(places):
        p[place] = _logit(blend, served, place)
        top = max(top, p[place])
    for place in range(LISTED + 1):
        p[place] = math.exp(p[place] - top) if place < places else 0.0
        total += p[place]
    for place in range(LISTED + 1):
        p[place] /= total


@compiled
def _list_likeliest(p: Floats, forecast: Record) -> None:
    labels = forecast.labels
    for j in range(len(p)):
        if p[j] > 0.0:
            place = min(forecast.classes, LISTED)
            forecast.classes += 1
            while place and p[j] > p[labels[place - 1] - 1]:
                if place < LISTED:
                    labels[place] = labels[place - 1]
                place -= 1
            if place < LISTED:
                labels[place] = j + 1


@compiled
def place_of(forecast: Record, label: int) -> int:
    for place in range(LISTED):
        if forecast.labels[place] == label:
            return place
    return OTHERS


@compiled
def update(blend: Record, served: Record, truth: int, weight: float, space: Floats) -> None:
    """`truth` is the label's place in the forecast. It is one Newton step."""
    mean, a, s = space[:INPUTS], space[INPUTS : 2 * INPUTS], space[2 * INPUTS : 3 * INPUTS]
    p = space[3 * INPUTS :]
    _rescore(blend, served, p)
    for i in range(INPUTS):
        mean[i] = 0.0
        for place in range(LISTED + 1):
            mean[i] += p[place] * served.inputs[place, i]
    for place in range(LISTED + 1):
        if p[place] >= _LEAST_CHANCE:
            share = weight * p[place]
            shrink = share / (1.0 + share * _doubt(blend, served.inputs[place], mean, a, s))
            for i in range(INPUTS):
                for j in range(INPUTS):
                    blend.covariance[i, j] -= shrink * (s[i] * s[j])
    pull = weight / (1.0 + weight * _doubt(blend, served.inputs[truth], mean, a, s))
    for i in range(INPUTS):
        blend.mean[i] += pull * s[i]
        if 0.0 < blend.covariance[i, i] < _PRIOR:
            blend.covariance[i, i] += _WANDER


@compiled
def _doubt(blend: Record, inputs: Floats, mean: Floats, a: Floats, s: Floats) -> float:
    """Write a = inputs − mean and s = S a, and return a·s."""
    doubt = 0.0
    for i in range(INPUTS):
        a[i] = inputs[i] - mean[i]
    for i in range(INPUTS):
        s[i] = 0.0
        for j in range(INPUTS):
            s[i] += blend.covariance[i, j] * a[j]
        doubt += a[i] * s[i]
    return max(doubt, 0.0)


@compiled
def frequency(examples: int) -> float:
    return math.log(1.0 + examples)


@compiled
def of_votes(share: float) -> float:
    """A class's share of the forest's votes, as a score. The logarithm would make too much of one vote."""
    return 6.0 * math.sqrt(share)
