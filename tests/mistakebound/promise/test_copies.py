"""Adversaries decide from stale copies of the promise, and choose how stale, and every label and delay."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mistakebound.numerics.arrays import fill, record
from mistakebound.predictors.blend import FORECAST
from mistakebound.promise import decision
from mistakebound.promise.rule import PROMISE
from mistakebound.settings import PROMISES
from tests.support.promises import judged, new_promise, steps_of


def copy_of(state):
    fill(copy := record(PROMISE), state)
    return copy


def game(seed, kind, count=200):
    """The most by which any window passes its slack, with K and without, and by which K passes its bound."""
    rng = np.random.default_rng(seed)
    target, slack = rng.choice([0.02, 0.1, 0.5, 0.9]), rng.choice([1.0, 2.0, 5.0])
    state, window = new_promise(f"{kind}={target}", slack), int(rng.choice([1, 7, 50, 1000]))
    delay, refresh, calm = rng.choice([0, 0, 2, 30]), rng.choice([0.02, 0.2, 1.0]), rng.integers(count)
    forecasts, labels, due = np.zeros(count, FORECAST), np.zeros(count, int), {}
    copies = [(copy_of(state), 0)] * 3  # Each with the bold decisions that it knows of.
    U, K, F, bound = np.zeros(count), np.zeros(count), np.zeros(count + 1), 0.0

    def step(promise, i, ends, label=0, **flags):
        known = np.array([label], np.int32)
        steps = steps_of([i], [ends], known)
        for name, value in flags.items():
            steps[name] = value
        decision.run(promise, forecasts, steps, known, 0 * known, window)

    for i in range(count):
        if rng.random() < refresh:
            copies[rng.integers(3)] = copy_of(state), int(state.bold)
        copy, knows = copies[rng.integers(3)]
        sure = rng.choice([1e-9, 1e-4, rng.random() / 2])
        forecasts["probability"][i] = sure if kind == "recall" else 1 - sure
        lacks = state.bold - knows
        step(copy_of(copy), i, False, waits=False)
        forecasts["promise"][i], said = state.number, forecasts["decision"][i]
        step(state, i, False, answered=True)
        assert forecasts["decision"][i] == said
        bound = max(bound, (1 - state.epsilon) * (lacks + 2 * max(copy.U - state.U, 0)))
        U[i], K[i], F[i + 1] = state.U, state.K, state.F
        due[i] = i + rng.integers(delay + 1)
        for j in [j for j, at in due.items() if at <= i or i == count - 1]:
            del due[j]
            said = forecasts["decision"][j] or 1
            labels[j] = said if j < calm else -said
            step(state, j, True, labels[j])

    _, bad, counted = judged(kind, forecasts["decision"], labels)
    sums, worst, without_K = (
        np.concatenate([[0], (bad - state.epsilon * counted).cumsum()]),
        -math.inf,
        -math.inf,
    )
    for first in range(count):
        allowed = slack + 2 * np.maximum.accumulate(U[first:]) + F[first + 1 :] - F[first]
        excess = sums[first + 1 :] - sums[first] - allowed
        worst, without_K = max(worst, (excess - K[first:]).max()), max(without_K, excess.max())
    return worst, without_K, state.K - bound


@settings(max_examples=200)
@given(st.integers(0, 10**6), st.sampled_from(PROMISES))
def test_no_adversary_breaches_a_window_or_overdraws_by_more_than_the_copy_lacked(seed, kind):
    worst, _, beyond = game(seed, kind)
    assert worst <= 1e-9 and beyond <= 1e-9


@pytest.mark.parametrize("kind", PROMISES)
def test_the_adversaries_breach_a_slack_that_leaves_the_overdraft_out(kind):
    assert any(game(seed, kind)[1] > 0.1 for seed in range(100))
