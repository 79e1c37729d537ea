"""Odd polynomials, and an exact check of Equation 9: |p| ≤ α on [−1, 1], and p ≥ 1 on [γ, 1]."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyroots, polyval
from numpy.typing import ArrayLike, NDArray

_MOST_HALVINGS = 64


@dataclass(frozen=True)
class OddPolynomial:
    """p(z) = β₁z + β₂z³ + … + β_d z^(2d−1)."""

    coefficients: tuple[float, ...]

    def __call__(self, z: ArrayLike) -> Any:
        return np.multiply(z, polyval(np.square(z), self.coefficients))

    @property
    def degree(self) -> int:
        return 2 * len(self.coefficients) - 1

    @property
    def norm1(self) -> float:
        """‖β‖₁, which is both B and Bx under Theorem 3's kernel (Lemma 9)."""
        return math.fsum(abs(beta) for beta in self.coefficients)

    @property
    def B(self) -> float:
        """The squared norm of Claim 5's vector, in the space of Equation 5's kernel."""
        return math.fsum(beta**2 * 2.0 ** (2 * j + 1) for j, beta in enumerate(self.coefficients))

    def extrema(self, low: float, high: float) -> NDArray[np.float64]:
        """Points among which p has its least and greatest values on [low, high], for low ≥ 0."""
        slope = np.multiply(self.coefficients, np.arange(1, self.degree + 1, 2))
        # Rounding can make a real root complex, so every root's real part is a candidate.
        turns = np.sqrt(np.maximum(polyroots(slope).real, 0))
        return np.unique(np.clip([low, high, *turns], low, high))

    def meets_equation9(self, gamma: float, alpha: float) -> bool:
        """Whether Equation 9 is proved, at every real z, in exact arithmetic."""
        rest = [Fraction(term) for beta in self.coefficients for term in (beta, 0)][:-1]
        zero, margin, one, ceiling = Fraction(0), Fraction(gamma), Fraction(1), Fraction(alpha)
        return (
            _never_negative([-one, *rest], margin, one)
            and _never_negative([ceiling, *(-term for term in rest)], zero, one)
            and _never_negative([ceiling, *rest], zero, margin)
        )


def _never_negative(coefficients: Sequence[Fraction], low: Fraction, high: Fraction) -> bool:
    """A polynomial is at least its least Bernstein coefficient: halve the interval until that decides."""
    pending = [(_bernstein(coefficients, low, high), 0)]
    while pending:
        control, halvings = pending.pop()
        if min(control) >= 0:
            continue
        if control[0] < 0 or control[-1] < 0 or halvings == _MOST_HALVINGS:
            return False
        pending += [(half, halvings + 1) for half in _halves(control)]
    return True


def _bernstein(coefficients: Sequence[Fraction], low: Fraction, high: Fraction) -> list[int]:
    """A positive multiple of the Bernstein coefficients on [low, high], by Horner's rule in that basis."""
    scale = math.lcm(*(c.denominator for c in coefficients))
    unit = math.lcm(low.denominator, high.denominator)
    left, right = int(low * unit), int(high * unit)
    terms: list[int] = []
    for n, coefficient in enumerate(reversed(coefficients)):
        constant = int(coefficient * scale) * unit**n
        terms = [
            right * before + left * at + constant * math.comb(n, i)
            for i, (before, at) in enumerate(pairwise([0, *terms, 0]))
        ]
    return [term * math.factorial(i) * math.factorial(len(terms) - 1 - i) for i, term in enumerate(terms)]


def _halves(control: list[int]) -> tuple[list[int], list[int]]:
    """De Casteljau's split at the middle, scaled to stay in integers. The right half comes out mirrored."""
    left, right = [], []
    while control:
        left.append(control[0] << len(control))
        right.append(control[-1] << len(control))
        control = [a + b for a, b in pairwise(control)]
    return left, right
