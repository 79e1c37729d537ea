"""The promise's rule, driven with any probabilities, labels and delays, and judged from the outside."""

from typing import NamedTuple

import numpy as np

from mistakebound.learner.steps import STEP
from mistakebound.numerics.arrays import record
from mistakebound.predictors.blend import FORECAST
from mistakebound.promise import decision
from mistakebound.promise.rule import PROMISE
from mistakebound.settings import Settings


def new_promise(promise, slack=20.0):
    state = record(PROMISE)
    decision.adopt(state, Settings(promise=promise, promise_slack=slack))
    return state


class Judged(NamedTuple):
    bold: np.ndarray
    bad: np.ndarray
    counted: np.ndarray


def judged(kind, decisions, labels):
    """From the decisions and the true labels alone. Both are ±1, and a decision of 0 abstains."""
    decisions, labels = np.asarray(decisions), np.asarray(labels)
    bold = {"error": decisions != 0, "recall": decisions < 0}.get(kind, decisions > 0)
    bad = bold if kind == "flags" else bold & (decisions != labels)
    counted = {"recall": labels > 0, "flags": np.ones_like(bold)}.get(kind, bold)
    return Judged(bold, bad, counted)


def worst_window(costs):
    """The greatest sum over consecutive records."""
    sums = np.concatenate([[0], np.cumsum(costs)])
    return float((sums - np.minimum.accumulate(sums)).max())


def steps_of(served, ends, labels):
    """Each step serves a record that waits, or ends its wait, with a label or none."""
    steps, ends = np.zeros(len(served), STEP), np.asarray(ends)
    steps["served"], steps["serves"], steps["waits"] = served, ~ends, ~ends
    steps["number"] = -1
    steps["ends"], steps["books"], steps["learns"] = ends, ends, np.asarray(labels) != 0
    return steps


def decide_all(state, probabilities, labels, delay=0, window=Settings.window):
    """The decisions for a stream whose every label comes `delay` records late."""
    count = len(labels)
    forecasts, records = np.zeros(count, FORECAST), np.arange(count)
    forecasts["probability"] = probabilities
    order = np.argsort(np.concatenate([records, records + delay + 0.5]), kind="stable")
    is_label, served = order >= count, order % count
    known = np.where(is_label, np.asarray(labels)[served], 0)
    decision.run(
        state,
        forecasts,
        steps_of(served, is_label, known),
        known.astype(np.int32),
        np.zeros(2 * count, np.int32),
        window,
    )
    return forecasts["decision"]
