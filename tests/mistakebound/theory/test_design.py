import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mistakebound.theory import guarantees
from mistakebound.theory.design import OutOfReach, design_kernel, least_B_polynomial


@settings(max_examples=40)
@given(st.floats(-6, -0.02).map(lambda exponent: 10**exponent), st.floats(0.3, 10))
@example(1e-6, 10 / 3)
@example(1 / 3, 1)
def test_every_polynomial_in_the_stated_range_meets_equation_9(gamma, tau):
    alpha = max(1.5, 1 / (gamma * tau))
    z = np.linspace(gamma, 1, 5001)
    for p in (design_kernel(gamma, alpha), least_B_polynomial(gamma, alpha)):
        assert p(z).min() >= 1 - 1e-12
        assert abs(p(np.linspace(-1, 1, 5001))).max() <= alpha * (1 + 1e-12)


@pytest.mark.parametrize(("gamma", "alpha"), [(0.45, 5), (0.1, 7), (0.03, 5), (0.001, 400), (0.1, 1000)])
def test_each_programme_beats_the_other_and_the_paper_at_its_own_cost(gamma, alpha):
    kernel, least = design_kernel(gamma, alpha), least_B_polynomial(gamma, alpha)
    assert kernel.norm1 <= least.norm1
    assert least.B <= kernel.B * (1 + 1e-6)
    assert np.log(least.B) <= guarantees.log_paper_B(gamma, alpha)


def test_a_kernel_is_the_same_each_time_it_is_designed():
    assert design_kernel.__wrapped__(0.02, 10) == design_kernel.__wrapped__(0.02, 10)


@pytest.mark.parametrize("solve", [design_kernel, least_B_polynomial])
@pytest.mark.parametrize(
    ("gamma", "alpha", "named"),
    [
        (0, 5, "0 < gamma < 1"),
        (np.nan, 5, "0 < gamma < 1"),
        (0.1, 1, "alpha > 1"),
        (0.1, np.inf, "alpha > 1"),
    ],
)
def test_a_refusal_names_the_range(solve, gamma, alpha, named):
    with pytest.raises(ValueError, match=named):
        solve(gamma, alpha)


@pytest.mark.parametrize(("gamma", "alpha"), [(0.001, 5), (0.007, 5)])
def test_a_kernel_out_of_reach_is_refused_and_not_approximated(gamma, alpha):
    with pytest.raises(OutOfReach, match=r"gamma × alpha ≥ 0\.1"):
        design_kernel(gamma, alpha)
