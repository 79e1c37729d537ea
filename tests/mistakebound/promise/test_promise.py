"""Adversaries choose each probability, label, delay and expiry, and can see the promise's state."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mistakebound.predictors.blend import FORECAST
from mistakebound.promise import decision, rule
from mistakebound.promise.windows import Windows
from mistakebound.settings import PROMISES
from tests.support.promises import decide_all, judged, new_promise, steps_of, worst_window


def breach(seed, kind, count=250):
    """The most by which any window of one game passes its allowance."""
    rng = np.random.default_rng(seed)
    target, slack = rng.choice([0.02, 0.1, 0.3, 0.5, 0.9]), rng.choice([1.0, 2.0, 5.0])
    state, window = new_promise(f"{kind}={target}", slack), int(rng.choice([1, 7, 50, 1000]))
    delay, expiry = rng.choice([0, 0, 2, 10, 60]), rng.choice([0, 0, 0.2])
    calm, spite = rng.integers(count), rng.choice([0.3, 0.9, 1.0])
    forecasts, labels, due = np.zeros(count, FORECAST), np.zeros(count, int), {}
    U, F = np.zeros(count), np.zeros(count + 1)

    def step(i, ends, label=0):
        given = np.array([label], np.int32)
        decision.run(state, forecasts, steps_of([i], [ends], given), given, 0 * given, window)

    for i in range(count):
        sure = rng.choice([1e-9, 1e-4, rng.random() / 2])
        forecasts["probability"][i] = sure if kind == "recall" else 1 - sure
        step(i, False)
        U[i], F[i + 1] = state.U, state.F
        due[i] = i + (rng.integers(delay + 1) if rng.random() < 0.5 else delay)
        for j in [j for j, at in due.items() if at <= i or i == count - 1]:
            del due[j]
            if rng.random() < expiry:
                step(j, True)
                continue
            said = forecasts["decision"][j] or 1
            harmless = rng.choice([-1, 1]) if kind == "recall" and said > 0 else 1 if j < calm else said
            labels[j] = -said if j >= calm and rng.random() < spite else harmless
            if kind == "recall" and j < calm and said < 0:
                labels[j] = -1
            step(j, True, labels[j])

    _, bad, counted = judged(kind, forecasts["decision"], labels)
    costs = (bad - state.epsilon * counted) * ((labels != 0) | (kind == "flags"))
    sums, worst = np.concatenate([[0], costs.cumsum()]), -math.inf
    for first in range(count):
        allowed = slack + 2 * np.maximum.accumulate(U[first:]) + F[first + 1 :] - F[first]
        worst = max(worst, (sums[first + 1 :] - sums[first] - allowed).max())
    assert delay or not U.any()
    return worst


@settings(max_examples=400)
@given(st.integers(0, 10**6), st.sampled_from(PROMISES))
def test_no_adversary_breaches_any_window(seed, kind):
    assert breach(seed, kind) <= 1e-9


@pytest.fixture
def uncompiled(monkeypatch):
    """The same source, run by Python, so that a piece of it can be swapped."""
    for module in (rule, decision):
        for name, function in vars(module).copy().items():
            if hasattr(function, "py_func") and name != "limit":
                monkeypatch.setattr(module, name, function.py_func)
    monkeypatch.setattr(rule, "limit", rule.limit.py_func)


def without_W(promise):
    return promise.Q + (1 - promise.epsilon) * (1 - 2 * promise.U) <= promise.S


def with_negative_debt(book):
    def booking(promise, step, bold, probability, label, earlier):
        bad, counted = rule._judged(promise, bold, probability, label)
        debt = promise.Q + int(bad) - promise.epsilon * counted
        book(promise, step, bold, probability, label, earlier)
        promise.Q = debt

    return booking


@pytest.mark.usefixtures("uncompiled")
@pytest.mark.parametrize("fault", ["no guard", "no W", "negative debt"])
def test_the_adversaries_catch_a_broken_rule(fault, monkeypatch):
    if fault == "negative debt":
        monkeypatch.setattr(rule, "book", with_negative_debt(rule.book))
    else:
        monkeypatch.setattr(rule, "guard", without_W if fault == "no W" else lambda promise: True)
    assert any(breach(seed, PROMISES[seed % 4]) > 0.1 for seed in range(200))


def calibrated(count):
    rng = np.random.default_rng(0)
    p = 1 / (1 + np.exp(-rng.normal(-1, 3, count)))
    return p, np.where(rng.random(count) < p, 1, -1)


@pytest.mark.parametrize("delay", [0, 300])
@pytest.mark.parametrize("promise", ["error=0.05", "precision=0.9", "recall=0.9", "flags=0.02"])
def test_calibrated_probabilities_use_nearly_all_of_the_target(promise, delay):
    (p, y), state, kind = calibrated(40_000), new_promise(promise), promise.partition("=")[0]
    bold, bad, counted = judged(kind, decide_all(state, p, y, delay), y)
    assert 0.85 * state.epsilon < bad.sum() / counted.sum() < 1.03 * state.epsilon
    report = decision.report(state, Windows())
    assert (report["bold"], report["bad"], report["counted"]) == (bold.sum(), bad.sum(), counted.sum())
    assert report["worst_window"] == pytest.approx(worst_window(bad - state.epsilon * counted))


def test_a_long_good_run_banks_nothing_and_a_bad_one_is_recovered_from():
    p, y = np.full(130_000, 0.999), np.ones(130_000, int)
    y[100_000:110_000] = -1
    answered = decide_all(new_promise("error=0.05"), p, y) != 0
    assert answered[100_000:110_000].sum() < 100
    assert answered[110_500:].mean() > 0.99


def test_forgiveness_grows_as_the_logarithm_of_a_bad_stretch():
    """Labels agree with the model while it abstains, and contradict every answer."""
    state, forecasts, forgiven = new_promise("error=0.05"), np.zeros(1, FORECAST), {}
    forecasts["probability"] = 0.999
    serve, end, none = steps_of([0], [False], [0]), steps_of([0], [True], [1]), np.zeros(1, np.int32)
    for row in range(1, 90_001):
        decision.run(state, forecasts, serve, none, none, 1000)
        decision.run(state, forecasts, end, none + (-1 if forecasts["bold"][0] else 1), none, 1000)
        forgiven[row] = state.F
    assert forgiven[10_000] < forgiven[30_000] < 1.3 * forgiven[10_000]
    assert forgiven[90_000] < 10 + 3 * math.log(1 + 0.05 * 90_000 / 30)
    assert (decide_all(state, [0.999] * 100_000, [1] * 100_000)[-1000:] != 0).all() and state.G == 0


@pytest.mark.parametrize(("promise", "safe"), [("error=0.5", 0), ("precision=0.1", -1), ("flags=0.9", -1)])
def test_a_model_that_has_learned_nothing_is_never_bold(promise, safe):
    assert set(decide_all(new_promise(promise), [0.5] * 100, [1] * 100, delay=100).tolist()) == {safe}
