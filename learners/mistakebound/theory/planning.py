"""Every guarantee for one γ and α side by side, and the trade-off over α. The results are ready for JSON.

A quantity that can overflow comes twice: as NAME, which is None where it overflows, and as log_NAME. Where a
result does not apply, both are None and `notes` says why.
"""

import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from mistakebound.theory import guarantees
from mistakebound.theory.design import design_kernel, least_B_polynomial
from mistakebound.theory.guarantees import LOG_BX, OutOfRange, require_between
from mistakebound.theory.polynomial import OddPolynomial

T = TypeVar("T")
LOG_LARGEST_FLOAT = math.log(sys.float_info.max)


class Goal(NamedTuple):
    epsilon: float = 0.05
    delta: float = 0.05
    margin_error_ratio: float | None = None
    target: float | None = None  # For Theorem 10's bound. By default, ε above its noise term.


class _Notes(list[str]):
    def attempt(self, result: Callable[..., T], *arguments: float | None) -> T | None:
        """The result, or None where it is out of range or an argument is missing."""
        if None in arguments:
            return None
        try:
            return result(*arguments)
        except OutOfRange as error:
            if f"{error}." not in self:
                self.append(f"{error}.")
            return None


def plan(gamma: float, alpha: float, goal: Goal) -> dict[str, Any]:
    require_between("Equation 9", 1, math.inf, alpha=alpha)
    return _with_closed_forms(gamma, goal, _at_alpha(gamma, alpha, goal))


def trade_off(gamma: float, goal: Goal) -> dict[str, Any]:
    """Plans at round values of α up to 1/γ, where the plain hinge loss already does as well."""
    require_between("Equation 9", 0, 1, gamma=gamma)
    decades = range(math.ceil(-math.log10(gamma)))
    alphas = [step * 10.0**decade for decade in decades for step in (1.5, 2, 3, 5, 7, 10)]
    alphas = [*(alpha for alpha in alphas if alpha * gamma < 0.99), 1 / gamma]
    rows = [_at_alpha(gamma, alpha, goal) for alpha in alphas]
    return _with_closed_forms(gamma, goal, {"trade_off": rows, "notes": _Notes()})


def _at_alpha(gamma: float, alpha: float, goal: Goal) -> dict[str, Any]:
    require_between("Equation 9", 0, 1, gamma=gamma)
    notes = _Notes()
    attempt, accuracy = notes.attempt, (goal.epsilon, goal.delta)
    log_B = attempt(guarantees.log_paper_B, gamma, alpha)
    least = attempt(least_B_polynomial, gamma, alpha)
    kernel = attempt(design_kernel, gamma, alpha)
    log_least_B = math.log(least.B) if least else None
    log_BxB = {
        "theorem10": None if log_B is None else LOG_BX + log_B,
        "least_B": None if log_least_B is None else LOG_BX + log_least_B,
        "kernel": 2 * math.log(kernel.norm1) if kernel else None,
    }
    samples = _counts(
        theorem1=attempt(guarantees.log_samples_theorem1, log_B, alpha, *accuracy),
        corollary6=attempt(guarantees.log_samples, log_BxB["least_B"], alpha, *accuracy),
        theorem3=attempt(guarantees.log_samples, log_BxB["kernel"], alpha, *accuracy),
        theorem11=attempt(guarantees.log_samples_theorem11, log_B, gamma, alpha, *accuracy),
        theorem11_least_B=attempt(guarantees.log_samples_theorem11, log_least_B, gamma, alpha, *accuracy),
    )
    return {
        "alpha": alpha,
        "tau": 1 / (gamma * alpha),
        "B": _unless_overflow(log_B),
        "log_B": log_B,
        "least_B": least.B if least else None,
        "least_B_coefficients": list(least.coefficients) if least else None,
        "kernel": _describe(kernel, gamma) if kernel else None,
        "samples": samples,
        "online": _online(alpha, goal, log_BxB, notes),
        "notes": notes,
    }


def _online(
    alpha: float, goal: Goal, log_BxB: dict[str, float | None], notes: _Notes
) -> dict[str, Any] | None:
    ratio = goal.margin_error_ratio
    if ratio is None:
        return None
    noise = (1 + alpha) * ratio
    target = noise + goal.epsilon if goal.target is None else goal.target
    logs = {
        name: notes.attempt(guarantees.log_examples_to_target, log, alpha, ratio, target)
        for name, log in log_BxB.items()
    }
    return {"margin_error_ratio": ratio, "noise": noise, "target": target, "examples": _counts(**logs)}


def _with_closed_forms(gamma: float, goal: Goal, results: dict[str, Any]) -> dict[str, Any]:
    notes = results.pop("notes")
    alpha, B = guarantees.corollary2(gamma)
    cubic = notes.attempt(guarantees.lemma4, gamma)
    return {
        "gamma": gamma,
        "epsilon": goal.epsilon,
        "delta": goal.delta,
        **results,
        "corollary2": {"alpha": alpha, "B": B},
        "lemma4": cubic and {"alpha": cubic[0], **_describe(cubic[1], gamma)},
        "least_linear_alpha": guarantees.least_linear_alpha(gamma),
        "notes": notes,
    }


def _describe(p: OddPolynomial, gamma: float) -> dict[str, Any]:
    return {
        "norm1": p.norm1,
        "degree": p.degree,
        "coefficients": list(p.coefficients),
        "least_from_gamma": float(p(p.extrema(gamma, 1)).min()),
        "greatest": float(abs(p(p.extrema(0, 1))).max()),
    }


def _unless_overflow(log: float | None) -> float | None:
    return math.exp(log) if log is not None and log < LOG_LARGEST_FLOAT else None


def _counts(**logs: float | None) -> dict[str, float | None]:
    counts: dict[str, float | None] = {}
    for name, log in logs.items():
        count = _unless_overflow(log)
        # Past 2⁵³, an integer would show digits that were never computed.
        counts[name] = math.ceil(count) if count is not None and count < 2**53 else count
        counts[f"log_{name}"] = log
    return counts
