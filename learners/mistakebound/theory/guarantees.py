"""What the paper's theorems promise, and after how many examples.

B overflows a float for a small γ, so it and the sample sizes are passed as natural logarithms. A value
outside a theorem's range raises a ValueError that names the range.
"""

import math

from mistakebound.bounds import theorem10
from mistakebound.theory.polynomial import OddPolynomial

LOG_BX = math.log(2)  # Under Equation 5, K(x, x) ≤ 2.


class OutOfRange(ValueError):
    """A theorem says nothing about these values."""


def require_between(result: str, low: float, high: float, **values: float) -> None:
    for name, value in values.items():
        if not low < value < high:
            span = f"{low:g} < {name} < {high:.4g}" if high < math.inf else f"{name} > {low:g}"
            raise OutOfRange(f"{result} needs {span}, not {value:g}")


def log_paper_B(gamma: float, alpha: float) -> float:
    """The B of Theorems 1, 10 and 11."""
    result = "The paper's B (Theorems 1 and 10)"
    require_between(result, 0, 0.5, gamma=gamma)
    if not theorem10.LEAST_ALPHA <= alpha < math.inf:
        raise OutOfRange(f"{result} needs alpha ≥ {theorem10.LEAST_ALPHA:g}, not {alpha:g}")
    return float(theorem10.log_B(gamma, alpha))


def corollary2(gamma: float) -> tuple[float, float]:
    """An α that is o(1/γ), and its B, which is polynomial in 1/γ."""
    require_between("Corollary 2", 0, 1, gamma=gamma)
    return 1 / gamma / math.sqrt(-math.log(gamma)), 0.06 / gamma**6 + 3 / gamma**2


def lemma4(gamma: float) -> tuple[float, OddPolynomial]:
    """An α, and the cubic that meets Equation 9 for it. The α is the cubic's peak: under 0.385/γ + 1.155."""
    require_between("Lemma 4", 0, 2 / 3, gamma=gamma)
    linear, cubic = 1 / gamma + gamma / (1 + gamma), -1 / (gamma * (1 + gamma))
    return 2 / 3 * linear * math.sqrt(linear / (-3 * cubic)), OddPolynomial((linear, cubic))


def least_linear_alpha(gamma: float) -> float:
    """Without a kernel, no convex surrogate loss guarantees a smaller α."""
    return (1 / gamma - 1) / 2


def log_samples(log_BxB: float, alpha: float, epsilon: float, delta: float) -> float:
    """The m at which Equation 3's error is at most (1 + α) L* + ε, with probability 1 − δ.

    This is Corollary 6 where Bx·B is 2B, and Theorem 3 where it is ‖β‖₁².
    """
    require_between("Corollary 6", 0, 1, epsilon=epsilon, delta=delta)
    deviation = max(2 * math.log(4 / delta), (1 + alpha) ** 2 * math.log(2 / delta))
    return math.log(16) - 2 * math.log(epsilon) + max(log_BxB, math.log(deviation))


def log_samples_theorem1(log_B: float, alpha: float, epsilon: float, delta: float) -> float:
    require_between("Theorem 1", 0, 0.5, epsilon=epsilon, delta=delta)
    # For α ≥ 5, the term that Corollary 6 adds is never the greatest.
    return log_samples(LOG_BX + log_B, alpha, epsilon, delta)


def log_samples_theorem11(log_B: float, gamma: float, alpha: float, epsilon: float, delta: float) -> float:
    """The m at which a malicious share η costs at most (2 + α) η + ε/2, with probability 1 − 2δ."""
    require_between("Theorem 11", 0, 0.25, gamma=gamma)
    require_between("Theorem 11", 5, math.inf, alpha=alpha)
    require_between("Theorem 11", 0, 0.5, delta=delta)
    require_between("Theorem 11", 0, 1, epsilon=epsilon)
    deviation = (2 + alpha) ** 2 * math.log(1 / delta)
    return math.log(64) - 2 * math.log(epsilon) + max(LOG_BX + log_B, math.log(deviation))


def log_examples_to_target(log_BxB: float, alpha: float, margin_error_ratio: float, target: float) -> float:
    """The m at which Theorem 10's bound falls to the target."""
    noise = (1 + alpha) * margin_error_ratio
    if target <= noise:
        raise OutOfRange(
            f"Theorem 10's bound stays above (1 + alpha) × the margin error ratio, which is {noise:g}: "
            f"it needs a target above that, not {target:g}"
        )
    # The bound is noise + s√noise + s², where s² = Bx·B/m.
    s = 2 * (target - noise) / (math.sqrt(noise) + math.sqrt(4 * target - 3 * noise))
    return log_BxB - 2 * math.log(s)


def equation7(ramp_loss: float, Bx: float, B: float, examples: int, delta: float) -> float:
    """A bound on the error on new examples, which holds with probability 1 − δ/2."""
    require_between("Equation 7", 0, 1, delta=delta)
    complexity = math.sqrt(Bx / examples) * math.sqrt(B)
    return ramp_loss + 2 * complexity + math.sqrt(2 * math.log(4 / delta) / examples)
