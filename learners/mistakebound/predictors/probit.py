"""One step of Bayesian probit regression, by moment matching, for the readout, linear model and blend."""

import math

from mistakebound.numerics.compiler import compiled


@compiled
def cdf(z: float) -> float:
    """Φ(z)"""
    return 0.5 * math.erfc(-z / math.sqrt(2.0))


@compiled
def step(label: int, score: float, variance: float) -> tuple[float, float]:
    """With s = Σk and `variance` = d², the mean gains `pull` · s and the covariance loses `shrink` · s sᵀ."""
    d = math.sqrt(variance)
    z = label * score / d
    if z < -30.0:  # φ/Φ is 0/0 out here, so take its asymptotic series.
        return label * (-z - 1.0 / z) / d, (1.0 - 1.0 / (z * z)) / variance
    p = math.exp(-0.5 * z * z) / math.sqrt(2.0 * math.pi) / cdf(z)
    return label * p / d, p * (z + p) / variance
