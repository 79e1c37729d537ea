import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mistakebound.bounds import theorem10
from mistakebound.theory import guarantees


def test_theorem_10s_reference_value():
    log_BxB = math.log(2) + theorem10.log_B(0.2, 5)
    assert sum(theorem10.terms(5, log_BxB, 0.01, 1e6)) == pytest.approx(0.0646529, abs=1e-7)


def test_the_first_form_of_B_wins_at_a_small_margin():
    assert theorem10.log_B(0.004, 5) == pytest.approx(8298.9115, abs=1e-4)


@given(st.floats(0, 60), st.floats(5, 100), st.floats(0, 0.005), st.floats(1e-6, 0.4))
def test_the_bound_meets_the_target_at_the_planned_length(log_BxB, alpha, margin_error_ratio, excess):
    target = (1 + alpha) * margin_error_ratio + excess
    examples = math.exp(guarantees.log_examples_to_target(log_BxB, alpha, margin_error_ratio, target))
    assert sum(theorem10.terms(alpha, log_BxB, margin_error_ratio, examples)) == pytest.approx(
        target, rel=1e-9
    )


@given(st.floats(0.001, 0.66))
def test_lemma_4(gamma):
    alpha, cubic = guarantees.lemma4(gamma)
    assert cubic([gamma, 1]) == pytest.approx(1)
    assert cubic(cubic.extrema(0, 1)).max() == pytest.approx(alpha)
    assert alpha <= 0.385 / gamma + 1.155
    assert cubic.norm1 <= 2 / gamma + 1


@pytest.mark.parametrize("gamma", [0.1, 0.01, 0.001])
def test_corollary_2_is_theorem_1_at_its_alpha(gamma):
    alpha, B = guarantees.corollary2(gamma)
    assert math.log(B) == pytest.approx(guarantees.log_paper_B(gamma, alpha))


@pytest.mark.parametrize(
    ("BxB", "alpha", "greatest"), [(1000, 5, 1000), (10, 5, 36 * math.log(4)), (1, 0.5, 2 * math.log(8))]
)
def test_each_term_of_the_sample_size_can_be_the_greatest(BxB, alpha, greatest):
    assert math.exp(guarantees.log_samples(math.log(BxB), alpha, 0.1, 0.5)) == pytest.approx(1600 * greatest)


@pytest.mark.parametrize(("B", "greatest"), [(1000, 2000), (10, 64 * math.log(10))])
def test_theorem_11s_sample_size(B, greatest):
    log_samples = guarantees.log_samples_theorem11(math.log(B), 0.2, 6, 0.1, 0.1)
    assert math.exp(log_samples) == pytest.approx(6400 * greatest)
