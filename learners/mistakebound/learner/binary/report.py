"""The report of a model of two classes, with Theorem 10."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mistakebound import kernels
from mistakebound.bounds import theorem10, tight, witnesses
from mistakebound.features.embedding import BIAS
from mistakebound.learner.binary import epochs
from mistakebound.learner.binary.state import Model
from mistakebound.learner.shared.report import Report, common
from mistakebound.monitoring import quality
from mistakebound.settings import Settings
from mistakebound.support import inverse, points

OUTCOMES = ("true_positive", "false_positive", "true_negative", "false_negative")
_NAMES_SHOWN = 20


def report(model: Model, settings: Settings, names: Sequence[str]) -> Report:
    """For two classes."""
    squared_norm, histograms = epochs.squared_norm(model), model.memory.quality
    scores = quality.scores(histograms, quality.LIFE), quality.scores(histograms, *quality.RECENT)
    found = common(model, settings, epochs.open_terms(model, squared_norm), *scores)
    found["outcomes"] = {outcome: int(model.memory.tally[outcome]) for outcome in OUTCOMES}
    found["theorem10"] = _theorem10(model, settings, names)
    found["theorem10_tight"] = _theorem10_tight(model, names, squared_norm)
    return found


def _theorem10(model: Model, settings: Settings, names: Sequence[str]) -> dict[str, Any] | None:
    pool, rounds, Bx = model.memory.witnesses, int(model.memory.tally.rounds), kernels.Bx
    if not pool.frozen_at.any():
        return None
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
        "applies": not model.memory.tally.evictions,
        "gamma": choice.gamma,
        "alpha": choice.alpha,
        "B": math.exp(choice.log_B),
        "Bx": Bx,
        "margin_errors": choice.margin_errors,
        "margin_error_ratio": L,
        "frozen_at": int(pool.frozen_at[choice.witness]),
        "witness": _named(
            pool.frozen[:, choice.witness], names, _NAMES_SHOWN if model.rules.standard else None
        ),
    }


def _theorem10_tight(model: Model, names: Sequence[str], squared_norm: float) -> dict[str, Any] | None:
    memory, pool, rounds = model.memory, model.memory.witnesses, int(model.memory.tally.rounds)
    if model.rules.kernel.kind != kernels.THEOREM10 or not pool.frozen_at.any():
        return None
    starts, coordinates, values, norms = points.pack(model.points)
    owners = np.repeat(np.arange(len(norms)), np.diff(starts))
    z = np.zeros((len(norms), witnesses.POOL))
    for w in np.flatnonzero(pool.frozen_at):
        z[:, w] = np.bincount(owners, values * pool.frozen[coordinates, w], len(norms))
    b = kernels.Bx + inverse.LAMBDA
    bound = tight.least_bound(pool, memory.sums, memory.support.a[: len(z)], z, b, squared_norm)
    terms = {name: getattr(bound, name) / rounds for name in ("noise", "learning", "budget")}
    return {
        "ratio": sum(terms.values()),
        **terms,
        **{name: getattr(bound, name) for name in ("gamma", "alpha", "B", "polynomial", "margin_errors")},
        "margin_error_ratio": bound.margin_errors / rounds,
        "frozen_at": bound.t0,
        "witness": _named(
            pool.frozen[:, bound.witness], names, _NAMES_SHOWN if model.rules.standard else None
        ),
    }


def _named(w: Any, names: Sequence[str], most: int | None) -> dict[str, float]:
    """The heaviest weights by name. With no limit, every name of a small vocabulary, weightless or not."""
    listed = w != 0
    if most is None and len(names) <= witnesses.MAX_WEIGHTS:
        listed[2 : 2 * len(names) : 2] = True
    coordinates = np.flatnonzero(listed)
    heaviest = coordinates[np.argsort(-np.abs(w[coordinates]), kind="stable")[:most]].tolist()
    return {
        "(bias)" if c == BIAS else names[c // 2] + (" (present)" if c % 2 else ""): float(w[c])
        for c in heaviest
    }
