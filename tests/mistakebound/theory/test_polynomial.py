import math
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mistakebound.theory.design import least_B_polynomial
from mistakebound.theory.polynomial import OddPolynomial

polynomials = st.lists(st.floats(-20, 20), min_size=1, max_size=4).map(
    lambda betas: OddPolynomial(tuple(betas))
)
points = arrays(float, 3, elements=st.floats(-1, 1)).map(lambda x: x / max(1, np.linalg.norm(x)))
directions = points.filter(lambda w: np.linalg.norm(w) > 0.1).map(lambda w: w / np.linalg.norm(w))


def tensors(x, weights):
    """For each power j, every product of j coordinates of x, times that power's weight."""
    return np.concatenate([weight * reduce(np.kron, [x] * j, np.ones(1)) for j, weight in enumerate(weights)])


def by_power(p):
    return np.array([term for beta in p.coefficients for term in (0, beta)])


def psi(x, powers):
    return tensors(x, [2 ** (-j / 2) for j in range(powers)])


@given(points, points)
def test_psi_is_the_feature_map_of_equation_5(x, other):
    # The series is cut after 9 powers, and its tail is at most 2⁻⁸.
    tail = (x @ other / 2) ** 9 / (1 - x @ other / 2)
    assert psi(x, 9) @ psi(other, 9) + tail == pytest.approx(1 / (1 - x @ other / 2))


@given(polynomials, directions, points)
def test_claim_5s_vector_computes_the_polynomial_with_a_squared_norm_of_B(p, w, x):
    v = tensors(w, [beta * 2 ** (j / 2) for j, beta in enumerate(by_power(p))])
    assert v @ psi(x, p.degree + 1) == pytest.approx(p(w @ x), abs=1e-9)
    assert v @ v == pytest.approx(p.B)


@given(polynomials, directions, points)
def test_lemma_9s_vector_computes_the_polynomial_with_a_squared_norm_of_norm1(p, w, x):
    roots = np.sqrt(abs(by_power(p)))
    v = tensors(w, np.sign(by_power(p)) * roots)
    assert v @ tensors(x, roots) == pytest.approx(p(w @ x), abs=1e-9)
    assert v @ v == pytest.approx(p.norm1)


@given(st.floats(-1, 1))
def test_equation_9_bounds_the_hinge_loss_by_the_margin_errors(z):
    assert max(0, 1 - least_B_polynomial(0.1, 5)(z)) <= (1 + 5) * (z <= 0.1) + 1e-12


def test_the_proof_is_exact_to_the_last_bit():
    line = OddPolynomial((4.0,))
    assert line.meets_equation9(0.25, 4)
    assert not line.meets_equation9(math.nextafter(0.25, 0), 4)
    assert not line.meets_equation9(0.25, math.nextafter(4, 0))


def test_the_proof_finds_a_peak_that_is_too_narrow_for_a_grid():
    cubic = OddPolynomial((11.0, -10.0))
    peak = 2 / 3 * 11 * math.sqrt(11 / 30)
    assert cubic.meets_equation9(0.1, peak + 1e-12)
    assert not cubic.meets_equation9(0.1, peak - 1e-12)
    assert cubic(cubic.extrema(0, 1)).max() == pytest.approx(peak)


def test_the_proof_finds_a_dip_past_the_margin_and_one_before_it():
    assert not OddPolynomial((12.0, -40.0, 32.0)).meets_equation9(0.1, 100)
    late_riser = OddPolynomial((-40.0, 50.0))  # Its least value is about −13.8, and its greatest 10.
    assert late_riser.meets_equation9(0.95, 14)
    assert not late_riser.meets_equation9(0.95, 13)
