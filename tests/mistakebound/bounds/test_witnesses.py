import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mistakebound.bounds.witnesses import GAMMAS, POOL
from mistakebound.theory.design import design_kernel
from tests.support import hostile, reference
from tests.support.streams import examples_of, learn, names_for, separable


def margins_of(bound, X, y):
    """y⟨w, x⟩ from the report and the data alone. The rounds before the freezing all count as errors."""
    w = np.array([bound["witness"][name] for name in names_for(X)])
    assert np.linalg.norm(w) <= 1
    return np.where(np.arange(len(y)) < bound["frozen_at"], -np.inf, y * (X @ w))


@pytest.mark.parametrize(("count", "margin", "noise"), [(40, 0.2, 0), (3000, 0, 0.1), (150_000, 0.25, 0.002)])
def test_anyone_can_recompute_the_bound_and_no_other_gamma_or_alpha_is_better(count, margin, noise):
    X, y = separable(np.random.default_rng(0), count, 6, margin, noise)
    bound = learn(X, y, budget=None, scale="none")[0].report(fields=False)["theorem10"]["closed_form"]
    margins = margins_of(bound, X, y)
    assert 0 < bound["gamma"] < 0.5 and bound["alpha"] >= 5
    assert bound["margin_errors"] == (margins <= bound["gamma"]).sum()
    B = reference.paper_B(bound["gamma"], bound["alpha"])
    assert bound["B"] == pytest.approx(B, rel=1e-12)
    L = bound["margin_errors"] / count
    assert bound["ratio"] == pytest.approx(reference.theorem10(bound["alpha"], 2 * B, L, count), rel=1e-12)
    alphas = np.geomspace(5, 1000, 2000)
    for gamma in GAMMAS:
        others = reference.theorem10(
            alphas, 2 * reference.paper_B(gamma, alphas).clip(max=1e300), (margins <= gamma).mean(), count
        )
        assert bound["ratio"] <= 1.001 * others.min()


def test_a_margin_exactly_on_an_edge_is_an_error():
    learner, _ = learn(np.ones((32, 1)), np.ones(32), scale="none")
    pool = learner.model.memory.witnesses
    pool.frozen[2, 0] = 1.0
    for gamma_and_its_neighbours in (np.nextafter(GAMMAS, 0), GAMMAS, np.nextafter(GAMMAS, 1)):
        learner.run(examples_of(gamma_and_its_neighbours[:, None], np.ones(len(GAMMAS))))
    assert pool.histograms[0].tolist() == [2, *[3] * (len(GAMMAS) - 1), 1]


def test_a_nearly_separable_stream_gets_a_small_bound_from_a_bounded_pool():
    X, y = separable(np.random.default_rng(0), 1_000_000, 10, margin=0.3, noise=0.001)
    learner, _ = learn(X, y, scale="none")
    bound = learner.report(fields=False)["theorem10"]
    assert learner.report(fields=False)["mistake_ratio"] < bound["ratio"] < 0.02
    assert bound["margin_errors"] == (margins_of(bound, X, y) <= bound["gamma"]).sum()
    assert len(set(learner.model.memory.witnesses.frozen_at)) == POOL
    assert bound["closed_form"] is None


def test_there_is_no_bound_before_the_first_witness():
    X, y = separable(np.random.default_rng(0), 32, 3, 0.1, 0)
    assert learn(X[:31], y[:31])[0].report(fields=False)["theorem10"] is None
    assert learn(X, y)[0].report(fields=False)["theorem10"]["margin_errors"] == 32


def test_the_designed_kernel_has_its_own_bound():
    X, y = separable(np.random.default_rng(0), 20_000, 5, margin=0.15, noise=0.002)
    report = learn(X, y, budget=None, scale="none", kernel="designed", gamma=0.123, alpha=4)[0].report(
        fields=False
    )
    bound, norm1 = report["theorem10"]["closed_form"], design_kernel(0.123, 4).norm1
    L = (margins_of(bound, X, y) <= 0.123).mean()
    assert (bound["gamma"], bound["alpha"]) == (0.123, 4)
    assert (
        report["mistake_ratio"] < bound["ratio"] == pytest.approx(reference.theorem10(4, norm1**2, L, len(y)))
    )


WITH_WITNESSES = [kernel for kernel in hostile.KERNELS if kernel.get("kernel") != "rbf"]


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from(hostile.LABELLERS), st.sampled_from(WITH_WITNESSES))
def test_no_hostile_prefix_breaks_the_bound(seed, labeller, kernel):
    for learner in hostile.play(seed, labeller, 70, budget=None, **kernel):
        report = learner.report(fields=False)
        assert (
            report["examples"] < 32 or report["mistake_ratio"] <= report["theorem10"]["closed_form"]["ratio"]
        )


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.floats(0.2, 0.6), st.floats(0, 0.02), st.sampled_from(WITH_WITNESSES))
def test_no_stream_breaks_the_bound_where_it_says_something(seed, margin, noise, kernel):
    X, y = separable(np.random.default_rng(seed), 8000, 3, margin, noise)
    report = learn(X, y, budget=None, scale="none", **kernel)[0].report(fields=False)
    assert (
        report["mistake_ratio"]
        <= report["theorem10"]["ratio"]
        <= 1.000001 * report["theorem10"]["closed_form"]["ratio"]
        < 1
    )
