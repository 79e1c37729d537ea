"""Theorem 10 of Birnbaum and Shalev-Shwartz (NIPS 2012): its constant B, and its bound on the mistakes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

LEAST_ALPHA = 5.0


def log_B(gamma: ArrayLike, alpha: ArrayLike) -> Any:
    """ln B(γ, α), for γ in (0, ½) and α ≥ 5. B itself overflows for a small γ."""
    gamma, alpha = np.asarray(gamma, dtype=float), np.asarray(alpha, dtype=float)
    tau = 1 / (gamma * alpha)
    by_sigmoid = np.log(4 * alpha**2) + np.logaddexp(
        np.log(96 * tau**2), 18 * tau * np.log(8 * tau * alpha**2) + 5
    )
    by_erf = np.logaddexp(np.log(0.06) + 4 * tau**2, np.log(3)) - 2 * np.log(gamma)
    # Lemma 8 proves the first form only for α ≤ 1/γ.
    return np.where(alpha <= 1 / gamma, np.minimum(by_sigmoid, by_erf), by_erf)[()]


def terms(alpha: Any, log_BxB: Any, margin_error_ratio: Any, examples: float) -> tuple[Any, Any]:
    """The noise and learning terms of the bound on mistakes / examples. Under Equation 5, Bx·B is 2B."""
    noise = (1 + alpha) * margin_error_ratio
    with np.errstate(over="ignore", divide="ignore"):
        log_rate = log_BxB - np.log(examples)
        return noise, np.exp((log_rate + np.log(noise)) / 2) + np.exp(log_rate)
