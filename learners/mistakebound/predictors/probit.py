"""One step of Bayesian probit regression, by moment matching, for the readout, linear model and blend."""

import math

from mistakebound.numerics.compiler import compiled

DOUBT = 1e-15  # No served probability is nearer to 0 or 1, so that its log-odds are finite.


@compiled
def cdf(z: float) -> float:
    """Φ(z)"""
    return 0.5 * math.erfc(-z / math.sqrt(2.0))


@compiled
def step(label: int, score: float, noise: float, doubt: float, weight: float) -> tuple[float, float]:
    """With s = Σk and `doubt` = k·s, the mean gains `pull` · s and the covariance loses `shrink` · s sᵀ."""
    variance = noise + doubt
    d = math.sqrt(variance)
    z = label * score / d
    if z < -30.0:  # φ/Φ is 0/0 out here, so take its asymptotic series.
        pull, shrink = label * (-z - 1.0 / z) / d, (1.0 - 1.0 / (z * z)) / variance
    else:
        p = math.exp(-0.5 * z * z) / math.sqrt(2.0 * math.pi) / cdf(z)
        pull, shrink = label * p / d, p * (z + p) / variance
    times = 1.0 if weight == 1.0 else repeated(weight, shrink * doubt)
    return times * pull, times * shrink


@compiled
def repeated(weight: float, resolved: float) -> float:
    """The steps that `weight` copies of an example are worth, where one resolves this share of the doubt."""
    return weight / max(1.0 + (weight - 1.0) * resolved, 1e-12)
