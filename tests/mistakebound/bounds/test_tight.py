import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mistakebound.bounds import tight
from mistakebound.bounds.witnesses import GAMMAS
from mistakebound.learner.learner import Learner
from mistakebound.settings import Settings
from mistakebound.theory.design import design_kernel
from mistakebound.theory.polynomial import OddPolynomial
from tests.support import hostile, reference
from tests.support.streams import examples_of, learn, names_for, on_sphere, separable


def test_every_polynomial_of_the_table_is_proved_to_meet_equation_9():
    table = tight.polynomials()
    assert len(table.B) > 100
    for gamma, alpha, betas, B in zip(*table, strict=True):
        p = OddPolynomial(tuple(np.trim_zeros(betas, "b").tolist()))
        assert gamma in GAMMAS and p.meets_equation9(gamma, alpha)
        assert pytest.approx(p.B, rel=1e-12) == B


@settings(max_examples=50)
@given(
    st.integers(0, 10**6),
    st.sampled_from(hostile.LABELLERS),
    st.sampled_from([1, 2, 3, 8, None]),
    st.sampled_from(hostile.KERNELS[::2]),
)
def test_no_prefix_of_a_hostile_stream_breaks_it(seed, labeller, budget, kernel):
    for learner in hostile.play(seed, labeller, 100, budget=budget, **kernel):
        report = learner.report(fields=False)
        assert report["examples"] < 32 or report["mistake_ratio"] <= report["theorem10"]["ratio"]


def easy_but_for_the_budget(seed, count=6000):
    """One coordinate gives the label with a wide margin, and a few points cannot express it."""
    rng = np.random.default_rng(seed)
    y = rng.choice([-1, 1], count)
    return np.column_stack([0.41 * y, math.sqrt(1 - 0.41**2) * on_sphere(rng, count, 39) * (1 - 1e-9)]), y


def worst_breach(X, y, budget, step):
    learner, worst = Learner(Settings(budget=budget, scale="none")), -np.inf
    learner.run(examples_of(X[:32], y[:32]))
    # The search would find this witness only later, and pay for the rounds before it.
    frozen = learner.model.memory.witnesses.frozen
    frozen[:, 0], frozen[2, 0] = 0, 1
    for start in range(32, len(y), step):
        learner.run(examples_of(X[start : start + step], y[start : start + step]))
        report = learner.report(fields=False)
        worst = max(worst, report["mistakes"] - report["theorem10"]["ratio"] * report["examples"])
    return worst


@pytest.mark.parametrize("budget", [1, 2, 3])
def test_it_holds_where_the_budget_is_the_cause_and_would_not_without_D(budget, monkeypatch):
    X, y = easy_but_for_the_budget(budget)
    assert worst_breach(X[:1500], y[:1500], budget, step=1) <= 0
    assert worst_breach(X, y, budget, step=100) <= 0
    monkeypatch.setattr(tight, "D", lambda booked, capped: 0 * np.concatenate([booked, capped]))
    assert worst_breach(X, y, budget, step=100) > 10


@pytest.mark.parametrize("budget", [1, 3, 1000])
def test_it_equals_the_formula_on_the_slow_reference(budget):
    X, y = (
        easy_but_for_the_budget(0, 8000)
        if budget < 4
        else separable(np.random.default_rng(0), 2000, 4, 0.3, 0.01)
    )
    slow = reference.Budgeted(budget, X.shape[1])
    wrong = np.array([label * slow.learn(x, label)[0] <= 0 for x, label in zip(X, y, strict=True)])
    bound = learn(X, y, budget=budget, scale="none")[0].report()["theorem10"]
    w, t0 = np.array([bound["witness"][name] for name in names_for(X)]), bound["frozen_at"]
    p, margins = OddPolynomial(tuple(bound["polynomial"])), (y * (X @ w))[t0:]
    assert np.linalg.norm(w) <= 1 and p.meets_equation9(bound["gamma"], bound["alpha"])
    H = (1 + bound["alpha"]) * (t0 + (margins <= bound["gamma"]).sum())
    D = p(margins[wrong[t0:]]).sum() - slow.a @ p(slow.S @ w) - bound["alpha"] * t0
    D = min(D, math.sqrt(p.B * slow.evictions * slow.lost))
    C, bB = H + max(D, 0), (2 + reference.LAMBDA) * p.B
    assert bound["noise"] == pytest.approx(H / len(y))
    assert bound["ratio"] == pytest.approx((C + math.sqrt(bB * C) + bB) / len(y))
    assert budget < 4 or bound["budget"] == 0


def test_it_goes_on_through_a_change_of_budget():
    X, y = separable(np.random.default_rng(0), 40_000, 6, margin=0.25, noise=0.005)
    learner, _ = learn(X[:20_000], y[:20_000], scale="none")
    learner.reconfigure(Settings(budget=2, scale="none"))
    learner.run(examples_of(X[20_000:], y[20_000:]))
    report = learner.report(fields=False)
    assert report["mistake_ratio"] <= report["theorem10"]["ratio"] < 1


def test_some_row_of_the_table_beats_the_papers_formula_at_any_gamma_and_alpha():
    table, alphas = tight.polynomials(), np.geomspace(5, 2000, 2000)
    for gamma in GAMMAS:
        B = reference.paper_B(gamma, alphas)
        beats = (table.gammas <= gamma) & (table.alphas <= alphas[:, None]) & (B[:, None] >= table.B)
        assert beats.any(axis=1)[B <= 1e9].all()


@pytest.mark.parametrize(("gamma", "alpha"), [(0.2, 3.0), (0.1, 5.0), (0.05, 2.0)])
def test_a_designed_kernel_has_its_own_bound_and_keeps_it_under_a_budget(gamma, alpha):
    X, y = separable(np.random.default_rng(0), 3000, 5, margin=0.25, noise=0.01)
    design = {"kernel": "designed", "gamma": gamma, "alpha": alpha, "scale": "none"}
    bound = learn(X, y, budget=None, **design)[0].report(fields=False)["theorem10"]
    assert bound["ratio"] == pytest.approx(bound["closed_form"]["ratio"], rel=1e-12)
    learner, _ = learn(X, y, budget=1, **design)
    report = Learner.load(learner.settings, learner.save()).report(fields=False)
    assert report["mistake_ratio"] <= report["theorem10"]["ratio"] and not report["theorem10"]["closed_form"]
    assert report["theorem10"]["polynomial"] == list(design_kernel(gamma, alpha).coefficients)
