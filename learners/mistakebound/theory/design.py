"""The cheapest polynomials that meet Equation 9: by ‖β‖₁ for Theorem 3, and by B for Equation 5's kernel.

Both programmes have a constraint at every z. Each is solved on a few points, to which the extrema of its
solution are added until none breaks a constraint. No polynomial leaves this module without an exact proof.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.polynomial.polynomial import polytrim
from numpy.typing import NDArray
from scipy.optimize import linprog, nnls

from mistakebound.theory.guarantees import OutOfRange, require_between
from mistakebound.theory.polynomial import OddPolynomial

Array = NDArray[np.float64]
# Finds the cheapest β with rows @ β ≥ floors, or None.
Programme = Callable[[Array, Array], Array | None]

KERNEL_TERMS = 16  # Each term costs a multiplication for every support vector in every round.
CLAIM5_TERMS = 32
_MOST_ROUNDS = 30
# The share of α that is given up to rounding. The first that can be proved is used.
_SLACKS = (1e-6, 1e-3)


class OutOfReach(OutOfRange):
    """γ and α are in range, but double precision finds no polynomial for them."""


@lru_cache(maxsize=64)
def design_kernel(gamma: float, alpha: float) -> OddPolynomial:
    """Theorem 3's polynomial of least ‖β‖₁ (Equation 6). Its kernel is Σ |βⱼ| ⟨x, x'⟩^(2j−1).

    >>> kernel = design_kernel(gamma=0.1, alpha=5)
    >>> kernel.degree, round(kernel.norm1, 2)
    (3, 16.09)
    """
    _check_range(gamma, alpha)
    # p(γ) ≤ γ‖β‖₁, so nothing beats the line z/γ where α allows it.
    for slope in (1 / gamma, math.nextafter(1 / gamma, math.inf)):
        if slope <= alpha and (line := OddPolynomial((slope,))).meets_equation9(gamma, alpha):
            return line
    return _cheapest(_least_norm1, KERNEL_TERMS, gamma, alpha)


@lru_cache(maxsize=64)
def least_B_polynomial(gamma: float, alpha: float) -> OddPolynomial:
    """The polynomial of least B, which may stand in for the paper's B in every theorem (Corollary 6).

    >>> round(least_B_polynomial(gamma=0.1, alpha=5).B)
    471
    """
    _check_range(gamma, alpha)
    return _cheapest(_least_B, CLAIM5_TERMS, gamma, alpha)


def _check_range(gamma: float, alpha: float) -> None:
    require_between("Equation 9", 0, 1, gamma=gamma)
    require_between("Equation 9", 1, math.inf, alpha=alpha)


def _cheapest(programme: Programme, terms: int, gamma: float, alpha: float) -> OddPolynomial:
    # By Bernstein's inequality, rising to 1 by γ within ±α takes a degree of about 1/(γα) at least.
    if (2 * terms - 1) * math.asin(gamma) * alpha >= 1:
        for slack in _SLACKS:
            if found := _exchange(programme, terms, gamma, alpha, slack):
                return found
    raise OutOfReach(
        f"No polynomial of degree {2 * terms - 1} or less was found for gamma {gamma:g} and alpha {alpha:g}. "
        f"Raise either: the solver's range is about alpha ≥ 1.5 and gamma × alpha ≥ 0.1"
    )


def _exchange(
    programme: Programme, terms: int, gamma: float, alpha: float, slack: float
) -> OddPolynomial | None:
    powers = np.arange(1, 2 * terms, 2)
    # The unknowns are γβ, which are near 1 whatever γ is. A ceiling of 2/γ binds neither programme.
    ceiling = gamma * min(alpha * (1 - slack), 2 / gamma)
    points = np.append(np.sin(np.linspace(0, np.pi / 2, 4 * terms)[1:]), gamma)
    for _ in range(_MOST_ROUNDS):
        values = points[:, None] ** powers
        floor_rows = values[points >= gamma] / np.maximum(points[points >= gamma, None], gamma)
        rows = np.vstack([floor_rows, -values / ceiling, values[points < gamma] / ceiling])
        floors = np.full(len(rows), -1.0)
        floors[: len(floor_rows)] = gamma / points[points >= gamma]
        solution = programme(rows, floors)
        if solution is None or not solution.any():
            return None
        # A negligible leading term would overflow the search for roots.
        shape = OddPolynomial(tuple(polytrim(solution, 1e-18 * abs(solution).max()).tolist()))
        extrema = np.append(shape.extrema(0, gamma)[1:], shape.extrema(gamma, 1))
        least = shape(extrema[extrema >= gamma]).min() * (1 - slack / 100)
        if abs(shape(extrema)).max() <= alpha * least and least >= gamma * (1 - slack):
            scaled = OddPolynomial(tuple(float(beta / least) for beta in shape.coefficients))
            if scaled.meets_equation9(gamma, alpha):
                return scaled
        points = np.union1d(points, extrema)
    return None


def _least_norm1(rows: Array, floors: Array) -> Array | None:
    """The linear programme, with β split into its positive and negative parts."""
    terms = rows.shape[1]
    exact = {"primal_feasibility_tolerance": 1e-9}
    result = linprog(np.ones(2 * terms), np.hstack([-rows, rows]), -floors, method="highs-ds", options=exact)
    return result.x[:terms] - result.x[terms:] if result.success else None


def _least_B(rows: Array, floors: Array) -> Array | None:
    """The quadratic programme. It is a least-distance problem, whose dual is non-negative least squares."""
    weights = 2.0 ** (np.arange(rows.shape[1]) + 0.5)
    rows = rows / weights
    dual = np.vstack([rows.T, floors])
    try:
        multipliers, _ = nnls(dual, np.eye(len(dual))[-1], maxiter=50 * len(floors))
    except RuntimeError:
        return None
    # The dual's residual gives β too, but loses twice as many digits as solving its active rows does.
    active = multipliers > 0
    return np.linalg.lstsq(rows[active], floors[active], rcond=1e-15)[0] / weights
