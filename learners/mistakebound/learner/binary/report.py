"""The report of a model of two classes, with Theorem 10."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from mistakebound import kernels
from mistakebound.bounds import theorem10, tight, witnesses
from mistakebound.features.embedding import BIAS
from mistakebound.learner.binary import accounts
from mistakebound.learner.binary.state import Model
from mistakebound.learner.shared import epochs
from mistakebound.learner.shared.report import Report, common
from mistakebound.monitoring import quality
from mistakebound.settings import Settings

OUTCOMES = ("true_positive", "false_positive", "true_negative", "false_negative")
BIAS_NAME, PRESENT = "(bias)", " (present)"
_NAMES_SHOWN = 20


def report(model: Model, settings: Settings, name_of: Callable[[int], str]) -> Report:
    """For two classes."""
    histograms = model.memory.quality
    scores = quality.scores(histograms, quality.LIFE), quality.scores(histograms, *quality.RECENT)
    found = common(model, settings, epochs.open_terms(model), *scores)
    found["outcomes"] = {outcome: int(model.memory.tally[outcome]) for outcome in OUTCOMES}
    found["theorem10"] = _theorem10(model, settings, name_of)
    return found


def _theorem10(model: Model, settings: Settings, name_of: Callable[[int], str]) -> dict[str, Any] | None:
    memory, pool, rounds = model.memory, model.memory.witnesses, int(model.memory.tally.rounds)
    if not pool.frozen_at.any():
        return None
    table: tight.Polynomials | None = tight.polynomials()
    if settings.kernel == "designed":
        table = _designed(settings.gamma, settings.alpha, tuple(model.rules.kernel.coefficients.tolist()))
    if table is None:
        return None
    bound = tight.least_bound(
        pool, model.rules.gammas, memory.sums.unsummed, table, accounts.for_theorem10(model)
    )
    terms = {name: getattr(bound, name) / rounds for name in ("noise", "learning", "budget")}
    return {
        "ratio": sum(terms.values()),
        **terms,
        **{name: getattr(bound, name) for name in ("gamma", "alpha", "B", "polynomial", "margin_errors")},
        "margin_error_ratio": bound.margin_errors / rounds,
        "frozen_at": bound.t0,
        "witness": _witness(model, bound.witness, name_of),
        "closed_form": None if memory.tally.evictions else _closed_form(model, settings, name_of),
    }


@lru_cache(maxsize=64)
def _designed(gamma: float, alpha: float, sizes: tuple[float, ...]) -> tight.Polynomials | None:
    """A kernel keeps only |β|. The signs are designed again, and count only if the result is proved."""
    from mistakebound.theory.design import OutOfReach, design_kernel
    from mistakebound.theory.polynomial import OddPolynomial

    try:
        signs = design_kernel(gamma, alpha).coefficients + (1.0,) * len(sizes)
    except OutOfReach:
        return None
    beta = list(map(math.copysign, sizes, signs))
    proved = len(beta) <= tight.TERMS and OddPolynomial(tuple(beta)).meets_equation9(gamma, alpha)
    return tight.designed(gamma, alpha, beta) if proved else None


def _closed_form(model: Model, settings: Settings, name_of: Callable[[int], str]) -> dict[str, Any]:
    """The paper's own formula, which allows no eviction."""
    pool, rounds, Bx = model.memory.witnesses, int(model.memory.tally.rounds), kernels.Bx
    if settings.kernel == "designed":  # Lemma 9: B = Bx = ‖β‖₁, at the kernel's own γ and α.
        assert settings.gamma is not None and settings.alpha is not None
        Bx = model.rules.kernel.norm1
        (best,), (errors,) = witnesses.fewest_errors(pool)
        choice = witnesses.Choice(int(best), settings.gamma, settings.alpha, math.log(Bx), int(errors))
    else:
        choice = witnesses.least_bound(pool, rounds)
    L = choice.margin_errors / rounds
    noise, learning = map(float, theorem10.terms(choice.alpha, math.log(Bx) + choice.log_B, L, rounds))
    return {
        "ratio": noise + learning,
        "noise": noise,
        "learning": learning,
        "gamma": choice.gamma,
        "alpha": choice.alpha,
        "B": math.exp(choice.log_B),
        "Bx": Bx,
        "margin_errors": choice.margin_errors,
        "margin_error_ratio": L,
        "frozen_at": int(pool.frozen_at[choice.witness]),
        "witness": _witness(model, choice.witness, name_of),
    }


def _witness(model: Model, place: int, name_of: Callable[[int], str]) -> dict[str, float]:
    """The heaviest weights by name. Unscaled, every name of a small vocabulary, weightless or not."""
    w, most = model.memory.witnesses.frozen[:, place], _NAMES_SHOWN if model.rules.standard else None
    listed, slots = w != 0, model.memory.features.vocabulary.counts.names + 1
    if most is None and slots <= witnesses.MAX_WEIGHTS:
        listed[2 : 2 * slots : 2] = True
    coordinates = np.flatnonzero(listed)
    heaviest = coordinates[np.argsort(-np.abs(w[coordinates]), kind="stable")[:most]].tolist()
    return {BIAS_NAME if c == BIAS else name_of(c // 2) + PRESENT * (c % 2): float(w[c]) for c in heaviest}
